import type { Journal } from '../journal/journal.ts';
import type { RunWriter } from '../journal/writer.ts';
import type { KubeClient, Name } from '../kube/api.ts';
import type { KubeObject, Manifest } from '../model/object.ts';
import type { Resource } from '../model/resource.ts';
import type { Outcome, Propagation } from '../model/step.ts';
import type { Exposed } from './exposed.ts';
import type { Kinds } from './kinds.ts';
import type { Pacer } from './pacer.ts';

/** What the code of a step works with. */
export interface StepContext {
  client: KubeClient;
  kinds: Kinds;
  journal: Journal;
  writer: RunWriter;
  /** For each object that is in the journal and has not been written to yet, the state that was saved. By UID. */
  savedAhead: Map<string, SavedState>;
  exposed: Exposed;
}

export interface SavedState {
  resourceVersion: string | undefined;
  terminating: boolean;
  /** For a delete: the policy that this state calls for. */
  propagation?: Propagation;
}

/** A step has made its write, and now depends on what the server shows. */
export interface Expectation {
  status: 'expecting';
  /** Metadata is not enough for `judge`. */
  whole?: boolean;
  /** Given whatever bears the name. Undefined means: keep waiting. */
  judge(live: KubeObject | undefined): Outcome | undefined;
  /** What the server's own answer to the write established, for a run that is stopped before it reads back. */
  answered?: Outcome;
}

export type Performed = Outcome | Expectation;

export const DONE: Outcome = { status: 'done' };
export const GONE: Outcome = { status: 'skipped', why: 'gone', note: 'no longer there' };
export const UNDONE: Outcome = refused('the change was undone, by an admission webhook or a controller');
export const NAME_TAKEN: Outcome = {
  status: 'skipped',
  why: 'name-taken',
  note: 'an object of this name exists, and was left alone',
};
export const REPLACED: Outcome = {
  status: 'skipped',
  why: 'replaced',
  note: 'the name now belongs to a new object, which was left alone',
};

export function refused(note: string): Outcome {
  return { status: 'failed', why: 'refused', note };
}

/** All that a request needs to reach whatever bears a name. */
export interface Address extends Name {
  resource: Resource;
}

export function addressOf({ resource, object: { metadata } }: { resource: Resource; object: Manifest }): Address {
  return { resource, namespace: metadata.namespace, name: metadata.name ?? '' };
}

/** A client whose requests wait for the pacer. None begins once `halt` aborts, and `signal` gives up those in flight. */
export function paced(client: KubeClient, pacer: Pacer, halt: AbortSignal, signal = halt): KubeClient {
  const run = <T>(request: () => Promise<T>, bulk?: boolean): Promise<T> => pacer.run(request, halt, bulk);
  // In Node 20, a spread that gains a key has a shape of its own, which slows all that reads it.
  const stoppable = <T extends object>(options?: T): T => Object.assign({}, options, { signal });
  return {
    ...client,
    discover: () => run(() => client.discover({ signal }), true),
    get: (resource, name, options) => run(() => client.get(resource, name, stoppable(options))),
    list: (resource, options) => run(() => client.list(resource, stoppable(options)), true),
    logs: (pod, options) => run(() => client.logs(pod, { signal, ...options }), true),
    create: (resource, manifest, options) => run(() => client.create(resource, manifest, stoppable(options))),
    apply: (resource, manifest, options) => run(() => client.apply(resource, manifest, stoppable(options))),
    patch: (resource, target, patch, options) => run(() => client.patch(resource, target, patch, stoppable(options))),
    delete: (resource, target, options) => run(() => client.delete(resource, target, stoppable(options))),
    releaseFinalizer: (resource, object, finalizer, options) =>
      run(() => client.releaseFinalizer(resource, object, finalizer, stoppable(options))),
    request: (request) => run(() => client.request(stoppable(request))),
  };
}
