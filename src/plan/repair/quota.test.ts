import { expect, test } from 'vitest';
import { object } from '../../../test/support/world.ts';
import { quotaExcessesOf } from '../../model/rejection.ts';
import { makesRoom } from './quota.ts';

const refusal = (requested, used, limited) =>
  `persistentvolumeclaims "data" is forbidden: exceeded quota: q, requested: ${requested}, used: ${used}, limited: ${limited}`;
const FULL = refusal(
  'count/x=1,requests.storage=600Gi',
  'count/x=3,requests.storage=1000Gi',
  'count/x=3,requests.storage=1Ti',
);
const over = object('ResourceQuota', 'shop/other', { status: { hard: { 'a.b/c': '1k' }, used: { 'a.b/c': '1001' } } });

test.each([
  ['its own use is what is in the way', true, FULL],
  ['the quota has been lowered', false, refusal('a=1', 'a=3', 'a=2')],
  ['it is not counted', false, refusal('a=1', 'a=0', 'a=0')],
  ['another quota is exceeded', false, FULL, [over]],
  ['it is a Pod', false, FULL, [], 'Pod'],
  ['a webhook says the same', false, `admission webhook "a.b.io" denied the request: ${FULL}`],
])(
  'an object makes room for its successor when %s: %s',
  (_, expected, message, quotas = [], kind = 'PersistentVolumeClaim') => {
    expect(makesRoom(object(kind, 'shop/data'), quotaExcessesOf(message), quotas)).toBe(expected);
  },
);
