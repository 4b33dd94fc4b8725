import type { InformerEvent } from '../controller/informer.ts';
import type { Logger } from '../controller/logger.ts';
import type { KubeClient } from '../kube/api.ts';
import { hasStatus } from '../kube/errors.ts';
import { inParallel } from '../kube/parallel.ts';
import { pause } from '../kube/pause.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { groupBy } from '../model/collections.ts';
import { GUARD_COMPONENT } from '../model/conventions.ts';
import { type Address, DELETION_KEY, type GuardRecord, namespaceEventName } from '../model/deletion.ts';
import { MINUTE, SECOND } from '../model/duration.ts';
import { messageOf } from '../model/errors.ts';
import { finalizersOf, isTerminating, type KubeObject, type Manifest, ownersOf } from '../model/object.ts';
import { printable } from '../model/printable.ts';
import { describeRef, groupKindOf, groupOf, type Ref, refOf } from '../model/ref.ts';
import { counted, pluralOf } from '../model/wording.ts';
import type { WatchedSnapshot } from './cache/watched-snapshot.ts';
import type { AdmissionResult, DeleteAttempt } from './webhook/review.ts';

interface Entry {
  ref: Ref;
  record: GuardRecord;
}

interface Departure {
  object: Address & { at: number };
  owners: string[];
}

const PERIOD = 250;
const SHOWS_WITHIN = SECOND;
/** A delete that has not shown in a watch by then was refused further on. */
const CONFIRMED_WITHIN = 10 * SECOND;
/** Each user has a share of its own, so that a busy controller does not crowd out a person. */
const EVENTS_PER_MINUTE = { user: 60, all: 600 };
const MOST = { remembered: 20_000, dependentsPerEvent: 100, writesAtOnce: 2 };
/** Their deletes are the routine of a cluster. They are logged, and get no Event. */
const OF_KUBERNETES = /^system:(node:|apiserver$|kube-|serviceaccount:kube-system:.*-(controller|collector|binder)$)/;

/** Tells who deleted what: in the log, and in an Event that `why` can find. Only what is seen to take effect counts. */
export class DeletionRecorder {
  readonly #snapshot: Pick<WatchedSnapshot, 'kinds' | 'isCurrent'>;
  readonly #client: Pick<KubeClient, 'create'> | undefined;
  readonly #log: Logger;
  /** By UID. */
  readonly #admitted = new Map<string, Entry>();
  /** By the UID of each object that has gone, the delete that took it. */
  readonly #causes = new Map<string, Entry>();
  /** By UID, when an object went that nobody was known to have deleted. After a stall, the request may yet be read. */
  readonly #unclaimed = new Map<string, number>();
  /** By UID, the deleted objects that a finalizer holds. The garbage collector leaves their dependents alone so far. */
  readonly #held = new Map<string, true>();
  /** In the log, and waiting for an Event. */
  readonly #told: Entry[] = [];
  #departures: Departure[] = [];
  #quota = { since: 0, all: 0, byUser: new Map<string, number>() };

  /** With no client, it only logs. */
  constructor(
    snapshot: Pick<WatchedSnapshot, 'kinds' | 'isCurrent'>,
    client: Pick<KubeClient, 'create'> | undefined,
    log: Logger,
  ) {
    this.#snapshot = snapshot;
    this.#client = client;
    this.#log = log;
  }

  /** Gives the ruling, and notes the delete unless that denies it. A ruling that fails lets it through. */
  async noting(
    attempt: DeleteAttempt,
    rule: () => AdmissionResult | Promise<AdmissionResult>,
  ): Promise<AdmissionResult> {
    let result: AdmissionResult | undefined;
    try {
      result = await rule();
      return result;
    } finally {
      if (result?.decision !== 'denied') this.admitted(attempt);
    }
  }

  /** For a delete that the guard has let through. Another webhook or a precondition may still stop it. */
  admitted({ object, user, dryRun }: Pick<DeleteAttempt, 'object' | 'user' | 'dryRun'>, at = Date.now()): void {
    if (dryRun || isTerminating(object)) return;
    const confirmed = this.#snapshot.isCurrent(groupKindOf(object));
    const entry: Entry = { ref: refOf(object), record: { v: 1, at, user, object: this.#addressOf(object), confirmed } };
    const { uid } = object.metadata;
    const hasGone = this.#unclaimed.has(uid) && !this.#causes.has(uid);
    if (confirmed && !hasGone) remember(this.#admitted, uid, entry);
    else this.#confirm(entry);
  }

  saw({ type, object }: InformerEvent, at = Date.now()): void {
    if (type !== 'delete' && !isTerminating(object)) return;
    const { uid } = object.metadata;
    const entry = this.#admitted.get(uid);
    const owners = ownersOf(object).map((owner) => owner.uid);
    if (type === 'delete' || finalizersOf(object).includes('foregroundDeletion')) this.#held.delete(uid);
    else remember(this.#held, uid, true);
    if (entry && !this.#isOvertaken(entry, owners)) this.#confirm(entry);
    else remember(this.#unclaimed, uid, at);
    if (owners.length > 0 && !this.#causes.has(uid) && this.#departures.length < MOST.remembered)
      this.#departures.push({ object: { ...this.#addressOf(object), at }, owners });
  }

  /** Runs until the signal aborts. */
  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await pause(PERIOD, signal);
      await this.flush();
    }
  }

  async flush(now = Date.now()): Promise<void> {
    for (const [uid, { record }] of this.#admitted) if (now - record.at > CONFIRMED_WITHIN) this.#admitted.delete(uid);
    for (const [uid, at] of this.#unclaimed) if (now - at > CONFIRMED_WITHIN) this.#unclaimed.delete(uid);
    for (const entry of this.#cascades(now)) this.#tell(entry);
    // Those of namespaces and CRDs explain the most, so they get the quota first.
    const wanted = this.#told
      .splice(0)
      .sort((a, b) => Number(Boolean(a.ref.namespace)) - Number(Boolean(b.ref.namespace)))
      .filter((entry) => this.#deservesEvent(entry, now));
    await inParallel(wanted, MOST.writesAtOnce, (entry) => this.#write(entry));
  }

  /** A delete shows at once. If the object was still there when its owners were deleted, that delete had been refused. */
  #isOvertaken({ record }: Entry, owners: readonly string[]): boolean {
    const deletedAt = (uid: string): number => (this.#causes.get(uid) ?? this.#admitted.get(uid))?.record.at ?? 0;
    return owners.length > 0 && owners.every((uid) => deletedAt(uid) - record.at > SHOWS_WITHIN);
  }

  #confirm(entry: Entry): void {
    const { uid = '' } = entry.ref;
    this.#admitted.delete(uid);
    remember(this.#causes, uid, entry);
    this.#tell(entry);
  }

  /** Logs at once, because a batch of lines would hold up the webhook. */
  #tell(entry: Entry): void {
    this.#log.info({ deletion: entry.record }, messageFor(entry));
    this.#told.push(entry);
  }

  /** The webhook is not asked about the garbage collector's deletes, so the watches tell what went with an object. */
  #cascades(now: number): Entry[] {
    const taken: { cause: Entry; object: Departure['object'] }[] = [];
    const isExplained = ({ object, owners }: Departure): boolean => {
      const causes = owners.flatMap((uid) => (this.#held.has(uid) ? [] : (this.#causes.get(uid) ?? [])));
      const [cause] = causes.length === owners.length ? causes.sort((a, b) => b.record.at - a.record.at) : [];
      if (!cause || this.#causes.has(object.uid ?? '')) return cause !== undefined;
      remember(this.#causes, object.uid ?? '', cause);
      taken.push({ cause, object });
      return true;
    };
    // Each kind has its own watch, so a dependent may show before its owner.
    for (let before = -1; before !== taken.length; ) {
      before = taken.length;
      this.#departures = this.#departures.filter((it) => !isExplained(it) && now - it.object.at < 2 * SECOND);
    }
    return [...groupBy(taken, ({ cause }) => cause)].flatMap(([{ ref, record }, members]) => {
      const batches = groupBy(members.entries(), ([index]) => Math.floor(index / MOST.dependentsPerEvent));
      return [...batches.values()].map((batch) => ({
        ref,
        record: { ...record, dependents: batch.map(([, { object }]) => object) },
      }));
    });
  }

  #deservesEvent({ record: { user, dependents } }: Entry, now: number): boolean {
    if (OF_KUBERNETES.test(user)) return false;
    if (now - this.#quota.since >= MINUTE) this.#quota = { since: now, all: 0, byUser: new Map() };
    const used = this.#quota.byUser.get(user) ?? 0;
    // One large cascade must not leave the user's next delete without an Event.
    const share = dependents ? EVENTS_PER_MINUTE.user / 2 : EVENTS_PER_MINUTE.user;
    if (used >= share || this.#quota.all >= EVENTS_PER_MINUTE.all) return false;
    this.#quota.all++;
    this.#quota.byUser.set(user, used + 1);
    return true;
  }

  async #write(entry: Entry): Promise<void> {
    try {
      await this.#client?.create(builtin.event, eventFor(entry));
    } catch (error) {
      // A terminating namespace takes no Events, and has one of its own.
      this.#log[hasStatus(error, 403, 404, 409) ? 'debug' : 'warn'](
        { err: messageOf(error) },
        'cannot record a deletion',
      );
    }
  }

  #addressOf(object: KubeObject): Address {
    const { apiVersion, kind, metadata } = object;
    const plural = this.#snapshot.kinds.get(groupKindOf(object))?.plural ?? pluralOf(kind).toLowerCase();
    const { namespace, name, uid } = metadata;
    return { group: groupOf(apiVersion), plural, kind, namespace, name, uid };
  }
}

function remember<T>(map: Map<string, T>, uid: string, value: T): void {
  map.set(uid, value);
  if (map.size > MOST.remembered) map.delete(map.keys().next().value ?? '');
}

function messageFor({ ref, record: { user, confirmed, dependents } }: Entry): string {
  const did = `${user} ${confirmed ? 'deleted' : 'asked to delete'} ${describeRef(ref)}`;
  return printable(dependents ? `${did}, and ${counted(dependents.length, 'dependent')} went with it` : did);
}

function eventFor(entry: Entry): Manifest {
  const time = new Date(entry.record.at).toISOString();
  const isNamed = isKind(entry.ref, builtin.namespace) && !entry.record.dependents;
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: {
      namespace: entry.ref.namespace ?? 'default',
      ...(isNamed ? { name: namespaceEventName(entry.ref.uid ?? '') } : { generateName: 'unmoor-deletion-' }),
      labels: { [DELETION_KEY]: 'v1' },
      annotations: { [DELETION_KEY]: JSON.stringify(entry.record) },
    },
    involvedObject: entry.ref,
    type: 'Normal',
    reason: 'Deleted',
    message: messageFor(entry),
    source: { component: GUARD_COMPONENT },
    firstTimestamp: time,
    lastTimestamp: time,
    count: 1,
  };
}
