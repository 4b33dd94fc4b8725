import { expect, test } from 'vitest';
import { ask } from '../../../test/support/graph.ts';
import { ago, HOUR, NOW, namespace, object, ownedBy, withMetadata } from '../../../test/support/world.ts';
import { sequelOf } from './sequel.ts';

const settings = object('ConfigMap', 'shop/settings');
const oak = object('Tree', 'shop/oak');
const controlled = ownedBy(settings, oak, { controller: true });
const event = (uid, age) =>
  object('Event', 'shop/e', {
    metadata: { creationTimestamp: ago(age) },
    involvedObject: { kind: 'ConfigMap', namespace: 'shop', name: 'settings', uid },
  });

test.each([
  ['nothing since', {}, [], 'none'],
  ['a restore', { wasRestored: true }, [], 'came-back'],
  ['an Event of a later namesake', {}, [event('other', 60)], 'came-back'],
  ['an Event of an earlier namesake', {}, [event('other', 2 * HOUR)], 'none'],
  ['an Event of its own', {}, [event(settings.metadata.uid, 60)], 'none'],
  ['an owner that stayed', { object: controlled }, [oak], 'may-return'],
  ['an owner that went too', { object: controlled, above: [oak] }, [], 'none'],
  [
    'a namespace that is back',
    { above: [withMetadata(namespace('shop'), { uid: 'old' })] },
    [namespace('shop')],
    'may-return',
  ],
])('after a run removed an object: %s', async (_, given, world, expected) => {
  const removed = { object: settings, at: NOW - HOUR * 1000, above: [], wasRestored: false, ...given };
  expect((await ask(world, (graph) => sequelOf(graph, removed))).result).toBe(expected);
});
