// Support bundles in each tool's layout, as folders and as archives, through the command line.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { dump } from 'js-yaml';
import { pack } from 'tar-stream';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ZipFile } from 'yazl';
import { unmoor } from '../../test/support/cli.ts';
import { GROUP, namespace, object, ownedBy, pod, stuck, workload } from '../../test/support/world.ts';
import { eachMember } from '../input/bundle/archive.ts';
import { readArchive } from '../input/bundle/bundle.ts';

function tarOf(files) {
  const tar = pack();
  for (const [name, text] of Object.entries(files)) tar.entry({ name: `bundle/${name}` }, text);
  tar.entry({ name: 'bundle/link.yaml', type: 'symlink', linkname: 'version.yaml' });
  tar.finalize();
  return buffer(tar);
}

function zipOf(files) {
  const zip = new ZipFile();
  for (const [name, text] of Object.entries(files)) zip.addBuffer(Buffer.from(text), `bundle/${name}`);
  zip.end();
  return buffer(zip.outputStream);
}

function folderOf(files) {
  const folder = mkdtempSync(join(tmpdir(), 'unmoor-bundle-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

const scan = (from, stdin?) => unmoor(['scan', '--from', from, '--stuck-after=0s', '-o', 'json'], { stdin });
const scanned = async (files) => (await scan('-', await tarOf(files))).json();
const list = (kind, items, apiVersion = 'v1') => ({ apiVersion, kind: `${kind}List`, items });
const json = JSON.stringify;

const tree = stuck();
const manager = workload('Deployment', 'ops/orchard', { account: 'orchard' });
const running = pod('ops/p', { metadata: { labels: { id: 'orchard' } } });
const LOG = '{"level":"error","msg":"Reconciler error","name":"oak","error":"roots too deep"}\n';
const DENIED =
  'configmaps is forbidden: User "ada" cannot list resource "configmaps" in API group "" in the namespace "shop"';

const LAYOUTS = {
  troubleshoot: {
    'version.yaml': 'apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\n',
    'cluster-resources/auth-cani-list/shop.json': '[{"verbs":["*"]}]',
    'cluster-resources/groups.json': '[{"name":""}]',
    'cluster-resources/deployments/ops.json': json(list('Deployment', [manager], 'apps/v1')),
    'cluster-resources/pods/ops.json': json(list('Pod', [running])),
    'cluster-resources/pods/logs/ops/p/main.log': LOG,
    [`cluster-resources/custom-resources/trees.${GROUP}/shop.json`]: json([tree]),
    [`cluster-resources/custom-resources/trees.${GROUP}/shop.yaml`]: dump([tree]),
    'cluster-resources/configmaps-errors.json': json({ shop: DENIED }),
  },
  'must-gather': {
    timestamp: `${new Date().toISOString().replace('T', ' ').replace('Z', ' +0000 UTC m=+0.1')}\n`,
    'must-gather.logs': `[must-gather-x] POD error: errors occurred while gathering data:\n    [${DENIED}]\n`,
    'image/namespaces/ops/ops.yaml': dump(namespace('ops')),
    'image/namespaces/ops/apps/deployments.yaml': dump(list('Deployment', [manager], 'apps/v1')),
    'image/namespaces/ops/core/pods.yaml': dump(list('Pod', [running])),
    'image/namespaces/ops/pods/p/p.yaml': dump(running),
    'image/namespaces/ops/pods/p/main/main/logs/current.log': LOG,
    [`image/namespaces/shop/${GROUP}/trees/oak.yaml`]: dump(tree),
  },
  Rancher: {
    'metadata.yaml': `bundlename: a\nbundlecreatedat: "${new Date().toISOString()}"\n`,
    'bundleGenerationError.log': `Failed to get /api/v1/namespaces/shop/pods/log: not there\nFailed to get /api/v1/namespaces/shop/configmaps: ${DENIED}\n`,
    'yamls/namespaced/ops/apps/v1/deployments.yaml': dump(list('', [manager])),
    'yamls/namespaced/ops/v1/pods.yaml': dump(list('', [running])),
    [`yamls/namespaced/shop/${GROUP}/v1/trees.yaml`]: dump(
      list('', [{ ...tree, metadata: { ...tree.metadata, creationTimestamp: 'null' } }]),
    ),
    'logs/ops/p/main.log': LOG,
  },
};
const FORMS = {
  'a folder': (files) => scan(folderOf(files)),
  'a tar': async (files) => scan('-', await tarOf(files)),
  'a gzipped tar': async (files) => scan(join(folderOf({ b: gzipSync(await tarOf(files)) }), 'b')),
  'a zip': async (files) => scan('-', await zipOf(files)),
};

describe.each(Object.entries(LAYOUTS))('a bundle of %s', (_, files) => {
  test.each(Object.entries(FORMS))('gives its objects, logs and failed reads as %s', async (_, read) => {
    const result = await read({ ...files, 'notes.txt': 'see the ticket', 'extra.json': '{"a":' });
    const { findings, gaps, warnings } = result.json();
    expect(findings).toMatchObject([
      { cause: 'cleanup-failing', count: 1, summary: expect.stringContaining('roots too deep') },
    ]);
    expect(gaps.filter(({ type }) => type !== 'unread')).toMatchObject([
      { resource: 'configmaps', namespace: 'shop', type: 'forbidden' },
    ]);
    expect(warnings).toEqual([expect.stringMatching(/^Skipped 2 files with no objects: .*notes\.txt/)]);
  });
});

test.each(Object.entries(FORMS))('a bundle of crust-gather gives its objects, logs and time as %s', async (_, read) => {
  const takenAt = new Date().toISOString().replace(/\.\d+/, '.000');
  const result = await read({
    'collected.timestamp': json(takenAt.replace('T', ' ').replace('Z', ' UTC')),
    'apis.json': json({ kind: 'APIGroupDiscoveryList', items: [{ metadata: { name: 'apps' } }] }),
    'app-versions.yaml': '- name: p\n',
    'cluster/v1/namespace/ops.yaml': dump(namespace('ops')),
    'namespaces/ops/apps-v1/deployment/orchard.yaml': dump(manager),
    'namespaces/ops/v1/pod/p.yaml': dump(running),
    'namespaces/ops/v1/pod/p/main/current.log': LOG,
    [`namespaces/shop/${GROUP}-v1beta1/tree/oak.yaml`]: dump(tree),
  });
  const { findings, observedAt, warnings } = result.json();
  expect(findings).toMatchObject([{ cause: 'cleanup-failing', summary: expect.stringContaining('roots too deep') }]);
  expect([Date.parse(observedAt), warnings]).toEqual([Date.parse(takenAt), undefined]);
});

describe('an owner that a bundle lacks', () => {
  const dependent = ownedBy(pod('shop/web'), object('ConfigMap', 'shop/gone'));
  const base = { 'cluster-resources/pods/shop.json': json(list('Pod', [dependent])) };
  const none = json(list('ConfigMap', []));
  const beside = { 'namespaces/shop/v1/configmap/a.yaml': dump(object('ConfigMap', 'shop/a')) };

  test('is only possibly absent if crust-gather has others of its kind', async () => {
    expect((await scanned({ ...base, ...beside })).findings).toMatchObject([
      { cause: 'orphan', confidence: 'possible' },
    ]);
  });

  test.each([
    ['is absent if its list is empty', { 'cluster-resources/configmaps/shop.json': none }, ['orphan']],
    ['is unknown if only another namespace was listed', { 'cluster-resources/configmaps/ops.json': none }, []],
    [
      'is unknown if its list failed',
      {
        'cluster-resources/configmaps/shop.json': none,
        'cluster-resources/configmaps-errors.json': json({ shop: 'timeout' }),
      },
      [],
    ],
    [
      'is unknown if a file of its kind is damaged',
      { ...beside, 'namespaces/shop/v1/configmap/gone.yaml': 'metadata: [' },
      [],
    ],
    ['is unknown if its list is cut', { 'cluster-resources/configmaps/shop.json': none.slice(0, -3) }, []],
    [
      'is unknown if others were picked by name',
      { 'namespaces/shop/core/configmaps/a.yaml': dump(object('ConfigMap', 'shop/a')) },
      [],
    ],
  ])('%s', async (_, files, causes) => {
    expect((await scanned({ ...base, ...files })).findings.map(({ cause }) => cause)).toEqual(causes);
  });
});

test('a file of objects that cannot be read is a gap and a warning', async () => {
  const { gaps, warnings } = await scanned({
    ...LAYOUTS.troubleshoot,
    'cluster-resources/pvcs/shop.json': '{"items":[',
  });
  expect(gaps).toContainEqual(expect.objectContaining({ resource: 'persistentvolumeclaims', type: 'failed' }));
  expect(warnings).toEqual([expect.stringContaining('pvcs/shop.json:1: the JSON ends early')]);
});

describe('an archive is refused', () => {
  const large = { 'a.json': ' '.repeat(600_000), 'b.json': ' '.repeat(600_000) };
  const limits = { archiveBytes: 1 << 20, archiveEntries: 5 };
  const walk = (bytes) => eachMember(bytes, 'f', async () => {}, limits);

  test.each([
    ['tar', async (files) => gzipSync(await tarOf(files))],
    ['zip', zipOf],
  ])('as a %s that is past a limit', async (_, archive) => {
    await expect(walk(await archive(large))).rejects.toThrow('unpacks to more than the limit of 1 MB');
    await expect(walk(await archive({ ...'abcdef'.split('') }))).rejects.toThrow('more than the limit of 5 files');
    await expect(readArchive(await archive(large), 'f', 1 << 20)).rejects.toThrow('past the limit of 1 MB');
    const nested = await archive({ 'a.json.gz': gzipSync(' '.repeat(2 << 20)) });
    await expect(readArchive(nested, 'f', 1 << 20)).rejects.toThrow('past the limit of 1 MB');
  });

  test('when its padding is past the limit', async () => {
    await expect(walk(gzipSync(Buffer.concat([await tarOf({}), Buffer.alloc(2 << 20)])))).rejects.toThrow(
      'limit of 1 MB',
    );
  });

  test('when a zip understates a size', async () => {
    const zip = await zipOf({ 'a.json': ' '.repeat(9000) });
    zip.writeUInt32LE(10, zip.indexOf('PK\x01\x02', 0, 'latin1') + 24);
    await expect(readArchive(zip, 'f')).rejects.toThrow('is a damaged archive');
  });

  test.each([
    ['tar', async () => (await tarOf(large)).subarray(0, 700_000)],
    ['gzipped tar', async () => gzipSync(await tarOf(large)).subarray(0, -300)],
    ['zip', async () => (await zipOf(large)).subarray(0, -30)],
  ])('as a %s that is cut short', async (_, cut) => {
    expect(await scan('-', await cut())).toMatchObject({ code: 2, stderr: expect.stringContaining('damaged archive') });
  });
});
