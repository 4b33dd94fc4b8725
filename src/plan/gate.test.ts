import { describe, expect, test } from 'vitest';
import { graphOf } from '../../test/support/graph.ts';
import {
  CLEANUP,
  claim,
  going,
  inNs,
  judge,
  kustomization,
  map,
  pod,
  release,
  remove,
  shielded,
  space,
  stuck,
  thing,
} from '../../test/support/impact.ts';
import { detachData } from '../impact/detach.ts';

describe('a cleanup that is skipped', () => {
  const detached = (world) => detachData(graphOf(world), [release(stuck)]);
  const set = inNs('StatefulSet', 'db', { owners: [stuck] });
  const middle = map('middle', { owners: [stuck] });

  test.each([
    ['a claim', [claim('data', { owners: [stuck] })], 'data'],
    ['a claim further down', [middle, claim('data', { owners: [middle] })], 'data'],
    ['a claim whose StatefulSet would take it back', [set, claim('data', { owners: [set] })], 'db'],
    ['a GitOps object', [kustomization('apps', [], { owners: [stuck] })], 'apps'],
  ])('exposes %s, which is kept by detaching', (_, others, subject) => {
    const world = [stuck, ...others];
    expect(judge(world, [release(stuck)]).refused).toHaveLength(1);
    expect(detached(world).map(({ object }) => object.metadata.name)).toEqual([subject]);
    const { refused, deleted } = judge(world, [...detached(world), release(stuck)]);
    expect([refused, deleted.filter((name) => name !== 'middle')]).toEqual([[], ['stuck']]);
  });

  test('exposes nothing in a namespace that is being deleted', () => {
    expect(judge([space('ns', going), stuck, claim('data', { owners: [stuck] })], [release(stuck)]).refused).toEqual(
      [],
    );
  });

  test('is refused while claims cannot be listed', () => {
    const world = [stuck, claim('data', { owners: [stuck] })];
    expect(judge(world, [release(stuck)], { unreadable: ['PersistentVolumeClaim'] }).refused).toEqual([
      'would-destroy stuck',
    ]);
  });

  test('is refused for a protected dependent, whatever the flags', () => {
    const world = [stuck, map('kept', { owners: [stuck], ...shielded })];
    expect(judge(world, [release(stuck)], { allowDataLoss: true }).refused).toEqual(['would-destroy kept']);
  });

  test('spares a protected object that is created again', () => {
    const kept = thing('kept', { ...going, ...shielded, finalizers: [CLEANUP] });
    expect(judge([kept], [release(kept), { action: 'recreate', object: kept }]).refused).toEqual([]);
  });
});

const hookOf = (events) => ({ annotations: { 'helm.sh/hook': events } });

test.each([
  ['a delete hook', map('hook', hookOf('pre-delete')), false],
  ['a hook of installs too', map('hook', hookOf('pre-install,pre-delete')), true],
  ['a finished Pod', pod('done', {}, { status: { phase: 'Succeeded' } }), false],
  ['a running Pod', pod('busy', {}, { status: { phase: 'Running' } }), true],
])('the impact agrees with restore about %s', (_, target, restorable) => {
  expect(judge([target], [remove(target)]).impact).toMatchObject([{ effect: 'deleted', restorable }]);
});

describe('what is left broken', () => {
  const template = {
    metadata: { labels: { app: 'web' } },
    spec: { volumes: [{ configMap: { name: 'settings' } }, { configMap: { name: 'extras', optional: true } }] },
  };
  const web = inNs('Deployment', 'web', { spec: { template } });
  const service = inNs('Service', 'front', { spec: { selector: { app: 'web' } } });
  const node = inNs('Node', 'node', { namespace: undefined });
  const world = [web, pod('web-1', template.spec, { owners: [web] }), map('settings'), map('extras'), service, node];

  test.each([
    ['a ConfigMap that is mounted', [map('settings')], ['web']],
    ['an optional one', [map('extras')], []],
    ['a ConfigMap with its user', [map('settings'), web], []],
    ['a Service', [service], ['web']],
    ['a Node', [node], ['web']],
  ])('%s', (_, targets, broken) => {
    expect(
      judge(
        world,
        targets.map((target) => remove(target)),
      ).names('left-broken'),
    ).toEqual(broken);
  });

  test('goes by what an apply makes of the users', () => {
    const [fresh, plain] = [inNs('Deployment', 'fresh', { spec: { template } }), inNs('Deployment', 'plain')];
    const steps = [
      { action: 'apply', object: fresh },
      { action: 'configure', object: plain, result: { ...plain, spec: { template } } },
      { action: 'configure', object: web, result: { ...web, spec: {} } },
      remove(map('settings')),
    ];
    expect(judge([web, plain, map('settings')], steps).names('left-broken')).toEqual(['fresh', 'plain']);
  });
});
