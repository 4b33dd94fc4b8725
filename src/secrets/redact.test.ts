import fc from 'fast-check';
import { expect, it } from 'vitest';
import { IN_ANNOTATIONS, IN_CONTAINER, IN_FIELDS, MARK } from '../../test/support/planted.ts';
import { bundledCatalogue } from '../catalogue/bundled.ts';
import { holdsFor } from '../catalogue/field-tests.ts';
import { integerOf } from '../model/exact-json.ts';
import { maskFields } from './fields.ts';
import { fingerprint } from './fingerprint.ts';
import { nameRevealer } from './recording.ts';
import { redactor } from './redact.ts';

const redact = redactor(bundledCatalogue);
const object = (apiVersion, kind, fields = {}, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { namespace: 'shop', name: 'a', uid: 'u', ...metadata },
  ...fields,
});
const widget = (fields, metadata?) => object('shop.test/v1', 'Widget', fields, metadata);
const GOING = { deletionTimestamp: '2026-01-01T00:00:00Z' };

it.each([
  ...Object.entries(IN_FIELDS).map(([key, value]) => [
    key,
    widget({ spec: { [key]: value }, status: { [key]: value } }),
  ]),
  ...Object.entries(IN_ANNOTATIONS).flatMap(([key, value]) => [
    [key, widget({}, { annotations: { [key]: value } })],
    [`${key} of a Secret`, object('v1', 'Secret', {}, { annotations: { [key]: value } })],
  ]),
  ...Object.entries(IN_CONTAINER).map(([key, value]) => [
    key,
    object('v1', 'Pod', { spec: { containers: [{ [key]: value }] } }),
  ]),
  ...Object.entries({
    ...IN_FIELDS,
    lastError: 'dial postgres://admin:zq7x@db: refused',
    detachError: { message: 'login failed with password=zq7x' },
    reason: 'zq7x',
    token: { message: 'it is zq7x' },
    conditions: [{ type: 'Ready', status: 'False', detail: 'it is zq7x' }],
  }).map(([key, value]) => [
    `${key}, in the status of a terminating object`,
    widget({ status: { [key]: value } }, GOING),
  ]),
  [
    "a handler's progress",
    widget(
      {},
      { ...GOING, annotations: { 'a.test/b': '{"retries":1,"message":"bad token=zq7x","purpose":"zq7x","c":"zq7x"}' } },
    ),
  ],
  ['a hook', widget({}, { annotations: { 'pre-drain.delete.hook.a.test/b': 'zq7x', 'a.test/paused': 'zq7x' } })],
  ['half of a reference', widget({}, { annotations: { 'a.test/secret-name': 'zq7x' } })],
  ['a Secret', object('v1', 'Secret', { data: { a: btoa('zq7x') }, stringData: { name: 'zq7x' } })],
  ['a ConfigMap', object('v1', 'ConfigMap', { data: { name: 'zq7x' }, binaryData: { a: btoa('zq7x') } })],
  ['a volume', object('v1', 'PersistentVolume', { spec: { mountOptions: ['x=zq7x'] } })],
  ['a class', object('storage.k8s.io/v1', 'StorageClass', { parameters: { restuserkey: 'zq7x' } })],
  [
    'a webhook',
    object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', {
      webhooks: [{ clientConfig: { url: 'https://a.test/zq7x', service: { name: 'a', path: '/zq7x' } } }],
    }),
  ],
])('hides the secret in %s', (_, planted) => {
  expect(JSON.stringify(planted)).toMatch(MARK);
  expect(JSON.stringify(redact(planted))).not.toMatch(MARK);
  expect(redact(redact(planted))).toEqual(redact(planted));
});

it.each([
  object('v1', 'PersistentVolume', {
    spec: {
      persistentVolumeReclaimPolicy: 'Delete',
      claimRef: { namespace: 'shop', name: 'data', uid: 'u' },
      capacity: { storage: '1Gi' },
      csi: { driver: 'disk.test', volumeHandle: 'disk-1', nodeStageSecretRef: { namespace: 'ops', name: 'disks' } },
    },
    status: { phase: 'Bound' },
  }),
  object('v1', 'PersistentVolumeClaim', {
    spec: { volumeName: 'pv', resources: { requests: { storage: '1Gi' } } },
    status: { phase: 'Bound', capacity: { storage: '2Gi' } },
  }),
  object('apps/v1', 'StatefulSet', {
    spec: {
      serviceName: 'db',
      ordinals: { start: 3 },
      persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete', whenScaled: 'Retain' },
      volumeClaimTemplates: [{ metadata: { name: 'data' } }],
      selector: { matchExpressions: [{ key: 'app', operator: 'In', values: ['0b1c2d3e4f5a6b7c8d9e0f1a2b3c'] }] },
      template: {
        metadata: { labels: { 'a1.test/b2-c3': 'db' } },
        spec: {
          nodeName: 'n',
          containers: [{ image: 'a.test/db:0b1c2d3e4f5a6b7c8d9e0f1a2b3c@sha256:0b1c', command: ['/db'] }],
        },
      },
    },
  }),
  object('snapshot.storage.k8s.io/v1', 'VolumeSnapshot', { status: { boundVolumeSnapshotContentName: 'c' } }),
  object('snapshot.storage.k8s.io/v1', 'VolumeSnapshotContent', {
    spec: { deletionPolicy: 'Delete', volumeSnapshotRef: { namespace: 'shop', name: 's', uid: 'u' } },
  }),
  object(
    'v1',
    'Secret',
    {},
    { annotations: { 'kubernetes.io/service-account.name': 'a', 'helm.sh/hook': 'pre-delete' } },
  ),
  widget({
    spec: { replicas: 3, paused: true, existingSecret: 'db', secretName: 'db', poolRef: { name: 'p' }, bucketId: 'b1' },
    status: { where: 'arn:aws:s3:::shop', conditions: [{ type: 'Ready', status: 'False', message: 'it is full' }] },
  }),
])('keeps what rules read of a $kind', (whole) => {
  expect(redact(whole)).toEqual(whole);
});

it('keeps what a rules file declares, and only where it applies', () => {
  const entry = {
    finalizer: 'shop.test/prune',
    match: 'exact',
    identifiers: ['spec.machine'],
    identifierAnnotations: ['shop.test/machine'],
    unless: [{ path: 'spec.mode', in: ['Orphan'] }],
    prunes: {
      inventory: 'status.made',
      remote: [{ path: 'spec.kubeconfig' }],
      except: [{ annotation: 'shop.test/options', contains: 'Keep' }],
    },
  };
  const references = [{ from: 'Widget.shop.test', to: 'Secret', path: 'spec.loginSecret' }];
  const keep = redactor({ ...bundledCatalogue, finalizers: [entry], references });
  const fields = {
    spec: { machine: 'gce://shop/zone/m1', mode: 'Orphan', loginSecret: 'db' },
    status: { made: ['shop_a__Secret', { group: 'apps', kind: 'Deployment', namespace: 'shop', name: 'a' }] },
  };
  const declared = widget(fields, { finalizers: [entry.finalizer], annotations: { 'shop.test/machine': 'm1' } });
  const deployed = object('v1', 'Secret', {}, { annotations: { 'shop.test/options': 'Keep,Fast=true' } });
  expect([declared, deployed].map(keep)).toEqual([declared, deployed]);
  expect(keep(widget(fields)).spec.machine).toBe(fingerprint(fields.spec.machine));

  const remote = keep({ ...declared, spec: { kubeconfig: 'zq7x', machine: 'https://u:zq7x@a.test/zq7x' } });
  expect(holdsFor(remote, entry.prunes.remote)).toBe(true);
  expect(JSON.stringify(remote)).not.toMatch(MARK);
});

it("makes two values equal only if they are, even where they differ by their object's name or a URL's path", () => {
  const value = fc.oneof(
    fc.constantFrom('a', 'b', 1, '1', 'https://h.test/a', 'https://h.test/b', ['x', 'a'], ['x', 'b']),
    fc.jsonValue({ maxDepth: 1 }),
  );
  const check = (key, a, b) => {
    const specOf = (name, held) => JSON.stringify(redact(widget({ spec: { [key]: held } }, { name })).spec);
    return (specOf('a', a) === specOf('b', b)) === (JSON.stringify(a) === JSON.stringify(b));
  };
  fc.assert(fc.property(fc.constantFrom('host', 'url', 'command'), value, value, check), { seed: 3, numRuns: 1000 });
});

it("records a neighbour's name where a field mentions it, but not where a password happens to equal it", () => {
  const spec = { parent: 'db', apiSecret: 'keys', hookSecret: 'db', password: 'db', far: 'other' };
  const objects = [
    widget({ spec }),
    object('v1', 'Service', {}, { name: 'db' }),
    object('v1', 'Secret', {}, { name: 'keys' }),
    object('v1', 'Service', {}, { namespace: 'ops', name: 'other' }),
  ].map(redact);
  expect(nameRevealer(objects)(objects[0]).spec).toEqual({ ...objects[0].spec, parent: 'db', apiSecret: 'keys' });
});

it('hides a 64-bit integer as it does any number, and tells two apart', () => {
  const [a, b] = [9223372036854775001n, 9223372036854775002n].map(integerOf);
  const { spec } = redact(widget({ spec: { a, b } }));
  expect([spec.a, spec.a === spec.b]).toEqual([expect.stringMatching(/^redacted:/), false]);
  expect(maskFields(a, ['password'], String)).toBe(maskFields(1234, ['password'], String));
});

it('scrubs an error that stands where one word is meant to', () => {
  const words = (text) => ({ phase: text, state: text, conditions: [{ type: 'Ready', reason: text }] });
  expect(redact(widget({ status: words('failed: {Magic:swordfish}') })).status).toEqual(
    words('failed: {Magic:[redacted]}'),
  );
  expect(redact(widget({ status: words('EC2V2NotOK4Me9x1Z') })).status).toEqual(words('EC2V2NotOK4Me9x1Z'));
});
