import pLimit from 'p-limit';
import type { Name } from '../../kube/api.ts';
import { UsageError } from '../../model/errors.ts';
import type { Fields } from '../../model/fields.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { scrub } from '../../secrets/text.ts';
import { hideSecretValues } from '../../secrets/values.ts';
import type { Cache } from '../cache.ts';
import { checkWhenAsked } from '../checked-signal.ts';
import type { ConditionChange } from '../context.ts';
import type { Controller } from '../controller.ts';
import { keyOf } from '../informer.ts';
import type { Kind } from '../kind.ts';
import { childLogger, type Logger } from '../logger.ts';
import type { Runtime } from '../runtime.ts';
import type { Tracker } from '../tracker.ts';
import type { CreationBudget } from './budget.ts';
import { PrimaryObject } from './primary-object.ts';

/** What is known of one UID between passes. Losing it costs repeated work, since the rest is stored on objects. */
export interface ObjectMemory {
  uid: string;
  /** The resourceVersion that the last pass dealt with. */
  handled?: string;
  ledger?: CreationBudget;
  /** What was applied to children that still differ, as when the server rewrites `1000m` as `1`. That is no drift. */
  applied?: Map<string, string>;
  /** How it was deleted, if the watch saw that happen. */
  watched?: 'ordinary' | 'orphaning';
  /** The server keeps no managedFields for it, so another try at a witness would be a wasted write. */
  dropsWitness?: boolean;
  cleaned?: boolean;
  released?: boolean;
}

export interface PassOptions {
  runtime: Runtime;
  controller: Controller;
  tracker: Tracker;
  memory: ObjectMemory;
  object: KubeObject;
}

const REQUESTS_PER_PASS = 16;

/** One look at one object: what it asked for, what it has under way, and what it will report. */
export class Pass {
  readonly runtime: Runtime;
  readonly controller: Controller;
  readonly memory: ObjectMemory;
  readonly primary: PrimaryObject;
  /** Children and holds by address, shares by label. */
  readonly wanted = { children: new Set<string>(), holds: new Set<string>(), shares: new Set<string>() };
  readonly conditions = new Map<string, ConditionChange>();
  /** Those that the controller has been given. Whatever it says may quote them. */
  readonly secrets = new Set<KubeObject>();
  status: Fields = {};
  /** As they were when the pass began. */
  readonly deleting: boolean;
  readonly generation: number | undefined;
  readonly #tracker: Tracker;
  readonly #abort = new AbortController();
  readonly #limit = pLimit(REQUESTS_PER_PASS);
  readonly #pending = new Set<Promise<unknown>>();
  readonly #failures: unknown[] = [];
  #log?: Logger;
  #isInController = false;

  constructor({ runtime, controller, tracker, memory, object }: PassOptions) {
    this.runtime = runtime;
    this.controller = controller;
    this.#tracker = tracker;
    this.memory = memory;
    this.primary = new PrimaryObject(runtime.caches.of(controller.kind), object);
    this.deleting = isTerminating(object);
    this.generation = object.metadata.generation;
    checkWhenAsked(this.signal, () => runtime.halt.aborted);
  }

  get object(): KubeObject {
    return this.primary.object;
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  get log(): Logger {
    const { namespace, name } = this.object.metadata;
    this.#log ??= childLogger(this.runtime.log, { kind: this.controller.kind.kind, namespace, name }, (text) =>
      this.scrub(text),
    );
    return this.#log;
  }

  /** Whether `reconcile` or `cleanup` has been called and has yet to return. */
  get isInController(): boolean {
    return this.#isInController;
  }

  async inController<T>(call: () => Promise<T> | T): Promise<T> {
    this.#isInController = true;
    try {
      return await call();
    } finally {
      this.#isInController = false;
    }
  }

  /** A blank pass on the object as it is now, unless that is gone. */
  onCurrentVersion(): Pass | undefined {
    const { runtime, controller, memory } = this;
    const object = runtime.caches.of(controller.kind).get(this.object.metadata);
    if (object?.metadata.uid !== memory.uid) return undefined;
    return new Pass({ runtime, controller, tracker: this.#tracker, memory, object });
  }

  /** The controller's words, made safe to show. */
  scrub(text: string): string {
    return scrub(hideSecretValues(text, this.secrets));
  }

  abort(reason: unknown): void {
    this.#abort.abort(reason);
  }

  /** Only declared kinds are watched from the start, and only a watched kind can be cleaned up after a restart. */
  cacheOf(kind: Kind, role: 'children' | 'watches' | 'shares'): Cache {
    const { controller, runtime } = this;
    const declared = controller[role].some(
      (other) =>
        other.kind === kind.kind && other.apiVersion === kind.apiVersion && (kind.metadataOnly || !other.metadataOnly),
    );
    if (!declared) throw new UsageError(`add ${kind.kind} to \`${role}\` of the controller of ${controller.kind.kind}`);
    return runtime.caches.of(kind);
  }

  /** Fills in the object's own namespace. */
  locate(kind: Kind, { namespace, name }: Name): Name {
    if (!kind.namespaced) return { name };
    const home = namespace || this.object.metadata.namespace;
    if (!home) throw new UsageError(`${kind.kind} ${name} needs a namespace`);
    const only = this.runtime.namespace;
    if (only && home !== only) throw new UsageError(`${kind.kind} ${home}/${name} is outside the namespace ${only}`);
    return { namespace: home, name };
  }

  requireFinalizer(purpose: string): void {
    const { finalizer, kind } = this.controller;
    if (!finalizer) throw new UsageError(`the controller of ${kind.kind} needs a finalizer to ${purpose}`);
  }

  watch({ apiVersion, kind }: Kind, name: Name): void {
    this.#tracker.trackObject(keyOf(this.object.metadata), { apiVersion, kind, ...name });
  }

  watchMatches(matches: (object: KubeObject) => boolean): void {
    this.#tracker.trackMatches(keyOf(this.object.metadata), matches);
  }

  /** Runs work that the pass must outlast, so that nothing of it overlaps the next pass or the cascade. */
  track<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#limit(() => {
      this.signal.throwIfAborted();
      return work();
    });
    const settled: Promise<unknown> = result
      .catch((error) => this.#failures.push(error))
      .then(() => this.#pending.delete(settled));
    this.#pending.add(settled);
    return result;
  }

  /** Tries every item, so that one refusal does not shield the rest, and then fails if any did. */
  async each<T>(items: T[], work: (item: T) => Promise<unknown>): Promise<void> {
    const results = await Promise.allSettled(items.map((item) => this.track(() => work(item))));
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }

  async settled(): Promise<void> {
    while (this.#pending.size > 0) await Promise.all(this.#pending);
  }

  /** Waits for all tracked work, and hands over its failures. */
  async drain(): Promise<unknown[]> {
    await this.settled();
    return this.#failures.splice(0);
  }
}
