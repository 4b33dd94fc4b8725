import { isDeletingDependents } from '../../graph/garbage.ts';
import type { Graph } from '../../graph/graph.ts';
import { whyUnresolvable } from '../../graph/owner-lookup.ts';
import { dependentsOf } from '../../graph/owners.ts';
import { compareText } from '../../model/collections.ts';
import { blocksOwner, isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import { counted } from '../../model/wording.ts';
import { kubectl } from '../advice.ts';
import type { Case } from '../case.ts';
import type { Advice, Blocker, Verdict } from '../diagnosis.ts';
import { createdBy, evidenceAbout } from '../evidence.ts';
import { awaitingKubernetes, unexplained } from '../progress.ts';

const FOREGROUND = 'foregroundDeletion';
const MOST_NAMED = 10;

export function foregroundDeletion(subject: Case): Blocker[] {
  const { graph, object } = subject;
  const blocking = blockingDependentsOf(graph, object);
  if (blocking.length === 0) {
    const misowned = clusterScopedBlockers(subject).flatMap((dependent) => neverCollected(subject, dependent) ?? []);
    if (misowned.length > 0) return misowned;
    if (dependentsOf(graph, object).trust)
      return [awaitingKubernetes(subject, 'the garbage collector', `remove ${FOREGROUND}`)];
    const problem = 'it waits for its dependents, and not every kind could be read';
    return [unexplained(subject, problem, { finalizer: FOREGROUND })];
  }
  const cycle = cycleThrough(graph, object);
  const recreated = blocking.filter(({ metadata }) => Date.parse(metadata.creationTimestamp ?? '') > subject.since);
  const staying = blocking.filter((dependent) => !isTerminating(dependent));
  const uncollected = new Map(staying.map((dependent) => [dependent, neverCollected(subject, dependent)]));
  const verdicts = [cycle, recreated.length > 0 && dependentsRecreated(subject, recreated), ...uncollected.values()];
  const isAwaited = (dependent: KubeObject): boolean =>
    isTerminating(dependent) || !(recreated.includes(dependent) || uncollected.get(dependent));
  return [...verdicts.filter((verdict) => typeof verdict === 'object'), { waitsFor: blocking.filter(isAwaited) }];
}

export function orphaning(subject: Case): Blocker[] {
  const { length } = dependentsOf(subject.graph, subject.object).objects;
  return [awaitingKubernetes(subject, 'the garbage collector', `detach ${counted(length, 'dependent')}`, length)];
}

function blockingDependentsOf(graph: Graph, owner: KubeObject): KubeObject[] {
  return dependentsOf(graph, owner).objects.filter((dependent) => blocksOwner(dependent, owner));
}

function clusterScopedBlockers({ graph, object: owner }: Case): KubeObject[] {
  const kinds = owner.metadata.namespace ? graph.kinds.stored.filter(({ namespaced }) => !namespaced) : [];
  return graph.listAll(kinds).objects.filter((dependent) => blocksOwner(dependent, owner));
}

/** The garbage collector gives up on a dependent if it cannot look up one of its owners, and waits for it all the same. */
function neverCollected({ graph, object: owner }: Case, dependent: KubeObject): Verdict | undefined {
  const [problem] = ownersOf(dependent).flatMap((reference) => whyUnresolvable(graph, dependent, reference) ?? []);
  if (!problem) return undefined;
  return {
    cause: 'invalid-owner',
    confidence: 'certain',
    summarise: (what) =>
      `The foreground deletion of ${what} waits for ${describeObject(dependent)}, which the garbage collector will never delete`,
    objects: [owner],
    culprit: refOf(dependent),
    finalizer: FOREGROUND,
    evidence: [evidenceAbout(dependent, `has an owner that cannot be looked up: ${problem}`, 'owner')],
    advice: [unblock(dependent, owner)],
  };
}

function unblock(dependent: KubeObject, owner: KubeObject): Advice {
  return {
    summary: `Let ${describeObject(dependent)} stop blocking its owner. Every other finalizer still runs.`,
    repair: { type: 'unblock-owner', dependent: refOf(dependent), ownerUid: owner.metadata.uid },
  };
}

/**
 * The ring of objects that each wait in the foreground for the next. All questions to a graph share one depth-first
 * search, so a long chain is walked once. Of rings that overlap, the next shows when the first is broken.
 */
function cycleThrough(graph: Graph, start: KubeObject): Verdict | undefined {
  const cycles = graph.memo(cycleThrough, '', () => new Map<string, Verdict | undefined>());
  const path: { object: KubeObject; ahead: KubeObject[]; lastInRing: number }[] = [];
  const depths = new Map<string, number>();
  const enter = (object: KubeObject): void => {
    cycles.set(object.metadata.uid, undefined);
    depths.set(object.metadata.uid, path.length);
    const ahead = blockingDependentsOf(graph, object).filter(isDeletingDependents).reverse();
    path.push({ object, ahead, lastInRing: path.at(-1)?.lastInRing ?? -1 });
  };
  if (!cycles.has(start.metadata.uid)) enter(start);
  for (let step = path.at(-1); step; step = path.at(-1)) {
    const next = step.ahead.pop();
    const depth = depths.get(next?.metadata.uid ?? '') ?? -1;
    if (!next) {
      depths.delete(step.object.metadata.uid);
      path.pop();
    } else if (!cycles.has(next.metadata.uid)) {
      enter(next);
    } else if (depth > step.lastInRing) {
      const ring = path.slice(depth);
      const verdict = ownerCycle([next, ...ring.slice(1).map(({ object }) => object)]);
      for (const [index, member] of ring.entries()) {
        cycles.set(member.object.metadata.uid, verdict);
        member.lastInRing = depth + index;
      }
    }
  }
  return cycles.get(start.metadata.uid);
}

/** The same ring always starts alike. */
function ownerCycle(members: [KubeObject, ...KubeObject[]]): Verdict {
  const owner = members.reduce((a, b) => (compareText(describeObject(a), describeObject(b)) <= 0 ? a : b));
  const at = members.indexOf(owner);
  const ring: Verdict['objects'] = [owner, ...members.slice(at + 1), ...members.slice(0, at)];
  const dependent = ring[1] ?? owner;
  const rest = ring.length > MOST_NAMED ? [`${counted(ring.length - MOST_NAMED, 'other')} in turn, and the last`] : [];
  const names = [...ring.slice(0, MOST_NAMED).map(describeObject), ...rest, describeObject(owner)];
  return {
    cause: 'owner-cycle',
    confidence: 'certain',
    summarise: (what) =>
      `The foreground deletion of ${what} cannot settle: ${ring.length > 1 ? 'they own each other' : 'it owns itself'}`,
    objects: ring,
    culprit: refOf(dependent),
    finalizer: FOREGROUND,
    evidence: [{ source: 'owner', text: names.join(' waits for ') }],
    advice: [unblock(dependent, owner)],
  };
}

function dependentsRecreated({ graph, object }: Case, recreated: KubeObject[]): Verdict {
  const managers = new Set(recreated.flatMap(({ metadata }) => metadata.managedFields?.[0]?.manager ?? []));
  const after = `after its owner's deletion at ${object.metadata.deletionTimestamp}`;
  return {
    cause: 'dependents-recreated',
    confidence: 'likely',
    summarise: (what) => `The foreground deletion of ${what} cannot settle: its dependents are being created again`,
    objects: [object],
    culprit: recreated[0] && refOf(recreated[0]),
    finalizer: FOREGROUND,
    evidence: [
      ...recreated
        .slice(0, 3)
        .map((it) => evidenceAbout(it, `was created at ${it.metadata.creationTimestamp}, ${after}`, 'owner')),
      ...[...managers].map(createdBy),
    ],
    advice: [
      {
        summary:
          'Delete it in the background instead. With the owner gone, the controller stops and the garbage collector takes the dependents.',
        argv: kubectl(graph, 'delete', refOf(object), '--cascade=background', '--wait=false'),
      },
    ],
  };
}
