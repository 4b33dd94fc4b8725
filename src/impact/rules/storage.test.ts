import { describe, expect, test } from 'vitest';
import {
  claim,
  going,
  inNs,
  judge,
  pod,
  release,
  remove,
  shielded,
  space,
  volume,
} from '../../../test/support/impact.ts';
import { refOf } from '../../model/ref.ts';
import { impactLines } from '../../report/impact.ts';

describe('stored data', () => {
  const data = claim('data');

  test.each([
    ['Delete', ['data', 'pv'], ['data', 'pv']],
    ['Recycle', ['data', 'pv'], ['data']],
    ['Retain', [], ['data']],
  ])('under the reclaim policy %s', (policy, destroyed, deleted) => {
    const { names, impact } = judge([data, volume(data, policy)], [remove(data)]);
    expect([names('data-destroyed'), names('deleted')]).toEqual([destroyed, deleted]);
    expect(impact[0]).toMatchObject({ reason: expect.stringContaining('10Gi'), restorable: policy === 'Retain' });
  });

  test('a volume that cannot be read is not taken for a retained one', () => {
    const { names } = judge([data, volume(data, 'Retain')], [remove(data)], { unreadable: ['PersistentVolume'] });
    expect(names('data-destroyed')).toEqual(['data']);
  });

  test('nor is its claim deleted when it was to be retained, whatever the other flags', () => {
    const options = { unreadable: ['PersistentVolume'], retainVolumes: true, allowDataLoss: true };
    expect(judge([data, volume(data, 'Delete')], [remove(data)], options).refused).toEqual(['would-destroy data']);
  });

  test('each volume has a line with its own size, and a snapshot has a size too', () => {
    const claims = ['a', 'b'].map((name) => claim(name));
    const volumes = ['a', 'b'].map((name) => volume(claim(name), 'Delete', { name: `pv-${name}`, uid: `pv-${name}` }));
    const spec = { deletionPolicy: 'Delete' };
    const content = inNs('VolumeSnapshotContent.snapshot.storage.k8s.io', 'c', {
      namespace: undefined,
      spec,
      status: { restoreSize: 3 * 2 ** 29 },
    });
    const { impact } = judge(
      [...claims, ...volumes, content],
      [...claims, content].map((it) => remove(it)),
    );
    expect(
      impactLines(impact)
        .slice(0, 3)
        .map(({ text }) => text.split(' is erased')[0]),
    ).toEqual([
      'VolumeSnapshotContent c: the data on 1.5Gi',
      'PersistentVolume pv-a and PersistentVolumeClaim ns/a: the data on 10Gi',
      'PersistentVolume pv-b and PersistentVolumeClaim ns/b: the data on 10Gi',
    ]);
  });

  test('a protected volume stops the deletion of its claim, unless it is retained first', () => {
    const world = [data, volume(data, 'Delete', shielded)];
    expect(judge(world, [remove(data)], { named: [data], allowDataLoss: true }).refused).toEqual(['protected pv']);
    expect(judge(world, [remove(data)], { retainVolumes: true })).toMatchObject({
      refused: [],
      precautions: ['patch pv'],
      deleted: ['data'],
    });
  });

  test('a volume is not let go under a protected claim', () => {
    const store = volume(data, 'Retain', { ...going, finalizers: ['kubernetes.io/pv-protection'] });
    const steps = [release(store, 'kubernetes.io/pv-protection')];
    expect(judge([data, store], steps).refused).toEqual([]);
    expect(judge([claim('data', shielded), store], steps).refused).toEqual(['would-destroy data']);
  });

  test.each([
    ['Delete', ['content', 'snap']],
    ['Retain', []],
  ])('a snapshot under the deletion policy %s', (deletionPolicy, destroyed) => {
    const snapshot = inNs('VolumeSnapshot.snapshot.storage.k8s.io', 'snap');
    const spec = { deletionPolicy, volumeSnapshotRef: refOf(snapshot) };
    const content = inNs('VolumeSnapshotContent.snapshot.storage.k8s.io', 'content', { namespace: undefined, spec });
    expect(judge([space('ns'), snapshot, content], [remove(space('ns'))]).names('data-destroyed')).toEqual(destroyed);
  });

  const set = (policy) =>
    inNs('StatefulSet', 'db', {
      spec: {
        replicas: 2,
        volumeClaimTemplates: [{ metadata: { name: 'v' } }],
        persistentVolumeClaimRetentionPolicy: policy,
      },
    });
  const members = [pod('db-0'), pod('db-1'), claim('v-db-0'), claim('v-db-1'), claim('v-db-7'), claim('v-other-1')];

  test.each([
    [{ whenDeleted: 'Delete' }, ['db', 'v-db-0', 'v-db-1']],
    [{ whenDeleted: 'Retain' }, ['db']],
  ])('a StatefulSet that is deleted under %o', (policy, deleted) => {
    expect(judge([set(policy), ...members], [remove(set(policy))]).deleted).toEqual(deleted);
  });

  test.each([
    [{ whenScaled: 'Delete' }, ['would-destroy v-db-1']],
    [{ whenScaled: 'Retain' }, []],
  ])('a StatefulSet that is scaled down under %o', (policy, refused) => {
    const steps = [{ action: 'patch', object: set(policy), patch: { spec: { replicas: 1 } } }];
    expect(judge([set(policy), ...members], steps).refused).toEqual(refused);
    expect(judge([set(policy), ...members], steps, { allowDataLoss: true }).refused).toEqual([]);
  });

  test('an edit of the policy erases a released volume', () => {
    const released = volume(data, 'Retain', { status: { phase: 'Released' } });
    const steps = [{ action: 'patch', object: released, patch: { spec: { persistentVolumeReclaimPolicy: 'Delete' } } }];
    expect(judge([released], steps).refused).toEqual(['would-destroy pv']);
  });
});
