import type { KubeObject } from '../model/object.ts';
import { describeObject, type Ref, refOf } from '../model/ref.ts';
import type { Graph } from './graph.ts';
import { liveOwnersOf } from './owners.ts';
import { nameKey, referencesOf } from './references.ts';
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

const DEEPEST = 3;

/** What an object refers to, directly or through custom objects and owners; the nearest first. */
export function needsOf(graph: Graph, object: KubeObject): Need[] {
  return graph.memo(needsOf, nameKey(refOf(object)), () => {
    const needs: Need[] = [];
    const seen = new Set([nameKey(refOf(object))]);
    const isNew = (ref: Ref): boolean => !seen.has(nameKey(ref)) && Boolean(seen.add(nameKey(ref)));
    let frontier = [{ object, route: '', paths: [] as string[], via: [] as Ref[], viaOwner: false }];
    for (let depth = 0; depth < DEEPEST; depth++) {
      frontier = frontier.flatMap(({ object: from, route, paths, via, viaOwner }) => {
        const direct = requiredBy(graph, from)
          .filter(({ to }) => isNew(to))
          .map(({ to, path }) => ({ to, route: route + path, paths: [...paths, path], via, viaOwner }));
        needs.push(...direct);
        const referents = direct.flatMap((need) => {
          const found = isCustom(need.to) ? graph.find(need.to, { whole: true }) : undefined;
          return found?.state === 'present'
            ? [
                {
                  ...need,
                  object: found.object,
                  via: [...via, need.to],
                  route: `${need.route} → ${describeObject(found.object)} → `,
                },
              ]
            : [];
        });
        const owners = liveOwnersOf(graph, from).filter((owner) => isCustom(owner) && isNew(refOf(owner)));
        return [
          ...referents,
          ...owners.map((owner) => ({
            object: owner,
            route: `${route}its owner ${describeObject(owner)} → `,
            paths,
            via: [...via, refOf(owner)],
            viaOwner: true,
          })),
        ];
      });
    }
    return needs;
  });
}

/** A status records what a controller made or saw, not what it needs. */
function requiredBy(graph: Graph, object: KubeObject): { to: Ref; path: string }[] {
  return referencesOf(graph, graph.whole(object) ?? object).filter(
    ({ optional, path }) => !optional && !path.startsWith('status.'),
  );
}
