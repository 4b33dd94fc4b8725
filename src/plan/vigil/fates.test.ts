import { expect, test } from 'vitest';
import { ask, graphOf } from '../../../test/support/graph.ts';
import { CLEANUP, claim, going, map, remove, volume } from '../../../test/support/impact.ts';
import { withMetadata } from '../../../test/support/world.ts';
import { follow } from '../../impact/follow.ts';
import { fatesOf } from './fates.ts';

const owner = map('owner');
const other = map('other');
const middle = map('middle', { owners: [owner] });
const data = claim('data', { owners: [middle] });
const disk = volume(data, 'Delete');
const { removals } = follow(graphOf([owner, other, middle, data, disk]), [remove(owner)]);

test.each([
  ['the collector has yet to come', [middle, data, disk], []],
  ['a link is held by a finalizer', [withMetadata(middle, { ...going, finalizers: [CLEANUP] }), data, disk], []],
  ['a link has gone', [data, disk], []],
  ['a link has gained an owner', [map('middle', { owners: [owner, other] }), data, disk], ['middle', 'data', 'pv']],
  ['the claim has been detached', [claim('data'), disk], ['data', 'pv']],
  ['the volume has been retained', [volume(data, 'Retain')], ['pv']],
  ["a name is another's", [map('middle', { uid: 'new' }), data, disk], []],
])('what stays, once the owner has gone and %s', (_, world, names) => {
  const { staying } = fatesOf(graphOf([other, claim('unrelated'), ...world]), [...removals.values()]);
  expect(staying.map(({ metadata }) => metadata.name)).toEqual(names);
});

test('nothing is said to stay below a link that cannot be read', async () => {
  const { result } = await ask([other, middle, data, disk], (graph) => fatesOf(graph, [...removals.values()]), {
    unreadable: ['ConfigMap'],
  });
  expect(result.staying).toEqual([]);
});
