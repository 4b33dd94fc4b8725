import { expect, test } from 'vitest';
import { scanned, why } from '../../../test/support/graph.ts';
import { deleted, object } from '../../../test/support/world.ts';

const quoting = (text) => expect.stringContaining(text);
const claim = (spec, phase = 'Pending') => object('PersistentVolumeClaim', 'shop/data', { spec, status: { phase } });
const naming = claim({ volumeName: 'disk' });
const volume = ({ name = 'disk', phase = 'Released', holder = {}, ...spec } = {}) =>
  object('PersistentVolume', name, {
    spec: {
      persistentVolumeReclaimPolicy: 'Retain',
      claimRef: holder && { namespace: 'shop', name: 'data', uid: 'old', ...holder },
      ...spec,
    },
    status: { phase },
  });
const ofClass = (provisioner) => [
  claim({ storageClassName: 'fast' }),
  volume({ storageClassName: 'fast' }),
  object('StorageClass', 'fast', { provisioner }),
];
const BINDS = { repairs: [{ type: 'bind' }], commands: ['unmoor fix persistentvolumeclaim/data -n shop'] };

test.each([
  ['names it', [naming, volume()], { ...BINDS, confidence: 'certain' }],
  ['was restored as if it were bound', [claim({ volumeName: 'disk' }, 'Lost'), volume()], BINDS],
  ['has another name than the old one', [naming, volume({ holder: { name: 'old' } })], BINDS],
  ['names none, and has no class', [claim({}), volume()], { ...BINDS, confidence: 'likely' }],
  ['names none, and has a class of static volumes', ofClass('kubernetes.io/no-provisioner'), BINDS],
  [
    'is of another namespace',
    [naming, volume({ holder: { namespace: 'bank' } })],
    { repairs: [], commands: [quoting('claimRef')] },
  ],
  [
    'comes while it is reclaimed',
    [naming, volume({ persistentVolumeReclaimPolicy: 'Delete' })],
    { repairs: [], commands: [quoting('Retain')] },
  ],
  [
    'comes while it is deleted',
    [naming, deleted(volume(), ['x.test/y'], 1)],
    { repairs: [], commands: [quoting('--keep')] },
  ],
])('a Released volume, and a claim that %s', async (_, [waiting, released, ...others], expected) => {
  const findings = [{ cause: 'volume-released', culprit: 'PersistentVolume disk', ...expected }];
  expect(await scanned([waiting, released, ...others])).toMatchObject(findings);
  expect(await why(waiting, [released, ...others])).toMatchObject(findings);
  if (!released.metadata.deletionTimestamp) expect(await why(released, [waiting, ...others])).toMatchObject(findings);
});

test.each([
  ['no claim wants the volume', [volume()]],
  ['the claim has another', [claim({ volumeName: 'new' }, 'Bound'), volume()]],
  ['the volume is bound', [naming, volume({ phase: 'Bound' })]],
  ['a new one will be provisioned', ofClass('disk.test')],
  ['another is available', [claim({}), volume(), volume({ name: 'spare', phase: 'Available', holder: null })]],
])('nothing is wrong when %s', async (_, objects) => {
  expect(await scanned(objects)).toEqual([]);
});

test('a claim that waits for its snapshot quotes why that has failed', async () => {
  const source = deleted(claim({}, 'Bound'), ['snapshot.storage.kubernetes.io/pvc-as-source-protection']);
  const snapshot = object('VolumeSnapshot.snapshot.storage.k8s.io', 'shop/nightly', {
    spec: { source: { persistentVolumeClaimName: 'data' } },
    status: { readyToUse: false, error: { message: 'the snapshot quota is used up' } },
  });
  expect(await why(source, [snapshot])).toMatchObject([
    { cause: 'in-use', culprit: 'VolumeSnapshot shop/nightly', evidence: quoting('quota is used up') },
  ]);
});
