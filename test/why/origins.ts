// Who deleted an object, on the audit log of a real server, and what would bring one back.
// These run on the control plane of why.test.ts.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { builtin } from '../../src/model/builtins.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { unmoor } from '../support/cli.ts';
import { configMap, crd, deployment, instanceOf, namespace, pod } from '../support/manifests.ts';

const folder = mkdtempSync(join(tmpdir(), 'unmoor-audit-'));
const LOG = join(folder, 'audit.log');
/** Requests in the namespace `detailed` are logged with their bodies. */
const RULES = [
  { level: 'None', verbs: ['list', 'watch'] },
  { level: 'RequestResponse', namespaces: ['detailed'] },
  { level: 'Metadata' },
];
const users = {};
let plane;

export function auditFlags() {
  const policy = join(folder, 'policy.json');
  writeFileSync(policy, JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules: RULES }));
  return [`--audit-policy-file=${policy}`, `--audit-log-path=${LOG}`];
}

export function describeOrigins(audited) {
  describe.concurrent('origins', () => {
    beforeAll(async () => {
      plane = audited();
      for (const user of ['ann', 'bob']) users[user] = await plane.kubeconfigFor({ user, groups: ['system:masters'] });
      users.eve = await plane.kubeconfigFor({ user: 'eve' });
      await plane.create(namespace('plain'), namespace('detailed'));
    });
    afterAll(() => rmSync(folder, { recursive: true }));

    describe.each(['plain', 'detailed'])('in an audit log, %s', inAuditLog);
    describe('containers and the journal', inContainersAndJournal);
  });
}

const as = (user, line, input?) => plane.kubectl(line.split(' '), { kubeconfig: users[user], input });
const run = (line, { state = 'state', kubeconfig = plane.kubeconfig, stdin } = {}) =>
  unmoor(line.split(' '), { env: { KUBECONFIG: kubeconfig, XDG_STATE_HOME: join(folder, state) }, stdin });
const gone = (object) => eventually(async () => !(await plane.get(object)));
const podIn = (namespace) =>
  eventually(async () => (await plane.client.list(builtin.pod, { namespace })).items[0] ?? false);

/** The server logs a request after it has answered it. */
const expectDeleter = (target, deletion, code = 2) =>
  eventually(async () => {
    const result = await run(`why ${target} --audit-log ${LOG} -o json`);
    expect({ code: result.code, deletion: result.stdout && result.json().deletion }).toMatchObject({ code, deletion });
    return result.json();
  });

function inAuditLog(home) {
  const n = `-n ${home}`;

  test('passes over an earlier object, a dry run and a refusal, and sees through impersonation', async () => {
    const settings = configMap({ namespace: home, name: 'settings' });
    await plane.create(settings);
    await as('bob', `delete cm/settings ${n}`);
    await plane.create(settings);
    await as('bob', `delete cm/settings ${n} --dry-run=server`);
    await as('eve', `delete cm/settings ${n}`);
    await as('ann', `delete cm/settings ${n} --as=deployer --as-group=system:masters`);
    const confidence = home === 'plain' ? 'likely' : 'certain';
    const { findings } = await expectDeleter(`cm/settings ${n}`, { user: 'ann', impersonated: 'deployer', confidence });
    expect(findings.map(({ cause }) => cause)).toEqual(['deleted']);
    expect(JSON.stringify(findings)).not.toMatch(/bob|eve\b/);
  });

  test("walks up the garbage collector's cascade, which would have gone the other way", async () => {
    await plane.create(deployment({ namespace: home, name: 'web' }));
    const made = await eventually(async () => {
      const { items } = await plane.client.list(builtin.pod, { namespace: home });
      return items.find(({ metadata }) => metadata.name.startsWith('web-')) ?? false;
    });
    const target = `pod/${made.metadata.name} ${n}`;
    const living = await run(`why ${target} -o json`);
    const returning = { cause: 'would-return', confidence: 'certain', culprit: { kind: 'Deployment', name: 'web' } };
    expect({ code: living.code, ...living.json() }).toMatchObject({ code: 0, findings: [returning] });

    await as('ann', `delete deployment/web ${n}`);
    await gone(made);
    const { findings } = await expectDeleter(target, { user: 'ann', object: { kind: 'Deployment' } });
    expect(findings[0].chain.map(({ kind }) => kind)).toEqual(['Deployment', 'ReplicaSet']);
  });

  test('walks from a Pod to whoever scaled its workload down', async () => {
    await plane.create(deployment({ namespace: home, name: 'api' }));
    const made = await eventually(async () => {
      const { items } = await plane.client.list(builtin.pod, { namespace: home });
      return items.find(({ metadata }) => metadata.name.startsWith('api-')) ?? false;
    });
    await as('ann', `scale deployment/api --replicas=0 ${n}`);
    await gone(made);
    await expectDeleter(`pod/${made.metadata.name} ${n}`, { user: 'ann', act: 'changed', object: { name: 'api' } });
  });

  test('finds an eviction', async () => {
    await plane.create(pod({ namespace: home, name: 'solo' }));
    const eviction = JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: 'solo' } });
    const path = `/api/v1/namespaces/${home}/pods/solo/eviction`;
    await as('bob', `create --raw ${path}?dryRun=All -f -`, eviction);
    await as('ann', `create --raw ${path} -f -`, eviction);
    const { findings } = await expectDeleter(`pod/solo ${n}`, { user: 'ann' });
    expect(findings[0].evidence[0].text).toContain('ann evicted Pod');
  });

  test('tells who began a deletion that is stuck, and not who repeated it', async () => {
    await plane.create(configMap({ namespace: home, name: 'held', finalizers: ['example.com/hold'] }));
    await as('ann', `delete cm/held ${n} --wait=false`);
    await as('bob', `delete cm/held ${n} --wait=false`);
    await expectDeleter(`cm/held ${n} --stuck-after 0s`, { user: 'ann' }, 1);
  });
}

function inContainersAndJournal() {
  test("walks up a namespace's cascade, also in gzip on standard input", async () => {
    const [home] = await plane.create(namespace('doomed'), configMap({ namespace: 'doomed', name: 'a' }));
    await as('ann', 'delete ns/doomed --wait=false');
    await gone(home);
    await expectDeleter('cm/a -n doomed', { user: 'ann', object: { kind: 'Namespace' } });
    const { stdout } = await run('why ns/doomed --audit-log -', { stdin: gzipSync(readFileSync(LOG)) });
    expect(stdout).toContain('Namespace doomed was deleted by ann');
  });

  test('finds an instance whose kind went with its CRD', async () => {
    const definition = crd('gadgets.test', 'Gadget');
    await plane.create(definition, instanceOf(definition, { namespace: 'plain', name: 'one' }));
    await as('bob', `delete crd/${definition.metadata.name}`);
    await expectDeleter('gadget/one -n plain', { user: 'bob', object: { kind: 'CustomResourceDefinition' } });
    expect((await run(`why gizmo/one -n plain --audit-log ${LOG}`)).stderr).toContain('no kind is called');
  });

  test('offers a restore that works, from the journal', async () => {
    await plane.create(namespace('kept'), deployment({ namespace: 'kept', name: 'web' }));
    const made = await podIn('kept');
    const { run: name } = (await run('delete deployment/web -n kept --yes -o json')).json();
    const ofPod = (await run(`why pod/${made.metadata.name} -n kept -o json`)).json();
    expect(ofPod.deletion).toMatchObject({ source: 'journal', run: name, object: { kind: 'Deployment' } });
    const { findings } = (await run('why deployment/web -n kept -o json')).json();
    expect((await run(`${findings[0].remedies[0].argv.slice(1).join(' ')} --yes`)).code).toBe(0);
    const { checked } = (await run('why deployment/web -n kept -o json')).json();
    expect(checked.checks).toContain('producers');

    await as('bob', 'delete deployment/web -n kept');
    const again = await run('why deployment/web -n kept');
    expect([again.stdout, again.stderr]).toEqual(['', expect.stringContaining('removed an earlier one')]);
  });

  test('says what holds up the deletion that has yet to reach an object, and offers a way to keep it', async () => {
    await plane.create(namespace('awaiting'));
    const [owner] = await plane.create(
      configMap({ namespace: 'awaiting', name: 'owner', finalizers: ['a.test/hold'] }),
    );
    const { apiVersion, kind, metadata } = owner;
    const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }];
    await plane.create(configMap({ namespace: 'awaiting', name: 'child', ownerReferences }));
    await plane.delete(owner);
    const result = await run('why cm/child -n awaiting --stuck-after 0s -o json');
    expect({ code: result.code, ...result.json() }).toMatchObject({
      code: 1,
      findings: [{ object: { name: 'owner' }, finalizer: 'a.test/hold' }],
      warnings: [expect.stringMatching(/child goes with ConfigMap awaiting.owner.*unmoor fix .*child.* --keep/s)],
    });
  });

  test('names what made an object that came back during a delete', async () => {
    const template = { metadata: { labels: { app: 'db' } }, spec: { containers: [{ name: 'db', image: 'db' }] } };
    const spec = { selector: { matchLabels: { app: 'db' } }, template };
    const metadata = { namespace: 'tireless', name: 'db' };
    await plane.create(namespace('tireless'), { apiVersion: 'apps/v1', kind: 'StatefulSet', metadata, spec });
    // The delete may end before the controller has made the next Pod.
    await eventually(async () => {
      await podIn('tireless');
      const { findings } = (await run('delete pod/db-0 -n tireless --yes -o json', { state: 'other' })).json();
      expect(findings).toMatchObject([{ cause: 'would-return', culprit: { kind: 'StatefulSet' } }]);
    });
  });

  test('says what it could not search', async () => {
    mkdirSync(join(folder, 'broken/unmoor/runs'), { recursive: true });
    writeFileSync(join(folder, 'broken/unmoor/runs/1.jsonl'), 'not a header\n');
    await as('ann', 'create role reader -n plain --verb=get --resource=configmaps');
    await as('ann', 'create rolebinding reader -n plain --role=reader --user=eve');
    await eventually(async () => {
      const { code, stderr } = await run('why cm/never -n plain', { state: 'broken', kubeconfig: users.eve });
      expect([code, stderr]).toEqual([2, expect.stringMatching(/does not exist.*search journal.*search events/s)]);
      expect(stderr).not.toContain('not recorded');
    });
  });
}
