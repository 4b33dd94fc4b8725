// What only a real server can show of `scan`. The controller manager is off until the end, so that orphans stay.

import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { builtin } from '../../src/model/builtins.ts';
import { refOf } from '../../src/model/ref.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
import { startWebhook } from '../../src/testing/webhook.ts';
import { commandsOn } from '../support/diagnosis.ts';
import {
  binding,
  configMap,
  crd,
  deployment,
  instanceOf,
  namespace,
  ownerReference,
  role,
  secret,
  webhookConfiguration,
} from '../support/manifests.ts';

let plane;
let unmoor;
let widgets;

beforeAll(async () => {
  const flags = { controllerManager: ['--kube-api-qps=1000', '--kube-api-burst=1000'] };
  plane = await startControlPlane({ controllerManager: false, flags });
  unmoor = commandsOn(plane);
  [widgets] = await plane.create(crd('shop.test', 'Widget'));
});

afterAll(() => plane?.stop());

const scanOf = (name) => ['scan', '-n', name];

async function orphansIn(name, count) {
  const [, owner] = await plane.create(namespace(name), instanceOf(widgets, { namespace: name, name: 'owner' }));
  const dependent = (_, index) =>
    secret({ namespace: name, name: `s-${index}`, ownerReferences: [ownerReference(owner)] });
  await plane.create(...Array.from({ length: count }, dependent));
  await plane.delete(owner);
}

async function userWith(user, name, resources) {
  const rights = role({ namespace: name, name: user }, [{ apiGroups: ['*'], resources, verbs: ['get', 'list'] }]);
  await plane.create(rights, binding({ namespace: name, name: user }, rights, { kind: 'User', name: user }));
  return plane.kubeconfigFor({ user });
}

test('finds an owner in another namespace from the one namespace too (banzaicloud/koperator#229)', async () => {
  const [, , owner] = await plane.create(
    namespace('kafka'),
    namespace('pki'),
    instanceOf(widgets, { namespace: 'kafka', name: 'events' }),
  );
  const [dependent] = await plane.create(
    secret({ namespace: 'pki', name: 'events-ca', ownerReferences: [ownerReference(owner)] }),
  );
  const answer = { cause: 'invalid-owner', object: refOf(dependent), culprit: refOf(owner) };
  expect((await unmoor.report(['scan'])).findings).toContainEqual(expect.objectContaining(answer));
  expect((await unmoor.report(scanOf('pki'))).findings).toMatchObject([answer]);
});

describe.concurrent('ownership', () => {
  test('finds owners in another namespace, of the wrong scope, and of an unserved version', async () => {
    const [, owner] = await plane.create(namespace('invalid'), configMap({ name: 'far-owner' }));
    const labels = { case: 'invalid' };
    await plane.create(
      secret({ namespace: 'invalid', name: 'across', labels, ownerReferences: [ownerReference(owner)] }),
      role({ name: 'wider', labels, ownerReferences: [ownerReference(owner)] }, []),
      configMap({
        namespace: 'invalid',
        name: 'dated',
        labels,
        ownerReferences: [{ apiVersion: 'apps/v1beta2', kind: 'Deployment', name: 'd', uid: 'u' }],
      }),
    );
    await unmoor.expectCauses(['scan', '-l', 'case=invalid'], ['invalid-owner', 'invalid-owner', 'invalid-owner']);
  });

  test('finds what outlived a namespace that was finalized by force', async () => {
    const [home] = await plane.create(namespace('forced'), configMap({ namespace: 'forced', name: 'left' }));
    await plane.delete(home);
    await plane.client.replace(
      builtin.namespace,
      { ...(await plane.get(home)), spec: {} },
      { subresource: 'finalize' },
    );
    expect((await unmoor.expectCauses(['why', 'ns/forced'], ['stranded'])).findings[0]).toMatchObject({
      count: 2,
      culprit: { name: 'forced' },
    });
  });
});

describe.concurrent('narrow rights', () => {
  test('never calls an object an orphan when its owner cannot be read', async () => {
    await orphansIn('narrow', 2);
    const report = await unmoor.report(scanOf('narrow'), await userWith('reader', 'narrow', ['secrets']));
    expect(report).toMatchObject({ findings: [], code: 3 });
    expect(report.gaps.map(({ resource }) => resource)).toContain('widgets.shop.test');
  });

  test("falls back to the user's own namespace when the cluster is out of bounds", async () => {
    await orphansIn('tenant', 2);
    const kubeconfig = await userWith('tenant', 'tenant', ['secrets', 'widgets']);
    await plane.kubectl(['config', 'set-context', '--current', '--namespace=tenant'], { kubeconfig });
    const report = await unmoor.expectCauses(['scan'], ['orphan'], kubeconfig);
    expect(report.gaps.map(({ resource }) => resource)).toContain('secrets');
  });
});

describe('a list that answers 404', () => {
  async function scanWhile(onList) {
    const proxy = await startProxy(plane, {
      onRequest: ({ resource }) => (resource === 'mayflys.brief.test' ? onList() : 'pass'),
    });
    const { gaps, code } = await unmoor.report(scanOf('kube-public'), proxy.kubeconfig).finally(proxy.stop);
    return [code, ...gaps.map(({ resource }) => resource)];
  }

  test('is a gap while the kind is served, and none once it has been uninstalled', async () => {
    const [definition] = await plane.create(crd('brief.test', 'Mayfly'));
    expect(await scanWhile(() => ({ status: 404 }))).toEqual([3, 'mayflys.brief.test']);
    const uninstall = async () => {
      await plane.delete(definition);
      await eventually(async () => !(await plane.client.discover()).resources.some(({ kind }) => kind === 'Mayfly'));
    };
    expect(await scanWhile(uninstall)).toEqual([0]);
  });
});

test("finds orphans in kubectl's output only when it holds the owners' kind", async () => {
  await orphansIn('dumped', 3);
  await plane.create(instanceOf(widgets, { namespace: 'dumped', name: 'bystander' }));
  const folder = join(plane.directory, 'dump');
  mkdirSync(folder);
  const dump = async (kind, format) =>
    writeFileSync(
      join(folder, `${kind}.${format}`),
      (await plane.kubectl(['get', kind, '-n', 'dumped', '-o', format])).stdout,
    );
  await dump('secrets', 'yaml');
  expect(await unmoor.report(['scan', '--from', folder])).toMatchObject({
    code: 0,
    findings: [],
    gaps: expect.arrayContaining([{ resource: 'Widget.shop.test', type: 'unread', reason: 'not in the dump' }]),
  });
  await dump('widgets', 'json');
  expect((await unmoor.report(['scan', '--from', folder])).findings).toMatchObject([
    { cause: 'orphan', confidence: 'likely', count: 3 },
  ]);
});

test('gives one report of several clusters, in which an unreachable cluster is a gap', async () => {
  await orphansIn('fleet', 1);
  const kubeconfig = join(plane.directory, 'fleet.yaml');
  writeFileSync(kubeconfig, readFileSync(plane.kubeconfig));
  const kubectl = (...args) => plane.kubectl(['config', ...args], { kubeconfig });
  await kubectl('rename-context', (await kubectl('current-context')).stdout.trim(), 'up');
  await kubectl('set-cluster', 'down', '--server=https://127.0.0.1:1');
  await kubectl('set-context', 'down', '--cluster=down');
  const report = await unmoor.report([...scanOf('fleet'), '--all-contexts'], kubeconfig);
  expect(report).toMatchObject({
    code: 1,
    gaps: [{ context: 'down' }],
    findings: [{ context: 'up', remedies: [{ command: 'unmoor sweep -n fleet --context=up' }] }],
  });
  expect(await unmoor.run(['scan', '--context', 'up', '--context', 'upp'], kubeconfig)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('"upp"'),
  });
});

describe.concurrent("with Kubernetes' own controllers", () => {
  beforeAll(() => plane.startControllerManager());

  test("takes a Deployment's Pods for wanted, though none is ready", async () => {
    const [, app] = await plane.create(
      namespace('busy'),
      deployment({ namespace: 'busy', name: 'web' }, { replicas: 30 }),
    );
    await eventually(async () => (await plane.get(app)).status.replicas === 30);
    expect(await unmoor.report(scanOf('busy'))).toMatchObject({ findings: [], gaps: [], code: 0 });
  });

  test('finds the ReplicaSets that a webhook rewrites, so that their Deployment never knows its own (sigstore/policy-controller#1105)', async ({
    onTestFinished,
  }) => {
    const patch = [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'idle:pinned' }];
    const { clientConfig, stop } = await startWebhook(() => ({ allowed: true, patch }));
    onTestFinished(stop);
    const rules = [{ apiGroups: ['apps'], apiVersions: ['v1'], resources: ['replicasets'], operations: ['CREATE'] }];
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': 'signed' } };
    await plane.create(
      namespace('signed'),
      webhookConfiguration('policy.sigstore.dev', { mutating: true, clientConfig, rules, namespaceSelector }),
    );
    const web = deployment({ namespace: 'signed', name: 'web' });
    const tried = () => plane.client.create(builtin.replicaSet, { ...web, kind: 'ReplicaSet' }, { dryRun: true });
    await eventually(async () => expect(JSON.stringify(await tried())).toContain('pinned'));

    const [producer] = await plane.create(web);
    await eventually(async () => (await plane.get(producer)).status.collisionCount >= 120, { timeout: 90_000 });
    expect((await unmoor.report(scanOf('signed'))).findings).toMatchObject([
      { cause: 'runaway', object: { kind: 'ReplicaSet' }, culprit: refOf(producer) },
    ]);
  });
});
