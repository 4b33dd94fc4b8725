import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connect } from '../../src/kube/connect.ts';
import { builtin } from '../../src/model/builtins.ts';
import { encodeHolder, holdKey } from '../../src/model/conventions.ts';
import { refOf } from '../../src/model/ref.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startNode } from '../../src/testing/node/node.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
import { startWebhook } from '../../src/testing/webhook.ts';
import { spawnUnmoor } from '../support/cli.ts';
import {
  binding,
  claim,
  configMap,
  namespace,
  ownerReference,
  pod,
  role,
  secret,
  service,
  webhookConfiguration,
} from '../support/manifests.ts';
import { eventualRejection } from '../support/rejection.ts';
import { oneOf } from '../support/sample.ts';
import { outcomeOf, stage, widgetKinds } from './support.ts';

let plane: Awaited<ReturnType<typeof startControlPlane>>;
let node: Awaited<ReturnType<typeof startNode>>;

/** Removes its finalizer from each deleted Widget, once the ConfigMap that the Widget refers to is there. */
async function widgetController({ kubeconfig, env, signal, log }) {
  const client = await connect({ kubeconfig, env: {} });
  const resource = { group: env.GROUP, version: 'v1', kind: 'Widget', plural: 'widgets', namespaced: true };
  const pass = async () => {
    for (const widget of (await client.list(resource)).items.filter((it) => it.metadata.deletionTimestamp)) {
      const { namespace, name } = widget.metadata;
      const needed = widget.spec?.configMapRef?.name;
      if (needed && !(await plane.get(configMap({ namespace, name: needed })))) {
        log(`${JSON.stringify({ level: 'error', namespace, name, error: `ConfigMap "${needed}" not found` })}\n`);
      } else await client.releaseFinalizer(resource, widget, `${env.GROUP}/cleanup`);
    }
    return false;
  };
  await eventually(pass, { signal, timeout: 600_000 }).catch(() => client.close());
}

const gone = async (object) => expect(await plane.get(object)).toBeUndefined();
const finalizersOn = async (object) => (await plane.get(object)).metadata.finalizers;
const isDoomed = async (object) => Boolean((await plane.get(object)).metadata.deletionTimestamp);

async function amend(object, body) {
  const { name, uid } = (await plane.get(object)).metadata;
  await plane.client.patch(await plane.resourceOf(object), { name, uid }, { type: 'merge', body });
}

async function doomed(...manifests) {
  const objects = await plane.create(...manifests);
  await plane.delete(...objects);
  return objects;
}

async function finalizeByForce(ns) {
  const home = await plane.get(namespace(ns));
  await plane.delete(home);
  await eventually(async () => {
    const body = { ...(await plane.get(home)), spec: { finalizers: [] } };
    await plane.client.request({ method: 'PUT', path: `/api/v1/namespaces/${ns}/finalize`, body });
  });
  await gone(home);
  return home;
}

function hookOn(ns, name, clientConfig = { service: { namespace: ns, name } }) {
  const rules = [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['widgets'], operations: ['UPDATE'] }];
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': ns } };
  return webhookConfiguration(`${name}.${ns}.test`, { clientConfig, rules, namespaceSelector });
}

async function deleteOnceHookBites(object) {
  const resource = await plane.resourceOf(object);
  const touch = () => plane.client.patch(resource, object.metadata, { type: 'merge', body: {} }, { dryRun: true });
  await eventualRejection(touch, /failed calling webhook/);
  await plane.delete(object);
}

beforeAll(async () => {
  plane = await startControlPlane({ controllerManager: false });
  const names =
    'alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima mike november oscar papa chain parent child many spread flaky ci';
  await Promise.all(widgetKinds(...names.split(' ')).map((kind) => plane.create(kind)));
  await plane.startControllerManager();
  node = await startNode(plane, { controllers: { widgets: widgetController } });
});
afterAll(async () => {
  await node?.stop();
  await plane?.stop();
});

describe.concurrent('fix', () => {
  test('several namespaces take one plan, one question and one run, and one that stays stuck holds up no other', async () => {
    const { ns, widget, grant, run, journal, journalled, createAll } = await stage(plane, 'many');
    const labelled = (name) => ({ ...namespace(name), metadata: { name, labels: { fleet: ns } } });
    const names = Array.from({ length: 10 }, (_, index) => `${ns}-${index}`);
    const homes = await createAll([...names.map(labelled), namespace(`${ns}-other`)]);
    const widgets = await createAll(homes.map(({ metadata }) => widget('w', { namespace: metadata.name })));
    await plane.create(...grant(), configMap({ namespace: names[0], name: 'held', finalizers: ['nobody.test/x'] }));
    await plane.delete(...widgets, ...homes);

    // A second question would find no answer.
    const args = ['fix', 'ns', '-l', `fleet=${ns}`, '--force', '-o', 'json'];
    const result = await run(args, { tty: true, stdin: 'y\n' });
    expect([result.code, result.json().findings.map(({ finalizer }) => finalizer)]).toEqual([1, ['nobody.test/x']]);
    for (const home of homes.slice(1, -1)) await gone(home);
    expect(await isDoomed(widgets.at(-1))).toBe(true);
    expect((await journal.list()).runs).toHaveLength(1);
    expect((await journalled()).filter(({ kind }) => kind === 'Widget')).toHaveLength(10);
  });

  test("a finding's command repairs its members in every namespace, and a CRD stands for its stuck instances", async () => {
    const { ns, widget, grant, json, journalled } = await stage(plane, 'spread');
    const [{ metadata: far }] = await plane.create(namespace(`${ns}-far`), ...grant());
    const labels = { finding: ns };
    const members = await doomed(widget('w', { labels }), widget('w', { labels, namespace: far.name }));
    const [other] = await doomed(widget('other'));
    const [living] = await plane.create(widget('living'));
    const [finding] = (await json(['scan', '-l', `finding=${ns}`, '--stuck-after', '0'])).report.findings;
    expect(finding.objects).toHaveLength(2);
    const { argv } = finding.remedies.find(({ repair }) => repair?.type === 'release');
    expect(outcomeOf(await json([...argv.slice(1), '--yes']))).toEqual([0, 'release']);
    expect(await Promise.all([...members, other].map(plane.get))).toMatchObject([undefined, undefined, {}]);

    const elsewhere = await json(['fix', 'crd/widgets.spread.test', 'cm/slip', '-n', far.name, '--force', '--yes']);
    expect(elsewhere.report).toMatchObject({ steps: [], warnings: [expect.stringMatching(/Not found.*slip/)] });
    expect(outcomeOf(await json(['fix', 'crd/widgets.spread.test', '--force', '--yes']))).toEqual([0, 'release']);
    await gone(other);
    expect(await plane.get(living)).toEqual(living);
    expect(await journalled()).toHaveLength(3);
  });

  test.for(
    oneOf([
      ['fix', 'widgets.flaky.test', '--all', '--force'],
      ['delete', 'widgets.flaky.test', '--all', '--release-if-gone'],
    ]),
  )('%s of many loses nothing to a kill, a lost reply or an error, and finishes when run again', async (words) => {
    const { ns, widget, grant, run, proxied, journalled, createAll } = await stage(plane, 'flaky');
    for (const right of grant()) await plane.create(right).catch((error) => expect(error.status).toBe(409));
    const widgets = await createAll(Array.from({ length: 6 }, (_, index) => widget(`w${index}`)));
    if (words[0] === 'fix') await plane.delete(...widgets);
    const args = [...words, '-n', ns, '--yes', '--concurrency', '1'];
    const isRelease = ({ verb, writes }) => verb === 'patch' && writes;
    const left = async () => (await Promise.all(widgets.map(plane.get))).filter(Boolean);

    const running = [];
    const onReply = (call) => void (isRelease(call) && running[0].child.kill('SIGKILL'));
    await proxied({ onReply }, (env) => running[running.push(spawnUnmoor(args, { env })) - 1].finished);
    expect(await left()).toHaveLength(5);
    expect((await journalled()).length).toBeGreaterThan(0);

    const faults = ['drop-reply', { status: 500 }, 'drop-request'];
    const onRequest = (call) => (isRelease(call) ? faults.shift() : 'pass');
    const { code, stdout } = await proxied({ onRequest }, (env) => run(args, { env }));
    expect([code, faults, await left()], stdout).toEqual([0, [], []]);
    expect(new Set((await journalled()).map(({ metadata }) => metadata.name)).size).toBe(6);
  });

  test('delete --release-if-gone shows and makes the releases of fix --force, and no others', async () => {
    const { ns, widget, grant, json, meta } = await stage(plane, 'ci');
    const [, , owner] = await plane.create(...grant(), widget('w'));
    await plane.create(claim(meta('data', { ownerReferences: [ownerReference(owner)] })));
    const remove = (...args) => json(['delete', ...args, '--yes']);
    expect((await remove(`ns/${ns}`)).report).toMatchObject({ findings: [{ cause: 'would-strand' }], steps: [] });
    const exposing = await remove('widgets.ci.test/w', '-n', ns, '--release-if-gone');
    expect(exposing.report).toMatchObject({ findings: [{ cause: 'would-destroy' }], steps: [] });

    const orphaning = await remove('widgets.ci.test/w', '-n', ns, '--cascade=orphan', '--release-if-gone', '--dry-run');
    expect([orphaning.code, JSON.stringify(orphaning.report.impact)]).toEqual([0, expect.not.stringMatching(/Claim/)]);

    const [unproven] = await plane.create(configMap({ name: ns, finalizers: ['nobody.test/x'] }));
    expect((await remove(`cm/${ns}`, '--release-if-gone', '--timeout', '1s')).code).toBe(1);
    expect(await finalizersOn(unproven)).toEqual(['nobody.test/x']);

    const skipped = expect.objectContaining({ effect: 'cleanup-skipped', object: refOf(owner) });
    expect((await remove(`ns/${ns}`, '--release-if-gone', '--dry-run')).report.impact).toContainEqual(skipped);
    const { code, report, stdout } = await remove(`ns/${ns}`, '--release-if-gone');
    expect(code, stdout).toBe(0);
    expect(report.impact).toContainEqual(skipped);
    await gone(namespace(ns));
  });

  test.for(oneOf(['admin', 'edit'], 1))(
    'the %s role of a namespace explains, fixes, deletes and restores there',
    async (name) => {
      const { ns, meta, json } = await stage(plane);
      const [, owner, bystander] = await plane.create(
        binding(meta('tenant'), role({ name }), { kind: 'User', name: ns }),
        configMap(meta('owner')),
        configMap(meta('bystander')),
      );
      const [child] = await plane.create(secret(meta('child', { ownerReferences: [ownerReference(owner)] })));
      const [held] = await doomed(configMap(meta('held', { finalizers: ['nobody.test/x'] })));
      const env = { KUBECONFIG: await plane.kubeconfigFor({ user: ns }) };
      const as = (...args) => json([...args, '-n', ns], { env });
      await eventually(async () => (await as('why', 'cm/owner')).code === 0);
      expect((await as('why', 'cm/held')).code).toBe(1);
      // No role covers the Widgets, and one of them may be stuck.
      const { code, report } = await as('scan');
      expect(code).toBe(3);
      expect(report.gaps.filter((gap) => !gap.irrelevant).every(({ resource }) => /^widgets/.test(resource))).toBe(
        true,
      );

      expect(outcomeOf(await as('fix', 'cm/held', '--force', '--yes'))).toEqual([1]);
      expect(outcomeOf(await as('fix', 'cm/held', '--finalizer', 'nobody.test/x', '--yes'))).toEqual([0, 'release']);
      expect((await as('delete', 'cm/owner', 'cm/bystander', '--yes')).code).toBe(0);
      for (const object of [held, owner, child, bystander]) await gone(object);

      expect(await as('restore', 'cm/ownr', '--yes')).toMatchObject({ code: 2 });
      expect((await as('restore', 'cm/owner', '--yes')).code).toBe(0);
      const { uid } = (await plane.get(owner)).metadata;
      expect(await plane.get(child)).toMatchObject({ data: child.data, metadata: { ownerReferences: [{ uid }] } });
      await gone(bystander);
    },
  );

  test('a dead controller: nothing without --force, then only its finalizer, with every leak shown first', async () => {
    const { ns, widget, grant, fix, fixAsAdvised, journalled, createAll } = await stage(plane, 'alpha');
    const widgets = Array.from({ length: 30 }, (_, i) => widget(`w${i}`, {}, { spec: { zoneId: `zone-${i}.` } }));
    await createAll([...grant(), ...widgets]);
    const home = await plane.get(namespace(ns));
    await plane.delete(home);
    await eventually(() => isDoomed(widgets[9]));
    expect(await fix(home)).toMatchObject({ code: 1, report: { findings: [{ cause: 'controller-gone' }], steps: [] } });

    const forced = await fixAsAdvised(home, 'controller-gone');
    expect(forced.command).toContain('--force');
    expect(outcomeOf(forced)).toEqual([0, 'release']);
    for (const { spec } of widgets) expect(forced.stderr).toContain(spec.zoneId);
    await gone(home);
    expect((await journalled()).map(({ kind }) => kind)).toEqual(['Namespace', ...widgets.map(({ kind }) => kind)]);
    expect((await fix(home, '--force')).code).toBe(0);
  });

  test('--force leaves an owner while its dependent is stuck, and then releases from the inside out', async () => {
    const { widget, finalizer, grant, fix, meta } = await stage(plane, 'chain');
    await plane.create(...grant());
    const [outer] = await doomed(widget('outer'));
    const finalizers = ['nobody.test/x'];
    const [inner] = await doomed(configMap(meta('inner', { finalizers, ownerReferences: [ownerReference(outer)] })));
    const [other] = await doomed(widget('other', { labels: { 'chain.test/widget-name': 'outer' } }));
    expect(outcomeOf(await fix(outer, '--force', '--timeout', '1s'))).toEqual([1, 'release']);
    await gone(other);
    expect(await Promise.all([outer, inner].map(finalizersOn))).toEqual([[finalizer], ['nobody.test/x']]);

    const { code, report } = await fix(outer, '--force', '--finalizer', 'nobody.test/x');
    expect(code).toBe(0);
    const released = report.steps.filter(({ action }) => action === 'release').flatMap(({ objects }) => objects);
    expect(released.map(({ name }) => name)).toEqual(['inner', 'outer']);
    await gone(outer);
  });

  test('--force finds a stuck child of another project, in another namespace, and leaves its parent', async () => {
    const { ns, widget, grant, fix, finalizer } = await stage(plane, 'parent');
    const far = await stage(plane, 'child');
    await plane.create(...grant());
    const [outer] = await doomed(widget('outer'));
    const labels = { 'parent.test/widget-name': 'outer', 'parent.test/widget-namespace': ns };
    await doomed(far.widget('inner', { labels }));
    expect(outcomeOf(await fix(outer, '--force', '--timeout', '1s'))).toEqual([1]);
    expect(await finalizersOn(outer)).toEqual([finalizer]);
  });

  test('an object that the namespace controller has not reached is released only after it has', async () => {
    const { ns, widget, grant, json } = await stage(plane, 'bravo');
    const [object] = await plane.create(widget('w'), ...grant());
    const wasDoomed = [];
    const proxy = await startProxy(plane, {
      async onRequest({ writes, resource }) {
        if (writes && resource.startsWith('widgets')) wasDoomed.push(await isDoomed(object));
      },
    });
    await plane.delete(await plane.get(namespace(ns)));
    const args = ['fix', `ns/${ns}`, '--force', '--kubeconfig', proxy.kubeconfig];
    const { code, stdout, stderr } = await json(args, { tty: true, stdin: 'y\n' });
    await proxy.stop();
    expect({ code, wasDoomed }, stdout).toEqual({ code: 0, wasDoomed: [true] });
    expect(stderr.match(/Go ahead/g)).toHaveLength(1);
  });

  test('no flag finalizes a namespace with content, or releases a CRD with instances, read or not', async () => {
    const { ns, widget, fix, json } = await stage(plane, 'delta');
    const [object] = await plane.create(widget('w'));
    const [home, definition] = [await plane.get(namespace(ns)), await plane.get(widgetKinds('delta')[0])];
    await amend(home, { metadata: { finalizers: ['delta.test/home'] } });
    await plane.delete(home, definition);
    await eventually(() => isDoomed(object));

    const cleanup = 'customresourcecleanup.apiextensions.k8s.io';
    const proxy = await startProxy(plane, {
      onRequest: ({ resource }) => (resource === 'widgets.delta.test' ? { status: 403 } : 'pass'),
    });
    for (const named of [
      [`ns/${ns}`, '--finalizer', 'kubernetes', '--finalizer', 'delta.test/home'],
      [`crd/${definition.metadata.name}`, '--finalizer', cleanup],
    ]) {
      for (const kubeconfig of [plane.kubeconfig, proxy.kubeconfig]) {
        const flags = ['--force', '--kubeconfig', kubeconfig, '--timeout', '1s', '--yes'];
        expect(outcomeOf(await json(['fix', ...named, ...flags]))).toEqual([1]);
      }
    }
    await proxy.stop();
    expect(await finalizersOn(definition)).toEqual([cleanup]);

    const inOrder = await fix(home, '--finalizer', 'delta.test/home', '--finalizer', 'delta.test/cleanup');
    expect(outcomeOf(inOrder)).toEqual([0, 'release', 'release']);
    await gone(home);
  });

  test('stranded objects get their namespace back, which goes again only once the living ones have', async () => {
    const { ns, widget, grant, meta, fix, fixAsAdvised } = await stage(plane, 'lima');
    const [alive] = await plane.create(secret(meta('alive')), ...grant());
    // A Pod that cannot go keeps the namespace controller from deleting anything else.
    const [stuck, brake] = await doomed(widget('w'), pod(meta('brake', { finalizers: ['nobody.test/brake'] })));
    const home = await finalizeByForce(ns);

    expect((await fix(stuck, '--dry-run', '--context=test')).report.warnings.join()).toMatch(
      new RegExp(`in use again.*Secret.*unmoor delete ns/${ns} --context=test`),
    );
    const recovered = await fixAsAdvised(home, 'stranded');
    expect(outcomeOf(recovered)).toEqual([1, 'create']);
    expect(recovered.report.warnings.join()).toMatch(/in use again.*Secret.*once it is empty/);
    expect((await fix(home, '--force', '--finalizer', 'nobody.test/brake')).code).toBe(0);
    for (const object of [stuck, brake]) await gone(object);
    expect((await plane.get(alive)).metadata).toEqual(alive.metadata);
    expect((await plane.get(home)).metadata.annotations).toEqual({ 'unmoor.dev/recovered': 'v1' });
    const privileged = pod(meta('privileged'), { hostPID: true });
    await expect(plane.create(privileged)).rejects.toThrow(/violates PodSecurity "restricted/);

    await plane.delete(alive);
    const label = (team) => amend(home, { metadata: { labels: { team } } });
    await label('in-use-again');
    expect(outcomeOf(await fix(home))).toEqual([0]);
    await label(null);
    expect(outcomeOf(await fix(home))).toEqual([0, 'delete']);
    await gone(home);
  });

  test('with nothing alive among the stranded, one run creates the namespace, clears it and deletes it', async () => {
    const { ns, meta, fix } = await stage(plane);
    const [stuck] = await doomed(secret(meta('stuck', { finalizers: ['nobody.test/a'] })));
    const home = await finalizeByForce(ns);
    expect(outcomeOf(await fix(home, '--finalizer', 'nobody.test/a'))).toEqual([0, 'create', 'release', 'delete']);
    for (const object of [stuck, home]) await gone(object);
  });

  test('--force spares data and the unproven; --finalizer releases that one, in the chain only', async () => {
    const { widget, finalizer, grant, fix, meta, journalled } = await stage(plane, 'charlie');
    await plane.create(...grant());
    const [target, neighbour] = await doomed(widget('w'), widget('neighbour'));
    const [child] = await plane.create(secret(meta('child', { ownerReferences: [ownerReference(target)] })));
    const [unserved] = await doomed(configMap(meta('c', { finalizers: ['nobody.test/a', 'nobody.test/b'] })));
    const rules = join(plane.directory, 'data-rules.json');
    const finalizers = [{ finalizer, ifStripped: 'data' }];
    writeFileSync(rules, JSON.stringify({ apiVersion: 'unmoor/v1', kind: 'Rules', finalizers }));

    for (const [object, reason] of [
      [target, /may destroy data/],
      [unserved, /nothing proves/],
    ]) {
      const forced = await fix(object, '--force', '--rules', rules);
      expect(outcomeOf(forced)).toEqual([1]);
      expect(forced.report.steps[0]).toMatchObject({ status: 'skipped', reason: expect.stringMatching(reason) });
    }
    const typo = await fix(unserved, '--finalizer', 'nobody.test/a', '--finalizer', finalizer);
    expect(typo).toMatchObject({ code: 2, stderr: expect.stringMatching(/matches nothing.*nobody.test\/b/) });
    expect(await finalizersOn(unserved)).toHaveLength(2);

    expect((await fix(unserved, '--finalizer', 'nobody.test/a', '--timeout', '1s')).code).toBe(1);
    expect(await finalizersOn(unserved)).toEqual(['nobody.test/b']);
    const named = await fix(target, '--finalizer', finalizer, '--rules', rules);
    expect(named).toMatchObject({ code: 0, stderr: expect.stringContaining('DATA MAY BE LOST') });
    expect(named.stderr).toContain('/w: no external identifier');
    await gone(target);
    expect(await finalizersOn(neighbour)).toEqual([finalizer]);
    expect((await journalled()).map(refOf)).toContainEqual(refOf(child));
  });

  test('a hold is freed unasked once its holder is gone, and not before', async () => {
    const { meta, fix, fixAsAdvised } = await stage(plane);
    const [holder] = await plane.create(configMap(meta('holder')));
    const key = holdKey(holder.metadata.uid);
    const annotations = { [key]: encodeHolder(refOf(holder)) };
    const [held] = await doomed(secret(meta('held', { finalizers: [key], annotations })));
    expect(outcomeOf(await fix(held, '--force'))).toEqual([1]);
    await plane.delete(holder);
    expect(outcomeOf(await fixAsAdvised(held, 'in-use'))).toEqual([0, 'release']);
    await gone(held);
  });

  test('a controller that comes back while the user thinks is left to do its work', async () => {
    const { widget, grant, operator, json, target, finalizer } = await stage(plane, 'echo');
    await plane.create(...grant());
    const [object] = await doomed(widget('w'));
    const proxy = await startProxy(plane);
    const stdin = () => plane.create(...operator()).then(() => 'y\n');
    const args = ['fix', ...target(object), '--force', '--kubeconfig', proxy.kubeconfig];
    const { stderr } = await json(args, { tty: true, stdin });
    await proxy.stop();
    expect(stderr).toContain('Release the finalizer');
    expect(proxy.calls.filter(({ writes }) => writes)).toEqual([]);
    expect(await finalizersOn(object)).toEqual([finalizer]);
  });

  test('a scaled-down controller comes back at its earlier size, and no finalizer is released', async () => {
    const { widget, grant, operator, fix, finalizer } = await stage(plane, 'foxtrot');
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{"spec":{"replicas":2}}' };
    const [, workload] = await plane.create(
      ...operator({ replicas: 0, image: 'widgets' }, { annotations }),
      ...grant(),
    );
    const [object] = await doomed(widget('w'));
    expect(outcomeOf(await fix(object, '--force', '--finalizer', finalizer))).toEqual([0, 'scale']);
    expect((await plane.get(workload)).spec.replicas).toBe(2);
    await gone(object);
  });

  test('a controller that comes back and does nothing ends in a diagnosis, which --logs sharpens', async () => {
    const { ns, widget, grant, operator, fix } = await stage(plane, 'golf');
    await plane.create(...operator({ replicas: 0 }), ...grant());
    const [object] = await doomed(widget('w'));
    const result = await fix(object, '--timeout', '2s');
    expect(outcomeOf(result)).toEqual([1, 'scale']);
    expect(result.report.findings).toHaveLength(1);

    const log = join(plane.directory, 'golf.log');
    writeFileSync(log, `${JSON.stringify({ namespace: ns, name: 'w', error: 'ConfigMap "zones" not found' })}\n`);
    await eventually(async () => {
      const { report } = await fix(object, '--logs', log);
      expect(report.findings).toMatchObject([{ cause: 'dependency-missing', culprit: { name: 'zones' } }]);
    });
  });

  test('a repair that fails is not made up for with a release', async () => {
    const { widget, grant, operator, fix, finalizer } = await stage(plane, 'oscar');
    await plane.create(...operator({ replicas: 0 }), ...grant());
    const [object] = await doomed(widget('w'));
    const proxy = await startProxy(plane, {
      onRequest: ({ writes, resource }) => (writes && resource === 'deployments.apps' ? { status: 403 } : 'pass'),
    });
    const result = await fix(object, '--finalizer', finalizer, '--kubeconfig', proxy.kubeconfig);
    await proxy.stop();
    expect(outcomeOf(result)).toEqual([1]);
    expect(await finalizersOn(object)).toEqual([finalizer]);
  });

  test('a dead webhook goes, and the live one in its configuration stays', async () => {
    const { ns, widget, grant, operator, fixAsAdvised } = await stage(plane, 'hotel');
    const live = await startWebhook(() => ({ allowed: true }));
    const both = hookOn(ns, 'dead');
    both.webhooks.push(...hookOn(ns, 'live', live.clientConfig).webhooks);
    const [object] = await plane.create(widget('w'), both, ...operator({ image: 'widgets' }), ...grant());
    await deleteOnceHookBites(object);

    expect(outcomeOf(await fixAsAdvised(object, 'webhook-blocking'))).toEqual([0, 'remove-webhook']);
    expect((await plane.get(both)).webhooks.map(({ name }) => name)).toEqual([`live.${ns}.test`]);
    await gone(object);
    await live.stop();
  });

  test('what a dead webhook kept the collector from deleting is deleted for it, unless it has another owner', async () => {
    const { ns, meta, fix, journalled } = await stage(plane);
    const hook = hookOn(ns, 'collector');
    hook.webhooks[0].rules = [{ apiGroups: [''], apiVersions: ['*'], resources: ['secrets'], operations: ['DELETE'] }];
    const [owner, other] = await plane.create(configMap(meta('owner')), configMap(meta('other')), hook);
    const blocking = ownerReference(owner, { blockOwnerDeletion: true });
    const [child, shared] = await plane.create(
      secret(meta('child', { ownerReferences: [blocking] })),
      secret(meta('shared', { ownerReferences: [blocking, ownerReference(other)] })),
    );
    await eventualRejection(() => plane.client.delete(builtin.secret, child.metadata, { dryRun: true }), /webhook/);
    await plane.client.delete(builtin.configMap, owner.metadata, { propagation: 'Foreground' });
    // A second webhook stands in for a long back-off: it turns away the collector alone.
    const brake = await startWebhook(({ userInfo }) => ({ allowed: !userInfo.username.includes('garbage-collector') }));
    const brakeHook = hookOn(ns, 'brake', brake.clientConfig);
    brakeHook.webhooks[0].rules = hook.webhooks[0].rules;
    await plane.create(brakeHook);

    const result = await fix(owner).finally(brake.stop);
    expect(outcomeOf(result)).toEqual([0, 'delete', 'delete']);
    await gone(owner);
    expect((await journalled()).map(refOf)).toContainEqual(refOf(child));
    expect(await isDoomed(shared)).toBe(false);
  });

  test('a named finalizer is released at the stored version while conversion is down', async () => {
    const { widget, finalizer, fix } = await stage(plane, 'papa');
    const [object] = await doomed(widget('w'));
    const [definition] = widgetKinds('papa');
    const { spec } = definition;
    const versions = [...spec.versions, { ...spec.versions[0], name: 'v2', storage: false }];
    const clientConfig = { service: { namespace: 'default', name: 'uninstalled' } };
    const conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } };
    await amend(definition, { spec: { versions, conversion } });
    await eventually(async () => (await fix(object)).report.findings[0].cause === 'conversion-failing');
    expect(outcomeOf(await fix(object, '--finalizer', finalizer))).toEqual([0, 'release']);
    await gone(object);
  });

  test('a webhook that is only broken is never removed', async () => {
    const { ns, widget, grant, meta, fix, finalizer } = await stage(plane, 'india');
    const [object, hook] = await plane.create(widget('w'), hookOn(ns, 'broken'), service(meta('broken')), ...grant());
    await deleteOnceHookBites(object);
    const result = await fix(object, '--force', '--finalizer', finalizer);
    expect(outcomeOf(result)).toEqual([1]);
    expect(result.report.findings[0].cause).toBe('webhook-blocking');
    expect(await plane.get(hook)).toBeDefined();
  });

  test('a blocker that only the next diagnosis shows needs a new answer', async () => {
    const { ns, widget, grant, json, target, fix } = await stage(plane, 'juliet');
    const hooks = ['first', 'second', 'late'].map((name) => hookOn(ns, name));
    const [object] = await plane.create(widget('w'), hooks[0], hooks[1], ...grant());
    await deleteOnceHookBites(object);
    const remaining = async () => (await Promise.all(hooks.map((hook) => plane.get(hook)))).filter(Boolean);
    expect((await json(['fix', ...target(object)])).code).toBe(2);
    expect((await fix(object, '--dry-run')).code).toBe(0);
    expect(await remaining()).toHaveLength(2);

    const proxy = await startProxy(plane, {
      async onRequest({ verb, name }) {
        if (verb === 'delete' && name === hooks[0].metadata.name) await plane.create(hooks[2]);
      },
    });
    const once = await json(['fix', ...target(object), '--kubeconfig', proxy.kubeconfig], { tty: true, stdin: 'y\n' });
    await proxy.stop();
    expect(once.stderr.match(/Go ahead/g)).toHaveLength(2);
    expect(once.code).toBe(1);
    expect((await remaining()).map(({ metadata }) => metadata.name)).toEqual([hooks[2].metadata.name]);
    expect(outcomeOf(await fix(object, '--force'))).toEqual([0, 'delete', 'release']);
  });

  test('a missing dependency comes back from the journal; without a copy it takes --finalizer', async () => {
    const { widget, grant, operator, meta, execute, step, fix, fixAsAdvised, finalizer } = await stage(plane, 'kilo');
    const [settings] = await plane.create(configMap(meta('settings'), { zone: 'a' }));
    await plane.create(...operator({ image: 'widgets' }), ...grant());
    await execute([[await step('delete', settings)]]);
    const needing = (name) => widget(`needs-${name}`, {}, { spec: { configMapRef: { name } } });
    const [lucky, unlucky] = await doomed(needing('settings'), needing('other'));

    expect(outcomeOf(await fixAsAdvised(lucky, 'dependency-missing'))).toEqual([0, 'recreate']);
    expect((await plane.get(settings)).data).toEqual({ zone: 'a' });
    const refused = await fix(unlucky, '--force');
    expect(refused).toMatchObject({ code: 1, report: { warnings: [expect.stringContaining('no copy')] } });
    expect(outcomeOf(await fix(unlucky, '--finalizer', finalizer))).toEqual([0, 'release']);
    await gone(unlucky);
  });

  test('a finished Pod gives up its claim, and a running one keeps it', async () => {
    const { meta, fix, fixAsAdvised } = await stage(plane);
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    const [claim, user] = await plane.create(
      { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: meta('data'), spec },
      pod(meta('user'), { volumes, restartPolicy: 'Never', nodeName: node.name }),
    );
    await plane.delete(claim);
    expect(outcomeOf(await fix(claim, '--force'))).toEqual([1]);
    await node.finish(user.metadata);
    expect(outcomeOf(await fixAsAdvised(claim, 'in-use'))).toEqual([0, 'delete']);
    await gone(claim);
  });

  test('an owner cycle is broken at one reference', async () => {
    const { meta, fixAsAdvised } = await stage(plane);
    const [object] = await plane.create(configMap(meta('self')));
    const body = { metadata: { ownerReferences: [ownerReference(object, { blockOwnerDeletion: true })] } };
    const { metadata } = await plane.client.patch(builtin.configMap, object.metadata, { type: 'merge', body });
    await plane.client.delete(builtin.configMap, metadata, { propagation: 'Foreground' });
    expect(outcomeOf(await fixAsAdvised(object, 'owner-cycle'))).toEqual([0, 'unblock']);
    await gone(object);
  });

  test('a cluster-scoped dependent stops blocking its namespaced owner, and stays', async () => {
    const { ns, meta, fixAsAdvised } = await stage(plane);
    const [owner] = await plane.create(configMap(meta('owner')));
    const metadata = { name: ns, ownerReferences: [ownerReference(owner, { blockOwnerDeletion: true })] };
    const [role] = await plane.create({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata });
    // The garbage collector reports the reference once it knows of it.
    await eventually(async () =>
      (await plane.client.list(builtin.event)).items.some((event) => event.involvedObject.uid === role.metadata.uid),
    );
    await plane.client.delete(builtin.configMap, owner.metadata, { propagation: 'Foreground' });
    expect(outcomeOf(await fixAsAdvised(owner, 'invalid-owner'))).toEqual([0, 'unblock']);
    await gone(owner);
    expect(await plane.get(role)).toBeDefined();
  });

  test('a runaway is capped, once, and that is a success', async () => {
    const { ns, widget, meta, createAll, fix, fixAsAdvised, json } = await stage(plane, 'mike');
    const [producer] = await plane.create(configMap(meta('producer')), widget('wanted'));
    const copy = widget(undefined, {
      finalizers: [],
      generateName: 'copy-',
      ownerReferences: [ownerReference(producer)],
    });
    await createAll(Array(120).fill(copy));

    const capped = await fixAsAdvised(producer, 'runaway');
    expect(outcomeOf(capped)).toEqual([0, 'create', 'wait']);
    expect(capped.report.warnings.join()).toContain(`unmoor sweep --duplicates widgets.mike.test -n ${ns}`);
    await expect(plane.create(copy)).rejects.toThrow(/quota/);
    const { items } = await plane.client.list(builtin.resourceQuota, { namespace: ns });
    expect(items.map(({ spec }) => spec.hard)).toEqual([{ 'count/widgets.mike.test': '2' }]);
    expect(outcomeOf(await fix(producer))).toEqual([0]);
    expect((await json(['scan', '-n', ns])).report.warnings).toEqual([
      expect.stringContaining(`kubectl delete quota/unmoor-cap-widgets.mike.test -n ${ns}`),
    ]);
  });

  test.for(['client', 'server'])("kubectl's --dry-run=%s is a dry run too", async (mode) => {
    const { meta, fix } = await stage(plane);
    const [stuck] = await doomed(secret(meta('stuck', { finalizers: ['nobody.test/a'] })));
    const { code, report } = await fix(stuck, '--finalizer', 'nobody.test/a', `--dry-run=${mode}`);
    expect([code, report.steps]).toMatchObject([0, [{ action: 'release', status: 'planned' }]]);
    expect((await plane.get(stuck)).metadata.finalizers).toEqual(['nobody.test/a']);
  });

  test('nothing to fix, and bad input', async () => {
    const { ns, widget, finalizer, fix, run } = await stage(plane, 'november');
    const [object] = await plane.create(widget('w'));
    expect(await run(['fix', `ns/${ns}`])).toMatchObject({ code: 0, stdout: 'Nothing to change.\n' });
    for (const [subject, flags, message] of [
      [object, ['--finalizer', finalizer], 'is not being deleted'],
      [object, ['--finalizer', ''], 'needs a name'],
      [object, ['--keep', '--force'], 'cannot be used with'],
      [widget('typo'), [], 'does not exist'],
    ]) {
      expect(await fix(subject, ...flags)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    }
    expect(await finalizersOn(object)).toEqual([finalizer]);
  });
});

// A dead APIService holds every namespace, so this runs alone.
test('an APIService is removed only once its backend is uninstalled, and the namespace is nudged', async () => {
  const { ns, fix, fixAsAdvised } = await stage(plane);
  const address = { namespace: 'default', name: 'metrics' };
  const spec = { group: 'metrics.test', version: 'v1', groupPriorityMinimum: 100, versionPriority: 1 };
  const [backend, api] = await plane.create(service(address), {
    apiVersion: 'apiregistration.k8s.io/v1',
    kind: 'APIService',
    metadata: { name: 'v1.metrics.test' },
    spec: { ...spec, service: address, insecureSkipTLSVerify: true },
  });
  await eventually(async () => (await plane.get(api)).status.conditions[0].status === 'False');
  const home = await plane.get(namespace(ns));
  await plane.delete(home);
  const broken = await fix(home, '--force');
  expect(broken).toMatchObject({ code: 1, report: { findings: [{ cause: 'api-unavailable' }], steps: [] } });

  await plane.delete(backend);
  const { code, report } = await fixAsAdvised(home, 'api-unavailable');
  expect([code, ...new Set(report.steps.map(({ action }) => action))]).toEqual([0, 'save', 'delete', 'annotate']);
  await gone(home);
});
