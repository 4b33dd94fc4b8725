import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventually } from '../../src/testing/eventually.ts';
import { deadController, forcedApply, missingSibling, runawayCopies, startStage } from '../incidents/staging/index.ts';
import { namespace, ownerReference } from '../support/manifests.ts';
import { stage } from './support.ts';

let world: Awaited<ReturnType<typeof startStage>>;

beforeAll(async () => {
  world = await startStage([
    [deadController],
    [forcedApply],
    [missingSibling],
    [missingSibling, 'b'],
    [runawayCopies, 'c'],
  ]);
});
afterAll(() => world?.stop());

async function enter(incident, options) {
  const [handles, user] = await Promise.all([world.install(incident, options), stage(world.plane)]);
  const fix = (...flags) => user.run(['fix', ...handles.target, '--yes', ...flags]);
  return { ...handles, user, fix };
}

const get = ({ apiVersion, kind, ...metadata }) => world.plane.get({ apiVersion, kind, metadata });

describe.concurrent('the founding incidents', () => {
  test('dead-controller: --force releases the four Challenges, and the namespace goes by itself', async () => {
    const { trigger, fix, challenges, user, ...incident } = await enter(deadController);
    await trigger();
    const { code, stdout, stderr } = await fix('--force');
    expect(code, stdout).toBe(0);
    for (const { name } of challenges) expect(stderr).toMatch(new RegExp(`Leaks: .*${name}`));
    expect((await user.journalled()).map(({ kind }) => kind)).toEqual(['Namespace', ...Array(4).fill('Challenge')]);
    expect(await world.plane.get(namespace(incident.namespace))).toBeUndefined();
  });

  test('missing-sibling: with no copy, a named release lists the identifiers that leak', async () => {
    const { trigger, fix, finalizer, identifiers, cluster } = await enter(missingSibling);
    await trigger();
    expect((await fix('--force')).code).toBe(1);
    const { code, stderr } = await fix('--finalizer', finalizer);
    expect(code).toBe(0);
    for (const identifier of identifiers) expect(stderr).toContain(identifier);
    expect(await get(cluster)).toBeUndefined();
  });

  test('missing-sibling: what we deleted comes back, and the controller leaks nothing', async () => {
    const { fix, user, sibling, cluster, cloud, controller } = await enter(missingSibling, { alias: 'b' });
    await user.execute([[await user.step('delete', await get(sibling))]]);
    await world.plane.delete(await get(cluster));
    await eventually(async () => expect(await controller.logs()).toContain('not found'));
    const { code, stdout } = await fix();
    expect(code, stdout).toBe(0);
    expect([await get(cluster), cloud.attachments.size]).toEqual([undefined, 0]);
  });

  test('forced-apply: --keep rescues the Cluster from under its live controller', async () => {
    const { trigger, fix, cluster, children } = await enter(forcedApply);
    await trigger();
    const before = await get(cluster);
    const { code, stdout } = await fix('--keep');
    expect(code, stdout).toBe(0);
    const kept = await get(cluster);
    expect([kept.spec, kept.metadata.deletionTimestamp]).toEqual([before.spec, undefined]);
    for (const child of children)
      expect((await get(child)).metadata).toMatchObject({ uid: child.uid, ownerReferences: [ownerReference(kept)] });
  });

  test('runaway-copies: the quota stops a producer that is still at it', async () => {
    const { trigger, fix, controller, listCopies } = await enter(runawayCopies, { alias: 'c', copies: 60 });
    await trigger();
    const { code, stdout } = await fix();
    expect(code, stdout).toBe(0);
    const { length } = await listCopies();
    await eventually(async () => expect(await controller.logs()).toContain('quota'));
    expect((await listCopies()).length).toBeLessThanOrEqual(length + 1);
  });
});
