import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../src/kube/connect.ts';
import { builtin } from '../../src/model/builtins.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
import { binding, deployment, instanceOf, ownerReference, role, serviceAccount } from '../support/manifests.ts';
import { scene } from '../support/scene.ts';

export const ownedBy = (...owners) => ({ ownerReferences: owners.map((owner) => ownerReference(owner)) });
export const isDelete = (call, name) => call.writes && call.verb === 'delete' && call.name === name;

export async function edit(plane, object, body) {
  const identity = { ...object.metadata, resourceVersion: undefined };
  return plane.client.patch(await plane.resourceOf(object), identity, { type: 'merge', body });
}

/** A scene in which `remove` runs `unmoor delete` through a proxy of its own. */
export async function site(plane, { onTestFinished }) {
  const base = await scene(plane);
  async function remove(args, { flags = ['--yes'], stdin, env, ...hooks } = {}) {
    const proxy = await startProxy(plane, { namespace: base.ns, ...hooks });
    onTestFinished(proxy.stop);
    const result = await base.run(['delete', ...args, ...flags, '-o', 'json'], {
      stdin,
      env: { KUBECONFIG: proxy.kubeconfig, ...env },
    });
    const report = result.stdout ? result.json() : { findings: [] };
    return {
      ...result,
      ...report,
      causes: report.findings.map(({ cause }) => cause),
      said: (report.warnings ?? []).join('\n'),
      writes: proxy.calls
        .filter(({ writes }) => writes)
        .map(({ verb, resource, name }) => `${verb} ${resource}/${name}`),
    };
  }
  return {
    ...base,
    remove,
    /** The names of those that still exist, and have not been deleted. */
    async alive(...objects) {
      const found = await Promise.all(objects.map((object) => plane.get(object)));
      return found.flatMap((object) => (object && !object.metadata.deletionTimestamp ? object.metadata.name : []));
    },
    async left(...objects) {
      return (await Promise.all(objects.map((object) => plane.get(object)))).flatMap((it) => it?.metadata.name ?? []);
    },
    savedNames: async () => (await base.journalled()).map(({ kind, metadata }) => `${kind}/${metadata.name}`),
  };
}

/**
 * An operator for one kind, with nothing of ours in it. It runs in a Pod under its own account, and its cleanup fails
 * unless it can read the Secret that the object names.
 */
export function operatorFor(plane, controllers, definition, namespace) {
  const { group, names } = definition.spec;
  const name = `${names.plural}-operator`;
  const finalizer = `${group}/cleanup`;
  const operator = { cleaned: [], refusing: false, finalizer };
  const resource = { group, version: 'v1', kind: names.kind, plural: names.plural, namespaced: true };

  async function cleanUp(client, object, log) {
    const { metadata, spec } = object;
    const secret = spec?.secretRef && { namespace: metadata.namespace, name: spec.secretRef.name };
    if (operator.refusing)
      return log(`level=error msg="cannot delete ${metadata.namespace}/${metadata.name}: the cloud says no"\n`);
    if (secret && !(await client.get(builtin.secret, secret))) return;
    await client.releaseFinalizer(resource, object, finalizer);
    operator.cleaned.push(metadata.name);
  }

  controllers[name] = async ({ kubeconfig, signal, log }) => {
    const client = await connect({ kubeconfig, signal });
    const pass = async () => {
      const { items } = await client.list(resource);
      const due = items.filter(
        ({ metadata }) => metadata.deletionTimestamp && metadata.finalizers?.includes(finalizer),
      );
      for (const object of due) await cleanUp(client, object, log);
    };
    while (!signal.aborted) await Promise.all([pass().catch((error) => log(`${error.message}\n`)), sleep(250)]);
    await client.close();
  };

  const home = { namespace, name };
  const rights = role({ name }, [
    { apiGroups: [group], resources: [names.plural], verbs: ['*'] },
    { apiGroups: [''], resources: ['secrets'], verbs: ['get'] },
  ]);
  const manifests = [
    serviceAccount(home),
    rights,
    binding({ name }, rights, { kind: 'ServiceAccount', ...home }),
    deployment(home, { image: name, serviceAccountName: name }),
  ];
  const ready = () => eventually(async () => (await plane.get(manifests[3])).status?.readyReplicas === 1);
  return Object.assign(operator, {
    manifests,
    workload: manifests[3],
    ready,
    install: () => plane.create(...manifests).then(ready),
    instance: (metadata, spec) => instanceOf(definition, { finalizers: [finalizer], ...metadata }, spec),
  });
}
