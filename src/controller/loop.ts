import { MINUTE, SECOND } from '../model/duration.ts';
import { messageOf } from '../model/errors.ts';
import { finalizersOf, isTerminating, type KubeObject } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import type { Cache } from './cache.ts';
import type { Controller } from './controller.ts';
import { type InformerEvent, keyOf, nameOf } from './informer.ts';
import { isSameKind } from './kind.ts';
import { releaseAbandonedHolds } from './lifecycle/holds.ts';
import { advance } from './lifecycle/lifecycle.ts';
import { type ObjectMemory, Pass } from './lifecycle/pass.ts';
import { holdsOn, parentOf, relation } from './marks.ts';
import { type Next, WorkQueue } from './queue.ts';
import { Interruption, type PassOutcome } from './result.ts';
import type { Runtime } from './runtime.ts';
import { Tracker } from './tracker.ts';

const RESYNC = 10 * MINUTE;
const LONGEST_POLL = 10 * SECOND;
const DELAY_PER_SIBLING = 10;
const LONGEST_DELAY = 5 * SECOND;

/** Runs one controller: turns events into keys, keys into passes, and outcomes into the time of the next pass. */
export class Loop {
  readonly kind: string;
  readonly queue: WorkQueue;
  readonly #runtime: Runtime;
  readonly #controller: Controller;
  readonly #cache: Cache;
  readonly #tracker = new Tracker();
  readonly #memories = new Map<string, ObjectMemory>();
  readonly #passes = new Set<Pass>();
  #resync?: NodeJS.Timeout;

  constructor(runtime: Runtime, controller: Controller) {
    const { caches, backoff, halt } = runtime;
    const { kind, children, watches, shares, concurrency } = controller;
    this.kind = groupKindOf(kind);
    this.#runtime = runtime;
    this.#controller = controller;
    this.#cache = caches.of(kind);
    this.queue = new WorkQueue({
      concurrency,
      backoff,
      work: (key) => this.#work(key),
      onError: (error, key) => {
        if (halt.aborted || error instanceof Interruption) return;
        runtime.log.error({ kind: kind.kind, ...nameOf(key), err: messageOf(error) }, 'cannot release a hold');
      },
    });
    this.#cache.subscribe((event) => this.#onOwnEvent(event));
    const others = [kind, ...children, ...watches, ...shares].map((other) => caches.of(other));
    for (const cache of new Set(others)) {
      cache.subscribe((event) => {
        this.#wakeThoseConcerned(cache, event.object);
        if (event.type === 'update') this.#wakeThoseConcerned(cache, event.previous);
      });
    }
    halt.addEventListener('abort', () => {
      for (const pass of this.#passes) pass.abort(halt.reason);
    });
  }

  start(): void {
    this.queue.start();
    this.#resync = setInterval(() => {
      for (const { metadata } of this.#cache.values()) this.queue.add(keyOf(metadata));
    }, RESYNC);
  }

  stop(): Promise<void> {
    clearInterval(this.#resync);
    return this.queue.stop();
  }

  #onOwnEvent(event: InformerEvent): void {
    const { type, object } = event;
    const key = keyOf(object.metadata);
    if (isTerminating(object)) this.#noteDeletion(event);
    if (type === 'delete') this.queue.add(key);
    else if (!this.queue.isRunning(key)) this.#wakeIfChanged(key);
  }

  /** The garbage collector takes the finalizer `orphan` off within moments, often before a pass could see it. */
  #noteDeletion(event: InformerEvent): void {
    const { object } = event;
    // A list skips what happened since the last event, so only a watch can show that the finalizer was never there.
    const sawItBegin = event.type === 'update' && !event.isListed && !isTerminating(event.previous);
    if (finalizersOf(object).includes('orphan')) this.#memoryOf(object).watched = 'orphaning';
    else if (sawItBegin) this.#memoryOf(object).watched = 'ordinary';
  }

  /** Our own writes are no news. If they were, a failing pass that reports its error would skip its own back-off. */
  #wakeIfChanged(key: string): void {
    const version = this.#cache.get(nameOf(key))?.metadata.resourceVersion;
    if (version !== this.#memories.get(key)?.handled) this.queue.add(key);
  }

  #wakeThoseConcerned(cache: Cache, object: KubeObject): void {
    const { kind } = this.#controller;
    for (const key of this.#tracker.keysFor(object)) this.queue.add(key);
    for (const { holder } of holdsOn(object)) if (isSameKind(holder, kind)) this.queue.add(keyOf(holder));
    const parent = this.#controller.children.some((child) => isSameKind(object, child)) && parentOf(object)?.parent;
    if (!parent || !isSameKind(parent, kind)) return;
    // A pass looks at every child, so the events of a large family are gathered into few passes.
    const siblings = cache.related(relation.childOf(parent.uid)).size;
    this.queue.addAfter(keyOf(parent), Math.min(siblings * DELAY_PER_SIBLING, LONGEST_DELAY));
  }

  async #work(key: string): Promise<Next> {
    this.#tracker.clear(key);
    if (this.#runtime.halt.aborted) return undefined;
    const object = this.#cache.get(nameOf(key));
    if (!object) this.#memories.delete(key);
    const next = object && (await this.#reconcile(object));
    try {
      await releaseAbandonedHolds(this.#runtime, this.#controller, nameOf(key));
    } finally {
      // The queue counts this key as running for a few more microtasks, and events in that time are not looked at.
      setImmediate(() => this.queue.isRunning(key) || this.#wakeIfChanged(key));
    }
    return next;
  }

  async #reconcile(object: KubeObject): Promise<Next> {
    const runtime = this.#runtime;
    const { metrics } = runtime;
    const memory = this.#memoryOf(object);
    const pass = new Pass({ runtime, controller: this.#controller, tracker: this.#tracker, memory, object });
    const stopTimer = metrics.duration.startTimer({ kind: this.kind });
    this.#passes.add(pass);
    const outcome = await advance(pass);
    this.#passes.delete(pass);
    memory.handled = pass.primary.handled;
    stopTimer();
    metrics.passes.inc({ kind: this.kind, result: outcome.state });
    return this.#nextAfter(outcome);
  }

  #nextAfter(outcome: PassOutcome): Next {
    switch (outcome.state) {
      case 'done':
        return outcome.recheckAfter === undefined ? undefined : { after: outcome.recheckAfter };
      case 'waiting':
        return { after: outcome.recheckAfter ?? Math.min(LONGEST_POLL, this.#runtime.backoff.max) };
      case 'refused':
        return undefined;
      case 'failing':
      case 'stale':
        return 'retry';
    }
  }

  #memoryOf({ metadata }: KubeObject): ObjectMemory {
    const known = this.#memories.get(keyOf(metadata));
    const memory = known?.uid === metadata.uid ? known : { uid: metadata.uid };
    this.#memories.set(keyOf(metadata), memory);
    return memory;
  }
}
