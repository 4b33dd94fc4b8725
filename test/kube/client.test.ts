import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { KubeClient } from '../../src/kube/api.ts';
import { connect } from '../../src/kube/connect.ts';
import { ConnectionError } from '../../src/kube/errors.ts';
import { builtin } from '../../src/model/builtins.ts';
import { resourceName } from '../../src/model/resource.ts';
import { type ControlPlane, startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startWebhook } from '../../src/testing/webhook.ts';
import { configMap, crd, namespace, pod, serviceAccount, webhookConfiguration } from '../support/manifests.ts';
import { eventualRejection } from '../support/rejection.ts';
import { startGateway } from './relays.ts';

const MAPS = builtin.configMap;
const WIDGETS = { group: 'client.test', version: 'v1', kind: 'Widget', plural: 'widgets', namespaced: true };
const OTHER_UID = '11111111-1111-1111-1111-111111111111';

let plane: ControlPlane;
let client: KubeClient;
const closers = [];

beforeAll(async () => {
  // Frequent compaction, with no cache to fall back on, makes continue tokens expire within a test's patience.
  plane = await startControlPlane({
    controllerManager: false,
    flags: { apiServer: ['--etcd-compaction-interval=1s', '--watch-cache-sizes=serviceaccounts#0'] },
  });
  client = plane.client;
  await plane.create(crd('client.test', 'Widget'));
});
afterAll(async () => {
  for (const close of closers) await close();
  await plane?.stop();
});

let spaces = 0;
async function space() {
  const [created] = await plane.create(namespace(`space-${spaces++}`));
  return created.metadata.name;
}
const newMap = async (metadata) => (await plane.create(configMap({ generateName: 'map-', ...metadata })))[0];
const uidOnly = ({ metadata }) => ({ ...metadata, resourceVersion: undefined });
const label = { type: 'merge', body: { metadata: { labels: { touched: 'yes' } } } };
const setFinalizers = (object, finalizers) =>
  client.patch(MAPS, uidOnly(object), { type: 'merge', body: { metadata: { finalizers } } });

async function open(options) {
  const opened = await connect({ kubeconfig: plane.kubeconfig, env: {}, ...options });
  closers.push(opened.close);
  return opened;
}

async function through(intercept) {
  const gateway = await startGateway(plane, intercept);
  closers.push(gateway.stop);
  return open({ server: gateway.url, insecureSkipTlsVerify: true });
}

function losingFirstReply() {
  let requests = 0;
  return through(() => (requests++ === 0 ? 'lose-reply' : undefined));
}

/** A webhook on the ConfigMaps of a new namespace. It is in force when this returns. */
async function admitting(handler, mutating = false) {
  const name = await space();
  let called = false;
  const webhook = await startWebhook((request) => {
    called = true;
    return handler(request);
  });
  closers.push(webhook.stop);
  const object = await newMap({ namespace: name, finalizers: ['a.test/one'] });
  await plane.create(
    webhookConfiguration(`${name}.client.test`, {
      mutating,
      clientConfig: webhook.clientConfig,
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } },
      rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['UPDATE', 'DELETE'] }],
    }),
  );
  await eventually(async () => {
    await client.patch(MAPS, uidOnly(object), label, { dryRun: true }).catch(() => {});
    return called;
  });
  return { object, webhook };
}

describe.concurrent('reading', () => {
  test('a list has every page, each item with its kind', async () => {
    const name = await space();
    const made = await Promise.all(Array.from({ length: 5 }, () => newMap({ namespace: name })));
    const pages = [];
    const { items } = await client.list(MAPS, { namespace: name, pageSize: 2, onPage: (count) => pages.push(count) });
    expect(pages).toEqual([2, 2, 1]);
    expect(items).toEqual(made.sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1)));
    const none = await client.list(MAPS, { namespace: name, labelSelector: 'a in (b, c)', metadataOnly: true });
    expect(none).toMatchObject({ items: [], consistent: true });
  });

  test('a list goes on after its continue token expires, and says so', async () => {
    const name = await space();
    for (const each of ['a', 'b', 'c']) await plane.create(serviceAccount({ namespace: name, name: each }));
    let delayed = false;
    const slow = await through(async ({ url }) => {
      if (!url.includes('continue=') || delayed) return;
      delayed = true;
      await eventually(async () => {
        await newMap();
        await expect(client.request({ method: 'GET', path: url })).rejects.toMatchObject({ status: 410 });
      });
    });
    const { items, consistent } = await slow.list(builtin.serviceAccount, { namespace: name, pageSize: 1 });
    expect(items.map(({ metadata }) => metadata.name)).toEqual(['a', 'b', 'c', 'default']);
    expect(consistent).toBe(false);
  });

  test("no metadata-only read holds a Secret's data", async () => {
    const name = await space();
    const { resourceVersion } = await client.list(builtin.secret, { namespace: name });
    const secret = {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace: name, name: 's' },
      stringData: { p: 'hunter2' },
    };
    await plane.kubectl(['apply', '--validate=false', '-f', '-'], { input: JSON.stringify(secret) });
    expect(JSON.stringify(await plane.get(secret))).toContain('hunter2');

    const options = { namespace: name, metadataOnly: true };
    const seen = [
      await client.get(builtin.secret, secret.metadata, options),
      ...(await client.list(builtin.secret, options)).items,
    ];
    for await (const event of client.watch(builtin.secret, { ...options, resourceVersion })) {
      if (event.type === 'ADDED' && seen.push(event.object)) break;
    }
    expect(seen).toEqual(
      Array(3).fill({ apiVersion: 'v1', kind: 'Secret', metadata: expect.objectContaining({ name: 's' }) }),
    );
    expect(JSON.stringify(seen)).not.toContain('hunter2');
  });

  test('a missing object is undefined, but a kind that is not served is an error', async () => {
    const name = { namespace: 'nowhere', name: 'nothing' };
    expect(await client.get(WIDGETS, name)).toBeUndefined();
    expect(await client.get(builtin.namespace, name)).toBeUndefined();
    for (const unserved of [
      { ...WIDGETS, version: 'v9' },
      { ...MAPS, plural: 'nopes' },
    ]) {
      await expect(client.get(unserved, name)).rejects.toMatchObject({ status: 404 });
      await expect(client.delete(unserved, { ...name, uid: OTHER_UID })).rejects.toMatchObject({ status: 404 });
    }
  });

  test('a name with awkward characters reaches its object', async () => {
    const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name: 'a:b c?d#é' } };
    const [stored] = await plane.create(role);
    expect(await client.get(builtin.clusterRole, role.metadata)).toEqual(stored);
  });

  test('a watch gives each change, and ends when the server closes it', async () => {
    const name = await space();
    const { resourceVersion } = await client.list(MAPS, { namespace: name });
    const [object] = await plane.create(configMap({ namespace: name, name: 'big' }, { text: 'é'.repeat(100_000) }));
    const changed = await client.patch(MAPS, object.metadata, label);
    await plane.delete(object);
    const events = [];
    for await (const event of client.watch(MAPS, { namespace: name, resourceVersion, timeoutSeconds: 3 })) {
      if (event.type !== 'BOOKMARK') events.push(event);
    }
    expect(events.map(({ type }) => type)).toEqual(['ADDED', 'MODIFIED', 'DELETED']);
    expect(events[1].object).toEqual(changed);
  });

  test('a watch from too old a version throws 410', async () => {
    const events = client.watch(WIDGETS, { resourceVersion: '1' });
    await expect(events.next()).rejects.toMatchObject({ status: 410, reason: 'Expired' });
  });
});

describe('discovery', () => {
  test('agrees with kubectl and with the legacy form, dead groups and lesser versions included', async () => {
    const early = crd('client.test', 'Gadget');
    early.spec.versions[0].name = 'v1alpha1';
    const service = { namespace: 'default', name: 'absent' };
    const spec = { group: 'dead.test', version: 'v1', groupPriorityMinimum: 1, versionPriority: 1, service };
    await plane.create(early, {
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name: 'v1.dead.test' },
      spec,
    });
    const asked = [];
    const old = await through((request) => {
      request.headers.accept = 'application/json';
      asked.push(request.url);
    });

    const [aggregated, legacy] = await eventually(async () => {
      asked.length = 0;
      const both = [await client.discover(), await old.discover()];
      for (const { unavailable } of both) expect(unavailable).toMatchObject([{ apiVersion: 'dead.test/v1' }]);
      expect(asked.filter((url) => url === '/apis/dead.test/v1')).toHaveLength(2);
      return both;
    });
    const byName = ({ resources }) =>
      Object.fromEntries(
        resources.map((one) => [
          resourceName(one),
          { ...one, verbs: one.verbs.toSorted(), subresources: one.subresources.toSorted() },
        ]),
      );
    expect(byName(legacy)).toEqual(byName(aggregated));
    expect(byName(aggregated)).toMatchObject({
      'gadgets.client.test': { version: 'v1alpha1', kind: 'Gadget', subresources: ['status'] },
      'horizontalpodautoscalers.autoscaling': { version: 'v2', versions: ['v2', 'v1'], shortNames: ['hpa'] },
    });
    const { stdout } = await plane.kubectl(['api-resources', '-o=name']);
    expect(Object.keys(byName(aggregated)).sort()).toEqual(stdout.trim().split('\n').sort());
  });
});

describe.concurrent('deleting', () => {
  test('a dry run deletes nothing, by either door', async () => {
    const object = await newMap();
    expect(await client.delete(MAPS, object.metadata, { dryRun: true })).toEqual({ outcome: 'deleted' });
    const path = `/api/v1/namespaces/default/configmaps/${object.metadata.name}`;
    const body = { propagationPolicy: 'Background' };
    await client.request({ method: 'DELETE', path, query: { dryRun: 'All' }, body });
    await client.request({ method: 'DELETE', path: `${path}?dryRun=All`, body });
    expect(await plane.get(object)).toEqual(object);
  });

  test('tells replaced, changed, deleted and already gone apart', async () => {
    const object = await newMap();
    await client.patch(MAPS, object.metadata, label);
    const outcomes = [];
    for (const target of [{ ...object.metadata, uid: OTHER_UID }, object.metadata, uidOnly(object), uidOnly(object)]) {
      outcomes.push((await client.delete(MAPS, target)).outcome);
    }
    expect(outcomes).toEqual(['replaced', 'changed', 'deleted', 'already-gone']);
  });

  test.each([
    ['a finalizer', configMap({ name: 'held', finalizers: ['a.test/one'] }), 'terminating'],
    ['a Namespace', namespace('doomed'), 'terminating'],
    [
      'a CRD',
      { ...crd('doomed.test', 'Doomed'), metadata: { name: 'doomeds.doomed.test', finalizers: ['a.test/one'] } },
      'terminating',
    ],
    ['a Pod on a node', pod({ name: 'placed' }, { nodeName: 'absent' }), 'terminating'],
    ['a Pod on none', pod({ name: 'unplaced' }), 'deleted'],
    ['a ServiceAccount', { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'gone' } }, 'deleted'],
  ])('says whether the object lingers: %s', async (_, manifest, outcome) => {
    const [object] = await plane.create(manifest);
    const resource = await plane.resourceOf(object);
    expect(await client.delete(resource, { ...uidOnly(object), uid: OTHER_UID })).toEqual({ outcome: 'replaced' });
    expect(await client.delete(resource, uidOnly(object))).toMatchObject({ outcome });
    expect(Boolean(await plane.get(object))).toBe(outcome === 'terminating');
  });

  test("a webhook's 409 is a refusal, and its warnings are passed on", async () => {
    const warnings = [];
    const { object } = await admitting(() => ({
      allowed: false,
      code: 409,
      message: 'UID in precondition',
      warnings: ['say "né", ok', 'two'],
    }));
    const listening = await open({ onWarning: (text) => warnings.push(text) });
    await expect(listening.delete(MAPS, object.metadata)).rejects.toMatchObject({ status: 409 });
    expect(warnings).toEqual(['say "né", ok', 'two']);
  });

  test('a dead webhook is reported at the first answer', async () => {
    const { object, webhook } = await admitting(() => ({ allowed: true }));
    await webhook.stop();
    const statuses = [];
    const counting = await open({ onResponse: ({ status }) => statuses.push(status) });
    await expect(counting.delete(MAPS, object.metadata)).rejects.toThrow(/failed calling webhook/);
    expect(statuses).toEqual([500]);
  });
});

describe.concurrent('writing', () => {
  test('no write reaches another UID, even on the status of a custom resource', async () => {
    const [widget] = await plane.create({
      apiVersion: 'client.test/v1',
      kind: 'Widget',
      metadata: { name: 'guarded' },
    });
    const writes = (uid, options) => {
      const metadata = { namespace: 'default', name: 'guarded', uid };
      const manifest = { apiVersion: widget.apiVersion, kind: widget.kind, metadata, status: { applied: true } };
      return [
        () =>
          client.patch(
            WIDGETS,
            metadata,
            { type: 'json', body: [{ op: 'add', path: '/status', value: { json: true } }] },
            options,
          ),
        () => client.patch(WIDGETS, metadata, { type: 'merge', body: { status: { merged: true } } }, options),
        () => client.apply(WIDGETS, manifest, { fieldManager: 'test', ...options }),
      ];
    };
    for (const options of [{}, { subresource: 'status' }]) {
      const replace = () =>
        client.replace(WIDGETS, { ...widget, metadata: { ...widget.metadata, uid: OTHER_UID }, status: {} }, options);
      for (const write of [...writes(OTHER_UID, options), replace]) {
        await expect(write()).rejects.toMatchObject({ status: expect.toBeOneOf([409, 422]) });
      }
    }
    expect(await plane.get(widget)).toEqual(widget);
    for (const write of writes(widget.metadata.uid, { subresource: 'status' })) await write();
    expect((await plane.get(widget)).status).toEqual({ json: true, merged: true, applied: true });
  });

  test('a stale resourceVersion is a conflict, and a dry run changes nothing', async () => {
    const object = await newMap();
    const changed = await client.patch(MAPS, object.metadata, label);
    for (const patch of [label, { type: 'json', body: [{ op: 'add', path: '/data', value: { a: 'b' } }] }]) {
      await expect(client.patch(MAPS, object.metadata, patch)).rejects.toMatchObject({ status: 409 });
      await client.patch(MAPS, changed.metadata, patch, { dryRun: true });
    }
    const dry = { dryRun: true, fieldManager: 'test' };
    await client.replace(MAPS, { ...changed, data: { a: 'b' } }, dry);
    await client.apply(MAPS, configMap({ namespace: 'default', name: object.metadata.name }, { a: 'b' }), dry);
    expect(
      await plane.get(await client.create(MAPS, configMap({ namespace: 'default', name: 'dry' }), dry)),
    ).toBeUndefined();
    expect(await plane.get(object)).toEqual(changed);
  });

  test("a refusal never quotes a Secret's data", async () => {
    const manifest = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace: 'default', name: 'quoted' } };
    const [{ metadata }] = await plane.create({ ...manifest, stringData: { password: 'hunter22' } });
    const strict = { fieldValidation: 'Strict', fieldManager: 'test' };
    const refusals = await Promise.all(
      [
        client.patch(builtin.secret, metadata, { type: 'merge', body: { nope: 1 } }, strict),
        client.patch(builtin.secret, metadata, {
          type: 'json',
          body: [{ op: 'add', path: '/data/x', value: '!hunter22' }],
        }),
        client.apply(builtin.secret, { ...manifest, stringData: { pin: 314159 } }, strict),
        client.apply(builtin.secret, { ...manifest, stringData: 'hunter22' }, strict),
        client.apply(builtin.secret, { ...manifest, stringData: ['hunter22'] }, strict),
      ].map((write) => write.catch((error) => error)),
    );
    expect(refusals.map(({ status }) => status)).toEqual([422, 422, 500, 500, 500]);
    expect(refusals[0].message).toContain('unknown field "nope"');
    expect(JSON.stringify(refusals.map(({ message, details }) => [message, details]))).not.toMatch(
      /hunter22|aHVudGVyMjI|314159/,
    );
  });
});

describe.concurrent('releasing a finalizer', () => {
  test('removes only that one, every copy, though the list has moved', async () => {
    const stale = await newMap({ finalizers: ['a.test/one', 'a.test/two'] });
    await setFinalizers(stale, ['a.test/two', 'a.test/one', 'a.test/three', 'a.test/one']);
    expect(await client.releaseFinalizer(MAPS, stale, 'a.test/one')).toEqual({ outcome: 'released' });
    expect(await client.releaseFinalizer(MAPS, stale, 'a.test/one')).toEqual({ outcome: 'already-gone' });
    expect((await plane.get(stale)).metadata.finalizers).toEqual(['a.test/two', 'a.test/three']);
  });

  test('rivals all succeed', async () => {
    const finalizers = Array.from({ length: 8 }, (_, index) => `a.test/f${index}`);
    const object = await newMap({ finalizers });
    await plane.delete(object);
    const outcomes = await Promise.all(finalizers.map((one) => client.releaseFinalizer(MAPS, object, one)));
    expect(outcomes).toEqual(Array(8).fill({ outcome: 'released' }));
    expect(await plane.get(object)).toBeUndefined();
  });

  test('leaves a successor alone', async () => {
    const successor = await newMap({ finalizers: ['a.test/one'] });
    const earlier = { ...successor, metadata: { ...successor.metadata, uid: OTHER_UID } };
    expect(await client.releaseFinalizer(MAPS, earlier, 'a.test/one')).toEqual({ outcome: 'already-gone' });
    expect(await plane.get(successor)).toEqual(successor);
  });

  test('notices a webhook that puts it back, or refuses with 422', async () => {
    const patch = [{ op: 'add', path: '/metadata/finalizers', value: ['a.test/one'] }];
    const restoring = await admitting(() => ({ allowed: true, patch }), true);
    expect(await client.releaseFinalizer(MAPS, restoring.object, 'a.test/one')).toEqual({ outcome: 'put-back' });
    const refusing = await admitting(() => ({ allowed: false, code: 422, message: 'not today' }));
    await expect(client.releaseFinalizer(MAPS, refusing.object, 'a.test/one')).rejects.toThrow('not today');
  });

  test('does not take a stranded object for gone, even one named like its namespace', async () => {
    const name = await space();
    const object = await newMap({ namespace: name, name, finalizers: ['a.test/one'] });
    const { object: doomed } = await client.delete(builtin.namespace, uidOnly(await plane.get(namespace(name))));
    await client.replace(builtin.namespace, { ...doomed, spec: { finalizers: [] } }, { subresource: 'finalize' });
    await eventualRejection(() => client.patch(MAPS, object.metadata, label, { dryRun: true }));
    await expect(client.releaseFinalizer(MAPS, object, 'a.test/one')).rejects.toThrow(`namespaces "${name}" not found`);
  });
});

describe.concurrent('when a reply is lost', () => {
  test('a create is not repeated', async () => {
    const name = await space();
    const manifest = configMap({ namespace: name, generateName: 'once-' });
    await expect((await losingFirstReply()).create(MAPS, manifest)).rejects.toThrow(ConnectionError);
    expect((await client.list(MAPS, { namespace: name })).items).toHaveLength(1);
  });

  test('nor is a JSON patch', async () => {
    const object = await newMap({ finalizers: ['a.test/one', 'a.test/two'] });
    const patch = { type: 'json', body: [{ op: 'remove', path: '/metadata/finalizers/0' }] };
    await expect((await losingFirstReply()).patch(MAPS, uidOnly(object), patch)).rejects.toThrow(ConnectionError);
    expect((await plane.get(object)).metadata.finalizers).toEqual(['a.test/two']);
  });

  test("a delete does not take its own work for someone else's change", async () => {
    const object = await newMap({ finalizers: ['a.test/one'] });
    expect(await (await losingFirstReply()).delete(MAPS, object.metadata)).toMatchObject({ outcome: 'terminating' });
  });

  test('a release removes one finalizer, and owns up to it', async () => {
    const object = await newMap({ finalizers: ['a.test/one', 'a.test/two'] });
    expect(await (await losingFirstReply()).releaseFinalizer(MAPS, object, 'a.test/one')).toEqual({
      outcome: 'released',
    });
    expect((await plane.get(object)).metadata.finalizers).toEqual(['a.test/two']);
  });
});
