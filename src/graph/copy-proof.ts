// The proof that an object is a copy, and holds nothing that the others do not.
import { hash } from 'node:crypto';
import { groupBy } from '../model/collections.ts';
import { stringifyExactly } from '../model/exact-json.ts';
import { type Fields, isRecord } from '../model/fields.ts';
import { type KubeObject, LAST_APPLIED, ownersOf } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import { isCustom, isWorking } from './traits.ts';

/** Of an object's whole content. They tell whether two objects are equal, and nothing of what they hold. */
export interface Digests {
  exact: string;
  /** Without the fields that tell one try from the next. */
  butForRetries: string;
}

export type IsIgnored = (key: string, value: unknown) => boolean;

/** What the server or the scheduler fills in. In any other kind, a field of such a name is someone's choice. */
const ASSIGNED: Record<string, RegExp> = {
  Service: /^(clusterIPs?|nodePort|healthCheckNodePort)$/,
  Pod: /^nodeName$/,
  'Job.batch': /^(batch\.kubernetes\.io\/)?(controller-uid|job-name)$/,
};
/** The volume that admission adds to a Pod for its token. */
const TOKEN_VOLUME = /^kube-api-access-\w{5}$/;
const PER_TRY =
  /(^|\/)(nonce|timestamp|attempt|retry(-?count)?|(created|requested|generated)-?at|(request|attempt|trace|correlation)-?id)$/i;
const TIME = /^\d{4}-\d\d-\d\dT\d\d:/;

/**
 * The members that equal more than half of the family. They must share an owner or a `generateName`, and be exactly
 * equal, unless their producer is failing. A member with no digest could not be read, and equals nothing.
 */
export function provenCopies(
  family: readonly KubeObject[],
  digestsOf: (member: KubeObject) => Digests | undefined,
  isProducerFailing: boolean,
): KubeObject[] {
  const digestOf = (member: KubeObject): string | undefined => {
    if (isProducerFailing) return digestsOf(member)?.butForRetries;
    return hasOrigin(member) ? digestsOf(member)?.exact : undefined;
  };
  return [...groupBy(family, digestOf)].flatMap(([digest, equal]) =>
    digest !== undefined && equal.length > family.length / 2 ? equal : [],
  );
}

/** Both are part of the content, so equal objects share them. */
export function hasOrigin(object: KubeObject): boolean {
  return ownersOf(object).length > 0 || Boolean(object.metadata.generateName);
}

/** `object` must be as the server holds it: a snapshot's redacted form may hide a difference. */
export function digestsOf(object: KubeObject): Digests {
  const exact = hash('sha256', contentOf(object));
  // What works is no failed try, and its timestamp may be the point in time that it holds.
  return { exact, butForRetries: isWorking(object) ? exact : hash('sha256', contentOf(object, isPerTry)) };
}

export function isPerTry(key: string): boolean {
  return PER_TRY.test(key);
}

/** All of the object but its name and the server's fields. Where its name appears inside it, that is content. */
export function contentOf(object: KubeObject, isIgnored: IsIgnored = () => false): string {
  const { metadata, status, data, binaryData, ...body } = object;
  const { generateName, labels, ownerReferences, finalizers } = metadata;
  const { [LAST_APPLIED]: _, ...annotations } = metadata.annotations ?? {};
  const assigned = ASSIGNED[groupKindOf(object)];
  // What the server fills in has no field manager.
  const chosen = assigned ? JSON.stringify(metadata.managedFields ?? []) : '';
  const isAssigned: IsIgnored = (key, value) =>
    assigned !== undefined &&
    ((assigned.test(key) && !chosen.includes(`"f:${key}"`)) || (key === 'name' && TOKEN_VOLUME.test(String(value))));
  const content = [body, labels, annotations, isCustom(object) ? resultsIn(status) : undefined];
  return [
    stringifyExactly(content, {
      replace: (key, value) => (isAssigned(key, value) || isIgnored(key, value) ? undefined : value),
    }),
    // No key of stored data is ever ignored, whatever it is called.
    stringifyExactly([generateName, ownerReferences, finalizers, data, binaryData]),
  ].join();
}

/** A custom status may hold a report, or the ID of something real. Its conditions and times say only how far it has got. */
function resultsIn(status: unknown): Fields {
  const results = Object.entries(isRecord(status) ? status : {}).filter(
    ([key, value]) =>
      !['conditions', 'observedGeneration'].includes(key) && !(typeof value === 'string' && TIME.test(value)),
  );
  return Object.fromEntries(results);
}
