import { expect, test } from 'vitest';
import { why } from '../../../test/support/graph.ts';
import {
  condition,
  definitionOf,
  deleted,
  event,
  FINALIZER,
  logLine,
  namespace,
  operator,
  stuck,
  withConditions,
} from '../../../test/support/world.ts';
import { CLEANUP_ANNOTATION, encodeCleanupStatuses } from '../../model/conventions.ts';

const RELEASE = { type: 'release', finalizer: FINALIZER, loss: 'external', proven: false };
const logging = (error) => ({ logs: { keeper: [logLine(stuck(), { error })] } });
const reporting = (state, message) =>
  stuck({
    metadata: { annotations: { [CLEANUP_ANNOTATION]: encodeCleanupStatuses({ [FINALIZER]: { state, message } }) } },
  });

test.each([
  ["the controller's log", stuck(), [], logging('roots too deep'), 'certain'],
  ["the runtime's annotation", reporting('failing', 'roots too deep'), [], {}, 'certain'],
  ['an Event, which may be from another controller', stuck(), [event(stuck(), 'roots too deep')], {}, 'likely'],
  [
    'a condition',
    withConditions(stuck(), condition('DeleteFailed', 'True', { message: 'roots too deep' })),
    [],
    {},
    'likely',
  ],
])('a failure is quoted from %s', async (_, tree, others, circumstances, confidence) => {
  expect(await why(tree, [...operator(), ...others], circumstances)).toMatchObject([
    {
      cause: 'cleanup-failing',
      confidence,
      culprit: 'Deployment ops/keeper',
      finalizer: FINALIZER,
      summary: expect.stringContaining('"roots too deep"'),
      repairs: [RELEASE],
    },
  ]);
});

test('a failure is quoted without its credentials', async () => {
  const findings = await why(
    stuck(),
    operator(),
    logging('dial postgres://admin:hunter2@db: ResourceGroup "oak" not found'),
  );
  expect(findings).toMatchObject([
    { cause: 'cleanup-failing', summary: expect.stringContaining('ResourceGroup "oak" not found') },
  ]);
  expect(JSON.stringify(findings)).not.toContain('hunter2');
});

test.each([
  ["the runtime's annotation", reporting('refused', 'still moored'), {}],
  ['a log', stuck(), logging('deleting is not supported while still moored')],
])('a refusal in %s offers the rescue first', async (_, tree, circumstances) => {
  expect(await why(tree, operator(), circumstances)).toMatchObject([
    {
      cause: 'cleanup-failing',
      summary: expect.stringMatching(/refuses.*still moored/),
      repairs: [{ type: 'keep' }, RELEASE],
      commands: expect.objectContaining({ 0: expect.stringContaining('--keep') }),
    },
  ]);
});

test.each([
  ['namespace', deleted(namespace('shop'))],
  ['CRD', deleted(definitionOf(stuck()), ['customresourcecleanup.apiextensions.k8s.io'])],
])('no rescue is offered when its %s is terminating', async (_, container) => {
  expect(await why(reporting('refused', 'still moored'), [...operator(), container])).toMatchObject([
    { cause: 'cleanup-failing', repairs: [RELEASE] },
  ]);
});
