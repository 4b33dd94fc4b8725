import { expect, test } from 'vitest';
import { graphOf } from '../../../test/support/graph.ts';
import { CLEANUP, going, inNs, space } from '../../../test/support/impact.ts';
import { planRescue } from './rescue.ts';

test.each([
  ['Pod', { phase: 'Succeeded' }, 'obstacle', 'a new Pod would run again'],
  ['Pod', { phase: 'Running' }, 'warnings', 'starts its containers again'],
  ['Job', { succeeded: 2 }, 'warnings', 'starts from the beginning'],
  ['Job', { conditions: [{ type: 'Complete', status: 'True' }] }, 'warnings', 'comes back suspended'],
])('the rescue of a %s with the status %j says what runs again', (kind, status, where, text) => {
  const object = inNs(kind, 'work', { ...going, finalizers: [CLEANUP], status });
  const graph = graphOf([space('ns'), object]);
  const plan = planRescue(graph, { resource: graph.resourceOf(object), object, dependents: [] }, object);
  expect(String(plan[where])).toContain(text);
});
