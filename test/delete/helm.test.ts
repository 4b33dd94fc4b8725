import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { builtin } from '../../src/model/builtins.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { startNode } from '../../src/testing/node/node.ts';
import { runCommand } from '../../src/testing/process.ts';
import { findProgram } from '../../src/testing/programs/find.ts';
import { configMap, crd, namespace, secret } from '../support/manifests.ts';
import { operatorFor, site } from './support.ts';

const PASSWORD = 'correct horse battery';
const KEEP = { annotations: { 'helm.sh/resource-policy': 'keep' } };
const definitions = { Keel: crd('keel.example', 'Keel'), Mast: crd('mast.example', 'Mast') };
const controllers = {};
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

async function harbour(context, driver = 'secret') {
  const here = await site(plane, context);
  const chart = join(plane.directory, here.ns);
  const env = { HOME: chart, KUBECONFIG: plane.kubeconfig, HELM_DRIVER: driver };
  async function run(...args) {
    const result = await runCommand([helm, ...args, '-n', here.ns], { env });
    expect(result.code, result.stderr).toBe(0);
    return result.stdout;
  }
  async function install(...manifests) {
    await mkdir(join(chart, 'templates'), { recursive: true });
    await writeFile(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: shop\nversion: 1.0.0\n');
    await writeFile(join(chart, 'templates/all.yaml'), manifests.map((it) => JSON.stringify(it)).join('\n---\n'));
    await run('upgrade', '--install', 'shop', chart);
  }
  const uninstall = (options = {}) =>
    here.remove(['--helm-release', 'shop'], { env: { HOME: chart, PATH: dirname(helm) }, ...options });
  const records = async () => {
    const resource = driver === 'secret' ? builtin.secret : builtin.configMap;
    return (await plane.client.list(resource, { namespace: here.ns, labelSelector: 'owner=helm' })).items;
  };
  return { ...here, install, uninstall, records };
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

  test('with delete hooks is drained, and then handed to Helm', async (context) => {
    const { ns, meta, install, uninstall, records, left, savedNames } = await harbour(context, 'configmap');
    const operator = operatorFor(plane, controllers, definitions.Mast, ns);
    const hook = configMap(meta('farewell', { annotations: { 'helm.sh/hook': 'pre-delete' } }));
    const manifests = [...operator.manifests, operator.instance(meta('spar'))];
    await install(...manifests, hook);
    await operator.ready();

    const withoutHelm = await uninstall({ env: { PATH: '/nonexistent' } });
    expect(withoutHelm).toMatchObject({ code: 1, writes: ['delete masts.mast.example/spar'] });
    expect(withoutHelm.said).toMatch(/HELM_DRIVER=configmap helm uninstall shop.*not on the PATH/s);
    expect(operator.cleaned).toEqual(['spar']);

    const { code, stdout } = await uninstall();
    expect(code, stdout).toBe(0);
    expect(await left(...manifests, hook)).toEqual(['farewell']);
    expect(await records()).toEqual([]);
    expect(await savedNames()).toEqual(
      expect.arrayContaining(['Deployment/masts-operator', 'ConfigMap/sh.helm.release.v1.shop.v1']),
    );
  });

  test('loses what each failed upgrade left, but not what is now someone else’s', async (context) => {
    const { meta, install, uninstall, records, left } = await harbour(context);
    const names = ['deployed', 'failed', 'latest', 'taken', 'by-hand'];
    const [deployed, failed, latest, taken, byHand] = names.map((name) => configMap(meta(name)));
    const invalid = { ...configMap(meta('invalid')), data: { 'not a key': '' } };
    await install(deployed, taken);
    await expect(install(failed, taken, byHand, invalid)).rejects.toThrow('UPGRADE FAILED');
    await expect(install(latest, taken, invalid)).rejects.toThrow('UPGRADE FAILED');
    await plane.delete(await plane.get(byHand));
    await plane.create(byHand);
    const body = { metadata: { annotations: { 'meta.helm.sh/release-name': 'other' } } };
    await plane.client.patch(builtin.configMap, (await plane.get(taken)).metadata, { type: 'merge', body });
    expect(await left(deployed, failed, latest, taken, byHand)).toEqual(names);

    const { code, stdout } = await uninstall();
    expect(code, stdout).toBe(0);
    expect(stdout).toContain('it now belongs to release');
    expect(await left(deployed, failed, latest, taken, byHand)).toEqual(['taken', 'by-hand']);
    expect(await records()).toEqual([]);
  });

  test('is refused when its namespace would take along an object that is to be kept', async (context) => {
    const { ns, install, uninstall } = await harbour(context);
    await install(namespace(`${ns}-data`), configMap({ namespace: `${ns}-data`, name: 'kept', ...KEEP }));
    expect(await uninstall()).toMatchObject({ code: 1, causes: ['protected'], writes: [] });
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
