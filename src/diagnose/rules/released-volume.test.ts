import { expect, test } from 'vitest';
import { scanned, why } from '../../../test/support/graph.ts';
import { ago, deleted, HOUR, object, withMetadata } from '../../../test/support/world.ts';

const quoting = (text) => expect.stringContaining(text);
const claim = (spec, phase = 'Pending') => object('PersistentVolumeClaim', 'shop/data', { spec, status: { phase } });
const naming = claim({ volumeName: 'disk' });
const volume = ({ name = 'disk', phase = 'Released', since, holder = {}, ...spec } = {}) =>
  object('PersistentVolume', name, {
    spec: {
      persistentVolumeReclaimPolicy: 'Retain',
      claimRef: holder && { namespace: 'shop', name: 'data', uid: 'old', ...holder },
      ...spec,
    },
    status: { phase, lastPhaseTransitionTime: since },
  });
const ofClass = (provisioner) => [
  claim({ storageClassName: 'fast' }),
  volume({ storageClassName: 'fast' }),
  object('StorageClass', 'fast', { provisioner }),
];
const BINDS = { repairs: [{ type: 'bind' }], commands: ['unmoor fix persistentvolumeclaim/data -n shop'] };
const BY_HAND = { repairs: [], commands: [quoting('claimRef')] };
const MISFITS = { repairs: [], commands: [quoting('describe')] };
const home = (age) => object('Namespace', 'shop', { metadata: { creationTimestamp: ago(age) } });
const asking = (spec) => [
  claim({ volumeName: 'disk', ...spec }),
  volume({ capacity: { storage: '1Gi' }, accessModes: ['ReadWriteOnce'], volumeMode: 'Filesystem' }),
];

test.each([
  ['names it', [naming, volume()], { ...BINDS, confidence: 'certain' }],
  ['was restored as if it were bound', [claim({ volumeName: 'disk' }, 'Lost'), volume()], BINDS],
  ['has another name than the old one', [naming, volume({ holder: { name: 'old' } })], BINDS],
  ['names none, and has no class', [claim({}), volume()], { ...BINDS, confidence: 'likely' }],
  ['names none, and has a class of static volumes', ofClass('kubernetes.io/no-provisioner'), BINDS],
  ['is of another namespace', [naming, volume({ holder: { namespace: 'bank' } })], BY_HAND],
  ['is of a namespace that took the name since', [naming, volume({ since: ago(2 * HOUR) }), home(HOUR)], BY_HAND],
  ['is of a namespace that may have', [naming, volume(), home(HOUR)], BY_HAND],
  ['is of the namespace that released it', [naming, volume({ since: ago(HOUR) }), home(2 * HOUR)], BINDS],
  ['asks for less', asking({ resources: { requests: { storage: '1G' } }, accessModes: ['ReadWriteOnce'] }), BINDS],
  ['asks for more', asking({ resources: { requests: { storage: '1025Mi' } } }), MISFITS],
  ['asks for a raw device', asking({ volumeMode: 'Block' }), MISFITS],
  ['asks for many writers', asking({ accessModes: ['ReadWriteMany'] }), MISFITS],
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
  ['data', BINDS],
  ['old', BY_HAND],
])('of two claims that want the volume of "%s", only one of that name gets it', async (name, expected) => {
  const copy = withMetadata(naming, { name: 'copy', uid: 'copy' });
  const released = volume({ holder: { name } });
  expect(await why(copy, [naming, released])).toMatchObject([BY_HAND]);
  expect(await why(naming, [copy, released])).toMatchObject([expected]);
});

test('a volume is not handed over while the namespace cannot be read', async () => {
  expect(await why(naming, [volume()], { unreadable: ['Namespace'] })).toMatchObject([BY_HAND]);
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
