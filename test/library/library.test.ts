import { join } from 'node:path';
import * as library from 'unmoor';
import { startControlPlane } from 'unmoor/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { unmoor } from '../support/cli.ts';
import { configMap, ownerReference } from '../support/manifests.ts';

const { planDelete, planFix, readCluster, readFiles, scan, why } = library;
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
