import { describe, expect, test } from 'vitest';
import { why } from '../../../test/support/graph.ts';
import { deleted, FINALIZER, HOUR, logLine, object, operator, ownedBy, stuck } from '../../../test/support/world.ts';

const saying = (msg, age = 60) => ({ logs: { keeper: [logLine(stuck(), { msg, age })] } });
const WAITING = { cause: 'in-progress', finalizer: FINALIZER, repairs: [] };
const UNKNOWN = {
  cause: 'unknown',
  confidence: 'possible',
  finalizer: FINALIZER,
  repairs: [{ type: 'release', proven: false }],
};
const SILENT = { ...UNKNOWN, culprit: 'Deployment ops/keeper' };

test.each([
  ['has had little time', stuck({ age: 10 }), {}, { ...WAITING, confidence: 'possible' }],
  ['has had little time, but we are impatient', stuck({ age: 10 }), { stuckAfter: 0 }, SILENT],
  ['has had an hour', stuck(), {}, SILENT],
  ['reports work', stuck(), saying('waiting for the load balancer to drain'), { ...WAITING, confidence: 'likely' }],
  ['reports work, however impatient we are', stuck(), { ...saying('draining'), stuckAfter: 0 }, WAITING],
  ['last reported work long ago', stuck(), saying('draining', HOUR / 2), SILENT],
  ['only says that it reconciles', stuck(), saying('Reconciling'), SILENT],
])('a running controller that %s', async (_, tree, circumstances, expected) => {
  expect(await why(tree, operator(), circumstances)).toMatchObject([expected]);
});

test('with no controller in sight, youth is no sign of progress', async () => {
  expect(await why(stuck({ age: 10 }))).toMatchObject([{ ...UNKNOWN, culprit: undefined }]);
});

describe('the chain goes on', () => {
  const held = (name, age?) => deleted(object('ConfigMap', `shop/${name}`), ['nobody.test/x'], age);
  const referrer = stuck({ spec: { configMapRef: { name: 'sail' } } });

  test.each([
    ['to a terminating dependent', stuck(), ownedBy(held('sail'), stuck())],
    ['to a referent that was deleted later', referrer, held('sail', 60)],
  ])('%s', async (_, tree, next) => {
    expect(await why(tree, [...operator(), next])).toMatchObject([
      { cause: 'unknown', object: 'ConfigMap shop/sail', chain: ['Tree shop/oak'] },
    ]);
  });

  test.each([
    ['a living dependent', stuck(), ownedBy(object('ConfigMap', 'shop/sail'), stuck())],
    ['a referent that was deleted earlier', referrer, held('sail', 2 * HOUR)],
  ])('not to %s', async (_, tree, other) => {
    expect(await why(tree, [...operator(), other])).toMatchObject([{ ...SILENT, object: 'Tree shop/oak', chain: [] }]);
  });
});
