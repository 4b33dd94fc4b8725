// No controller manager runs here, so orphans stay in place and nothing else writes.
import { join } from 'node:path';
import { planApply } from 'unmoor';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { operator } from '../../examples/self-managed/operator.ts';
import { startWebhook as startExampleWebhook } from '../../examples/self-managed/webhook.ts';
import { issueServerCertificate } from '../../src/pki/certificates.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
import { startWebhook } from '../../src/testing/webhook.ts';
import { exampleManifests, runOperator } from '../controller/support.ts';
import { spawnUnmoor, unmoor } from '../support/cli.ts';
import {
  configMap,
  crd,
  deployment,
  namespace,
  ownerReference,
  pod,
  serviceAccount,
  webhookConfiguration,
} from '../support/manifests.ts';
import { type Cluster, causesOf, deny, managersOf, outline, startCluster, widget, yaml } from './support.ts';

let cluster: Cluster;
let plane: Cluster['plane'];
beforeAll(async () => {
  cluster = await startCluster();
  plane = cluster.plane;
});
afterAll(() => cluster?.stop());

const secret = (metadata, stringData) => ({ apiVersion: 'v1', kind: 'Secret', metadata, stringData });
const service = (metadata, spec) => ({ apiVersion: 'v1', kind: 'Service', metadata, spec });
const rbac = (kind, metadata, rest) => ({ apiVersion: 'rbac.authorization.k8s.io/v1', kind, metadata, ...rest });
const versionOf = async (object) => (await plane.get(object)).metadata.resourceVersion;
const clientSide = async (...manifests) => {
  const result = await plane.kubectl(['apply', '-f', '-'], { input: yaml(manifests) });
  expect(result, result.stderr).toMatchObject({ code: 0 });
};
const notBoth = ({ object }) =>
  object?.spec?.old && object.spec.new ? deny('these two do not go together') : undefined;

describe.concurrent('applying', () => {
  it('creates, leaves an unchanged object unwritten, and shows what a change does', async () => {
    const { apply, text, meta, admit } = await cluster.sandbox();
    const set = [deployment(meta('web')), configMap(meta('settings'), { a: '1', b: '2' })];
    expect(outline(await apply(set))).toEqual(['done create ConfigMap/settings', 'done create Deployment/web']);

    const writes = [];
    admit(({ dryRun, name }) => void (dryRun || writes.push(name)));
    const again = await apply(set);
    expect([again.code, writes]).toEqual([0, []]);
    expect(again.steps.map(({ status }) => status)).toEqual(['unchanged', 'unchanged']);

    const next = [deployment(meta('web'), { image: 'two' }), configMap(meta('settings'), { a: '1' })];
    const preview = await text(next, '--dry-run');
    expect([preview.code, writes]).toEqual([0, []]);
    expect(preview.stdout).toMatch(/containers\[name=main\]\.image: "?idle"? .* "?two/);
    expect((await apply(next)).steps[0].diff).toEqual([{ op: 'remove', path: 'data.b', before: '2' }]);
    expect((await plane.get(set[1])).data).toEqual({ a: '1' });
    expect(managersOf(await plane.get(set[0]))).toEqual(['unmoor']);
  });

  it('lists nothing, and asks for the kinds once, when nothing is at stake', async (context) => {
    const { apply } = await cluster.sandbox();
    const proxy = await startProxy(plane);
    context.onTestFinished(proxy.stop);
    const meta = (name) => ({ namespace: 'quiet', name });
    const set = (replicas) => [namespace('quiet'), configMap(meta('a')), deployment(meta('web'), { replicas })];
    const readsOf = async (objects) => {
      const before = proxy.calls.length;
      expect(await apply(objects, `--kubeconfig=${proxy.kubeconfig}`)).toMatchObject({ code: 0, impact: [] });
      return proxy.calls.slice(before).filter(({ verb, path }) => verb === 'list' || path === '/apis');
    };
    // Objects may be stranded under the name of a new namespace, so each of its kinds is listed once.
    const first = await readsOf([namespace('quiet')]);
    expect(first.filter((call) => call.namespace !== 'quiet')).toMatchObject([{ path: '/apis' }]);
    expect(new Set(first.map(({ path }) => path)).size).toBe(first.length);
    for (const replicas of [3, 2]) expect(await readsOf(set(replicas))).toMatchObject([{ path: '/apis' }]);
  });

  it('keeps to --concurrency in its dry runs, reads and writes', async (context) => {
    const { apply, meta } = await cluster.sandbox();
    const open = new Set();
    let most = 0;
    const proxy = await startProxy(plane, {
      onRequest(call) {
        most = Math.max(most, open.add(call).size);
      },
      onReply: (call) => void open.delete(call),
    });
    context.onTestFinished(proxy.stop);
    const set = Array.from({ length: 6 }, (_, index) => configMap(meta(`c${index}`)));
    const { code } = await apply(set, '--concurrency=2', `--kubeconfig=${proxy.kubeconfig}`);
    expect([code, most <= 2]).toEqual([0, true]);
  });

  it('as a library, writes on execute, and only what the plan showed', async () => {
    const { meta, env, name } = await cluster.sandbox();
    const [same, next] = [configMap(meta('same'), { a: '1' }), configMap({ name: 'next' })];
    const inside = configMap({ namespace: 'planned', name: 'inside' });
    await cluster.applyAs('unmoor', same);
    const plan = await planApply(plane.client, [same, next], { env, namespace: name });
    expect(outline(plan.report)).toEqual(['unchanged apply ConfigMap/same', 'planned create ConfigMap/next']);

    await cluster.applyAs('unmoor', configMap(meta('same'), { a: '2' }));
    expect([(await plan.execute()).finished, await plane.get(configMap(meta('next')))]).toEqual([false, undefined]);
    const again = await planApply(plane.client, [same, inside, namespace('planned')], { env });
    expect(await again.execute()).toMatchObject({ finished: true });
    expect([(await plane.get(same)).data, await plane.get(inside)]).toEqual([{ a: '1' }, expect.anything()]);
    await expect(planApply(plane.client, [{ kind: 'ConfigMap' }], { env })).rejects.toThrow(/objects\[0\].*apiVersion/);
  });

  it('exits 3 when an owner cannot be read', async (context) => {
    const { apply, meta } = await cluster.sandbox();
    const [owner] = await plane.create(widget(meta('hidden')));
    const proxy = await startProxy(plane, { onRequest: ({ name }) => (name === 'hidden' ? { status: 403 } : 'pass') });
    context.onTestFinished(proxy.stop);
    const child = configMap(meta('child', { ownerReferences: [ownerReference(owner)] }));
    const result = await apply([child], `--kubeconfig=${proxy.kubeconfig}`);
    expect(result).toMatchObject({ code: 3, steps: [{ status: 'done' }], gaps: [{ type: 'forbidden' }] });
  });

  it('writes nothing for the sake of a webhook that stamps every update, and misses no real change', async (context) => {
    const { apply, meta } = await cluster.sandbox();
    let stamps = 0;
    const webhook = await startWebhook(() => ({
      allowed: true,
      patch: [{ op: 'add', path: '/metadata/annotations', value: { stamp: String(++stamps) } }],
    }));
    context.onTestFinished(webhook.stop);
    await plane.create(
      webhookConfiguration('stamp.apply.test', {
        mutating: true,
        clientConfig: webhook.clientConfig,
        objectSelector: { matchLabels: { stamped: 'yes' } },
        rules: [{ apiGroups: ['apps'], apiVersions: ['v1'], resources: ['deployments'], operations: ['UPDATE'] }],
      }),
    );
    const manifest = deployment(meta('web', { labels: { stamped: 'yes' } }), { replicas: 3 });
    await apply([manifest]);
    await eventually(async () => Boolean((await cluster.patch(manifest, {})).metadata.annotations));
    const before = await versionOf(manifest);
    expect(outline(await apply([manifest]))).toEqual(['unchanged apply Deployment/web']);
    expect(await versionOf(manifest)).toBe(before);

    // The default that takes its place is not in the manifest either.
    delete manifest.spec.replicas;
    expect(outline(await apply([manifest]))).toEqual(['done configure Deployment/web']);
    expect((await plane.get(manifest)).spec.replicas).toBe(1);
  });

  it('reports the node port that was allocated, not the one that the dry run made up', async () => {
    const { apply, meta } = await cluster.sandbox();
    const ports = [{ port: 80 }];
    await apply([service(meta('web'), { ports })]);
    const { steps } = await apply([service(meta('web'), { ports, type: 'NodePort' })]);
    const [{ nodePort }] = (await plane.get(service(meta('web')))).spec.ports;
    expect(steps[0].diff.find(({ path }) => path.endsWith('nodePort')).after).toBe(nodePort);
  });

  it('takes what kubectl get printed, also after the object has moved on or been re-created', async () => {
    const { apply, meta } = await cluster.sandbox();
    await apply([widget(meta('w'), { size: 1 })]);
    const exported = { ...(await plane.get(widget(meta('w')))), status: { phase: 'stale' } };
    await plane.delete(exported);
    expect(outline(await apply([exported]))).toEqual(['done create Widget/w']);
    expect(outline(await apply([{ ...exported, spec: { size: 2 } }]))).toEqual(['done configure Widget/w']);
    expect(await plane.get(exported)).not.toHaveProperty('status');
  });

  it('exits 2 on a duplicate, a malformed document or a contradicted namespace, and writes nothing', async () => {
    const { apply, meta, env } = await cluster.sandbox();
    const good = configMap(meta('good'));
    const malformed = await unmoor(['apply', '-f', '-'], { env, stdin: `${yaml([good])}---\nkind: [` });
    for (const result of [malformed, await apply([good, good]), await apply([good], '-n', 'default')]) {
      expect(result).toMatchObject({ code: 2, stdout: '', stderr: expect.stringMatching(/error: .*:\d+: /) });
    }
    expect(await plane.get(good)).toBeUndefined();
  });

  it("never shows a Secret's values, and removes a key that left stringData", async () => {
    const { apply, text, meta, admit } = await cluster.sandbox();
    await clientSide(secret(meta('s'), { kept: 'first-value', gone: 'doomed-value' }));
    const next = [secret(meta('s'), { kept: 'second-value' })];
    const quoting = ({ object, oldObject }) =>
      [object, oldObject].flatMap((each) => Object.values(each?.data ?? {}).map(atob)).join(' ');
    admit((request) => deny(`bad: ${quoting(request)}`));
    const results = [await apply(next), await text(next)];
    admit((request) => ({ allowed: true, warnings: [`weak: ${quoting(request)}`] }));
    results.push(await text(next, '--dry-run'), await apply(next));

    expect(results.map(({ code }) => code)).toEqual([1, 1, 0, 0]);
    expect(results[3].warnings[0]).toContain('weak: ');
    expect(results[3].steps[0].diff.map(({ op, path }) => `${op} ${path}`)).toEqual([
      'remove data.gone',
      'change data.kept',
    ]);
    const printed = results.map(({ stdout, stderr }) => stdout + stderr).join();
    for (const value of ['first-value', 'doomed-value', 'second-value']) {
      expect(printed).not.toContain(value);
      expect(printed).not.toContain(btoa(value));
    }
    expect((await plane.get(next[0])).data).toEqual({ kept: btoa('second-value') });
  });
});

describe.concurrent('taking over from a client-side apply', () => {
  it('writes nothing while nothing changes, then removes what the manifest dropped and keeps the rest', async () => {
    const { apply, meta } = await cluster.sandbox();
    const env = [
      { name: 'KEPT', value: '1' },
      { name: 'GONE', value: '2' },
    ];
    const first = deployment(meta('web', { labels: { gone: 'x' } }), { env, hostname: 'gone' });
    await clientSide(first);
    const { metadata } = await cluster.patch(first, { spec: { replicas: 7 }, metadata: { labels: { theirs: 'x' } } });
    delete first.spec.replicas;
    expect(outline(await apply([first]))).toEqual(['unchanged apply Deployment/web']);
    expect(await versionOf(first)).toBe(metadata.resourceVersion);

    const second = deployment(meta('web'), { env: env.slice(0, 1), image: 'two' });
    delete second.spec.replicas;
    expect(await apply([second])).toMatchObject({ code: 0 });
    const after = await plane.get(second);
    expect(after.spec).toMatchObject({
      replicas: 7,
      template: { spec: { containers: [{ image: 'two', env: [env[0]] }] } },
    });
    expect(after.spec.template.spec).not.toHaveProperty('hostname');
    expect([after.metadata.labels, after.metadata.annotations]).toEqual([{ theirs: 'x' }, undefined]);
    expect(managersOf(after)).toEqual(['unmoor', 'unmoor-testing']);

    delete second.spec.template.spec.containers[0].env;
    expect((await apply([second])).steps[0].diff).toMatchObject([{ op: 'remove' }]);
    expect((await plane.get(second)).spec.template.spec.containers[0]).not.toHaveProperty('env');
  });

  it('moves ownership though a controller answers the change at once', async () => {
    const { apply, meta, admit } = await cluster.sandbox();
    await clientSide(widget(meta('w'), { old: 1 }));
    let writes = 0;
    admit(async ({ dryRun }) => {
      if (dryRun || ++writes !== 2) return;
      await cluster.patch(widget(meta('w')), { metadata: { annotations: { revision: '2' } } });
    });
    const { code, warnings } = await apply([widget(meta('w'), { new: 1 })]);
    expect([code, warnings]).toEqual([0, undefined]);
    expect(managersOf(await plane.get(widget(meta('w'))))).toEqual(['unmoor', 'unmoor-testing']);
  });

  it('swaps two fields that exclude each other without any flag, also where no managers are recorded', async () => {
    const { apply, meta, admit } = await cluster.sandbox();
    await clientSide(widget(meta('tracked'), { old: 1, size: 1 }), widget(meta('untracked'), { old: 1, size: 1 }));
    await cluster.patch(widget(meta('untracked')), { metadata: { managedFields: [{}] } });
    admit(notBoth);
    const set = ['tracked', 'untracked'].map((name) => widget(meta(name), { new: 1, size: 2 }));
    expect(await apply(set)).toMatchObject({ code: 0 });
    for (const each of set) {
      const after = await plane.get(each);
      expect([after.spec, managersOf(after)]).toEqual([each.spec, ['unmoor']]);
    }
  });
});

describe.concurrent('the preflight', () => {
  it('tells the refusals apart, whatever their status code, reports them all and writes nothing', async () => {
    const { apply, meta, admit } = await cluster.sandbox();
    await apply(['merge', 'transition', 'both', 'frozen', 'bad'].map((name) => widget(meta(name), { zone: 'a' })));
    await apply([deployment(meta('selector'))]);
    for (const name of ['merge', 'transition', 'both']) await cluster.applyAs('other', widget(meta(name), { old: 1 }));
    await cluster.applyAs('other', widget(meta('contested'), { size: 1 }));
    admit((request) => {
      const { object, oldObject, name } = request;
      if (name === 'frozen' && oldObject) return deny('no changes on a Friday', 403);
      if (object.spec?.size < 0) return deny('size is negative', 409);
      return notBoth(request) ?? (oldObject && oldObject.spec.zone !== object.spec.zone ? deny('no', 400) : undefined);
    });
    const moved = deployment(meta('selector'));
    moved.spec.selector.matchLabels = moved.spec.template.metadata.labels = { app: 'moved' };
    const fine = configMap(meta('fine'));
    const result = await apply([
      fine,
      moved,
      widget(meta('merge'), { zone: 'a', new: 1 }),
      widget(meta('transition'), { zone: 'b' }),
      widget(meta('both'), { zone: 'b', new: 1 }),
      widget(meta('frozen'), { zone: 'a', size: 1 }),
      widget(meta('bad'), { zone: 'a', size: -1 }),
      widget(meta('contested'), { size: 2 }),
      { ...configMap(meta('typo')), dta: {} },
      { ...secret(meta('unencoded')), data: { key: 'not base64!' } },
      configMap({ namespace: 'nowhere', name: 'homeless' }),
      { apiVersion: 'apps/v1beta2', kind: 'Deployment', metadata: meta('ancient') },
    ]);
    expect(causesOf(result)).toEqual([
      'field-conflict contested',
      'immutable-field both',
      'immutable-field selector',
      'immutable-field transition',
      'manifest-rejected ancient',
      'manifest-rejected bad',
      'manifest-rejected homeless',
      'manifest-rejected typo',
      'manifest-rejected unencoded',
      'merge-rejected merge',
      'webhook-blocking frozen',
    ]);
    const findingOn = (name) => result.findings.find(({ object }) => object.name === name);
    expect(findingOn('merge')).toMatchObject({
      fields: [{ path: 'spec.old', managers: ['other'] }],
      culprit: { name: 'rules.apply.test' },
    });
    expect(findingOn('merge').remedies).toHaveLength(1);
    expect(findingOn('contested').fields).toEqual([{ path: 'spec.size', managers: ['other'] }]);
    expect([result.code, await plane.get(fine)]).toEqual([1, undefined]);

    expect(await apply([widget(meta('contested'), { size: 2 })], '--force-conflicts')).toMatchObject({ code: 0 });
    expect((await plane.get(widget(meta('contested')))).spec).toEqual({ size: 2 });
  });

  it('checks a large set as strictly, with one dry run for each object and no read of its own', async (context) => {
    const { apply, meta } = await cluster.sandbox();
    const proxy = await startProxy(plane);
    context.onTestFinished(proxy.stop);
    const set = Array.from({ length: 30 }, (_, index) => deployment(meta(`d${index}`)));
    // A create takes this with a warning; an apply does not.
    const twice = deployment(meta('twice'), {
      env: [
        { name: 'A', value: '1' },
        { name: 'A', value: '2' },
      ],
    });
    const invalid = deployment(meta('invalid'), { replicas: -1 });
    const refused = await apply([...set, twice, invalid]);
    expect(causesOf(refused)).toEqual(['manifest-rejected invalid', 'manifest-rejected twice']);
    expect(await plane.get(set[0])).toBeUndefined();

    expect(await apply(set)).toMatchObject({ code: 0 });
    expect(await apply(set, `--kubeconfig=${proxy.kubeconfig}`)).toMatchObject({ code: 0 });
    const calls = proxy.calls.filter(({ resource }) => resource === 'deployments.apps');
    expect([calls.length, calls.filter(({ writes }) => writes)]).toEqual([set.length + 1, []]);
  });

  it('blames missing rights on the user, and never replaces the binding that their rights come from', async () => {
    const { apply, meta, name } = await cluster.sandbox();
    const apiGroup = 'rbac.authorization.k8s.io';
    const role = (roleName, rule) => rbac('Role', meta(roleName), { rules: [{ verbs: ['*'], ...rule }] });
    const binding = (bindingName, roleName, user) =>
      rbac('RoleBinding', meta(bindingName), {
        roleRef: { apiGroup, kind: 'Role', name: roleName },
        subjects: [{ apiGroup, kind: 'User', name: user }],
      });
    const roles = ['old', 'new'].map((each) => role(each, { apiGroups: [apiGroup], resources: ['rolebindings'] }));
    await apply([...roles, binding('own', 'old', name), binding('other', 'old', 'someone')]);
    const asUser = (set) => apply(set, `--as=${name}`, '--replace-immutable', '--dry-run');
    await eventually(async () => (await asUser([binding('other', 'new', 'someone')])).steps[0].action === 'replace');

    const { findings } = await asUser([binding('own', 'new', name), configMap(meta('a')), configMap(meta('b'))]);
    expect(findings).toMatchObject([
      { cause: 'immutable-field', summary: expect.stringContaining('comes from this very binding') },
      { count: 2, summary: expect.stringContaining(`lack the rights to apply configmaps in ${name}`) },
    ]);
    expect(findings[1].evidence[0].source).toBe('rbac');
  });

  it('is sure of an immutable field when the old Service holds the node port, and says how to get past', async () => {
    const { apply, meta } = await cluster.sandbox();
    await apply([service(meta('web'), { type: 'NodePort', ports: [{ port: 80 }] })]);
    const { spec } = await plane.get(service(meta('web')));
    const clusterIP = spec.clusterIP.replace(/\d+$/, '9');
    const next = service(meta('web'), { type: 'NodePort', clusterIP, ports: spec.ports });
    const { findings } = await apply([next], '--replace-immutable', '--yes');
    expect(findings).toMatchObject([{ cause: 'immutable-field', confidence: 'certain' }]);
    expect(findings[0].remedies[1].summary).toContain('without its fixed node port');
  });

  it('makes one finding of a dead webhook, and names its configuration', async () => {
    const { apply, meta } = await cluster.sandbox();
    await plane.create(
      webhookConfiguration('dead.apply.test', {
        clientConfig: { service: { namespace: 'default', name: 'uninstalled' } },
        objectSelector: { matchLabels: { dead: 'yes' } },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['CREATE'] }],
      }),
    );
    const set = ['a', 'b'].map((name) => configMap(meta(name, { labels: { dead: 'yes' } })));
    await eventually(async () => (await apply(set, '--dry-run')).code === 1);
    expect((await apply(set)).findings).toMatchObject([
      { cause: 'webhook-blocking', count: 2, culprit: { name: 'dead.apply.test' } },
    ]);
  });

  it('checks what needs a namespace, CRD or account of the set once that exists, and before writing the rest', async () => {
    const { apply, meta } = await cluster.sandbox();
    const fresh = (name) => ({ namespace: 'fresh', name });
    const gadget = { apiVersion: 'fresh.test/v1', kind: 'Gadget', metadata: fresh('g') };
    const bystander = configMap(meta('bystander'));
    const set = [
      bystander,
      gadget,
      pod(fresh('p'), { serviceAccountName: 'runner' }),
      serviceAccount(fresh('runner')),
      crd('fresh.test', 'Gadget'),
      namespace('fresh'),
    ];
    const plan = await apply(set, '--dry-run');
    expect(plan.steps.find(({ object }) => object.name === 'g').reason).toMatch(
      /as soon as Namespace fresh and .*gadgets/,
    );
    expect([plan.code, await plane.get(namespace('fresh'))]).toEqual([0, undefined]);

    const partial = await apply([...set, configMap(fresh('Bad_Name'))]);
    expect([partial.code, causesOf(partial)]).toEqual([1, ['manifest-rejected Bad_Name']]);
    expect(outline(partial).filter((line) => line.startsWith('done'))).toHaveLength(2);
    expect(await plane.get(bystander)).toBeUndefined();

    expect(await apply(set)).toMatchObject({ code: 0 });
    for (const each of set) expect(await plane.get(each)).toBeDefined();
  });

  it('sends, compares and shows every digit of a 64-bit integer', async () => {
    const { name, meta, env } = await cluster.sandbox();
    const apply = (id, ...flags) =>
      unmoor(['apply', '-f', '-', ...flags], { env, stdin: yaml([widget(meta('w'), { id: 'ID' })]).replace('ID', id) });
    // Both round to one number.
    const [first, second] = ['9223372036854775001', '9223372036854775002'];
    await apply(first);
    expect(outline((await apply(first, '-o', 'json')).json())).toEqual(['unchanged apply Widget/w']);
    expect((await apply(second, '--dry-run')).stdout).toContain(`spec.id: ${first} -> ${second}`);
    expect((await apply(second, '-o', 'json')).stdout).toContain(`"after": ${second}`);
    const { stdout } = await plane.kubectl(['get', '--raw', `/apis/apply.test/v1/namespaces/${name}/widgets/w`]);
    expect(stdout).toContain(`"id":${second}`);
  });

  it('judges an instance by the CRD that the same set brings', async () => {
    const { apply, meta } = await cluster.sandbox();
    const definition = (properties) => {
      const manifest = crd('changing.test', 'Gizmo');
      manifest.spec.versions[0].schema = {
        openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object', properties } } },
      };
      return manifest;
    };
    const gizmo = (spec) => ({ apiVersion: 'changing.test/v1', kind: 'Gizmo', metadata: meta('g'), spec });
    const number = { type: 'integer' };
    await apply([definition({ a: number }), gizmo({ a: 1 })]);
    await cluster.applyAs('other', gizmo({ a: 1 }));

    const before = await versionOf(definition({}));
    expect(causesOf(await apply([gizmo({ a: 2 }), definition({ a: number, b: number })]))).toEqual([
      'field-conflict g',
    ]);
    expect(await versionOf(definition({}))).toBe(before);

    expect(await apply([gizmo({ a: 1, b: 2 }), definition({ a: number, b: number })])).toMatchObject({ code: 0 });
    expect((await plane.get(gizmo())).spec).toEqual({ a: 1, b: 2 });
  });

  it.each(['Namespaced', 'Cluster'])('says how to migrate before a %s CRD drops a stored version', async (scope) => {
    const { apply, meta } = await cluster.sandbox();
    const base = crd(`${scope.toLowerCase()}.stored.test`, 'Relic', { scope });
    const storedAsLast = (...names) => {
      const versions = names.map((name) => ({ ...base.spec.versions[0], name, storage: name === names.at(-1) }));
      return { ...base, spec: { ...base.spec, versions } };
    };
    const metadata = scope === 'Cluster' ? { name: 'old' } : meta('old');
    const relic = { apiVersion: `${base.spec.group}/v1beta1`, kind: 'Relic', metadata, spec: { kept: true } };
    await apply([storedAsLast('v1beta1'), relic]);
    const remediesFor = async (...flags) => {
      const result = await apply([storedAsLast('v1')], ...flags);
      expect(result).toMatchObject({ code: 1, findings: [{ cause: 'manifest-rejected', confidence: 'certain' }] });
      expect(result.stdout).not.toMatch(/new name|Replace it/);
      return result.findings[0].remedies;
    };
    const [first] = await remediesFor('--replace-immutable', '--drop-stale-fields');
    expect(first.summary).toMatch(/^First apply a CRD that still has v1beta1, with v1 as its storage version/);

    expect(await apply([storedAsLast('v1beta1', 'v1')])).toMatchObject({ code: 0 });
    const [migrate, prune, again, tidy] = await remediesFor();
    expect([migrate, prune, again, tidy].map(({ follows }) => follows)).toEqual([undefined, true, true, true]);
    expect(migrate.summary).toMatch(/^Migrate the stored objects/);
    expect(prune.summary).toContain('prune status.storedVersions');
    for (const { argv } of [migrate, prune]) {
      const result = await plane.kubectl(argv.slice(1));
      expect(result, result.stderr).toMatchObject({ code: 0 });
    }
    expect(await apply([storedAsLast('v1')])).toMatchObject({ code: 0 });
    expect(await plane.get({ ...relic, apiVersion: `${base.spec.group}/v1` })).toMatchObject({
      metadata: { annotations: { 'migrated-to': 'v1' } },
      spec: { kept: true },
    });

    const changed = { ...relic, apiVersion: `${base.spec.group}/v1`, spec: { kept: false } };
    const refused = await eventually(async () => (await apply([changed], '--dry-run')).findings[0] ?? false);
    expect(refused).toMatchObject({ cause: 'conversion-failing', remedies: [{ argv: tidy.argv }] });
    const env = { KUBECONFIG: plane.kubeconfig, XDG_STATE_HOME: plane.directory };
    expect(await unmoor([...tidy.argv.slice(1), '--yes'], { env })).toMatchObject({ code: 0 });
    expect(await apply([changed])).toMatchObject({ code: 0 });
  });
});

describe.concurrent('--drop-stale-fields', () => {
  it.each([undefined, {}])('finds a default that the server left in a strategy of %j', async (strategy) => {
    const { apply, meta } = await cluster.sandbox();
    const withStrategy = (value) => {
      const manifest = deployment(meta('web'));
      return [{ ...manifest, spec: { ...manifest.spec, strategy: value } }];
    };
    await apply(withStrategy(strategy));
    const next = withStrategy({ type: 'Recreate' });
    expect((await apply(next)).findings).toMatchObject([
      { cause: 'merge-rejected', fields: [{ path: 'spec.strategy.rollingUpdate', managers: [] }] },
    ]);
    expect(await apply(next, '--drop-stale-fields', '--yes')).toMatchObject({ code: 0 });
    expect((await plane.get(next[0])).spec.strategy).toEqual({ type: 'Recreate' });
  });

  it("drops one list item and one label in one write, after asking, and keeps the manager's other fields", async () => {
    const { apply, meta, admit, env, file } = await cluster.sandbox();
    await apply([deployment(meta('web'))]);
    const theirEnv = [
      { name: 'LEGACY', value: '1' },
      { name: 'FINE', value: '2' },
    ];
    const before = await cluster.applyAs('kustomize-controller', {
      ...deployment(meta('web', { labels: { legacy: 'x', fine: 'x' } })),
      spec: { template: { spec: { containers: [{ name: 'main', env: theirEnv }] } } },
    });
    const contents = new Set();
    admit(({ object, dryRun }) => {
      const [{ image, env: variables }] = object.spec.template.spec.containers;
      if (!dryRun) contents.add(JSON.stringify([object.spec, object.metadata.labels]));
      const isStale = variables?.some(({ name }) => name === 'LEGACY') || object.metadata.labels?.legacy;
      return image === 'two' && isStale ? deny('not supported') : undefined;
    });
    const next = [deployment(meta('web'), { image: 'two' })];
    const [finding] = (await apply(next)).findings;
    expect(finding.fields.map(({ path }) => path).sort()).toEqual([
      'metadata.labels.legacy',
      'spec.template.spec.containers[name=main].env[name=LEGACY]',
    ]);

    const args = ['apply', '-f', await file(next), '--drop-stale-fields'];
    expect(await unmoor(args, { env })).toMatchObject({ code: 2 });
    expect(await unmoor(args, { env, tty: true, stdin: 'n\n' })).toMatchObject({ code: 1 });
    expect(await versionOf(before)).toBe(before.metadata.resourceVersion);
    expect(await unmoor(args, { env, tty: true, stdin: 'y\n' })).toMatchObject({ code: 0 });

    const after = await plane.get(before);
    expect([after.metadata.uid, after.metadata.labels, contents.size]).toEqual([before.metadata.uid, { fine: 'x' }, 1]);
    expect(after.spec.template.spec.containers).toMatchObject([{ image: 'two', env: [theirEnv[1]] }]);
    expect(managersOf(after)).toEqual(['kustomize-controller', 'unmoor']);
    expect(await apply([deployment(meta('web'), { image: 'three' })])).toMatchObject({ code: 0 });
  });
});

describe.concurrent('when the cluster moves between the preflight and the write', () => {
  /** ConfigMaps are written before Widgets, so creating one is the moment to interfere. */
  const between = (action, rule) => (request) =>
    request.kind.kind === 'ConfigMap' && !request.dryRun ? action().then(() => undefined) : rule?.(request);

  it('checks again what was deleted, re-created or created, and overwrites nobody', async () => {
    const { apply, meta, admit } = await cluster.sandbox();
    await apply([widget(meta('deleted'), { size: 1 }), widget(meta('recreated'), { size: 1 })]);
    admit(
      between(async () => {
        for (const name of ['deleted', 'recreated']) await plane.delete(await plane.get(widget(meta(name))));
        for (const name of ['recreated', 'created']) await cluster.applyAs('other', widget(meta(name), { size: 9 }));
      }),
    );
    const set = ['deleted', 'recreated', 'created'].map((name) => widget(meta(name), { size: 2 }));
    const result = await apply([configMap(meta('first')), ...set]);
    expect(causesOf(result)).toEqual(['field-conflict created', 'field-conflict recreated']);
    expect(outline(result).slice(0, 2)).toEqual(['done create ConfigMap/first', 'skipped create Widget/deleted']);
    expect((await plane.get(set[1])).spec).toEqual({ size: 9 });
  });

  it('does not write over an object that appeared and is already being deleted', async () => {
    const { apply, meta, admit } = await cluster.sandbox();
    admit(
      between(async () => plane.delete(...(await plane.create(widget(meta('w', { finalizers: ['x.test/hold'] })))))),
    );
    const result = await apply([configMap(meta('first')), widget(meta('w'), { size: 2 })], '--timeout=0');
    expect(causesOf(result)).toContain('target-terminating w');
    expect((await plane.get(widget(meta('w')))).spec).toEqual({});
  });

  it('does not call an object applied that was unchanged, and then deleted', async () => {
    const { apply, meta, admit } = await cluster.sandbox();
    const same = widget(meta('same'));
    await apply([same]);
    admit(between(async () => plane.delete(await plane.get(same))));
    const result = await apply([configMap(meta('first')), same]);
    expect([result.code, causesOf(result)]).toEqual([1, ['target-terminating same']]);
  });

  it("keeps another manager's new field when it drops a stale one", async () => {
    const { apply, meta, admit } = await cluster.sandbox();
    await cluster.applyAs('other', widget(meta('w'), { old: 1 }));
    admit(between(() => cluster.applyAs('third', widget(meta('w'), { list: ['theirs'] })), notBoth));
    const result = await apply([configMap(meta('first')), widget(meta('w'), { new: 1 })], '--drop-stale-fields', '-y');
    expect([result.code, (await plane.get(widget(meta('w')))).spec]).toEqual([0, { new: 1, list: ['theirs'] }]);
  });

  it('lists what was applied when a write fails part-way, and finishes on the next run', async () => {
    const { apply, meta, admit } = await cluster.sandbox();
    admit(({ dryRun, name }) => (name === 'second' && !dryRun ? deny('not today') : undefined));
    const set = [configMap(meta('first')), configMap(meta('second')), widget(meta('third'))];
    const result = await apply(set);
    expect(outline(result)).toEqual([
      'done create ConfigMap/first',
      'failed create ConfigMap/second',
      'skipped create Widget/third',
    ]);
    expect([result.code, result.steps[1].reason]).toEqual([1, expect.stringContaining('not today')]);
    admit(undefined);
    expect((await apply(set)).steps.map(({ status }) => status)).toEqual(['unchanged', 'done', 'done']);
  });
});

it.concurrent('gets there when the first answer to every write is lost', async (context) => {
  const { apply, meta, admit } = await cluster.sandbox();
  const frozen = (value) => ({ ...configMap(meta('frozen'), { value }), immutable: true });
  const old = await cluster.applyAs('unmoor', frozen('1'));
  const [child] = await plane.create(widget(meta('child', { ownerReferences: [ownerReference(old)] })));
  await cluster.applyAs('other', widget(meta('stale'), { old: 1 }));
  admit(notBoth);
  const answered = new Set();
  const onReply = ({ writes, method, path }) => {
    if (writes && !answered.has(method + path) && answered.add(method + path)) return 'drop-reply';
  };
  const proxy = await startProxy(plane, { onReply });
  context.onTestFinished(proxy.stop);

  // No collector runs here, so this also shows that a replacement does not depend on it.
  const set = [frozen('2'), widget(meta('stale'), { new: 1 }), widget(meta('new'), { size: 1 })];
  const result = await apply(
    set,
    '--replace-immutable',
    '--drop-stale-fields',
    '-y',
    `--kubeconfig=${proxy.kubeconfig}`,
  );
  expect(result).toMatchObject({ code: 0, findings: [] });
  expect(result.steps.slice(0, 3).map(({ status, action }) => `${status} ${action}`)).toEqual([
    'done replace',
    'done configure',
    'done create',
  ]);
  const [replaced, stale, created] = await Promise.all(set.map((each) => plane.get(each)));
  expect([replaced.data, stale.spec, created.spec]).toEqual([{ value: '2' }, { new: 1 }, { size: 1 }]);
  expect((await plane.get(child)).metadata.ownerReferences).toEqual([ownerReference(replaced)]);
});

it.concurrent('finishes a replacement that was killed while the old object still waited for the collector', async () => {
  const { apply, meta, admit, env, file } = await cluster.sandbox();
  const frozen = (value) => ({ ...configMap(meta('frozen'), { value }), immutable: true });
  const old = await cluster.applyAs('unmoor', frozen('1'));
  const [dependent] = await plane.create(widget(meta('child', { ownerReferences: [ownerReference(old)] })));
  const { child, finished } = spawnUnmoor(['apply', '-f', await file([frozen('2')]), '--replace-immutable', '-y'], {
    env,
  });
  admit(({ name }) => (name === 'child' && child.kill('SIGKILL') ? deny('killed') : undefined));
  await finished;
  admit(undefined);
  expect((await plane.get(old)).metadata.finalizers).toEqual(['orphan']);
  expect(await apply([frozen('2')], '--timeout=30s')).toMatchObject({ code: 0 });
  expect((await plane.get(dependent)).metadata.ownerReferences).toEqual([ownerReference(await plane.get(old))]);
});

describe.concurrent('a leftover that names a dead owner', () => {
  it('is adopted by the owner of that name, present or in the set, and else detached', async () => {
    const { apply, meta } = await cluster.sandbox();
    const owners = await plane.create(...['back', 'coming', 'gone', 'named'].map((name) => widget(meta(name))));
    const children = owners.map(({ metadata: { name } }) => configMap(meta(name)));
    const controlledBy = (child, owner) => ({
      ...child,
      metadata: { ...child.metadata, ownerReferences: [ownerReference(owner, { controller: true })] },
    });
    const before = await plane.create(...children.map((child, index) => controlledBy(child, owners[index])));
    await plane.delete(...owners);
    const [back, named] = await plane.create(widget(meta('back')), widget(meta('named')));

    const set = [...children.slice(0, 3), controlledBy(children[3], named), widget(meta('coming'))];
    expect(await apply(set)).toMatchObject({ code: 0 });
    const coming = await plane.get(widget(meta('coming')));
    const after = await Promise.all(children.map((child) => plane.get(child)));
    expect(after.map(({ metadata }) => metadata.uid)).toEqual(before.map(({ metadata }) => metadata.uid));
    expect(after.map(({ metadata }) => metadata.ownerReferences)).toEqual(
      [back, coming, undefined, named].map((owner) => owner && [ownerReference(owner, { controller: true })]),
    );
    expect(new Set((await apply(set)).steps.map(({ status }) => status))).toEqual(new Set(['unchanged']));
  });

  it('is freed before the CRD that would hand it to the collector, or else stops that', async () => {
    const { apply, meta } = await cluster.sandbox();
    const owner = { apiVersion: 'late.test/v1', kind: 'Database', metadata: meta('db') };
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const claim = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: meta('data'), spec };
    const ownerReferences = [{ ...ownerReference(owner), uid: 'from-a-backup' }];
    await plane.create({ ...claim, metadata: meta('data', { ownerReferences }) });
    const set = [crd('late.test', 'Database'), owner];
    expect(causesOf(await apply(set))).toEqual(['would-destroy data']);
    expect(await apply([...set, claim])).toMatchObject({ code: 0 });
    expect((await plane.get(claim)).metadata.ownerReferences).toEqual([ownerReference(await plane.get(owner))]);
  });

  it('is not created from a manifest that names one', async () => {
    const { apply, meta } = await cluster.sandbox();
    const child = configMap(
      meta('child', { ownerReferences: [ownerReference(widget({ name: 'far', uid: 'from-another-cluster' }))] }),
    );
    expect((await apply([child])).steps).toMatchObject([
      { status: 'done', reason: 'detached from Widget far, which is gone' },
    ]);
    expect((await plane.get(child)).metadata).not.toHaveProperty('ownerReferences');
  });
});

const managed = (name, spec) => ({
  apiVersion: 'anywhere.eks.amazonaws.com/v1alpha1',
  kind: 'Cluster',
  metadata: { namespace: 'default', name },
  spec,
});
const upgraded = (name) => managed(name, { kubernetesVersion: '1.28', eksaVersion: 'v0.17.0' });

it.concurrent('upgrades in place where kubectl apply --force deletes the object', async (context) => {
  const webhook = await startExampleWebhook(await issueServerCertificate(plane.authority, { hosts: ['127.0.0.1'] }));
  context.onTestFinished(webhook.close);
  const [definition, configuration] = await exampleManifests('self-managed/crds.yaml', 'self-managed/webhook.yaml');
  configuration.webhooks[0].clientConfig = {
    url: `https://127.0.0.1:${webhook.port}`,
    caBundle: btoa(plane.authority.cert),
  };
  await plane.create(definition, configuration);
  runOperator(context, operator, { kubeconfig: plane.kubeconfig });
  const kubectl = (manifest, ...args) => plane.kubectl(['apply', '-f', '-', ...args], { input: yaml([manifest]) });
  const env = { KUBECONFIG: plane.kubeconfig, XDG_STATE_HOME: join(plane.directory, 'state') };
  const apply = (name, ...flags) => unmoor(['apply', '-f', '-', ...flags], { env, stdin: yaml([upgraded(name)]) });
  const workersOf = (name) => plane.get(configMap({ name: `${name}-workers` }));

  // Two clusters in the same state: installed client-side, with two more fields from Flux.
  const fromGit = (name) =>
    managed(name, { bundlesRef: { name: 'bundles-44', namespace: 'eksa-system' }, managementCluster: { name } });
  for (const name of ['forced', 'spared']) {
    await kubectl(managed(name, { kubernetesVersion: '1.27' }));
    await plane.client.apply(await plane.resourceOf(fromGit(name)), fromGit(name), {
      fieldManager: 'kustomize-controller',
    });
    await eventually(async () => (await workersOf(name))?.data.release === 'bundles-44');
  }
  await eventually(async () =>
    (await kubectl(upgraded('forced'), '--dry-run=server')).stderr.includes('cannot pass both'),
  );
  const [before, workers] = [await plane.get(upgraded('spared')), await workersOf('spared')];

  await kubectl(upgraded('forced'), '--force', '--timeout=1s');
  expect(await plane.get(upgraded('forced'))).toMatchObject({
    metadata: { deletionTimestamp: expect.any(String) },
    spec: { kubernetesVersion: '1.27' },
  });

  const refused = await apply('spared', '--replace-immutable', '--yes', '-o', 'json');
  expect([refused.code, refused.json().findings]).toMatchObject([
    1,
    [
      {
        cause: 'merge-rejected',
        confidence: 'certain',
        culprit: { name: configuration.metadata.name },
        fields: [{ path: 'spec.bundlesRef', managers: ['kustomize-controller'] }],
      },
    ],
  ]);
  const { stdout } = await apply('spared');
  expect(stdout).toContain('spec.bundlesRef (set by kustomize-controller)');
  expect(stdout).toContain('unmoor apply -f - --drop-stale-fields');
  expect(stdout).toMatch(/in the source too \(Git, for Flux\)/);
  expect((await plane.get(before)).metadata.generation).toBe(before.metadata.generation);

  const fixed = await apply('spared', '--drop-stale-fields', '--yes');
  expect(fixed).toMatchObject({ code: 0 });
  const after = await plane.get(before);
  const { uid, finalizers, generation } = before.metadata;
  expect(after.spec).toEqual({ ...upgraded('spared').spec, managementCluster: { name: 'spared' } });
  expect(after.metadata).toMatchObject({ uid, finalizers, generation: generation + 1 });
  expect(managersOf(after).filter((name) => !name.startsWith('eksa'))).toEqual(['kustomize-controller', 'unmoor']);
  await eventually(async () => (await workersOf('spared')).data.release === 'v0.17.0');
  expect((await workersOf('spared')).metadata).toMatchObject({
    uid: workers.metadata.uid,
    ownerReferences: [ownerReference(after)],
  });

  // What kubectl left behind is explained, and never reported as applied.
  const wreck = await apply('forced', '--drop-stale-fields', '--yes', '--timeout=0', '-o', 'json');
  expect([wreck.code, wreck.json().findings.map(({ cause }) => cause)]).toEqual([
    1,
    ['target-terminating', 'cleanup-failing'],
  ]);
});
