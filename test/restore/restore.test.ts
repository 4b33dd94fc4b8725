import { readFileSync, writeFileSync } from 'node:fs';
import { afterAll, describe, expect, test } from 'vitest';
import { builtin } from '../../src/model/builtins.ts';
import { integerOf, stringifyExactly } from '../../src/model/exact-json.ts';
import { revive } from '../../src/plan/revive.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { spawnUnmoor } from '../support/cli.ts';
import {
  configMap,
  crd,
  deployment,
  namespace,
  ownerReference,
  pod,
  secret,
  serviceAccount,
} from '../support/manifests.ts';
import { deadOwner, scene } from '../support/scene.ts';

// The real collector runs, so an object restored with a wrong owner is taken again.
const plane = await startControlPlane({ flags: { controllerManager: ['--pvclaimbinder-sync-period=1s'] } });
afterAll(plane.stop);

const here = { uid: (await plane.get(namespace('kube-system'))).metadata.uid };
const RESTORE = ['restore', '--yes', '-o', 'json'];
const statuses = (result) => result.json().steps.map(({ status, object }) => `${status} ${object.name}`);

async function stage() {
  const staged = await scene(plane);
  const remove = async (...objects) => {
    const steps = await Promise.all(objects.map(async (object) => [await staged.step('delete', object)]));
    const { finished, executor } = await staged.execute(steps);
    expect(finished).toBe(true);
    return executor.writer.run;
  };
  /** Journals objects as a run would, without their having existed in this state. */
  const pretend = async (cluster, objects, at = new Date()) => {
    const writer = staged.journal.startRun('sweep', { server: plane.server, ...cluster }, at);
    for (const object of objects) {
      const metadata = { uid: crypto.randomUUID(), ...object.metadata };
      await writer.save('delete', await plane.resourceOf(object), { ...object, metadata });
    }
    await writer.close();
    return writer.run;
  };
  return { ...staged, remove, pretend };
}

test('a custom object outlives a delete and a rescue at the version that shows most of it', async () => {
  const { ns, meta, run } = await stage();
  const definition = crd('versions.test', 'Relic');
  const version = (name, storage, fields) => {
    const properties = Object.fromEntries(fields.map((it) => [it, { type: 'string' }]));
    const spec = { type: 'object', properties, required: fields };
    return { name, served: true, storage, schema: { openAPIV3Schema: { type: 'object', properties: { spec } } } };
  };
  definition.spec.versions = [version('v1beta1', true, ['both', 'old']), version('v1', false, ['both'])];
  const relic = (version, spec, metadata) => ({
    apiVersion: `versions.test/${version}`,
    kind: 'Relic',
    metadata,
    spec,
  });
  const full = { both: 'a', old: 'b' };
  const [, owner] = await plane.create(definition, configMap(meta('owner')));
  const relics = await plane.create(
    relic('v1beta1', full, meta('held', { finalizers: ['a.test/b'] })),
    relic('v1beta1', full, meta('owned', { ownerReferences: [ownerReference(owner)] })),
    // The stored version would refuse this one.
    relic('v1', { both: 'a' }, meta('modern')),
  );
  await plane.delete(relics[0]);
  const codes = [];
  for (const args of [['delete', 'cm/owner', 'relic/modern'], ['restore'], ['fix', 'relic/held', '--keep']])
    codes.push((await run([...args, '-n', ns, '--yes'])).code);
  const specs = await Promise.all(relics.map(async (it) => (await plane.get(it)).spec));
  expect([codes, specs]).toEqual([[0, 0, 0], relics.map(({ spec }) => spec)]);
});

/** The collector works in order, so when it has taken this one, it has judged everything made before. */
async function collectorHasPassed(meta) {
  const [probe] = await plane.create(configMap(meta('probe', { ownerReferences: [deadOwner('none')] })));
  await eventually(async () => !(await plane.get(probe)));
}

async function setStatus(object, status) {
  const target = { ...object.metadata, resourceVersion: undefined };
  return plane.client.patch(
    await plane.resourceOf(object),
    target,
    { type: 'merge', body: { status } },
    { subresource: 'status' },
  );
}

describe.concurrent('restore', () => {
  test('brings back a namespace, a CRD and a chain of owners, and the collector leaves them', async () => {
    const { ns, meta, run, remove } = await stage();
    const [definition, created] = await plane.create(crd('chain.example.com', 'Widget'), {
      apiVersion: 'chain.example.com/v1',
      kind: 'Widget',
      metadata: meta('top', { labels: { tier: 'gold' } }),
      spec: { size: 3 },
    });
    const top = await setStatus(created, { id: 'vol-1' });
    const [middle] = await plane.create(
      configMap(meta('middle', { ownerReferences: [ownerReference(top, { controller: true })] })),
    );
    const [leaf] = await plane.create(secret(meta('leaf', { ownerReferences: [ownerReference(middle)] }), 'hunter2'));
    await remove(leaf, middle, top, definition, await plane.get(namespace(ns)));

    const result = await run(RESTORE);
    expect(statuses(result).sort()).toEqual(
      [definition, leaf, middle, middle, { metadata: { name: ns } }, top]
        .map(({ metadata }) => `done ${metadata.name}`)
        .sort(),
    );
    expect(result.code).toBe(0);
    expect(result.json().warnings).toEqual([expect.stringContaining('This is the latest run')]);
    expect(result.stdout + result.stderr).not.toContain(btoa('hunter2'));

    await collectorHasPassed(meta);
    const [newTop, newMiddle, newLeaf] = await Promise.all([top, middle, leaf].map(plane.get));
    expect(newTop).toMatchObject({
      metadata: { labels: { tier: 'gold' } },
      spec: { size: 3 },
      status: { id: 'vol-1' },
    });
    expect(newMiddle.metadata.ownerReferences).toEqual([ownerReference(newTop, { controller: true })]);
    expect(newLeaf).toMatchObject({ data: leaf.data, metadata: { ownerReferences: [ownerReference(newMiddle)] } });

    const again = await run(RESTORE);
    expect([again.code, again.json().steps.every(({ status }) => status === 'skipped')]).toEqual([0, true]);
  });

  test('drops an absent owner, keeps a living one, and overwrites nothing', async () => {
    const { meta, run, pretend } = await stage();
    const [living, taken] = await plane.create(configMap(meta('living')), secret(meta('taken'), 'newer'));
    await pretend({}, [
      secret(meta('orphan', { ownerReferences: [deadOwner('dead')] })),
      secret(meta('shared', { ownerReferences: [deadOwner('dead'), ownerReference(living)] })),
      secret(meta('taken'), 'older'),
    ]);
    const result = await run(RESTORE);
    expect(result.json().warnings.join(' ')).toContain('Only its address');
    await collectorHasPassed(meta);
    expect((await plane.get(secret(meta('orphan')))).metadata.ownerReferences).toBeUndefined();
    expect((await plane.get(secret(meta('shared')))).metadata.ownerReferences).toEqual([ownerReference(living)]);
    expect(await plane.get(taken)).toEqual(taken);
    expect([result.code, statuses(result)]).toEqual([1, expect.arrayContaining(['skipped taken'])]);
    expect(result.json().warnings.join(' ')).toMatch(/Not as it was: Secret \S+taken: .* differs in data.value/);
  });

  test('an object whose finalizer was released comes back alive; one still terminating is refused', async () => {
    const { meta, run, step, execute } = await stage();
    const finalizer = 'example.com/cleanup';
    const objects = await plane.create(
      configMap(meta('released', { finalizers: [finalizer] })),
      configMap(meta('held', { finalizers: [finalizer, 'example.com/other'] })),
    );
    await plane.delete(...objects);
    await execute([await Promise.all(objects.map((object) => step('release', object, { finalizer })))]);
    const result = await run(RESTORE);
    expect([result.code, statuses(result)]).toEqual([1, ['done released', 'skipped held']]);
    const { metadata } = await plane.get(objects[0]);
    expect([metadata.deletionTimestamp, metadata.finalizers]).toEqual([undefined, [finalizer]]);
  });

  test('copes with what the server assigned', async () => {
    const { meta, run, remove } = await stage();
    const service = (name, spec) => ({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: meta(name),
      spec: { ports: [{ port: 80 }], ...spec },
    });
    const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image: 'idle' }] } };
    const storage = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
    const [free, contested, job, account, worker, volume, claim] = await plane.create(
      service('free'),
      service('contested', { type: 'NodePort' }),
      { apiVersion: 'batch/v1', kind: 'Job', metadata: meta('job'), spec: { suspend: true, template } },
      serviceAccount(meta('account')),
      pod(meta('worker'), { serviceAccountName: 'account' }),
      {
        apiVersion: 'v1',
        kind: 'PersistentVolume',
        metadata: { name: 'restored-volume' },
        spec: { ...storage, capacity: { storage: '1Gi' }, csi: { driver: 'example.com', volumeHandle: 'v' } },
      },
      {
        apiVersion: 'v1',
        kind: 'PersistentVolumeClaim',
        metadata: meta('claim'),
        spec: { ...storage, resources: { requests: { storage: '1Gi' } } },
      },
    );
    const isBound = async () => (await plane.get(claim)).status.phase === 'Bound';
    await eventually(isBound);
    await remove(free, contested, job, worker, account, claim, volume);
    await eventually(() => plane.create(service('squatter', { clusterIP: contested.spec.clusterIP })));

    const result = await run(RESTORE);
    expect([result.code, result.json().steps.filter(({ status }) => status !== 'done')]).toEqual([0, []]);
    expect((await plane.get(free)).spec.clusterIP).toBe(free.spec.clusterIP);
    expect((await plane.get(contested)).spec.clusterIP).not.toBe(contested.spec.clusterIP);
    const newJob = await plane.get(job);
    expect(Object.values(newJob.spec.selector.matchLabels)).toEqual([newJob.metadata.uid]);
    expect(await isBound()).toBe(true);
  });

  test('gives the fields back to their managers, whose next apply meets no conflict', async () => {
    const { meta, run, remove } = await stage();
    const apply = (data) => plane.client.apply(builtin.configMap, configMap(meta('a'), data), { fieldManager: 'flux' });
    await remove(await apply({ kept: '1', dropped: '1' }));
    await run(RESTORE);
    expect((await apply({ kept: '2' })).data).toEqual({ kept: '2' });
  });

  test('finishes an object that an interrupted restore left without its status', async () => {
    const { meta, run, remove } = await stage();
    const gadget = { apiVersion: 'half.example.com/v1', kind: 'Gadget', metadata: meta('g'), spec: { size: 1 } };
    const [, created] = await plane.create(crd('half.example.com', 'Gadget'), gadget);
    const saved = await setStatus(created, { id: 'vol-2' });
    await remove(saved);
    await plane.client.create(await plane.resourceOf(gadget), revive(saved, []), { fieldManager: 'unmoor-restore' });
    expect(statuses(await run(RESTORE))).toEqual(['done g']);
    expect((await plane.get(gadget)).status).toEqual({ id: 'vol-2' });
  });

  test('is cut off after each of its writes, and ends with the same objects', async () => {
    const { meta, remove, run, proxied } = await stage();
    const widget = { apiVersion: 'faults.example.com/v1', kind: 'Widget', metadata: meta('w'), spec: { size: 1 } };
    const [, created] = await plane.create(crd('faults.example.com', 'Widget'), widget);
    const owner = await setStatus(created, { id: 'vol-1' });
    const [child] = await plane.create(secret(meta('child', { ownerReferences: [ownerReference(owner)] })));
    await remove(child, owner);

    const codes = [];
    while (codes.at(-1) !== 0 && codes.length < 10) {
      const interrupt = new AbortController();
      const onReply = ({ writes, status }) =>
        writes && status < 300 ? (interrupt.abort() ?? 'drop-reply') : undefined;
      codes.push(
        (await proxied({ onReply }, (env) => run(['restore', '--yes'], { env, signal: interrupt.signal }))).code,
      );
    }
    expect(codes).toEqual([1, 1, 1, 1, 1, 1, 0]);
    const restored = await plane.get(widget);
    expect(restored).toMatchObject({ status: owner.status, metadata: { managedFields: owner.metadata.managedFields } });
    expect((await plane.get(child)).metadata.ownerReferences).toEqual([ownerReference(restored)]);
  });

  test('keeps a null and a 64-bit integer in a status, and a deletion finalizer that was its own', async () => {
    const { meta, run, pretend } = await stage();
    await plane.create(crd('exact.example.com', 'Meter'));
    const status = { id: integerOf(9007199254740993n), nested: { last: null } };
    const meter = {
      apiVersion: 'exact.example.com/v1',
      kind: 'Meter',
      metadata: meta('m', { finalizers: ['orphan'] }),
    };
    await pretend({}, [{ ...meter, status }]);
    expect((await run(RESTORE)).code).toBe(0);
    const live = await plane.get(meter);
    expect(stringifyExactly(live.status)).toBe('{"id":9007199254740993,"nested":{"last":null}}');
    expect(live.metadata.finalizers).toEqual(['orphan']);
  });

  test('gives the default account its settings back, whoever makes the account first', async () => {
    const { ns, meta, run, pretend, proxied } = await stage();
    const settings = { imagePullSecrets: [{ name: 'registry' }], automountServiceAccountToken: false };
    const annotations = { 'example.com/role': 'shop' };
    const accountIn = (namespace) => ({ ...serviceAccount({ namespace, name: 'default', annotations }), ...settings });
    const [early, late] = [accountIn(ns), accountIn(`${ns}-late`)];
    const exists = async (object) => expect(await plane.get(object)).toBeDefined();
    await eventually(() => exists(serviceAccount(meta('default'))));
    await pretend(here, [early, namespace(`${ns}-late`), late]);
    const onRequest = async ({ method, resource }) => {
      if (method === 'POST' && resource === 'serviceaccounts') await eventually(() => exists(late));
    };
    const result = await proxied({ onRequest }, (env) => run(RESTORE, { env }));
    expect([result.code, statuses(result)]).toEqual([0, [`done ${ns}-late`, 'done default']]);
    for (const account of [early, late]) expect(await plane.get(account)).toMatchObject(account);
  });

  test('a CronJob knows of its running Job before it may start another', async () => {
    const { meta, run, pretend } = await stage();
    const spec = { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image: 'idle' }] } } };
    const cronJob = {
      apiVersion: 'batch/v1',
      kind: 'CronJob',
      metadata: meta('backup', { uid: crypto.randomUUID() }),
      spec: { schedule: '* * * * *', concurrencyPolicy: 'Forbid', suspend: false, jobTemplate: { spec } },
    };
    const ownerReferences = [ownerReference(cronJob, { controller: true })];
    const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: meta('backup-1', { ownerReferences }), spec };
    await pretend({}, [cronJob, job]);
    expect((await run(RESTORE)).code).toBe(0);
    const [newCronJob, newJob] = await Promise.all([cronJob, job].map(plane.get));
    expect(newCronJob).toMatchObject({ spec: { suspend: false }, status: { active: [{ uid: newJob.metadata.uid }] } });
    expect(newJob.metadata.ownerReferences).toEqual([ownerReference(newCronJob, { controller: true })]);
  });

  test('points marks at the new parent, and names what an operator made differently or twice', async () => {
    const { ns, meta, run, pretend, proxied } = await stage();
    await plane.create(crd('busy.example.com', 'Shop'));
    const parent = {
      apiVersion: 'busy.example.com/v1',
      kind: 'Shop',
      metadata: meta('s', { uid: crypto.randomUUID() }),
    };
    const marks = ({ metadata: { uid } }) => ({
      labels: { 'unmoor.dev/parent-uid': uid },
      annotations: { of: `Shop ${uid}` },
    });
    const far = configMap({ namespace: 'default', name: ns, ...marks(parent) });
    const role = (name, owner, verbs = ['get']) => ({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'Role',
      metadata: meta(name, { ownerReferences: [ownerReference(owner, { controller: true })], ...marks(owner) }),
      rules: [{ apiGroups: [''], resources: ['pods'], verbs }],
    });
    await pretend(here, [parent, far, role('s-x7k2p', parent), role('contested', parent)]);
    let operator;
    const onRequest = async ({ method, resource }) => {
      if (method !== 'POST' || !resource.startsWith('roles.')) return;
      operator ??= plane
        .get(parent)
        .then((live) => plane.create(role('s-m4q9z', live), role('contested', live, ['list'])));
      await operator;
    };
    const result = await proxied({ onRequest }, (env) => run(RESTORE, { env }));
    expect([result.code, statuses(result)]).toEqual([1, expect.arrayContaining(['failed contested'])]);
    expect(result.json().warnings.join(' ')).toContain(`Not as it was: Role ${ns}/s-m4q9z`);
    const expected = marks(await plane.get(parent));
    for (const child of [far, role('s-x7k2p', parent)])
      expect((await plane.get(child)).metadata).toMatchObject(expected);
  });

  test('restores the rest when one object is refused and one line is damaged', async () => {
    const { meta, run, pretend, journal, names } = await stage();
    const name = await pretend({}, [
      secret(meta('a')),
      secret(meta('b')),
      secret(meta('c', { labels: { bad: 'not a value' } })),
    ]);
    const file = journal.fileOf(name);
    writeFileSync(file, readFileSync(file, 'utf8').replace('"name":"b"', '"name":b'));
    const result = await run(RESTORE);
    expect([result.code, statuses(result), await names()]).toEqual([1, ['done a', 'failed c'], ['a']]);
    expect(result.json().warnings.join(' ')).toContain('damaged at line 3');
  });

  test('refuses a run from another cluster at the same address', async () => {
    const { meta, run, pretend, names } = await stage();
    await pretend({ uid: 'another' }, [secret(meta('a'))]);
    const result = await run(['restore', '--yes']);
    expect([result.code, await names()]).toEqual([1, []]);
    expect(result.stdout).toContain('was made on another cluster');
  });

  test('changes nothing without consent', async () => {
    const { meta, run, pretend, names } = await stage();
    await pretend({}, [secret(meta('a'))]);
    const unattended = await run(['restore', '-o', 'json']);
    expect([unattended.code, statuses(unattended)]).toEqual([2, ['planned a']]);
    expect(unattended.stderr).toContain(plane.server);
    expect((await run(['restore', '--dry-run', '--yes'])).code).toBe(0);
    for (const stdin of ['', '\n', 'no\n']) expect((await run(['restore'], { tty: true, stdin })).code).toBe(1);
    expect(await names()).toEqual([]);
    expect((await run(['restore'], { tty: true, stdin: 'Y\r\n' })).code).toBe(0);
    expect(await names()).toEqual(['a']);
  });

  test('says in the plan that a namespace has gone, and restores into it once it is back', async () => {
    const { ns, run, pretend } = await stage();
    await pretend({}, [secret({ namespace: `${ns}-gone`, name: 'homeless' })]);
    const refused = await run(RESTORE);
    expect([refused.code, refused.json().steps]).toMatchObject([
      1,
      [{ status: 'skipped', reason: expect.stringContaining('create the namespace') }],
    ]);
    await plane.create(namespace(`${ns}-gone`));
    expect(statuses(await run(RESTORE))).toEqual(['done homeless']);
  });

  test('lists and prunes runs with no cluster at hand', async () => {
    const { ns, meta, run, pretend } = await stage();
    const offline = (...args) => run(['restore', ...args], { env: { KUBECONFIG: '/nonexistent' } });
    const listed = async () => (await offline('--list', '-o', 'json')).json().runs.map((entry) => entry.run);
    expect(await run(['restore'])).toMatchObject({ code: 2, stderr: expect.stringContaining('has no runs') });

    const old = await pretend({}, [secret(meta('a')), secret(meta('b'))], new Date(Date.now() - 40 * 86_400_000));
    const recent = await pretend({}, [secret(meta('c'))]);
    expect((await offline('--list')).stdout).toMatch(
      new RegExp(`CAN RESTORE\n[^]*${old} +sweep .* 2 Secrets in ${ns}\n$`),
    );
    expect(await run(['restore', 'nope'])).toMatchObject({ code: 2, stderr: expect.stringContaining('no run "nope"') });
    expect((await offline('--prune', '30d')).code).toBe(2);
    expect(await listed()).toEqual([recent, old]);
    expect((await offline('--prune', '30d', '--yes')).code).toBe(0);
    expect(await listed()).toEqual([recent]);
  });
});

describe.concurrent('restore of a StatefulSet whose claims go with it', () => {
  /** Its volume was retained by the run, which then deleted the set and the claim. */
  async function retained() {
    const staged = await stage();
    const { ns, meta, step, execute } = staged;
    const storage = { accessModes: ['ReadWriteOnce'], storageClassName: ns };
    const claimSpec = { ...storage, resources: { requests: { storage: '1Gi' } } };
    const { spec } = deployment(meta('db'));
    const [volume, set] = await plane.create(
      {
        apiVersion: 'v1',
        kind: 'PersistentVolume',
        metadata: { name: `disk-${ns}` },
        spec: {
          ...storage,
          capacity: { storage: '1Gi' },
          persistentVolumeReclaimPolicy: 'Delete',
          csi: { driver: 'example.com', volumeHandle: ns },
        },
      },
      {
        apiVersion: 'apps/v1',
        kind: 'StatefulSet',
        metadata: meta('db'),
        spec: {
          ...spec,
          persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' },
          volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec }],
        },
      },
    );
    const claim = await eventually(async () => {
      const live = await plane.get({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: meta('data-db-0') });
      expect(live).toMatchObject({ status: { phase: 'Bound' }, metadata: { ownerReferences: [{ name: 'db' }] } });
      return live;
    });
    const patch = { spec: { persistentVolumeReclaimPolicy: 'Retain' } };
    const waves = [
      [await step('patch', volume, { patch })],
      [await step('delete', set)],
      [await step('delete', claim)],
    ];
    expect((await execute(waves)).finished).toBe(true);
    await eventually(async () => (await plane.get(volume)).status.phase === 'Released');
    return { ...staged, volume, set, claim };
  }

  test('binds the old volume and puts its policy back, and no kill leaves the disk to be reclaimed', async () => {
    const { ns, run, proxied, volume, set, claim } = await retained();
    const { resourceVersion } = (await plane.get(volume)).metadata;
    // Each try is killed once its first write has been stored, until one has nothing left to write.
    for (let isKilled = true; isKilled; ) {
      isKilled = false;
      let running;
      const onReply = async ({ writes }, reply) => {
        if (!writes || reply.kind === 'Status') return;
        isKilled = true;
        running.child.kill('SIGKILL');
        await running.finished;
      };
      await proxied({ onReply }, (env) => {
        running = spawnUnmoor([...RESTORE, '-n', ns], { env });
        return running.finished;
      });
    }
    expect((await run(RESTORE)).code).toBe(0);

    const [newSet, newClaim] = await Promise.all([set, claim].map(plane.get));
    expect(newClaim).toMatchObject({
      metadata: { ownerReferences: [{ kind: 'StatefulSet', uid: newSet.metadata.uid }] },
      spec: { volumeName: volume.metadata.name },
      status: { phase: 'Bound' },
    });
    const fieldSelector = `metadata.name=${volume.metadata.name}`;
    for await (const { object } of plane.client.watch(builtin.volume, { resourceVersion, fieldSelector })) {
      if (object?.spec.persistentVolumeReclaimPolicy !== 'Delete') continue;
      expect(object).toMatchObject({ spec: { claimRef: { uid: newClaim.metadata.uid } }, status: { phase: 'Bound' } });
      break;
    }
  });

  test('leaves the volume, as Retain, to someone who claims it at the last moment', async () => {
    const { run, proxied, volume, claim } = await retained();
    const claimRef = { namespace: 'other', name: 'theirs', uid: null };
    const onRequest = async ({ method, resource }) => {
      if (method !== 'PATCH' || resource !== 'persistentvolumes') return;
      const target = { ...volume.metadata, resourceVersion: undefined };
      await plane.client.patch(builtin.volume, target, { type: 'merge', body: { spec: { claimRef } } });
    };
    const result = await proxied({ onRequest }, (env) => run(RESTORE, { env }));
    expect([result.code, statuses(result)]).toEqual([1, expect.arrayContaining([`failed ${claim.metadata.name}`])]);
    expect((await plane.get(volume)).spec).toMatchObject({
      persistentVolumeReclaimPolicy: 'Retain',
      claimRef: { name: 'theirs' },
    });
  });

  test('does not start the set while its claim is refused', async () => {
    const { run, proxied, set } = await retained();
    const onRequest = ({ method, resource }) =>
      method === 'POST' && resource === 'persistentvolumeclaims' ? { status: 403 } : undefined;
    expect((await proxied({ onRequest }, (env) => run(RESTORE, { env }))).code).toBe(1);
    expect(await plane.get(set)).toBeUndefined();
  });
});
