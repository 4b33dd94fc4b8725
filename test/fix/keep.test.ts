import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { builtin } from '../../src/model/builtins.ts';
import { integerOf } from '../../src/model/exact-json.ts';
import { refOf } from '../../src/model/ref.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
import { startWebhook } from '../../src/testing/webhook.ts';
import { spawnUnmoor } from '../support/cli.ts';
import { configMap, crd, namespace, ownerReference, secret, webhookConfiguration } from '../support/manifests.ts';
import { sampled } from '../support/sample.ts';
import { outcomeOf, stage, widgetKinds } from './support.ts';

let plane: Awaited<ReturnType<typeof startControlPlane>>;

beforeAll(async () => {
  plane = await startControlPlane({ controllerManager: false });
  await plane.create(...widgetKinds('kept', 'retired'));
  await plane.startControllerManager();
});
afterAll(() => plane?.stop());

/** A Widget with a status, two finalizers, an owned Secret and a marked child in another namespace, deleted by mistake. */
async function mistake() {
  const scene = await stage(plane, 'kept');
  const { ns, widget, meta, finalizer } = scene;
  const finalizers = [finalizer, 'kept.test/second'];
  const spec = { token: 'not redacted', id: integerOf(9007199254740993n) };
  const [created] = await plane.create(widget('w', { finalizers }, { spec }));
  const patch = { type: 'merge', body: { status: { id: 'tgw-1' } } };
  await plane.client.patch(await plane.resourceOf(created), created.metadata, patch, { subresource: 'status' });
  const markFor = ({ metadata: { uid } }, child = `default/far-${ns}`) => ({
    labels: { 'unmoor.dev/parent-uid': uid },
    annotations: { 'unmoor.dev/parent': JSON.stringify({ v: 1, parent: { ...refOf(created), uid }, for: child }) },
  });
  const [owned, far] = await plane.create(
    secret(meta('owned', { ownerReferences: [ownerReference(created, { controller: true })] })),
    configMap({ namespace: 'default', name: `far-${ns}`, ...markFor(created) }),
  );
  await plane.delete(created);

  const expectRescued = async () => {
    const kept = await plane.get(created);
    expect(kept).toMatchObject({ spec: created.spec, status: { id: 'tgw-1' }, metadata: { finalizers } });
    expect(String(kept.spec.id)).toBe('9007199254740993');
    expect(kept.metadata.deletionTimestamp).toBeUndefined();
    expect((await plane.get(owned)).metadata).toMatchObject({
      uid: owned.metadata.uid,
      ownerReferences: [ownerReference(kept, { controller: true })],
    });
    expect((await plane.get(far)).metadata).toMatchObject({ uid: far.metadata.uid, ...markFor(kept) });
    expect(await scene.journal.unfinished()).toEqual([]);
    return kept;
  };
  return { ...scene, object: created, owned, expectRescued };
}

describe.concurrent('fix --keep', () => {
  test('rescues an object with its status, and dependents of every sort, late and unknown to the collector', async () => {
    const { object, meta, fix, expectRescued } = await mistake();
    const ownerReferences = [ownerReference(object)];
    const [, newKind, labelled] = await plane.create(
      crd('fresh.test', 'Gadget'),
      { apiVersion: 'fresh.test/v1', kind: 'Gadget', metadata: meta('g', { ownerReferences }) },
      configMap(meta('labelled', { labels: { widget: 'w' } })),
    );
    const rules = join(plane.directory, 'children.json');
    const children = [{ parent: 'Widget.kept.test', child: 'ConfigMap', nameLabel: 'widget' }];
    writeFileSync(rules, JSON.stringify({ apiVersion: 'unmoor/v1', kind: 'Rules', children }));
    const late = secret(meta('late', { ownerReferences }));
    const proxy = await startProxy(plane, {
      async onRequest({ writes, name }) {
        if (writes && name === 'owned' && !(await plane.get(late))) await plane.create(late);
      },
    });

    const { code, report, stderr } = await fix(object, '--keep', '--rules', rules, '--kubeconfig', proxy.kubeconfig);
    await proxy.stop();
    expect(code, stderr).toBe(0);
    expect(report.warnings.join()).toContain('may have begun to clean up');
    expect(report.steps).toContainEqual(
      expect.objectContaining({ action: 'save', summary: expect.stringContaining('2 ConfigMaps') }),
    );
    const kept = await expectRescued();
    for (const child of [newKind, late])
      expect((await plane.get(child)).metadata.ownerReferences).toEqual([ownerReference(kept)]);
    expect(await plane.get(labelled)).toEqual(labelled);
    expect(outcomeOf(await fix(object, '--keep'))).toEqual([0]);
  });

  // The writes: detach, two releases, create, status, field managers, and two that re-attach.
  test.for(sampled([1, 4, 7], [1, 2, 3, 4, 5, 6, 7, 8]))(
    'killed after write %i, it is finished by running again',
    async (fatal) => {
      const { object, env, target, fix, expectRescued } = await mistake();
      let writes = 0;
      const proxy = await startProxy(plane, {
        onReply(call) {
          if (call.writes && ++writes === fatal) first.child.kill('SIGKILL');
          return writes >= fatal ? 'drop-reply' : 'pass';
        },
      });
      const first = spawnUnmoor(['fix', ...target(object), '--keep', '--yes', '--kubeconfig', proxy.kubeconfig], {
        env,
      });
      expect((await first.finished).code).toBeNull();
      await proxy.stop();

      expect(await fix(object)).toMatchObject({ code: 2, stderr: expect.stringContaining('with --keep') });
      const { code, stdout } = await fix(object, '--keep');
      expect(code, stdout).toBe(0);
      await expectRescued();
    },
  );

  test('a dependent that someone deletes meanwhile is reported, and does not keep the rescue open', async () => {
    const { object, owned, fix, journal } = await mistake();
    const proxy = await startProxy(plane, {
      async onRequest({ writes, verb }) {
        if (writes && verb === 'create') await plane.delete(owned);
      },
    });
    const { code, report } = await fix(object, '--keep', '--kubeconfig', proxy.kubeconfig);
    await proxy.stop();
    expect([code, report.warnings[0]]).toEqual([1, expect.stringMatching(/Deleted by something else.*owned/)]);
    expect(await journal.unfinished()).toEqual([]);
  });

  test('writes nothing unless the create would pass, and every kind can be read', async () => {
    const { ns, object, fix } = await mistake();
    const proxy = await startProxy(plane, {
      onRequest: ({ resource }) => (resource === 'secrets' ? { status: 403 } : 'pass'),
    });
    const refusal = async () => (await fix(object, '--keep', '--kubeconfig', proxy.kubeconfig)).report.steps[0].reason;
    expect(await refusal()).toContain('not every kind could be read');
    expect(proxy.calls.filter(({ writes }) => writes)).toEqual([]);
    await proxy.stop();

    const { clientConfig, stop } = await startWebhook(() => ({ allowed: false, message: 'no new widgets' }));
    const rules = [{ apiGroups: ['kept.test'], apiVersions: ['*'], resources: ['widgets'], operations: ['CREATE'] }];
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': ns } };
    await plane.create(webhookConfiguration('deny.kept.test', { clientConfig, rules, namespaceSelector }));
    await eventually(async () => (await fix(object, '--keep', '--dry-run')).code === 1);
    const denied = await fix(object, '--keep');
    await stop();
    expect(outcomeOf(denied)).toEqual([1]);
    expect(denied.report.steps[0].reason).toMatch(/could not be created again.*no new widgets/);
  });

  test('refuses Namespaces and CRDs, and what is in a terminating namespace or CRD', async () => {
    const { ns, widget, meta, fix } = await stage(plane, 'retired');
    const finalizers = ['retired.test/hold'];
    const objects = await plane.create(
      widget('w', { namespace: 'default' }),
      configMap(meta('inside', { finalizers })),
    );
    objects.push(await plane.get(namespace(ns)), await plane.get(widgetKinds('retired')[0]));
    await plane.delete(...objects);
    const reasons = ['its CRD', 'its namespace', 'content', 'instances'];
    for (const [index, object] of objects.entries()) {
      const result = await fix(object, '--keep');
      const steps = [{ status: 'skipped', reason: expect.stringContaining(reasons[index]) }];
      expect(result).toMatchObject({ code: 1, report: { steps } });
    }
  });

  test('in a foreground deletion, the owner is rescued first, or else saved before it goes', async () => {
    const { meta, fix, journalled } = await stage(plane);
    const family = async (name) => {
      const [owner] = await plane.create(configMap(meta(name)));
      const ownerReferences = [ownerReference(owner, { blockOwnerDeletion: true })];
      const [child] = await plane.create(secret(meta(name, { ownerReferences, finalizers: ['kept.test/hold'] })));
      await plane.client.delete(builtin.configMap, owner.metadata, { propagation: 'Foreground' });
      await eventually(async () => Boolean((await plane.get(child)).metadata.deletionTimestamp));
      return { owner, child };
    };
    const [both, half] = await Promise.all([family('both'), family('half')]);

    for (const object of [both.owner, both.child]) expect((await fix(object, '--keep')).code).toBe(0);
    const kept = await plane.get(both.owner);
    expect([kept.metadata.deletionTimestamp, kept.metadata.finalizers]).toEqual([undefined, undefined]);
    expect((await plane.get(both.child)).metadata.ownerReferences).toMatchObject([ownerReference(kept)]);

    const { code, stderr } = await fix(half.child, '--keep');
    expect([code, stderr]).toEqual([0, expect.stringContaining('--keep the owner first')]);
    expect((await journalled()).map(({ metadata }) => metadata.uid)).toContain(half.owner.metadata.uid);
  });

  test('a Service keeps its address and its node port', async () => {
    const { meta, fix } = await stage(plane);
    const spec = { type: 'NodePort', ports: [{ port: 80 }] };
    const metadata = meta('front', { finalizers: ['kept.test/balancer'] });
    const [service] = await plane.create({ apiVersion: 'v1', kind: 'Service', metadata, spec });
    await plane.client.delete(builtin.service, service.metadata);
    expect(outcomeOf(await fix(service, '--keep'))[0]).toBe(0);
    const kept = await plane.get(service);
    expect([kept.spec, kept.metadata.deletionTimestamp]).toEqual([service.spec, undefined]);
  });
});
