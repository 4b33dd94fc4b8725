import { describe, expect, test } from 'vitest';
import { ask } from '../../../test/support/graph.ts';
import {
  CLEANUP,
  claim,
  going,
  inNs,
  judge,
  map,
  mounting,
  pod,
  release,
  remove,
  shielded,
  space,
  thing,
  volume,
} from '../../../test/support/impact.ts';
import { object } from '../../../test/support/world.ts';
import { assess } from '../../plan/gate.ts';

describe('a deletion that was waiting', () => {
  const data = claim('data', { ...going, finalizers: ['kubernetes.io/pvc-protection'] });
  const [one, two] = [pod('one', mounting('data')), pod('two', mounting('data'))];

  test('goes ahead with the last Pod that mounts its claim', () => {
    const world = [data, volume(data, 'Delete'), one, two];
    expect(judge(world, [remove(one)]).deleted).toEqual(['one']);
    expect(judge(world, [remove(one), remove(two)]).names('data-destroyed')).toEqual(['data', 'pv']);
  });

  describe('behind a webhook', () => {
    const rules = [{ operations: ['*'], apiGroups: ['*'], apiVersions: ['*'], resources: ['*'] }];
    const hook = object('ValidatingWebhookConfiguration', 'hook', { webhooks: [{ name: 'a.b.c', rules }] });
    const kept = map('kept', { ...going, ...shielded, finalizers: [CLEANUP] });
    const failure = { status: 500, message: 'Internal error occurred: failed calling webhook "a.b.c": no service' };
    const refusedFor = async (world, step, absent) => {
      const reply = ({ op }) => op === 'probe' && { allowed: false, failure };
      const { result } = await ask(world, (graph) => assess(graph, { waves: [[step]] }, {}), { reply, absent });
      return result.refusals.length;
    };

    test('goes ahead with its removal, unless it is stranded', async () => {
      expect(await refusedFor([hook, kept], remove(hook))).toBe(1);
      expect(await refusedFor([hook, kept], remove(hook), ['ns'])).toBe(0);
    });

    test('does not go ahead with the removal of an APIService', async () => {
      const status = { conditions: [{ type: 'Available', status: 'False' }] };
      const api = object('APIService', 'v1.a.io', { status });
      expect(await refusedFor([hook, api, space('ns', going), map('kept', shielded)], remove(api))).toBe(0);
      expect(await refusedFor([api, space('ns', { ...going, ...shielded })], remove(api))).toBe(1);
    });
  });

  test('takes the content of a namespace once its last Pod is released', () => {
    const last = pod('last', {}, { ...going, finalizers: [CLEANUP] });
    const world = [space('ns', going), last, map('kept', shielded)];
    expect(judge(world, [release(last)])).toMatchObject({
      deleted: ['kept', 'last', 'ns'],
      refused: ['would-destroy kept'],
    });
  });

  test.each([
    ['is cluster-scoped', { namespace: undefined }, {}],
    ['names a version that is not served', {}, { apiVersion: 'v0' }],
  ])('takes an owner in the foreground whose blocking dependent %s, once that is out of the way', (_, place, link) => {
    const owner = map('owner', { ...going, finalizers: ['foregroundDeletion'] });
    const type = 'namespace' in place ? 'ClusterRole' : 'Secret';
    const odd = inNs(type, 'odd', { ...place, owners: [owner], link: { ...link, blockOwnerDeletion: true } });
    expect(judge([owner, odd], [{ action: 'unblock', object: odd, ownerUid: 'owner' }]).deleted).toEqual(['owner']);
    expect(judge([owner, odd], [remove(odd)]).deleted).toEqual(['odd', 'owner']);
  });

  test('takes an owner in the foreground with its last blocking dependent', () => {
    const owner = map('owner', { ...going, finalizers: ['foregroundDeletion'] });
    const child = thing('child', {
      ...going,
      finalizers: [CLEANUP],
      owners: [owner],
      link: { blockOwnerDeletion: true },
    });
    expect(judge([owner, child], [release(child)]).deleted).toEqual(['child', 'owner']);
  });
});
