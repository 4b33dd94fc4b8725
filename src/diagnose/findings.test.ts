import { expect, test } from 'vitest';
import { scanned } from '../../test/support/graph.ts';
import {
  deleted,
  FINALIZER,
  namespace,
  object,
  operator,
  ownedBy,
  stuck,
  uninstalled,
  withMetadata,
} from '../../test/support/world.ts';

const TARGET = 'trees.orchard.example.com/oak -n shop';
const trees = (...places) => places.map((place) => withMetadata(stuck(), object('Tree', place).metadata));
const SIX = [...'abcdef'];
const orphan = (home) => ownedBy(object('Secret', `${home}/seed`), object('Tree', `${home}/gone`));

test.each([
  ['a proven release', [stuck(), ...uninstalled()], `unmoor fix ${TARGET} --force`],
  [
    'a release that is not proven',
    [stuck(), ...operator('ops/keeper', { without: ['Deployment'] })],
    `unmoor fix ${TARGET} --finalizer ${FINALIZER}`,
  ],
  [
    'a proven release that may lose data',
    [stuck({ finalizers: ['longhorn.io'] }), ...uninstalled('ops/longhorn-manager')],
    `unmoor fix ${TARGET} --finalizer longhorn.io`,
  ],
  ['a scale-up', [stuck(), ...operator('ops/keeper', { replicas: 0 })], `unmoor fix ${TARGET}`],
  [
    'a repair at the end of a chain',
    [deleted(namespace('shop')), stuck(), ...uninstalled()],
    'unmoor fix namespace/shop --force',
  ],
  [
    'objects in two namespaces',
    [...trees('park/elm', 'shop/oak'), ...uninstalled()],
    'unmoor fix trees.orchard.example.com/park/elm trees.orchard.example.com/shop/oak --force',
  ],
  [
    'two namespaces',
    [deleted(namespace('park')), deleted(namespace('shop')), ...trees('park/elm', 'shop/oak'), ...uninstalled()],
    'unmoor fix namespace/park namespace/shop --force',
  ],
  [
    'all of a kind that are terminating',
    [...trees(...SIX.map((home) => `${home}/oak`)), ...uninstalled()],
    'unmoor fix trees.orchard.example.com -A --force',
  ],
  [
    'all but one of them',
    [...trees(...SIX.map((name) => `shop/${name}`)), stuck({ finalizers: ['orphan'] }), ...uninstalled()],
    `unmoor fix ${SIX.map((name) => `trees.orchard.example.com/${name}`).join(' ')} -n shop --force`,
  ],
  ['orphans in several namespaces', [object('Tree', 'shop/oak'), orphan('shop'), orphan('park')], 'unmoor sweep -A'],
  [
    'a stale owner',
    [withMetadata(object('Tree', 'shop/gone'), { uid: 'new' }), orphan('shop')],
    'unmoor sweep -n shop --adopt',
  ],
])('the command for %s', async (_, objects, command) => {
  const [{ commands }] = await scanned(objects);
  expect(commands.at(-1)).toBe(command);
});
