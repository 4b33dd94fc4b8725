import { join } from 'node:path';
import * as library from 'unmoor';
import { startControlPlane } from 'unmoor/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { unmoor } from '../support/cli.ts';
import { configMap, ownerReference } from '../support/manifests.ts';

const { planApply, planDelete, planFix, planRestore, planSweep, readCluster, readFiles, scan, why } = library;
let plane;
let env;

beforeAll(async () => {
  plane = await startControlPlane({ controllerManager: false });
  env = { XDG_STATE_HOME: join(plane.directory, 'state'), KUBECONFIG: plane.kubeconfig };
});

afterAll(() => plane?.stop());

it('keeps every export that was released', () => {
  const released =
    'ApiError ConnectionError InputError UnmoorError UsageError connect planApply planDelete planFix planRestore planSweep readCluster readFiles scan why';
  expect(Object.keys(library).sort()).toEqual(released.split(' '));
});

it('diagnoses a cluster and its snapshot alike, and repairs only on execute', async () => {
  const [held] = await plane.create(configMap({ name: 'held', finalizers: ['example.test/cleanup'] }));
  await plane.delete(held);
  const file = join(plane.directory, 'snapshot.json');
  await unmoor(['snapshot', file], { env });
  const finding = { cause: 'unknown', finalizer: 'example.test/cleanup' };
  expect((await why(await readCluster(plane.client), 'cm/held')).findings).toMatchObject([finding]);
  expect((await scan(await readFiles([file]), { stuckAfter: 0 })).findings).toMatchObject([finding]);

  expect(await (await planFix(plane.client, 'cm/held', { env, force: true })).execute()).toMatchObject({
    finished: false,
  });
  const plan = await planFix(plane.client, 'cm/held', { env, finalizers: ['example.test/cleanup'] });
  expect(plan.report.steps).toContainEqual(expect.objectContaining({ action: 'release', status: 'planned' }));
  expect(await plane.get(held)).toBeDefined();
  expect(await plan.execute()).toMatchObject({ finished: true, run: expect.any(String) });
  expect(await plane.get(held)).toBeUndefined();
});

it("names the client's context in the commands that it suggests", async () => {
  await plane.delete(...(await plane.create(configMap({ name: 'far', finalizers: ['example.test/cleanup'] }))));
  const cluster = await readCluster(plane.client);
  const plan = await planFix(plane.client, 'cm/far', { env });
  for (const { findings } of [await why(cluster, 'cm/far'), await scan(cluster, { stuckAfter: 0 }), plan.report])
    expect(findings[0].remedies.at(-1).command).toMatch(/ --context=test$/);
});

it('does not release from a successor what was planned for its predecessor', async () => {
  const manifest = configMap({ name: 'twice', finalizers: ['example.test/cleanup'] });
  const options = { env, finalizers: ['example.test/cleanup'] };
  await plane.delete(...(await plane.create(manifest)));
  const stale = await planFix(plane.client, 'cm/twice', options);
  await (await planFix(plane.client, 'cm/twice', options)).execute();
  await plane.delete(...(await plane.create(manifest)));
  expect(await stale.execute()).toMatchObject({ finished: false });
  expect(await plane.get(manifest)).toBeDefined();
});

it('deletes with the cascade, into a journal that the command line restores from', async () => {
  const [parent] = await plane.create(configMap({ name: 'parent' }));
  const [child] = await plane.create(
    configMap({ name: 'child', ownerReferences: [ownerReference(parent)] }, { a: 'b' }),
  );
  const result = await (await planDelete(plane.client, ['cm/parent'], { env })).execute();
  expect([result.finished, await plane.get(child)]).toEqual([true, undefined]);
  expect((await unmoor(['restore', result.run, '--yes'], { env })).code).toBe(0);
  expect((await plane.get(child)).data).toEqual({ a: 'b' });
});

it('executes nothing of a refused plan', async () => {
  const [kept] = await plane.create(configMap({ name: 'kept', labels: { 'unmoor.dev/protect': 'true' } }));
  const plan = await planDelete(plane.client, ['cm/kept'], { env });
  expect(await plan.execute()).toMatchObject({ finished: false, steps: [], findings: [{ cause: 'protected' }] });
  expect(await plane.get(kept)).toEqual(kept);
});

it.each([
  ['a blank selector', (client) => planDelete(client, ['cm'], { env, selector: ' ' })],
  ['a blank namespace', (client) => planDelete(client, ['cm/a'], { env, namespace: '' })],
  ['two scopes', (client) => planDelete(client, ['cm'], { env, selector: 'a', namespace: 'b', allNamespaces: true })],
  ['targets beside files', (client) => planDelete(client, ['cm/a'], { env, filename: ['a.yaml'] })],
  ['a sweep with a blank selector', (client) => planSweep(client, { env, selector: '' })],
  ['a sweep of copies of no kind', (client) => planSweep(client, { env, duplicates: '' })],
  ['a restore to a blank namespace', (client) => planRestore(client, { env, namespace: '' })],
  ['a blank finalizer', (client) => planFix(client, 'cm/far', { env, finalizers: [''] })],
  ['no requests at all', async (client) => (await planDelete(client, ['cm/a'], { env })).execute({ qps: 0 })],
])('refuses %s, as the command line does', async (_, call) => {
  await expect(async () => call(plane.client)).rejects.toMatchObject({ code: 'usage' });
});

it('starts no cleanup that the plan did not show, but takes a newcomer that restore can bring back', async () => {
  const [parent] = await plane.create(configMap({ name: 'growing' }));
  const ownerReferences = [ownerReference(parent)];
  const plan = await planDelete(plane.client, ['cm/growing'], { env });
  const [plain, database] = await plane.create(
    configMap({ name: 'plain', ownerReferences }),
    configMap({ name: 'database', ownerReferences, finalizers: ['example.test/drop'] }),
  );
  expect(await plan.execute({ timeout: 1000 })).toMatchObject({ finished: false });
  expect([await plane.get(parent), await plane.get(database)]).toEqual([parent, database]);
  await plane.kubectl(['patch', 'cm/database', '--type=merge', '-p', '{"metadata":{"finalizers":null}}']);
  expect([(await plan.execute()).finished, await plane.get(plain)]).toEqual([true, undefined]);
});

it('overwrites no field or value that the plan did not show', async () => {
  const settings = (data) => configMap({ name: 'settings' }, data);
  const plan = (data) => planApply(plane.client, [settings(data)], { env });
  await (await plan({ a: '1', b: '1' })).execute();
  const stale = await plan({ a: '2', b: '1' });
  for (const data of [
    { a: '1', b: 'newer' },
    { a: 'newer', b: '1' },
  ]) {
    await (await plan(data)).execute();
    expect([(await stale.execute()).finished, (await plane.get(settings())).data]).toEqual([false, data]);
  }
});
