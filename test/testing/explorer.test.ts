import { readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connect } from '../../src/kube/connect.ts';
import { pause } from '../../src/kube/pause.ts';
import { builtin } from '../../src/model/builtins.ts';
import { FAULT_KINDS } from '../../src/testing/explorer/faults.ts';
import { ExplorationError, type Explorer, startExplorer } from '../../src/testing/index.ts';
import { findProgram } from '../../src/testing/programs/find.ts';
import { unmoor } from '../support/cli.ts';
import { configMap, crd } from '../support/manifests.ts';
import { sampled } from '../support/sample.ts';
import {
  adoptingOperator,
  blindlyRetryingOperator,
  cacheTrustingOperator,
  edgeTriggeredOperator,
  leadingOperator,
  singletonOperator,
  tinyOperator,
} from './tiny-operator.ts';

const site = { apiVersion: 'rig.test/v1', kind: 'Site', metadata: { name: 'north' } };
const gadget = { apiVersion: 'rig.test/v1', kind: 'Gadget', metadata: { name: 'one' }, spec: { site: 'north' } };
const timing = { calm: 500, patience: 2000 };
let explorer: Explorer;

beforeAll(async () => {
  explorer = await startExplorer({ manifests: [crd('rig.test', 'Gadget'), crd('rig.test', 'Site')] });
});

afterAll(() => explorer?.stop());

function scenario(mistake, extra = {}) {
  return (run) => {
    const disks = new Map();
    return {
      operator: mistake === 'edge-triggered' ? edgeTriggeredOperator(disks) : tinyOperator(disks, mistake),
      given: [site],
      steps: { install: () => run.create(gadget) },
      external: () => [...disks.values()],
      ...extra,
    };
  };
}

async function errorOf(define, options) {
  const error = await explorer.explore(define, { ...timing, ...options }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ExplorationError);
  return error;
}

describe.concurrent('the explorer', () => {
  test('passes a correct operator, having injected every kind of fault', async () => {
    const { runs, injected, unreached } = await explorer.explore(scenario('none'), { calm: timing.calm });
    for (const kind of FAULT_KINDS) expect(injected[kind], kind).toBeGreaterThan(0);
    expect(unreached.length).toBeLessThan(runs / 4);
  });

  test.for([
    [
      'needs-site',
      'dependency-deleted',
      'stuck',
      'Gadget.rig.test <run>/one is still being deleted, held by rig.test/disk',
    ],
    ['random-name', 'refused-write', 'runaway', 'each retry adds a ConfigMap'],
    ['disk-first', 'parent-recreated', 'leak', 'external disk: there are 2, and a clean run has 1'],
    ['edge-triggered', 'missed-event', 'leak', 'external disk should not exist'],
    ['skips-existing', 'crash-before', 'mismatch', 'ConfigMap <run>/one is missing'],
    ...sampled(
      [],
      [
        ['random-name', 'lost-reply', 'leak', 'ConfigMap <run>/*: there are 2, and a clean run has 1'],
        ['no-adoption', 'parent-recreated', 'mismatch', 'ConfigMap <run>/one is missing'],
      ],
    ),
  ])('finds the mistake %s with %s', async ([mistake, fault, problem, detail]) => {
    const { failures } = await errorOf(scenario(mistake), { faults: [fault] });
    expect(failures).toContainEqual(
      expect.objectContaining({ fault, problem, details: expect.arrayContaining([expect.stringContaining(detail)]) }),
    );
  });

  test('finds a duplicate that comes from a stale cache', async () => {
    const define = scenario('none', { operator: cacheTrustingOperator, teardown: false });
    const { failures } = await errorOf(define, { faults: ['stale-read'] });
    expect(failures).toMatchObject([{ id: 'stale-read @ install: ADDED configmaps <run>/*', problem: 'leak' }]);
  });

  test('waits for a retry, though the state is right until it comes', async () => {
    const define = () => ({ operator: blindlyRetryingOperator, steps: {}, teardown: false });
    const { failures } = await errorOf(define, { faults: ['lost-reply'], calm: 750 });
    expect(failures).toMatchObject([{ fault: 'lost-reply', problem: 'leak' }]);
  });

  test('does not call an idle operator restless when calm is above patience', async () => {
    const operator = async (context) => {
      await blindlyRetryingOperator(context);
      await pause(200, context.signal);
      await (await connect({ ...context, env: {} })).list(builtin.secret);
    };
    const options = { faults: ['crash-before'], calm: 750, patience: 500 };
    const { injected } = await explorer.explore(() => ({ operator, steps: {}, teardown: false }), options);
    expect(injected['crash-before']).toBe(1);
  });

  test('runs one at a time, and tidies up between, when runs need the same cluster-scoped name', async () => {
    const define = () => ({ operator: singletonOperator, steps: {}, teardown: false });
    const { injected, unreached } = await explorer.explore(define, { calm: timing.calm });
    expect(injected).toMatchObject({ 'refused-write': 1, 'crash-before': 1, 'crash-after': 1, 'lost-reply': 2 });
    expect(unreached).toEqual([]);
  });

  test("frees a dead operator's Lease, and takes turns at it", async () => {
    const define = () => ({ operator: leadingOperator, steps: {}, teardown: false });
    const { injected } = await explorer.explore(define, { ...timing, faults: ['crash-before', 'lost-reply'] });
    expect(injected).toMatchObject({ 'crash-before': 1, 'lost-reply': 1 });
  });

  test('gives a dependency its status, and does not re-create a parent that has adopted another', async () => {
    const part = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'part' } };
    const define = (run) => ({
      operator: adoptingOperator,
      given: [{ ...site, status: { ready: true } }],
      steps: {
        install: async () => {
          expect(await run.get(site)).toMatchObject({ status: { ready: true } });
          await run.create(part, gadget);
        },
      },
      teardown: false,
    });
    const ids = [];
    const options = { ...timing, faults: ['parent-recreated'], signal: AbortSignal.abort() };
    await explorer.explore(define, { ...options, onRun: ({ id }) => ids.push(id) });
    expect(ids).toContain('parent-recreated ConfigMap part @ install: at rest');
    expect(ids.filter((id) => id.includes('Gadget'))).toEqual([]);
  });

  test('prints the trace, and an id that replays the failure alone', async () => {
    const { message } = await errorOf(scenario('random-name'), { faults: ['crash-after'] });
    expect(message).toMatch(/install:\n.*patch gadgets.rig.test <run>\/one: 200\n.*> .*\n +! /s);
    const replay = JSON.parse(/replay: (".*") }$/.exec(message)[1]);
    const { failures } = await errorOf(scenario('random-name'), { replay });
    expect(failures.map(({ id }) => id)).toEqual([replay]);
  });

  test('fails a clean run whose writes never stop', async () => {
    const { failures } = await errorOf(scenario('restless'), { patience: 600 });
    expect(failures).toMatchObject([{ fault: 'none', problem: 'restless' }]);
  });

  test('tests an operator that is a command', async () => {
    const careless = 'kubectl create configmap made && exec sleep 600';
    const env = {
      PATH: `${dirname(await findProgram('kubectl'))}:${process.env.PATH}`,
      KUBECACHEDIR: explorer.plane.directory,
    };
    const command = (script) => () => ({
      operator: { command: ['sh', '-c', script], env },
      steps: {},
      teardown: false,
    });
    const careful = 'until kubectl get configmap made || kubectl create configmap made; do :; done; exec sleep 600';
    const options = { faults: ['crash-after'], calm: 2000, patience: 4000 };
    const [{ injected }, { failures }] = await Promise.all([
      explorer.explore(command(careful), options),
      errorOf(command(careless), options),
    ]);
    expect(injected['crash-after']).toBe(1);
    expect(failures).toMatchObject([{ fault: 'crash-after', log: expect.stringContaining('already exists') }]);
  });

  test('is a command too, which goes on after a bug, says how to replay it, and writes JUnit', async () => {
    const [made, order, junit] = ['made.json', 'order.json', 'out/junit.xml'].map((name) =>
      join(explorer.plane.directory, name),
    );
    await writeFile(made, JSON.stringify(configMap({ name: 'made' })));
    await writeFile(order, JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'order' } }));
    const careless = '"$0" create --raw /api/v1/namespaces/default/configmaps -f "$1" && exec sleep 600';
    const { code, stdout } = await unmoor([
      ...['explore', '-f', order, '--ignore=configmap/made', '--calm=1s', '--junit', junit],
      ...['--faults=crash-after,crash-before,lost-reply', '--skip=lost-reply'],
      ...['--', 'sh', '-c', careless, await findProgram('kubectl'), made],
    ]);
    expect([code, stdout]).toEqual([1, expect.stringContaining('the operator keeps exiting')]);
    expect(stdout).toMatch(/^Replay: unmoor explore -f .* --calm 1000ms --replay 'crash-after @ .*' -- sh -c /m);
    expect(stdout).toContain('2 passed, 1 skipped, 1 failed');
    expect(await readFile(junit, 'utf8')).toContain('tests="4" failures="1"');
  });

  test.for([
    [['--faults=crash', '--', 'true'], 'is not a fault'],
    [['--', 'true', '--kubeconfig=prod.yaml'], 'would work on that cluster'],
    [['--', 'true'], 'missing.yaml'],
  ])('as a command, refuses %j before it starts anything', async ([args, message]) => {
    const { code, stderr } = await unmoor(['explore', '-f', 'missing.yaml', ...args]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  });

  test('says why an operator did not start', async () => {
    const operator = { command: ['sh', '-c', 'echo bad flag; exit 2'] };
    await expect(explorer.explore(scenario('none', { operator }))).rejects.toThrow(
      'the operator did not start: it exited with code 2\nbad flag',
    );
  });

  test('gives the fault after which an operator cannot start again', async () => {
    const define = () => {
      let isLocked = false;
      const operator = (context) => {
        if (isLocked) throw new Error('the lock file exists');
        isLocked = true;
        context.log('');
        return blindlyRetryingOperator(context);
      };
      return { operator, steps: {}, teardown: false };
    };
    const { failures } = await errorOf(define, { faults: ['crash-after'] });
    expect(failures).toMatchObject([{ fault: 'crash-after', details: ['the operator keeps exiting'], log: '' }]);
  });

  test('does not pass an operator that does nothing', async () => {
    const idle = (run) => ({ ...scenario('none')(run), given: [], steps: {} });
    await expect(explorer.explore(idle, timing)).rejects.toThrow('the operator wrote nothing');
  });

  test('does not pass an operator whose every write is rejected', async () => {
    const operator = async (context) => {
      const client = await connect({ ...context, env: {} });
      await client.create(builtin.configMap, configMap({ namespace: 'absent', name: 'x' })).catch(() => {});
    };
    await expect(explorer.explore(() => ({ operator, steps: {} }), timing)).rejects.toThrow(
      /wrote nothing.*create configmaps absent\/x: 404/s,
    );
  });

  test('does not pass when no fault was injected', async () => {
    let runs = 0;
    const operator = async (context) => {
      await blindlyRetryingOperator(context);
      if (++runs <= 2) await (await connect({ ...context, env: {} })).list(builtin.secret);
    };
    const explore = (operator, options) =>
      explorer.explore(() => ({ operator, steps: {}, teardown: false }), { ...timing, ...options });
    const replay = 'lost-reply @ start the operator: list secrets *';
    await Promise.all([
      expect(explore(blindlyRetryingOperator, { faults: ['stale-read'] })).rejects.toThrow('offer no point'),
      expect(explore(operator, { replay })).rejects.toThrow(`no run came to its point: ${replay}`),
    ]);
  });
});
