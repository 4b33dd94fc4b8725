// What a snapshot of a real cluster holds. The controller manager is off until the last test, so that orphans stay.

import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { startNode } from '../../src/testing/node/node.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
import { targetOf } from '../support/cli.ts';
import { commandsOn, essence } from '../support/diagnosis.ts';
import {
  configMap,
  crd,
  deployment,
  instanceOf,
  namespace,
  ownerReference,
  secret,
  warning,
} from '../support/manifests.ts';
import { IN_ANNOTATIONS, IN_CONTAINER, IN_FIELDS, IN_TEXT, MARK } from '../support/planted.ts';

let plane;
let unmoor;
let widgets;

beforeAll(async () => {
  plane = await startControlPlane({ controllerManager: false });
  unmoor = commandsOn(plane);
  [widgets] = await plane.create(crd('shop.test', 'Widget'));
});

afterAll(() => plane?.stop());

const many = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => plane.create(make(index))));
/** Five characters that look random, and are the same in every run. */
const scrambled = (index) => (((index + 1) * 2654435761) % 36 ** 5).toString(36).padStart(5, 'x');

test('a replay finds the same orphans and copies', async () => {
  const at = (name) => ({ namespace: 'backlog', name });
  const [, owner] = await plane.create(namespace('backlog'), instanceOf(widgets, at('owner')));
  await many(120, (index) => secret({ ...at(`s-${index}`), ownerReferences: [ownerReference(owner)] }));
  await many(110, (index) => configMap(at(`cache-${scrambled(index)}`), { same: 'content' }));
  await plane.delete(owner);
  const args = ['scan', '-n', 'backlog'];
  const report = await unmoor.report(args);
  expect(report.findings).toMatchObject([
    { cause: 'runaway', count: 110 },
    { cause: 'orphan', count: 120, confidence: 'certain' },
  ]);
  expect(essence(await unmoor.replay(args))).toEqual(essence(report));
});

test('keeps Secret values out of a snapshot, wherever they were put', async () => {
  const annotations = { 'kapp.k14s.io/original': 'hunter2', note: 'hunter2' };
  await plane.create(namespace('private'));
  await plane.kubectl(['apply', '-f', '-'], {
    input: JSON.stringify(secret({ namespace: 'private', name: 'keys', annotations }, 'hunter2')),
  });
  const [, stuck] = await plane.create(
    deployment({ namespace: 'private', name: 'app' }, { replicas: 0, env: [{ name: 'KEY', value: 'hunter2' }] }),
    instanceOf(
      widgets,
      { namespace: 'private', name: 'w', finalizers: ['a.test/b'] },
      { database: { password: 'hunter2' }, secretName: 'keys' },
    ),
  );
  await plane.delete(stuck);
  const file = join(plane.directory, 'private.json');
  expect((await unmoor.run(['snapshot', file, '-n', 'private'])).code).toBe(0);
  expect(readFileSync(file, 'utf8')).toContain('"name":"keys"');
  expect(readFileSync(file, 'utf8')).not.toMatch(/hunter2|aHVudGVyMg/);
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test('lets no planted secret into a report, a plan, a snapshot or a request', async ({ onTestFinished }) => {
  const [node, [definition]] = await Promise.all([
    startNode(plane),
    plane.create(crd('safe.test', 'Safe'), namespace('safe')),
  ]);
  onTestFinished(node.stop);
  await plane.startControllerManager();
  const { pod } = await unmoor.installOperator('steward', definition, { env: IN_CONTAINER.env });
  const metadata = { namespace: 'safe', name: 'one', finalizers: ['safe.test/tidy'], annotations: IN_ANNOTATIONS };
  const [object] = await plane.create(instanceOf(definition, metadata, IN_FIELDS));
  const why = ['why', ...targetOf(object)];
  await plane.delete(object);
  const conditions = IN_TEXT.map((message, index) => ({ type: `Deleting${index}`, status: 'False', message }));
  await unmoor.setStatus(object, { ...IN_FIELDS, conditions });
  await Promise.all(IN_TEXT.map((text) => plane.create(warning(object, text))));
  for (const error of IN_TEXT)
    await node.log(
      pod.metadata,
      JSON.stringify({ level: 'error', msg: 'failed', namespace: 'safe', name: 'one', error, config: IN_FIELDS }),
    );
  await unmoor.expectCauses(why, ['cleanup-failing']);

  const proxy = await startProxy(plane);
  const file = join(plane.directory, 'planted.json');
  const commands = [
    ...['text', 'json', 'html', 'mermaid'].map((format) => [...why, '-o', format]),
    ['fix', ...targetOf(object), '--finalizer', 'safe.test/tidy', '--dry-run'],
    ['snapshot', file, '-n', 'safe'],
  ];
  const results = await Promise.all(commands.map((args) => unmoor.run(args, proxy.kubeconfig)));
  await proxy.stop();
  const snapshot = readFileSync(file, 'utf8');
  expect(results.map(({ stdout, stderr }) => /Safe|Recorded/.test(stdout + stderr))).not.toContain(false);
  expect(JSON.parse(snapshot).answers.flatMap(({ records = [] }) => records).length).toBeGreaterThanOrEqual(
    IN_TEXT.length,
  );
  expect(JSON.stringify([results, proxy.calls, snapshot])).not.toMatch(MARK);
});
