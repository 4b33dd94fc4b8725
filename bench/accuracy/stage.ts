import { isWorkload } from '../../src/graph/traits.ts';
import { isReady } from '../../src/graph/workloads.ts';
import { inParallel } from '../../src/kube/parallel.ts';
import { builtin, isKind } from '../../src/model/builtins.ts';
import { uniqueBy } from '../../src/model/collections.ts';
import { HOUR } from '../../src/model/duration.ts';
import { toJson } from '../../src/model/exact-json.ts';
import { numberAt, recordsAt, stringAt } from '../../src/model/fields.ts';
import { type KubeObject, type Manifest, ownersOf } from '../../src/model/object.ts';
import { describeObject } from '../../src/model/ref.ts';
import type { ControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { type Case, manifestsOf, type Operator } from './cases.ts';

/** Operators side by side on a real control plane. None of them runs: their Pods are only marked ready. */
export class Stage {
  readonly #plane: ControlPlane;
  readonly #manifests: Map<string, Manifest[]>;
  readonly #operators: readonly Operator[];

  constructor(plane: ControlPlane, folder: string, operators: readonly Operator[]) {
    this.#plane = plane;
    this.#operators = operators;
    this.#manifests = new Map(operators.map((it) => [it.name, manifestsOf(folder, it).flatMap(selfContained)]));
  }

  /** Before the controller manager starts, so that its garbage collector knows every kind. */
  async define(): Promise<void> {
    const all = [...this.#manifests.values(), ...this.#operators.map(({ runtime = [] }) => runtime)].flat();
    const homes = [
      ...all.map(({ metadata }) => metadata.namespace),
      ...this.#operators.map((it) => it.objectNamespace),
    ];
    const namespaces = homes.flatMap((name) =>
      name ? { apiVersion: 'v1', kind: 'Namespace', metadata: { name } } : [],
    );
    const priorities = all.flatMap((it) => stringAt(it, 'spec.template.spec.priorityClassName') ?? []);
    const classes = priorities.map((name) => ({
      apiVersion: 'scheduling.k8s.io/v1',
      kind: 'PriorityClass',
      metadata: { name },
      value: 1,
    }));
    await this.#ensure(uniqueBy([...all.filter(outlivesUninstall), ...namespaces, ...classes], describeObject));
  }

  /** Creates whatever is missing of an operator, and waits for its Pods. */
  async install({ name, runtime = [] }: Operator): Promise<void> {
    const manifests = [...(this.#manifests.get(name) ?? []), ...runtime].filter((it) => !outlivesUninstall(it));
    await this.#ensure(manifests.filter((it) => !runs(it)));
    await this.#ensure(manifests.filter(runs));
    for (const workload of manifests.filter((it) => runs(it) && numberAt(it, 'spec.replicas') !== 0))
      await this.#until(workload, (pods) => pods.length > 0 && pods.every(isReady));
  }

  /** Takes the operator from the state before this one into it. */
  async enter({ operator, state, target }: Case): Promise<void> {
    const plane = this.#plane;
    const own = this.#manifests.get(operator.name) ?? [];
    const { kind, name } = operator.controller;
    const controller = [...own, ...(operator.runtime ?? [])].find(
      (it) => it.kind === kind && it.metadata.name === name,
    );
    if (!controller) throw new Error(`${operator.name} has no ${kind} ${name}`);
    if (state === 'healthy') {
      const metadata = { namespace: target.namespace, name: target.name, finalizers: [operator.finalizer] };
      const object = { apiVersion: operator.apiVersion, kind: operator.kind, metadata, spec: operator.spec ?? {} };
      const fieldManager = operator.manager ?? undefined;
      await plane.delete(await plane.client.create(await plane.resourceOf(object), object, { fieldManager }));
    } else if (state === 'scaled-to-zero') await this.#stop(controller);
    else if (state === 'workload-deleted') await this.#remove([controller]);
    else {
      await this.install(operator);
      await this.#remove(own.filter((it) => !outlivesUninstall(it)));
    }
  }

  async reset({ operator, target }: Case): Promise<void> {
    const resource = await this.#plane.resourceOf(operator);
    const object = await this.#plane.client.get(resource, target);
    if (object) await this.#plane.client.releaseFinalizer(resource, object, operator.finalizer);
    await this.install(operator);
  }

  /** A Lease whose workload has no Pod keeps its holder, and was last renewed an hour ago. */
  async renewLeases(): Promise<void> {
    const { items: pods } = await this.#plane.client.list(builtin.pod);
    const leases = this.#operators.flatMap((operator) => operator.leases.map((lease) => ({ operator, lease })));
    await inParallel(leases, 8, async ({ operator, lease }) => {
      const workload = this.#manifests
        .get(operator.name)
        ?.find((it) => runs(it) && it.metadata.name === lease.workload);
      if (!workload) throw new Error(`${operator.name} has no workload ${lease.workload}`);
      const metadata = { name: lease.name, namespace: lease.namespace ?? workload.metadata.namespace };
      const leader = pods.find((pod) => isPodOf(workload, pod));
      const spec = {
        ...(leader && { holderIdentity: `${leader.metadata.name}${lease.suffix ?? `_${leader.metadata.uid}`}` }),
        leaseDurationSeconds: 60,
        renewTime: new Date(Date.now() - (leader ? 0 : HOUR)).toISOString().replace('Z', '000Z'),
      };
      const manifest = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec };
      const options = { fieldManager: lease.manager ?? operator.manager ?? 'manager' };
      const { client } = this.#plane;
      const live = await this.#plane.get(manifest);
      await (live
        ? client.patch(builtin.lease, live.metadata, { type: 'merge', body: { spec } }, options)
        : client.create(builtin.lease, manifest, options));
    });
  }

  /** A DaemonSet and a Pod have no replicas, so they are stopped as near to that as they can be. */
  async #stop(workload: Manifest): Promise<void> {
    const { client, get, resourceOf } = this.#plane;
    const live = (await get(workload)) as KubeObject;
    if (isKind(workload, builtin.pod)) {
      const body = { status: { conditions: [{ type: 'Ready', status: 'False' }] } };
      await client.patch(builtin.pod, live.metadata, { type: 'merge', body }, { subresource: 'status' });
      return;
    }
    const nowhere = { template: { spec: { nodeSelector: { 'bench.test/stopped': 'true' } } } };
    const body = { spec: isKind(workload, builtin.daemonSet) ? nowhere : { replicas: 0 } };
    await client.patch(await resourceOf(workload), live.metadata, { type: 'merge', body });
    await this.#until(workload, (pods) => pods.length === 0);
  }

  async #ensure(manifests: readonly Manifest[]): Promise<void> {
    await inParallel(manifests, 8, async (it) => (await this.#plane.get(it)) ?? this.#plane.create(it));
  }

  async #remove(manifests: readonly Manifest[]): Promise<void> {
    await inParallel(manifests, 8, async (manifest) => {
      const live = await this.#plane.get(manifest);
      if (live) await this.#plane.delete(live);
    });
    for (const workload of manifests.filter(runs)) await this.#until(workload, (pods) => pods.length === 0);
  }

  async #until(workload: Manifest, test: (pods: KubeObject[]) => boolean): Promise<void> {
    const look = async (): Promise<boolean> => {
      const { items } = await this.#plane.client.list(builtin.pod, { namespace: workload.metadata.namespace });
      return test(items.filter((pod) => isPodOf(workload, pod)));
    };
    await eventually(look, { what: `the Pods of ${describeObject(workload)}`, timeout: 300_000 });
  }
}

/** With nothing that the API server would have to call. */
export function selfContained(manifest: Manifest): Manifest[] {
  if (isKind(manifest, builtin.apiService)) return [];
  const copy = toJson(manifest);
  if (isKind(copy, builtin.crd)) copy.spec = { ...(copy.spec as object), conversion: undefined };
  for (const webhook of recordsAt(copy, 'webhooks')) Object.assign(webhook, { failurePolicy: 'Ignore' });
  return [copy];
}

function outlivesUninstall(manifest: Manifest): boolean {
  return isKind(manifest, builtin.crd) || isKind(manifest, builtin.namespace);
}

function runs(manifest: Manifest): boolean {
  return isWorkload(manifest as KubeObject) || isKind(manifest, builtin.pod);
}

function isPodOf({ kind, metadata }: Manifest, pod: KubeObject): boolean {
  const [owner = { kind: 'Pod', name: pod.metadata.name }] = ownersOf(pod);
  const name = kind === 'Deployment' && owner.kind === 'ReplicaSet' ? owner.name.replace(/-[^-]+$/, '') : owner.name;
  return pod.metadata.namespace === metadata.namespace && name === metadata.name;
}
