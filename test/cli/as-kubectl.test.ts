// The same words go to kubectl and to us, each in a namespace of its own, and must leave the same behind.
import { execFile } from 'node:child_process';
import { mkdtempSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parseYaml } from '../../src/input/yaml.ts';
import { builtin } from '../../src/model/builtins.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { findProgram } from '../../src/testing/programs/find.ts';
import { startWebhook } from '../../src/testing/webhook.ts';
import { BUILT_CLI, spawnUnmoor } from '../support/cli.ts';
import {
  binding,
  claim,
  configMap,
  deployment,
  namespace,
  ownerReference,
  pod,
  role,
  secret,
  service,
  serviceAccount,
  webhookConfiguration,
} from '../support/manifests.ts';
import { scene } from '../support/scene.ts';

const KINDS = [builtin.configMap, builtin.secret, builtin.service, builtin.pod, builtin.serviceAccount];
const HELD = { finalizers: ['test.example/hold'] };
let plane;
let PATH;

beforeAll(async () => {
  plane = await startControlPlane();
  PATH = [dirname(await findProgram('kubectl')), process.env.PATH].join(delimiter);
});
afterAll(() => plane?.stop());

const documents = (manifests) => manifests.map((manifest) => JSON.stringify(manifest)).join('\n---\n');
const ownedBy = (owner) => ({ ownerReferences: [ownerReference(owner, { blockOwnerDeletion: true })] });
const labelled = (name, app) => ({ name, labels: { app } });

async function stateOf(ns) {
  const lists = await Promise.all(KINDS.map((kind) => plane.client.list(kind, { namespace: ns })));
  return lists
    .flatMap(({ items }) => items)
    .filter(({ metadata }) => !['default', 'kube-root-ca.crt'].includes(metadata.name))
    .map(({ kind, metadata: { name, ownerReferences, finalizers, deletionGracePeriodSeconds }, data }) => ({
      name: `${kind}/${name}`,
      owners: ownerReferences?.map((owner) => owner.name),
      finalizers,
      deletionGracePeriodSeconds,
      data,
    }));
}

/** Each side's `run` takes a line in which NS stands for its namespace. */
async function sides() {
  const [mine, other] = [await scene(plane), await scene(plane)];
  const words = (line, ns) => line.split(' ').map((word) => word.replace(/^(-n=?)?NS$/, `$1${ns}`));
  const ours = (line, stdin) => mine.run([...words(line, mine.ns), '--yes'], { stdin, env: { PATH } });
  const theirs = (line, input) => plane.kubectl(words(line, other.ns), { input });
  return [
    { ...mine, run: ours },
    { ...other, run: theirs },
  ];
}

async function expectSame([ours, theirs], line, input) {
  const [mine, other] = await Promise.all([ours.run(line, input), theirs.run(line, input)]);
  expect(mine.code === 0, mine.stdout + mine.stderr + other.stderr).toBe(other.code === 0);
  // kubectl returns before the garbage collector has done its part.
  await eventually(async () => expect(await stateOf(ours.ns)).toEqual(await stateOf(theirs.ns)));
  return { mine, other, left: (await stateOf(ours.ns)).map(({ name }) => name) };
}

describe.concurrent('delete', () => {
  async function furnish({ meta }) {
    const [owner] = await plane.create(
      configMap(meta('a', { labels: { app: 'x' } })),
      configMap(meta('b')),
      configMap(meta('held', HELD)),
      service(meta('a', { labels: { app: 'x' } })),
    );
    await plane.create(secret(meta('child', ownedBy(owner))));
  }
  const ALL = ['ConfigMap/a', 'ConfigMap/b', 'ConfigMap/held', 'Secret/child', 'Service/a'];

  test.for([
    ['-n NS --request-timeout 30 -v 1 delete cm a --dry-run --dry-run=none', ['ConfigMap/a', 'Secret/child']],
    ['delete -n=NS cm/a cm/b --cascade=orphan --ignore_not_found=T -v6', ['ConfigMap/a', 'ConfigMap/b']],
    ['delete -nNS cm,svc a --cascade=false --timeout=0', ['ConfigMap/a', 'Service/a']],
    ['delete -nNS cm a --cascade orphan --ignore-not-found', ['ConfigMap/a', 'Secret/child']],
    ['delete -nNS all -lapp=x --all=false --force=0', ['Service/a']],
    ['delete -nNS secrets,all --all --v=0', ['Secret/child', 'Service/a']],
    ['delete -nNS cm --field-selector metadata.name=b', ['ConfigMap/b']],
    ['delete -nNS cm held --wait=false', []],
    ['delete -nNS cm a --dry-run=server', []],
    ['delete -nNS cm --field-selector spec.size=1', []],
    ['delete -nNS cm --all -l app=x', []],
    ['delete -nNS cm b --all', []],
    ['delete -nNS cm b --now --grace-period=5', []],
    ['delete -nNS cm b --cascade=Orphan', []],
  ])('%s', async ([line, gone]) => {
    const both = await sides();
    await Promise.all(both.map(furnish));
    expect((await expectSame(both, line)).left).toEqual(ALL.filter((name) => !gone.includes(name)));
  });

  test('a grace period is given, and then only shortened; --wait=false says what it leaves', async () => {
    const both = await sides();
    for (const { meta } of both) {
      await eventually(async () => expect(await plane.get(serviceAccount(meta('default')))).toBeDefined());
      await plane.create(pod(meta('p'), { nodeName: 'silent' }));
    }
    for (const [flag, seconds] of [
      ['--grace-period=600', 600],
      ['--grace-period 900', 600],
      ['--grace-period=0', 1],
    ]) {
      const { mine } = await expectSame(both, `delete -nNS pod p --wait=false ${flag}`);
      expect(await stateOf(both[0].ns)).toMatchObject([{ deletionGracePeriodSeconds: seconds }]);
      expect(mine.stdout + mine.stderr).toMatch(/--wait=false skips the wait for the last wave only: Pod/);
    }
  });

  test('--cascade=foreground keeps the owner while its dependent is held, but not against a finalizer', async () => {
    const { ns, meta, run } = await scene(plane);
    const [owner, wise] = await plane.create(configMap(meta('owner')), configMap(meta('wise', HELD)));
    await plane.create(pod(meta('p', ownedBy(owner)), { nodeName: 'silent' }), secret(meta('needed', ownedBy(wise))));
    const flags = ['-n', ns, '--cascade=foreground', '--timeout=1s', '--abandon', '--yes', '-o', 'json'];
    const [, overruled] = await Promise.all(
      [owner, wise].map((it) => run(['delete', 'cm', it.metadata.name, ...flags])),
    );
    expect((await plane.get(owner)).metadata.finalizers).toEqual(['foregroundDeletion']);
    expect(overruled.json().warnings.join()).toMatch(/--cascade=foreground is not used for ConfigMap .*wise/);
    expect((await stateOf(ns)).map(({ name }) => name)).toContain('Secret/needed');
  });

  test('--cascade=orphan keeps the dependents of an owner that is already going, and a protected one', async () => {
    const { ns, meta, run } = await scene(plane);
    const [owner] = await plane.create(configMap(meta('owner', HELD)));
    const [child] = await plane.create(
      secret(meta('child', { ...ownedBy(owner), labels: { 'unmoor.dev/protect': 'true' } })),
    );
    await plane.delete(owner);
    const result = await run(['delete', 'cm/owner', '-n', ns, '--cascade=orphan', '--wait=false', '--yes']);
    expect(result.code, result.stdout).toBe(0);
    expect((await plane.get(child)).metadata.ownerReferences ?? []).toEqual([]);
  });

  test('--wait=false waits for the earlier waves, and ends once a namespace is terminating', async () => {
    const { ns, meta, run, journalled } = await scene(plane);
    const [content] = await plane.create(secret(meta('content')));
    const result = await run(['delete', `ns/${ns}`, '--wait=false', '--yes']);
    expect(result.code, result.stdout).toBe(0);
    expect(await plane.get(content)).toBeUndefined();
    expect((await journalled()).map(({ metadata }) => metadata.name)).toEqual(expect.arrayContaining([ns, 'content']));
  });

  test("shows the server's warning", async ({ onTestFinished }) => {
    const { ns, meta, run } = await scene(plane);
    const webhook = await startWebhook(() => ({ allowed: true, warnings: ['tell the owners first'] }));
    const rules = [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['DELETE'] }];
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': ns } };
    const hook = webhookConfiguration('warns.test.example', {
      clientConfig: webhook.clientConfig,
      rules,
      namespaceSelector,
    });
    onTestFinished(webhook.stop);
    await plane.create(hook, configMap(meta('a')));
    await eventually(async () => (await plane.kubectl(['delete', 'cm/a', '-n', ns, '--dry-run=server'])).stderr !== '');
    expect((await run(['delete', 'cm/a', '-n', ns, '--yes'])).stdout).toContain('Warning: tell the owners first');
  });

  test('a hangup ends the wait with a report', async () => {
    const { ns, meta, env } = await scene(plane);
    const [held] = await plane.create(configMap(meta('held', HELD)));
    const { child, finished } = spawnUnmoor(['delete', 'cm/held', '-n', ns, '--abandon', '-y', '-ojson'], { env });
    await eventually(async () => expect((await plane.get(held)).metadata).toHaveProperty('deletionTimestamp'));
    child.kill('SIGHUP');
    expect((await finished).json()).toMatchObject({ finished: false, run: expect.any(String) });
  });
});

describe.concurrent('apply', () => {
  const OLD = [
    configMap(labelled('stays', 'x')),
    configMap(labelled('left', 'x')),
    configMap(labelled('of-another', 'y')),
    secret(labelled('left', 'x')),
    serviceAccount(labelled('not-allowed', 'x')),
  ];
  const NEW = documents([OLD[0], configMap(labelled('new', 'x')), configMap(labelled('unselected', 'z'))]);
  const ONLY = '--prune-allowlist=core/v1/ConfigMap';

  test.for([
    ['-l app=x --prune', 'ConfigMap/new ConfigMap/of-another ConfigMap/stays ServiceAccount/not-allowed'],
    [
      `--all --prune ${ONLY}`,
      'ConfigMap/new ConfigMap/stays ConfigMap/unselected Secret/left ServiceAccount/not-allowed',
    ],
  ])('%s prunes what kubectl does, whichever of the two applied it', async ([flags, left]) => {
    const both = await sides();
    for (const { ns, meta, run } of both) {
      await plane.kubectl(['apply', '-n', ns, '-f', '-'], { input: documents(OLD.slice(0, 3)) });
      await run('apply -nNS -f -', documents(OLD.slice(3)));
      await plane.create(configMap(meta('by-hand', { labels: { app: 'x' } })));
    }
    const result = await expectSame(both, `apply -nNS -f - ${flags} -o name`, NEW);
    expect(result.left).toEqual(['ConfigMap/by-hand', ...left.split(' ')]);
    expect(result.mine.stdout.split('\n').sort()).toEqual(result.other.stdout.split('\n').sort());
    expect((await both[0].run('restore')).code).toBe(0);
    expect((await stateOf(both[0].ns)).map(({ name }) => name)).toContain('ConfigMap/left');
  });

  test('--prune asks, loses no claim unasked, and leaves the namespace that the set is in', async () => {
    const { ns, meta, run } = await scene(plane);
    const labels = { set: ns };
    const [kept, disk] = [configMap(meta('kept', { labels })), claim(meta('disk', { labels }))];
    const home = { ...namespace(ns), metadata: { name: ns, labels } };
    const apply = (set, ...flags) =>
      run(['apply', '-f', '-', '--prune', '-l', `set=${ns}`, '-ojson', ...flags], { stdin: documents(set) });
    expect((await apply([home, kept, disk])).code).toBe(0);

    const next = [kept, configMap(meta('new', { labels }))];
    expect((await apply(next, '--yes')).json().findings).toMatchObject([
      { cause: 'would-destroy', object: { name: 'disk' } },
    ]);
    expect((await apply(next, '--allow-data-loss')).stderr).toContain('Pass --yes');
    expect(await plane.get(next[1])).toBeUndefined();

    const { steps } = (await apply(next, '--allow-data-loss', '--yes')).json();
    expect(steps.map(({ status, action, object }) => `${status} ${action} ${object.name}`)).toEqual([
      'unchanged apply kept',
      'done create new',
      'done delete disk',
      `skipped delete ${ns}`,
    ]);
  });

  test('--prune does not take a kind that it may not list for an empty one', async () => {
    const { ns, meta, run } = await scene(plane);
    const rights = role(meta('maps'), [{ apiGroups: [''], resources: ['configmaps'], verbs: ['*'] }]);
    await plane.create(rights, binding(meta('maps'), rights, { kind: 'User', name: 'ann' }));
    const args = ['apply', '-f', '-', '-n', ns, '--as=ann', '--prune', '--all', '-ojson'];
    const options = { stdin: documents([OLD[0]]) };
    await eventually(async () => expect((await run([...args, ONLY], options)).code).toBe(0));
    const blind = await run(args, options);
    expect([blind.code, blind.json().warnings]).toEqual([3, [expect.stringContaining('--prune-allowlist')]]);
  });

  test('--validate refuses, or drops, unknown fields', async () => {
    const both = await sides();
    const odd = deployment({ name: 'odd' }, { replicas: 0 });
    Object.assign(odd.spec.template.spec.containers[0], { colour: 1, 'a.b': 2, ports: [{ containerPort: 80, x: 1 }] });
    const set = documents([{ ...configMap({ name: 'a' }, { k: 'v' }), dta: {} }, odd]);
    expect((await expectSame(both, 'apply -nNS -f - --validate', set)).left).toEqual([]);
    const { mine } = await expectSame(both, 'apply -nNS -f - --validate=warn -o yaml', set);
    expect(parseYaml(mine.stdout, 'report').warnings).toHaveLength(4);
    const specs = await Promise.all(
      both.map(async ({ meta }) => (await plane.get({ ...odd, metadata: meta('odd') })).spec),
    );
    expect(specs[0]).toEqual(specs[1]);
    expect((await expectSame(both, 'apply -nNS -f - --validate=false', set)).mine.stdout).not.toContain('unknown');
  });

  test('-k, and -f with a comma, for apply and delete', async () => {
    const both = await sides();
    const folder = mkdtempSync(join(plane.directory, 'k-'));
    for (const name of ['a', 'b']) writeFileSync(join(folder, `${name}.yaml`), JSON.stringify(configMap({ name })));
    writeFileSync(join(folder, 'kustomization.yaml'), 'namePrefix: k-\nresources: [a.yaml]\n');
    await expectSame(both, `apply -nNS -f ${folder}/a.yaml,${folder}/b.yaml --server-side`);
    expect((await expectSame(both, `apply -nNS -k ${folder}`)).left).toHaveLength(3);
    expect((await expectSame(both, `delete -nNS -k ${folder}`)).left).toEqual(['ConfigMap/a', 'ConfigMap/b']);
    expect((await expectSame(both, `apply -nNS -k ${folder}/missing`)).mine.stderr).toContain(
      'kubectl kustomize failed',
    );
  });
});

test('--quiet says nothing, unless a write fails; -v 6 logs requests', async () => {
  const { ns, meta, run } = await scene(plane);
  await plane.create(configMap(meta('a')), configMap(meta('b', { labels: { 'unmoor.dev/protect': 'true' } })));
  expect((await run(['why', '-v', '6', 'cm/a', '-n', ns])).stderr).toMatch(/^GET \/apis 200 in \d+ ms$/m);
  expect(await run(['delete', 'cm/a', '-n', ns, '-qy'])).toMatchObject({ code: 0, stdout: '', stderr: '' });
  const refused = { code: 1, stdout: '', stderr: expect.stringContaining('protect') };
  for (const flag of ['--quiet', '-oname'])
    expect(await run(['delete', 'cm/b', '-n', ns, '-y', flag])).toMatchObject(refused);
});

test('kubectl completes kinds and names through us, and hears nothing of a server that is down', async () => {
  const { ns, meta, env } = await scene(plane);
  await plane.create(secret(meta('token')));
  const bin = mkdtempSync(join(plane.directory, 'bin-'));
  symlinkSync(BUILT_CLI, join(bin, 'kubectl-unmoor'));
  symlinkSync(join(dirname(BUILT_CLI), 'kubectl-complete.js'), join(bin, 'kubectl_complete-unmoor'));
  const options = { env: { ...env, PATH: [bin, dirname(process.execPath)].join(delimiter) } };
  const kubectl = await findProgram('kubectl');
  const offers = async (...words) =>
    (await promisify(execFile)(kubectl, ['__complete', 'unmoor', ...words], options)).stdout;
  expect(await offers('why', 'statef')).toBe('statefulsets.apps\n:4\n');
  expect(await offers('delete', '-n', ns, 'secret/')).toBe('secret/token\n:4\n');
  const down = ['why', '-s', 'https://127.0.0.1:1', ''];
  expect(await promisify(execFile)(join(bin, 'kubectl_complete-unmoor'), down, options)).toEqual({
    stdout: ':4\n',
    stderr: '',
  });
});
