import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { type Informer, type InformerEvent, keyOf } from '../../controller/informer.ts';
import type { KubeClient, Name } from '../../kube/api.ts';
import { hasStatus } from '../../kube/errors.ts';
import { getOrCreate } from '../../model/collections.ts';
import { finalizersOf, type KubeObject } from '../../model/object.ts';
import { resourceName } from '../../model/resource.ts';
import { eventually } from '../eventually.ts';
import { startInformer } from '../start-informer.ts';

const RUN_ID = /run-[0-9a-f]{8}/;

/** Written all the time by a healthy operator, and no part of what it achieves. */
const CHATTER = ['events', 'events.events.k8s.io', 'leases.coordination.k8s.io'];

export function isChatter(resource: string): boolean {
  return CHATTER.includes(resource);
}

export function newRunId(): string {
  return `run-${randomBytes(4).toString('hex')}`;
}

/** Watches each kind that any run writes, and knows which run each object belongs to. */
export class RunObjects {
  readonly #client: KubeClient;
  readonly #stopped = new AbortController();
  readonly #starting = new Map<string, Promise<Informer | undefined>>();
  readonly #informers = new Map<string, Informer>();
  /** The makers of objects whose names do not tell, by resource and name. */
  readonly #claims = new Map<string, string>();
  readonly #dead = new Set<string>();
  readonly #listeners = new Map<string, () => void>();

  constructor(client: KubeClient) {
    this.#client = client;
    setMaxListeners(0, this.#stopped.signal);
  }

  /** Calls `onChange` whenever one of the run's objects changes, until it is cleared. */
  enter(runId: string, onChange: () => void): void {
    this.#listeners.set(runId, onChange);
  }

  /** To be called before a write. Gives a key if this makes the run the owner of a name that others could use. */
  async noteWrite(runId: string, resource: string, name: Partial<Name>): Promise<string | undefined> {
    const informer = await getOrCreate(this.#starting, resource, () => this.#track(resource));
    // The kind may be served by the time of the next write.
    if (!informer) this.#starting.delete(resource);
    const target = { namespace: name.namespace, name: name.name ?? '' };
    if (!name.name || RUN_ID.test(keyOf(target)) || informer?.get(target)) return undefined;
    return this.claim(runId, resource, target);
  }

  claim(runId: string, resource: string, name: Name): string {
    const key = `${resource} ${keyOf(name)}`;
    this.#claims.set(key, runId);
    return key;
  }

  runOf(resource: string, name: Name): string | undefined {
    return RUN_ID.exec(keyOf(name))?.[0] ?? this.#claims.get(`${resource} ${keyOf(name)}`);
  }

  isDead(uid: string): boolean {
    return this.#dead.has(uid);
  }

  objectsOf(runId: string): KubeObject[] {
    return this.#entriesOf(runId).map(({ object }) => object);
  }

  /** Removes what a run has left, by force: its operator is gone. Namespaces stay, since deleting one is slow. */
  async clear(runId: string): Promise<void> {
    this.#listeners.delete(runId);
    const removeAll = async (): Promise<boolean> => {
      const left = this.#entriesOf(runId).filter(({ object }) => object.kind !== 'Namespace');
      const removals = left.map(({ informer, object }) => ({ object, done: this.#remove(informer, object) }));
      // Only a shared name is in the next run's way. The rest may stay, as when a webhook refuses its deletion.
      const shared = removals.filter(({ object }) => !RUN_ID.test(keyOf(object.metadata)));
      await Promise.allSettled(removals.map(({ done }) => done));
      await Promise.all(shared.map(({ done }) => done));
      return shared.length === 0;
    };
    await eventually(removeAll, { what: `the objects of ${runId} to go` });
  }

  stop(): void {
    this.#stopped.abort();
  }

  async #track(name: string): Promise<Informer | undefined> {
    const { resources } = await this.#client.discover();
    const resource = resources.find((served) => resourceName(served) === name && served.verbs.includes('watch'));
    if (!resource) return undefined;
    const onEvent = ({ type, object: { metadata } }: InformerEvent): void => {
      if (type === 'delete') this.#dead.add(metadata.uid);
      this.#listeners.get(this.runOf(name, metadata) ?? '')?.();
    };
    const informer = await startInformer(this.#client, resource, this.#stopped.signal, onEvent);
    this.#informers.set(name, informer);
    return informer;
  }

  #entriesOf(runId: string): { informer: Informer; object: KubeObject }[] {
    return [...this.#informers].flatMap(([resource, informer]) =>
      [...informer.values()]
        .filter((object) => this.runOf(resource, object.metadata) === runId && !isDefaultAccount(object))
        .map((object) => ({ informer, object })),
    );
  }

  async #remove({ resource }: Informer, object: KubeObject): Promise<void> {
    const identity = { ...object.metadata, resourceVersion: undefined };
    const patch = { type: 'merge', body: { metadata: { finalizers: null } } } as const;
    try {
      if (finalizersOf(object).length > 0) await this.#client.patch(resource, identity, patch);
      await this.#client.delete(resource, identity, { gracePeriodSeconds: 0 });
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }
}

function isDefaultAccount({ kind, metadata }: KubeObject): boolean {
  return kind === 'ServiceAccount' && metadata.name === 'default';
}
