// The graph of what waits for what, with the verdicts that are left once each wait has explained what it can.

import type { Graph } from '../graph/graph.ts';
import { projectOf } from '../graph/projects.ts';
import { strengthOf } from '../graph/waits-for.ts';
import { isProblem } from '../model/causes.ts';
import { getOrCreate, reachableFrom } from '../model/collections.ts';
import { componentsOf } from '../model/components.ts';
import { isHold } from '../model/conventions.ts';
import { isTerminating, type KubeObject } from '../model/object.ts';
import { describeObject, nameKeyOf, refOf } from '../model/ref.ts';
import { blockersOf } from './blockers.ts';
import { type Case, deletionRequestedAt } from './case.ts';
import { isForceable, isVerdict, releaseIn, type Verdict, type Wait } from './diagnosis.ts';
import { isStated, namesNoCause } from './rules/waiting.ts';

export interface Link {
  subject: Case;
  verdicts: Verdict[];
  next: Arrow[];
}

export interface Arrow extends Omit<Wait, 'waitsFor'> {
  link: Link;
}

/** What was found at a link, or further in. */
interface Causes {
  /** One object that has a problem, or has yet to go. */
  at?: KubeObject;
  /** One of the problems is more than `unknown`. */
  isDefinite: boolean;
  /** `fix --force` clears them all. */
  isForceable: boolean;
}

/** The links of the roots, in their order, and all that they lead to. Each object is judged once. */
export function linkUp(
  graph: Graph,
  roots: readonly KubeObject[],
  stuckAfter: number,
): { starts: Link[]; all: Link[] } {
  const links = new Map<string, Link>();
  const linkTo = (object: KubeObject, inherited: number): Link =>
    getOrCreate(links, nameKeyOf(object), () => {
      const since = isTerminating(object) ? deletionRequestedAt(object) : inherited;
      return { subject: { graph, object, since, stuckAfter }, verdicts: [], next: [] };
    });
  const starts = roots.map((root) => linkTo(root, graph.now));
  // A Map's iterator also visits what is added on the way.
  for (const link of links.values()) {
    const blockers = blockersOf(link.subject);
    link.verdicts = blockers.filter(isVerdict);
    link.next = blockers.flatMap((blocker) => {
      if (isVerdict(blocker)) return [];
      const { edge, finalizer } = blocker;
      return blocker.waitsFor.map((object) => ({ link: linkTo(object, link.subject.since), edge, finalizer }));
    });
  }
  const all = [...links.values()];
  settle(withoutFalseCycles(all));
  return { starts, all };
}

/** The starts, and the links that the arrows which pass the test lead to. */
export function reach(starts: readonly Link[], follows: (arrow: Arrow, from: Link) => boolean): Set<Link> {
  return reachableFrom(starts, (from) => from.next.flatMap((arrow) => (follows(arrow, from) ? arrow.link : [])));
}

/** A hunch does not hide what the outer object shows unless it leads to something, and gives no say over finalizers. */
export function isHunch({ edge }: Pick<Arrow, 'edge'>): boolean {
  return edge?.basis === 'coincidence' || edge?.basis === 'referrer' || Boolean(edge?.isForeign);
}

/**
 * Objects that refer to each other seldom wait for each other, so each cycle loses its weakest edges. Of equals, all go,
 * and each object answers for itself. Declared waits and Kubernetes' own are facts, and stay.
 */
function withoutFalseCycles(links: readonly Link[]): Link[][] {
  for (;;) {
    const components = componentsOf(links, ({ next }) => next.map(({ link }) => link));
    const cuts = components.filter(({ length }) => length > 1).filter(cutWeakest);
    if (cuts.length === 0) return components;
  }
}

function cutWeakest(cycle: readonly Link[]): boolean {
  const members = new Set(cycle);
  const strength = ({ link, edge }: Arrow): number =>
    edge && edge.basis !== 'declared' && members.has(link) ? strengthOf(edge) : Infinity;
  const weakest = cycle.flatMap(({ next }) => next).reduce((least, it) => Math.min(least, strength(it)), Infinity);
  if (weakest === Infinity) return false;
  for (const link of cycle) link.next = link.next.filter((arrow) => strength(arrow) > weakest);
  return true;
}

/** `components` has the innermost first, so that each link is settled with all below it known. */
function settle(components: readonly Link[][]): void {
  const known = new Map<Link, Causes>();
  for (const component of components) {
    const found = component.flatMap((link) => {
      const below = link.next.flatMap((arrow) => known.get(arrow.link) ?? []);
      const uses = link.verdicts.filter((verdict) => isUse(verdict) && !namesNoCause(verdict));
      const standing = link.verdicts.filter(
        (verdict) =>
          !link.next.some((arrow) => explains(arrow, known.get(arrow.link), verdict)) &&
          !(namesNoCause(verdict) && uses.some((use) => speaksFor(use.finalizer, verdict))),
      );
      const inner = combined([...below, ...uses.map(causesIn)]);
      link.verdicts = standing.map((verdict) => withoutRelease(verdict, inner));
      return [...below, ...standing.map(causesIn)];
    });
    const causes = combined(found);
    for (const link of component) known.set(link, causes);
  }
}

function explains(arrow: Arrow, below: Causes | undefined, verdict: Verdict): boolean {
  const { edge, finalizer } = arrow;
  if (!edge) return false;
  const isDefinite = Boolean(below?.isDefinite);
  if (namesNoCause(verdict)) return speaksFor(finalizer, verdict) && (isDefinite || !isHunch(arrow));
  return verdict.cause === 'cleanup-failing' && finalizer === verdict.finalizer && isStated(edge) && isDefinite;
}

/** A controller with several finalizers keeps them all for as long as one has to wait. */
function speaksFor(finalizer: string | undefined, verdict: Verdict): boolean {
  if (!finalizer || !verdict.finalizer || isHold(finalizer)) return false;
  return projectOf(finalizer) === projectOf(verdict.finalizer);
}

/** The object is kept for the sake of another, which stays. */
function isUse(verdict: Verdict): boolean {
  const { cause, culprit } = verdict;
  return culprit !== undefined && (cause === 'in-use' || cause === 'drain-blocked') && !releaseIn(verdict);
}

function causesIn(verdict: Verdict): Causes {
  // A cleanup that is under way may still need the outer object.
  if (!isProblem(verdict)) return { at: verdict.objects[0], isDefinite: false, isForceable: true };
  const release = releaseIn(verdict);
  const isCleared = release !== undefined && isForceable(verdict.cause, release);
  return { at: verdict.objects[0], isDefinite: verdict.cause !== 'unknown', isForceable: isCleared };
}

function combined(all: readonly Causes[]): Causes {
  return {
    at: all.find(({ at }) => at)?.at,
    isDefinite: all.some(({ isDefinite }) => isDefinite),
    isForceable: all.every(({ isForceable }) => isForceable),
  };
}

/** To release an outer finalizer would leave the inner cause in place, with nothing left to clean up after it. */
function withoutRelease(verdict: Verdict, { at, isForceable }: Causes): Verdict {
  const release = releaseIn(verdict);
  if (!at || !release || isHold(release.finalizer)) return verdict;
  const text = `what keeps ${describeObject(at)} has to be cleared first`;
  return {
    ...verdict,
    evidence: [...verdict.evidence, { source: 'reference', text, object: refOf(at) }],
    advice: [
      { summary: 'First clear what it waits for. Until then, releasing this finalizer would only hide that.' },
      ...verdict.advice.filter(({ repair }) => repair !== release),
    ],
    withheld: { release, isForceable },
  };
}
