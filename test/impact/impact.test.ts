// What a write sets in motion, on a real control plane. The rules' own cases are in src/plan/gate.test.ts.
import { planFix } from 'unmoor';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { builtin } from '../../src/model/builtins.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startNode } from '../../src/testing/node/node.ts';
import { site } from '../delete/support.ts';
import { outcomeOf, stage, widgetKinds } from '../fix/support.ts';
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
  webhookConfiguration,
} from '../support/manifests.ts';

const PROTECTED = { labels: { 'unmoor.dev/protect': 'true' } };
const FLUX = 'kustomize.toolkit.fluxcd.io';
let plane;
let node;

beforeAll(async () => {
  plane = await startControlPlane({ controllerManager: false });
  const kinds = [
    ...widgetKinds('exposed', 'shielded', 'defined', 'rescued'),
    crd(FLUX, 'Kustomization'),
    crd('argoproj.io', 'Application'),
    crd('argoproj.io', 'ApplicationSet'),
    approved(crd('snapshot.storage.k8s.io', 'VolumeSnapshot')),
    approved(crd('snapshot.storage.k8s.io', 'VolumeSnapshotContent', { scope: 'Cluster' })),
  ];
  await Promise.all(kinds.map((kind) => plane.create(kind)));
  [node] = await Promise.all([startNode(plane), plane.startControllerManager()]);
});

afterAll(async () => {
  await node?.stop();
  await plane?.stop();
});

function approved(definition) {
  return {
    ...definition,
    metadata: { ...definition.metadata, annotations: { 'api-approved.kubernetes.io': 'unapproved' } },
  };
}

const ownedBy = (owner) => ({ ownerReferences: [ownerReference(owner)] });
const inImpact = ({ impact }, effect) =>
  impact.flatMap((entry) => (entry.effect === effect ? entry.objects.map(({ name }) => name) : []));
const causesOf = ({ report }) => report.findings.map(({ cause }) => cause);
const isAlive = async (object) =>
  Boolean(await plane.get(object).then((live) => live && !live.metadata.deletionTimestamp));

async function boundClaim(metadata) {
  const common = { accessModes: ['ReadWriteOnce'], storageClassName: 'none' };
  const { namespace, name } = metadata;
  const [volume, claim] = await plane.create(
    {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: `${namespace}-${name}`, annotations: { 'pv.kubernetes.io/provisioned-by': 'disk.test' } },
      spec: {
        ...common,
        capacity: { storage: '10Gi' },
        persistentVolumeReclaimPolicy: 'Delete',
        csi: { driver: 'disk.test', volumeHandle: name },
        claimRef: { namespace, name },
      },
    },
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata,
      spec: { ...common, resources: { requests: { storage: '10Gi' } } },
    },
  );
  await eventually(async () => (await plane.get(claim)).status.phase === 'Bound');
  return { volume, claim };
}

async function withStatus(manifest, status) {
  const [object] = await plane.create(manifest);
  await plane.client.patch(
    await plane.resourceOf(object),
    object.metadata,
    { type: 'merge', body: { status } },
    { subresource: 'status' },
  );
  return object;
}

function kustomization(metadata, { metadata: deployed }) {
  const manifest = {
    apiVersion: `${FLUX}/v1`,
    kind: 'Kustomization',
    metadata: { ...metadata, finalizers: ['finalizers.fluxcd.io'] },
    spec: { prune: true },
  };
  return withStatus(manifest, {
    inventory: { entries: [{ id: `${deployed.namespace}_${deployed.name}__PersistentVolumeClaim`, v: 'v1' }] },
  });
}

describe.concurrent('fix', () => {
  test('keeps the claim of an object whose cleanup it skips, and journals the rest', async () => {
    const { meta, widget, grant, fix, journalled } = await stage(plane, 'exposed');
    const [owner] = await plane.create(widget('w'), ...grant());
    const { claim } = await boundClaim(meta('data', ownedBy(owner)));
    const [settings] = await plane.create(configMap(meta('settings', ownedBy(owner))));
    await plane.delete(owner);
    expect(
      inImpact((await fix(owner, '--force', '--allow-data-loss', '--dry-run')).report, 'data-destroyed'),
    ).toContain('data');

    const result = await fix(owner, '--force');
    expect(outcomeOf(result)).toEqual([0, 'detach', 'release']);
    expect(result.stderr).toMatch(/Impact\n +cleanup skipped +Widget.*Detach/s);
    expect(inImpact(result.report, 'deleted')).toEqual(['w', 'settings']);
    await eventually(async () => !(await plane.get(settings)));
    expect(await isAlive(claim)).toBe(true);
    expect((await journalled()).map(({ metadata }) => metadata.name)).toEqual(['settings', 'w']);
  });

  test('releases nothing that would take a protected dependent along', async () => {
    const { meta, widget, grant, fix, env, ns } = await stage(plane, 'shielded');
    const [owner] = await plane.create(widget('w'), ...grant());
    await plane.create(configMap(meta('kept', { ...ownedBy(owner), ...PROTECTED })));
    await plane.delete(owner);
    const result = await fix(owner, '--force', '--allow-data-loss');
    expect([...outcomeOf(result), causesOf(result)[0]]).toEqual([1, 'would-destroy']);
    const plan = await planFix(plane.client, 'widgets.shielded.test/w', { env, namespace: ns, force: true });
    expect(await plan.execute()).toMatchObject({ finished: false, steps: [] });
    expect(await plane.get(owner)).toBeDefined();
  });

  test('leaves the dead webhook that stands between a namespace and its protected claim', async () => {
    const { ns, meta, fix, journalled } = await stage(plane);
    const { claim } = await boundClaim(meta('data', PROTECTED));
    const rules = [
      { apiGroups: [''], apiVersions: ['*'], resources: ['persistentvolumeclaims'], operations: ['DELETE'] },
    ];
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': ns } };
    const clientConfig = { service: { namespace: 'nowhere', name: 'dead' } };
    await plane.create(webhookConfiguration(`dead.${ns}.test`, { clientConfig, rules, namespaceSelector }));
    await eventually(() =>
      expect(
        plane.client.delete(builtin.claim, { ...meta('data'), uid: claim.metadata.uid }, { dryRun: true }),
      ).rejects.toThrow(/failed calling/),
    );
    await plane.delete(await plane.get(namespace(ns)));
    const refused = await fix(namespace(ns));
    expect([...outcomeOf(refused), causesOf(refused)[0]]).toEqual([1, 'would-destroy']);
    expect(await isAlive(claim)).toBe(true);

    await plane.kubectl(['label', 'pvc/data', '-n', ns, 'unmoor.dev/protect-']);
    const { code, report } = await fix(namespace(ns));
    expect([code, inImpact(report, 'data-destroyed')]).toEqual([0, [`${ns}-data`, 'data']]);
    expect((await journalled()).map(({ metadata }) => metadata.name)).toEqual(
      expect.arrayContaining([`${ns}-data`, 'data']),
    );
  });

  test('leaves the finished Pod that holds a protected claim', async () => {
    const { meta, fix } = await stage(plane);
    const { claim } = await boundClaim(meta('data', PROTECTED));
    const [user] = await plane.create(
      pod(meta('job'), { volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'data' } }] }),
    );
    await node.finish(user.metadata);
    await plane.delete(claim);
    const result = await fix(claim);
    expect([...outcomeOf(result), ...causesOf(result)]).toEqual([1, 'would-destroy', 'in-use']);
    expect(await isAlive(user)).toBe(true);
  });

  test('does not start a stopped controller that would prune', async () => {
    const [{ meta, fix }, prod] = [await stage(plane), await stage(plane)];
    const { claim } = await boundClaim(prod.meta('data'));
    const [controller] = await plane.create(deployment(meta('kustomize-controller'), { replicas: 0 }));
    const apps = await kustomization(meta('apps'), claim);
    await plane.delete(apps);
    const result = await fix(apps);
    expect([...outcomeOf(result), ...causesOf(result)]).toEqual([1, 'would-destroy', 'controller-down']);
    expect(inImpact(result.report, 'data-destroyed')).toContain('data');
    expect((await plane.get(controller)).spec.replicas).toBe(0);
    await plane.delete(controller);
  });

  test('keeps the Applications of an ApplicationSet, and says that a reinstall prunes', async () => {
    const [{ ns, meta, fix, json }, prod] = [await stage(plane), await stage(plane)];
    const [workload] = await plane.create(deployment(prod.meta('shop'), { replicas: 0 }));
    const finalizers = ['resources-finalizer.argocd.argoproj.io'];
    const argo = (kind, metadata, spec) => ({
      apiVersion: 'argoproj.io/v1',
      kind,
      metadata: { ...metadata, finalizers },
      spec,
    });
    const [set] = await plane.create(
      argo('ApplicationSet', meta('all'), { syncPolicy: { applicationsSync: 'create-only' } }),
    );
    const application = await withStatus(
      argo('Application', meta('shop', ownedBy(set)), { destination: { server: 'https://kubernetes.default.svc' } }),
      { resources: [{ group: 'apps', kind: 'Deployment', namespace: prod.ns, name: workload.metadata.name }] },
    );
    await plane.delete(set);
    expect(outcomeOf(await fix(set, '--force'))).toEqual([1]);
    expect(outcomeOf(await fix(set, '--finalizer', finalizers[0]))).toEqual([0, 'detach', 'release']);
    expect(await isAlive(application)).toBe(true);

    await plane.delete(await plane.get(namespace(ns)));
    const [{ remedies }] = (await json(['why', `ns/${ns}`])).report.findings;
    expect(remedies.map(({ summary }) => /prune/.test(summary))).toEqual([false, true]);
    expect(remedies[1].summary).toMatch(/^Install/);
    expect(remedies[1].impact).toContainEqual(
      expect.objectContaining({ effect: 'deleted', object: expect.objectContaining({ kind: 'Deployment' }) }),
    );
  });

  test('the library does not call an interrupted rescue finished', async () => {
    const { ns, widget, env, proxied, target } = await stage(plane, 'rescued');
    const [object] = await plane.create(widget('w'));
    await plane.delete(object);
    let first;
    const onRequest = ({ verb, writes }) =>
      verb === 'create' && writes && first.child.kill('SIGKILL') ? { status: 503 } : undefined;
    await proxied({ onRequest }, (env) => {
      first = spawnUnmoor(['fix', ...target(object), '--keep', '--yes'], { env });
      return first.finished;
    });
    const plan = (options) => planFix(plane.client, 'widgets.rescued.test/w', { env, namespace: ns, ...options });
    await expect(plan()).rejects.toThrow(/cut short/);
    expect(await (await plan({ keep: true })).execute()).toMatchObject({ finished: true });
    expect(await isAlive(object)).toBe(true);
  });
});

describe.concurrent('delete', () => {
  test('refuses a namespace whose GitOps object would prune elsewhere', async (context) => {
    const [{ ns, meta, remove }, prod] = [await site(plane, context), await site(plane, context)];
    await kustomization(meta('apps'), (await boundClaim(prod.meta('data'))).claim);
    const refused = await remove([`ns/${ns}`, '--abandon']);
    expect(refused).toMatchObject({ code: 1, causes: ['would-destroy'], writes: [] });
    expect(inImpact(refused, 'data-destroyed')).toEqual([`${prod.ns}-data`, 'data']);
    for (const args of [[`ns/${ns}`, '--allow-data-loss'], ['kustomization/apps']]) {
      const planned = await remove([...args, '--abandon'], { flags: ['--dry-run'] });
      expect([planned.code, inImpact(planned, 'data-destroyed')]).toEqual([0, [`${prod.ns}-data`, 'data']]);
    }
  });

  test('shows the stored snapshot that goes with a namespace, and the cleanups that go with a CRD', async (context) => {
    const { ns, meta, remove } = await site(plane, context);
    const apiVersion = 'snapshot.storage.k8s.io/v1';
    await plane.create(
      { apiVersion, kind: 'VolumeSnapshot', metadata: meta('nightly') },
      {
        apiVersion,
        kind: 'VolumeSnapshotContent',
        metadata: { name: 'stored' },
        spec: { deletionPolicy: 'Delete', volumeSnapshotRef: meta('nightly') },
      },
      (await stage(plane, 'defined')).widget('w'),
    );
    const preview = (target) => remove([target], { flags: ['--dry-run'] });
    expect(inImpact(await preview(`ns/${ns}`), 'data-destroyed')).toEqual(['stored', 'nightly']);
    expect(inImpact(await preview('crd/widgets.defined.test'), 'cleanup-runs')).toEqual(['w']);
  });

  test('names the workload that loses its ConfigMap', async (context) => {
    const { meta, remove } = await site(plane, context);
    await plane.create(
      configMap(meta('settings')),
      deployment(meta('web'), { volumes: [{ name: 'v', configMap: { name: 'settings' } }] }),
    );
    const result = await remove(['cm/settings']);
    expect([result.code, inImpact(result, 'left-broken')]).toEqual([0, ['web']]);
  });

  test('with --retain-volumes is undone by restore, data included', async (context) => {
    const { meta, remove, run } = await site(plane, context);
    const { claim, volume } = await boundClaim(meta('data'));
    const result = await remove(['pvc/data', '--retain-volumes']);
    expect(result).toMatchObject({
      code: 0,
      writes: [`patch persistentvolumes/${volume.metadata.name}`, 'delete persistentvolumeclaims/data'],
    });
    expect(result.impact).toMatchObject([
      { effect: 'deleted', restorable: true, reason: expect.stringMatching(/retained.*10Gi/) },
    ]);
    expect((await run(['restore', '--yes'])).code).toBe(0);
    expect(await plane.get(claim)).toMatchObject({
      spec: { volumeName: volume.metadata.name },
      status: { phase: 'Bound' },
    });
    expect(await plane.get(volume)).toMatchObject({
      metadata: { uid: volume.metadata.uid },
      spec: { persistentVolumeReclaimPolicy: 'Delete' },
    });
  });

  test('run again, leaves a dependent that someone has detached since', async (context) => {
    const { meta, remove, left } = await site(plane, context);
    const [owner] = await plane.create(configMap(meta('owner')));
    const [kept, other] = await plane.create(...['kept', 'other'].map((name) => secret(meta(name, ownedBy(owner)))));
    const onRequest = ({ writes }) => (writes ? { status: 403 } : 'pass');
    const first = await remove(['cm/owner'], { onRequest });
    expect([first.code, first.run]).toEqual([1, expect.any(String)]);
    const body = { metadata: { ownerReferences: null } };
    await plane.client.patch(builtin.secret, kept.metadata, { type: 'merge', body });
    const { code } = await remove(['cm/owner']);
    expect([code, await left(owner, kept, other)]).toEqual([0, ['kept']]);
  });

  test.for(['named', 'a dependent'])(
    'keeps the dependents of an object with the finalizer orphan that is %s',
    async (how, context) => {
      const { meta, remove, left } = await site(plane, context);
      const [top] = await plane.create(configMap(meta('top')));
      const [keeper] = await plane.create(configMap(meta('keeper', { ...ownedBy(top), finalizers: ['orphan'] })));
      const [kept] = await plane.create(secret(meta('kept', ownedBy(keeper))));
      const { code } = await remove([how === 'named' ? 'cm/keeper' : 'cm/top']);
      expect([code, await left(keeper, kept)]).toEqual([0, ['kept']]);
      expect((await plane.get(kept)).metadata.ownerReferences).toBeUndefined();
    },
  );

  test("takes a ServiceAccount's token, and no Secret that only has its annotations", async (context) => {
    const [{ meta, remove, left }, other] = [await site(plane, context), await site(plane, context)];
    const [account] = await plane.create(serviceAccount(meta('app')));
    const annotations = {
      'kubernetes.io/service-account.name': 'app',
      'kubernetes.io/service-account.uid': account.metadata.uid,
    };
    const secrets = await plane.create(
      { ...secret(meta('token', { annotations })), type: 'kubernetes.io/service-account-token' },
      secret(meta('near', { annotations })),
      secret(other.meta('far', { annotations })),
    );
    const result = await remove(['sa/app']);
    expect([inImpact(result, 'deleted'), await left(...secrets)]).toEqual([
      ['app', 'token'],
      ['near', 'far'],
    ]);
  });
});

describe.concurrent('a CRD that arrives after the dependents of its kind', () => {
  const lostOwner = (group) => ({
    ownerReferences: [{ apiVersion: `${group}/v1`, kind: 'Relic', name: 'old', uid: 'old' }],
  });

  test('is not applied unasked', async (context) => {
    const { meta, run } = await site(plane, context);
    await plane.create(configMap(meta('dependent', lostOwner('applied.test'))));
    const stdin = JSON.stringify(crd('applied.test', 'Relic'));
    const { code, stdout, stderr } = await run(['apply', '-f', '-'], { stdin });
    expect([code, stdout + stderr]).toEqual([2, expect.stringMatching(/deleted +ConfigMap \S+dependent/)]);
    expect(await plane.client.get(builtin.crd, { name: 'relics.applied.test' })).toBeUndefined();
  });

  test('is not restored over a protected one', async (context) => {
    const { meta, run, journal } = await site(plane, context);
    // Straight into the journal, since the collector would remember a CRD that had just been deleted.
    const definition = crd('restored.test', 'Relic');
    const { uid } = (await plane.get(namespace('kube-system'))).metadata;
    const writer = journal.startRun('delete', { server: plane.server, uid });
    await writer.save('delete', builtin.crd, { ...definition, metadata: { ...definition.metadata, uid: 'saved' } });
    await writer.close();
    await plane.create(configMap(meta('dependent', { ...PROTECTED, ...lostOwner('restored.test') })));
    const result = await run(['restore', '--yes', '-o', 'json']);
    expect([result.code, inImpact(result.json(), 'deleted')]).toEqual([1, ['dependent']]);
    expect(await plane.client.get(builtin.crd, definition.metadata)).toBeUndefined();
  });
});
