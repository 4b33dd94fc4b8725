import { describe, expect, test } from 'vitest';
import { graphOf } from '../../../test/support/graph.ts';
import { planTeardown } from '../teardown/teardown.ts';
import { hasPassedPreDelete, hooksIn, pastPreDelete } from './hooks.ts';
import { keptIn, removableIn } from './release.ts';
import { likelySubchartCrds } from './subchart-crds.ts';
import { planUninstall } from './uninstall.ts';

const [EARLIER, DEPLOYED, BEGUN, LATER] = [1, 2, 3, 4].map((day) => `2026-01-0${day}T00:00:00Z`);
const API_VERSIONS = { Job: 'batch/v1', CustomResourceDefinition: 'apiextensions.k8s.io/v1', Rig: 'example.org/v1' };
const MANAGED = { 'app.kubernetes.io/managed-by': 'Helm' };
const OURS = { 'meta.helm.sh/release-name': 'shop', 'meta.helm.sh/release-namespace': 'ns' };

const manifest = (kind, name, metadata) => ({
  apiVersion: API_VERSIONS[kind] ?? 'v1',
  kind,
  metadata: { name, ...metadata },
});
const live = (kind, name, metadata) => {
  const namespace = ['Namespace', 'CustomResourceDefinition'].includes(kind) ? undefined : 'ns';
  return manifest(kind, name, { namespace, uid: name, creationTimestamp: DEPLOYED, ...metadata });
};
const member = (name, metadata) => live('ConfigMap', name, { labels: MANAGED, annotations: OURS, ...metadata });
const leftover = (kind, name, metadata) =>
  live(kind, name, { annotations: { 'helm.sh/hook': 'pre-delete' }, ...metadata });
const entry = (object, rest) => ({
  name: object.metadata.name,
  events: ['pre-delete'],
  manifest: JSON.stringify(object),
  ...rest,
});
const hooksOf = (entries, event) =>
  hooksIn({ hooks: entries }, event, (text) => (text ? [JSON.parse(text)] : undefined));

function releaseOf({ manifests = [], entries = [], record = live('Secret', 'record'), ...rest }) {
  const hooks = Object.fromEntries(['pre-delete', 'post-delete'].map((event) => [event, hooksOf(entries, event)]));
  const deployedAt = Date.parse(DEPLOYED);
  return {
    name: 'shop',
    namespace: 'ns',
    records: [record],
    manifests,
    earlier: [],
    unmanaged: [],
    hooks,
    deployedAt,
    ...rest,
  };
}

function uninstall(fields, objects = []) {
  const release = releaseOf(fields);
  const others = ['Job', 'ConfigMap', 'Namespace', 'CustomResourceDefinition'].map((kind) => live(kind, `a-${kind}`));
  const graph = graphOf([...release.records, ...others, ...objects]);
  const targets = removableIn(graph, release).flatMap((ref) => graph.find(ref).object ?? []);
  const plan = planUninstall(graph, release, planTeardown(graph, { targets, records: release.records }), {});
  const steps = plan.waves.flat().filter(({ action }) => action !== 'save');
  return {
    steps: steps
      .map(({ action, linger, object }) => `${linger ? 'linger' : action} ${object.metadata.name}`)
      .join(', '),
    refusal: plan.refusals.map(({ summarise }) => summarise('')).join(),
  };
}

test.each([
  ['all the marks', {}, {}, false],
  ['a policy in its manifest only', { annotations: { 'helm.sh/resource-policy': 'other' } }, {}, true],
  ['a policy with no value', { annotations: { 'helm.sh/resource-policy': null } }, {}, true],
  ['a policy that was added by hand', {}, { annotations: { ...OURS, 'helm.sh/resource-policy': '' } }, true],
  ['no label', {}, { labels: {} }, true],
  ['another manager', {}, { labels: { 'app.kubernetes.io/managed-by': 'kustomize' } }, true],
  ['no annotations', {}, { annotations: {} }, true],
  ['another release namespace', {}, { annotations: { ...OURS, 'meta.helm.sh/release-namespace': 'far' } }, true],
])('an object with %s', (_, declared, actual, stays) => {
  const release = releaseOf({ manifests: [manifest('ConfigMap', 'one', declared)] });
  const graph = graphOf([member('one', actual)]);
  expect([keptIn(graph, release).length, removableIn(graph, release).length]).toEqual(stays ? [1, 0] : [0, 1]);
});

describe('a hook', () => {
  const job = manifest('Job', 'check');
  const once = entry(job, { delete_policies: ['hook-succeeded'] });
  const crd = {
    ...manifest('CustomResourceDefinition', 'rigs.example.org'),
    spec: { group: 'example.org', scope: 'Namespaced', names: { kind: 'Rig', plural: 'rigs' } },
  };

  test.each([
    [
      'replaces its namesake by default',
      [entry(job)],
      [live('Job', 'check')],
      'delete check, create check, wait check',
    ],
    ['goes on with an earlier try', [once], [leftover('Job', 'check')], 'create check, wait check, delete check'],
    [
      'of both events is run twice',
      [entry(job, { events: ['post-delete', 'pre-delete'] })],
      [],
      'create check, wait check, delete check, create check, wait check',
    ],
    [
      'is never deleted if it is a CRD, and may define the kind of the next',
      [entry(manifest('Rig', 'rig'), { weight: 1 }), entry(crd)],
      [leftover(crd.kind, crd.metadata.name, { creationTimestamp: EARLIER })],
      'create rigs.example.org, create rig',
    ],
  ])('%s', (_, entries, objects, steps) => {
    expect(uninstall({ entries }, objects)).toEqual({ steps: `${steps}, delete record`, refusal: '' });
  });

  test.each([
    ['a stranger has its name', once, [live('Job', 'check')], 'its name is taken'],
    [
      'an older revision’s Job has its name',
      once,
      [leftover('Job', 'check', { creationTimestamp: EARLIER })],
      'its name is taken',
    ],
    ['its kind is gone', entry(manifest('Rig', 'rig')), [], 'does not serve its kind'],
    ['its version is gone', entry({ ...job, apiVersion: 'batch/v1beta1' }), [], 'does not serve its kind'],
    ['it has only a generateName', entry(manifest('Job', undefined, { generateName: 'a-' })), [], 'no name'],
    ['it is damaged', entry(job, { manifest: '' }), [], 'cannot be read'],
  ])('is refused when %s', (_, hook, objects, words) => {
    expect(uninstall({ entries: [hook] }, objects).refusal).toContain(words);
  });

  const mounting = {
    ...job,
    spec: { template: { spec: { volumes: [{ persistentVolumeClaim: { claimName: 'work' } }] } } },
  };
  const work = (rest) => entry(manifest('PersistentVolumeClaim', 'work'), { weight: -1, ...rest });

  test('is cleared ahead of the claim that its earlier try holds', () => {
    const earlier = [leftover('PersistentVolumeClaim', 'work'), leftover('Job', 'check')];
    expect(uninstall({ entries: [work(), entry(mounting)] }, earlier).steps).toBe(
      'delete check, delete work, create work, create check, wait check, delete record',
    );
  });

  test.each([
    [[], 'linger work'],
    [['hook-succeeded'], 'delete check, delete work'],
  ])(
    'with the policies %o is kept as by Helm, and the claim that it holds is not waited for',
    (delete_policies, steps) => {
      const entries = [work({ delete_policies: ['hook-succeeded'] }), entry(mounting, { delete_policies })];
      expect(uninstall({ entries }, [live('PersistentVolumeClaim', 'other')]).steps).toContain(`wait check, ${steps},`);
    },
  );

  test('that Kubernetes would remove at once stays until its result has been seen', () => {
    const [{ manifests, policies }] = hooksOf([entry({ ...job, spec: { ttlSecondsAfterFinished: 0 } })], 'pre-delete');
    expect(manifests[0].spec.ttlSecondsAfterFinished).toBe(60);
    expect(policies).toEqual(['before-hook-creation', 'hook-succeeded', 'hook-failed']);
  });
});

describe('after an earlier uninstall', () => {
  const manifests = ['one', 'two'].map((name) => manifest('ConfigMap', name));
  const entries = [entry(manifest('Job', 'check'))];
  const [one, two] = [member('one'), member('two')];
  const record = live('Secret', 'record', { creationTimestamp: BEGUN, annotations: { 'unmoor.dev/uninstall': 'v1' } });
  const past = { uninstall: 'past-pre-delete' };

  test.each([
    ['none began, and an object is missing', {}, [one], true],
    ['Helm was stopped by the hook', { uninstall: 'begun' }, [one], true],
    ['Helm was stopped when all had gone', { uninstall: 'begun' }, [], false],
    ['Helm got past the hook, and deleted nothing', past, [one, two], true],
    ['Helm got past the hook, and deleted some', past, [one], false],
    ['we got past the hook', { ...past, record }, [one, two], false],
    [
      'we got past the hook, and all was restored',
      { ...past, record },
      [one, member('two', { creationTimestamp: LATER })],
      true,
    ],
    [
      'we got past the hook, and only a part came back',
      { ...past, record },
      [member('two', { creationTimestamp: LATER })],
      false,
    ],
  ])('when %s', (_, fields, objects, runs) => {
    expect(uninstall({ manifests, entries, ...fields }, objects).steps.includes('create check')).toBe(runs);
  });

  test.each([
    [{ phase: 'Succeeded', started_at: '2026-01-03T01:00:00.123456789+01:00' }, true],
    [{ phase: 'Succeeded', started_at: DEPLOYED }, false],
    [{ phase: 'Running', started_at: LATER }, false],
    [{ phase: '' }, false],
  ])('a hook whose last run is %j has passed: %s', (last_run, hasPassed) => {
    const revision = { info: { deleted: BEGUN }, hooks: [{ ...entries[0], last_run }] };
    expect(hasPassedPreDelete(revision)).toBe(hasPassed);
    expect(hasPassedPreDelete(pastPreDelete(revision, new Date(LATER)))).toBe(true);
  });

  test('post-delete hooks are over once the namespace that they needed is going', () => {
    const fields = {
      manifests: [manifest('Namespace', 'ns')],
      entries: [entry(manifest('ConfigMap', 'farewell'), { events: ['post-delete'] })],
      ...past,
    };
    const home = (metadata) => live('Namespace', 'ns', { labels: MANAGED, annotations: OURS, ...metadata });
    expect(uninstall(fields, [home()]).steps).toMatch(/create farewell, delete ns$/);
    expect(uninstall(fields, [home({ deletionTimestamp: LATER })]).steps).not.toContain('farewell');
  });
});

const OPERATOR = {
  ...manifest('ClusterRole', 'operator'),
  apiVersion: 'rbac.authorization.k8s.io/v1',
  rules: [{ apiGroups: ['example.org'] }],
};

test.each([
  ['that Helm made during the install', {}, {}, 1],
  ['that is older', { creationTimestamp: EARLIER }, {}, 0],
  ['that is younger', { creationTimestamp: LATER }, {}, 0],
  ['of which the release has an instance', { creationTimestamp: EARLIER }, { manifests: [manifest('Rig', 'one')] }, 1],
  ['to which the release has rights', { creationTimestamp: EARLIER }, { manifests: [OPERATOR] }, 1],
  ['that kubectl made', { managedFields: [{ manager: 'kubectl' }] }, {}, 0],
  ["that is among a release's templates", { annotations: OURS }, {}, 0],
  ['beside a chart without subcharts', {}, { subcharts: undefined }, 0],
])("a CRD %s is, or is not, taken for a subchart's", (_, metadata, fields, count) => {
  const crd = live('CustomResourceDefinition', 'rigs.example.org', {
    managedFields: [{ manager: 'helm' }],
    ...metadata,
  });
  const release = releaseOf({ subcharts: { installedAt: Date.parse(DEPLOYED) + 2000 }, ...fields });
  expect(likelySubchartCrds(graphOf([crd]), release)).toHaveLength(count);
});
