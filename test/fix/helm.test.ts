import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { builtin } from '../../src/model/builtins.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startNode } from '../../src/testing/node/node.ts';
import { runCommand, startDaemon } from '../../src/testing/process.ts';
import { findProgram } from '../../src/testing/programs/find.ts';
import { hook, job, writeChart } from '../support/helm.ts';
import { configMap, role, secret, serviceAccount } from '../support/manifests.ts';
import { oneOf } from '../support/sample.ts';
import { scene } from '../support/scene.ts';

const PASSWORD = 'correct horse battery';
const NOW = ['--stuck-after', '0s'];
/** By namespace: what its hooks do in place of succeeding. */
const moods = new Map();
const controllers = {
  async hook({ pod: { metadata }, signal }) {
    const mood = moods.get(metadata.namespace);
    if (mood === 'fail') throw new Error(`the confirmation flag is off, as ${PASSWORD} shows`);
    if (mood === 'hang') await new Promise((resolve) => signal.addEventListener('abort', resolve));
  },
};
let plane;
let node;
let programs;

beforeAll(async () => {
  const [helm3, helm4] = [findProgram('helm3'), findProgram('helm')];
  plane = await startControlPlane();
  node = await startNode(plane, { controllers });
  programs = { 3: await helm3, 4: await helm4 };
});

afterAll(async () => {
  await node?.stop();
  await plane?.stop();
});

async function dock(version, driver) {
  const here = await scene(plane);
  const { ns } = here;
  const chart = join(plane.directory, ns);
  const env = { HOME: `${chart}-home`, KUBECONFIG: plane.kubeconfig, HELM_DRIVER: driver };
  const argv = (args) => [programs[version], ...args, '-n', ns];
  await eventually(async () => Boolean(await plane.get(serviceAccount(here.meta('default')))));
  const attempt = (...args) => runCommand(argv(args), { env });
  async function helm(...args) {
    const { code, stdout, stderr } = await attempt(...args);
    expect(code, stderr).toBe(0);
    return stdout;
  }
  /** Kills Helm at the first request that fits, which the server never gets, or else once `until` holds. */
  const killed = (args, { at = () => false, until }) => {
    let hasArrived = false;
    const onRequest = (call) => {
      hasArrived ||= at(call);
      return hasArrived ? new Promise(() => {}) : 'pass';
    };
    return here.proxied({ onRequest }, async ({ KUBECONFIG }) => {
      const daemon = startDaemon(argv(args), { env: { ...env, KUBECONFIG }, logFile: `${chart}.log` });
      await daemon.ready(until ?? (() => hasArrived));
      await daemon.kill();
    });
  };
  async function unmoor(args, hooks = {}) {
    const result = await here.proxied(hooks, async (through, { calls }) => ({
      ...(await here.run([...args, '-o', 'json'], { env: through })),
      writes: calls.filter(({ writes }) => writes).map(({ verb, name }) => `${verb} ${name}`),
    }));
    for (const text of [PASSWORD, btoa(PASSWORD), 'H4sI', 'SDRzSU'])
      expect(result.stdout + result.stderr).not.toContain(text);
    return { ...result, ...(result.stdout && result.json()) };
  }
  const resource = driver === 'secret' ? builtin.secret : builtin.configMap;
  return {
    ...here,
    chart,
    resource,
    upgrade: ['upgrade', '--install', 'shop', chart],
    write: (...manifests) => writeChart(chart, [secret({ name: 'key' }, PASSWORD), ...manifests]),
    attempt,
    helm,
    killed,
    unmoor,
    why: (...flags) => unmoor(['why', '--helm-release', 'shop', '-n', ns, ...flags]),
    fix: (flags = [], hooks = {}) => unmoor(['fix', '--helm-release', 'shop', '-n', ns, '--yes', ...flags], hooks),
    record: (revision) => plane.client.get(resource, here.meta(`sh.helm.release.v1.shop.v${revision}`)),
    status: async () => JSON.parse(await helm('status', 'shop', '-o', 'json')).info.status,
  };
}

const PLAIN = configMap({ name: 'plain' });
const atPlain = ({ verb, name, writes }) => name === 'plain' && (writes || verb === 'get');
/** Helm reads each object before it stores the record of an install, and writes none before. */
const atFirstWrite = ({ name, writes }) => writes && name === 'key';
const causesOf = ({ findings }) => findings.map(({ cause }) => cause);

describe.concurrent.for(
  oneOf(
    [
      [3, 'secret'],
      [4, 'configmap'],
    ],
    1,
  ),
)('Helm %i with the %s driver', ([version, driver]) => {
  test('works again after each operation is killed, once it is no longer young', async () => {
    const { ns, upgrade, write, attempt, helm, killed, why, fix, unmoor, status, record } = await dock(version, driver);
    await write(PLAIN);
    const operations = [
      ['pending-install', upgrade, atFirstWrite],
      ['pending-upgrade', upgrade, atPlain, [`ns/${ns}`]],
      ['pending-rollback', ['rollback', 'shop', '2'], atPlain, version === 3 ? ['--all'] : ['secret/key']],
      ['uninstalling', ['uninstall', 'shop'], ({ verb, name }) => verb === 'delete' && name === 'plain'],
    ];
    for (const [pending, args, at, target] of operations) {
      await killed(args, { at });
      expect((await attempt(...upgrade)).stderr).toMatch(/another operation|no deployed releases/);
      const young = await why();
      expect(young).toMatchObject({ code: 1, findings: [{ cause: 'release-stuck', confidence: 'possible' }] });
      expect(young.findings[0].summary).toMatch(new RegExp(`is ${pending}, and .* may still be running`));
      expect(await fix()).toMatchObject({ code: 1, writes: [] });

      const repair = (...flags) => (target ? unmoor(['fix', ...target, '-n', ns, '--yes', ...flags]) : fix(flags));
      if (target) expect(await repair()).toMatchObject({ writes: [], stdout: expect.stringContaining(pending) });
      const { code, writes, stdout } = await repair(...NOW);
      expect([code, writes], stdout).toEqual([0, [`patch ${young.findings[0].object.name}`]]);
      await helm(...upgrade);
    }
    expect([await status(), (await record(7)).metadata.labels.status]).toEqual(['deployed', 'deployed']);
    expect(await why()).toMatchObject({ code: 0, findings: [] });
    expect(await unmoor(['scan', '-n', ns, ...NOW])).toMatchObject({ code: 0, findings: [] });
  });

  test('is led to a failed pre-delete hook from the release, its namespace, its objects and a snapshot', async () => {
    const { ns, chart, upgrade, write, attempt, helm, why, fix, unmoor, run } = await dock(version, driver);
    await write(PLAIN, job(hook('check', 'pre-delete', { policy: 'hook-succeeded' })));
    await helm(...upgrade);
    moods.set(ns, 'fail');
    expect((await attempt('uninstall', 'shop')).code).toBe(1);
    moods.delete(ns);

    const { findings } = await why();
    expect(findings).toMatchObject([{ confidence: 'certain', culprit: { kind: 'Job', name: 'check' } }]);
    expect(findings[0].evidence.map(({ text }) => text).join()).toContain('the confirmation flag is off, as (hidden)');
    const [{ summary, object }] = findings;
    for (const target of [`ns/${ns}`, 'secret/key', 'job/check', `${driver}/${object.name}`])
      expect((await unmoor(['why', target, '-n', ns])).findings, target).toMatchObject([{ summary }]);
    const scanned = await unmoor(['scan', '-n', ns]);
    expect(scanned).toMatchObject({ code: 0, warnings: [expect.stringContaining(`${ns}/shop (uninstalling)`)] });
    expect(causesOf(await unmoor(['scan', '-n', ns, ...NOW]))).toEqual(['release-stuck']);

    const file = `${chart}.json`;
    await run(['snapshot', file, '-n', ns]);
    expect(await readFile(file, 'utf8')).not.toMatch(new RegExp(`${PASSWORD}|${btoa(PASSWORD)}|H4sI|SDRzSU`));
    const replay = await unmoor(['why', '--helm-release', 'shop', '--from', file]);
    const timeless = (it) => JSON.stringify(it.map(({ remedies, ...rest }) => rest)).replace(/\d+s ago/, '');
    expect([timeless(replay.findings), replay.gaps]).toEqual([timeless(findings), []]);

    const repaired = await (version === 3 ? fix(NOW) : unmoor(['fix', `ns/${ns}`, '--yes', ...NOW]));
    expect(repaired).toMatchObject({ code: 0, writes: [`patch ${object.name}`, 'delete check'] });
    await helm('uninstall', 'shop');
  });

  test('keeps a hook that still runs, until --force', async () => {
    const { ns, meta, upgrade, write, helm, killed, why, fix } = await dock(version, driver);
    await write();
    await helm(...upgrade);
    await write(job(hook('migrate', 'pre-upgrade', { policy: 'hook-succeeded' })));
    moods.set(ns, 'hang');
    await killed(upgrade, { until: async () => (await plane.get(job(meta('migrate'))))?.status.ready === 1 });
    moods.delete(ns);
    expect((await why(...NOW)).findings).toMatchObject([{ confidence: 'likely', culprit: { name: 'migrate' } }]);

    expect((await fix([...NOW, '--dry-run'])).findings).toMatchObject([{ planned: false }]);
    const gentle = await fix(NOW);
    expect(gentle).toMatchObject({ code: 1, writes: ['patch sh.helm.release.v1.shop.v2'] });
    expect(gentle.findings).toMatchObject([{ cause: 'release-stuck', culprit: { name: 'migrate' } }]);
    expect(gentle.findings[0].remedies[0].argv).toContain('--force');
    expect(await fix(['--force'])).toMatchObject({ code: 0, writes: ['delete migrate'] });
    await helm(...upgrade);
  });

  test('installs over what a dead release left, once that is adopted, but takes nothing from a living one', async () => {
    const { ns, chart, meta, upgrade, write, attempt, helm, why, fix, unmoor } = await dock(version, driver);
    const annotations = { 'helm.sh/resource-policy': 'keep' };
    const kept = [configMap({ name: 'kept', annotations }), role({ name: ns, annotations }, [])];
    await write(...kept);
    await helm('install', 'old', chart);
    const taken = await fix(['--adopt', 'configmap/kept']);
    expect(taken).toMatchObject({
      code: 1,
      writes: [],
      steps: [{ reason: expect.stringContaining('still installed') }],
    });
    await helm('uninstall', 'old');
    expect((await attempt(...upgrade)).stderr).toContain('exists and cannot be imported');

    const { findings } = await why();
    expect(findings).toMatchObject([{ cause: 'release-stuck', count: 2 }]);
    expect(await fix()).toMatchObject({ code: 1, writes: [] });
    // By itself it is no problem, since its chart meant to keep it.
    expect(causesOf(await unmoor(['why', 'configmap/kept', '-n', ns]))).toEqual([]);
    const marks = async () => {
      const { labels, annotations } = (await plane.get(kept[1])).metadata;
      return { labels, annotations };
    };
    const before = await marks();
    const { code, run } = await fix(['--adopt']);
    expect([code, (await why()).code]).toEqual([0, 0]);
    expect([(await unmoor(['restore', run, '--yes'])).code, await marks()]).toEqual([0, before]);
    const again = await fix(['--adopt']);

    // Nothing but Helm's error tells of an object that never had any marks.
    await plane.create(configMap(meta('plain')));
    await write(...kept, PLAIN);
    await writeFile(`${chart}.log`, (await attempt(...upgrade)).stderr);
    const [refusal] = (await why('--logs', `${chart}.log`)).findings;
    expect(refusal).toMatchObject({ confidence: 'certain', culprit: { name: 'plain' } });
    const remedy = refusal.remedies[0].argv.slice(1);
    expect(await unmoor([...remedy, '--yes'])).toMatchObject({ code: 0, writes: ['patch plain'] });
    await helm(...upgrade);
    expect(await unmoor(['restore', again.run, '--yes'])).toMatchObject({ code: 1, writes: [] });
  });
});

describe.concurrent.for(
  oneOf([
    [3, 'configmap'],
    [4, 'secret'],
  ]),
)('the repair of a record of Helm %i in a %s', ([version, driver]) => {
  test('withstands faults, stops at a record that changed, and is undone by restore', async () => {
    const { upgrade, write, helm, killed, fix, unmoor, record, status, resource } = await dock(version, driver);
    await write(PLAIN);
    await killed(upgrade, { at: atFirstWrite });
    const once = (verdict) => {
      let isSpent = false;
      const onRequest = (call) => {
        if (!call.writes || isSpent) return 'pass';
        isSpent = true;
        return verdict();
      };
      return { onRequest };
    };
    const content = async () => {
      const { data, metadata } = await record(1);
      return { data, status: metadata.labels.status };
    };
    const before = await content();

    const touch = async () => {
      const body = { metadata: { labels: { modifiedAt: '1' } } };
      await plane.client.patch(resource, (await record(1)).metadata, { type: 'merge', body });
    };
    const raced = await fix(NOW, once(touch));
    expect(raced).toMatchObject({ code: 1, steps: [{ status: 'failed', reason: expect.stringContaining('changed') }] });
    expect((await fix(NOW, { onRequest: ({ writes }) => (writes ? { status: 403 } : 'pass') })).code).toBe(1);
    expect(await content()).toEqual(before);

    for (const verdict of ['drop-request', 'drop-reply', { status: 503 }]) {
      const { code, run, stdout } = await fix(
        NOW,
        once(() => verdict),
      );
      expect([code, await status()], stdout).toEqual([0, 'failed']);
      const undone = await unmoor(
        ['restore', run, '--yes'],
        once(() => verdict),
      );
      expect([undone.code, await content()], undone.stdout).toEqual([0, before]);
    }
    const { run } = await fix(NOW);
    await helm(...upgrade);
    expect(await unmoor(['restore', run, '--yes'])).toMatchObject({ code: 1, writes: [] });
    await helm('uninstall', 'shop');
  });
});
