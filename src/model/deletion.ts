// What is on record of who deleted an object. The guard's form of it is stored, so its meaning never changes.
import { markOf } from './conventions.ts';
import { isRecord, numberAt, recordsAt, stringAt } from './fields.ts';
import type { Manifest } from './object.ts';
import type { Ref } from './ref.ts';

/** The request with which a deletion began. */
export interface Deletion {
  source: 'audit-log' | 'guard' | 'journal';
  confidence: 'certain' | 'likely' | 'possible';
  /** What was asked for: the target, or the top of the cascade that took it. */
  object: Ref;
  at: string;
  /** Who was authenticated. The journal does not know. */
  user?: string;
  impersonated?: string;
  userAgent?: string;
  /** Those whose requests fit the record as well. */
  otherUsers?: string[];
  /** Left out: `object` was deleted. `changed`: it was edited, as to fewer replicas. `finished`: it was terminating already. */
  act?: 'changed' | 'finished';
  /** The journal's name for the run. */
  run?: string;
}

export function deleterOf({ user, impersonated, run }: Pick<Deletion, 'user' | 'impersonated' | 'run'>): string {
  if (user === undefined) return `unmoor on this machine (run ${run})`;
  return impersonated ? `${user} (acting as ${impersonated})` : user;
}

/** `deleted by ann or bob at TIME`. Nobody is named alone where the record fits another too. */
export function deedOf(deletion: Deletion): string {
  const { act = 'deleted', otherUsers = [] } = deletion;
  const [who, at] = [deleterOf(deletion), deletion.at.replace(/\.\d+/, '')];
  if (act === 'finished') return `deleted by someone who is not on record; ${who} finished that at ${at}`;
  if (otherUsers.length === 0) return `${act} by ${who} at ${at}`;
  const others =
    otherUsers.length > 3 ? [...otherUsers.slice(0, 2), `one of ${otherUsers.length - 2} more`] : otherUsers;
  return `${act} by ${[who, ...others].join(' or ')}, at about ${at}`;
}

/** An object as a request's path names it. With no name, all the objects of that resource. */
export interface Address {
  group: string;
  plural: string;
  kind?: string;
  namespace?: string;
  name?: string;
  uid?: string;
}

/** One request that the API server accepted. */
export interface RequestRecord {
  /** `use` is any other request that found the object. */
  verb: 'create' | 'delete' | 'evict' | 'use';
  /** Milliseconds since the epoch. */
  at: number;
  object: Address;
  user: string;
  impersonated?: string;
  userAgent?: string;
  owners?: Pick<Ref, 'kind' | 'name' | 'uid'>[];
  /** Of a volume: the claim that it is bound to. */
  claim?: Pick<Address, 'namespace' | 'name' | 'uid'>;
  /** The object's labels and short annotations, one of which may name what deployed it. Never printed. */
  marks?: Pick<Manifest['metadata'], 'labels' | 'annotations'>;
  /** Of a `use`: it wrote the object or its scale. */
  isEdit?: boolean;
  /** It supersedes the deletes before it: the object went at once, or was not yet terminating. */
  isDecisive?: boolean;
  /** `dry-run`: the options were not logged. `selector`: it took only some. `unconfirmed`: it may have failed. */
  doubt?: 'dry-run' | 'selector' | 'unconfirmed';
}

export const GARBAGE_COLLECTOR = 'system:serviceaccount:kube-system:generic-garbage-collector';
export const NAMESPACE_CONTROLLER = 'system:serviceaccount:kube-system:namespace-controller';

/** The key of a label on the guard's Events, and of the annotation that holds the record. */
export const DELETION_KEY = 'unmoor.dev/deletion';

/** The Event of a Namespace's deletion has a known name, so that no list of another namespace is needed to find it. */
export function namespaceEventName(uid: string): string {
  return `unmoor-deletion-${uid}`;
}

/** A delete that the guard admitted, with dependents that it then saw go. */
export interface GuardRecord {
  v: 1;
  at: number;
  user: string;
  object: Address;
  /** False for a kind that it does not watch. */
  confirmed: boolean;
  dependents?: (Address & { at: number })[];
}

export function guardRecordsOn(event: Manifest): RequestRecord[] {
  return requestsInGuardRecord(markOf(event, DELETION_KEY));
}

/** Anyone who may write an Event can write this, so nothing is assumed of its shape. */
export function requestsInGuardRecord(record: unknown): RequestRecord[] {
  if (!isRecord(record) || record.v !== 1) return [];
  const [object, user, at] = [addressIn(record.object), stringAt(record, 'user'), timeOf(record)];
  if (!object?.name || !user || at === undefined) return [];
  const owners = [{ kind: object.kind ?? '', name: object.name, uid: object.uid }];
  const doubt = record.confirmed === true ? undefined : 'unconfirmed';
  const dependents = recordsAt(record, 'dependents').flatMap((item): RequestRecord[] => {
    const dependent = addressIn(item);
    const common = { verb: 'delete', at: timeOf(item) ?? at, user: GARBAGE_COLLECTOR, isDecisive: true } as const;
    return dependent?.name ? [{ ...common, object: dependent, owners }] : [];
  });
  return [{ verb: 'delete', at, object, user, isDecisive: true, doubt }, ...dependents];
}

function timeOf(value: unknown): number | undefined {
  const at = numberAt(value, 'at');
  return at === undefined || Number.isNaN(new Date(at).getTime()) ? undefined : at;
}

function addressIn(value: unknown): Address | undefined {
  const keys = ['group', 'plural', 'kind', 'namespace', 'name', 'uid'];
  const [group = '', plural, kind, namespace, name, uid] = keys.map((key) => stringAt(value, key));
  return plural ? { group, plural, kind, namespace, name, uid } : undefined;
}
