// The controller manager is off until the last test, so that orphans stay where they are put.
import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { builtin } from '../../src/model/builtins.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startNode } from '../../src/testing/node/node.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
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
} from '../support/manifests.ts';

let plane;
let unmoor;
let widgets;

beforeAll(async () => {
  const flags = { controllerManager: ['--kube-api-qps=1000', '--kube-api-burst=1000'] };
  plane = await startControlPlane({ controllerManager: false, flags });
  unmoor = clinic(plane);
  [widgets] = await plane.create(crd('shop.test', 'Widget'));
});

afterAll(() => plane?.stop());

const secret = (metadata, stringData = {}) => ({ apiVersion: 'v1', kind: 'Secret', metadata, stringData });
const many = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => plane.create(make(index))));
/** Five characters that look random, and are the same in every run. */
const scrambled = (index) => (((index + 1) * 2654435761) % 36 ** 5).toString(36).padStart(5, 'x');
const scanOf = (name) => ['scan', '-n', name];

async function orphansIn(name, count) {
  const [, owner] = await plane.create(namespace(name), instanceOf(widgets, { namespace: name, name: 'owner' }));
  await many(count, (index) =>
    secret({ namespace: name, name: `s-${index}`, ownerReferences: [ownerReference(owner)] }),
  );
  await plane.delete(owner);
  return owner;
}

async function userWith(user, name, resources) {
  const rights = role({ namespace: name, name: user }, [{ apiGroups: ['*'], resources, verbs: ['get', 'list'] }]);
  await plane.create(rights, binding({ namespace: name, name: user }, rights, { kind: 'User', name: user }));
  return plane.kubeconfigFor({ user });
}

describe.concurrent('ownership', () => {
  it('makes one finding of many orphans, with the time that the collector needs', async () => {
    await orphansIn('backlog', 120);
    const report = await unmoor.expectCauses(scanOf('backlog'), ['orphan']);
    expect(report.findings[0]).toMatchObject({
      count: 120,
      confidence: 'certain',
      summary: expect.stringContaining('about 6s'),
      remedies: [{ command: 'unmoor sweep -n backlog' }],
    });
    expect(essence(await unmoor.replay(scanOf('backlog')))).toEqual(essence(report));
  });

  it('tells a re-created owner from one that is gone, and spares what has another live owner', async () => {
    const old = await orphansIn('reinstall', 2);
    const [owner] = await plane.create(instanceOf(widgets, { namespace: 'reinstall', name: 'owner' }));
    await plane.create(
      secret({
        namespace: 'reinstall',
        name: 'shared',
        ownerReferences: [{ ...ownerReference(old), name: 'other' }, ownerReference(owner)],
      }),
    );
    const { findings } = await unmoor.expectCauses(scanOf('reinstall'), ['stale-owner']);
    expect(findings[0]).toMatchObject({ count: 2, culprit: { uid: owner.metadata.uid } });
    await unmoor.expectCauses(['why', 'secret/s-1', '-n', 'reinstall'], ['stale-owner']);
  });

  it('finds owners in another namespace, of the wrong scope, and of an unserved version', async () => {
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

  it('finds what outlived a namespace that was finalized by force', async () => {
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

  it('reports a two-object cycle once', async () => {
    const [, a, b] = await plane.create(
      namespace('cycle'),
      ...['a', 'b'].map((name) => configMap({ namespace: 'cycle', name })),
    );
    for (const [object, owner] of [
      [a, b],
      [b, a],
    ]) {
      const patched = await plane.client.patch(builtin.configMap, object.metadata, {
        type: 'merge',
        body: { metadata: { ownerReferences: [ownerReference(owner, { blockOwnerDeletion: true })] } },
      });
      await plane.client.delete(builtin.configMap, patched.metadata, { propagation: 'Foreground' });
    }
    expect(
      (await unmoor.expectCauses([...scanOf('cycle'), '--stuck-after', '0'], ['owner-cycle'])).findings[0].count,
    ).toBe(2);
  });
});

describe.concurrent('runaway', () => {
  it('finds ownerless copies with no generateName', async () => {
    await plane.create(namespace('loose'));
    await many(110, (index) =>
      configMap({ namespace: 'loose', name: `cache-${scrambled(index)}` }, { same: 'content' }),
    );
    const report = await unmoor.expectCauses(scanOf('loose'), ['runaway']);
    expect(report.findings[0].count).toBe(110);
    expect(essence(await unmoor.replay(scanOf('loose')))).toEqual(essence(report));
  });

  it('names the failing producer above the owner, and judges nothing when that cannot be read', async () => {
    const at = (name) => ({ namespace: 'retry', name });
    const [, producer] = await plane.create(
      namespace('retry'),
      instanceOf(widgets, at('shop'), { endpoint: { port: 6443 } }),
    );
    await unmoor.setStatus(producer, {
      conditions: [
        { type: 'Ready', status: 'False' },
        { type: 'Reconciled', status: 'False', message: 'webhook denied the request' },
      ],
    });
    const [shim] = await plane.create(secret({ ...at('shim'), ownerReferences: [ownerReference(producer)] }));
    await many(40, () =>
      configMap({ namespace: 'retry', generateName: 'shop-', ownerReferences: [ownerReference(shim)] }),
    );
    const { findings } = await unmoor.expectCauses(['why', 'widget/shop', '-n', 'retry'], ['runaway']);
    expect(findings[0]).toMatchObject({ culprit: { uid: producer.metadata.uid } });
    expect(findings[0].evidence[0].text).toContain('Reconciled=False: webhook denied the request');
    expect(
      await unmoor.report(scanOf('retry'), await userWith('half', 'retry', ['configmaps', 'widgets'])),
    ).toMatchObject({ findings: [], code: 3 });
  });
});

describe.concurrent('narrow rights', () => {
  it('never calls an object an orphan when its owner cannot be read', async () => {
    await orphansIn('narrow', 2);
    const report = await unmoor.report(scanOf('narrow'), await userWith('reader', 'narrow', ['secrets']));
    expect(report).toMatchObject({ findings: [], code: 3 });
    expect(report.gaps.map(({ resource }) => resource)).toContain('widgets.shop.test');
  });

  it("falls back to the user's own namespace when the cluster is out of bounds", async () => {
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

  it('is a gap while the kind is served, and none once it has been uninstalled', async () => {
    const [definition] = await plane.create(crd('brief.test', 'Mayfly'));
    expect(await scanWhile(() => ({ status: 404 }))).toEqual([3, 'mayflys.brief.test']);
    const uninstall = async () => {
      await plane.delete(definition);
      await eventually(async () => !(await plane.client.discover()).resources.some(({ kind }) => kind === 'Mayfly'));
    };
    expect(await scanWhile(uninstall)).toEqual([0]);
  });
});

describe.concurrent('files', () => {
  it('keeps Secret values out of a snapshot, wherever they were put', async () => {
    const annotations = { 'kapp.k14s.io/original': 'hunter2', note: 'hunter2' };
    await plane.create(namespace('private'));
    await plane.kubectl(['apply', '-f', '-'], {
      input: JSON.stringify(secret({ namespace: 'private', name: 'keys', annotations }, { password: 'hunter2' })),
    });
    const [, stuck] = await plane.create(
      deployment({ namespace: 'private', name: 'app' }, { replicas: 0, env: [{ name: 'KEY', value: 'hunter2' }] }),
      instanceOf(
        widgets,
        { namespace: 'private', name: 'w', finalizers: ['a.test/b'] },
        { database: { password: 'hunter2' }, secretName: 'keys' },
      ),
    );
    await plane.delete(stuck);
    const file = join(plane.directory, 'private.json');
    expect((await unmoor.run(['snapshot', file, '-n', 'private'])).code).toBe(0);
    expect(readFileSync(file, 'utf8')).toContain('"name":"keys"');
    expect(readFileSync(file, 'utf8')).not.toMatch(/hunter2|aHVudGVyMg/);
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });

  it("finds orphans in kubectl's output only when it holds the owners' kind", async () => {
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
});

describe.concurrent('several clusters', () => {
  it('gives one report, in which an unreachable cluster is a gap', async () => {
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
});

describe('a healthy busy namespace', () => {
  it('gives no findings', async () => {
    const at = (name) => ({ namespace: 'busy', name });
    const [, owner] = await plane.create(namespace('busy'), instanceOf(widgets, at('owner')));
    const ownerReferences = [ownerReference(owner)];
    const done = { type: 'Complete', status: 'True' };
    const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image: 'idle' }] } };
    const jobs = await many(105, () => ({
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { namespace: 'busy', generateName: 'report-' },
      spec: { template },
    }));
    const now = new Date().toISOString();
    await Promise.all(
      jobs.map(([job]) =>
        unmoor.setStatus(job, {
          startTime: now,
          completionTime: now,
          conditions: [{ ...done, type: 'SuccessCriteriaMet' }, done],
        }),
      ),
    );
    await many(105, (index) =>
      secret({ ...at(`sh.helm.release.v1.shop.v${index}`), labels: { owner: 'helm', name: 'shop' } }),
    );
    await many(105, () => secret({ namespace: 'busy', generateName: 'key-', ownerReferences }));
    await many(105, (index) => configMap({ ...at(`shard-${index}`), ownerReferences }));
    await many(105, (index) => configMap(at(`page-${scrambled(index)}`), { text: `page ${index}` }));
    const [app] = await plane.create(deployment(at('web'), { replicas: 120 }));
    await plane.startControllerManager();
    const node = await startNode(plane);
    try {
      await eventually(async () => (await plane.get(app)).status.readyReplicas === 120, { timeout: 90_000 });
      expect(await unmoor.report(scanOf('busy'))).toMatchObject({ findings: [], gaps: [], code: 0 });
    } finally {
      await node.stop();
    }
  });
});
