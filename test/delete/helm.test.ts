import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { planDelete } from '../../src/index.ts';
import { builtin } from '../../src/model/builtins.ts';
import { LargeInteger } from '../../src/model/exact-json.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startNode } from '../../src/testing/node/node.ts';
import { runCommand } from '../../src/testing/process.ts';
import { findProgram } from '../../src/testing/programs/find.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
import { hook, hookPod, job, writeChart } from '../support/helm.ts';
import { claim, configMap, crd, deployment, namespace, secret, serviceAccount } from '../support/manifests.ts';
import { oneOf } from '../support/sample.ts';
import { operatorFor, site } from './support.ts';

const PASSWORD = 'correct horse battery';
const INT64 = new LargeInteger('9223372036854775807');
const KEEP = { annotations: { 'helm.sh/resource-policy': 'keep' } };
const definitions = { Keel: crd('keel.example', 'Keel'), Mast: crd('mast.example', 'Mast') };
/** By namespace: the hooks whose container has run, and whether the one named `check` refuses. */
const ran = {};
const vetoes = new Set();
const controllers = {
  hook({ pod: { metadata }, env }) {
    ran[metadata.namespace].push(env.NAME);
    if (env.NAME === 'check' && vetoes.has(metadata.namespace))
      throw new Error(`the confirmation flag is off, as ${PASSWORD} shows`);
  },
};
let plane;
let node;
let helm;

beforeAll(async () => {
  [plane, helm] = await Promise.all([startControlPlane({ controllerManager: false }), findProgram('helm')]);
  await plane.create(...Object.values(definitions));
  [node] = await Promise.all([startNode(plane, { controllers }), plane.startControllerManager()]);
});

afterAll(async () => {
  await node?.stop();
  await plane?.stop();
});

async function harbour(context, driver = 'secret', release = 'shop') {
  const here = await site(plane, context);
  const chart = join(plane.directory, here.ns);
  const env = { HOME: `${chart}-home`, KUBECONFIG: plane.kubeconfig, HELM_DRIVER: driver };
  ran[here.ns] = [];
  await eventually(async () => Boolean(await plane.get(serviceAccount(here.meta('default')))));
  async function run(...args) {
    const result = await runCommand([helm, ...args, '-n', here.ns], { env });
    expect(result.code, result.stderr).toBe(0);
    return result.stdout;
  }
  async function install(...manifests) {
    await writeChart(chart, manifests);
    await run('upgrade', '--install', release, chart);
  }
  const uninstall = (options = {}) =>
    here.remove(['--helm-release', release], { env: { PATH: '/nonexistent' }, ...options });
  const records = async () => {
    const resource = driver === 'secret' ? builtin.secret : builtin.configMap;
    return (await plane.client.list(resource, { namespace: here.ns, labelSelector: 'owner=helm' })).items;
  };
  const within = (manifest) => ({ ...manifest, metadata: { namespace: here.ns, ...manifest.metadata } });
  const left = (...manifests) => here.left(...manifests.map(within));
  return { ...here, helm: run, chart, install, uninstall, records, within, left, ran: ran[here.ns] };
}

describe.concurrent('a Helm release', () => {
  test('is drained before its operator goes, keeps what it should, and loses its records last', async (context) => {
    const { ns, meta, install, uninstall, records, alive } = await harbour(context);
    const operator = operatorFor(plane, controllers, definitions.Keel, ns);
    const manifests = [
      ...operator.manifests,
      secret(meta('key'), PASSWORD),
      operator.instance(meta('hull'), { secretRef: { name: 'key' } }),
      configMap(meta('kept', KEEP)),
    ];
    await install(...manifests.slice(0, -1));
    await install(...manifests);
    await operator.ready();
    const [, { data }] = await records();

    const { code, writes, stdout, stderr } = await uninstall();
    expect(code, stdout).toBe(0);
    expect(operator.cleaned).toEqual(['hull']);
    expect(await alive(...manifests)).toEqual(['kept']);
    expect(writes.slice(-2).sort()).toEqual([1, 2].map((n) => `delete secrets/sh.helm.release.v1.shop.v${n}`));
    for (const text of [PASSWORD, btoa(PASSWORD), data.release.slice(0, 40)])
      expect(stdout + stderr).not.toContain(text);

    expect(await uninstall()).toMatchObject({ code: 0, writes: [] });
    await install(...operator.manifests);
  });

  test('loses what Helm would delete, and runs its hooks in the same order', async (context) => {
    const policy = (value) => ({ annotations: { 'helm.sh/resource-policy': value } });
    const manifests = [
      configMap({ name: 'plain' }),
      { apiVersion: 'mast.example/v1', kind: 'Mast', metadata: { name: 'tall' }, spec: { height: INT64 } },
      configMap({ name: 'keep', ...policy('keep') }),
      configMap({ name: 'misspelt', ...policy('delete') }),
      configMap({ name: 'blank', ...policy('') }),
      job(hook('z-first', 'pre-delete', { weight: -10, policy: 'hook-succeeded' })),
      configMap(hook('b-tie', 'pre-delete', { weight: 2, policy: 'hook-succeeded' })),
      hookPod(hook('a-tie', 'pre-delete', { weight: 2, policy: 'hook-failed' })),
      configMap(hook('renewed', 'pre-install,pre-delete', { weight: 10 })),
      configMap(hook('unrelated', 'post-install')),
      configMap(hook('farewell', 'post-delete', { policy: 'before-hook-creation,hook-succeeded' })),
    ];
    async function outcome(remove) {
      const here = await harbour(context, 'configmap');
      await here.install(...manifests);
      const writes = [];
      const onReply = ({ writes: isWrite, verb }, { kind, code, metadata, details } = {}) => {
        const name = kind === 'Status' ? !code && details?.name : metadata?.name;
        if (!isWrite || !name || name.startsWith('sh.helm')) return;
        writes.push(`${verb === 'delete' ? verb : 'create'} ${name === 'tall' ? 'plain' : name}`);
      };
      await remove(here, onReply);
      return { writes, ran: here.ran, left: await here.left(...manifests), records: await here.records() };
    }
    const [theirs, ours] = await Promise.all([
      outcome(async (here, onReply) => {
        const proxy = await startProxy(plane, { onReply });
        await here.helm('uninstall', 'shop', '--kubeconfig', proxy.kubeconfig).finally(proxy.stop);
      }),
      outcome(async (here, onReply) => expect((await here.uninstall({ onReply })).code).toBe(0)),
    ]);
    expect(ours).toEqual(theirs);
    expect(ours.ran).toEqual(['z-first', 'a-tie']);
    expect(ours.left).toEqual(['keep', 'misspelt', 'blank', 'a-tie', 'renewed', 'unrelated']);
    expect(ours.writes.slice(-4)).toEqual(['delete plain', 'delete plain', 'create farewell', 'delete farewell']);
  });

  test('is left whole when a pre-delete hook fails, and can be restored once it has passed', async (context) => {
    const { ns, meta, install, uninstall, records, alive, left, ran, run, helm } = await harbour(context);
    const operator = operatorFor(plane, controllers, definitions.Mast, ns);
    const manifests = [...operator.manifests, operator.instance(meta('spar'))];
    const hooks = [
      secret(hook('login', 'pre-delete', { weight: -1, policy: 'hook-succeeded' }), PASSWORD),
      job(hook('check', 'pre-delete'), { ttlSecondsAfterFinished: 0 }),
      configMap(hook('later', 'pre-delete', { weight: 1, policy: 'hook-succeeded' })),
    ];
    await install(...manifests, ...hooks);
    await operator.ready();
    const before = await records();

    const dry = await uninstall({ flags: ['--dry-run'] });
    expect(dry).toMatchObject({ code: 0, writes: [] });
    const summaries = dry.steps.filter(({ action }) => action !== 'save').map(({ summary }) => summary);
    expect(summaries.slice(0, 3)).toEqual([
      `Create Secret ${ns}/login`,
      `Create Job ${ns}/check`,
      `Wait for Job ${ns}/check to succeed`,
    ]);

    vetoes.add(ns);
    const vetoed = await uninstall();
    expect(vetoed).toMatchObject({ code: 1, findings: [{ cause: 'release-stuck', culprit: { name: 'check' } }] });
    expect(vetoed.findings[0].summary).toContain(`pre-delete hook Job ${ns}/check failed`);
    expect(vetoed.stdout).toContain('the confirmation flag is off');
    expect(await alive(...manifests)).toHaveLength(manifests.length);
    expect([await left(...hooks), await records(), operator.cleaned]).toEqual([[], before, []]);

    vetoes.delete(ns);
    const passed = await uninstall();
    expect(passed.code, passed.stdout).toBe(0);
    expect([ran, operator.cleaned, await left(...manifests), await records()]).toEqual([
      ['check', 'check'],
      ['spar'],
      [],
      [],
    ]);
    for (const { stdout, stderr } of [dry, vetoed, passed])
      for (const text of [PASSWORD, btoa(PASSWORD)]) expect(stdout + stderr).not.toContain(text);

    const restored = await run(['restore', '--yes']);
    expect(restored.code, restored.stdout).toBe(0);
    expect(await left(...manifests, ...hooks)).toHaveLength(manifests.length);
    expect(JSON.parse(await helm('history', 'shop', '-o', 'json'))).toMatchObject([{ status: 'deployed' }]);
  });

  test.for(
    oneOf([
      ['unmoor', 'delete configmaps/two'],
      ['Helm', 'delete secrets/sh.helm.release.v1.shop.v2'],
    ]),
  )('is finished by %s, with no second pre-delete hook, after a run that died at %s', async ([who, fatal], context) => {
    const { install, uninstall, records, left, ran, helm } = await harbour(context);
    const manifests = [configMap({ name: 'one' }), configMap({ name: 'two' })];
    await install(...manifests, hookPod(hook('backup', 'pre-delete')), configMap(hook('farewell', 'post-delete')));
    const onRequest = ({ verb, resource, name }) =>
      `${verb} ${resource}/${name}` === fatal ? { status: 403 } : 'pass';
    expect((await uninstall({ onRequest })).code).toBe(1);
    expect(JSON.parse(await helm('status', 'shop', '-o', 'json')).info.status).toBe('uninstalling');

    if (who === 'Helm') await helm('uninstall', 'shop');
    else expect((await uninstall()).code).toBe(0);
    expect(ran).toEqual(['backup']);
    expect([await left(...manifests, configMap({ name: 'farewell' })), await records()]).toEqual([['farewell'], []]);
  });

  test('keeps its records when a post-delete hook fails, until --no-hooks', async (context) => {
    const { ns, install, uninstall, records, left } = await harbour(context);
    await install(configMap({ name: 'one' }), hookPod(hook('check', 'post-delete')));
    vetoes.add(ns);
    expect(await uninstall()).toMatchObject({ code: 1, causes: ['release-stuck'] });
    expect([await left(configMap({ name: 'one' })), (await records()).length]).toEqual([[], 2]);
    expect(await uninstall({ flags: ['--yes', '--no-hooks'] })).toMatchObject({
      code: 0,
      writes: [1, 2].map((n) => `delete secrets/sh.helm.release.v1.shop.v${n}`),
    });
  });

  test('heeds what a hook does: it marks one object to stay, and its Pod holds a claim', async (context) => {
    const { ns, install, uninstall, left, within } = await harbour(context);
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const claim = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data' }, spec };
    const saved = configMap({ name: 'saved' });
    controllers[ns] = async () => {
      const { metadata } = await plane.get(within(saved));
      await plane.client.patch(builtin.configMap, metadata, { type: 'merge', body: { metadata: KEEP } });
    };
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    await install(claim, saved, job(hook('backup', 'pre-delete'), { image: ns, volumes }));
    const { code, stdout } = await uninstall();
    expect(code, stdout).toBe(0);
    expect(await left(claim, saved)).toEqual(['saved']);
  });

  test('is uninstalled by the library, which gates and journals what a hook replaces', async (context) => {
    const { ns, env, meta, install, records, left, journalled } = await harbour(context);
    await install(configMap({ name: 'one' }), configMap(hook('taken', 'post-delete')));
    const [taken] = await plane.create(
      configMap(meta('taken', { labels: { 'unmoor.dev/protect': 'true' } }), { a: 'b' }),
    );
    const plan = (options) => planDelete(plane.client, [], { env, namespace: ns, helmRelease: 'shop', ...options });
    expect(await (await plan()).execute()).toMatchObject({
      finished: false,
      steps: [],
      findings: [{ cause: 'protected' }],
    });
    expect((await plan({ noHooks: true })).report.steps.map(({ action }) => action)).toEqual(['delete', 'delete']);
    await expect(planDelete(plane.client, ['cm/one'], { env, helmRelease: 'shop' })).rejects.toThrow('by itself');

    await plane.client.patch(builtin.configMap, taken.metadata, {
      type: 'merge',
      body: { metadata: { labels: null } },
    });
    const agreed = await plan();
    expect(agreed.report.impact.flatMap(({ objects }) => objects.map(({ uid }) => uid))).toContain(taken.metadata.uid);
    expect(await agreed.execute()).toMatchObject({ finished: true });
    expect([await left(configMap({ name: 'one' }), taken), await records()]).toEqual([['taken'], []]);
    expect((await journalled()).find(({ metadata }) => metadata.uid === taken.metadata.uid).data).toEqual({ a: 'b' });
  });

  test('is uninstalled by the library although a hook’s own new volume is erased on the way', async (context) => {
    const { ns, env, within, install, records, left } = await harbour(context);
    const policy = 'before-hook-creation,hook-succeeded';
    const work = claim(hook('work', 'post-delete', { weight: -1, policy }), { storageClassName: '' });
    const slow = hookPod(hook('slow', 'post-delete', { policy }), { schedulingGates: [{ name: 'a.example/volume' }] });
    await install(work, slow);
    const plan = await planDelete(plane.client, [], { env, namespace: ns, helmRelease: 'shop' });
    const result = plan.execute();

    await eventually(async () => Boolean(await plane.get(within(slow))));
    const spec = {
      capacity: { storage: '1Gi' },
      accessModes: ['ReadWriteOnce'],
      persistentVolumeReclaimPolicy: 'Delete',
      csi: { driver: 'a.example', volumeHandle: ns },
      claimRef: { namespace: ns, name: 'work' },
    };
    await plane.create({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: ns }, spec });
    const ungated = { type: 'merge', body: { spec: { schedulingGates: null } } };
    await plane.client.patch(builtin.pod, (await plane.get(within(slow))).metadata, ungated);

    const { finished, impact } = await result;
    expect([finished, impact[0].effect, await left(work), await records()]).toEqual([true, 'data-destroyed', [], []]);
  });

  test('is in the namespace that its record names, wherever the record is', async (context) => {
    const [target, storage] = await Promise.all([harbour(context), harbour(context)]);
    const settings = configMap({ name: 'settings' });
    await target.install(settings, configMap(hook('farewell', 'pre-delete')));
    const [record] = await target.records();
    const { name, labels } = record.metadata;
    await plane.create({ ...record, metadata: storage.meta(name, { labels }) }, storage.within(settings));
    await plane.delete(record);

    expect((await storage.uninstall()).code).toBe(0);
    const both = [settings, configMap({ name: 'farewell' })];
    expect([await target.left(...both), await storage.left(...both)]).toEqual([['farewell'], ['settings']]);
    expect(await storage.records()).toEqual([]);
    expect(await storage.uninstall()).toMatchObject({ code: 0, writes: [] });
  });

  test('keeps what is now someone else’s, and names what failed upgrades left', async (context) => {
    const { ns, meta, install, uninstall, records, left } = await harbour(context);
    const names = ['deployed', 'failed', 'latest', 'taken', 'by-hand'];
    const [deployed, failed, latest, taken, byHand] = names.map((name) => configMap(meta(name)));
    const invalid = { ...configMap(meta('invalid')), data: { 'not a key': '' } };
    await install(deployed, taken);
    await expect(install(failed, taken, byHand, invalid)).rejects.toThrow('UPGRADE FAILED');
    await expect(install(latest, taken, byHand, invalid)).rejects.toThrow('UPGRADE FAILED');
    await plane.delete(await plane.get(byHand));
    await plane.create(byHand);
    const body = { metadata: { annotations: { 'meta.helm.sh/release-name': 'other' } } };
    await plane.client.patch(builtin.configMap, (await plane.get(taken)).metadata, { type: 'merge', body });
    expect(await left(deployed, failed, latest, taken, byHand)).toEqual(names);

    const { code, stdout, said } = await uninstall();
    expect(code, stdout).toBe(0);
    expect(stdout).toContain('it now belongs to Helm release');
    expect(said).toContain(`ConfigMap ${ns}/failed and ConfigMap ${ns}/deployed.`);
    expect(await left(deployed, failed, latest, taken, byHand)).toEqual(['deployed', 'failed', 'taken', 'by-hand']);
    expect(await records()).toEqual([]);
  });

  test('lists what stays behind, and that is all that stays', async (context) => {
    const { ns, meta, chart, install, uninstall, left } = await harbour(context);
    const definition = crd('anchor.example', 'Anchor');
    const { spec } = deployment(meta('db'), { replicas: 0 });
    const volumeClaimTemplates = [claim({ name: 'data' })];
    const set = {
      apiVersion: 'apps/v1',
      kind: 'StatefulSet',
      metadata: meta('db'),
      spec: { ...spec, volumeClaimTemplates },
    };
    const manifests = [
      set,
      configMap({ name: 'kept', ...KEEP }),
      configMap(hook('welcome', 'post-install')),
      configMap(hook('farewell', 'post-delete')),
      configMap(hook('tidied', 'pre-install,pre-delete', { policy: 'hook-succeeded' })),
    ];
    await writeChart(chart, [definition], 'crds');
    await install(...manifests);
    const [data] = await plane.create(claim(meta('data-db-0')));

    const { code, warnings } = await uninstall();
    expect(code).toBe(0);
    expect(warnings.filter((it) => it.startsWith('Stays behind')).map((it) => it.split('): ')[1])).toEqual([
      `ConfigMap ${ns}/kept.`,
      `PersistentVolumeClaim ${ns}/data-db-0.`,
      'CustomResourceDefinition anchors.anchor.example.',
      `ConfigMap ${ns}/welcome and ConfigMap ${ns}/farewell.`,
    ]);
    expect(await left(...manifests, data)).toEqual(['kept', 'welcome', 'farewell', 'data-db-0']);
  });

  test('is refused when its namespace would take along an object that is to be kept', async (context) => {
    const { ns, install, uninstall } = await harbour(context);
    await install(namespace(`${ns}-data`), configMap({ namespace: `${ns}-data`, name: 'kept', ...KEEP }));
    expect(await uninstall()).toMatchObject({ code: 1, causes: ['protected'], writes: [] });
  });

  test('that Helm has uninstalled lets fix --force release what its operator left, and not before', async (context) => {
    // A record of the same name, in any namespace, could be this release's.
    const { ns, meta, install, helm, run, left } = await harbour(context, 'secret', 'helmsman');
    const definition = crd('rudder.example', 'Rudder');
    const operator = operatorFor(plane, controllers, definition, ns);
    operator.refusing = true;
    await install({ ...definition, metadata: { ...definition.metadata, ...KEEP } }, ...operator.manifests);
    await operator.ready();
    const rudder = operator.instance(meta('aft'));
    const fieldManager = operator.workload.metadata.name;
    await plane.delete(await plane.client.create(await plane.resourceOf(rudder), rudder, { fieldManager }));
    const fix = () => run(['fix', 'rudder/aft', '-n', ns, '--force', '--yes', '--timeout', '1s', '-o', 'json']);
    expect([(await fix()).code, await left(rudder)]).toEqual([1, ['aft']]);

    await helm('uninstall', 'helmsman');
    await eventually(async () => (await plane.client.list(builtin.pod, { namespace: ns })).items.length === 0);
    const { code, stdout } = await fix();
    expect([code, await left(rudder), operator.cleaned], stdout).toEqual([0, [], []]);
  });

  test('that is missing or damaged is an error that does not quote the record', async (context) => {
    const { meta, uninstall } = await harbour(context);
    expect(await uninstall()).toMatchObject({ code: 2, stderr: expect.stringContaining('no Helm release shop') });
    const labels = { owner: 'helm', name: 'shop', version: '1', status: 'deployed' };
    await plane.create({ ...secret(meta('record', { labels })), data: { release: btoa(btoa(PASSWORD)) } });
    const { code, stderr, writes } = await uninstall();
    expect({ code, writes }).toEqual({ code: 2, writes: [] });
    expect(stderr).toContain('not a readable Helm release record');
    expect(stderr).not.toContain('correct');
  });
});
