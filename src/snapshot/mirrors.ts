import { compareText, reachableFrom } from '../model/collections.ts';
import type { KubeObject } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import type { ServedResource } from '../model/resource.ts';
import { isBuiltInGroup, type Mirror, splitKind } from './kinds.ts';

/** Two objects that were served with one UID. */
export type SharedUid = readonly [KubeObject, KubeObject];

export interface KindFacts {
  resourceOf(kind: string): ServedResource | undefined;
  hasDefinition(resource: ServedResource): boolean;
}

/** The only names that a CRD's objects can have. */
const DNS_NAME = /^[a-z0-9.-]+$/;

/** The kinds that only show what another kind stores. The result does not depend on which was read first. */
export function mirrorsAmong(sightings: Iterable<SharedUid>, facts: KindFacts): Map<string, Mirror> {
  const direct = new Map<string, Mirror>();
  for (const pair of sightings) {
    if (!pair.every((object) => facts.resourceOf(groupKindOf(object)))) continue;
    const [primary, mirror] = compareClaims(pair, facts) >= 0 ? pair : [pair[1], pair[0]];
    const [of, kind] = [groupKindOf(primary), groupKindOf(mirror)];
    if (isBuiltInGroup(splitKind(kind).group)) continue;
    direct.set(kind, { of, isPart: of === kind || !isAlias(mirror, primary) || direct.get(kind)?.isPart === true });
  }
  return new Map([...direct].map(([kind, mirror]) => [kind, followed(mirror, direct)]));
}

/** Positive if the first is more likely to be the one that is stored. */
function compareClaims([a, b]: SharedUid, { resourceOf, hasDefinition }: KindFacts): number {
  const claimsOf = (object: KubeObject): number[] => {
    const kind = groupKindOf(object);
    const resource = resourceOf(kind);
    const { name } = object.metadata;
    return [
      isBuiltInGroup(splitKind(kind).group),
      DNS_NAME.test(name),
      resource !== undefined && hasDefinition(resource),
      // Storage gives a kind every verb. A view has those that someone wrote for it.
      resource?.verbs.length,
      -name.length,
    ].map(Number);
  };
  const theirs = claimsOf(b);
  const lead = claimsOf(a).map((claim, index) => claim - (theirs[index] ?? 0));
  return lead.find(Boolean) ?? compareText(groupKindOf(b), groupKindOf(a));
}

/** In doubt it is a part: to take a part for the whole would delete more than was asked for. */
function isAlias({ metadata: mirror }: KubeObject, { metadata: primary }: KubeObject): boolean {
  const isPrefixed = primary.name.endsWith(mirror.name) && primary.creationTimestamp === mirror.creationTimestamp;
  return primary.name === mirror.name || isPrefixed;
}

/** A mirror of a mirror shows what that one does. */
function followed(start: Mirror, direct: ReadonlyMap<string, Mirror>): Mirror {
  const line = reachableFrom([start], ({ of }) => [direct.get(of) ?? start]);
  return [...line].reduce((near, far) => ({ of: far.of, isPart: near.isPart || far.isPart }));
}
