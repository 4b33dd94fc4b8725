import { expect, test } from 'vitest';
import { describeGroup, foldGaps } from './phrases.ts';

test('the refusals of a narrow role fold into one line for each verb', () => {
  const gaps = ['secrets', 'leases'].map((resource) => ({
    resource,
    namespace: 'shop',
    reason: `${resource} is forbidden: User "dev" cannot list resource "${resource}" in API group ""`,
  }));
  expect(foldGaps(gaps)).toEqual([{ what: 'secrets and leases in shop', reason: 'User "dev" may not list these' }]);
});

test('a group of several kinds is not counted as one of them', () => {
  const objects = ['Secret', 'Pod'].map((kind) => ({ kind, namespace: 'shop', name: 'a' }));
  expect(describeGroup({ object: objects[0], count: 2, objects })).toBe('2 objects, such as Secret shop/a');
});
