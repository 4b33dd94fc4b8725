import { expect, test } from 'vitest';
import { why } from '../../../test/support/graph.ts';
import { deleted, object, pod, withMetadata } from '../../../test/support/world.ts';
import { refOf } from '../../model/ref.ts';

const [OF_CLAIM, OF_VOLUME] = ['kubernetes.io/pvc-protection', 'kubernetes.io/pv-protection'];
const claim = object('PersistentVolumeClaim', 'shop/export-data', { metadata: { finalizers: [OF_CLAIM] } });
const mounting = (claimName, { status, ...spec } = {}) =>
  pod('shop/export', { status, spec: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }], ...spec } });
const BY_POD = { cause: 'in-use', confidence: 'certain', culprit: 'Pod shop/export', finalizer: OF_CLAIM };
const [KEEP, RESCUE] = [{ type: 'keep' }, 'unmoor fix persistentvolumeclaim/export-data -n shop --keep'];
const UNUSED = { cause: 'unknown', culprit: undefined, repairs: [] };

test.each([
  [
    'a running Pod',
    mounting('export-data'),
    { ...BY_POD, repairs: [KEEP], commands: [expect.stringContaining('--dry-run'), RESCUE] },
  ],
  [
    'the Pod of an ephemeral volume',
    pod('shop/export', { spec: { volumes: [{ name: 'data', ephemeral: { volumeClaimTemplate: {} } }] } }),
    BY_POD,
  ],
  [
    'the Pod of an ephemeral volume, which has shut down',
    deleted(
      pod('shop/export', {
        metadata: { deletionGracePeriodSeconds: 0 },
        spec: { volumes: [{ name: 'data', ephemeral: { volumeClaimTemplate: {} } }] },
      }),
      ['nobody.test/x'],
    ),
    UNUSED,
  ],
  [
    'a finished Pod, which may be removed',
    mounting('export-data', { status: { phase: 'Succeeded' } }),
    {
      ...BY_POD,
      repairs: [{ type: 'remove-finished-pod', pod: { name: 'export' } }, KEEP],
      commands: ['unmoor fix persistentvolumeclaim/export-data -n shop', RESCUE],
    },
  ],
  [
    'a terminating Pod',
    deleted(mounting('export-data'), ['nobody.test/x']),
    { object: 'Pod shop/export', chain: ['PersistentVolumeClaim shop/export-data'] },
  ],
  ['a Pod that was never scheduled', mounting('export-data', { nodeName: undefined }), UNUSED],
  ['the Pod of another claim', mounting('other'), UNUSED],
])('a claim with %s', async (_, user, expected) => {
  expect(await why(deleted(claim), [user])).toMatchObject([expected]);
});

test.each([
  ['just now is in progress', {}, { cause: 'in-progress' }],
  [
    'just now is not, while Pods cannot be read',
    { unreadable: ['Pod'] },
    { cause: 'unknown', finalizer: OF_CLAIM, repairs: [], gaps: ['pods'] },
  ],
])('an unused claim that was deleted %s', async (_, circumstances, expected) => {
  expect(await why(deleted(claim, [OF_CLAIM], 1), [], circumstances)).toMatchObject([expected]);
});

const volume = (...finalizers) =>
  deleted(object('PersistentVolume', 'disk', { spec: { claimRef: refOf(claim) } }), finalizers);
const BY_CLAIM = {
  cause: 'in-use',
  confidence: 'certain',
  culprit: 'PersistentVolumeClaim shop/export-data',
  finalizer: OF_VOLUME,
  repairs: [KEEP],
};

test.each([
  ['its claim', volume(OF_VOLUME), [claim], {}, BY_CLAIM],
  [
    "its claim, and a provisioner's finalizer",
    volume(OF_VOLUME, 'external-provisioner.volume.kubernetes.io/finalizer'),
    [claim],
    {},
    BY_CLAIM,
  ],
  ['a new claim of the same name', volume(OF_VOLUME), [withMetadata(claim, { uid: 'new' })], {}, UNUSED],
  [
    'a claim that cannot be read',
    volume(OF_VOLUME),
    [claim],
    { unreadable: ['PersistentVolumeClaim'] },
    { ...UNUSED, finalizer: OF_VOLUME, gaps: ['persistentvolumeclaims'] },
  ],
])('a volume with %s', async (_, target, others, circumstances, expected) => {
  expect(await why(target, others, circumstances)).toMatchObject([expected]);
});
