// Whatever goes wrong: nothing outside the plan is touched, all that went is in the journal, and running again finishes.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { BUILT_CLI, spawnUnmoor } from '../support/cli.ts';
import { configMap, ownerReference, secret } from '../support/manifests.ts';
import { scene } from '../support/scene.ts';

const plane = await startControlPlane({ controllerManager: false });
afterAll(plane.stop);

const COUNT = 36;

async function backlog() {
  const staged = await scene(plane);
  const { ns, meta, orphans, names, journalled, sweep } = staged;
  const [owner] = await plane.create(configMap(meta('owner')));
  const bystanders = await plane.create(
    secret(meta('loose')),
    secret(meta('owned', { ownerReferences: [ownerReference(owner)] })),
  );
  const doomed = await orphans(COUNT);

  /** Gives the number of orphans that are left. */
  const expectNothingLost = async () => {
    const left = await names();
    const gone = doomed.filter(({ metadata }) => !left.includes(metadata.name));
    expect(await journalled()).toEqual(expect.arrayContaining(gone));
    expect(await Promise.all(bystanders.map(plane.get))).toEqual(bystanders);
    return COUNT - gone.length;
  };
  const expectRerunFinishes = async () => {
    expect((await sweep()).code).toBe(0);
    expect(await expectNothingLost()).toBe(0);
  };
  return {
    ...staged,
    doomed,
    expectNothingLost,
    expectRerunFinishes,
    args: ['sweep', '-n', ns, '--yes', '-o', 'json', '--concurrency', '4'],
  };
}

/** A hook that acts on the nth call that fits. */
function onNth(nth, fits, act) {
  let seen = 0;
  return (call) => (fits(call) && ++seen === nth ? act(call) : undefined);
}
const isDelete = ({ verb }) => verb === 'delete';

describe.concurrent('sweep', () => {
  test('is killed at random points', async () => {
    const { args, proxied, expectNothingLost, expectRerunFinishes } = await backlog();
    const points = fc.sample(fc.integer({ min: 1, max: 8 }), { seed: 3, numRuns: 4 });
    for (const [index, nth] of points.entries()) {
      const running = [];
      // Before the server hears of a delete, and after it has acted, in turn.
      const hooks = {
        [index % 2 ? 'onReply' : 'onRequest']: onNth(nth, isDelete, () => void running[0].child.kill('SIGKILL')),
      };
      const { code } = await proxied(hooks, (env) => running[running.push(spawnUnmoor(args, { env })) - 1].finished);
      expect(code).toBeNull();
      await expectNothingLost();
    }
    await expectRerunFinishes();
  });

  test('fills the disk, and stops before its first delete', async () => {
    const { args, env, expectNothingLost, expectRerunFinishes, run } = await backlog();
    const limited = ['-c', 'ulimit -f 8 && exec "$@"', 'sh', process.execPath, BUILT_CLI, ...args];
    const child = spawn('/bin/sh', limited, { env, stdio: ['ignore', 'pipe', 'ignore'] });
    const [[code], stdout] = await Promise.all([once(child, 'exit'), text(child.stdout)]);
    expect([code, JSON.parse(stdout).warnings[0]]).toEqual([1, expect.stringContaining('cannot write the journal')]);
    expect(await expectNothingLost()).toBe(COUNT);
    expect((await run(['restore', '--yes'])).code).toBe(0);
    await expectRerunFinishes();
  });

  test('is interrupted by Ctrl-C, and reports exactly what it did', async () => {
    const { args, proxied, journalled, expectNothingLost, expectRerunFinishes } = await backlog();
    const running = [];
    const hold = () => running[0].child.kill('SIGINT') && { delay: 200 };
    const onRequest = onNth(5, isDelete, hold);
    const slow = (call) => onRequest(call) ?? (isDelete(call) ? { delay: 50 } : undefined);
    const result = await proxied(
      { onRequest: slow },
      (env) => running[running.push(spawnUnmoor(args, { env })) - 1].finished,
    );
    const left = await expectNothingLost();
    expect([result.code, result.json().warnings[0]]).toEqual([1, expect.stringContaining('interrupted')]);
    expect(result.json().steps).toMatchObject([
      { status: 'done', count: COUNT - left },
      { status: 'skipped', count: left },
    ]);
    expect(await journalled()).toHaveLength(COUNT - left);
    await expectRerunFinishes();
  });

  test.for([
    ['is throttled', { status: 429, retryAfter: 0 }],
    ['meets an overloaded server', { status: 503 }],
    ['loses requests', 'drop-request'],
    ['loses replies', 'drop-reply'],
  ])('%s, and finishes all the same', async ([, fault]) => {
    const { sweep, proxied, expectNothingLost } = await backlog();
    // Every Secret's first delete fails, and one of them keeps failing for longer than the client itself would try.
    const tries = new Map();
    const onRequest = (call) => {
      if (call.resource !== 'secrets') return undefined;
      const key = `${call.verb} ${call.name}`;
      tries.set(key, (tries.get(key) ?? 0) + 1);
      return tries.get(key) <= (key === 'delete orphan-3' ? 12 : 1) ? fault : undefined;
    };
    const result = await proxied({ onRequest }, (env) => sweep(['--concurrency', '8'], { env }));
    expect([result.code, await expectNothingLost()]).toEqual([0, 0]);
  });

  test('gives up on a server that stays away', async () => {
    const { args, run, proxied, expectNothingLost, expectRerunFinishes } = await backlog();
    let deletes = 0;
    const onRequest = (call) => {
      if (isDelete(call)) deletes++;
      return deletes > 10 ? 'drop-request' : undefined;
    };
    const result = await proxied({ onRequest }, (env) => run([...args, '--timeout', '100ms'], { env }));
    expect([result.code, result.json().warnings[0]]).toEqual([1, expect.stringContaining('gave up on the server')]);
    expect(await expectNothingLost()).toBe(COUNT - 10);
    await expectRerunFinishes();
  });

  test('leaves an object that is re-created under its feet', async () => {
    const { meta, sweep, proxied, names } = await backlog();
    const onRequest = onNth(7, isDelete, async ({ name }) => {
      await plane.delete(await plane.get(secret(meta(name))));
      await plane.create(secret(meta(name, { labels: { generation: 'second' } })));
    });
    const result = await proxied({ onRequest }, (env) => sweep(['--concurrency', '8'], { env }));
    const { object } = result.json().steps.find(({ status }) => status === 'skipped');
    expect(await names()).toEqual(['loose', object.name, 'owned']);
    expect((await plane.get(secret(meta(object.name)))).metadata.labels).toEqual({ generation: 'second' });
  });

  test('keeps to --qps and --concurrency', async () => {
    const { sweep, proxied } = await backlog();
    const arrivals = [];
    let inFlight = 0;
    const onRequest = (call) => void (isDelete(call) && arrivals.push({ at: performance.now(), inFlight: ++inFlight }));
    const onReply = (call) => void (isDelete(call) && inFlight--);
    await proxied({ onRequest, onReply }, (env) => sweep(['--qps', '20', '--concurrency', '2'], { env }));
    expect(Math.max(...arrivals.map((arrival) => arrival.inFlight))).toBeLessThanOrEqual(2);
    expect(arrivals.at(-1).at - arrivals[2].at).toBeGreaterThan(1000);
  });
});

test('a sweep rides out a restart of the API server', async () => {
  const { args, run, proxied, expectNothingLost } = await backlog();
  const restarts = [];
  const onRequest = onNth(10, isDelete, () => void restarts.push(plane.restartApiServer()));
  const result = await proxied({ onRequest }, async (env, proxy) => {
    const finished = await run(args, { env });
    expect(proxy.calls.some(({ dropped }) => dropped)).toBe(true);
    return finished;
  });
  await Promise.all(restarts);
  expect([result.code, await expectNothingLost()]).toEqual([0, 0]);
});
