// The cheaper ways to list must give what a plain list gives.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { bundledCatalogue } from '../../src/catalogue/bundled.ts';
import { readEach } from '../../src/execute/read-each.ts';
import { catchUp } from '../../src/kube/catch-up.ts';
import { connect } from '../../src/kube/connect.ts';
import { ApiError } from '../../src/kube/errors.ts';
import { list } from '../../src/kube/verbs/read.ts';
import { builtin } from '../../src/model/builtins.ts';
import { refTo } from '../../src/model/ref.ts';
import { FollowedLists } from '../../src/read/followed-lists.ts';
import { Inspector } from '../../src/read/inspector.ts';
import { redactor } from '../../src/secrets/redact.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
import { configMap, crd, instanceOf, namespace, ownerReference } from '../support/manifests.ts';

const MAPS = builtin.configMap;
const keep = redactor(bundledCatalogue);
let plane;

beforeAll(async () => {
  // A newer etcd tells its progress whenever the API server asks. Without that, a quiet watch gets no bookmark.
  const flags = { etcd: ['--experimental-watch-progress-notify-interval=200ms'] };
  plane = await startControlPlane({ controllerManager: false, flags });
});
afterAll(() => plane?.stop());

async function clientFor(options) {
  const client = await connect({ env: {}, ...options });
  onTestFinished(() => client.close());
  return client;
}

async function proxied(hooks) {
  const proxy = await startProxy(plane, hooks);
  onTestFinished(() => proxy.stop());
  return { calls: proxy.calls, client: await clientFor({ kubeconfig: proxy.kubeconfig }) };
}

async function filled(name, count = 3) {
  await plane.create(namespace(name));
  return plane.create(
    ...Array.from({ length: count }, (_, index) => configMap({ namespace: name, name: `m${index}` })),
  );
}

const byName = ({ items }) => items.toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name));

describe('a compact list', () => {
  test('keeps all that a snapshot keeps, of every kind and across pages', async () => {
    const [owner, other] = await filled('compact');
    const [definition] = await plane.create(crd('lists.test', 'Widget'));
    const metadata = {
      namespace: 'compact',
      generateName: 'rich-',
      labels: { empty: '', 'a.test/b': 'c' },
      annotations: { 'unmoor.dev/note': '{"message":"größe 😀"}', blank: '' },
      finalizers: ['lists.test/a', 'lists.test/b'],
      ownerReferences: [ownerReference(owner, { controller: true, blockOwnerDeletion: false }), ownerReference(other)],
    };
    await plane.delete(...(await plane.create(configMap(metadata), instanceOf(definition, metadata))));

    // Leases are renewed between the two lists.
    const { resources } = await plane.client.discover();
    for (const resource of resources.filter(({ verbs, kind }) => verbs.includes('watch') && kind !== 'Lease')) {
      const options = { metadataOnly: true, keep, pageSize: resource.kind === 'ConfigMap' ? 2 : undefined };
      const [plain, compact] = await Promise.all(
        [false, true].map((compact) => plane.client.list(resource, { ...options, compact })),
      );
      expect(compact.items, resource.kind).toEqual(plain.items);
    }
    const { items } = await plane.client.list(MAPS, { namespace: 'compact', metadataOnly: true, compact: true });
    expect(items.at(-1).metadata.managedFields, 'only protobuf leaves out the operation').toEqual([
      { manager: 'unmoor-testing', time: expect.any(String), fieldsV1: expect.anything() },
    ]);
  });

  test('goes on in smaller pages when a larger one fails', async () => {
    await filled('growing');
    const transport = {
      // The server cuts each page short, as it may.
      async send({ query, ...request }) {
        if (query.limit > 2000) return { refusal: new ApiError(504, 'Timeout', 'too large') };
        return {
          text: '',
          page: await plane.client.request({ ...request, headers: {}, query: { ...query, limit: 1 } }),
        };
      },
      parse: ({ page }) => page,
    };
    const { items } = await list(transport, MAPS, { namespace: 'growing', metadataOnly: true, compact: true });
    expect(items.map(({ metadata }) => metadata.name)).toEqual(['m0', 'm1', 'm2']);
  });

  test('is refused in the words of the server', async () => {
    const client = await clientFor({ kubeconfig: await plane.kubeconfigFor({ user: 'nobody' }) });
    await expect(client.list(MAPS, { metadataOnly: true, compact: true })).rejects.toMatchObject({
      status: 403,
      message: expect.stringContaining('User "nobody" cannot list'),
    });
  });
});

test('many scattered names are read by one list only if they are most of their kind', async () => {
  const secret = (name) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { namespace: 'default', name } });
  const resource = builtin.secret;
  const absent = Array.from({ length: 100 }, (_, index) => ({ resource, namespace: `n${index}`, name: 'a' }));
  const read = async () => {
    const { client, calls } = await proxied({});
    const present = [];
    const found = (_, live) => live && present.push(live.metadata.name);
    await readEach(client, [...absent, { resource, namespace: 'default', name: 'a' }], { metadataOnly: false, found });
    return { present, requests: calls.filter(({ path }) => path.includes('secrets')).length };
  };
  await plane.create(secret('a'));
  expect(await read()).toEqual({ present: ['a'], requests: 2 });
  await Promise.all(Array.from({ length: 202 }, (_, index) => plane.create(secret(`other-${index}`))));
  expect(await read()).toEqual({ present: ['a'], requests: 102 });
});

describe('catching up', () => {
  test.for([true, false])('gives what a new list gives (metadata only: %s)', async (metadataOnly) => {
    const options = { namespace: `caught-${metadataOnly}`, metadataOnly, keep };
    const [gone, replaced, changed] = await filled(options.namespace);
    const earlier = await plane.client.list(MAPS, options);
    await plane.delete(gone, replaced);
    await plane.create(...['m1', 'new'].map((name) => configMap({ namespace: options.namespace, name })));
    await plane.client.patch(MAPS, changed.metadata, { type: 'merge', body: { metadata: { labels: { a: 'b' } } } });
    const caught = await catchUp(plane.client, MAPS, earlier, options);
    expect(byName(caught)).toEqual(byName(await plane.client.list(MAPS, options)));

    await plane.create(namespace(`${options.namespace}-elsewhere`));
    expect(byName(await catchUp(plane.client, MAPS, caught, options)), 'after a quiet watch').toEqual(byName(caught));
  });

  const onWatch = (verdict) => ({ onRequest: ({ verb }) => (verb === 'watch' ? verdict : 'pass') });
  test.for([
    ['misses an object', { hides: ({ verb }) => verb === 'watch' }],
    ['has expired', { onEvent: () => 'expire' }],
    ['is forbidden', onWatch({ status: 403 })],
    ['is cut', onWatch('drop-reply')],
    ['hangs', { onEvent: () => new Promise(() => {}) }],
  ])('gives up when the watch %s', async ([what, hooks]) => {
    const options = { namespace: what.replaceAll(' ', '-') };
    await filled(options.namespace);
    const earlier = await plane.client.list(MAPS, options);
    await plane.create(configMap({ ...options, name: 'new' }), namespace(`${options.namespace}-elsewhere`));
    const { client } = await proxied(hooks);
    expect(await catchUp(client, MAPS, earlier, options)).toBeUndefined();
  });

  test.for([
    ['ends in silence', 0],
    ['gives an old bookmark', 1],
  ])('misses no edit when the watch %s, as that of a cache that lags does', async ([, bookmarks]) => {
    const namespace = `lags-${bookmarks}`;
    const [changed] = await filled(namespace, 12);
    const silent = {
      ...plane.client,
      async *watch(_, { resourceVersion }) {
        yield* Array(bookmarks).fill({ type: 'BOOKMARK', resourceVersion });
      },
    };
    const lists = new FollowedLists(silent, 12);
    const labels = async () => {
      const inspector = await Inspector.live(silent, { lists });
      await inspector.ask((graph) => graph.list(MAPS, { namespace }));
      return inspector.snapshot.entry('ConfigMap', namespace, 'm0').object.metadata.labels;
    };
    await labels();
    await plane.client.patch(MAPS, changed.metadata, { type: 'merge', body: { metadata: { labels: { a: 'b' } } } });
    expect(await labels()).toEqual({ a: 'b' });
  });

  test('waits only once for a proof that does not come', async () => {
    await filled('unfollowed', 12);
    const { client, calls } = await proxied(onWatch({ status: 403 }));
    const lists = new FollowedLists(client, 12);
    for (const name of ['a', 'b', 'c']) {
      await plane.create(configMap({ namespace: 'unfollowed', name }));
      await (await Inspector.live(client, { lists })).ask((graph) => graph.list(MAPS, { namespace: 'unfollowed' }));
    }
    expect(calls.filter(({ verb }) => verb === 'watch')).toHaveLength(1);
  });

  test('spares a later look its list, and that look sees what came and went', async () => {
    const [gone] = await filled('followed', 12);
    const { client, calls } = await proxied({});
    const lists = new FollowedLists(client, 12);
    const look = async () =>
      (await Inspector.live(client, { lists })).ask((graph) => graph.list(MAPS, { namespace: 'followed' }));
    await look();
    await plane.delete(gone);
    await plane.create(configMap({ namespace: 'followed', name: 'new' }));
    const { result, graph } = await look();
    const stateOf = (name) => graph.find(refTo(MAPS, name, 'followed')).state;
    expect([result.trust, result.objects.length, stateOf('m0'), stateOf('new')]).toEqual([
      'certain',
      12,
      'absent',
      'present',
    ]);
    expect(calls.filter(({ path }) => path.includes('limit=2000'))).toHaveLength(1);
  });
});
