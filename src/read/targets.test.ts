import { expect, test } from 'vitest';
import { graphOf } from '../../test/support/graph.ts';
import { object } from '../../test/support/world.ts';
import { resolveKind } from './targets.ts';

test('a kind that fits two groups is an error that lists both', () => {
  const { kinds } = graphOf([object('Service.serving.test', 'shop/b')]);
  expect(() => resolveKind(kinds, 'service')).toThrow('services.v1. or services.serving.test');
  expect(
    ['svc', 'services.v1.', 'Service.serving.test', 'services.v1.serving.test'].map(
      (name) => resolveKind(kinds, name).group,
    ),
  ).toEqual(['', '', 'serving.test', 'serving.test']);
});
