import { expect, test } from 'vitest';
import { why } from '../../../test/support/graph.ts';
import { deleted, FINALIZER, object, withMetadata } from '../../../test/support/world.ts';
import { encodeHolder, holdKey } from '../../model/conventions.ts';
import { refOf } from '../../model/ref.ts';

const holder = object('Tree', 'shop/oak', { metadata: { uid: '7c9e6679' } });
const finalizer = holdKey(holder.metadata.uid);
const held = (mark = encodeHolder(refOf(holder))) =>
  deleted(object('ConfigMap', 'shop/kept', { metadata: { annotations: { [finalizer]: mark } } }), [finalizer]);
const OF_HOLDER = {
  cause: 'in-use',
  confidence: 'certain',
  culprit: 'Tree shop/oak',
  culpritUid: holder.metadata.uid,
  finalizer,
};
const FREE = {
  ...OF_HOLDER,
  repairs: [{ type: 'release', finalizer, loss: 'none', proven: true }],
  commands: ['unmoor fix configmap/kept -n shop'],
};
const UNKNOWN = { cause: 'unknown', finalizer, repairs: [{ type: 'release', proven: false }] };

test.each([
  ['is in use while its holder lives', held(), [holder], {}, { ...OF_HOLDER, repairs: [] }],
  [
    'waits for a holder that is terminating',
    held(),
    [deleted(holder, [FINALIZER])],
    {},
    { object: 'Tree shop/oak', finalizer: FINALIZER, chain: ['ConfigMap shop/kept'] },
  ],
  ['can be freed once its holder is gone', held(), [object('Tree', 'shop/elm')], {}, FREE],
  ["can be freed when another object has the holder's name", held(), [withMetadata(holder, { uid: 'new' })], {}, FREE],
  ['is unknown when its holder cannot be read', held(), [holder], { unreadable: ['Tree'] }, UNKNOWN],
  ['is unknown when its mark is damaged', held('{'), [holder], {}, UNKNOWN],
])('a hold %s', async (_, target, others, circumstances, expected) => {
  expect(await why(target, others, circumstances)).toMatchObject([expected]);
});
