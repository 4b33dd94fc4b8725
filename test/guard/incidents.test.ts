// The founding incidents under the chart's guard: first one that denies, then one that only warns.

import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { everything } from '../../src/graph/contents.ts';
import { atRiskInSteps } from '../../src/guard/webhook/at-risk.ts';
import { ReferenceIndex } from '../../src/guard/webhook/reference-index.ts';
import { follow } from '../../src/impact/follow.ts';
import { builtin } from '../../src/model/builtins.ts';
import { PROBE_GRACE_SECONDS } from '../../src/model/conventions.ts';
import { finish } from '../../src/model/pausable.ts';
import { describeObject } from '../../src/model/ref.ts';
import { objectionsTo } from '../../src/plan/teardown/objections.ts';
import { Inspector } from '../../src/read/inspector.ts';
import { pickPort } from '../../src/testing/components.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
import { startWebhook } from '../../src/testing/webhook.ts';
import { gate } from '../controller/support.ts';
import {
  deadController,
  forcedApply,
  INCIDENTS,
  missingSibling,
  orphanBacklog,
  runawayCopies,
  startStage,
} from '../incidents/staging/index.ts';
import { unmoor } from '../support/cli.ts';
import {
  binding,
  configMap,
  crd,
  deployment,
  namespace,
  ownerReference,
  role,
  webhookConfiguration,
} from '../support/manifests.ts';
import { eventualRejection } from '../support/rejection.ts';
import { oneOf } from '../support/sample.ts';
import { CHART, controller, custom, helm, startGuard } from './support.ts';

const GROUP = 'kilns.test';
const FLUX = 'kustomize.toolkit.fluxcd.io';
const FINALIZERS = ['kilns.test/cool'];
/** A bare reference would only be warned about. */
const RULES = {
  apiVersion: 'unmoor/v1',
  kind: 'Rules',
  references: [
    { from: `Kiln.${GROUP}`, to: `Fuel.${GROUP}`, path: 'spec.fuelRef.name' },
    { from: `Kiln.${GROUP}`, to: `Kiln.${GROUP}`, path: 'spec.kilnRef.name' },
    { from: `Kiln.${GROUP}`, to: 'ConfigMap', path: 'spec.configMapRef.name' },
  ],
};
const staged = {};
let stage;
let plane;
let guard;
let proxy;
let port;
let lag;
let unreadable;

const kubectl = (...args) => plane.kubectl(args.flatMap((arg) => (typeof arg === 'string' ? arg.split(' ') : arg)));
const tryDelete = (...target) => kubectl('delete --dry-run=server', ...target);
/** The guard learns of what a test has just made a moment later. */
const refusalOf = (...target) =>
  eventually(async () => {
    const { code, stderr } = await tryDelete(...target);
    expect({ code, stderr }).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^Error from server \(Forbidden\).*guard/m),
    });
    return stderr;
  });
const passes = async (...target) => expect(await tryDelete(...target)).toMatchObject({ code: 0, stderr: '' });
const kiln = (home, name, spec = {}, metadata = {}) =>
  custom(GROUP, 'Kiln', { namespace: home, name, finalizers: FINALIZERS, ...metadata }, { spec });

async function restartGuard(mode) {
  await guard?.stop();
  const rules = join(plane.directory, 'rules.yaml');
  await writeFile(rules, JSON.stringify(RULES));
  const flags = ['--stuck-after=1s', `--rules=${rules}`, `--webhook-port=${port}`, `--webhook-mode=${mode}`];
  guard = await startGuard(proxy.kubeconfig, ...flags);
}

beforeAll(async () => {
  stage = await startStage([...INCIDENTS.map((incident) => [incident]), [deadController, 'b'], [missingSibling, 'b']]);
  plane = stage.plane;
  port = await pickPort();
  const install = async (key, incident, options) => {
    staged[key] = await stage.install(incident, options);
  };
  const setUpGuard = async () => {
    await plane.create(
      crd(GROUP, 'Kiln'),
      crd(GROUP, 'Fuel'),
      crd(FLUX, 'Kustomization'),
      namespace('pottery'),
      ...controller('pottery', 'stoker', GROUP),
    );
    const { code, stderr } = await helm(
      plane,
      'install',
      'guard',
      CHART,
      '--set',
      `replicas=0,rbac.extraApiGroups={ovens.test,looms.test},webhook.timeoutSeconds=10,webhook.url=https://127.0.0.1:${port}/validate`,
    );
    expect({ code, stderr }).toMatchObject({ code: 0 });
    proxy = await startProxy(plane, {
      as: { namespace: 'default', name: 'unmoor-guard' },
      onRequest: ({ resource }) => (unreadable && resource === unreadable ? { status: 403 } : 'pass'),
      onEvent: (_, { object }) => (object.metadata.name === 'lagging' ? lag?.opened : undefined),
    });
    await restartGuard('deny');
  };
  await Promise.all([
    setUpGuard(),
    install('sibling', missingSibling),
    install('runaway', runawayCopies, { copies: 40 }),
    install('forced', forcedApply),
    install('dead', deadController),
    install('backlog', orphanBacklog, { clusters: 2, bundles: 3 }),
    install('otherDead', deadController, { alias: 'b' }),
    install('otherSibling', missingSibling, { alias: 'b' }),
  ]);
});

afterAll(async () => {
  await guard?.stop();
  await proxy?.stop();
  await stage?.stop();
});

describe.concurrent('a guard that denies', () => {
  test.for(oneOf(['otherDead', 'otherSibling']))(
    'objects to deleting the namespace, and lets unmoor delete through: %s',
    async (key) => {
      const { namespace: name, records, cloud } = staged[key];
      // Under these names only its rights point at the controller, and such a guess is warned about, not refused.
      await eventually(async () => expect((await tryDelete(`ns/${name}`)).stderr).toContain('would-strand: '));
      const env = { XDG_STATE_HOME: plane.directory };
      const run = await unmoor(['delete', `ns/${name}`, '--yes', '--kubeconfig', plane.kubeconfig], { env });
      expect(run).toMatchObject({ code: 0 });
      expect((records ?? cloud.attachments).size).toBe(0);
      expect(guard.logs.filter(({ decision, object }) => decision && object.namespace === name)).toEqual([]);
    },
  );

  test("refuses a controller's workload, account and rights, unless overridden", async () => {
    await plane.create(namespace('firing'), kiln('firing', 'hot'), deployment({ namespace: 'pottery', name: 'shop' }));
    for (const part of ['deployment', 'serviceaccount', 'clusterrolebinding']) {
      expect(await refusalOf(`${part}/stoker -n pottery`)).toMatch(
        /nothing would serve finalizer kilns.test\/cool on .*Kiln/,
      );
    }
    expect(await refusalOf('ns/pottery')).toMatch(/unmoor delete \S*pottery --dry-run/);
    await passes('deployment/shop -n pottery');
    await passes('kiln/hot -n firing');
    await kubectl('annotate deployment/stoker -n pottery unmoor.dev/allow-delete=true');
    expect(await tryDelete('deployment/stoker -n pottery')).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('Warning: unmoor: would-strand'),
    });
  });

  test('refuses what a cleanup needs by way of another object, but not to the controller of its owner', async () => {
    const [, fuel] = await plane.create(
      namespace('needs'),
      custom(GROUP, 'Fuel', { namespace: 'needs', name: 'gas' }, { spec: { configMapRef: { name: 'meter' } } }),
    );
    await plane.create(
      configMap({ namespace: 'needs', name: 'meter', ownerReferences: [ownerReference(fuel)] }),
      configMap({ namespace: 'needs', name: 'other' }),
      kiln('needs', 'big', { fuelRef: { name: 'gas' } }),
    );
    await kubectl(
      'create rolebinding edit -n needs --clusterrole=edit --serviceaccount=pottery:stoker --serviceaccount=needs:default',
    );
    const as = (account) => `configmap/meter -n needs --as=system:serviceaccount:${account}`;
    expect(await refusalOf(as('needs:default'))).toContain('the cleanup of Kiln needs/big');
    await passes(as('pottery:stoker'));
    await passes('configmap/other -n needs');
    const collection = {
      method: 'DELETE',
      path: `/apis/${GROUP}/v1/namespaces/needs/fuels`,
      body: { dryRun: ['All'] },
    };
    expect(await eventualRejection(() => plane.client.request(collection), 'Fuel needs/gas')).toMatchObject({
      status: 403,
    });
  });

  test('refuses an owner, a namespace or a CRD that would take a protected object with it', async () => {
    const [, owner] = await plane.create(namespace('store'), configMap({ namespace: 'store', name: 'owner' }));
    const labels = { 'unmoor.dev/protect': 'true' };
    await plane.create(
      custom(GROUP, 'Fuel', { namespace: 'store', name: 'oak', labels, ownerReferences: [ownerReference(owner)] }),
    );
    for (const target of ['configmap/owner -n store', 'ns/store', `crd/fuels.${GROUP}`]) {
      expect(await refusalOf(target)).toContain('protected: The deletion would destroy Fuel store/oak');
    }
    await passes('configmap/owner -n store --cascade=orphan');
  });

  test('refuses a namespace whose GitOps object would prune data elsewhere, but not that object', async () => {
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const metadata = { namespace: 'gitops', name: 'apps', finalizers: ['finalizers.fluxcd.io'] };
    const [, , , apps] = await plane.create(
      namespace('gitops'),
      namespace('deployed'),
      { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { namespace: 'deployed', name: 'data' }, spec },
      custom(FLUX, 'Kustomization', metadata, { spec: { prune: true } }),
    );
    const body = { status: { inventory: { entries: [{ id: 'deployed_data__PersistentVolumeClaim', v: 'v1' }] } } };
    await plane.client.patch(
      await plane.resourceOf(apps),
      apps.metadata,
      { type: 'merge', body },
      { subresource: 'status' },
    );
    expect(await refusalOf('ns/gitops')).toMatch(/would-destroy: .*PersistentVolumeClaim deployed\/data/);
    await passes('kustomization/apps -n gitops');
  });

  test('refuses the backend of a webhook that fails closed', async () => {
    const service = { namespace: 'hooks', name: 'glaze' };
    const rules = [{ apiGroups: ['glazes.test'], apiVersions: ['*'], resources: ['*'], operations: ['UPDATE'] }];
    await plane.create(
      namespace('hooks'),
      deployment(service),
      {
        apiVersion: 'v1',
        kind: 'Service',
        metadata: service,
        spec: { selector: { app: 'glaze' }, ports: [{ port: 443 }] },
      },
      webhookConfiguration('check.glazes.test', { clientConfig: { service }, rules }),
    );
    for (const kind of ['service', 'deployment'])
      expect(await refusalOf(`${kind}/glaze -n hooks`)).toContain('check.glazes.test');
  });

  test('leaves an operator whole when Helm goes on after the refusal, and Helm says why', async () => {
    const home = { namespace: 'mill', name: 'weaver' };
    const leases = [{ apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['get', 'update'] }];
    const election = role(home, leases);
    const needed = [
      ...controller('mill', 'weaver', 'looms.test').slice(0, -1),
      deployment(home, { serviceAccountName: 'weaver', volumes: [{ name: 'a', configMap: { name: 'weaver' } }] }),
      ...[election, binding(home, election, { kind: 'ServiceAccount', ...home }), configMap(home)],
      ...[crd('looms.test', 'Loom'), crd('looms.test', 'Yarn')],
    ];
    const spare = configMap({ ...home, name: 'spare' });
    const chart = join(plane.directory, 'weaver');
    await mkdir(join(chart, 'templates'), { recursive: true });
    await writeFile(join(chart, 'Chart.yaml'), JSON.stringify({ apiVersion: 'v2', name: 'weaver', version: '1.0.0' }));
    await writeFile(
      join(chart, 'templates/all.yaml'),
      [...needed, spare].map((it) => JSON.stringify(it)).join('\n---\n'),
    );
    expect(await helm(plane, 'install', 'weaver', chart, '-n=mill', '--create-namespace')).toMatchObject({ code: 0 });
    await eventually(() =>
      plane.create(custom('looms.test', 'Loom', { namespace: 'mill', name: 'a', finalizers: ['looms.test/weaver'] })),
    );
    await refusalOf('crd/yarns.looms.test');

    expect(await helm(plane, 'uninstall', 'weaver', '-n=mill')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(
        /Without Deployment mill\/weaver, .* Loom mill\/a.*unmoor delete --helm-release weaver/,
      ),
    });
    const left = await Promise.all(needed.map((it) => plane.get(it)));
    expect(needed.filter((_, index) => !left[index] || left[index].metadata.deletionTimestamp)).toEqual([]);
    expect(await plane.get(spare)).toBeUndefined();
    expect(await helm(plane, 'rollback', 'weaver', '1', '-n=mill')).toMatchObject({ code: 0 });
    expect(await plane.get(spare)).toBeDefined();
    await kubectl('patch loom/a -n mill --type=merge -p {"metadata":{"finalizers":null}}');
    expect(await helm(plane, 'uninstall', 'weaver', '-n=mill')).toMatchObject({ code: 0 });
  });

  test("does not hide another webhook's refusal from unmoor delete", async () => {
    // The server reports whichever refusal comes first.
    const objections = () => guard.logs.filter(({ object }) => object?.name === 'sealed');
    let before = 0;
    const other = await startWebhook(async () => {
      await eventually(() => objections().length > before);
      before = objections().length;
      return { allowed: false, code: 403, message: 'sealed by the auditors' };
    });
    const rules = [{ apiGroups: [''], apiVersions: ['*'], resources: ['namespaces'], operations: ['DELETE'] }];
    const objectSelector = { matchLabels: { 'kubernetes.io/metadata.name': 'sealed' } };
    const [, , user] = await plane.create(
      namespace('sealed'),
      configMap({ namespace: 'sealed', name: 'needed' }),
      kiln('sealed', 'user', { configMapRef: { name: 'needed' } }),
    );
    await refusalOf('ns/sealed');
    before = objections().length;
    const { clientConfig } = other;
    const [configuration] = await plane.create(
      webhookConfiguration('seal.audit.test', { clientConfig, rules, objectSelector }),
    );
    const probe = { dryRun: true, gracePeriodSeconds: PROBE_GRACE_SECONDS };
    const sealed = await plane.get(namespace('sealed'));
    await eventualRejection(() => plane.client.delete(builtin.namespace, sealed.metadata, probe), 'auditors');
    const env = { XDG_STATE_HOME: plane.directory };
    const run = await unmoor(['delete', 'ns/sealed', '--yes', '-o=json', '--kubeconfig', plane.kubeconfig], { env });
    expect(run).toMatchObject({ code: 1, stdout: expect.stringContaining('sealed by the auditors') });
    expect(objections().at(-1).decision).toBe('warned');
    expect((await plane.get(user)).metadata.deletionTimestamp).toBeUndefined();
    await plane.delete(configuration);
    await other.stop();
  });

  test('leaves a record of who deleted what, which `why` finds for a dependent too', async () => {
    const home = 'ledger';
    const [, owner] = await plane.create(namespace(home), configMap({ namespace: home, name: 'owner' }));
    await plane.create(configMap({ namespace: home, name: 'dependent', ownerReferences: [ownerReference(owner)] }));
    const as = (user) => `-n ${home} --as=${user} --as-group=system:masters`;
    await tryDelete('cm/owner', as('bob'));
    await kubectl('delete cm/owner', as('ann'));
    const args = ['why', 'cm/dependent', '-n', home, '-o', 'json', '--kubeconfig', plane.kubeconfig];
    const { deletion } = await eventually(async () => (await unmoor(args)).json());
    expect(deletion).toMatchObject({ source: 'guard', user: 'ann', object: { name: 'owner' } });
    const logged = guard.logs.filter((line) => line.deletion?.object.namespace === home);
    expect(logged.map((line) => line.deletion.user)).toEqual(['ann', 'ann']);
  });

  test('lets either of two objects that need each other go first', async () => {
    const needing = (name, other) => kiln('pair', name, { kilnRef: { name: other } });
    await plane.create(namespace('pair'), needing('a', 'b'), needing('b', 'a'), needing('c', 'd'), kiln('pair', 'd'));
    await refusalOf('kiln/d -n pair');
    await passes('kiln/a -n pair');
  });
});

test('the quick guess at what is at stake hides no objection to deleting any object', async () => {
  const inspector = await Inspector.live(plane.client);
  const { graph } = await inspector.ask((graph) => graph.kinds.stored.map((kind) => graph.list(kind, { whole: true })));
  const references = new ReferenceIndex(graph.snapshot, graph.catalogue);
  references.rebuild();
  const victims = (objections) =>
    objections.flatMap(({ cause, objects }) => objects.map(({ metadata }) => `${cause} ${metadata.name}`)).sort();
  const causes = new Set();
  for (const target of everything(graph).objects) {
    const steps = [{ action: 'delete', object: target }];
    const indexed = follow(graph, steps, references.relativesIn(graph));
    const atRisk = finish(atRiskInSteps(graph, references, indexed));
    expect([...indexed.removals.keys()].sort()).toEqual([...follow(graph, steps).removals.keys()].sort());
    const objections = objectionsTo(graph, [target]);
    expect(
      victims(atRisk ? objectionsTo(graph, [target], atRisk.cleanups, atRisk.removed) : []),
      describeObject(target),
    ).toEqual(victims(objections));
    for (const { cause } of objections) causes.add(cause);
  }
  expect(causes).toEqual(new Set(['would-strand']));
});

test('a watch that lags never refuses someone who deleted in order', async () => {
  const [, , user] = await plane.create(
    namespace('late'),
    configMap({ namespace: 'late', name: 'needed' }),
    kiln('late', 'lagging', { configMapRef: { name: 'needed' } }),
  );
  await refusalOf('configmap/needed -n late');
  lag = gate();
  await kubectl('patch kiln/lagging -n late --type=merge -p {"metadata":{"finalizers":null}}');
  await plane.delete(user);
  const unchecked = await guard.decisions('unchecked');
  await passes('configmap/needed -n late');
  expect(await guard.decisions('unchecked')).toBe(unchecked + 1);
  lag.open();
});

test('refuses kubectl a namespace, and lets unmoor delete take the same one down', async () => {
  const [, , oven] = await plane.create(
    crd('ovens.test', 'Oven'),
    namespace('bakery'),
    custom('ovens.test', 'Oven', { namespace: 'bakery', name: 'hot', finalizers: ['ovens.test/baker'] }),
    ...controller('bakery', 'baker', 'ovens.test'),
  );
  await kubectl('wait deployment/baker -n bakery --for=condition=Available');
  await refusalOf('ns/bakery');
  const logged = guard.logs.length;
  const env = { XDG_STATE_HOME: plane.directory };
  const run = unmoor(['delete', 'ns/bakery', '--yes', '--kubeconfig', plane.kubeconfig], { env });
  await eventually(async () => (await plane.get(oven)).metadata.deletionTimestamp !== undefined);
  await kubectl('patch oven/hot -n bakery --type=merge -p {"metadata":{"finalizers":null}}');
  expect(await run).toMatchObject({ code: 0 });
  expect(guard.logs.slice(logged).filter(({ decision, dryRun }) => decision && !dryRun)).toEqual([]);
});

test('only warns a controller whose bindings it cannot read, and still refuses a person', async () => {
  unreadable = 'clusterrolebindings.rbac.authorization.k8s.io';
  await restartGuard('deny');
  await refusalOf('configmap/meter -n needs');
  expect(await tryDelete('configmap/meter -n needs --as=system:serviceaccount:pottery:stoker')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Warning: unmoor: would-strand'),
  });
  unreadable = undefined;
});

describe.concurrent('with only kubectl acting, under a guard that warns', () => {
  beforeAll(async () => {
    // The orphans of one incident are Secrets.
    const upgrade = await helm(plane, 'upgrade', 'guard', CHART, '--reuse-values', '--set', 'rbac.secrets=true');
    expect(upgrade).toMatchObject({ code: 0 });
    await restartGuard('warn');
  });
  const warningOf = async (target) => {
    const { code, stderr } = await tryDelete(target);
    expect(code).toBe(0);
    return stderr;
  };
  const raises = (cause, objects) =>
    eventually(async () => expect(await guard.objects(cause)).toBeGreaterThanOrEqual(objects));

  test('missing-sibling is warned about, and then raises dependency-missing', async () => {
    const { sibling, trigger } = staged.sibling;
    expect(await warningOf([`${sibling.kind}/${sibling.name}`, '-n', sibling.namespace])).toMatch(
      /^Warning: unmoor: would-strand: Without AWSCluster/,
    );
    await trigger();
    await raises('dependency-missing', 1);
  });

  test('runaway-copies raises runaway', async () => {
    await staged.runaway.trigger();
    await raises('runaway', 25);
  });

  test('forced-apply is refused if the object is protected, and otherwise raises cleanup-failing', async () => {
    const { target, cluster, trigger } = staged.forced;
    await kubectl('label', target, 'unmoor.dev/protect=true');
    expect((await trigger()).code).toBe(1);
    const { metadata } = await plane.get({ ...cluster, metadata: cluster });
    expect([metadata.uid, metadata.deletionTimestamp]).toEqual([cluster.uid, undefined]);
    await kubectl('label', target, 'unmoor.dev/protect-');
    await trigger();
    await raises('cleanup-failing', 1);
  });

  test('dead-controller is warned about, and then raises controller-gone, with an Event on the namespace alone', async () => {
    const { target, namespace: name, trigger } = staged.dead;
    expect(await warningOf(target)).toContain(
      'nothing would serve finalizer finalizer.acme.cert-manager.io on 4 Challenges',
    );
    await trigger();
    await raises('controller-gone', 4);
    await eventually(async () =>
      expect((await kubectl(`events -n default --for namespace/${name}`)).stdout).toContain('ControllerGone'),
    );
    expect(proxy.calls.filter(({ verb, namespace }) => verb === 'create' && namespace === name)).toEqual([]);
  });

  test('orphan-backlog raises the backlog, and a reinstall raises stale-owner', async () => {
    const { trigger, reinstall, total } = staged.backlog;
    await trigger();
    await eventually(async () => expect(await guard.metric('unmoor_collector_backlog_objects')).toBe(total));
    await reinstall(1);
    await raises('stale-owner', 2);
  });
});
