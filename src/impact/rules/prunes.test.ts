import { describe, expect, test } from 'vitest';
import {
  claim,
  going,
  inNs,
  judge,
  kustomization,
  map,
  release,
  remove,
  shielded,
  space,
  volume,
} from '../../../test/support/impact.ts';
import { object } from '../../../test/support/world.ts';
import { refOf } from '../../model/ref.ts';

describe('a prune', () => {
  const data = claim('data', { namespace: 'prod' });
  const ID = 'prod_data__PersistentVolumeClaim';
  const home = space('ns');

  test.each([
    ['outside the namespace', kustomization('k', [ID]), ['would-destroy data']],
    [
      'of another cluster',
      kustomization('k', [ID], { spec: { kubeConfig: { secretRef: { name: 'x' } } } }),
      ['would-destroy k'],
    ],
    ['inside the namespace', kustomization('k', ['ns_near__ConfigMap']), []],
    ['of what is gone', kustomization('k', ['prod_gone__ConfigMap']), []],
    ['that is off', kustomization('k', [ID], { spec: { prune: false } }), []],
    ['that is suspended', kustomization('k', [ID], { spec: { suspend: true } }), []],
  ])('%s, by an object that only came along', (_, pruner, refused) => {
    expect(judge([home, pruner, data, map('near')], [remove(home)], { named: [home] }).refused).toEqual(refused);
  });

  test('by a named object goes ahead, and is shown down to the volumes', () => {
    const [outer, inner] = [
      kustomization('outer', ['ns_inner_kustomize.toolkit.fluxcd.io_Kustomization']),
      kustomization('inner', [ID]),
    ];
    const { refused, names } = judge([outer, inner, data, volume(data, 'Delete')], [remove(outer)], { named: [outer] });
    expect([refused, names('data-destroyed'), names('cleanup-runs')]).toEqual([[], ['data', 'pv'], ['inner', 'outer']]);
  });

  test('leaves an object that has opted out, and stops at a protected one', () => {
    const pruner = kustomization('k', [ID, 'prod_kept__ConfigMap']);
    const optedOut = claim('data', {
      namespace: 'prod',
      annotations: { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' },
    });
    const world = [pruner, optedOut, map('kept', { namespace: 'prod', ...shielded })];
    expect(judge(world, [remove(pruner)], { named: [pruner] })).toMatchObject({
      deleted: ['k', 'kept'],
      refused: ['would-destroy kept'],
    });
  });

  const controller = inNs('Deployment', 'kustomize-controller', { spec: { replicas: 0 } });

  test('that cannot be listed keeps its own controller from being started, and no other', () => {
    const other = inNs('Deployment', 'web', { spec: { replicas: 0 } });
    const refusedFor = (object) =>
      judge([kustomization('k', [ID], going), object], [{ action: 'scale', object, replicas: 1 }], {
        unreadable: ['Kustomization'],
      }).refused;
    expect([controller, other].map(refusedFor)).toEqual([['would-destroy kustomize-controller'], []]);
  });

  test('that cannot be listed keeps a webhook in place while a namespace is terminating', () => {
    const hook = object('ValidatingWebhookConfiguration', 'hook');
    const refusedIn = (home) =>
      judge([home, kustomization('k', [ID]), hook], [remove(hook)], { unreadable: ['Kustomization'] }).refused;
    expect([space('ns', going), space('ns')].map(refusedIn)).toEqual([['would-destroy hook'], []]);
  });

  test.each([
    ['scaled up', [controller], { action: 'scale', object: controller, replicas: 1 }],
    ['installed again', [], { action: 'create', object: { ...controller, spec: {} } }],
  ])('that waits for a controller is not started when that is %s', (_, others, step) => {
    const world = [kustomization('k', [ID], going), data, ...others];
    expect(judge(world, [step]).refused).toEqual(['would-destroy data']);
    expect(judge(world, [step], { allowDataLoss: true })).toMatchObject({
      refused: [],
      precautions: ['save k', 'save data'],
    });
  });

  test('does not happen when its finalizer is released', () => {
    const pruner = kustomization('k', [ID], going);
    expect(judge([pruner, data], [release(pruner, 'finalizers.fluxcd.io')])).toMatchObject({
      deleted: ['k'],
      refused: [],
    });
  });
});

describe('a prune that the catalogue declares', () => {
  const fleet = (kind, finalizer, rest) =>
    inNs(`${kind}.fleet.cattle.io`, 'x', { finalizers: [`fleet.cattle.io/${finalizer}-finalizer`], ...rest });

  test('may take a namespace of this cluster, although it deploys to another', () => {
    const repo = fleet('GitRepo', 'gitrepo', { spec: { deleteNamespace: true, targetNamespace: 'prod' } });
    const world = [repo, space('prod'), map('in', { namespace: 'prod' })];
    expect(judge(world, [remove(repo)], { named: [repo] }).deleted).toEqual(['in', 'prod', 'x']);
  });

  test('may happen although the finalizer is released', () => {
    const labels = { 'fleet.cattle.io/cluster-namespace': 'fleet-local' };
    const status = { resources: [refOf(map('deployed'))] };
    const deployment = fleet('BundleDeployment', 'bundle-deployment', { ...going, labels, status });
    const step = release(deployment, deployment.metadata.finalizers[0]);
    expect(judge([deployment, map('deployed')], [step]).deleted).toEqual(['deployed', 'x']);
  });
});
