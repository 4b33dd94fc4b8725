import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bundledCatalogue } from './bundled.ts';
import { finalizerEntry, matchesName } from './lookup.ts';

const find = (finalizer, kind = 'Thing') => finalizerEntry(bundledCatalogue, finalizer, kind);

test('prefers an exact name, then the longest prefix or suffix', () => {
  expect(find('controller.cattle.io/namespace-auth').match).toBe('exact');
  expect(find('controller.cattle.io/other').finalizer).toBe('controller.cattle.io/');
  expect(find('cephblockpool.ceph.rook.io').finalizer).toBe('.ceph.rook.io');
  expect(find('kubernetes.io/unheard-of')).toBeUndefined();
  const finalizers = ['a', 'a.b/', 'a.b'].map((finalizer) => ({ finalizer, match: 'prefix' }));
  expect(finalizerEntry({ finalizers }, 'a.b/c', 'K').finalizer).toBe('a.b/');
});

test('tells the controllers of one finalizer apart by kind', () => {
  expect(find('finalizers.fluxcd.io', 'HelmRelease').controller.workloads).toEqual(['helm-controller']);
  expect(find('finalizers.fluxcd.io', 'Bucket.source.toolkit.fluxcd.io').ifStripped).toBe('none');
  expect(find('finalizers.fluxcd.io', 'Thing')).toBeUndefined();
  expect(find('resources-finalizer.argocd.argoproj.io', 'AppProject').waitsFor).toEqual(['Application.argoproj.io']);
  expect(find('resources-finalizer.argocd.argoproj.io/background', 'Application').waitsFor).toBeUndefined();
});

test.each([
  ['finalizers.sqs.services.k8s.aws/Queue', 'Queue.sqs.services.k8s.aws', 'data'],
  ['finalizers.iam.services.k8s.aws/Role', 'Role.iam.services.k8s.aws', 'external'],
  ['deletion.finalizers.queues.rabbitmq.com', 'Queue.rabbitmq.com', 'data'],
  ['deletion.finalizers.users.rabbitmq.com', 'User.rabbitmq.com', 'external'],
  ['deletion.finalizers.users.example.com', 'User.example.com', undefined],
  ['operator.grafana.com/finalizer', 'GrafanaFolder.grafana.integreatly.org', 'data'],
  ['operator.grafana.com/finalizer', 'GrafanaManifest.grafana.integreatly.org', undefined],
  ['finalizers.fluxcd.io', 'Receiver.notification.toolkit.fluxcd.io', 'none'],
])('a broad entry gives way, and claims no more than its own: %s of a %s destroys %s', (finalizer, kind, destroys) => {
  expect(find(finalizer, kind)?.destroys).toBe(destroys);
});

test('every bundled entry can be found, and names its source', () => {
  for (const entry of bundledCatalogue.finalizers) {
    expect(find(entry.finalizer, entry.kinds?.[0])).toBe(entry);
    expect(entry.source).toMatch(/^[\w-]+\/[\w-]+ /);
  }
});

test('kinds that do run away are not excused as history', () => {
  const excused = bundledCatalogue.history.filter(({ labels }) => !labels).map(({ kind }) => kind.split('.')[0]);
  expect(excused.filter((kind) => ['ReplicaSet', 'Secret', 'CertificateRequest'].includes(kind))).toEqual([]);
});

test('a name pattern means what the same regular expression means', () => {
  const word = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
  fc.assert(
    fc.property(word('a', '.', '*'), word('a', '.'), (pattern, name) => {
      const expression = new RegExp(`^${pattern.replaceAll('.', '\\.').replaceAll('*', '.*')}$`);
      expect(matchesName(pattern, name)).toBe(expression.test(name));
    }),
    { seed: 1, numRuns: 2000 },
  );
});
