import { hasOrigin } from '../../graph/copy-proof.ts';
import type { Graph } from '../../graph/graph.ts';
import { isSameName, isTellingManager } from '../../graph/names.ts';
import { asksFor, attemptsOf, failingConditionOf, lineageOf, namesakesOf } from '../../graph/producers.ts';
import { isWorking } from '../../graph/traits.ts';
import { workloadsOf } from '../../graph/workloads.ts';
import { formatDuration, HOUR, MINUTE, SECOND } from '../../model/duration.ts';
import { type KubeObject, ownersOf } from '../../model/object.ts';
import { describeObject, groupOf, refOf } from '../../model/ref.ts';
import type { Confidence, Evidence } from '../../model/report.ts';
import { formatCount } from '../../model/wording.ts';
import { isBuiltInGroup } from '../../snapshot/kinds.ts';
import { kubectl, quote } from '../advice.ts';
import { compareCopies, isHistory } from '../compare-copies.ts';
import type { Advice, Verdict } from '../diagnosis.ts';
import { createdBy, evidenceAbout } from '../evidence.ts';
import { type Family, familiesAmong } from '../families.ts';

const FEWEST = 100;
/** With a producer that is visibly failing, fewer copies make the case. */
const FEWEST_WHEN_FAILING = 25;
/** A producer that backs off makes this many in seconds, and takes hours to reach the next figure. */
const FEWEST_WHILE_RETRYING = 10;
/** client-go waits at most 1,000 seconds between tries. */
const STILL_RETRYING = HOUR;

const REMOVE: Advice = {
  summary: 'Remove the copies. Any that differs, is referenced, or has finalizers or dependents is spared.',
  repair: { type: 'remove-copies' },
};
const COMPARE: Advice = {
  summary: 'Nothing proves that one is as good as another. Compare a few before you delete any.',
};

/** What the objects above a family show of a loop. */
interface Signs {
  /** The nearest with a failing condition. */
  failing?: KubeObject;
  /** The nearest whose count of tries has climbed with the family. */
  retrying?: KubeObject;
}

/** Families that look like a producer's mistake. Which of their members may be deleted takes a proof of its own. */
export function runaways(graph: Graph, objects: readonly KubeObject[]): Verdict[] {
  const isEnough = (group: readonly KubeObject[]): boolean =>
    group.length >= FEWEST_WHEN_FAILING ||
    (group.length >= FEWEST_WHILE_RETRYING && group.some((object) => mayBeLatestTry(graph, object)));
  return familiesAmong(graph, objects, isEnough).flatMap((family) => judge(graph, family, objects) ?? []);
}

/** Every cluster is full of ten Pods or ReplicaSets under a built-in controller, and their owners are not worth a read. */
function mayBeLatestTry(graph: Graph, object: KubeObject): boolean {
  const isBuiltInWork = ownersOf(object).some(
    ({ controller, apiVersion }) => controller && isBuiltInGroup(groupOf(apiVersion)),
  );
  return !isBuiltInWork && graph.now - Date.parse(object.metadata.creationTimestamp ?? '') < STILL_RETRYING;
}

function judge(graph: Graph, family: Family, neighbours: readonly KubeObject[]): Verdict | undefined {
  const { stem, members, numbered } = family;
  const [first] = members;
  if (numbered && (!isOwned(family) || members.length < FEWEST)) return undefined;
  const producers = isOwned(family) ? lineageOf(graph, first) : namesakesOf(graph, first, stem, neighbours);
  if (!producers || producers.some((producer) => asksFor(producer, members))) return undefined;

  const signs = {
    failing: producers.find((producer) => failingConditionOf(producer)),
    retrying: producers.find((producer) => attemptsOf(producer, members.length)),
  };
  // A parent is not ready while one of its children is not. Children that work are not its failed tries.
  const sample = [first, members.at(members.length / 2) ?? first];
  const areTries = signs.failing && !sample.some((member) => isWorking(graph.whole(member) ?? member));
  const fewest = areTries ? FEWEST_WHILE_RETRYING : FEWEST;
  const confidence = members.length >= fewest && confidenceIn(graph, family, signs);
  if (!confidence || isHistory(graph, family)) return undefined;
  const producer = signs.failing ?? signs.retrying ?? producers.at(-1) ?? workloadThatMade(graph, first);
  return verdict(graph, family, producer, signs, confidence);
}

/** Undefined when the family looks deliberate. */
function confidenceIn(graph: Graph, family: Family, { failing, retrying }: Signs): Confidence | undefined {
  const { members, numbered } = family;
  const atBest = failing && !numbered && members.length >= FEWEST ? 'certain' : 'likely';
  // A count of failures that has climbed with the family needs no likeness. Revisions climb when all is well, too.
  if (retrying && !/revision/i.test(attemptsOf(retrying, members.length)?.key ?? '')) return atBest;
  // Secrets cannot be compared, so an owner in good health gets the benefit of the doubt.
  const areSecrets = members[0].kind === 'Secret';
  if (!failing && !retrying && (numbered || (areSecrets && isOwned(family)))) return undefined;

  const resemblance = compareCopies(graph, family);
  switch (resemblance) {
    case 'same':
    case 'but-for-retries':
      if (numbered || !(failing || hasOrigin(members[0]))) return 'possible';
      // A dozen objects with a request ID each may be a dozen requests.
      if (resemblance !== 'same' && members.length < FEWEST_WHEN_FAILING) return undefined;
      if (areSecrets) return failing && members.length >= FEWEST_WHEN_FAILING ? 'likely' : 'possible';
      return atBest;
    case 'but-for-random-values':
      return retrying || (failing && !numbered) ? 'possible' : undefined;
    case 'different':
      return undefined;
  }
}

function isOwned({ members: [first] }: Family): boolean {
  return ownersOf(first).length > 0;
}

function creatorOf({ metadata }: KubeObject): string | undefined {
  return metadata.managedFields?.find(({ subresource }) => !subresource)?.manager;
}

function workloadThatMade(graph: Graph, copy: KubeObject): KubeObject | undefined {
  const manager = creatorOf(copy);
  if (!isTellingManager(manager)) return undefined;
  return workloadsOf(graph).objects.find(({ metadata }) => isSameName(metadata.name, manager));
}

function verdict(
  graph: Graph,
  family: Family,
  producer: KubeObject | undefined,
  signs: Signs,
  confidence: Confidence,
): Verdict {
  const { stem, members } = family;
  const { span } = growthOf(graph, members);
  const origin = `made at about ${describeRate(members.length, span)}${producer ? ` for ${describeObject(producer)}` : ''}`;
  const likeness = `they share a name stem, owners and labels; ${describeGrowth(graph, members)}`;
  return {
    cause: 'runaway',
    confidence,
    summarise: (what) => `${what} named ${stem}* are copies that nothing asked for, ${origin}`,
    objects: members,
    culprit: producer && refOf(producer),
    evidence: [
      describeFailure(producer),
      describeAttempts(signs.retrying, members.length),
      { source: 'likeness' as const, text: likeness },
      describeCreator(members[0]),
    ].filter((evidence) => evidence !== undefined),
    advice: adviceOn(graph, family, producer, signs, confidence),
  };
}

function growthOf(graph: Graph, members: Family['members']): { span: number; sinceLatest: number } {
  const createdAt = ({ metadata }: KubeObject): number => Date.parse(metadata.creationTimestamp ?? '') || graph.now;
  const latest = createdAt(members.at(-1) ?? members[0]);
  return { span: Math.max(latest - createdAt(members[0]), SECOND), sinceLatest: graph.now - latest };
}

export function describeGrowth(graph: Graph, members: Family['members']): string {
  const { span, sinceLatest } = growthOf(graph, members);
  return `made over ${formatDuration(span)}, the newest ${formatDuration(sinceLatest)} ago`;
}

export function describeCreator(object: KubeObject): Evidence | undefined {
  const manager = creatorOf(object);
  return manager ? createdBy(manager) : undefined;
}

function describeRate(count: number, span: number): string {
  const perMinute = (count / span) * MINUTE;
  if (perMinute >= 1) return `${formatCount(Math.round(perMinute))} a minute`;
  return `${formatCount(Math.max(1, Math.round(perMinute * 60 * 24)))} a day`;
}

export function describeFailure(producer: KubeObject | undefined): Evidence | undefined {
  const condition = producer && failingConditionOf(producer);
  if (!condition) return undefined;
  const { type, status, message } = condition;
  return evidenceAbout(producer, `has ${type}=${status}${message ? `: ${quote(message)}` : ''}`, 'condition');
}

function describeAttempts(producer: KubeObject | undefined, made: number): Evidence | undefined {
  const attempts = producer && attemptsOf(producer, made);
  if (!attempts) return undefined;
  const text = `${attempts.key} of ${describeObject(producer)} has climbed to ${formatCount(attempts.value)}`;
  return { source: 'object', text };
}

function adviceOn(
  graph: Graph,
  family: Family,
  producer: KubeObject | undefined,
  { failing }: Signs,
  confidence: Confidence,
): Advice[] {
  const [copy] = family.members;
  const cap: Advice = {
    summary: 'Stop the growth with a quota on the kind.',
    repair: { type: 'cap' },
    leaks: [`no new ${copy.kind} can be created in the namespace until the quota is removed`],
  };
  const fix: Advice = {
    summary: 'Fix the producer, or the copies will come back.',
    argv: producer && kubectl(graph, 'describe', refOf(producer)),
  };
  const resemblance = compareCopies(graph, family);
  const isRemovable = failing
    ? ['same', 'but-for-retries'].includes(resemblance)
    : resemblance === 'same' && hasOrigin(copy);
  const remove = isRemovable ? REMOVE : COMPARE;
  // Only a namespace can have a quota, and one set on a guess would stop legitimate work.
  return copy.metadata.namespace && confidence !== 'possible' ? [cap, fix, remove] : [fix, remove];
}
