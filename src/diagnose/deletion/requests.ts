// Which of the requests for one name began the deletion of the last object that bore it.
import { type Address, GARBAGE_COLLECTOR, type RequestRecord } from '../../model/deletion.ts';
import { MINUTE, SECOND } from '../../model/duration.ts';
import type { Confidence } from '../../model/report.ts';

export interface Choice {
  request: RequestRecord;
  confidence: Confidence;
  /** Other users' requests, from which the record cannot tell it. */
  rivals: RequestRecord[];
}

export interface Step extends Choice {
  /** How it is tied to the step below, where no record says so. */
  guessedBy?: 'name' | 'time';
}

/** With no creation and no UID on record, deletes that are further apart are taken for those of different objects. */
const ONE_DELETION = 10 * MINUTE;

/** They do not delete what they see terminating, so a delete by one shows that those before it had no effect. */
const SPARE_THE_TERMINATING = [GARBAGE_COLLECTOR, 'system:serviceaccount:kube-system:replicaset-controller'];
const CACHE_LAG = 5 * SECOND;

export function isRemoval({ verb }: RequestRecord): boolean {
  return verb === 'delete' || verb === 'evict';
}

/** A controller manager that does not use an account for each controller names it in the user agent. */
export function isBy({ user, impersonated = user, userAgent = '' }: RequestRecord, controller: string): boolean {
  const name = controller.slice(controller.lastIndexOf(':') + 1);
  return impersonated === controller || (user === 'system:kube-controller-manager' && userAgent.endsWith(name));
}

/** A person's name may begin with `system:` too, as `system:admin` does. */
export function isByProgram({ user, impersonated = user }: RequestRecord): boolean {
  return impersonated.startsWith('system:serviceaccount:') || impersonated === 'system:kube-controller-manager';
}

/** A kubelet deletes a Pod once it has stopped it, at another's request. */
export function isByKubelet({ user }: RequestRecord): boolean {
  return user.startsWith('system:node:');
}

export function isSameName(a: Address, b: Address): boolean {
  return a.name === b.name && a.plural === b.plural && a.group === b.group && a.namespace === b.namespace;
}

/** `history` is all that is on record for the name, in the order of time. */
export function beginningOf(history: readonly RequestRecord[]): Choice | undefined {
  const removals = lastLife(history).filter((it) => isRemoval(it) && !isByKubelet(it));
  const last = removals.at(-1);
  if (!last || last.isDecisive) return last && among([last]);
  // What comes before a decisive delete was a dry run, or was for an earlier object.
  const since = removals.slice(removals.findLastIndex(({ isDecisive }) => isDecisive) + 1);
  const isOneObject = history.some(({ verb }) => verb === 'create') || since.every(({ object }) => object.uid);
  if (isOneObject) return among(since);
  const start = since.findLastIndex(({ at }, index) => at - (since[index - 1]?.at ?? at) > ONE_DELETION);
  const choice = among(since.slice(Math.max(0, start)));
  const earlier = since.slice(0, Math.max(0, start)).filter(({ user }) => user !== choice?.request.user);
  return choice && earlier.length > 0 ? { ...choice, confidence: 'possible', rivals: earlier } : choice;
}

/** The first request begins a deletion and the rest repeat it, unless the first was a dry run. */
export function among([request, ...later]: readonly RequestRecord[]): Choice | undefined {
  if (!request) return undefined;
  if (!request.doubt) return { request, confidence: 'certain', rivals: [] };
  const overruling = later.findIndex(
    (it) => it.at > request.at + CACHE_LAG && SPARE_THE_TERMINATING.some((controller) => isBy(it, controller)),
  );
  const isControllers = SPARE_THE_TERMINATING.some((controller) => isBy(request, controller));
  if (overruling >= 0 && !isControllers) return among(later.slice(overruling));
  // Those controllers make no dry runs.
  const rivals = (isControllers ? [] : later).filter(
    ({ user }) => user !== request.user && !user.startsWith('system:serviceaccount:kube-system:'),
  );
  return { request, confidence: request.doubt === 'dry-run' && rivals.length === 0 ? 'likely' : 'possible', rivals };
}

export function beginningAt(earlier: readonly RequestRecord[], last: RequestRecord): Choice | undefined {
  if (!last.object.name) return among([last]);
  return beginningOf(earlier.filter((it) => it.at <= last.at && isSameName(it.object, last.object))) ?? among([last]);
}

/** Without what concerns earlier objects of the name, and without the deletes that the object is seen to outlive. */
function lastLife(history: readonly RequestRecord[]): RequestRecord[] {
  const uid = history.findLast(({ object }) => object.uid)?.object.uid;
  const lastAsked = history.findLastIndex((it) => isRemoval(it) && !isByKubelet(it));
  const boundary = history.findLastIndex(
    (it, index) =>
      it.verb === 'create' || (it.object.uid ?? uid) !== uid || (isRemoval(it) && isByKubelet(it) && index < lastAsked),
  );
  const lastUse = history.findLast(({ verb }) => verb === 'use')?.at ?? 0;
  return history.slice(boundary + 1).filter(({ isDecisive, at }) => !isDecisive || lastUse < at + SECOND);
}
