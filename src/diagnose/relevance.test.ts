import { expect, test } from 'vitest';
import { ask } from '../../test/support/graph.ts';
import { deleted, namespace, object, ownedBy } from '../../test/support/world.ts';
import { refOf } from '../model/ref.ts';
import { isIncomplete } from '../model/report.ts';
import { weighGaps } from './relevance.ts';
import { diagnoseTarget } from './target.ts';

const shop = namespace('shop');
const tree = object('Tree', 'shop/oak');
const plain = object('ConfigMap', 'shop/plain');
const owned = ownedBy(object('ConfigMap', 'shop/owned'), tree);
const leaving = deleted(object('ConfigMap', 'shop/leaving', { metadata: { finalizers: ['foregroundDeletion'] } }));
const failing = ({ kind }) => kind?.startsWith('Tree') && { failure: { status: 500, message: 'down' } };

test.for([
  ['a living object, and a kind beside it', plain, { unreadable: ['Tree'] }, false],
  ['a living object, and its own kind', plain, { unreadable: ['ConfigMap'] }, true],
  ['a living object, and its owner', owned, { unreadable: ['Tree'] }, true],
  ['a deletion, which may wait for anything', leaving, { unreadable: ['Tree'] }, true],
  ['a namespace, and a kind that may be stuck in it', shop, { unreadable: ['Tree'] }, true],
  ['a namespace, and a kind that Kubernetes only reads', shop, { unreadable: ['Role'] }, false],
  ['a failure that is no refusal', plain, { reply: failing }, true],
])('whether a gap bears on %s', async ([, target, circumstances, bears]) => {
  const world = [tree, object('Role', 'shop/reader'), target];
  const { graph, gaps, result } = await ask(world, (graph) => diagnoseTarget(graph, refOf(target)), circumstances);
  const weighed = weighGaps(graph, gaps, [refOf(target)], result);
  expect([weighed.length > 0, isIncomplete({ gaps: weighed })]).toEqual([true, bears]);
});
