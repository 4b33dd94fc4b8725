import type { KubeClient, Name } from '../kube/api.ts';
import type { Changes, Desired, Kind, Stored } from './kind.ts';
import type { Logger } from './logger.ts';

/** What both `reconcile` and `cleanup` can use. A name without a namespace is in the object's own. */
export interface BaseContext<Facts> {
  /** What `remember` last saved for this object. Undefined if it never got that far. */
  readonly facts: Facts | undefined;
  /**
   * Aborts when the Lease is lost, the pass times out or the grace for shutdown ends. Pass it to every outside call.
   * `signal.throwIfAborted()` and `signal.aborted` check the Lease against the clock: ask just before an outside effect.
   */
  readonly signal: AbortSignal;
  readonly log: Logger;
  /** For what the context does not cover. Its calls bypass the cache and every guarantee of the runtime. */
  readonly client: KubeClient;
  /** Reads an object and watches it for this one. Undefined only once the server has confirmed that it is missing. */
  get<K extends object>(kind: Kind<K>, name: Name): Promise<Stored<K> | undefined>;
  /** The cached objects that match, in every namespace unless one is given. Any change to that set is watched. */
  list<K extends object>(kind: Kind<K>, filter?: Filter): Stored<K>[];
  /** Records an Event on the object. The same one is recorded once. */
  event(type: 'Normal' | 'Warning', reason: string, message: string): void;
}

export interface Filter {
  namespace?: string;
  labels?: Record<string, string>;
}

/**
 * Children, holds and shares last for as long as `reconcile` keeps asking for them: those left out of a pass that
 * ends as done are pruned. If one of these calls fails, so does the pass, even when the error is caught.
 */
export interface Context<T, Facts = never> extends BaseContext<Facts> {
  /** Makes exactly one such child exist, with at least these fields, in any namespace. */
  child<K extends object>(kind: Kind<K>, desired: Desired<NoInfer<K>>, options?: ChildOptions): Promise<Stored<K>>;
  /** Keeps an object until this one's cleanup is done. Undefined if it is missing, or its deletion came first. */
  hold<K extends object>(kind: Kind<K>, name: Name): Promise<Stored<K> | undefined>;
  /** Creates an object unless it exists, and deletes it when its last user has gone. It is never updated. */
  share<K extends object>(kind: Kind<K>, desired: Desired<NoInfer<K>> & { metadata: Name }): Promise<void>;
  /** Saves JSON for `cleanup` in an annotation, so no secrets. It is stored when the promise resolves. */
  remember(facts: Facts): Promise<void>;
  /** Changes the object itself, unless it is already so. */
  update(changes: Changes<Desired<T>>): Promise<void>;
  /** Written once, when the pass ends in any way, and only if something differs. */
  setStatus(changes: Stored<T> extends { status?: infer Status } ? Changes<NonNullable<Status>> : never): void;
  setCondition(condition: ConditionChange): void;
}

export interface ChildOptions {
  /** What the child's own controller will `share`. It is then born as a user, which saves it a write. */
  willShare?: (Name & { kind: Kind })[];
}

export interface ConditionChange {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  reason: string;
  message?: string;
}

/** It has no way to create anything. */
export interface CleanupContext<Facts = never> extends BaseContext<Facts> {
  /** Runs the cascade now, not after `cleanup`. Until every child is gone, it ends the pass as waiting. */
  deleteChildren(): Promise<void>;
}
