// What only a real server can show of `why`. The rules have their case tables in src/diagnose.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { builtin } from '../../src/model/builtins.ts';
import { refOf } from '../../src/model/ref.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startNode } from '../../src/testing/node/node.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
import { startWebhook } from '../../src/testing/webhook.ts';
import { unmoor as command, targetOf } from '../support/cli.ts';
import { commandsOn, essence } from '../support/diagnosis.ts';
import {
  binding,
  claim,
  configMap,
  crd,
  instanceOf,
  namespace,
  ownerReference,
  pod,
  role,
  service,
  warning,
  webhookConfiguration,
} from '../support/manifests.ts';
import { eventualRejection } from '../support/rejection.ts';
import { auditFlags, describeOrigins } from './origins.ts';

let plane;
let node;
let unmoor;
const running = [];

/** It is defined before the garbage collector starts, so that the collector knows it. */
const BACKUP = crd('backups.test', 'Backup');

beforeAll(async () => {
  plane = await startControlPlane({ controllerManager: false, flags: { apiServer: auditFlags() } });
  await plane.create(BACKUP);
  const crashing = async ({ log }) => {
    log('{"level":"error","msg":"unable to start manager","error":"bad flag --region"}');
    throw new Error('exit');
  };
  [node] = await Promise.all([startNode(plane, { controllers: { crashing } }), plane.startControllerManager()]);
  running.push(node);
  unmoor = commandsOn(plane);
});

afterAll(async () => {
  for (const part of running) await part.stop();
  await plane?.stop();
});

const until = (object, check) => eventually(async () => Boolean(check(await plane.get(object))));
const isRunning = (object) => object.status.phase === 'Running';
const mounting = (claimName) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });
const blocking = (owner) => [ownerReference(owner, { blockOwnerDeletion: true })];
const logLine = (level, fields) => JSON.stringify({ level, ts: Date.now() / 1000, name: 'one', ...fields });
const DRY_RUN = { dryRun: true };
const FOREGROUND = { propagation: 'Foreground' };

const anyVersion = ({ metadata }) => ({ ...metadata, resourceVersion: undefined });
const patch = async (object, body, options?) =>
  plane.client.patch(await plane.resourceOf(object), anyVersion(object), { type: 'merge', body }, options);
const remove = async (object, options?) =>
  plane.client.delete(await plane.resourceOf(object), anyVersion(object), options);

/** Deletes a namespace, and waits until the namespace controller has met this trouble. */
async function jam(home, type = 'NamespaceDeletionContentFailure') {
  await plane.delete(home);
  await until(home, ({ status }) => status.conditions?.some((one) => one.type === type && one.status === 'True'));
}

/** A kind, its operator and one instance. No name links the operator to the finalizer, and the catalogue knows neither. */
async function stage(kind, { operator = {}, spec = {} } = {}) {
  const id = kind.toLowerCase();
  const [definition] = await plane.create(crd(`${id}.test`, kind), namespace(id));
  const installed = await unmoor.installOperator(`steward${[...id].reverse().join('')}`, definition, operator);
  const [object] = await plane.create(
    instanceOf(definition, { namespace: id, name: 'one', finalizers: [`${id}.test/tidy`] }, spec),
  );
  return { ...installed, definition, object, why: ['why', ...targetOf(object)] };
}

/** A webhook on one namespace, by default on its ConfigMaps. `backend` is a handler, or a Service. */
async function intercept(home, operation, backend, { mutating, ...rule } = {}) {
  const served = typeof backend === 'function' && (await startWebhook(backend));
  if (served) running.push(served);
  const [configuration] = await plane.create(
    webhookConfiguration(`${home}.hooks.test`, {
      mutating,
      clientConfig: served ? served.clientConfig : { service: backend },
      rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: [operation], ...rule }],
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': home } },
    }),
  );
  return refOf(configuration);
}

async function stuckIn(name) {
  const [, object] = await plane.create(
    namespace(name),
    configMap({ namespace: name, name: 'settings', finalizers: ['nobody.test/x'] }),
  );
  await plane.delete(object);
  return object;
}

describeOrigins(() => plane);

describe.concurrent('controllers', () => {
  test('is controller-gone, and can be forced, when a binding has outlived its account', async () => {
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

  test('is not for --force while a client outside the cluster watches the kind', async () => {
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

  test('is controller-down when crashing, with its last words', async () => {
    const { object, pod, why } = await stage('Gong', { operator: { image: 'crashing' } });
    await until(pod, ({ status }) => status.containerStatuses?.[0].lastState.terminated);
    await plane.delete(object);
    await eventually(async () =>
      expect(JSON.stringify((await unmoor.report(why)).findings)).toMatch(
        /controller-down.*CrashLoopBackOff.*bad flag --region/,
      ),
    );
  });

  test('is controller-forbidden when its binding was deleted', async () => {
    const { object, binding, workload, why } = await stage('Tuba');
    await plane.delete(binding, object);
    const report = await unmoor.expectCauses(why, ['controller-forbidden']);
    expect(report.findings[0].culprit).toEqual(refOf(workload));
    expect(essence(await unmoor.replay(why))).toEqual(essence(report));
  });

  test('is in progress, and no problem, while young or visibly at work', async () => {
    const { object, pod, why } = await stage('Sled');
    const impatient = ['scan', '-n', 'sled', '--stuck-after', '0'];
    await plane.delete(object);
    expect((await unmoor.expectCauses(why, ['in-progress'])).code).toBe(0);
    expect(await unmoor.report(['scan', '-n', 'sled'])).toMatchObject({ findings: [], code: 0 });
    await unmoor.expectCauses(impatient, ['unknown']);
    await node.log(pod.metadata, logLine('info', { msg: 'waiting for the load balancer to drain', namespace: 'sled' }));
    expect((await unmoor.expectCauses(impatient, ['in-progress'])).code).toBe(0);
  });

  test('is cleanup-failing on an error in the log, which is quoted without its credentials', async () => {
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

  test('is dependency-missing for certain when an Event names the object, until that is back', async () => {
    const { object, why } = await stage('Pier');
    await plane.delete(object);
    await plane.create(warning(object, 'cannot load settings: configmaps "tides" not found'));
    const { findings } = await unmoor.expectCauses(why, ['dependency-missing']);
    expect(findings[0]).toMatchObject({ confidence: 'certain', culprit: { kind: 'ConfigMap', name: 'tides' } });
    await plane.create(configMap({ namespace: 'pier', name: 'tides' }));
    await unmoor.expectCauses(why, ['in-progress']);
  });

  test('leads from a CRD through its instances to their controller', async () => {
    const { definition, object } = await stage('Keel', { operator: { replicas: 0 } });
    await plane.create(
      instanceOf(definition, { ...object.metadata, name: 'two', uid: undefined, resourceVersion: undefined }),
    );
    await plane.delete(definition);
    const { findings } = await unmoor.expectCauses(['why', 'crd', definition.metadata.name], ['controller-down']);
    expect(findings[0]).toMatchObject({ count: 2, chain: [{ kind: 'CustomResourceDefinition' }] });
  });

  test('shows a namespace that took its own controller down with it', async () => {
    const { definition, namespace: home } = await stage('Helm');
    await plane.create(
      ...['a', 'b', 'c'].map((name) =>
        instanceOf(definition, { namespace: home.metadata.name, name, finalizers: ['helm.test/tidy'] }),
      ),
    );
    await jam(home, 'NamespaceFinalizersRemaining');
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
      /^(apiservices|(cluster)?role(binding)?s|customresourcedefinitions|namespaces|deployments|(daemon|stateful|replica)sets|(cron)?jobs|replicationcontrollers|pods|leases|\w+webhookconfigurations)\b/;
    expect(wide.length).toBeGreaterThan(0);
    expect(wide.map(({ resource }) => resource).filter((resource) => !aboutControllers.test(resource))).toEqual([]);
    expect(proxy.calls.filter(({ writes }) => writes)).toEqual([]);
  });
});

describe.concurrent('storage and nodes', () => {
  test('leads from a namespace through a claim and its Pod to a dead node, and tells what will block next', async () => {
    const far = await startNode(plane, { name: 'far', schedule: false });
    running.push(far);
    const at = (name) => ({ namespace: 'db', name });
    const [home, data, user] = await plane.create(
      namespace('db'),
      claim(at('data')),
      pod(at('db-0'), { nodeName: 'far', ...mounting('data') }),
    );
    await unmoor.installOperator('archiver', { spec: { group: '', names: { plural: 'configmaps' } } }, { replicas: 0 });
    await plane.create(configMap({ ...at('next'), finalizers: ['archiver.test/tidy'] }));
    await until(user, isRunning);
    await far.setReachable(false);
    await plane.delete(home);
    await until(user, ({ metadata }) => metadata.deletionTimestamp);
    const report = await unmoor.expectCauses(['why', 'ns/db'], ['node-unreachable', 'controller-down']);
    expect(report.findings[0]).toMatchObject({
      object: refOf(user),
      culprit: { kind: 'Node', name: 'far' },
      chain: [refOf(home), refOf(data)],
    });
    expect(essence(await unmoor.replay(['why', 'ns/db']))).toEqual(essence(report));
  });

  test('names the Pod that keeps a claim, and offers to remove it only once it has finished', async () => {
    const at = (name) => ({ namespace: 'batch', name });
    const [, data, user] = await plane.create(
      namespace('batch'),
      claim(at('data')),
      pod(at('export'), { restartPolicy: 'Never', ...mounting('data') }),
    );
    await until(user, isRunning);
    await plane.delete(data);
    const why = ['why', 'pvc', 'data', '-n', 'batch'];
    expect((await unmoor.expectCauses(why, ['in-use'])).findings[0]).toMatchObject({
      culprit: refOf(user),
      remedies: [{ command: expect.stringContaining('--dry-run') }, { repair: { type: 'keep' } }],
    });
    await node.finish(user.metadata);
    await until(user, ({ status }) => status.phase === 'Succeeded');
    expect((await unmoor.expectCauses(why, ['in-use'])).findings[0].remedies[0].command).toBe(
      'unmoor fix persistentvolumeclaim/data -n batch',
    );
  });

  test('names the claim that keeps a volume (kubernetes-csi/external-provisioner#546)', async () => {
    const spec = {
      accessModes: ['ReadWriteOnce'],
      capacity: { storage: '1Gi' },
      storageClassName: 'own',
      hostPath: { path: '/data' },
    };
    const [volume, user] = await plane.create(
      { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'disk' }, spec },
      claim({ name: 'bound' }, { storageClassName: 'own', volumeName: 'disk' }),
    );
    await until(volume, ({ status }) => status.phase === 'Bound');
    await plane.delete(volume);
    expect((await unmoor.expectCauses(['why', 'pv/disk'], ['in-use'])).findings[0].culprit).toEqual(refOf(user));
  });

  test('finds nothing wrong with a namespace that has just been deleted', async () => {
    const [home] = await plane.create(namespace('fresh'), configMap({ namespace: 'fresh', name: 'a' }));
    await plane.delete(home);
    const { code, stdout, stderr } = await unmoor.run(['why', 'ns/fresh']);
    // On a slow machine it may be gone already.
    expect([code, stdout + stderr]).toEqual(
      code === 0 ? [0, expect.stringContaining('under way')] : [2, expect.stringContaining('does not exist')],
    );
  });
});

describe.concurrent('admission', () => {
  test('blames a webhook on DELETE that was served from the namespace being deleted, and offers to remove it (opendatahub-io/opendatahub-operator#3808)', async () => {
    const [home, object] = await plane.create(
      namespace('undeletable'),
      configMap({ namespace: 'undeletable', name: 'a' }),
    );
    const culprit = await intercept('undeletable', 'DELETE', { namespace: 'undeletable', name: 'hooks' });
    await eventualRejection(() => remove(object, DRY_RUN));
    await jam(home);
    expect((await unmoor.report(['why', 'ns/undeletable'])).findings).toMatchObject([
      {
        cause: 'webhook-blocking',
        confidence: 'certain',
        culprit,
        remedies: [{ command: 'unmoor fix namespace/undeletable' }],
      },
    ]);
  });

  test('blames a broken webhook on UPDATE, and never offers to remove it', async () => {
    const object = await stuckIn('frozen');
    await plane.create(service({ namespace: 'default', name: 'hooks' }));
    await intercept('frozen', 'UPDATE', { namespace: 'default', name: 'hooks' });
    const why = ['why', ...targetOf(object)];
    const report = await unmoor.expectCauses(why, ['webhook-blocking']);
    expect(report.findings[0].remedies.map(({ command }) => command)).toEqual([
      'kubectl describe service/hooks -n default',
    ]);
    expect(essence(await unmoor.replay(why))).toEqual(essence(report));
  });

  test('notices a webhook that puts the finalizer back, and changes nothing by asking', async () => {
    const object = await stuckIn('sticky');
    const putBack = [{ op: 'add', path: '/metadata/finalizers', value: ['nobody.test/x'] }];
    await intercept('sticky', 'UPDATE', () => ({ allowed: true, patch: putBack }), { mutating: true });
    const before = await plane.get(object);
    const { findings } = await unmoor.expectCauses(['why', ...targetOf(object)], ['webhook-blocking']);
    expect(findings[0].summary).toContain('undoes');
    expect(await plane.get(object)).toEqual(before);
  });

  test('blames a webhook that alters immutable fields on every update (kubernetes/kubernetes#121605)', async () => {
    const template = { spec: pod({}, { restartPolicy: 'Never' }).spec };
    const metadata = { namespace: 'jobs', name: 'report' };
    const [, job] = await plane.create(namespace('jobs'), {
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata,
      spec: { template },
    });
    await until(job, ({ status }) => status.ready);
    const [worker] = (await plane.client.list(builtin.pod, { namespace: 'jobs' })).items;
    const inject = [{ op: 'add', path: '/spec/containers/0/env', value: [{ name: 'INJECTED', value: 'yes' }] }];
    const culprit = await intercept('jobs', 'UPDATE', () => ({ allowed: true, patch: inject }), {
      mutating: true,
      resources: ['pods'],
    });
    await eventualRejection(() => patch(worker, {}, DRY_RUN));
    await remove(job, { propagation: 'Background' });
    await until(worker, ({ metadata }) => metadata.deletionGracePeriodSeconds === 0);
    const { findings } = await unmoor.report(['why', ...targetOf(worker), '--stuck-after', '0s']);
    expect(findings).toMatchObject([{ cause: 'webhook-blocking', culprit }]);
  });

  test("quotes a controller's own webhook that denies its release (kubernetes-sigs/aws-load-balancer-controller#4341)", async () => {
    const [, entry] = await plane.create(namespace('classless'), {
      apiVersion: 'networking.k8s.io/v1',
      kind: 'Ingress',
      metadata: { namespace: 'classless', name: 'public', finalizers: ['group.ingress.k8s.aws/shared'] },
      spec: { ingressClassName: 'alb', defaultBackend: { service: { name: 'web', port: { number: 443 } } } },
    });
    const message = 'invalid ingress class: IngressClass.networking.k8s.io "alb" not found';
    const culprit = await intercept('classless', 'UPDATE', () => ({ allowed: false, code: 403, message }), {
      apiGroups: ['networking.k8s.io'],
      resources: ['ingresses'],
    });
    await eventualRejection(() => patch(entry, {}, DRY_RUN));
    await plane.delete(entry);
    const { findings } = await unmoor.report(['why', ...targetOf(entry)]);
    expect(findings[0]).toMatchObject({ cause: 'webhook-blocking', culprit });
    expect(JSON.stringify(findings[0])).toContain('invalid ingress class');
  });

  test('names a policy that denies', async () => {
    const object = await stuckIn('governed');
    const apiVersion = 'admissionregistration.k8s.io/v1';
    const matchConstraints = {
      resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['UPDATE'] }],
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'governed' } },
    };
    await plane.create(
      {
        apiVersion,
        kind: 'ValidatingAdmissionPolicy',
        metadata: { name: 'freeze' },
        spec: { matchConstraints, validations: [{ expression: 'false' }] },
      },
      {
        apiVersion,
        kind: 'ValidatingAdmissionPolicyBinding',
        metadata: { name: 'freeze' },
        spec: { policyName: 'freeze', validationActions: ['Deny'] },
      },
    );
    expect(
      (await unmoor.expectCauses(['why', ...targetOf(object)], ['webhook-blocking'])).findings[0].culprit,
    ).toMatchObject({ kind: 'ValidatingAdmissionPolicy', name: 'freeze' });
  });

  test.for(['policy', 'webhook'])('names a %s that quotes a Secret, and withholds its words', async (by) => {
    const home = `quoted-by-${by}`;
    const secret = (name, finalizers?) => ({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace: home, name, finalizers },
      stringData: { word: 'swordfish' },
    });
    const [space, , stuck] = await plane.create(namespace(home), secret('living'), secret('stuck', ['a.test/b']));
    await plane.delete(stuck);
    const name = `${by}.quoting.test`;
    const rules = [{ apiGroups: [''], apiVersions: ['v1'], resources: ['secrets'], operations: ['UPDATE', 'DELETE'] }];
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': home } };
    if (by === 'policy') {
      const common = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name } };
      const validations = [{ expression: 'false', messageExpression: "'it is ' + oldObject.data.word" }];
      await plane.create(
        {
          ...common,
          kind: 'ValidatingAdmissionPolicy',
          spec: { matchConstraints: { resourceRules: rules, namespaceSelector }, validations },
        },
        {
          ...common,
          kind: 'ValidatingAdmissionPolicyBinding',
          spec: { policyName: name, validationActions: ['Deny'] },
        },
      );
    } else {
      const webhook = await startWebhook(({ oldObject }) => {
        const message = `it is ${atob(oldObject.data.word)}`;
        return { allowed: false, message, warnings: [message] };
      });
      running.push(webhook);
      await plane.create(webhookConfiguration(name, { clientConfig: webhook.clientConfig, rules, namespaceSelector }));
    }
    const value = /swordfish|c3dvcmRmaXNo/;
    await eventually(async () =>
      expect((await plane.kubectl(['delete', 'secret/living', '-n', home, '--dry-run=server'])).stderr).toMatch(value),
    );
    const expectWithheld = async (...args) => {
      const { stdout, stderr } = await unmoor.run([...args, '-n', home]);
      expect(stdout + stderr).toContain(name);
      expect(stdout + stderr).not.toMatch(value);
    };
    await Promise.all([
      expectWithheld('why', 'secret/stuck', '-o', 'json'),
      expectWithheld('fix', 'secret/stuck', '--finalizer', 'a.test/b', '--yes'),
      expectWithheld('delete', 'secret/living', '--yes'),
    ]);
    await plane.delete(space);
    await until(space, ({ status }) => value.test(JSON.stringify(status)));
    await expectWithheld('snapshot', '-');
  });

  test('sees a dead webhook from its configuration when the user may not probe', async () => {
    const object = await stuckIn('watched');
    await intercept('watched', 'UPDATE', { namespace: 'left', name: 'hooks' });
    const rights = role({ name: 'onlooker' }, [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }]);
    await plane.create(rights, binding({ name: 'onlooker' }, rights, { kind: 'User', name: 'onlooker' }));
    const report = await unmoor.expectCauses(
      ['why', ...targetOf(object)],
      ['webhook-blocking'],
      await plane.kubeconfigFor({ user: 'onlooker' }),
    );
    expect(report.findings[0].confidence).toBe('likely');
    expect(report.gaps.map(({ resource }) => resource)).toEqual(['configmaps (dry run)']);
  });
});

describe.concurrent('foreground deletion', () => {
  test('is an owner-cycle when an object blocks itself', async () => {
    const [object] = await plane.create(configMap({ name: 'ouroboros' }));
    await patch(object, { metadata: { ownerReferences: blocking(object) } });
    await remove(object, FOREGROUND);
    await unmoor.expectCauses(['why', 'cm/ouroboros'], ['owner-cycle']);
  });

  test('is an owner-cycle when two objects own each other (openeverest/openeverest-operator#418)', async () => {
    const pair = await plane.create(...['a', 'b'].map((name) => instanceOf(BACKUP, { name })));
    // The collector breaks a cycle that it enters from one end, so both are deleted before it closes.
    const hold = (owner) =>
      configMap({ generateName: 'hold-', finalizers: ['hold.test/x'], ownerReferences: blocking(owner) });
    const holds = await plane.create(...pair.map(hold));
    for (const one of pair) await remove(one, FOREGROUND);
    for (const [index, one] of pair.entries())
      await patch(one, { metadata: { ownerReferences: blocking(pair[1 - index]) } });
    for (const one of holds) await until(one, ({ metadata }) => metadata.deletionTimestamp);
    for (const one of holds) await patch(one, { metadata: { finalizers: null } });
    expect((await unmoor.report(['why', ...targetOf(pair[0])])).findings).toMatchObject([{ cause: 'owner-cycle' }]);
  });

  test('is dependents-recreated when a blocking dependent is newer than the deletion', async () => {
    const [owner] = await plane.create(configMap({ name: 'parent' }));
    const child = (name) =>
      configMap({
        name,
        finalizers: ['nobody.test/x'],
        ownerReferences: blocking(owner),
      });
    const [first] = await plane.create(child('first'));
    await remove(owner, FOREGROUND);
    await until(first, ({ metadata }) => metadata.deletionTimestamp);
    expect((await unmoor.expectCauses(['why', 'cm/parent'], ['unknown'])).findings[0].object).toEqual(refOf(first));
    const deleted = Date.parse((await plane.get(owner)).metadata.deletionTimestamp);
    // Timestamps are whole seconds.
    await eventually(() => Date.now() > deleted + 1000);
    await plane.create(child('second'));
    await unmoor.expectCauses(['why', 'cm/parent'], ['dependents-recreated', 'unknown']);
  });
});

// These disturb every other question, so they come last.
describe('a kind that cannot be read', () => {
  /** Stores one instance at v1, in a namespace of its own, and then makes v2 the storage version. */
  async function upgraded(kind) {
    const name = `${kind.toLowerCase()}s`;
    const [definition, home] = await plane.create(crd('convert.test', kind), namespace(name));
    await plane.create(instanceOf(definition, { namespace: name, name: 'old' }));
    const [v1] = definition.spec.versions;
    const v2 = { ...v1, name: 'v2' };
    await patch(definition, { spec: { versions: [{ ...v1, storage: false }, v2] } });
    async function expectBlamed() {
      await unmoor.expectCauses(['why', `crd/${definition.metadata.name}`], ['conversion-failing']);
      await jam(home);
      const report = await unmoor.report(['why', `ns/${name}`]);
      const culprit = { kind: definition.kind, name: definition.metadata.name };
      expect(report.findings).toMatchObject([{ cause: 'conversion-failing', object: refOf(home), culprit }]);
      return report;
    }
    return { definition, v2, expectBlamed };
  }

  test.concurrent('has lost its conversion webhook (cert-manager/cert-manager#3135)', async () => {
    const { definition, expectBlamed } = await upgraded('Relic');
    await plane.create(namespace('modern'));
    const clientConfig = { service: { namespace: 'left', name: 'convert' } };
    const conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } };
    await patch(definition, { spec: { conversion } });
    const report = await expectBlamed();
    expect(essence(await unmoor.replay(['why', 'ns/relics']))).toEqual(essence(report));
    expect((await unmoor.replay(['why', 'ns/modern'])).findings).toEqual([]);
  });

  test.concurrent('is stored in a version that its CRD has dropped (cert-manager/cert-manager#6136)', async () => {
    const { definition, v2, expectBlamed } = await upgraded('Fossil');
    await unmoor.setStatus(definition, { storedVersions: ['v2'] });
    await patch(definition, { spec: { versions: [v2] } });
    await expectBlamed();
  });
});

test('tells an APIService that is broken from one that was uninstalled (operator-framework/operator-lifecycle-manager#3356)', async () => {
  const spec = {
    group: 'extra.test',
    version: 'v1',
    groupPriorityMinimum: 1,
    versionPriority: 1,
    insecureSkipTLSVerify: true,
    service: { namespace: 'default', name: 'extra' },
  };
  const [backend, apiService, home] = await plane.create(
    service({ name: 'extra' }),
    { apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService', metadata: { name: 'v1.extra.test' }, spec },
    namespace('empty'),
  );
  await unmoor.expectCauses(['why', 'apiservice/v1.extra.test'], ['api-unavailable']);
  await jam(home, 'NamespaceDeletionDiscoveryFailure');
  const broken = await unmoor.expectCauses(['why', 'ns/empty'], ['api-unavailable']);
  expect(broken.findings[0]).toMatchObject({
    culprit: refOf(apiService),
    remedies: [{ command: 'kubectl describe service/extra -n default' }],
  });
  await plane.delete(backend);
  expect((await unmoor.expectCauses(['why', 'ns/empty'], ['api-unavailable'])).findings[0].remedies[0].command).toBe(
    'unmoor fix namespace/empty',
  );
});

test('what the real kubectl prints is explained as a paste', async () => {
  await plane.create(namespace('pasted'));
  const metadata = { namespace: 'pasted', name: 'nightly', finalizers: ['backups.test/expire'] };
  const [backup] = await plane.create(instanceOf(BACKUP, metadata));
  const explained = async (line) => {
    const { stdout, stderr } = await plane.kubectl(line.split(' '));
    const stdin = `$ kubectl ${line}\n${stdout}${stderr}`;
    const { findings } = (await command(['why', '--from', '-', '-o', 'json'], { stdin })).json();
    return findings.map(({ cause, object, finalizer }) => [cause, object.name, finalizer]);
  };
  expect(await explained('describe backup nightly -n pasted')).toEqual([]);
  expect(await explained('describe ns pasted')).toEqual([]);

  expect(await explained('delete backup nightly -n pasted --timeout=1s')).toEqual([['unknown', 'nightly', undefined]]);
  await plane.create(warning(backup, 'failed to delete the archive: access denied'));
  expect(await explained('describe backup nightly -n pasted')).toEqual([
    ['cleanup-failing', 'nightly', 'backups.test/expire'],
  ]);
  expect(await explained('get events -n pasted')).toEqual([['cleanup-failing', 'nightly', undefined]]);

  await plane.kubectl(['delete', 'ns', 'pasted', '--wait=false']);
  expect(await explained('get ns pasted')).toEqual([['unknown', 'pasted', undefined]]);
  expect(await explained('create configmap late -n pasted')).toEqual([['target-terminating', 'pasted', undefined]]);
});
