import type { KubeObject } from '../model/object.ts';
import { describeObject, nameKey, nameKeyOf, type Ref, refOf } from '../model/ref.ts';
import type { Graph } from './graph.ts';
import { liveOwnersOf } from './owners.ts';
import { referencesOf } from './references.ts';
import { isCustom } from './traits.ts';

/** An object that a cleanup may have to read. */
export interface Need {
  to: Ref;
  /** For people: `spec.providerRef → Provider aws → spec.secretRef`. */
  route: string;
  /** The fields that were followed, and the objects that they led through. */
  paths: string[];
  via: Ref[];
  /** Reached by way of an owner, so that it may be no more than a sibling. */
  viaOwner: boolean;
}

/** An object on the way to a need, and the way that led to it. */
type Stop = Omit<Need, 'to'> & { object: KubeObject };

const DEEPEST = 3;

/** What an object refers to, directly or through custom objects and owners; the nearest first. */
export function needsOf(graph: Graph, object: KubeObject): Need[] {
  return graph.memo(needsOf, nameKeyOf(object), () => {
    const needs: Need[] = [];
    const seen = new Set([nameKeyOf(object)]);
    const isNew = (ref: Ref): boolean => !seen.has(nameKey(ref)) && Boolean(seen.add(nameKey(ref)));
    let frontier: Stop[] = [{ object, route: '', paths: [], via: [], viaOwner: false }];
    for (let depth = 0; depth < DEEPEST; depth++) {
      frontier = frontier.flatMap(({ object: from, route, paths, via, viaOwner }) => {
        const direct = requiredBy(graph, from)
          .filter(({ to }) => isNew(to))
          .map(({ to, path }) => ({ to, route: route + path, paths: [...paths, path], via, viaOwner }));
        needs.push(...direct);
        const referents = direct.flatMap((need) => {
          const next = isCustom(need.to) && graph.get(need.to, { whole: true });
          return next ? through(next, need.to, { ...need, route: `${need.route} → ` }) : [];
        });
        const owners = liveOwnersOf(graph, from)
          .filter((owner) => isCustom(owner) && isNew(refOf(owner)))
          .map((owner) => through(owner, refOf(owner), { route: `${route}its owner `, paths, via, viaOwner: true }));
        return [...referents, ...owners];
      });
    }
    return needs;
  });
}

function through(object: KubeObject, ref: Ref, way: Omit<Need, 'to'>): Stop {
  return { ...way, object, via: [...way.via, ref], route: `${way.route}${describeObject(object)} → ` };
}

/** A status records what a controller made or saw, not what it needs. */
function requiredBy(graph: Graph, object: KubeObject): { to: Ref; path: string }[] {
  return referencesOf(graph, graph.whole(object) ?? object).filter(
    ({ optional, path }) => !optional && !path.startsWith('status.'),
  );
}
