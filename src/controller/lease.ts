import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { KubeClient } from '../kube/api.ts';
import { hasStatus } from '../kube/errors.ts';
import { pause } from '../kube/pause.ts';
import { builtin } from '../model/builtins.ts';
import { SECOND } from '../model/duration.ts';
import { messageOf, UnmoorError } from '../model/errors.ts';
import { numberAt, stringAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { checkWhenAsked } from './checked-signal.ts';
import type { Logger } from './logger.ts';
import { startWatchdog } from './watchdog.ts';

export interface LeaseOptions {
  namespace: string;
  name: string;
  /** Default: `<hostname>_<uuid>`, as in client-go. */
  identity?: string;
  /** Milliseconds that rivals wait after the last renewal. A leader that cannot renew stops after two thirds of them. */
  duration?: number;
  log: Logger;
  /** Ends the wait for the Lease. Once `work` has begun, the Lease is kept until `work` returns. */
  signal: AbortSignal;
}

export class LeaseLostError extends UnmoorError {
  constructor({ namespace, name }: LeaseOptions, why: string) {
    super('lease-lost', `lost the Lease ${namespace}/${name}: ${why}`);
  }
}

/**
 * Waits for the Lease, runs `work` while renewing it, and then hands it back. If the Lease is lost, `lost` aborts before
 * any rival may take over, and this rejects with `LeaseLostError` once `work` has returned.
 * Asking `lost` whether it has aborted looks at the clock, so the answer is right straight after a pause too.
 * If `work` throws, the Lease is left to expire, since some of that work may still be running.
 * Give it a client of its own, or renewals will queue behind the work's requests.
 */
export async function whileLeading(
  client: KubeClient,
  options: LeaseOptions,
  work: (lost: AbortSignal) => Promise<void>,
): Promise<void> {
  const candidate = new Candidate(client, options);
  if (!(await candidate.acquire())) return;
  const lost = new AbortController();
  const finished = new AbortController();
  const renewing = candidate.keep(lost, finished.signal);
  try {
    await work(lost.signal);
  } finally {
    finished.abort();
    await renewing;
  }
  lost.signal.throwIfAborted();
  await candidate.release();
}

/** On two clocks: the steady one stands still while the machine is suspended, and the other can be set back. */
type Moment = { steady: number; wall: number };

class Candidate {
  readonly #client: KubeClient;
  readonly #options: LeaseOptions;
  readonly #identity: string;
  readonly #duration: number;
  /** When the request that last secured the Lease was sent. No rival can have started counting earlier. */
  #securedAt: Moment = { steady: 0, wall: 0 };
  /** Expiry is counted on our clock from when we saw the record change, so clocks need not agree. */
  #seen = { record: '', at: 0 };

  constructor(client: KubeClient, options: LeaseOptions) {
    this.#client = client;
    this.#options = options;
    this.#identity = options.identity ?? `${hostname()}_${randomUUID()}`;
    this.#duration = options.duration ?? 15 * SECOND;
  }

  async acquire(): Promise<boolean> {
    const { signal, log, namespace, name } = this.#options;
    log.info({ lease: `${namespace}/${name}`, identity: this.#identity }, 'waiting for the Lease');
    while (!signal.aborted) {
      if ((await this.#attempt(signal, 'acquire')) === 'ours' && this.#timeLeft() > 0) {
        log.info({ lease: `${namespace}/${name}` }, 'leading');
        return true;
      }
      await pause(this.#duration / 8, signal);
    }
    return false;
  }

  async keep(lost: AbortController, finished: AbortSignal): Promise<void> {
    const over = AbortSignal.any([lost.signal, finished]);
    const lose = (why: string): void => lost.abort(new LeaseLostError(this.#options, why));
    const expire = (): void => lose('it could not be renewed in time');
    const arm = (): NodeJS.Timeout => setTimeout(expire, this.#timeLeft());
    checkWhenAsked(lost.signal, () => this.#timeLeft() === 0 && !finished.aborted && expire());
    let deadline = arm();
    let triedAt = performance.now();
    while (!over.aborted) {
      // Counted from the start of the last attempt, so that one which hung is repeated at once.
      await pause(Math.max(0, triedAt + this.#duration / 8 - performance.now()), over);
      triedAt = performance.now();
      if (lost.signal.aborted || finished.aborted) break;
      if ((await this.#attempt(over, 'renew')) === 'taken') lose('another replica holds it');
      clearTimeout(deadline);
      deadline = arm();
    }
    clearTimeout(deadline);
  }

  /** Lets a rival start at once. If this fails, the Lease expires as it does after a crash. */
  async release(): Promise<void> {
    const signal = AbortSignal.timeout(Math.ceil(this.#duration / 8));
    try {
      const lease = await this.#client.get(builtin.lease, this.#options, { signal });
      if (!lease || holderOf(lease) !== this.#identity) return;
      await this.#write(lease, { holderIdentity: '', leaseDurationSeconds: 1, renewTime: microTime() }, signal);
    } catch (error) {
      this.#options.log.warn({ err: messageOf(error) }, 'cannot hand the Lease back');
    }
  }

  async #attempt(stop: AbortSignal, purpose: 'acquire' | 'renew'): Promise<'ours' | 'taken' | 'unknown'> {
    const startedAt = { steady: performance.now(), wall: Date.now() };
    // A connection that died in silence must leave time for another try on a new one.
    const watchdog = startWatchdog(this.#duration / 3, stop);
    const { signal } = watchdog;
    try {
      const lease = await this.#client.get(builtin.lease, this.#options, { signal });
      const holder = lease && holderOf(lease);
      const theirs = lease && holder && holder !== this.#identity;
      if (theirs && (purpose === 'renew' || !this.#hasExpired(lease))) return 'taken';
      await this.#write(lease, this.#claim(lease), signal);
      this.#securedAt = startedAt;
      return 'ours';
    } catch (error) {
      if (!stop.aborted && !hasStatus(error, 409)) {
        this.#options.log.warn({ err: messageOf(error) }, `cannot ${purpose} the Lease`);
      }
      return 'unknown';
    } finally {
      watchdog.stop();
    }
  }

  #claim(lease: KubeObject | undefined): Record<string, unknown> {
    const renewal = { leaseDurationSeconds: Math.ceil(this.#duration / SECOND), renewTime: microTime() };
    if (lease && holderOf(lease) === this.#identity) return renewal;
    const leaseTransitions = (numberAt(lease, 'spec.leaseTransitions') ?? -1) + 1;
    return { ...renewal, holderIdentity: this.#identity, acquireTime: renewal.renewTime, leaseTransitions };
  }

  /** Guarded by the resourceVersion, so of two rivals that read the same record only one wins. */
  #write(lease: KubeObject | undefined, spec: Record<string, unknown>, signal: AbortSignal): Promise<KubeObject> {
    if (lease) return this.#client.patch(builtin.lease, lease.metadata, { type: 'merge', body: { spec } }, { signal });
    const { namespace, name } = this.#options;
    const manifest = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { namespace, name }, spec };
    return this.#client.create(builtin.lease, manifest, { signal });
  }

  #hasExpired(lease: KubeObject): boolean {
    const record = JSON.stringify(lease.spec);
    if (record !== this.#seen.record) this.#seen = { record, at: performance.now() };
    const seconds = numberAt(lease, 'spec.leaseDurationSeconds');
    return performance.now() - this.#seen.at > (seconds === undefined ? this.#duration : seconds * SECOND);
  }

  #timeLeft(): number {
    const elapsed = Math.max(performance.now() - this.#securedAt.steady, Date.now() - this.#securedAt.wall);
    return Math.max(0, (this.#duration * 2) / 3 - elapsed);
  }
}

function holderOf(lease: KubeObject): string | undefined {
  return stringAt(lease, 'spec.holderIdentity');
}

/** The server insists on six decimals. */
function microTime(): string {
  return new Date().toISOString().replace('Z', '000Z');
}
