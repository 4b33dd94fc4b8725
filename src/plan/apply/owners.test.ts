import { expect, test } from 'vitest';
import { graphOf } from '../../../test/support/graph.ts';
import { object } from '../../../test/support/world.ts';
import { refOf } from '../../model/ref.ts';
import { checkOwners, withOwnersRepaired } from './owners.ts';

const alive = object('ConfigMap', 'ns/alive');
const going = object('ConfigMap', 'ns/going', { metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } });
const far = object('ConfigMap', 'far/alive');
const hidden = object('Secret', 'ns/hidden');
const gone = object('ConfigMap', 'ns/gone');
const earlier = (owner) => ({ ...owner, metadata: { ...owner.metadata, uid: 'old' } });
const custom = (group) => object('Thing', 'ns/thing', { apiVersion: `${group}/v1` });

test.each([
  ['lives', [alive], [alive]],
  ['is gone', [gone], []],
  ['has a successor', [earlier(alive)], [alive]],
  ['has a successor that is going', [earlier(going)], []],
  ['is in another namespace, and has a namesake here', [far], [alive]],
  ['cannot be read', [hidden], [hidden]],
  ['is of a kind that is not served', [custom('other.io')], [custom('other.io')]],
  ['is of a kind that the set begins to serve', [custom('coming.io')], []],
  ['is going', [going], [going], going],
  ['is going, beside one that is gone', [going, gone], [going], going],
  ['is going, beside one that lives', [going, alive], [going, alive]],
])('an owner that %s', (_, named, kept, awaited) => {
  const graph = graphOf([alive, going, far, hidden], { unreadable: ['Secret'] });
  const manifest = object('PersistentVolumeClaim', 'ns/data', { metadata: { ownerReferences: named.map(refOf) } });
  const { repairs, leaving } = checkOwners(graph, manifest, undefined, new Set(['coming.io/v1/Thing']));
  const { ownerReferences = [] } = withOwnersRepaired(manifest, repairs).metadata;
  expect(ownerReferences.map(({ uid }) => uid)).toEqual(kept.map(({ metadata }) => metadata.uid));
  expect(leaving?.metadata.uid).toBe(awaited?.metadata.uid);
});
