import { weakest } from '../graph/confidence.ts';
import type { Graph } from '../graph/graph.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { indexBy, reachableFrom } from '../model/collections.ts';
import { finalizersOf, isTerminating, type KubeObject } from '../model/object.ts';
import { describeObject, refOf } from '../model/ref.ts';
import type { Evidence } from '../model/report.ts';
import { counted } from '../model/wording.ts';
import { type Diagnosis, releaseIn, type Verdict } from './diagnosis.ts';
import { type Arrow, isHunch, type Link, linkUp, reach } from './links.ts';
import { awaitingKubernetes, unexplained } from './progress.ts';

/** A chain keeps this many objects at each end. Whole, the chains of many causes in one line would take quadratic memory. */
const CHAIN_END = 25;

/** How many of a chain's last edges are given as evidence. */
const EDGES_SHOWN = 5;

/** Follows each terminating object through what it waits for, down to the root causes. */
export function followChains(graph: Graph, roots: readonly KubeObject[], stuckAfter: number): Diagnosis[] {
  const { starts, all } = linkUp(graph, roots, stuckAfter);
  const incoming = indexBy(all, ({ next }) => next.map(({ link }) => link));
  const waitersOf = (link: Link): Link[] => incoming.get(link) ?? [];
  const judged = all.filter(({ verdicts }) => verdicts.length > 0);
  // The links from which a verdict can be reached.
  const explained = reachableFrom(judged, waitersOf);
  return collect(starts, explained, (link) => waitersOf(link).length);
}

/** `outer` are the verdicts above that could be restated. `found` is how many diagnoses there were on the way down. */
type Visit = { arrow: Arrow; outer: Verdict[] } | { arrow: Arrow; found: number };

/** Depth first, on a stack of its own, because a chain can be longer than the call stack. */
function collect(starts: readonly Link[], explained: ReadonlySet<Link>, waiters: (link: Link) => number): Diagnosis[] {
  const diagnoses: Diagnosis[] = [];
  const seen = new Set<Link | Verdict>();
  const path: Arrow[] = [];
  const sure = reach(
    starts,
    ({ edge }) => !edge || edge.basis === 'declared' || (edge.basis === 'child' && !edge.isForeign),
  );
  const believed = reach(starts, (arrow) => !isHunch(arrow));
  // A cause may be certain, and it be only a guess that the target waits for it.
  const hedged = (link: Link, diagnosis: Diagnosis): Diagnosis => ({
    ...diagnosis,
    confidence: weakest(diagnosis.confidence, sure.has(link) ? 'certain' : 'likely'),
    ...(!believed.has(link) && { isHunch: true }),
  });
  const stack: Visit[] = [];
  const descendTo = (arrows: readonly Arrow[], outer: Verdict[]): void => {
    // An object that others wait for is reached through them, which gives the longest chain.
    const outermostFirst = arrows.toSorted((a, b) => waiters(a.link) - waiters(b.link));
    for (const arrow of outermostFirst.reverse()) stack.push({ arrow, outer });
  };
  descendTo(
    starts.map((link) => ({ link })),
    [],
  );
  for (let visit = stack.pop(); visit; visit = stack.pop()) {
    const { arrow } = visit;
    const { link } = arrow;
    if ('found' in visit) {
      // Objects that nobody has deleted yet, and that nothing protects, have no story of their own.
      const needsVerdict = !explained.has(link) && isTerminating(objectAt(arrow)) && diagnoses.length === visit.found;
      if (needsVerdict) diagnoses.push(reachedBy(path, unattended(link)));
      path.pop();
    } else if (!seen.has(link)) {
      const { outer } = visit;
      const news = link.verdicts.filter((verdict) => !seen.has(verdict) && !outer.some((it) => restates(verdict, it)));
      for (const each of [link, ...news]) seen.add(each);
      path.push(arrow);
      for (const verdict of news) diagnoses.push(hedged(link, reachedBy(path, verdict)));
      stack.push({ arrow, found: diagnoses.length });
      descendTo(link.next, [...outer, ...news.filter(({ cause }) => cause === 'conversion-failing')]);
    }
  }
  return diagnoses;
}

/** The last step of `path` is the object of the verdict. */
function reachedBy(path: readonly Arrow[], verdict: Verdict): Diagnosis {
  const omitted = path.length - 1 - 2 * CHAIN_END;
  const shown = omitted > 0 ? [...path.slice(0, CHAIN_END), ...path.slice(-CHAIN_END - 1, -1)] : path.slice(0, -1);
  const evidence = [...verdict.evidence, ...describeEdges(path.slice(-EDGES_SHOWN - 1))];
  if (omitted > 0)
    evidence.push({ source: 'owner', text: `the chain leaves out ${counted(omitted, 'object')} in its middle` });
  return { ...verdict, evidence, chain: shown.map(objectAt), releaseFrom: releaseFrom(path, verdict) };
}

function describeEdges(path: readonly Arrow[]): Evidence[] {
  return path.flatMap(({ edge }, index): Evidence[] => {
    const waiter = path[index - 1];
    if (!edge || !waiter) return [];
    const waits = edge.basis === 'declared' ? 'waits' : 'seems to wait';
    const text = `${describeObject(objectAt(waiter))} ${waits} for ${describeObject(edge.to)}, which ${edge.how}`;
    return [{ source: 'reference', text, object: refOf(edge.to) }];
  });
}

/** `fix --finalizer` releases that name all the way down from its target, and follows neither a hunch nor a living object. */
function releaseFrom(path: readonly Arrow[], verdict: Verdict): KubeObject | undefined {
  const finalizer = releaseIn(verdict)?.finalizer;
  if (!finalizer) return undefined;
  const start = path.findLast((arrow, index) => {
    const waiter = path[index - 1];
    return (
      !waiter ||
      !isTerminating(objectAt(waiter)) ||
      isHunch(arrow) ||
      finalizersOf(objectAt(waiter)).includes(finalizer)
    );
  });
  return start && objectAt(start);
}

function objectAt({ link }: Arrow): KubeObject {
  return link.subject.object;
}

/** A kind that cannot be converted fails for each of its objects too, which is no news. */
function restates({ cause, culprit }: Verdict, outer: Verdict): boolean {
  return cause === 'conversion-failing' && outer.cause === cause && outer.culprit?.name === culprit?.name;
}

function unattended({ subject, next }: Link): Verdict {
  const circular = next.map(objectAt).find(isTerminating);
  if (circular)
    return unexplained(subject, `it seems to wait for ${describeObject(circular)}, which waits for it in turn`);
  const actor = isKind(subject.object, builtin.namespace)
    ? 'the namespace controller'
    : isKind(subject.object, builtin.crd)
      ? 'the API server'
      : 'the garbage collector';
  return awaitingKubernetes(subject, actor, `delete ${counted(next.length, 'object')}`, next.length);
}
