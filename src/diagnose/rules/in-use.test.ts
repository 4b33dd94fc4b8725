import { describe, expect, test } from 'vitest';
import { why } from '../../../test/support/graph.ts';
import { condition, deleted, FINALIZER, object, operator, stuck, withConditions } from '../../../test/support/world.ts';
import { CLEANUP_ANNOTATION, encodeCleanupStatuses } from '../../model/conventions.ts';
import { refOf } from '../../model/ref.ts';

describe('a finalizer that the catalogue says waits for referrers', () => {
  const finalizer = 'gateway-exists-finalizer.gateway.networking.k8s.io';
  const target = deleted(object('GatewayClass.gateway.networking.k8s.io', 'edge'), [finalizer]);
  const gateway = (gatewayClassName) =>
    object('Gateway.gateway.networking.k8s.io', 'shop/door', { spec: { gatewayClassName } });

  test.each([
    [
      'is in use by one that stays',
      [gateway('edge')],
      { cause: 'in-use', confidence: 'certain', culprit: 'Gateway shop/door', finalizer, repairs: [] },
    ],
    [
      'waits for one that is terminating',
      [deleted(gateway('edge'), ['nobody.test/x'])],
      { object: 'Gateway shop/door', finalizer: 'nobody.test/x', chain: ['GatewayClass edge'] },
    ],
    ['is not kept by the user of another', [gateway('other')], { cause: 'unknown', finalizer }],
  ])('%s', async (_, others, expected) => {
    expect(await why(target, others)).toMatchObject([expected]);
  });
});

describe('a controller that says that it waits', () => {
  const fruit = object('Fruit', 'shop/acorn');
  const waiting = (on?) =>
    stuck({
      metadata: {
        annotations: {
          [CLEANUP_ANNOTATION]: encodeCleanupStatuses({ [FINALIZER]: { state: 'waiting', message: 'not yet', on } }),
        },
      },
    });

  test.each([
    [
      'for a living object',
      waiting(refOf(fruit)),
      [fruit],
      { cause: 'in-use', confidence: 'certain', culprit: 'Fruit shop/acorn' },
    ],
    [
      'for a terminating one',
      waiting(refOf(fruit)),
      [deleted(fruit, ['nobody.test/x'])],
      { object: 'Fruit shop/acorn', chain: ['Tree shop/oak'] },
    ],
    ['for one that has gone', waiting(refOf(fruit)), [], { cause: 'unknown' }],
    ['since a moment ago', deleted(waiting(), [FINALIZER], 10), [], { cause: 'in-progress', confidence: 'likely' }],
    ['for nothing in the cluster', waiting(), [], { cause: 'in-use', confidence: 'likely' }],
    [
      'in a condition',
      withConditions(stuck(), condition('InUse', 'True', { message: 'birds nest in it' })),
      [],
      { cause: 'in-use', confidence: 'likely', culprit: undefined, repairs: [{ type: 'keep' }] },
    ],
  ])('%s', async (_, tree, others, expected) => {
    expect(await why(tree, [...operator(), ...others])).toMatchObject([expected]);
  });
});
