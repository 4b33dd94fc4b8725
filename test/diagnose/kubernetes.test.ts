import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { builtin } from '../../src/model/builtins.ts';
import { refOf } from '../../src/model/ref.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startNode } from '../../src/testing/node/node.ts';
import { startWebhook } from '../../src/testing/webhook.ts';
import { unmoor as runUnmoor, targetOf } from '../support/cli.ts';
import { clinic, essence } from '../support/diagnosis.ts';
import {
  binding,
  configMap,
  crd,
  deployment,
  instanceOf,
  namespace,
  ownerReference,
  pod,
  role,
  webhookConfiguration,
} from '../support/manifests.ts';

let plane;
let node;
let unmoor;
const running = [];

beforeAll(async () => {
  plane = await startControlPlane();
  node = await startNode(plane);
  running.push(node);
  unmoor = clinic(plane);
});

afterAll(async () => {
  for (const part of running) await part.stop();
  await plane?.stop();
});

const claim = (metadata, spec = {}) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata,
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, ...spec },
});
const service = (metadata) => ({ apiVersion: 'v1', kind: 'Service', metadata, spec: { ports: [{ port: 443 }] } });
const mounting = (claimName) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });
const until = (object, test) => eventually(async () => Boolean(test(await plane.get(object))), { timeout: 60_000 });
const isRunning = (object) => object.status.phase === 'Running';

/** A webhook on the ConfigMaps of one namespace, once the server has begun to call it. */
async function intercept(name, operation, webhook, probe) {
  const rules = [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: [operation] }];
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': name } };
  const [configuration] = await plane.create(
    webhookConfiguration(`${name}.hooks.test`, { rules, namespaceSelector, ...webhook }),
  );
  if (probe)
    await eventually(() =>
      plane.client.delete(builtin.configMap, probe.metadata, { dryRun: true }).then(
        () => false,
        () => true,
      ),
    );
  return configuration;
}

async function stuckIn(name) {
  const [, object] = await plane.create(
    namespace(name),
    configMap({ namespace: name, name: 'settings', finalizers: ['nobody.test/x'] }),
  );
  await plane.delete(object);
  return object;
}

describe.concurrent('storage and nodes', () => {
  it('leads from a namespace through a claim and its Pod to a dead node, and tells what will block next', async () => {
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
    const report = await unmoor.expectCauses(['why', 'ns/db'], ['node-unreachable', 'controller-down']);
    expect(report.findings[0]).toMatchObject({
      object: refOf(user),
      culprit: { kind: 'Node', name: 'far' },
      chain: [refOf(home), refOf(data)],
    });
    expect(essence(await unmoor.replay(['why', 'ns/db']))).toEqual(essence(report));
  });

  it('names the Pod that keeps a claim, and offers to remove it only once it has finished', async () => {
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
      remedies: [{ command: expect.stringContaining('--dry-run') }],
    });
    await node.finish(user.metadata);
    await until(user, ({ status }) => status.phase === 'Succeeded');
    expect((await unmoor.expectCauses(why, ['in-use'])).findings[0].remedies[0].command).toBe(
      'unmoor fix persistentvolumeclaim/data -n batch',
    );
  });

  it('names the claim that keeps a volume', async () => {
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

  it('finds nothing wrong with a namespace that has just been deleted', async () => {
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
  it('blames an uninstalled webhook on DELETE, and offers to remove it', async () => {
    const [home, object] = await plane.create(
      namespace('undeletable'),
      configMap({ namespace: 'undeletable', name: 'a' }),
    );
    const configuration = await intercept(
      'undeletable',
      'DELETE',
      { clientConfig: { service: { namespace: 'left', name: 'hooks' } } },
      object,
    );
    await plane.delete(home);
    const { findings } = await unmoor.expectCauses(['why', 'ns/undeletable'], ['webhook-blocking']);
    expect(findings[0]).toMatchObject({
      confidence: 'certain',
      culprit: refOf(configuration),
      remedies: [{ command: 'unmoor fix namespace/undeletable' }],
    });
  });

  it('blames a broken webhook on UPDATE, and never offers to remove it', async () => {
    const object = await stuckIn('frozen');
    await plane.create(service({ namespace: 'default', name: 'hooks' }));
    await intercept('frozen', 'UPDATE', { clientConfig: { service: { namespace: 'default', name: 'hooks' } } });
    const why = ['why', ...targetOf(object)];
    const report = await unmoor.expectCauses(why, ['webhook-blocking']);
    expect(report.findings[0].remedies.map(({ command }) => command)).toEqual([
      'kubectl describe service/hooks -n default',
    ]);
    expect(essence(await unmoor.replay(why))).toEqual(essence(report));
  });

  it('takes a webhook for broken, not uninstalled, when only its Service was deleted', async () => {
    const object = await stuckIn('unplugged');
    await plane.create(deployment({ namespace: 'unplugged', name: 'checker' }));
    await intercept('unplugged', 'UPDATE', {
      clientConfig: { service: { namespace: 'unplugged', name: 'checker-service' } },
    });
    const { findings } = await unmoor.expectCauses(['why', ...targetOf(object)], ['webhook-blocking']);
    expect(findings[0].remedies.map(({ command }) => command)).toEqual([
      'kubectl describe deployment/checker -n unplugged',
    ]);
  });

  it('notices a webhook that puts the finalizer back, and changes nothing by asking', async () => {
    const object = await stuckIn('sticky');
    const webhook = await startWebhook(() => ({
      allowed: true,
      patch: [{ op: 'add', path: '/metadata/finalizers', value: ['nobody.test/x'] }],
    }));
    running.push(webhook);
    await intercept('sticky', 'UPDATE', { mutating: true, clientConfig: webhook.clientConfig });
    const before = await plane.get(object);
    expect(
      (await unmoor.expectCauses(['why', ...targetOf(object)], ['webhook-blocking'])).findings[0].summary,
    ).toContain('undoes');
    expect(await plane.get(object)).toEqual(before);
  });

  it('names a policy that denies', async () => {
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

  it.for(['policy', 'webhook'])('names a %s that quotes a Secret, and withholds its words', async (by) => {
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
    const env = { KUBECONFIG: plane.kubeconfig, XDG_STATE_HOME: plane.directory };
    const expectWithheld = async (...args) => {
      const { stdout, stderr } = await runUnmoor([...args, '-n', home], { env });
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

  it('sees a dead webhook from its configuration when the user may not probe', async () => {
    const object = await stuckIn('watched');
    await intercept('watched', 'UPDATE', { clientConfig: { service: { namespace: 'left', name: 'hooks' } } });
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
  const foreground = (object) =>
    plane.client.delete(
      builtin.configMap,
      { ...object.metadata, resourceVersion: undefined },
      { propagation: 'Foreground' },
    );

  it('is an owner-cycle when an object blocks itself', async () => {
    const [object] = await plane.create(configMap({ name: 'ouroboros' }));
    await plane.client.patch(builtin.configMap, object.metadata, {
      type: 'merge',
      body: { metadata: { ownerReferences: [ownerReference(object, { blockOwnerDeletion: true })] } },
    });
    await foreground(object);
    await unmoor.expectCauses(['why', 'cm/ouroboros'], ['owner-cycle']);
  });

  it('is dependents-recreated when a blocking dependent is newer than the deletion', async () => {
    const [owner] = await plane.create(configMap({ name: 'parent' }));
    const child = (name) =>
      configMap({
        name,
        finalizers: ['nobody.test/x'],
        ownerReferences: [ownerReference(owner, { blockOwnerDeletion: true })],
      });
    const [first] = await plane.create(child('first'));
    await foreground(owner);
    await until(first, ({ metadata }) => metadata.deletionTimestamp);
    expect((await unmoor.expectCauses(['why', 'cm/parent'], ['unknown'])).findings[0].object).toEqual(refOf(first));
    const deleted = Date.parse((await plane.get(owner)).metadata.deletionTimestamp);
    await eventually(() => Date.now() > deleted + 1000);
    await plane.create(child('second'));
    await unmoor.expectCauses(['why', 'cm/parent'], ['dependents-recreated', 'unknown']);
  });
});

describe('failures of a whole API', () => {
  it('blames the conversion webhook for a namespace whose objects cannot be read', async () => {
    const [definition, home] = await plane.create(
      crd('convert.test', 'Relic'),
      namespace('relics'),
      namespace('modern'),
    );
    await plane.create(instanceOf(definition, { namespace: 'relics', name: 'old' }));
    const [v1] = definition.spec.versions;
    const conversion = {
      strategy: 'Webhook',
      webhook: { conversionReviewVersions: ['v1'], clientConfig: { service: { namespace: 'left', name: 'convert' } } },
    };
    const spec = {
      versions: [
        { ...v1, storage: false },
        { ...v1, name: 'v2' },
      ],
      conversion,
    };
    await plane.client.patch(
      builtin.crd,
      { ...definition.metadata, resourceVersion: undefined },
      { type: 'merge', body: { spec } },
    );
    await unmoor.expectCauses(['why', 'crd/relics.convert.test'], ['conversion-failing']);
    await plane.delete(home);
    const report = await unmoor.expectCauses(['why', 'ns/relics'], ['conversion-failing']);
    expect(report.findings[0]).toMatchObject({ object: refOf(home), culprit: { name: 'relics.convert.test' } });
    expect(essence(await unmoor.replay(['why', 'ns/relics']))).toEqual(essence(report));
    expect((await unmoor.replay(['why', 'ns/modern'])).findings).toEqual([]);
  });

  it('tells an APIService that is broken from one that was uninstalled', async () => {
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
    await plane.delete(home);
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
});
