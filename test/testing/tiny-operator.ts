// A small operator in plain client calls, correct unless it is asked to make one of the classic mistakes.
// A Gadget gets a ConfigMap, and a disk outside the cluster, in the Site that it names.
import { randomUUID } from 'node:crypto';
import { Informer } from '../../src/controller/informer.ts';
import { connect } from '../../src/kube/connect.ts';
import { pause } from '../../src/kube/pause.ts';
import { builtin } from '../../src/model/builtins.ts';
import { objectsThrough } from '../../src/testing/objects.ts';
import { configMap, ownerReference } from '../support/manifests.ts';

const resource = (kind) => ({
  group: 'rig.test',
  version: 'v1',
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced: true,
});
const [GADGET, SITE] = [resource('Gadget'), resource('Site')];
const FINALIZER = 'rig.test/disk';

export function tinyOperator(disks, mistake = 'none') {
  return async ({ kubeconfig, signal, log }) => {
    const client = await connect({ kubeconfig, env: {}, signal });
    const pending = new Set();
    const seen = new Set();
    const onEvent = ({ type, object }) => {
      if (mistake === 'skips-existing' && type === 'add' && gadgets.health.state === 'synced')
        seen.add(object.metadata.uid);
      pending.add(object.metadata.name);
    };
    const backoff = { initial: 5, max: 50 };
    const gadgets = new Informer(client, GADGET, { onEvent, backoff });
    const merge = (kind, { metadata }, body, options) => client.patch(kind, metadata, { type: 'merge', body }, options);

    async function cleanUp(gadget) {
      const site = { namespace: gadget.metadata.namespace, name: gadget.spec.site };
      if (mistake === 'needs-site' && !(await client.get(SITE, site))) throw new Error(`Site ${site.name} not found`);
      disks.delete(gadget.metadata.uid);
      await client.releaseFinalizer(GADGET, gadget, FINALIZER);
    }

    async function ensureChild(gadget) {
      const { namespace, name } = gadget.metadata;
      const ownerReferences = [ownerReference(gadget)];
      if (mistake === 'random-name') {
        return client.create(
          builtin.configMap,
          configMap({ namespace, name: `${name}-${randomUUID().slice(0, 5)}`, ownerReferences }),
        );
      }
      const child = await client.get(builtin.configMap, gadget.metadata);
      if (!child) return client.create(builtin.configMap, configMap({ namespace, name, ownerReferences }));
      return mistake === 'no-adoption' ? child : merge(builtin.configMap, child, { metadata: { ownerReferences } });
    }

    async function reconcile(cached) {
      let gadget = await client.get(GADGET, cached.metadata);
      if (!gadget) return;
      if (gadget.metadata.deletionTimestamp) return cleanUp(gadget);
      if (mistake === 'disk-first') disks.set(gadget.metadata.uid, 'disk');
      if (!gadget.metadata.finalizers) gadget = await merge(GADGET, gadget, { metadata: { finalizers: [FINALIZER] } });
      const isLost = mistake === 'none' && gadget.status && !(await client.get(builtin.configMap, gadget.metadata));
      if (gadget.status && !isLost && mistake !== 'restless') return;
      if (!disks.has(gadget.metadata.uid)) disks.set(gadget.metadata.uid, 'disk');
      const child = await ensureChild(gadget);
      const status = { child: child.metadata.name, at: new Date().toISOString() };
      await merge(GADGET, gadget, { status }, { subresource: 'status' });
    }

    // Older collectors delete a child even if it was adopted a moment before, so a correct operator watches for that.
    const children = new Informer(client, builtin.configMap, {
      onEvent: (event) => event.type === 'delete' && onEvent(event),
      backoff,
    });
    const watching = Promise.all([gadgets.run(signal), mistake === 'none' && children.run(signal)]);
    while (!signal.aborted) {
      for (const gadget of [...gadgets.values()].filter(({ metadata }) => pending.delete(metadata.name))) {
        if (mistake === 'skips-existing' && !seen.has(gadget.metadata.uid)) continue;
        await reconcile(gadget).catch((error) => {
          log(error.message);
          pending.add(gadget.metadata.name);
        });
      }
      await pause(20, signal);
    }
    await watching;
    await client.close();
  };
}

/** Has no finalizer, and frees a disk only when it sees the Gadget's deletion go by. */
export function edgeTriggeredOperator(disks) {
  return async ({ kubeconfig, signal }) => {
    const client = await connect({ kubeconfig, env: {}, signal });
    const { resourceVersion } = await client.list(GADGET);
    for await (const { type, object } of client.watch(GADGET, { resourceVersion })) {
      if (type === 'DELETED') disks.delete(object.metadata.uid);
      if (type !== 'ADDED') continue;
      disks.set(object.metadata.uid, 'disk');
      await client.patch(GADGET, object.metadata, { type: 'merge', body: { spec: { seen: true } } });
    }
  };
}

/** Makes a child under a generated name whenever its cache shows none, allowing the cache a moment to catch up. */
export async function cacheTrustingOperator({ kubeconfig, signal }) {
  const client = await connect({ kubeconfig, env: {}, signal });
  const [gadgets, children] = [GADGET, builtin.configMap].map((kind) => new Informer(client, kind));
  void Promise.all([gadgets.run(signal), children.run(signal)]);
  let createdAt = Number.NEGATIVE_INFINITY;
  while (!signal.aborted) {
    await pause(20, signal);
    const [gadget] = gadgets.values();
    const namespace = gadget?.metadata.namespace;
    if (!gadget || [...children.values()].some(({ metadata }) => metadata.namespace === namespace)) continue;
    if (performance.now() - createdAt > 700) {
      await client.create(builtin.configMap, configMap({ namespace, generateName: 'child-' }));
      createdAt = performance.now();
    }
    await client.patch(GADGET, gadget.metadata, { type: 'merge', body: {} });
  }
}

/** Keeps one ClusterRole, under the same name in every run. */
export async function singletonOperator({ kubeconfig, signal }) {
  const client = await connect({ kubeconfig, env: {}, signal });
  const metadata = { name: 'singleton' };
  if (await client.get(builtin.clusterRole, metadata)) return;
  await client.create(builtin.clusterRole, {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRole',
    metadata,
  });
}

/** Makes one ConfigMap under a generated name, and after an error backs off and makes it again without looking. */
export async function blindlyRetryingOperator({ kubeconfig, signal }) {
  const client = await connect({ kubeconfig, env: {}, signal });
  const manifest = configMap({ namespace: client.destination.namespace, generateName: 'child-' });
  while (!signal.aborted && !(await client.create(builtin.configMap, manifest).catch(() => false))) {
    await pause(300, signal);
  }
}

/** Works only if nobody holds its Lease, which it never gives up. */
export async function leadingOperator({ kubeconfig, signal }) {
  const client = await connect({ kubeconfig, env: {}, signal });
  const { namespace } = client.destination;
  const metadata = { namespace: 'default', name: 'leader' };
  const spec = { holderIdentity: namespace };
  const lease = await client.get(builtin.lease, metadata);
  if (lease?.spec.holderIdentity) return;
  if (lease) await client.patch(builtin.lease, lease.metadata, { type: 'merge', body: { spec } });
  else await client.create(builtin.lease, { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec });
  await client.create(builtin.configMap, configMap({ namespace, name: 'led' })).catch((error) => {
    if (error.status !== 409) throw error;
  });
}

/** Makes the Gadget `one` the owner of the ConfigMap `part`. */
export async function adoptingOperator({ kubeconfig, signal }) {
  const client = await connect({ kubeconfig, env: {}, signal });
  const { namespace } = client.destination;
  const objects = objectsThrough(client, namespace);
  const find = (apiVersion, kind, name) => objects.get({ apiVersion, kind, metadata: { name } });
  while (!(await find('rig.test/v1', 'Gadget', 'one'))) await pause(50, signal);
  const [owner, part] = [await find('rig.test/v1', 'Gadget', 'one'), await find('v1', 'ConfigMap', 'part')];
  const body = { metadata: { ownerReferences: [ownerReference(owner)] } };
  await client.patch(builtin.configMap, part.metadata, { type: 'merge', body });
}
