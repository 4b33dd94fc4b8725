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
