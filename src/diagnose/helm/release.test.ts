import { describe, expect, test } from 'vitest';
import { ask, FORBIDDEN, scanned, why } from '../../../test/support/graph.ts';
import {
  ago,
  condition,
  deleted,
  HOUR,
  object,
  ownedBy,
  pod,
  withMetadata,
  workload,
} from '../../../test/support/world.ts';
import { encodeRevision } from '../../input/helm-record.ts';
import { describeRef } from '../../model/ref.ts';
import { planAdoption, planUnsticking } from '../../plan/helm/repair.ts';
import { outlineOf } from '../../read/helm-records.ts';
import { DEFAULT_STUCK_AFTER } from '../case.ts';
import { toFindings } from '../findings.ts';
import { diagnoseRelease } from './release.ts';

const SHOP = { namespace: 'shop', name: 'till' };

/** `age` is that of Helm's last write. The label `modifiedAt` is as stale as Helm leaves it. */
function record(status, { version = 2, age = HOUR, name = 'till', home = 'shop', label = status, ...rest } = {}) {
  const { hooks = [], objects = [], namespace = home, managers = ['helm'] } = rest;
  const labels = { owner: 'helm', name, status: label, version: `${version}`, modifiedAt: '1' };
  const managedFields = managers.map((manager) => ({ manager, time: ago(age) }));
  const shell = object('Secret', `${home}/sh.helm.release.v1.${name}.v${version}`, {
    metadata: { labels, managedFields },
  });
  const info = { status, last_deployed: ago(age), deleted: status === 'uninstalling' ? ago(age) : '' };
  const manifest = objects.map((it) => JSON.stringify(it)).join('\n---\n');
  return { ...shell, data: { release: encodeRevision(shell, { name, namespace, info, manifest, hooks }) } };
}

function hookJob(event, status, name = 'migrate') {
  const metadata = { annotations: { 'helm.sh/hook': event } };
  return object('Job', `shop/${name}`, { metadata, spec: { selector: { matchLabels: { job: name } } }, status });
}

function entry(hook, { age = HOUR, phase = 'Running', policies } = {}) {
  const events = [hook.metadata.annotations['helm.sh/hook']];
  return {
    events,
    manifest: JSON.stringify(hook),
    delete_policies: policies,
    last_run: { phase, started_at: ago(age) },
  };
}

function marked(given, name = 'till', namespace = 'shop', labels = {}) {
  const annotations = { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': namespace };
  return withMetadata(given, { annotations, labels: { 'app.kubernetes.io/managed-by': 'Helm', ...labels } });
}

function reading(objects) {
  const reply = (read) => {
    if (read.op !== 'revision') return undefined;
    const named = objects.find(({ metadata }) => metadata.name === read.name && metadata.namespace === read.namespace);
    return { failure: undefined, ...(read.log ? { lines: [] } : outlineOf(named)) };
  };
  return { reply };
}

async function diagnosed(objects, circumstances = {}) {
  const question = (graph) => diagnoseRelease(graph, SHOP, DEFAULT_STUCK_AFTER);
  const { result, graph, gaps } = await ask(objects, question, { ...reading(objects), ...circumstances });
  const findings = toFindings(graph, result.diagnoses).filter(({ cause }) => cause === 'release-stuck');
  const verdicts = findings.map(({ confidence, culprit }) => `${confidence} ${culprit ? describeRef(culprit) : '-'}`);
  return { ...result, findings, verdicts, gaps };
}

const FAILED = { conditions: [condition('Failed', 'True')] };
const failedJob = hookJob('pre-upgrade', FAILED);
const unfinishedJob = hookJob('pre-upgrade', {});
const doneJob = (age) =>
  hookJob('pre-upgrade', { conditions: [condition('Complete', 'True')], completionTime: ago(age) });
const veto = hookJob('pre-delete', FAILED);
const web = marked(workload('Deployment', 'shop/web'));
const settings = marked(object('ConfigMap', 'shop/settings'));
const role = object('ClusterRole', 'reader');
const ONCE = { policies: ['hook-succeeded'] };
const FLUX = { 'helm.toolkit.fluxcd.io/name': 'old' };

describe('a release with a record', () => {
  test.for([
    ['is deployed', [record('deployed')], []],
    ['has been pending for an hour', [record('pending-upgrade')], ['likely -']],
    ['has just begun, whatever modifiedAt says', [record('pending-upgrade', { age: 10 })], ['possible -']],
    [
      'was pending in an earlier revision',
      [record('pending-upgrade', { version: 9 }), record('deployed', { version: 10 })],
      [],
    ],
    [
      'had only its label changed by hand',
      [record('pending-upgrade', { label: 'deployed', managers: ['helm', 'kubectl-label'] })],
      ['likely -'],
    ],
    [
      'waits for a workload',
      [record('pending-install', { objects: [web] }), { ...web, status: {} }],
      ['likely Deployment shop/web'],
    ],
    [
      'has a hook that failed just now',
      [record('pending-upgrade', { age: 10, hooks: [entry(failedJob, { age: 10 })] }), failedJob],
      ['certain Job shop/migrate'],
    ],
    [
      'has a hook that failed in an earlier operation',
      [record('pending-upgrade', { age: 10, hooks: [entry(failedJob)] }), failedJob],
      ['possible -'],
    ],
    [
      'has a hook that hangs',
      [record('pending-upgrade', { hooks: [entry(unfinishedJob)] }), unfinishedJob],
      ['likely Job shop/migrate'],
    ],
    [
      'has a long hook that has just succeeded',
      [record('pending-upgrade', { hooks: [entry(doneJob(10))] }), doneJob(10)],
      ['possible -'],
    ],
    [
      'has a hook that is gone, as after a success',
      [record('pending-upgrade', { hooks: [entry(failedJob)] })],
      ['likely -'],
    ],
    ['was vetoed by a hook', [record('uninstalling', { hooks: [entry(veto)] }), veto], ['certain Job shop/migrate']],
    [
      'was vetoed by a hook that is gone',
      [record('uninstalling', { hooks: [entry(veto)] })],
      ['likely Job shop/migrate'],
    ],
    [
      'cannot be decoded, beside a failed hook',
      [{ ...record('uninstalling'), data: {} }, veto],
      ['likely Job shop/migrate'],
    ],
    [
      'cannot be decoded, beside the hook of another',
      [{ ...record('uninstalling'), data: {} }, withMetadata(veto, { labels: { release: 'other' } })],
      ['likely -'],
    ],
    [
      'waits for a finalizer',
      [record('uninstalling', { objects: [settings] }), deleted(settings, ['a.example/b'])],
      ['likely ConfigMap shop/settings'],
    ],
    ['failed at a hook that Helm will replace', [record('failed', { hooks: [entry(failedJob)] }), failedJob], []],
    [
      'failed at a hook that keeps its name',
      [record('failed', { hooks: [entry(failedJob, ONCE)] }), failedJob],
      ['likely Job shop/migrate'],
    ],
    [
      'failed at a hook that is named after the revision',
      [
        record('failed', { hooks: [entry(hookJob('pre-upgrade', FAILED, 'migrate-2'), ONCE)] }),
        hookJob('pre-upgrade', FAILED, 'migrate-2'),
      ],
      [],
    ],
    ['is deployed beside what another left', [record('deployed'), marked(settings, 'old')], []],
  ])('%s', async ([, objects, verdicts]) => {
    expect((await diagnosed(objects)).verdicts).toEqual(verdicts);
  });

  test('is found by a scan only when it is old, and by its latest record whatever the selector', async () => {
    const objects = [record('pending-upgrade'), record('pending-install', { name: 'fresh', age: 10 })];
    expect((await scanned(objects, reading(objects))).map(({ commands }) => commands)).toEqual([
      ['unmoor fix --helm-release till -n shop'],
    ]);
    const later = [...objects, record('deployed', { version: 3 })];
    const filter = ({ metadata }) => metadata.labels?.version === '2';
    expect(await scanned(later, { ...reading(later), filter })).toEqual([]);
  });

  test.for([
    ['a cluster-scoped object', marked(role), [record('pending-upgrade')], 1],
    ['the Pod of a workload', ownedBy(pod('shop/web-1'), web), [web, record('pending-upgrade')], 1],
    [
      'an object whose record Flux keeps elsewhere',
      marked(role, 'till', 'shop', FLUX),
      [record('pending-upgrade', { home: 'flux', namespace: 'shop' })],
      1,
    ],
    ['an object of a namesake elsewhere', marked(role, 'till', 'depot', FLUX), [record('pending-upgrade')], 0],
    ['a neighbour', object('ConfigMap', 'shop/other'), [record('pending-upgrade')], 0],
  ])('why on %s', async ([, target, others, count]) => {
    const findings = await why(target, others, reading(others));
    expect(findings.filter(({ cause }) => cause === 'release-stuck')).toHaveLength(count);
  });

  test('is still reported, with a gap, when only its metadata may be read', async () => {
    const reply = (read) => read.op === 'revision' && FORBIDDEN;
    expect(await diagnosed([record('pending-upgrade')], { reply })).toMatchObject({
      verdicts: ['likely -'],
      gaps: [{ resource: 'secrets', type: 'forbidden' }],
    });
  });

  test.for([
    ['a failed Job', failedJob, ['delete']],
    [
      'a claim',
      object('PersistentVolumeClaim', 'shop/scratch', { metadata: { annotations: { 'helm.sh/hook': 'pre-upgrade' } } }),
      [],
    ],
    ['a protected Job', withMetadata(failedJob, { labels: { 'unmoor.dev/protect': 'true' } }), []],
  ])('has %s in the way of the next try', async ([, hook, actions]) => {
    const objects = [record('failed', { hooks: [entry(hook, ONCE)] }), hook];
    const question = (graph) => {
      const { state } = diagnoseRelease(graph, SHOP, DEFAULT_STUCK_AFTER);
      return state && planUnsticking(graph, state, undefined, true);
    };
    const { waves, spared } = (await ask(objects, question, reading(objects))).result;
    expect([waves.flat().map(({ action }) => action), spared.length]).toEqual([actions, 1 - actions.length]);
  });
});

describe('a release that is not installed', () => {
  const other = record('deployed', { name: 'unrelated' });
  test.for([
    ['what its namesake left in another namespace', [marked(role, 'till', 'depot')], ['likely ClusterRole reader']],
    ['what another left in its namespace', [marked(settings, 'old')], ['possible ConfigMap shop/settings']],
    [
      'what was uninstalled with its history kept',
      [marked(settings, 'old'), record('uninstalled', { name: 'old' })],
      ['possible ConfigMap shop/settings'],
    ],
    [
      'its own object, which has lost the label',
      [withMetadata(settings, { labels: {} })],
      ['likely ConfigMap shop/settings'],
    ],
    ['the object of a living release', [marked(settings, 'unrelated')], []],
    [
      'the object of a release that Flux keeps elsewhere',
      [marked(settings, 'old', 'shop', FLUX), record('deployed', { name: 'old', home: 'flux', namespace: 'shop' })],
      [],
    ],
    ['a copy of the marks on a dependent', [ownedBy(marked(settings, 'old'), role), role], []],
    [
      'what its namesake put in a third namespace',
      [marked(object('ConfigMap', 'kube-system/lock'), 'till', 'depot')],
      ['likely ConfigMap kube-system/lock'],
    ],
    ['what its namesake left at its own home', [marked(object('ConfigMap', 'depot/lock'), 'till', 'depot')], []],
    ['what a stranger left far away', [marked(role, 'old', 'depot')], []],
  ])('meets %s', async ([, objects, verdicts]) => {
    expect((await diagnosed([...objects, other])).verdicts).toEqual(verdicts);
  });

  const KEPT = { annotations: { ...marked(role).metadata.annotations, 'helm.sh/resource-policy': 'keep' } };
  const ARGO = { annotations: { ...marked(role).metadata.annotations, 'argocd.argoproj.io/tracking-id': 'till' } };
  test.for([
    ['a leftover', marked(settings), [], 1],
    ['a cluster-scoped leftover', marked(role), [], 1],
    ['what an uninstall with its history kept has left', marked(settings), [record('uninstalled')], 1],
    ['a part of an installed release', marked(settings), [record('deployed')], 0],
    ['what the chart meant to keep', withMetadata(marked(role), KEPT), [], 0],
    ['what Argo CD has taken over', withMetadata(marked(role), ARGO), [], 0],
    ['an object whose records cannot be read', marked(settings), [], 0, { unreadable: ['Secret'] }],
  ])('why on %s', async ([, target, records, count, circumstances]) => {
    const findings = await why(target, [...records, other], { ...reading(records), ...circumstances });
    expect(findings.filter(({ cause }) => cause === 'release-stuck')).toHaveLength(count);
  });

  test('is not called gone, and nothing is adopted, when records cannot be read', async () => {
    const [objects, circumstances] = [[marked(settings, 'old'), other], { unreadable: ['Secret'] }];
    expect(await diagnosed(objects, circumstances)).toMatchObject({ verdicts: [], notes: [], isNowhere: false });
    const { result } = await ask(objects, (graph) => planAdoption(graph, SHOP, 0, [objects[0]]), circumstances);
    expect(result).toMatchObject({ waves: [[]], spared: [{ reason: expect.stringContaining('cannot be read') }] });
  });
});
