// With the real collector and namespace controller at work.
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { planApply } from 'unmoor';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { openJournal } from '../../src/journal/journal.ts';
import { builtin } from '../../src/model/builtins.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { spawnUnmoor, unmoor } from '../support/cli.ts';
import { configMap, crd, deployment, namespace, ownerReference, serviceAccount } from '../support/manifests.ts';
import { type Cluster, causesOf, deny, managersOf, outline, startCluster, widget } from './support.ts';

let cluster: Cluster;
let plane: Cluster['plane'];
beforeAll(async () => {
  cluster = await startCluster();
  plane = cluster.plane;
  await plane.startControllerManager();
});
afterAll(() => cluster?.stop());

const HOLD = { finalizers: ['apply.test/cleanup'] };
const REPLACE = ['--replace-immutable', '--yes'];
const release = (object) => cluster.patch(object, { metadata: { finalizers: null } });
const uidOf = async (object) => (await plane.get(object))?.metadata.uid;
const ownersOfField = ({ metadata }, name) =>
  metadata.managedFields.filter(({ fieldsV1 }) => fieldsV1['f:spec']?.[`f:${name}`]).map(({ manager }) => manager);
const fixedZone = ({ object, oldObject }) =>
  object?.spec && oldObject && object.spec.zone !== oldObject.spec.zone ? deny('the zone is fixed') : undefined;

describe.concurrent('over an object that is about to vanish', () => {
  it('waits for it to go, and then creates it', async () => {
    const { apply, meta, admit } = await cluster.sandbox();
    const [old] = await plane.create(widget(meta('w', HOLD)));
    await plane.delete(old);
    const checked = new Promise((resolve) => admit(({ dryRun }) => void (dryRun && resolve())));
    const applying = apply([widget(meta('w'), { size: 1 })]);
    await checked;
    await release(old);
    expect(outline(await applying)).toEqual(['done create Widget/w']);
    expect(await uidOf(old)).not.toBe(old.metadata.uid);
  });

  it.each([
    ['Namespace', namespace('going'), configMap({ namespace: 'going', name: 'x' })],
    [
      'CRD',
      crd('going.test', 'Thing'),
      { apiVersion: 'going.test/v1', kind: 'Thing', metadata: { namespace: 'default', name: 'x' } },
    ],
  ])('waits for its %s to go, and then creates both', async (_kind, holder, content) => {
    const { apply, meta, admit } = await cluster.sandbox();
    const set = [holder, content, configMap(meta('witness'))];
    await apply([holder, content]);
    const old = await cluster.patch(holder, { metadata: HOLD });
    await plane.delete(old);
    const refused = await apply([content], '--dry-run');
    expect(refused.findings[0]).toMatchObject({ cause: 'target-terminating', culprit: { uid: old.metadata.uid } });

    const checked = new Promise((resolve) => admit(() => void resolve()));
    const applying = apply(set);
    await checked;
    await eventually(async () => !(await plane.get(content)));
    await release(old);
    expect((await applying).steps.map(({ status, action }) => `${status} ${action}`)).toEqual(
      Array(3).fill('done create'),
    );
    expect(await uidOf(holder)).not.toBe(old.metadata.uid);
  });

  it('explains when the time is up, also for an unchanged object and one whose owner is going', async () => {
    const { apply, meta } = await cluster.sandbox();
    const set = [widget(meta('stuck', HOLD)), configMap(meta('child'))];
    await apply(set);
    const stuck = await plane.get(set[0]);
    await cluster.patch(set[1], { metadata: { ownerReferences: [ownerReference(stuck)] } });
    await plane.delete(stuck);

    const { code, findings, stderr } = await apply([...set, configMap(meta('bystander'))], '--timeout=1s');
    expect(stderr).toMatch(/stuck is being deleted\. Waiting up to 1s .*: unmoor why widgets.apply.test\/stuck -n /);
    expect(findings[0]).toMatchObject({
      cause: 'target-terminating',
      count: 2,
      summary: expect.stringContaining('wait of 1s'),
    });
    expect(findings[1]).toMatchObject({ object: { name: 'stuck' }, finalizer: 'apply.test/cleanup' });
    expect([code, await plane.get(configMap(meta('bystander')))]).toEqual([1, undefined]);
  });

  it('sees the deletion of its namespace, even without the right to read namespaces', async () => {
    const { apply, meta, name } = await cluster.sandbox();
    const set = [configMap(meta('doomed', HOLD))];
    await apply(set);
    const rbac = { apiGroup: 'rbac.authorization.k8s.io' };
    await plane.create(
      {
        apiVersion: `${rbac.apiGroup}/v1`,
        kind: 'ClusterRole',
        metadata: { name },
        rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'create', 'patch'] }],
      },
      {
        apiVersion: `${rbac.apiGroup}/v1`,
        kind: 'ClusterRoleBinding',
        metadata: { name },
        roleRef: { ...rbac, kind: 'ClusterRole', name },
        subjects: [{ ...rbac, kind: 'User', name: 'narrow' }],
      },
    );
    await eventually(async () => (await apply(set, '--as=narrow')).code === 0);
    await plane.delete(await plane.get(namespace(name)));
    for (const flags of [[], ['--as=narrow']]) {
      const { code, findings } = await apply(set, '--timeout=0', ...flags);
      expect([code, findings[0].cause]).toEqual([1, 'target-terminating']);
    }
  });
});

describe.concurrent('--replace-immutable', () => {
  async function family() {
    const sandbox = await cluster.sandbox();
    const { meta, admit } = sandbox;
    const [parent] = await plane.create(configMap(meta('parent')));
    await cluster.applyAs('unmoor', widget(meta('w'), { zone: 'a' }));
    const theirs = { metadata: { ownerReferences: [ownerReference(parent)] }, spec: { size: 3 } };
    const old = await cluster.patch(widget(meta('w')), theirs);
    const labelled = ({ metadata: { uid } }) => ({ labels: { 'unmoor.dev/parent-uid': uid } });
    const [far] = await plane.create(configMap({ namespace: 'default', name: sandbox.name, ...labelled(old) }));
    const [child] = await plane.create(
      configMap(meta('child', { ownerReferences: [ownerReference(old, { controller: true })] })),
    );
    admit(fixedZone);
    const expectIntact = async (zone) => {
      const now = await plane.get(old);
      expect(now).toMatchObject({ ...theirs, spec: { zone, size: 3 } });
      expect(ownersOfField(now, 'size')).toEqual(['unmoor-testing']);
      expect(ownersOfField(now, 'zone')).toEqual(['unmoor']);
      expect((await plane.get(far)).metadata).toMatchObject(labelled(now));
      const ownerReferences = [ownerReference(now, { controller: true })];
      expect((await plane.get(child)).metadata).toMatchObject({ uid: child.metadata.uid, ownerReferences });
      expect(await readdir(join(sandbox.env.XDG_STATE_HOME, 'unmoor', 'unfinished'))).toEqual([]);
      return now;
    };
    return { ...sandbox, old, next: [widget(meta('w'), { zone: 'b' })], expectIntact };
  }

  it('replaces only when asked and confirmed, and keeps dependents and owners', async () => {
    const { apply, old, next, expectIntact } = await family();
    expect(causesOf(await apply(next, '--yes', '--drop-stale-fields'))).toEqual(['immutable-field w']);
    const unconfirmed = await apply(next, '--replace-immutable');
    expect(unconfirmed).toMatchObject({
      code: 2,
      steps: [{ status: 'planned', action: 'replace', reason: expect.stringContaining('2 dependents') }],
    });
    expect(await uidOf(old)).toBe(old.metadata.uid);

    expect(await apply(next, ...REPLACE)).toMatchObject({ code: 0, run: expect.any(String) });
    const now = await expectIntact('b');
    expect(now.metadata.uid).not.toBe(old.metadata.uid);
    expect(outline(await apply(next))).toEqual(['unchanged apply Widget/w']);
  });

  it('puts the old object back when the real create is refused', async () => {
    const { apply, admit, next, expectIntact } = await family();
    admit((request) =>
      !request.dryRun && request.object?.spec?.zone === 'b' ? deny('zone b is full') : fixedZone(request),
    );
    const { code, steps } = await apply(next, ...REPLACE);
    expect([code, steps[0].reason]).toEqual([1, expect.stringMatching(/zone b is full.*put back/)]);
    expect(managersOf(await expectIntact('a'))).toContain('unmoor');
  });

  it.each([
    ['before the delete', ({ operation }) => operation === 'DELETE'],
    ['between the delete and the create', ({ operation }) => operation === 'CREATE'],
    [
      'before the fields are handed over',
      ({ operation, oldObject }) => operation === 'UPDATE' && oldObject.spec?.zone === 'b',
    ],
    [
      'before the dependents are re-attached',
      ({ name, object }) => name === 'child' && object.metadata.ownerReferences,
    ],
  ])('finishes on the next run when it is killed %s', async (_when, isMoment) => {
    const { apply, admit, env, file, next, expectIntact } = await family();
    const { child, finished } = spawnUnmoor(['apply', '-f', await file(next), ...REPLACE], { env });
    admit(async (request) => {
      if (request.dryRun || !isMoment(request)) return fixedZone(request);
      child.kill('SIGKILL');
      await finished;
      return deny('killed');
    });
    expect(await finished).toMatchObject({ code: null });
    admit(fixedZone);
    expect((await apply(next, '--dry-run')).warnings).toEqual([expect.stringContaining('is unfinished')]);
    expect(await apply(next, ...REPLACE)).toMatchObject({ code: 0 });
    await expectIntact('b');
  });

  it('finishes from a note whose run created the new object without its owners', async () => {
    const { apply, env, meta } = await cluster.sandbox();
    const [parent] = await plane.create(configMap(meta('parent')));
    const old = widget(meta('w', { uid: 'old', ownerReferences: [ownerReference(parent)] }), { zone: 'a' });
    const replacement = widget(meta('w'), { zone: 'b' });
    const successor = await cluster.applyAs('unmoor', replacement);
    const [child] = await plane.create(configMap(meta('child')));
    const linked = { ...child, metadata: { ...child.metadata, ownerReferences: [ownerReference(old)] } };
    const note = {
      ...{ version: 1, type: 'replace', run: 'earlier', cluster: { server: plane.client.destination.server } },
      ...{ resource: await plane.resourceOf(old), object: old, replacement },
      dependents: [{ resource: builtin.configMap, object: linked }],
    };
    const folder = join(env.XDG_STATE_HOME, 'unmoor', 'unfinished');
    await mkdir(folder, { recursive: true });
    await writeFile(join(folder, 'old.json'), JSON.stringify(note));

    await planApply(plane.client, [replacement], { env });
    expect(await readdir(folder)).toEqual(['old.json']);
    expect(await apply([replacement])).toMatchObject({ code: 0 });
    expect((await plane.get(successor)).metadata.ownerReferences).toEqual([ownerReference(parent)]);
    expect((await plane.get(child)).metadata.ownerReferences).toEqual([ownerReference(successor)]);
    expect(await readdir(folder)).toEqual([]);
  });

  it('keeps the replicas and the claims of a StatefulSet, and loses a claim only when allowed to', async () => {
    const { apply, meta, name, env } = await cluster.sandbox();
    const { selector, template } = deployment(meta('db')).spec;
    const set = (storage, spec) => ({
      apiVersion: 'apps/v1',
      kind: 'StatefulSet',
      metadata: meta('db'),
      spec: {
        selector,
        template,
        podManagementPolicy: 'Parallel',
        persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete', whenDeleted: 'Delete' },
        volumeClaimTemplates: [
          { metadata: { name: 'v' }, spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } } },
        ],
        ...spec,
      },
    });
    const living = async (resource) =>
      (await plane.client.list(resource, { namespace: name })).items.flatMap(({ metadata }) =>
        metadata.deletionTimestamp ? [] : metadata.uid,
      );
    await apply([set('1Gi')]);
    await plane.kubectl(['scale', 'statefulset/db', '-n', name, '--replicas=3']);
    await eventually(async () => (await living(builtin.pod)).length === 3);
    const [claims, pods] = [await living(builtin.claim), await living(builtin.pod)];

    const [planned] = (await apply([set('2Gi')], '--replace-immutable', '--dry-run')).steps;
    expect(planned.reason).toContain('keeps spec.replicas, which the manifest leaves to others');
    expect(planned.diff.map(({ path }) => path)).toEqual(['spec.volumeClaimTemplates']);
    expect(await apply([set('2Gi')], ...REPLACE)).toMatchObject({ code: 0 });
    await eventually(async () => (await plane.get(set())).status.replicas === 3);
    expect(outline(await apply([set('2Gi', { minReadySeconds: 1 })]))).toEqual(['done configure StatefulSet/db']);
    expect((await plane.get(set())).spec.replicas).toBe(3);

    const smaller = [set('2Gi', { replicas: 2 })];
    for (const manifests of [smaller, [set('3Gi', { replicas: 2 })]])
      expect(causesOf(await apply(manifests, '--force-conflicts', ...REPLACE))).toEqual(['would-destroy v-db-2']);
    expect([await living(builtin.claim), await living(builtin.pod)]).toEqual([claims, pods]);

    const { code, impact, run } = await apply(smaller, '--force-conflicts', '--allow-data-loss', '--yes');
    expect([code, impact.map(({ object }) => object.name)]).toEqual([0, ['db-2', 'v-db-2']]);
    expect((await openJournal(env).read(run)).objects.map(({ object }) => object.metadata.uid)).toContain(claims[2]);
    await eventually(async () => expect(await living(builtin.claim)).toEqual(claims.slice(0, 2)));
    expect(causesOf(await apply([set('2Gi')]))).toEqual(['would-destroy v-db-1']);
  });

  it("does not take a ServiceAccount's token along", async () => {
    const { apply, meta, admit } = await cluster.sandbox();
    const account = (zone) => serviceAccount(meta('robot', { labels: { zone } }));
    await apply([account('a')]);
    const annotations = { 'kubernetes.io/service-account.name': 'robot' };
    const type = 'kubernetes.io/service-account-token';
    await plane.create({ apiVersion: 'v1', kind: 'Secret', metadata: meta('token', { annotations }), type });
    admit(({ object, oldObject }) =>
      object && oldObject && object.metadata.labels?.zone !== oldObject.metadata.labels?.zone ? deny('no') : undefined,
    );
    expect(causesOf(await apply([account('b')], ...REPLACE))).toEqual(['would-destroy token']);
  });

  it('does not stop between the delete and the create for an interrupt', async () => {
    const { admit, env, file, next, expectIntact } = await family();
    const interrupt = new AbortController();
    admit((request) => (request.operation === 'DELETE' && !request.dryRun ? interrupt.abort() : fixedZone(request)));
    await unmoor(['apply', '-f', await file(next), ...REPLACE], { env, signal: interrupt.signal });
    await expectIntact('b');
  });

  it('never deletes what has a finalizer, is protected, holds data, or would not come back', async () => {
    const { apply, meta, admit } = await cluster.sandbox();
    const claim = (mode) => ({
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: meta('claim'),
      spec: { accessModes: [mode], resources: { requests: { storage: '1Gi' } } },
    });
    const metadata = [
      meta('held', HOLD),
      meta('protected', { labels: { 'unmoor.dev/protect': 'true' } }),
      meta('undeletable'),
      meta('uncreatable'),
    ];
    const before = [claim('ReadWriteOnce'), ...metadata.map((each) => widget(each, { zone: 'a' }))];
    await apply(before);
    const deletes = [];
    admit((request) => {
      const { operation, name, dryRun } = request;
      if (operation === 'DELETE' && !dryRun) deletes.push(name);
      const isDenied =
        `${operation} ${name}` === 'DELETE undeletable' || `${operation} ${name}` === 'CREATE uncreatable';
      return isDenied ? deny('never', 403) : fixedZone(request);
    });
    const result = await apply(
      [claim('ReadWriteMany'), ...metadata.map((each) => widget(each, { zone: 'b' }))],
      ...REPLACE,
    );
    expect(result.findings.map(({ cause, summary }) => `${cause}: ${summary}`)).toEqual([
      expect.stringMatching(/^immutable-field: .*claim.*volume's data/),
      expect.stringMatching(/^immutable-field: .*held.*apply.test\/cleanup/),
      expect.stringMatching(/^immutable-field: .*protected.*unmoor.dev\/protect/),
      expect.stringMatching(/^immutable-field: .*undeletable.*dry-run delete fails/),
      expect.stringMatching(/^manifest-rejected: .*uncreatable/),
    ]);
    expect([deletes, (await plane.get(before[0])).metadata.deletionTimestamp]).toEqual([[], undefined]);
  });

  it('leaves an object alone that gained a finalizer after the preflight', async () => {
    const { apply, meta, admit, old, next } = await family();
    admit(async (request) => {
      if (request.name === 'first' && !request.dryRun) await cluster.patch(old, { metadata: HOLD });
      return fixedZone(request);
    });
    expect(causesOf(await apply([configMap(meta('first')), ...next], ...REPLACE))).toEqual(['immutable-field w']);
    expect((await plane.get(old)).metadata).not.toHaveProperty('deletionTimestamp');
  });

  it('replaces a Deployment whose selector changed, though its controller disowns the old ReplicaSet', async () => {
    const { apply, meta, name } = await cluster.sandbox();
    const manifest = deployment(meta('web'));
    await apply([manifest]);
    const replicaSets = async () => (await plane.client.list(builtin.replicaSet, { namespace: name })).items;
    const old = await eventually(async () => (await replicaSets())[0] ?? false);
    manifest.spec.selector.matchLabels = manifest.spec.template.metadata.labels = { app: 'moved' };
    const { code, steps, warnings } = await apply([manifest], ...REPLACE);
    expect([code, steps[0].leaks.at(-1)]).toEqual([0, expect.stringContaining(old.metadata.name)]);
    expect(warnings).toEqual([
      expect.stringContaining(`unmoor delete replicasets.apps/${old.metadata.name} -n ${name}`),
    ]);
    expect((await replicaSets()).map(({ metadata }) => metadata.uid)).toContain(old.metadata.uid);
  });

  it('replaces a Job whose template changed', async () => {
    const { apply, meta, name } = await cluster.sandbox();
    const job = (image) => ({
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: meta('migrate'),
      spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image }] } } },
    });
    await apply([job('one')]);
    expect((await apply([job('two')])).findings).toMatchObject([{ cause: 'immutable-field', confidence: 'certain' }]);
    const old = await eventually(
      async () => (await plane.client.list(builtin.pod, { namespace: name })).items[0] ?? false,
    );
    expect(await apply([job('two')], ...REPLACE)).toMatchObject({
      code: 0,
      steps: expect.arrayContaining([
        expect.objectContaining({ reason: expect.stringContaining('Invalid value: {…}: field is immutable') }),
      ]),
      warnings: [expect.stringContaining(`unmoor delete pods/${old.metadata.name}`)],
    });
    expect((await plane.get(job('two'))).spec.template.spec.containers[0].image).toBe('two');
  });
});
