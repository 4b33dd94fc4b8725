// The real disruption controller, eviction API, Pod garbage collector and volume controller, with no kubelet.

import { cpSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { builtin } from '../../src/model/builtins.ts';
import { CONTROLLERS } from '../../src/testing/components.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startInformer } from '../../src/testing/start-informer.ts';
import { claim, configMap, namespace, ownerReference, pod } from '../support/manifests.ts';
import { sampled } from '../support/sample.ts';
import { stage } from './support.ts';

let plane;
let controllers;
const watching = new AbortController();
/** Every state that a claim or a volume has been in. */
const history = [];

beforeAll(async () => {
  const controllerManager = [
    `--controllers=${CONTROLLERS},disruption`,
    '--pvclaimbinder-sync-period=1s',
    '--kube-api-qps=500',
  ];
  plane = await startControlPlane({ controllerManager: false, flags: { controllerManager } });
  for (const resource of [builtin.claim, builtin.volume])
    await startInformer(plane.client, resource, watching.signal, (event) => history.push(event));
  await createNode('home');
});
afterAll(() => {
  watching.abort();
  return plane?.stop();
});

/** The Pod garbage collector makes a round when it starts, and the next only 20 seconds later. */
function startControllers() {
  controllers ??= plane.startControllerManager();
  return controllers;
}

async function patch(object, body, subresource?) {
  const target = { ...object.metadata, resourceVersion: undefined };
  return plane.client.patch(await plane.resourceOf(object), target, { type: 'merge', body }, { subresource });
}

const readiness = (status) => ({ conditions: [{ type: 'Ready', status }] });
const reaches = (object, expected) => eventually(async () => expect(await plane.get(object)).toMatchObject(expected));

async function createNode(name, spec = {}, ready = 'True') {
  const [node] = await plane.create({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name },
    spec,
    status: readiness(ready),
  });
  return node;
}

async function runPod(metadata, spec, ready = 'True') {
  const [created] = await plane.create(pod(metadata, spec));
  return patch(created, { status: { phase: 'Running', ...readiness(ready) } }, 'status');
}

function endPod({ metadata: { namespace, name, uid } }) {
  return plane.client.delete(builtin.pod, { namespace, name, uid }, { gracePeriodSeconds: 0 });
}

test('a protected object that an owner gains while fix waits is kept', async () => {
  const { meta, fix, journalled } = await stage(plane);
  const spec = { nodeName: 'home', terminationGracePeriodSeconds: 600 };
  const owner = await runPod(meta('slow', { finalizers: ['nobody.test/x'] }), spec);
  await plane.delete(owner);
  const fixing = fix(owner, '--finalizer', 'nobody.test/x', '--timeout', '60s');
  await eventually(async () => !(await plane.get(owner)).metadata.finalizers);
  const labels = { 'unmoor.dev/protect': 'true' };
  const [late] = await plane.create(configMap(meta('late', { labels, ownerReferences: [ownerReference(owner)] })));
  expect(await fixing).toMatchObject({ code: 1, stdout: expect.stringContaining('has been kept') });
  expect((await plane.get(late)).metadata.ownerReferences).toBeUndefined();
  expect((await journalled()).map(({ metadata }) => metadata.name)).toContain('late');
  await endPod(owner);
});

test('a Node that is lost and tainted loses its Pod while fix waits', async () => {
  const { ns, meta, json, fix, target, proxied } = await stage(plane);
  await createNode(ns, {}, 'Unknown');
  const stuck = await runPod(meta('db-0'), { nodeName: ns });
  await plane.delete(stuck);
  const [finding] = (await json(['why', ...target(stuck)])).report.findings;
  await plane.kubectl(finding.remedies[1].argv.slice(1));
  // It asks for the Node once it has seen the Pod stuck.
  const onReply = ({ resource }) => void (resource === 'nodes' && startControllers());
  const { code, stdout } = await proxied({ onReply }, (env) => fix(stuck, '--kubeconfig', env.KUBECONFIG));
  expect([code, await plane.get(stuck)], stdout).toEqual([0, undefined]);
});

describe.concurrent('a Node', () => {
  test('names all that blocks its drain, changes nothing, and is cleared as advised', async () => {
    await startControllers();
    const { ns, meta, json, fix } = await stage(plane);
    const node = await createNode(ns, { unschedulable: true });
    const [owner] = await plane.create(configMap(meta('owner')));
    const ownerReferences = [ownerReference(owner, { controller: true })];
    const member = (name, app, rest = {}) => meta(name, { labels: { app }, ownerReferences, ...rest });
    const onNode = { nodeName: ns };
    const [sick, ...residents] = await Promise.all([
      runPod(member('web-1', 'web'), { nodeName: 'home' }, 'False'),
      runPod(member('web-0', 'web'), onNode),
      runPod(member('solo', 'solo'), onNode),
      runPod(member('twice', 'twice'), onNode),
      runPod(member('batch', 'batch', { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } }), onNode),
      runPod(meta('bare'), onNode),
    ]);
    const budget = (name, app, minAvailable) => ({
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: meta(name),
      spec: { minAvailable, selector: { matchLabels: { app } } },
    });
    const budgets = await plane.create(
      budget('web', 'web', 1),
      budget('solo', 'solo', 1),
      budget('a', 'twice', 0),
      budget('b', 'twice', 0),
    );
    for (const each of budgets) await reaches(each, { status: { observedGeneration: 1, currentHealthy: 1 } });
    await reaches(budgets[0], { status: { expectedPods: 2 } });
    const states = () => Promise.all([...residents, ...budgets].map((each) => plane.get(each)));
    const before = await states();

    const why = (...flags) => json(['why', `node/${ns}`, ...flags]);
    const { code, report } = await why();
    const byCulprit = Object.fromEntries(
      report.findings.map((it) => [it.culprit.name, `${it.cause} ${it.confidence}: ${it.summary}`]),
    );
    expect([code, byCulprit]).toEqual([
      1,
      {
        web: expect.stringMatching(/^drain-blocked certain.*web-1 is not ready/),
        solo: expect.stringMatching(/^drain-blocked certain.*can never/),
        a: expect.stringMatching(/^drain-blocked certain.*a and b/),
        batch: expect.stringMatching(/^drain-blocked likely.*do-not-disrupt/),
        bare: expect.stringMatching(/^drain-blocked likely.*no controller/),
      },
    ]);
    const file = join(plane.directory, 'drain.json');
    await json(['snapshot', file]);
    expect((await why('--from', file)).report).toMatchObject({ findings: report.findings, gaps: [] });
    expect((await fix(node)).code).toBe(1);
    expect(await states()).toEqual(before);

    await patch(sick, { status: readiness('True') }, 'status');
    await patch(budgets[1], { spec: { minAvailable: 0 } });
    await plane.delete(budgets[3]);
    await endPod(residents[4]);
    const unmark = report.findings.find(({ culprit }) => culprit.name === 'batch').remedies[1].argv;
    await plane.kubectl(unmark.slice(1));
    await eventually(async () => expect(await why()).toMatchObject({ code: 0, report: { findings: [] } }));
  });
});

const PROVISIONER = 'external-provisioner.volume.kubernetes.io/finalizer';

/** A claim that is bound to a volume. Nothing here deletes a CSI disk, so `expectNeverReclaimable` stands in for a driver. */
async function storage(policy = 'Delete', name = 'data') {
  await startControllers();
  const scene = await stage(plane);
  const { ns, meta } = scene;
  const [volume, data] = await plane.create(
    {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: {
        name: ns,
        finalizers: [PROVISIONER],
        annotations: { 'pv.kubernetes.io/provisioned-by': 'disk.test' },
      },
      spec: {
        accessModes: ['ReadWriteOnce'],
        capacity: { storage: '1Gi' },
        csi: { driver: 'disk.test', volumeHandle: `disk-${ns}` },
        persistentVolumeReclaimPolicy: policy,
        storageClassName: ns,
      },
    },
    claim(meta(name, { labels: { 'unmoor.dev/test': 'kept' } }), { storageClassName: ns }),
  );
  await reaches(data, { status: { phase: 'Bound' } });

  async function expectNeverReclaimable() {
    const versionOf = ({ object }) => Number(object.metadata.resourceVersion);
    for (const last of await Promise.all([plane.get(volume), plane.get(data)]))
      if (last) await eventually(() => history.some((event) => versionOf(event) === versionOf({ object: last })));
    const own = history.filter(({ object: { metadata } }) => (metadata.namespace ?? metadata.name) === ns);
    const now = {};
    for (const { type, object } of own.sort((a, b) => versionOf(a) - versionOf(b))) {
      now[object.kind] = type === 'delete' ? undefined : object;
      const { spec } = object.kind === volume.kind ? object : (now[volume.kind] ?? volume);
      const isReleased = spec.claimRef?.uid && spec.claimRef.uid !== now[data.kind]?.metadata.uid;
      if (isReleased || (type === 'delete' && object.kind === volume.kind))
        expect(spec.persistentVolumeReclaimPolicy).toBe('Retain');
    }
  }

  async function expectRescued() {
    const [disk, kept] = await Promise.all([plane.get(volume), plane.get(data)]);
    expect(kept).toMatchObject({ spec: { volumeName: ns }, status: { phase: 'Bound' } });
    expect(disk).toMatchObject({
      spec: { ...volume.spec, claimRef: { uid: kept.metadata.uid } },
      status: { phase: 'Bound' },
    });
    expect([disk, kept].map(({ metadata }) => metadata.deletionTimestamp)).toEqual([undefined, undefined]);
    expect(disk.metadata.finalizers).toContain(PROVISIONER);
    expect(await scene.journal.unfinished()).toEqual([]);
    await expectNeverReclaimable();
  }

  const mount = () =>
    runPod(meta('user'), { nodeName: 'home', volumes: [{ name: 'data', persistentVolumeClaim: { claimName: name } }] });
  return { ...scene, volume, data, mount, expectRescued, expectNeverReclaimable };
}

/** Leaves what a kill would: the server sees no later write, and the journal is as it was before the reply came. */
async function killAfter(fatal, { data, env, run, target, proxied }) {
  const [journal, image] = [env.XDG_STATE_HOME, `${env.XDG_STATE_HOME}-image`];
  const writes = [];
  const stop = new AbortController();
  const hooks = {
    onRequest(call) {
      if (writes.length === fatal) return { status: 403 };
      if (call.writes) writes.push(call);
    },
    onReply(call) {
      if (call !== writes[fatal - 1]) return;
      cpSync(journal, image, { recursive: true });
      stop.abort();
    },
  };
  const args = ['fix', ...target(data), '--keep', '--yes'];
  const { code } = await proxied(hooks, (env) => run(args, { env, signal: stop.signal }));
  expect([code === 0, writes.length]).toEqual([false, fatal]);
  rmSync(journal, { recursive: true });
  renameSync(image, journal);
}

describe.concurrent('fix --keep', () => {
  test.for([
    ['data', ['data']],
    ['volume', ['volume']],
    ['data', ['volume']],
    ['volume', ['volume', 'data']],
  ])('on the %s rescues the deleted %j under a running Pod', async ([named, deleted]) => {
    const scene = await storage();
    const user = await scene.mount();
    await patch(scene.data, { metadata: { labels: { 'unmoor.dev/protect': 'true' } } });
    await plane.delete(...deleted.map((key) => scene[key]));
    const { code, stdout } = await scene.fix(scene[named], '--keep');
    expect(code, stdout).toBe(0);
    await scene.expectRescued();
    expect((await plane.get(scene.data)).metadata.labels).toMatchObject(scene.data.metadata.labels);
    expect(await plane.get(user)).toEqual(user);
  });

  // For a claim: retain, reserve, release, create, its managers, and the policy. A volume that was deleted too comes
  // first: retain, two releases, create, and its managers.
  test.for([
    ...sampled([1, 5], [1, 2, 3, 4, 5, 6]).map((write) => [write, ['data']]),
    ...sampled([3], [1, 2, 3, 4, 5]).map((write) => [write, ['data', 'volume']]),
  ])(
    'killed after write %i to %j, the disk is safe though the Pod ends, and a second run finishes',
    async ([fatal, deleted]) => {
      const scene = await storage();
      const { data } = scene;
      const user = await scene.mount();
      await plane.delete(...deleted.map((key) => scene[key]));
      await killAfter(fatal, scene);
      await endPod(user);
      await eventually(async () => (await plane.get(data))?.metadata.uid !== data.metadata.uid);

      const { code, stdout } = await scene.fix(fatal % 2 ? data : scene.volume, '--keep');
      expect(code, stdout).toBe(0);
      await scene.expectRescued();
    },
  );

  test('rescues a claim that fills its quota', async () => {
    const { meta, data, mount, fix, expectRescued } = await storage();
    const hard = { 'requests.storage': data.spec.resources.requests.storage };
    const [quota] = await plane.create({
      apiVersion: 'v1',
      kind: 'ResourceQuota',
      metadata: meta('q'),
      spec: { hard },
    });
    await mount();
    await plane.delete(data);
    await reaches(quota, { status: { hard, used: hard } });
    const { code, stdout } = await fix(data, '--keep');
    expect(code, stdout).toBe(0);
    await expectRescued();
  });

  test('a volume whose claim has gone comes back Released, and so goes to no namesake', async () => {
    const { data, volume, fix, expectNeverReclaimable } = await storage('Retain');
    await plane.delete(data, volume);
    await reaches(volume, { status: { phase: 'Released' } });
    expect((await fix(volume, '--keep')).code).toBe(0);
    await reaches(volume, { spec: { claimRef: { uid: data.metadata.uid } }, status: { phase: 'Released' } });
    expect((await plane.get(volume)).metadata.deletionTimestamp).toBeUndefined();
    await expectNeverReclaimable();
  });

  test.for([
    ['volume', 0],
    ['data', 1],
  ])('on the %s, when the claim has gone, retains a disk that is still to be erased', async ([named, expected]) => {
    const scene = await storage();
    await plane.delete(scene.data);
    await reaches(scene.volume, { status: { phase: 'Released' } });
    const { code, report } = await scene.fix(scene[named], '--keep');
    expect([code, report.warnings]).toEqual([expected, [expect.stringContaining('may have erased the disk')]]);
    expect((await plane.get(scene.volume)).spec.persistentVolumeReclaimPolicy).toBe('Retain');
  });

  test('lets nothing go when the volume may not be retained', async () => {
    const { data, mount, fix, proxied } = await storage();
    await mount();
    await plane.delete(data);
    const before = await plane.get(data);
    const onRequest = ({ writes, resource }) => (writes && resource === 'persistentvolumes' ? { status: 403 } : 'pass');
    const { code } = await proxied({ onRequest }, (env) => fix(data, '--keep', '--kubeconfig', env.KUBECONFIG));
    expect([code, await plane.get(data)]).toEqual([1, before]);
  });

  test('the claim that a StatefulSet creates first gets the old volume', async () => {
    const { ns, meta, data, fix, proxied, expectRescued } = await storage('Delete', 'data-db-0');
    const labels = { app: 'db' };
    const spec = {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: pod({}, { nodeName: 'home' }).spec },
      volumeClaimTemplates: [claim({ name: 'data' }, { storageClassName: ns })],
    };
    const [set] = await plane.create({ apiVersion: 'apps/v1', kind: 'StatefulSet', metadata: meta('db'), spec });
    await reaches(set, { status: { replicas: 1 } });
    await plane.delete(data);
    const onRequest = async ({ writes, verb }) => {
      if (!writes || verb !== 'create') return;
      await eventually(async () => {
        await patch(set, { metadata: { annotations: { nudge: crypto.randomUUID() } } });
        return Boolean(await plane.get(data));
      });
    };
    const { code, report } = await proxied({ onRequest }, (env) => fix(data, '--keep', '--kubeconfig', env.KUBECONFIG));
    expect([code, report.warnings[0]]).toEqual([0, expect.stringContaining('Something else created it')]);
    await expectRescued();
  });

  test('in a terminating namespace, the claim is lost and its disk is retained', async () => {
    const { ns, data, volume, mount, fix, expectNeverReclaimable } = await storage();
    const user = await mount();
    await plane.delete(data, await plane.get(namespace(ns)));
    const { code, report } = await fix(data, '--keep');
    expect([code, report.warnings[0]]).toEqual([1, expect.stringContaining('is retained')]);
    await endPod(user);
    await reaches(volume, { status: { phase: 'Released' } });
    await expectNeverReclaimable();
  });

  async function awaitingItsOwner() {
    const scene = await storage();
    const [owner] = await plane.create(configMap(scene.meta('owner', { finalizers: ['slow.example/cleanup'] })));
    await patch(scene.data, { metadata: { ownerReferences: [ownerReference(owner)] } });
    await plane.delete(owner);
    return scene;
  }

  test('a claim whose owner is terminating is detached before its own deletion begins', async () => {
    const { data, volume, fix } = await awaitingItsOwner();
    expect((await fix(volume, '--keep')).code).toBe(0);
    expect((await plane.get(data)).metadata).not.toHaveProperty('ownerReferences');
  });

  test('a claim that goes while the question stands is a failure, and its disk is retained as agreed', async () => {
    const { data, volume, run, target } = await awaitingItsOwner();
    const stdin = async () => {
      await plane.delete(data);
      await eventually(async () => !(await plane.get(data)));
      return 'y\n';
    };
    const { code, json } = await run(['fix', ...target(data), '--keep', '-o', 'json'], { tty: true, stdin });
    expect([code, json().warnings[0]]).toEqual([1, expect.stringContaining('may have erased')]);
    expect((await plane.get(volume)).spec.persistentVolumeReclaimPolicy).toBe('Retain');
  });
});

test.concurrent.for([true, false])('fix binds a Released volume to a new claim (that names it: %s)', async (names) => {
  const { ns, meta, data, volume, fixAsAdvised, expectRescued } = await storage('Retain');
  await plane.delete(data);
  await reaches(volume, { status: { phase: 'Released' } });
  const [next] = await plane.create(claim(meta('data'), { storageClassName: ns, volumeName: names ? ns : undefined }));
  const { code, stdout } = await fixAsAdvised(next, 'volume-released');
  expect(code, stdout).toBe(0);
  await expectRescued();
});

test.concurrent('fix fails if it cannot see the claim bound, though the volume is no longer Released', async () => {
  const { ns, meta, data, volume, fix, proxied } = await storage('Retain');
  await plane.delete(data);
  await reaches(volume, { status: { phase: 'Released' } });
  const [next] = await plane.create(claim(meta('data'), { storageClassName: ns, volumeName: ns }));
  let state = 'released';
  const onRequest = async ({ writes, resource }) => {
    if (writes) state = 'given';
    if (state !== 'given' || resource !== 'persistentvolumeclaims') return;
    state = 'refused';
    await reaches(volume, { status: { phase: 'Bound' } });
    return { status: 403 };
  };
  const { code, report } = await proxied({ onRequest }, (env) => fix(next, '--kubeconfig', env.KUBECONFIG));
  expect([code, report.findings, report.steps]).toMatchObject([1, [], [{ action: 'bind', status: 'failed' }]]);
});
