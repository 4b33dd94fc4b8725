import { expect, test } from 'vitest';
import { why } from '../../../test/support/graph.ts';
import { deleted, event, FINALIZER, logLine, object, operator, stuck, webhook } from '../../../test/support/world.ts';

const saying = (...messages) => ({
  logs: { keeper: messages.map((msg, index) => logLine(stuck(), { msg, age: 30 * (messages.length - index) })) },
});

test.each([
  [['waiting for the sap', 'waiting for the sap'], 'in-use'],
  [['waiting for the sap (attempt 7 of 99)', 'waiting for the sap (attempt 8 of 99)'], 'in-use'],
  [['still waiting after 300 seconds', 'still waiting after 330 seconds'], 'in-use'],
  [['Deleting the roots', 'Deleting the roots'], 'cleanup-failing'],
  [['Deleting the roots, request 4f2a', 'Deleting the roots, request 9c1b'], 'cleanup-failing'],
  [['Deleting the roots', 'waiting for the sap', 'Deleting the roots', 'waiting for the sap'], 'in-use'],
  [['Deleting the crown', 'Deleting the roots'], 'in-progress'],
  [['deleted 3 of 9 roots', 'deleted 4 of 9 roots'], 'in-progress'],
  [['draining: 40%', 'draining: 45%'], 'in-progress'],
  [['Deleting', 'waiting for 5 birds', 'Deleting', 'waiting for 4 birds'], 'in-progress'],
  [['Reconciling', 'Reconciling'], 'unknown'],
])('an hour into the deletion, %j is %s', async (messages, cause) => {
  expect(await why(stuck(), operator(), saying(...messages))).toMatchObject([{ cause }]);
});

test('any cleanup repeats itself while it is young', async () => {
  expect(
    await why(stuck({ age: 100 }), operator(), saying('waiting for the sap', 'waiting for the sap')),
  ).toMatchObject([{ cause: 'in-progress' }]);
});

test('an Event counts its own repeats', async () => {
  const repeated = { ...event(stuck(), 'Waiting for the sap', { type: 'Normal' }), count: 40 };
  expect(await why(stuck(), [...operator(), repeated])).toMatchObject([{ cause: 'in-use' }]);
});

test('a wait leads to the object that a field of its line names', async () => {
  const nest = deleted(object('ConfigMap', 'shop/nest-1'), ['nobody.test/x'], 7200);
  const logs = {
    keeper: [60, 30].map((age) => logLine(stuck(), { msg: 'waiting for the rest', rest: ['nest-1'], age })),
  };
  expect(await why(stuck(), [...operator(), nest], { logs })).toContainEqual(
    expect.objectContaining({ object: 'ConfigMap shop/nest-1', chain: ['Tree shop/oak'] }),
  );
});

test('a complaint of a webhook ends with the webhook', async () => {
  const complaint = event(stuck(), 'failed calling webhook "gate.test": no endpoints available');
  expect(await why(stuck(), [...operator(), complaint])).toMatchObject([{ cause: 'unknown', finalizer: FINALIZER }]);
  expect(
    await why(stuck(), [...operator(), complaint, webhook('gate.test', { operations: ['CREATE'] })]),
  ).toMatchObject([{ cause: 'cleanup-failing' }]);
});
