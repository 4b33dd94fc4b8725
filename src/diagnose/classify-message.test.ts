import { expect, it } from 'vitest';
import { classifyCondition, classifyFailure } from './classify-message.ts';

it.each([
  ['refusing to delete a cluster that has machines', 'refusal'],
  ['deletion is not supported', 'refusal'],
  ['dial tcp 10.0.0.1:5432: connect: connection refused', 'failure'],
  ['connect ECONNREFUSED 10.0.0.1:5432', 'failure'],
  ['the target machine actively refused it', 'failure'],
])('reads "%s" as a %s', (message, wanted) => {
  expect(classifyFailure(message)).toBe(wanted);
  expect(classifyCondition({ type: 'Ready', status: 'False', message })).toBe(wanted);
});
