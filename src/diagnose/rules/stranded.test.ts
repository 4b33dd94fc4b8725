import { expect, test } from 'vitest';
import { scanned, why } from '../../../test/support/graph.ts';
import { namespace, object, stuck, uninstalled } from '../../../test/support/world.ts';

const LEFT = [object('ConfigMap', 'shop/left'), object('ServiceAccount', 'shop/default')];
const STRANDED = {
  cause: 'stranded',
  confidence: 'certain',
  culprit: 'Namespace shop',
  repairs: [{ type: 'recover-namespace', namespace: 'shop' }],
};

test.each([
  ['is gone', { absent: ['shop'] }, [{ ...STRANDED, count: 2, commands: ['unmoor fix namespace/shop'] }]],
  ['is there', {}, []],
  ['cannot be read', { absent: ['shop'], unreadable: ['Namespace'] }, []],
  [
    'was created just after it was listed',
    {
      absent: ['shop'],
      reply: ({ op, kind }) => op === 'get' && kind === 'Namespace' && { found: [namespace('shop')] },
    },
    [],
  ],
  [
    'went in good order just after they were listed',
    { absent: ['shop'], reply: ({ op }) => op === 'get' && { found: [] } },
    [],
  ],
])('objects whose namespace %s', async (_, circumstances, expected) => {
  expect(await scanned(LEFT, circumstances)).toMatchObject(expected);
});

test('the namespace comes before the finalizer, which cannot be removed without it', async () => {
  expect(await why(stuck(), uninstalled(), { absent: ['shop'] })).toMatchObject([
    STRANDED,
    { cause: 'controller-gone' },
  ]);
});
