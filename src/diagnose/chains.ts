import type { Graph } from '../graph/graph.ts';
import { nameKey } from '../graph/references.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { SECOND } from '../model/duration.ts';
import { isTerminating, type KubeObject } from '../model/object.ts';
import { describeObject, refOf } from '../model/ref.ts';
import type { Evidence } from '../model/report.ts';
import { counted } from '../model/wording.ts';
import { blockersOf } from './blockers.ts';
import { type Case, deletionRequestedAt } from './case.ts';
import { type Blocker, type Diagnosis, isVerdict, type Verdict } from './diagnosis.ts';
import { awaitingKubernetes, unexplained } from './progress.ts';
import { COLLECTOR_RATE } from './rules/ownership.ts';

interface Link {
  subject: Case;
  verdicts: Verdict[];
  next: Link[];
  waiters: Link[];
}

/** A chain keeps this many objects at each end. Whole, the chains of many causes in one line would take quadratic memory. */
const CHAIN_END = 25;

/** Follows each terminating object through what it waits for, down to the root causes. Each object is judged once. */
export function followChains(graph: Graph, roots: readonly KubeObject[], stuckAfter: number): Diagnosis[] {
  const links = new Map<string, Link>();
  const linkTo = (object: KubeObject, inherited: number): Link => {
    const key = nameKey(refOf(object));
    const since = isTerminating(object) ? deletionRequestedAt(object) : inherited;
    const link = links.get(key) ?? {
      subject: { graph, object, since, stuckAfter },
      verdicts: [],
      next: [],
      waiters: [],
    };
    links.set(key, link);
    return link;
  };
  const starts = roots.map((root) => linkTo(root, graph.now));
  // A Map's iterator also visits what is added on the way.
  for (const link of links.values()) {
    const blockers: Blocker[] = blockersOf(link.subject);
    link.verdicts = blockers.filter(isVerdict);
    link.next = blockers
      .flatMap((blocker) => (isVerdict(blocker) ? [] : blocker.waitsFor))
      .map((object) => linkTo(object, link.subject.since));
    for (const next of link.next) next.waiters.push(link);
  }
  return collect(starts, explainedLinks([...links.values()]));
}

/** An object that others wait for is reached through them, which gives the longest chain. */
function outermostFirst(links: readonly Link[]): Link[] {
  return links.toSorted((a, b) => a.waiters.length - b.waiters.length);
}

/** The links from which a verdict can be reached. */
function explainedLinks(links: readonly Link[]): Set<Link> {
  const explained = new Set(links.filter(({ verdicts }) => verdicts.length > 0));
  for (const link of explained) for (const waiter of link.waiters) explained.add(waiter);
  return explained;
}

/** `outer` are the verdicts above that could be restated. `found` is how many diagnoses there were on the way down. */
type Visit = { link: Link; outer: Verdict[] } | { link: Link; found: number };

/** Depth first, on a stack of its own, because a chain can be longer than the call stack. */
function collect(starts: readonly Link[], explained: ReadonlySet<Link>): Diagnosis[] {
  const diagnoses: Diagnosis[] = [];
  const seen = new Set<Link | Verdict>();
  const path: KubeObject[] = [];
  const stack: Visit[] = [];
  const descendTo = (links: readonly Link[], outer: Verdict[]): void => {
    for (const link of outermostFirst(links).reverse()) stack.push({ link, outer });
  };
  descendTo(starts, []);
  for (let visit = stack.pop(); visit; visit = stack.pop()) {
    const { link } = visit;
    const { object } = link.subject;
    if ('found' in visit) {
      path.pop();
      // Objects that nobody has deleted yet, and that nothing protects, have no story of their own.
      const needsVerdict = !explained.has(link) && isTerminating(object) && diagnoses.length === visit.found;
      if (needsVerdict) diagnoses.push(reachedBy(path, unattended(link)));
    } else if (!seen.has(link)) {
      const { outer } = visit;
      const news = link.verdicts.filter((verdict) => !seen.has(verdict) && !outer.some((it) => restates(verdict, it)));
      for (const each of [link, ...news]) seen.add(each);
      for (const verdict of news) diagnoses.push(reachedBy(path, verdict));
      path.push(object);
      stack.push({ link, found: diagnoses.length });
      descendTo(link.next, [...outer, ...news.filter(({ cause }) => cause === 'conversion-failing')]);
    }
  }
  return diagnoses;
}

function reachedBy(path: readonly KubeObject[], verdict: Verdict): Diagnosis {
  const omitted = path.length - 2 * CHAIN_END;
  if (omitted <= 0) return { ...verdict, chain: [...path] };
  const note: Evidence = { source: 'owner', text: `the chain leaves out ${counted(omitted, 'object')} in its middle` };
  const chain = [...path.slice(0, CHAIN_END), ...path.slice(-CHAIN_END)];
  return { ...verdict, chain, evidence: [...verdict.evidence, note] };
}

/** A kind that cannot be converted fails for each of its objects too, which is no news. */
function restates({ cause, culprit }: Verdict, outer: Verdict): boolean {
  return cause === 'conversion-failing' && outer.cause === cause && outer.culprit?.name === culprit?.name;
}

function unattended({ subject, next }: Link): Verdict {
  const circular = next.find((link) => isTerminating(link.subject.object));
  if (circular)
    return unexplained(
      subject,
      `it seems to wait for ${describeObject(circular.subject.object)}, which waits for it in turn`,
      [],
      [],
    );
  const actor = isKind(subject.object, builtin.namespace)
    ? 'the namespace controller'
    : isKind(subject.object, builtin.crd)
      ? 'the API server'
      : 'the garbage collector';
  return awaitingKubernetes(
    subject,
    actor,
    `delete ${counted(next.length, 'object')}`,
    (next.length / COLLECTOR_RATE) * SECOND,
  );
}
