import { writeFileSync } from 'node:fs';
import { afterAll, describe, expect, test } from 'vitest';
import { connect } from '../../src/kube/connect.ts';
import { builtin } from '../../src/model/builtins.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startWebhook } from '../../src/testing/webhook.ts';
import { configMap, crd, deployment, ownerReference, secret, webhookConfiguration } from '../support/manifests.ts';
import { scene } from '../support/scene.ts';

const plane = await startControlPlane({ controllerManager: false });
afterAll(plane.stop);

const HELD = { finalizers: ['example.com/first', 'example.com/second'] };
const edit = async (object, body) =>
  plane.client.patch(
    await plane.resourceOf(object),
    { ...object.metadata, resourceVersion: undefined },
    { type: 'merge', body },
  );

/** The real client, with something done just before the first call of one method. */
function racing(method, rival) {
  const races = [];
  const call = async (...args) => {
    races[0] ??= rival();
    await races[0];
    return plane.client[method](...args);
  };
  return { ...plane.client, [method]: call };
}

describe.concurrent('delete', () => {
  test('journals the state that it destroys, even one written after the save', async () => {
    const { meta, step, execute, journalled, names } = await scene(plane);
    const [object] = await plane.create(secret(meta('a')));
    const client = racing('delete', () => edit(object, { data: { value: btoa('newer') } }));
    expect((await execute([[await step('delete', object)]], { client })).outcomes).toEqual(['done']);
    expect(await names()).toEqual([]);
    expect((await journalled()).map(({ data }) => atob(data.value))).toEqual(['newer']);
  });

  test('spares an object that is rewritten at the last moment, and takes it out of the journal', async () => {
    const { meta, step, execute, journalled, names } = await scene(plane);
    const [object] = await plane.create(secret(meta('a')));
    const client = racing('delete', () => edit(object, { data: { value: btoa('newer') } }));
    const { outcomes } = await execute([[await step('delete', object, { ifUnchanged: true })]], { client });
    expect([outcomes, await names(), await journalled()]).toEqual([['changed'], ['a'], []]);
  });

  test('never touches an object re-created under the same name, nor a protected one', async () => {
    const { meta, step, execute, names } = await scene(plane);
    const [object, labelled] = await plane.create(secret(meta('a')), secret(meta('b')));
    await edit(labelled, { metadata: { labels: { 'unmoor.dev/protect': 'true' } } });
    const client = racing('delete', () => plane.delete(object).then(() => plane.create(secret(meta('a')))));
    const { outcomes } = await execute([[await step('delete', object), await step('delete', labelled)]], { client });
    expect([outcomes, await names()]).toEqual([
      ['replaced', 'refused'],
      ['a', 'b'],
    ]);
  });

  test.each(['save', 'delete'])(
    'keeps an owner whose dependent, planned as a %s, has been protected',
    async (action) => {
      const { meta, step, execute, names } = await scene(plane);
      const [owner, dependent] = await plane.create(secret(meta('a')), secret(meta('b')));
      const waves = [[await step('delete', owner)], [await step(action, dependent)]];
      await edit(dependent, { metadata: { labels: { 'unmoor.dev/protect': 'true' } } });
      const { outcomes } = await execute(action === 'save' ? waves.toReversed() : waves);
      expect([outcomes.toSorted(), await names()]).toEqual([
        ['not-reached', 'refused'],
        ['a', 'b'],
      ]);
    },
  );

  test('saves an object that the plan keeps, though it has been protected', async () => {
    const { meta, step, execute } = await scene(plane);
    const [object] = await plane.create(secret(meta('a')));
    const save = await step('save', object, { stays: true });
    await edit(object, { metadata: { labels: { 'unmoor.dev/protect': 'true' } } });
    expect((await execute([[save]])).outcomes).toEqual(['done']);
  });

  test('a stalled wave names what holds it, and no later wave runs', async () => {
    const { meta, step, execute, names } = await scene(plane);
    const [held, next] = await plane.create(secret(meta('held', HELD)), secret(meta('next')));
    const execution = await execute([[await step('delete', held)], [await step('delete', next)]], { timeout: 200 });
    expect([execution.finished, execution.outcomes]).toEqual([false, ['stalled', 'not-reached']]);
    expect(execution.executor.steps[0].reason).toContain('example.com/first and example.com/second');
    expect(await names()).toEqual(['held', 'next']);
  });

  test('saves the later waves first, in case the first takes them with it', async () => {
    const { meta, step, execute, journalled } = await scene(plane);
    const [owner, dependent] = await plane.create(secret(meta('owner')), secret(meta('dependent')));
    const client = racing('delete', () => plane.delete(dependent));
    const { outcomes } = await execute([[await step('delete', owner)], [await step('delete', dependent)]], { client });
    expect(outcomes).toEqual(['done', 'unchanged']);
    expect(await journalled()).toEqual([dependent, owner]);
  });

  test('deletes nothing when an object of a later wave cannot be saved', async () => {
    const { meta, step, proxied, execute, names } = await scene(plane);
    const objects = await plane.create(secret(meta('a')), secret(meta('b')));
    const waves = await Promise.all(objects.map(async (object) => [await step('delete', object)]));
    const onRequest = ({ name }) => (name === 'b' ? { status: 403 } : undefined);
    const { outcomes } = await proxied({ onRequest }, async (env) => {
      const client = await connect({ env });
      return execute(waves, { client }).finally(client.close);
    });
    expect([outcomes, await names()]).toEqual([
      ['not-reached', 'refused'],
      ['a', 'b'],
    ]);
  });

  test('asks its guard again about a state that was written after the save', async () => {
    const { meta, step, execute, names } = await scene(plane);
    const [busy, claimed] = await plane.create(secret(meta('busy')), secret(meta('claimed')));
    const label = (object) => edit(object, { metadata: { labels: { state: object.metadata.name } } });
    const client = racing('delete', () => Promise.all([busy, claimed].map(label)));
    const spareIf = ({ metadata }) => (metadata.labels?.state === 'claimed' ? 'claimed' : undefined);
    const steps = await Promise.all([busy, claimed].map((object) => step('delete', object, { spareIf })));
    expect([(await execute([steps], { client })).outcomes, await names()]).toEqual([['done', 'changed'], ['claimed']]);
  });

  test('counts as never begun if it was still waiting for its turn when the run stopped', async () => {
    const { orphans, step, execute, journalled } = await scene(plane);
    const steps = await Promise.all((await orphans(4)).map((object) => step('delete', object)));
    const interrupt = new AbortController();
    const client = racing('delete', () => interrupt.abort());
    const { outcomes, finished } = await execute([steps], { client, qps: 4, signal: interrupt.signal });
    expect([finished, outcomes]).toEqual([false, ['done', 'not-reached', 'not-reached', 'not-reached']]);
    expect(await journalled()).toHaveLength(1);
  });

  test('saves the objects of the plans that will follow, and leaves them be', async () => {
    const { meta, step, execute, journalled, names } = await scene(plane);
    const [now, next] = await plane.create(secret(meta('now')), secret(meta('next')));
    const { outcomes } = await execute([[await step('delete', now)]], { run: { later: [await step('delete', next)] } });
    expect([outcomes, await journalled(), await names()]).toEqual([['done'], [next, now], ['next']]);
  });

  test('keeps the policy of a deletion that is under way', async () => {
    const { meta, step, execute } = await scene(plane);
    const [object] = await plane.create(secret(meta('a')));
    await plane.client.delete(builtin.secret, object.metadata, { propagation: 'Orphan' });
    await execute([[await step('delete', object, { linger: true })]]);
    expect((await plane.get(object)).metadata.finalizers).toEqual(['orphan']);
  });

  test('deletes nothing when the journal cannot be written', async () => {
    const { orphans, step, execute, journal, names } = await scene(plane);
    const steps = await Promise.all((await orphans(3)).map((object) => step('delete', object)));
    writeFileSync(journal.folder, 'in the way');
    const { executor, finished } = await execute([steps]);
    expect([finished, executor.stopped.code, (await names()).length]).toEqual([false, 'journal', 3]);
  });

  test('costs one request for each of many objects, and one line in the report', async () => {
    const { ns, orphans, step, execute, journalled } = await scene(plane);
    const steps = await Promise.all((await orphans(60)).map((object) => step('delete', object)));
    const calls = { get: 0, list: 0, delete: 0 };
    const counting = Object.keys(calls).map((name) => [
      name,
      (...args) => ++calls[name] && plane.client[name](...args),
    ]);
    const { executor } = await execute([steps], { client: { ...plane.client, ...Object.fromEntries(counting) } });
    expect(calls).toEqual({ get: 1, list: 2, delete: 60 });
    expect(executor.steps).toMatchObject([{ summary: `Delete 60 Secrets in ${ns}`, status: 'done', count: 60 }]);
    expect(await journalled()).toHaveLength(60);
  });
});

describe.concurrent('other steps', () => {
  test('release takes one finalizer, and notices one that admission puts back', async ({ onTestFinished }) => {
    const { ns, meta, step, execute, journalled } = await scene(plane);
    const [plain, guarded] = await plane.create(
      secret(meta('a', HELD)),
      secret(meta('b', { ...HELD, labels: { ns } })),
    );
    const patch = [{ op: 'add', path: '/metadata/finalizers', value: HELD.finalizers }];
    const webhook = await startWebhook(() => ({ allowed: true, patch }));
    onTestFinished(webhook.stop);
    const rules = [{ apiGroups: [''], apiVersions: ['v1'], resources: ['secrets'], operations: ['UPDATE'] }];
    const hook = { mutating: true, clientConfig: webhook.clientConfig, rules, objectSelector: { matchLabels: { ns } } };
    await plane.create(webhookConfiguration('put.back.example.com', hook));
    const finalizer = 'example.com/first';
    const probe = () => plane.client.releaseFinalizer(builtin.secret, guarded, finalizer, { dryRun: true });
    await eventually(async () => (await probe()).outcome === 'put-back');

    const { outcomes } = await execute([
      [await step('release', plain, { finalizer }), await step('release', guarded, { finalizer })],
    ]);
    expect(outcomes).toEqual(['done', 'refused']);
    expect((await plane.get(plain)).metadata.finalizers).toEqual(['example.com/second']);
    expect(await journalled()).toContainEqual(plain);
  });

  test('edits change only what they name, survive a rival write, and are not made twice', async () => {
    const { ns, meta, step, execute } = await scene(plane);
    const hooks = webhookConfiguration(`a.${ns}.example.com`, { clientConfig: { url: 'https://127.0.0.1:1' } });
    hooks.webhooks.push({ ...hooks.webhooks[0], name: 'b.example.com' });
    const [workload, configuration, a, b] = await plane.create(
      deployment(meta('w'), { replicas: 0 }),
      hooks,
      configMap(meta('a')),
      configMap(meta('b')),
    );
    const ownerReferences = [a, b].map((owner) => ownerReference(owner, { blockOwnerDeletion: true }));
    const [child] = await plane.create(secret(meta('child', { ownerReferences })));
    const steps = [
      await step('scale', workload, { replicas: 2 }),
      await step('remove-webhook', configuration, { webhook: hooks.metadata.name }),
      await step('unblock', child, { ownerUid: a.metadata.uid }),
      await step('detach', child, { ownerUid: b.metadata.uid }),
      await step('annotate', child, { key: 'unmoor.dev/nudge', value: '1' }),
    ];
    expect((await execute([steps])).outcomes).toEqual(steps.map(() => 'done'));
    expect((await plane.get(workload)).spec.replicas).toBe(2);
    expect((await plane.get(configuration)).webhooks.map(({ name }) => name)).toEqual(['b.example.com']);
    expect((await plane.get(child)).metadata).toMatchObject({
      annotations: { 'unmoor.dev/nudge': '1' },
      ownerReferences: [{ name: 'a', blockOwnerDeletion: false }],
    });
    expect((await execute([steps])).outcomes).toEqual(steps.map(() => 'unchanged'));
  });

  test('a rescue, as a plan: the object returns with its status and its dependent', async () => {
    const { meta, step, execute } = await scene(plane);
    const finalizer = 'example.com/cleanup';
    const widget = {
      apiVersion: 'steps.example.com/v1',
      kind: 'Widget',
      metadata: meta('w', { finalizers: [finalizer] }),
    };
    const [, created] = await plane.create(crd('steps.example.com', 'Widget'), widget);
    const resource = await plane.resourceOf(widget);
    const status = { type: 'merge', body: { status: { id: 'tgw-1' } } };
    await plane.client.patch(resource, created.metadata, status, { subresource: 'status' });
    const owners = [ownerReference(created, { controller: true })];
    const [child] = await plane.create(secret(meta('child', { ownerReferences: owners })));
    await plane.delete(created);
    const doomed = await plane.get(created);

    const { outcomes } = await execute([
      [await step('detach', child, { ownerUid: doomed.metadata.uid })],
      [await step('release', doomed, { finalizer })],
      [await step('wait', doomed, { until: { type: 'gone' } })],
      [await step('recreate', doomed)],
      [await step('adopt', child, { owners })],
    ]);
    expect(outcomes).toEqual(['done', 'done', 'done', 'done', 'done']);
    const rescued = await plane.get(created);
    expect(rescued).toMatchObject({ metadata: { finalizers: [finalizer] }, status: { id: 'tgw-1' } });
    expect(rescued.metadata.deletionTimestamp).toBeUndefined();
    expect(rescued.metadata.managedFields).toEqual(doomed.metadata.managedFields);
    expect((await plane.get(child)).metadata.ownerReferences).toEqual([ownerReference(rescued, { controller: true })]);
  });

  test('waits end with their condition or their kind', async () => {
    const { meta, step, execute } = await scene(plane);
    const definition = crd('waits.example.com', 'Gadget');
    const gadget = { apiVersion: 'waits.example.com/v1', kind: 'Gadget', metadata: meta('g') };
    const isEstablished = ({ type, status }) => type === 'Established' && status === 'True';
    const established = {
      type: 'holds',
      goal: 'be served',
      test: (live) => live.status.conditions?.some(isEstablished),
    };
    const created = await execute([
      [await step('create', definition)],
      [await step('wait', definition, { until: established })],
    ]);
    expect(created.outcomes).toEqual(['done', 'done']);

    await eventually(() => plane.resourceOf(gadget));
    const [stored, linked] = await plane.create(gadget, secret(meta('linked')), secret(meta('other')));
    const waits = [
      await step('wait', stored, { until: { type: 'gone' } }),
      await step('wait', linked, { until: { type: 'gone' } }),
    ];
    expect((await execute([waits], { timeout: 0 })).outcomes).toEqual(['stalled', 'stalled']);
    await plane.delete(linked, await plane.get(definition));
    await eventually(async () => !(await plane.get(definition)));
    expect((await execute([waits])).outcomes).toEqual(['done', 'done']);
  });
});
