import { describe, expect, test } from 'vitest';
import { ask } from '../../../test/support/graph.ts';
import {
  ago,
  condition,
  deleted,
  HOUR,
  namespace,
  object,
  operator,
  ownedBy,
  pod,
  uninstalled,
  withConditions,
  withMetadata,
  workload,
} from '../../../test/support/world.ts';
import { gitOpsKeeping } from '../../graph/returns/git-ops.ts';
import { describeRef, refOf } from '../../model/ref.ts';
import { wouldReturn } from './would-return.ts';

async function answer(target, others = [], circumstances = {}) {
  const question = (graph) => {
    const live = graph.get(refOf(target));
    return live && wouldReturn(graph, live);
  };
  const { result, gaps } = await ask([target, ...others], question, circumstances);
  const { culprit, confidence, advice = [] } = result.diagnosis ?? {};
  return {
    returns: result.diagnosis !== undefined,
    culprit: culprit && describeRef(culprit),
    confidence,
    commands: advice.flatMap(({ argv }) => argv?.join(' ') ?? []),
    warning: result.warnings.join(),
    gaps: gaps.map(({ resource }) => resource),
  };
}

const controlled = (child, owner) => ownedBy(child, owner, { controller: true });
const withSpec = (given, spec) => ({ ...given, spec: { ...given.spec, ...spec } });
const revised = (given, n) => withMetadata(given, { annotations: { 'deployment.kubernetes.io/revision': n } });
const writtenBy = (given, ...managers) =>
  withMetadata(given, { managedFields: managers.map((manager) => ({ manager, time: ago(24 * HOUR) })) });
const starting = (...words) => words.map((word) => expect.stringContaining(word));

const settings = object('ConfigMap', 'shop/settings');
const web = revised(workload('Deployment', 'shop/web'), '2');
const webSet = controlled(revised(workload('ReplicaSet', 'shop/web-1'), '2'), web);
const webPod = controlled(pod('shop/web-1-a'), webSet);
const nightly = workload('CronJob', 'shop/nightly');
const job = controlled(workload('Job', 'shop/nightly-1'), nightly);
const db = withSpec(workload('StatefulSet', 'shop/db'), { volumeClaimTemplates: [{ metadata: { name: 'data' } }] });
const oak = object('Tree', 'shop/oak', { spec: {} });
const mirror = pod('kube-system/etcd-worker', { metadata: { annotations: { 'kubernetes.io/config.mirror': 'a1' } } });

const fluxed = (given, name = 'apps', tool = 'kustomize') =>
  withMetadata(given, {
    labels: { [`${tool}.toolkit.fluxcd.io/name`]: name, [`${tool}.toolkit.fluxcd.io/namespace`]: 'flux' },
  });
const kustomization = (name, ids, spec = {}) =>
  object('Kustomization.kustomize.toolkit.fluxcd.io', `flux/${name}`, {
    spec,
    status: { inventory: { entries: ids.map((id) => ({ id, v: 'v1' })) } },
  });
const apps = kustomization('apps', ['shop_settings__ConfigMap', 'shop_web_apps_Deployment']);
const root = fluxed(
  kustomization(
    'root',
    ['apps', 'root'].map((name) => `flux_${name}_kustomize.toolkit.fluxcd.io_Kustomization`),
  ),
  'root',
);
const helmRelease = (spec) => object('HelmRelease.helm.toolkit.fluxcd.io', 'flux/apps', { spec });

const tracked = withMetadata(settings, {
  annotations: { 'argocd.argoproj.io/tracking-id': 'shop:/ConfigMap:shop/settings' },
});
const item = { kind: 'ConfigMap', version: 'v1', namespace: 'shop', name: 'settings' };
const application = (automated, { server = 'https://kubernetes.default.svc', ...extra } = {}) =>
  object('Application.argoproj.io', 'argocd/shop', {
    spec: { destination: { server }, syncPolicy: { automated } },
    status: { resources: [{ ...item, ...extra }] },
  });
const healing = application({ selfHeal: true });
const applicationSet = object('ApplicationSet.argoproj.io', 'argocd/all', { spec: {} });

const bundled = withMetadata(settings, { annotations: { 'objectset.rio.cattle.io/id': 'default-shop' } });
const fleet = (spec) => [
  object('BundleDeployment.fleet.cattle.io', 'cluster-local/shop', {
    metadata: { labels: { 'fleet.cattle.io/bundle-name': 'shop', 'fleet.cattle.io/bundle-namespace': 'fleet-local' } },
    spec,
    status: { resources: [{ ...item, apiVersion: 'v1' }] },
  }),
  object('Bundle.fleet.cattle.io', 'fleet-local/shop', {
    metadata: { labels: { 'fleet.cattle.io/repo-name': 'repo' } },
  }),
  object('GitRepo.fleet.cattle.io', 'fleet-local/repo'),
];

describe('names the topmost producer, and the commands from the top down', () => {
  test.each([
    ["a Deployment's Pod", webPod, [webSet, web], 'Deployment shop/web', ['scale deployment/web', 'unmoor delete']],
    ['the current ReplicaSet', withSpec(webSet, { replicas: 0 }), [web], 'Deployment shop/web', ['unmoor delete']],
    [
      "a running Job's Pod",
      controlled(pod('shop/nightly-1-a'), job),
      [job, nightly],
      'CronJob shop/nightly',
      ['"suspend":true', 'unmoor delete job/nightly-1'],
    ],
    [
      "a StatefulSet's claim",
      object('PersistentVolumeClaim', 'shop/data-db-0'),
      [db],
      'StatefulSet shop/db',
      ['scale', 'delete'],
    ],
    ['a static Pod', mirror, [object('Node', 'worker')], 'Node worker', ['nodes/worker/proxy/configz']],
    ['the default account', object('ServiceAccount', 'shop/default'), [], 'Namespace shop', []],
    ["an operator's Pod", webPod, [webSet, controlled(web, oak), oak], 'Tree shop/oak', ['unmoor delete trees']],
    [
      'a Pod under two Kustomizations, of which the upper deploys itself',
      webPod,
      [webSet, fluxed(web), fluxed(apps, 'root'), root],
      'Kustomization flux/root',
      ['/root -n flux --type=merge', '/apps -n flux --type=merge', 'scale', 'delete'],
    ],
    [
      'a HelmRelease that corrects drift',
      fluxed(settings, 'apps', 'helm'),
      [helmRelease({ driftDetection: { mode: 'enabled' } })],
      'HelmRelease flux/apps',
      ['"suspend":true'],
    ],
    ['an Application that heals', tracked, [healing], 'Application argocd/shop', ['"selfHeal":false']],
    [
      'an ApplicationSet, which is never to be deleted for it',
      tracked,
      [controlled(healing, applicationSet), applicationSet],
      'ApplicationSet argocd/all',
      ['kubectl edit applicationsets', '"selfHeal":false'],
    ],
    [
      'Fleet, which is paused at the top',
      bundled,
      fleet({ correctDrift: { enabled: true } }),
      'GitRepo fleet-local/repo',
      ['fleet.cattle.io/repo -n fleet-local --type=merge -p {"spec":{"paused":true}}'],
    ],
    [
      'an add-on',
      withMetadata(settings, { labels: { 'addonmanager.kubernetes.io/mode': 'Reconcile' } }),
      [],
      undefined,
      [],
    ],
    [
      'the object that a controller makes it for',
      writtenBy(object('Secret', 'shop/oak'), 'keeper'),
      [oak, ...operator()],
      'Tree shop/oak',
      ['unmoor delete trees'],
    ],
    [
      'a controller with no such object',
      writtenBy(settings, 'keeper'),
      [oak, ...operator()],
      'Deployment ops/keeper',
      [],
    ],
  ])('%s', async (_, target, others, culprit, commands) => {
    expect(await answer(target, others)).toMatchObject({ returns: true, culprit, commands: starting(...commands) });
  });
});

describe('says that it would stay away', () => {
  const finished = { status: { phase: 'Succeeded' } };
  const helm = { labels: { 'app.kubernetes.io/managed-by': 'Helm', 'app.kubernetes.io/instance': 'other' } };
  test.each([
    [
      "a finished Job's Pod",
      controlled(pod('shop/a', finished), job),
      [withConditions(job, condition('Complete', 'True')), nightly],
    ],
    ["a suspended CronJob's Job", job, [withSpec(nightly, { suspend: true })]],
    ['an evicted Pod', controlled(pod('shop/a', { status: { phase: 'Failed' } }), webSet), [webSet, web]],
    ['an old ReplicaSet', withSpec(revised(webSet, '1'), { replicas: 0 }), [web]],
    ['a claim beyond the replicas', object('PersistentVolumeClaim', 'shop/data-db-1'), [db]],
    ['a terminating owner', controlled(settings, oak), [deleted(oak, ['a/b'])]],
    ['an owner that is gone', webPod, [web]],
    ['an owner that does not control it', ownedBy(settings, oak), [oak]],
    ['an owner that nothing reconciles', controlled(object('Secret', 'shop/a'), settings), [settings]],
    ['a terminating namespace', webPod, [webSet, web, deleted(namespace('shop'))]],
    ['a static Pod whose Node is gone', mirror, [object('Node', 'other')]],
    ['a plain Helm release', writtenBy(withMetadata(settings, helm), 'helm'), [healing]],
    [
      'a label whose Kustomization is gone',
      writtenBy(fluxed(settings), 'kustomize-controller'),
      [root, ...operator('flux/kustomize-controller')],
    ],
    ['a label that the inventory contradicts', fluxed(object('ConfigMap', 'shop/copy')), [apps]],
    ['a terminating Kustomization', fluxed(settings), [deleted(apps, ['finalizers.fluxcd.io'])]],
    [
      'a Kustomization for another cluster',
      fluxed(settings),
      [withSpec(apps, { kubeConfig: { secretRef: { name: 'a' } } })],
    ],
    ['a Kustomization that deploys only itself', root, []],
    [
      'what has left the source of an Application',
      tracked,
      [application({ selfHeal: true }, { requiresPruning: true })],
    ],
    [
      'an Application for another cluster',
      tracked,
      [application({ selfHeal: true }, { server: 'https://east.example.com' })],
    ],
    ['what a person made and a controller edited', writtenBy(settings, 'kubectl-create', 'keeper'), operator()],
    ['a controller that is stopped', writtenBy(settings, 'keeper'), operator('ops/keeper', { replicas: 0 })],
  ])('%s', async (_, target, others) => {
    expect(await answer(target, others)).toMatchObject({ returns: false, warning: '', gaps: [] });
  });

  test.each([
    ['a suspended Kustomization', fluxed(settings), [withSpec(apps, { suspend: true })], 'resumed'],
    ['a HelmRelease that ignores drift', fluxed(settings, 'apps', 'helm'), [helmRelease({})], 'next upgrade'],
    ['an Application that is synced by hand', tracked, [application(undefined)], 'next sync'],
    ['an Application that does not heal', tracked, [application({ prune: true })], 'next sync'],
    ['an Application whose automation is off', tracked, [application({ selfHeal: true, enabled: false })], 'next sync'],
    ['Fleet without drift correction', bundled, fleet({}), 'next deployment'],
    ['a paused owner', controlled(settings, oak), [withSpec(oak, { paused: true })], '"paused"'],
    [
      'an operator that is stopped',
      controlled(settings, oak),
      [oak, ...operator('ops/keeper', { replicas: 0 })],
      'ops/keeper runs again',
    ],
    [
      'a tool that is stopped',
      writtenBy(fluxed(settings), 'kustomize-controller'),
      [apps, ...operator('flux/kustomize-controller', { replicas: 0 })],
      'kustomize-controller runs again',
    ],
    ['a tool that is not in this cluster', tracked, [], 'out of sight'],
  ])('for now: %s', async (_, target, others, words) => {
    expect(await answer(target, others)).toMatchObject({ returns: false, warning: expect.stringContaining(words) });
  });
});

test('never suggests scaling a StatefulSet that would delete its claims', async () => {
  const set = withSpec(db, { persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' } });
  expect((await answer(controlled(pod('shop/db-0'), set), [set])).commands).toEqual(starting('unmoor delete'));
});

test.each([
  ['runs', operator(), {}, 'likely'],
  ['was uninstalled', uninstalled(), {}, 'possible'],
  ['is out of sight', operator(), { unreadable: ['Deployment'] }, 'likely'],
])('an owner whose operator %s', async (_, others, circumstances, confidence) => {
  expect(await answer(controlled(settings, oak), [oak, ...others], circumstances)).toMatchObject({ confidence });
});

test.each([
  ['at work', [apps], [], [{ tool: 'Flux', idleUntil: undefined }]],
  ['suspended', [withSpec(apps, { suspend: true })], [], [{ idleUntil: 'it is resumed' }]],
  ['going too', [apps], [apps.metadata.uid], []],
  ['gone', [root], [], []],
])('a write to what a Kustomization deployed, which is %s', async (_, others, going, expected) => {
  const question = (graph) => gitOpsKeeping(graph, [fluxed(settings)], new Set(going));
  expect((await ask([fluxed(settings), ...others], question)).result).toMatchObject(expected);
});

test('warns of a tool whose objects may not be listed', async () => {
  expect((await answer(tracked, [healing], { unreadable: ['Application'] })).warning).toContain('out of sight');
});

test('stops below a suspended Kustomization', async () => {
  const others = [webSet, fluxed(web), withSpec(apps, { suspend: true })];
  expect(await answer(webPod, others)).toMatchObject({ culprit: 'Deployment shop/web', confidence: 'certain' });
});

test('takes a producer that cannot be read for possible, and never for gone', async () => {
  expect(await answer(fluxed(settings), [apps], { unreadable: ['Kustomization'] })).toMatchObject({
    culprit: 'Kustomization flux/apps',
    confidence: 'possible',
    gaps: ['kustomizations.kustomize.toolkit.fluxcd.io'],
  });
});
