import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { ask, graphOf, scanned, why } from '../../../test/support/graph.ts';
import {
  ago,
  condition,
  HOUR,
  lease,
  object,
  ofRelease,
  ownedBy,
  pod,
  withConditions,
  workload,
} from '../../../test/support/world.ts';
import { everything } from '../../graph/contents.ts';
import { Graph } from '../../graph/graph.ts';
import { loadCatalogue } from '../../input/rules.ts';
import { builtin } from '../../model/builtins.ts';
import { cappedNotes } from '../../plan/repair/cap.ts';
import { planSweep } from '../../plan/sweep/plan.ts';
import { scan } from '../diagnose.ts';
import { runawaysAndPileUps } from './pile-up.ts';

const hash = (index) => createHash('sha256').update(`${index}`).digest('hex').slice(0, 8);
const many = (count, make) => Array.from({ length: count }, (_, index) => make(index)).flat();
const controlled = (dependent, owner) => ownedBy(dependent, owner, { controller: true });
const page = (name, metadata = {}) =>
  object('ConfigMap', `shop/${name}`, { metadata, data: { text: `about ${name}` } });
const pages = (count, stem = 'page', metadata = {}) => many(count, (index) => page(`${stem}-${hash(index)}`, metadata));
const handNamed = (count, metadata?) => many(count, (index) => page(`team${index}-settings`, metadata));
const under = (owner, dependents) => [owner, ...dependents.map((each) => controlled(each, owner))];
const oak = (spec = {}) => object('Tree', 'shop/oak', { spec });
const FLUX = { labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps' } };

const revisions = (release, count) =>
  many(count, (index) =>
    object('Secret', `shop/sh.helm.release.v1.${release}.v${index + 1}`, {
      metadata: { labels: { owner: 'helm', name: release } },
    }),
  );
const runs = (kind, count, spec = {}) =>
  many(count, (index) => object(kind, `shop/nightly-${hash(index)}`, { spec, status: { phase: 'Completed' } }));
const jobs = (count, spec = {}) =>
  many(count, (index) => {
    const job = workload('Job', `shop/build-${hash(index)}`, { status: { completionTime: ago(60) } });
    return under({ ...job, spec: { ...job.spec, ...spec } }, [
      pod(`shop/build-${hash(index)}-x2x7k`, { status: { phase: 'Succeeded' } }),
    ]);
  });
function deployed(name, replicas, count = replicas, status?) {
  const deployment = workload('Deployment', `shop/${name}`, { replicas });
  const set = controlled(workload('ReplicaSet', `shop/${name}-5d8f7c9b6`, { replicas }), deployment);
  const metadata = { generateName: `${name}-5d8f7c9b6-`, creationTimestamp: ago(60) };
  const pods = many(count, (index) =>
    pod(`shop/${metadata.generateName}${hash(index)}`, { metadata, status, image: `app:${status ? index : 1}` }),
  );
  return [deployment, ...under(set, pods)];
}

test.each([
  ['unequal members of one family', pages(500), 'ConfigMap', undefined],
  ['numbered members', many(500, (index) => page(`page-${index}`)), 'ConfigMap', undefined],
  ['five smaller families', many(5, (index) => pages(100, `shelf${index}`)), 'ConfigMap', undefined],
  ['names with nothing in common', handNamed(500), 'ConfigMap', undefined],
  ['what an owner does not ask for', under(oak({ replicas: 3 }), pages(500)), 'ConfigMap', 'Tree shop/oak'],
  ['what all names one object', [oak(), ...pages(500, 'oak')], 'ConfigMap', undefined],
  ['hashed names that a GitOps tool never pruned', pages(500, 'config', FLUX), 'ConfigMap', undefined],
  [
    "generated names with Helm's marks copied to them",
    pages(500, 'page', { ...ofRelease('shop'), generateName: 'page-' }),
    'ConfigMap',
    undefined,
  ],
  ["one release's revisions", revisions('web', 500), 'Secret', undefined],
  ['equal runs of a history kind', runs('PipelineRun.tekton.dev', 500), 'PipelineRun', undefined],
  ['finished Jobs', jobs(500), 'Job', undefined],
  ['evicted Pods', deployed('web', 3, 500, { phase: 'Failed' }), 'Pod', 'Deployment shop/web'],
  ['abandoned Leases', many(500, (index) => lease(`shop/lock-${hash(index)}`, 'gone', 48 * HOUR)), 'Lease', undefined],
  [
    'cluster-scoped requests',
    many(500, (index) => object('Request', `r-${hash(index)}`, { metadata: { generateName: 'r-' }, spec: { index } })),
    'Request',
    undefined,
  ],
])('a pile-up is possible, and has no repair: %s', async (_, objects, kind, culprit) => {
  expect(await scanned(objects)).toMatchObject([
    {
      cause: 'runaway',
      confidence: 'possible',
      count: 500,
      object: expect.stringMatching(`^${kind} `),
      culprit,
      repairs: [],
    },
  ]);
});

const scheduled = (index) => {
  const own = many(3, (run) => workload('Job', `shop/cron${index}-2900000${run}`));
  const pods = own.map((job) => controlled(pod(`shop/${job.metadata.name}-x2x7k`), job));
  return [...under(workload('CronJob', `shop/cron${index}`), own), ...pods];
};
const node = (index) => object('Node', `node${index}`);
test.each([
  ['Pods of Deployments and Jobs', [...many(30, (index) => deployed(`app${index}`, 12)), ...many(100, scheduled)]],
  ['ten revisions of sixty releases', many(60, (index) => revisions(`app${index}`, 10))],
  ['Events', many(600, (index) => object('Event', `shop/web.${hash(index)}`))],
  [
    "Helm's Services, with their Endpoints and EndpointSlices",
    many(500, (index) => [
      { ...object('Endpoints', `shop/app${index}`), apiVersion: 'v1' },
      ...under(object('Service', `shop/app${index}`, { metadata: ofRelease('shop') }), [
        object('EndpointSlice', `shop/app${index}-x2x7k`),
      ]),
    ]),
  ],
  ["Nodes' Leases", many(600, (index) => under(node(index), [lease(`kube-node-lease/node${index}`, 'kubelet')]))],
  [
    'Leases that only share a name with a Node',
    many(600, (index) => [node(index), lease(`shop/node${index}`, 'agent')]),
  ],
  [
    'reports with an owner each',
    handNamed(600, ofRelease('shop')).flatMap((owner, index) =>
      under(
        owner,
        ['PolicyReport.wgpolicyk8s.io', 'VulnerabilityReport.aquasecurity.github.io'].map((kind) =>
          object(kind, `shop/r-${hash(index)}`),
        ),
      ),
    ),
  ],
  ["Helm's ConfigMaps", handNamed(800, ofRelease('shop'))],
  ["Flux's ConfigMaps", handNamed(800, FLUX)],
  [
    "Argo CD's numbered ConfigMaps",
    many(800, (index) => page(`tenant-${1000 + index}`, { annotations: { 'argocd.argoproj.io/tracking-id': 'x' } })),
  ],
  [
    'a Secret for each Certificate, named in an annotation',
    many(600, (index) => [
      object('Certificate', `shop/site${index}`, { metadata: FLUX }),
      object('Secret', `shop/tls${index}`, {
        metadata: { annotations: { 'example.com/certificate': `site${index}` } },
      }),
    ]),
  ],
  [
    'a claim for each Pod of StatefulSets',
    many(30, (set) => {
      const pods = many(20, (index) => pod(`shop/db${set}-${index}`));
      const claims = many(20, (index) => object('PersistentVolumeClaim', `shop/data-db${set}-${index}`));
      return [...under(workload('StatefulSet', `shop/db${set}`, { replicas: 20 }), pods), ...claims];
    }),
  ],
  ['volumes', many(600, (index) => object('PersistentVolume', `pvc-${index}`))],
])('metadata alone accounts for %s', async (_, objects) => {
  const reads = [];
  expect(await scanned(objects)).toEqual([]);
  await ask(objects, (graph) => runawaysAndPileUps(graph, everything(graph).objects), {
    reply: (read) => void reads.push(read),
  });
  const wholeKinds = new Set(reads.filter(({ whole }) => whole).map(({ kind }) => kind.split('.')[0]));
  expect([...wholeKinds].filter((kind) => !['APIService', 'CustomResourceDefinition'].includes(kind))).toEqual([]);
});

test.each([
  ['499 of a family', pages(499)],
  [
    '500 ready Deployments that were applied by hand, with their Services',
    many(500, (index) => [
      workload('Deployment', `shop/app${index}`, { status: { readyReplicas: 1 } }),
      object('Service', `shop/app${index}`),
    ]),
  ],
  ['the 600 replicas of a Deployment', deployed('web', 600)],
  ['600 that an owner lists', under(oak({ shelves: many(600, String) }), pages(600))],
  ['600 running Pods with no owner', many(600, (index) => pod(`shop/notebook${index}`))],
  ['600 renewed Leases', many(600, (index) => lease(`shop/shard-${index}`, 'keeper'))],
  ['600 Jobs that will expire', jobs(600, { ttlSecondsAfterFinished: 3600 })],
  ['600 backups that will expire', runs('Backup.velero.io', 600, { ttl: '720h0m0s' })],
])('a few reads account for %s', async (_, objects) => {
  expect(await scanned(objects)).toEqual([]);
});

test('a namespace that accounts for its objects needs no read of Nodes or volumes', async () => {
  const objects = many(500, (index) => [
    object('Site', `shop/site${index}`, { metadata: FLUX }),
    page(`site${index}-index`),
  ]);
  const { result, gaps } = await ask([...objects, node(0)], (graph) => scan(graph, { namespace: 'shop' }), {
    unreadable: ['Node', 'PersistentVolume'],
  });
  expect([result, gaps]).toEqual([[], []]);
});

test('two kinds that leak under the same names do not account for each other', async () => {
  const objects = many(500, (index) => [page(`run-${index}`), object('Secret', `shop/run-${index}`)]);
  expect(await scanned(objects)).toMatchObject([{ count: 500 }, { count: 500 }]);
});

test('an object beside a pile is no part of it', async () => {
  const objects = [page('settings'), ...many(5, (index) => pages(100, `shelf${index}`))];
  expect(await why(objects[0], objects)).toEqual([]);
  expect(await why(objects[1], objects)).toMatchObject([{ cause: 'runaway', count: 500 }]);
});

test('equal copies are reported once, as copies', async () => {
  const copies = many(600, (index) => object('Fruit', `shop/oak-${hash(index)}`, { spec: { colour: 'red' } }));
  expect(await scanned(under(oak(), copies))).toMatchObject([{ count: 600, confidence: 'likely' }]);
});

test("a failing owner's words are quoted, and an unreadable owner may be asking for them", async () => {
  const objects = under(withConditions(oak(), condition('Pruned', 'False', { message: 'no saw' })), pages(500));
  expect(await scanned(objects)).toMatchObject([{ evidence: expect.stringContaining('Pruned=False: no saw') }]);
  expect((await ask(objects, scan, { unreadable: ['Tree'] })).result).toEqual([]);
});

test('a full quota does not make a pile look repaired', () => {
  const hard = { 'count/configmaps': '500' };
  const graph = graphOf([object('ResourceQuota', 'shop/limits', { spec: { hard }, status: { hard } }), ...pages(500)]);
  expect(scan(graph).map((pile) => cappedNotes(graph, pile))).toEqual([undefined]);
});

test("only a user's history entry silences a pile, and only the one that it describes", async () => {
  const rules = 'apiVersion: unmoor/v1\nkind: Rules\nhistory: [{kind: Secret, labels: {name: web}}]';
  const catalogue = await loadCatalogue(['-'], Readable.from([Buffer.from(rules)]));
  const { snapshot } = graphOf([...revisions('web', 500), ...revisions('db', 600)]);
  expect(scan(new Graph(snapshot, catalogue)).map(({ objects }) => objects.length)).toEqual([600]);
});

test.each([
  ['unequal members', pages(600, 'page', { generateName: 'page-' })],
  [
    'equal members of a history kind',
    many(600, (index) =>
      object('ConfigMap', `shop/r-${hash(index)}`, { metadata: { generateName: 'r-', labels: { owner: 'helm' } } }),
    ),
  ],
])('a sweep leaves %s, and says so', async (_, objects) => {
  const { result } = await ask(objects, (graph) =>
    planSweep(graph, { namespace: 'shop', duplicates: builtin.configMap }),
  );
  expect(result).toMatchObject({
    plan: { waves: [] },
    copies: [],
    warnings: [expect.stringMatching(/^600 ConfigMaps .* so they stay/)],
  });
});
