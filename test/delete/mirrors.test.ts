import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { KindIndex } from '../../src/snapshot/kinds.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startGuard } from '../guard/support.ts';
import { configMap, namespace, ownerReference, role } from '../support/manifests.ts';
import { STREAMS, serveMirrors } from '../support/mirrors.ts';
import { oneOf } from '../support/sample.ts';
import { deadOwner, scene } from '../support/scene.ts';

const DEFAULTS = /default|kube-root-ca/;
let plane;

beforeAll(async () => {
  plane = await startControlPlane({ controllerManager: false });
  await plane.create(STREAMS);
  await plane.startControllerManager();
});

afterAll(() => plane?.stop());

// The real garbage collector does not see the proxy's kinds, and so leaves what names one as its owner to the tests.
const PROJECT = { apiVersion: 'project.openshift.io/v1', kind: 'Project' };

/** A namespace with a Role, an image stream of three tags, and a dependent of the stream. */
async function project({ onTestFinished }, last?) {
  const here = await scene(plane);
  const { ns, meta } = here;
  const proxy = await serveMirrors(plane, { last, namespace: ns });
  onTestFinished(proxy.stop);
  const spec = { tags: ['v1', 'v2', 'v3'].map((name) => ({ name })) };
  const [stream, reader] = await plane.create(
    { apiVersion: 'image.openshift.io/v1', kind: 'ImageStream', metadata: meta('app'), spec },
    role(meta('reader'), []),
  );
  const [notes] = await plane.create(configMap(meta('notes', { ownerReferences: [ownerReference(stream)] })));
  return {
    ...here,
    proxy,
    stream,
    reader,
    notes,
    async run(args, stdin?) {
      const result = await here.run([...args, '-o', 'json'], { stdin, env: { KUBECONFIG: proxy.kubeconfig } });
      return { ...result, ...(result.stdout && result.json()) };
    },
    tags: async () => (await plane.get(stream)).spec.tags.map(({ name }) => name).sort(),
    async saved() {
      const names = (await here.journalled()).map(({ kind, metadata }) => `${kind}/${metadata.name}`);
      return names.filter((name) => !DEFAULTS.test(name)).sort();
    },
    writesToMirrors: () =>
      proxy.calls.filter(({ writes, resource }) => writes && /^(project|role).*shift/.test(resource)),
  };
}

async function ownedByEachKind({ ns, meta, stream, reader }) {
  const home = ownerReference(await plane.get(namespace(ns)));
  const owners = [
    home,
    { ...home, ...PROJECT },
    { ...ownerReference(reader), apiVersion: 'authorization.openshift.io/v1' },
    { ...ownerReference(stream), kind: 'ImageStreamTag', name: 'app:v1' },
  ];
  await plane.create(...owners.map((owner, n) => configMap(meta(`owned-${n}`, { ownerReferences: [owner] }))));
}

describe.concurrent('with kinds that mirror others', () => {
  test.for(
    oneOf(
      [
        ['ns', 'mirrors'],
        ['project', 'sources'],
      ],
      1,
    ),
  )(
    'delete %s/x, with the %s listed last, is ordered and journalled, and restores once',
    async ([type, last], context) => {
      const { ns, run, saved, tags, writesToMirrors, proxy } = await project(context, last);
      expect(await run(['delete', `${type}/${ns}`, '--yes'])).toMatchObject({ code: 0 });
      expect(proxy.calls.findLast(({ writes }) => writes)).toMatchObject({ resource: 'namespaces', name: ns });
      expect(await saved()).toEqual(['ConfigMap/notes', 'ImageStream/app', `Namespace/${ns}`, 'Role/reader']);

      expect(await run(['restore', '--yes'])).toMatchObject({ code: 0 });
      expect(
        proxy.calls.filter(({ writes, verb, name }) => writes && verb === 'create' && !DEFAULTS.test(name)),
      ).toHaveLength(4);
      expect(await tags()).toEqual(['v1', 'v2', 'v3']);
      expect(writesToMirrors()).toEqual([]);
    },
  );

  test.for(oneOf(['mirrors', 'sources']))(
    'what is protected stops it by either name, with the %s last',
    async (last, context) => {
      const { ns, meta, run, proxy } = await project(context, last);
      await plane.create(configMap(meta('precious', { labels: { 'unmoor.dev/protect': 'true' } })));
      for (const type of ['ns', 'project']) {
        expect(await run(['delete', `${type}/${ns}`, '--yes'])).toMatchObject({
          code: 1,
          findings: [{ cause: 'protected', object: { name: 'precious' } }],
        });
      }
      expect(proxy.calls.filter(({ writes }) => writes)).toEqual([]);
    },
  );

  test('tags are deleted and restored one by one, and their stream stays', async (context) => {
    const { run, tags, saved, notes } = await project(context);
    expect(await run(['delete', 'imagestreamtag', 'app:v1', 'app:v2', '--yes'])).toMatchObject({ code: 0 });
    expect(await tags()).toEqual(['v3']);
    expect(await plane.get(notes)).toEqual(notes);
    expect(await saved()).toEqual(['ImageStreamTag/app:v1', 'ImageStreamTag/app:v2']);
    expect(await run(['restore', '--yes'])).toMatchObject({ code: 0 });
    expect(await tags()).toEqual(['v1', 'v2', 'v3']);

    await run(['delete', 'imagestreamtag/app:v3', 'imagestream/app', 'role/reader', '--yes']);
    expect((await saved()).filter((name) => !/:v[12]/.test(name))).toEqual([
      'ConfigMap/notes',
      'ImageStream/app',
      'Role/reader',
    ]);
  });

  test('scan, its replay and sweep take a reference to either kind for valid, and see an orphan once', async (context) => {
    const here = await project(context);
    const { ns, meta, run, saved } = here;
    await ownedByEachKind(here);
    await plane.create(role(meta('orphan', { ownerReferences: [{ ...deadOwner('gone'), ...PROJECT }] }), []));
    const findings = [{ cause: 'orphan', count: 1, object: { apiVersion: 'rbac.authorization.k8s.io/v1' } }];
    const file = join(plane.directory, `${ns}.json`);
    await run(['snapshot', file, '-n', ns]);
    for (const source of [[], ['--from', file]])
      expect(await run(['scan', '-n', ns, ...source])).toMatchObject({ findings, gaps: [] });
    expect(await run(['sweep', '-n', ns, '--yes'])).toMatchObject({ code: 0 });
    expect(await saved()).toEqual(['Role/orphan']);
  });

  test('why and fix take a Project for its Namespace, and nothing re-creates one', async (context) => {
    const { ns, meta, run, writesToMirrors } = await project(context);
    const manifest = {
      ...PROJECT,
      metadata: { name: ns, labels: { a: 'b' } },
    };
    const applied = await run(['apply', '-f', '-', '--replace-immutable', '--yes'], JSON.stringify(manifest));
    expect(applied).toMatchObject({ code: 1, stdout: expect.stringContaining('another view') });

    await plane.create(configMap(meta('held', { finalizers: ['example.org/hold'] })));
    await plane.client.delete(await plane.resourceOf(namespace(ns)), (await plane.get(namespace(ns))).metadata);
    expect(await run(['why', `project/${ns}`])).toMatchObject({ target: { kind: 'Namespace' } });
    expect(await run(['fix', `project/${ns}`, '--dry-run'])).toMatchObject({ target: { kind: 'Namespace' } });
    expect(await run(['fix', `project/${ns}`, '--keep', '--yes'])).toMatchObject({ code: 1 });
    expect(writesToMirrors()).toEqual([]);
  });

  test('the guard stops watching mirrors, and finds no invalid owner', async (context) => {
    const here = await project(context);
    await ownedByEachKind(here);
    const stray = { ...ownerReference(here.reader), ...PROJECT };
    await plane.create(configMap(here.meta('stray', { ownerReferences: [stray] })));
    const guard = await startGuard(here.proxy.kubeconfig);
    context.onTestFinished(guard.stop);
    await eventually(async () => expect(await guard.objects('invalid-owner')).toBe(1));
    const { stored } = new KindIndex(await plane.client.discover(), true);
    await eventually(async () => expect(await guard.metric('unmoor_watched_kinds')).toBe(stored.length));
    expect(await guard.metric('unmoor_gaps')).toBe(0);
  });
});
