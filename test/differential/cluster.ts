// What the worlds need of the cluster around them: an operator, a storage driver, and a way to see that all is quiet.

import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Informer, type InformerEvent } from '../../src/controller/informer.ts';
import { RECLAIM_POLICY } from '../../src/graph/storages.ts';
import { isContainer } from '../../src/graph/traits.ts';
import { hasStatus } from '../../src/kube/errors.ts';
import { builtin } from '../../src/model/builtins.ts';
import { stringAt } from '../../src/model/fields.ts';
import { finalizersOf, isTerminating, type KubeObject } from '../../src/model/object.ts';
import { describeObject } from '../../src/model/ref.ts';
import type { Resource } from '../../src/model/resource.ts';
import type { ControlPlane } from '../../src/testing/control-plane.ts';
import { CLEANUP } from './world.ts';

const { namespace, crd, configMap, secret, claim, volume, statefulSet, pod } = builtin;
const KINDS: Resource[] = [namespace, crd, configMap, secret, claim, volume, statefulSet, pod, builtin.serviceAccount];
const REVISIONS: Resource = { ...statefulSet, kind: 'ControllerRevision', plural: 'controllerrevisions' };
const POLL = 400;
const MOST_POLLS = 400;

export class Surroundings {
  readonly #plane: ControlPlane;
  readonly #resources: Resource[];
  readonly #stop = new AbortController();
  readonly #running: Promise<unknown>;

  constructor(plane: ControlPlane, custom: readonly Resource[]) {
    this.#plane = plane;
    this.#resources = [...KINDS, REVISIONS, ...custom];
    const { signal } = this.#stop;
    setMaxListeners(0, signal);
    const served = [configMap, secret, claim, statefulSet, volume, ...custom];
    this.#running = Promise.all(served.map((resource) => this.#serve(resource, signal)));
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    await this.#running;
  }

  /** Every object, once nothing has changed for a while. */
  async whenQuiet(): Promise<KubeObject[]> {
    const stateOf = ({ metadata }: KubeObject): string => `${metadata.uid} ${metadata.resourceVersion}`;
    let before = new Set<string>();
    for (let calm = 0, polls = 0; ; polls++) {
      const objects = await this.read();
      const changed = objects.filter((object) => !before.has(stateOf(object)));
      calm = changed.length === 0 && objects.length === before.size ? calm + 1 : 0;
      // A namespace or CRD is emptied with long pauses, and a cycle of owners can hold it for good.
      if (calm >= (objects.some((object) => isContainer(object) && isTerminating(object)) ? 40 : 4)) return objects;
      if (polls >= MOST_POLLS && calm === 0) throw new Error(`not at rest: ${changed.map(describeObject)}`);
      before = new Set(objects.map(stateOf));
      await sleep(POLL);
    }
  }

  async read(): Promise<KubeObject[]> {
    const lists = this.#resources.map((resource) =>
      this.#plane.client.list(resource, { metadataOnly: true }).then(({ items }) => items, unlessGone([])),
    );
    return (await Promise.all(lists)).flat();
  }

  async #serve(resource: Resource, signal: AbortSignal): Promise<void> {
    const { client } = this.#plane;
    const work: Promise<unknown>[] = [];
    const act = (object: KubeObject): void => {
      const isReclaimed =
        stringAt(object, 'status.phase') === 'Released' && stringAt(object, RECLAIM_POLICY) === 'Delete';
      const { name, uid } = object.metadata;
      if (isReclaimed && !isTerminating(object)) work.push(client.delete(resource, { name, uid }));
      if (isTerminating(object) && finalizersOf(object).includes(CLEANUP))
        work.push(client.releaseFinalizer(resource, object, CLEANUP).catch(unlessGone(undefined)));
    };
    const onEvent = ({ type, object }: InformerEvent): void => {
      if (type !== 'delete') act(object);
    };
    await new Informer(client, resource, { onEvent }).run(signal);
    await Promise.all(work);
  }
}

/** A kind goes with its CRD. */
function unlessGone<T>(fallback: T): (error: unknown) => T {
  return (error) => {
    if (!hasStatus(error, 404)) throw error;
    return fallback;
  };
}
