import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { CLEANUP_ANNOTATION, encodeCleanupStatuses, encodeHolder, holdKey } from '../../src/model/conventions.ts';
import { refOf } from '../../src/model/ref.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startNode } from '../../src/testing/node/node.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
import { targetOf } from '../support/cli.ts';
import { clinic, essence } from '../support/diagnosis.ts';
import {
  binding,
  configMap,
  crd,
  deployment,
  instanceOf,
  namespace,
  ownerReference,
  role,
  serviceAccount,
} from '../support/manifests.ts';
import { IN_ANNOTATIONS, IN_CONTAINER, IN_FIELDS, IN_TEXT, MARK } from '../support/planted.ts';

let plane;
let node;
let unmoor;

beforeAll(async () => {
  plane = await startControlPlane();
  const crashing = async ({ log }) => {
    log('{"level":"error","msg":"unable to start manager","error":"bad flag --region"}');
    throw new Error('exit');
  };
  node = await startNode(plane, { controllers: { crashing } });
  unmoor = clinic(plane);
});

afterAll(async () => {
  await node?.stop();
  await plane?.stop();
});

/** A kind, its operator and one instance. No name links the operator to the finalizer, and the catalogue knows neither. */
async function stage(
  kind,
  { operator = {}, spec = {}, metadata = {}, name = `steward${[...kind].reverse().join('').toLowerCase()}` } = {},
) {
  const id = kind.toLowerCase();
  const [definition] = await plane.create(crd(`${id}.test`, kind), namespace(id));
  const installed = operator && (await unmoor.installOperator(name, definition, operator));
  const [object] = await plane.create(
    instanceOf(definition, { namespace: id, name: 'one', finalizers: [`${id}.test/tidy`], ...metadata }, spec),
  );
  return { ...installed, definition, object, why: ['why', ...targetOf(object)] };
}

function warning(object, message) {
  const metadata = { namespace: object.metadata.namespace, generateName: 'event-' };
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata,
    involvedObject: refOf(object),
    type: 'Warning',
    reason: 'Failed',
    message,
    lastTimestamp: new Date().toISOString(),
  };
}

function lease(metadata, holder, age) {
  const renewTime = new Date(Date.now() - age).toISOString().replace('Z', '000Z');
  return {
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata,
    spec: { holderIdentity: `${holder}_1`, leaseDurationSeconds: 600, renewTime },
  };
}

const logLine = (level, fields) => JSON.stringify({ level, ts: Date.now() / 1000, name: 'one', ...fields });

describe.concurrent('a finalizer whose controller is absent', () => {
  it('is controller-gone, and can be forced, when a binding has outlived its account', async () => {
    const { object, workload, account, why } = await stage('Kite', { spec: { bucketArn: 'arn:aws:s3:::kites' } });
    await plane.delete(workload, account, object);
    const report = await unmoor.expectCauses(why, ['controller-gone']);
    expect(report.code).toBe(1);
    expect(report.findings[0]).toMatchObject({
      confidence: 'likely',
      finalizer: 'kite.test/tidy',
      culprit: { kind: 'ServiceAccount' },
    });
    expect(report.findings[0].remedies.at(-1)).toMatchObject({
      command: 'unmoor fix kites.kite.test/one -n kite --force',
      leaks: expect.arrayContaining(['one: spec.bucketArn = arn:aws:s3:::kites']),
    });
    expect(essence(await unmoor.replay(why))).toEqual(essence(report));
  });

  it('is not for --force when only the Deployment is gone, since the account may be in use elsewhere', async () => {
    const { object, workload, why } = await stage('Drum');
    await plane.delete(workload, object);
    const { findings } = await unmoor.expectCauses(why, ['controller-gone']);
    expect(findings[0].remedies.at(-1).command).toBe(
      'unmoor fix drums.drum.test/one -n drum --finalizer drum.test/tidy',
    );
  });

  it('is not for --force while a client outside the cluster watches the kind', async () => {
    const { object, workload, account, why } = await stage('Fife');
    await plane.delete(workload, account, object);
    const remedyOf = ({ findings }) => findings[0].remedies.at(-1).command;
    const stop = new AbortController();
    const resource = await plane.resourceOf(object);
    // Two, since the collector may or may not have found so new a kind.
    const watches = [0, 1].map(async () => {
      for await (const _ of plane.client.watch(resource, { resourceVersion: '0', signal: stop.signal }));
    });
    const watched = await eventually(async () => {
      const report = await unmoor.report(why);
      expect(report.findings[0].evidence[0].source).toBe('metrics');
      return report;
    });
    expect([watched.findings[0].confidence, remedyOf(watched)]).toEqual([
      'possible',
      expect.stringContaining('--finalizer'),
    ]);
    expect(essence(await unmoor.replay(why))).toEqual(essence(watched));

    const proxy = await startProxy(plane, {
      onRequest: ({ path }) => (path === '/metrics' ? { status: 403 } : 'pass'),
    });
    const blind = await unmoor.report(why, proxy.kubeconfig).finally(proxy.stop);
    expect([remedyOf(blind), blind.gaps]).toEqual([expect.stringContaining('--force'), []]);

    stop.abort();
    await Promise.allSettled(watches);
    await eventually(async () => expect(remedyOf(await unmoor.report(why))).toContain('--force'));
  });

  it('is unknown when nothing shows that a controller ever ran here', async () => {
    const { object, why } = await stage('Harp', { operator: false });
    await plane.delete(object);
    await unmoor.expectCauses(why, ['unknown']);
  });

  it('is not gone while a controller outside the cluster renews its Lease', async () => {
    const { object, workload, why } = await stage('Oboe');
    await plane.create(lease({ namespace: 'default', name: 'oboe-leader' }, 'laptop', 0));
    await plane.delete(workload, object);
    await unmoor.expectCauses([...why, '--stuck-after', '0'], ['unknown']);
  });

  it('is not gone when the controller was reinstalled in another namespace', async () => {
    const { object, workload, account, definition, why } = await stage('Lute');
    await plane.delete(workload, account);
    const again = await unmoor.installOperator('successor', definition);
    await plane.delete(object);
    const { findings } = await unmoor.expectCauses([...why, '--stuck-after', '0'], ['unknown']);
    expect(findings[0].culprit.uid).toBe(again.workload.metadata.uid);
  });

  it('is not gone when it was reinstalled as a cluster administrator', async () => {
    const { object, workload, account, why } = await stage('Viola', { name: 'viola-operator' });
    const home = { namespace: 'viola', name: 'viola-operator' };
    const admin = binding({ name: 'viola-admin' }, role({ name: 'cluster-admin' }, []), {
      kind: 'ServiceAccount',
      ...home,
    });
    await plane.create(serviceAccount(home), admin, deployment(home, { serviceAccountName: home.name }));
    await plane.delete(workload, account, object);
    await unmoor.expectCauses(why, ['in-progress']);
  });

  it('tells the removed operator of a shared kind from the one that still runs', async () => {
    const { object, definition, workload, account, why } = await stage('Raft', {
      name: 'backup-agent',
      metadata: { finalizers: ['backup-agent.vendor.test/tidy'] },
    });
    await unmoor.installOperator('hull-painter', definition);
    await plane.delete(workload, account, object);
    const { findings } = await unmoor.expectCauses(why, ['controller-gone']);
    // The other one may edit the kind too, and nothing shows that it has not taken the finalizer over.
    expect(findings[0]).toMatchObject({ confidence: 'possible', culprit: { name: 'backup-agent' } });
    expect(findings[0].evidence[0].text).toContain('hull-painter');
  });

  it('ignores the stale binding of some other writer of a built-in kind', async () => {
    const rights = role({ name: 'old-pipeline' }, [{ apiGroups: [''], resources: ['configmaps'], verbs: ['*'] }]);
    await plane.create(
      rights,
      binding({ name: 'old-pipeline' }, rights, { kind: 'ServiceAccount', namespace: 'gone', name: 'runner' }),
    );
    const [object] = await plane.create(configMap({ name: 'held', finalizers: ['elsewhere.test/tidy'] }));
    await plane.delete(object);
    await unmoor.expectCauses(['why', ...targetOf(object)], ['unknown']);
  });

  it('is controller-down when scaled to zero, with the command that brings it back', async () => {
    const { object, workload, why } = await stage('Bell', { operator: { replicas: 0 } });
    await plane.delete(object);
    const { findings } = await unmoor.expectCauses(why, ['controller-down']);
    expect(findings[0]).toMatchObject({
      culprit: refOf(workload),
      remedies: [{ command: 'unmoor fix bells.bell.test/one -n bell' }],
    });
  });

  it('is controller-down when crashing, with its last words', async () => {
    const { object, why } = await stage('Gong', { operator: { image: 'crashing' } });
    await plane.delete(object);
    await eventually(async () =>
      expect(JSON.stringify((await unmoor.report(why)).findings)).toMatch(
        /controller-down.*CrashLoopBackOff.*bad flag --region/,
      ),
    );
  });

  it('is controller-down when its Pod is ready but nobody renews its Lease', async () => {
    const { object, pod, why } = await stage('Horn');
    await plane.create(
      lease({ namespace: pod.metadata.namespace, name: '1a2b3c.vendor.test' }, pod.metadata.name, 3_600_000),
    );
    await plane.delete(object);
    await eventually(async () => expect((await unmoor.report(why)).findings[0].summary).toContain('no live leader'));
  });

  it('is controller-forbidden when its binding was deleted', async () => {
    const { object, binding, workload, why } = await stage('Tuba');
    await plane.delete(binding, object);
    const report = await unmoor.expectCauses(why, ['controller-forbidden']);
    expect(report.findings[0].culprit).toEqual(refOf(workload));
    expect(essence(await unmoor.replay(why))).toEqual(essence(report));
  });

  it('calls a role unbound only when the bindings could be read', async () => {
    const { object, binding, why } = await stage('Bassoon');
    const proxy = await startProxy(plane, {
      onRequest: ({ resource }) => (resource?.startsWith('clusterrolebindings') ? { status: 403 } : 'pass'),
    });
    await plane.delete(object);
    const blind = await unmoor.report(why, proxy.kubeconfig).finally(proxy.stop);
    expect(blind.gaps.map(({ resource }) => resource)).toEqual(['clusterrolebindings.rbac.authorization.k8s.io']);
    expect(JSON.stringify(blind.findings)).not.toContain('bound to nobody');
    await plane.delete(binding);
    expect(JSON.stringify(await unmoor.expectCauses(why, ['controller-forbidden']))).toContain('bound to nobody');
  });

  it('does not take an application with a similar name for the controller', async () => {
    const { object, why } = await stage('Flute', { operator: false });
    const home = { namespace: 'flute', name: 'flute-shop' };
    await plane.create(serviceAccount(home), deployment(home, { serviceAccountName: home.name, replicas: 0 }));
    await plane.delete(object);
    await unmoor.expectCauses(why, ['unknown']);
  });
});

describe.concurrent('a finalizer whose controller runs', () => {
  it('is in progress, and no problem, while young; and unknown once old', async () => {
    const { object, why } = await stage('Sled');
    await plane.delete(object);
    expect((await unmoor.expectCauses(why, ['in-progress'])).code).toBe(0);
    expect(await unmoor.report(['scan', '-n', 'sled'])).toMatchObject({ findings: [], code: 0 });
    await unmoor.expectCauses(['scan', '-n', 'sled', '--stuck-after', '0'], ['unknown']);
  });

  it('stays in progress past the threshold while the controller reports work', async () => {
    const { object, pod } = await stage('Cart');
    await plane.delete(object);
    await node.log(pod.metadata, logLine('info', { msg: 'waiting for the load balancer to drain', namespace: 'cart' }));
    expect((await unmoor.expectCauses(['scan', '-n', 'cart', '--stuck-after', '0'], ['in-progress'])).code).toBe(0);
  });

  it('is cleanup-failing on an error in the log, which is quoted without its credentials', async () => {
    const { object, pod, why } = await stage('Tram');
    await plane.delete(object);
    await node.log(
      pod.metadata,
      logLine('error', {
        msg: 'Reconciler error',
        namespace: 'tram',
        error: 'dial postgres://admin:hunter2@db: ResourceGroup "one" not found',
      }),
    );
    const report = await unmoor.expectCauses(why, ['cleanup-failing']);
    expect(report.findings[0].summary).toContain('ResourceGroup "one" not found');
    expect(JSON.stringify(report)).not.toContain('hunter2');
    expect(essence(await unmoor.replay(why))).toEqual(essence(report));
  });

  it('lets no planted secret into a report, a plan, a snapshot or a request', async () => {
    const { object, pod, why } = await stage('Safe', {
      operator: { env: IN_CONTAINER.env },
      spec: IN_FIELDS,
      metadata: { annotations: IN_ANNOTATIONS },
    });
    await plane.delete(object);
    const conditions = IN_TEXT.map((message, index) => ({ type: `Deleting${index}`, status: 'False', message }));
    await unmoor.setStatus(object, { ...IN_FIELDS, conditions });
    await Promise.all(IN_TEXT.map((text) => plane.create(warning(object, text))));
    for (const error of IN_TEXT)
      await node.log(pod.metadata, logLine('error', { msg: 'failed', namespace: 'safe', error, config: IN_FIELDS }));
    await unmoor.expectCauses(why, ['cleanup-failing']);

    const proxy = await startProxy(plane);
    const file = join(plane.directory, 'planted.json');
    const commands = [
      ...['text', 'json', 'html', 'mermaid'].map((format) => [...why, '-o', format]),
      ['fix', ...targetOf(object), '--finalizer', 'safe.test/tidy', '--dry-run'],
      ['snapshot', file, '-n', 'safe'],
    ];
    const results = await Promise.all(commands.map((args) => unmoor.run(args, proxy.kubeconfig)));
    await proxy.stop();
    const snapshot = readFileSync(file, 'utf8');
    expect(results.map(({ stdout, stderr }) => /Safe|Recorded/.test(stdout + stderr))).not.toContain(false);
    expect(JSON.parse(snapshot).answers.flatMap(({ records = [] }) => records).length).toBeGreaterThanOrEqual(
      IN_TEXT.length,
    );
    expect(JSON.stringify([results, proxy.calls, snapshot])).not.toMatch(MARK);
  });

  it('does not blame errors from before the deletion, conflicts, or those of a namesake', async () => {
    const { object, pod, why } = await stage('Ship');
    await plane.delete(object);
    await node.log(pod.metadata, logLine('error', { ts: 1.6e9, msg: 'DNS lookup failed', namespace: 'ship' }));
    await node.log(pod.metadata, logLine('error', { msg: 'quota exceeded', namespace: 'other' }));
    await node.log(pod.metadata, logLine('error', { msg: 'update: the object has been modified', namespace: 'ship' }));
    await unmoor.expectCauses([...why, '--stuck-after', '0'], ['unknown']);
  });

  it('is controller-forbidden when an Event says that another right is missing', async () => {
    const { object, why } = await stage('Bike');
    await plane.delete(object);
    await plane.create(
      warning(object, 'secrets "k" is forbidden: User "system:serviceaccount:a:b" cannot get resource "secrets"'),
    );
    await unmoor.expectCauses(why, ['controller-forbidden']);
  });

  it('is dependency-missing through an intermediate object, with no complaint at all', async () => {
    const { object, why } = await stage('Dock', { spec: { harbourRef: { name: 'north' } } });
    const [harbours] = await plane.create(crd('dock.test', 'Harbour'));
    await plane.create(
      instanceOf(
        harbours,
        { namespace: 'dock', name: 'north' },
        { credentialsSecretRef: { name: 'keys' }, extraSecretRef: { name: 'a', optional: true } },
      ),
    );
    await plane.delete(object);
    const { findings } = await unmoor.expectCauses(why, ['dependency-missing']);
    expect(findings[0].culprit).toEqual({ apiVersion: 'v1', kind: 'Secret', namespace: 'dock', name: 'keys' });
  });

  it('is dependency-missing for certain when an Event names the object, until that is back', async () => {
    const { object, why } = await stage('Pier');
    await plane.delete(object);
    await plane.create(warning(object, 'cannot load settings: configmaps "tides" not found'));
    const { findings } = await unmoor.expectCauses(why, ['dependency-missing']);
    expect(findings[0]).toMatchObject({ confidence: 'certain', culprit: { kind: 'ConfigMap', name: 'tides' } });
    await plane.create(configMap({ namespace: 'pier', name: 'tides' }));
    await unmoor.expectCauses(why, ['cleanup-failing']);
  });

  it("reads the runtime's own account of a refusal", async () => {
    const annotations = {
      [CLEANUP_ANNOTATION]: encodeCleanupStatuses({ 'buoy.test/tidy': { state: 'refused', message: 'still moored' } }),
    };
    const { object, why } = await stage('Buoy', { metadata: { annotations } });
    await plane.delete(object);
    const { findings } = await unmoor.expectCauses(why, ['cleanup-failing']);
    expect(findings[0].summary).toMatch(/refuses.*still moored/);
    expect(findings[0].remedies[0].command).toContain('--keep');
  });

  it('follows a parent to the child that it has deleted and waits for', async () => {
    const { object, why } = await stage('Mast');
    const [child] = await plane.create(
      configMap({
        namespace: 'mast',
        name: 'sail',
        finalizers: ['nobody.test/x'],
        ownerReferences: [ownerReference(object)],
      }),
    );
    await plane.delete(object, child);
    const { findings } = await unmoor.expectCauses(why, ['unknown']);
    expect(findings[0]).toMatchObject({ object: refOf(child), chain: [refOf(object)] });
  });
});

describe.concurrent('a hold', () => {
  it('is in-use while its holder lives, and can be freed once that is gone', async () => {
    const [holder] = await plane.create(configMap({ name: 'holder' }));
    const key = holdKey(holder.metadata.uid);
    const [held] = await plane.create(
      configMap({ name: 'kept', finalizers: [key], annotations: { [key]: encodeHolder(refOf(holder)) } }),
    );
    await plane.delete(held);
    const why = ['why', ...targetOf(held)];
    expect((await unmoor.expectCauses(why, ['in-use'])).findings[0].culprit).toEqual(refOf(holder));
    await plane.delete(holder);
    expect((await unmoor.expectCauses(why, ['in-use'])).findings[0].remedies[0].command).toBe(
      'unmoor fix configmap/kept -n default',
    );
  });
});

describe.concurrent('chains', () => {
  it('lead from a CRD through its instances to their controller', async () => {
    const { definition, object } = await stage('Keel', { operator: { replicas: 0 } });
    await plane.create(
      instanceOf(definition, { ...object.metadata, name: 'two', uid: undefined, resourceVersion: undefined }),
    );
    await plane.delete(definition);
    const { findings } = await unmoor.expectCauses(['why', 'crd', definition.metadata.name], ['controller-down']);
    expect(findings[0]).toMatchObject({ count: 2, chain: [{ kind: 'CustomResourceDefinition' }] });
  });

  it('show a namespace that took its own controller down with it', async () => {
    const { definition, namespace: home } = await stage('Helm');
    await plane.create(
      ...['a', 'b', 'c'].map((name) =>
        instanceOf(definition, { namespace: home.metadata.name, name, finalizers: ['helm.test/tidy'] }),
      ),
    );
    await plane.delete(home);
    const why = ['why', `ns/${home.metadata.name}`];
    const { findings } = await unmoor.expectCauses(why, ['controller-gone']);
    expect(findings[0]).toMatchObject({
      count: 3,
      summary: expect.stringContaining(`lived in namespace ${home.metadata.name}`),
    });

    const proxy = await startProxy(plane);
    await unmoor.run(why, proxy.kubeconfig).finally(() => proxy.stop());
    const wide = proxy.calls.filter(({ verb, namespace }) => verb === 'list' && namespace !== home.metadata.name);
    const aboutControllers =
      /^(apiservices|clusterrole(binding)?s|customresourcedefinitions|namespaces|deployments|(daemon|stateful|replica)sets|(cron)?jobs|replicationcontrollers|pods|leases|\w+webhookconfigurations)\b/;
    expect(wide.length).toBeGreaterThan(0);
    expect(wide.map(({ resource }) => resource).filter((resource) => !aboutControllers.test(resource))).toEqual([]);
    expect(proxy.calls.filter(({ writes }) => writes)).toEqual([]);
  });
});
