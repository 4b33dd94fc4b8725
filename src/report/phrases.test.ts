import { expect, test } from 'vitest';
import { foldGaps } from './phrases.ts';

test('the refusals of a narrow role fold into one line for each verb', () => {
  const gaps = ['secrets', 'leases'].map((resource) => ({
    resource,
    namespace: 'shop',
    reason: `${resource} is forbidden: User "dev" cannot list resource "${resource}" in API group ""`,
  }));
  expect(foldGaps(gaps)).toEqual([{ what: 'secrets and leases in shop', reason: 'User "dev" may not list these' }]);
});
