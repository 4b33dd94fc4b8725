import { expect, test } from 'vitest';
import { bundledCatalogue } from './bundled.ts';
import { holdsFor } from './field-tests.ts';
import { finalizerEntry } from './lookup.ts';

const FINALIZERS = {
  Kustomization: 'finalizers.fluxcd.io',
  HelmRelease: 'finalizers.fluxcd.io',
  Application: 'resources-finalizer.argocd.argoproj.io/background',
  ApplicationSet: 'resources-finalizer.argocd.argoproj.io',
  GitRepo: 'fleet.cattle.io/gitrepo-finalizer',
  Bundle: 'fleet.cattle.io/bundle-finalizer',
  BundleDeployment: 'fleet.cattle.io/bundle-deployment-finalizer',
  RDSInstance: 'finalizer.managedresource.crossplane.io',
  Database: 'cnpg.io/deleteDatabase',
  VMSingle: 'apps.victoriametrics.com/finalizer',
  VMDistributed: 'apps.victoriametrics.com/finalizer',
};
const entryOf = (kind) => finalizerEntry(bundledCatalogue, FINALIZERS[kind], kind);
const annotated = (key, value) => ({ metadata: { annotations: { [key]: value } } });
const labelled = (key, value) => ({ metadata: { labels: { [key]: value } } });
const releasable = bundledCatalogue.finalizers.filter(({ controller }) => !controller.builtIn);

test('an entry that names no cleanup source claims nothing about the cleanup', () => {
  const claiming = releasable.filter(
    ({ cleanupSource, cleansUp, destroys, prunes, unless, ifStripped }) =>
      !cleanupSource && (cleansUp || destroys || prunes || unless || !['external', 'data'].includes(ifStripped)),
  );
  expect(claiming).toEqual([]);
});

test('a confirmed entry names one file, and says what the cleanup does and destroys', () => {
  for (const { finalizer, cleanupSource, cleansUp, destroys } of releasable.filter((entry) => entry.cleanupSource)) {
    expect(cleanupSource).toMatch(/^[\w-]+\/[\w-]+ [\w/.-]+\.(go|java)$/);
    expect(cleansUp, finalizer).toBeDefined();
    // Nobody can say what a user's hooks destroy.
    expect(destroys === undefined, finalizer).toBe(cleansUp.includes('hooks'));
  }
});

test.each(['ApplicationSet', 'VMSingle', 'VMDistributed'])('the cleanup of a %s is what keeps data', (kind) => {
  expect(entryOf(kind).ifStripped).toBe('data');
});

test.each([
  ['Kustomization', { prune: true }, 'deletes'],
  ['Kustomization', { prune: false }, 'keeps'],
  ['Kustomization', { prune: false, deletionPolicy: 'MirrorPrune' }, 'keeps'],
  ['Kustomization', { prune: false, deletionPolicy: 'Delete' }, 'deletes'],
  ['Kustomization', { prune: false, deletionPolicy: 'WaitForTermination' }, 'deletes'],
  ['Kustomization', { prune: true, deletionPolicy: 'Orphan' }, 'keeps'],
  ['Kustomization', { deletionPolicy: 'Delete', suspend: true }, 'keeps'],
  ['HelmRelease', { suspend: false }, 'deletes'],
  ['HelmRelease', { suspend: true }, 'keeps'],
  ['Application', { syncPolicy: { automated: { prune: false } } }, 'deletes'],
  ['GitRepo', { paused: true }, 'deletes'],
  ['GitRepo', { keepResources: true }, 'keeps'],
  ['Bundle', { keepResources: true }, 'keeps'],
  ['BundleDeployment', { options: {} }, 'deletes'],
  ['BundleDeployment', { options: { keepResources: true } }, 'keeps'],
  ['RDSInstance', {}, 'deletes'],
  ['RDSInstance', { deletionPolicy: 'Delete', managementPolicies: ['*'] }, 'deletes'],
  ['RDSInstance', { deletionPolicy: 'Orphan', managementPolicies: ['*'] }, 'keeps'],
  ['RDSInstance', { deletionPolicy: 'Orphan', managementPolicies: ['Observe', 'Delete'] }, 'deletes'],
  ['RDSInstance', { deletionPolicy: 'Delete', managementPolicies: ['Observe'] }, 'keeps'],
  ['Database', {}, 'keeps'],
  ['Database', { databaseReclaimPolicy: 'delete' }, 'deletes'],
])('the cleanup of a %s with the spec %j %s', (kind, spec, expected) => {
  expect(holdsFor({ metadata: {}, spec }, entryOf(kind).unless) ? 'keeps' : 'deletes').toBe(expected);
});

test.each([
  ['Kustomization', {}, 'this'],
  ['Kustomization', { spec: { kubeConfig: { secretRef: { name: 'edge' } } } }, 'another'],
  ['HelmRelease', { spec: { kubeConfig: { configMapRef: { name: 'edge' } } } }, 'another'],
  ['Application', { spec: { destination: { server: 'https://kubernetes.default.svc' } } }, 'this'],
  ['Application', { spec: { destination: { name: 'in-cluster' } } }, 'this'],
  ['Application', { spec: { destination: { server: 'https://edge.example.com' } } }, 'another'],
  ['Application', { spec: { destination: { name: 'edge' } } }, 'another'],
  ['GitRepo', { metadata: { namespace: 'fleet-local' } }, 'this'],
  ['GitRepo', { metadata: { namespace: 'fleet-default' } }, 'another'],
  ['Bundle', { metadata: { namespace: 'fleet-default' } }, 'another'],
  ['BundleDeployment', labelled('fleet.cattle.io/cluster-namespace', 'fleet-local'), 'this'],
  ['BundleDeployment', labelled('fleet.cattle.io/cluster-namespace', 'fleet-default'), 'another'],
])('a %s with %j deploys to %s cluster', (kind, fields, expected) => {
  expect(holdsFor({ metadata: {}, ...fields }, entryOf(kind).prunes.remote) ? 'another' : 'this').toBe(expected);
});

const definition = { kind: 'CustomResourceDefinition' };

test.each([
  ['Kustomization', 'deletes', definition],
  ['Kustomization', 'deletes', annotated('helm.sh/resource-policy', 'keep')],
  ['Kustomization', 'deletes', annotated('kustomize.toolkit.fluxcd.io/prune', 'enabled')],
  ['Kustomization', 'leaves', annotated('kustomize.toolkit.fluxcd.io/prune', 'disabled')],
  ['Kustomization', 'leaves', labelled('kustomize.toolkit.fluxcd.io/prune', 'Disabled')],
  ['Kustomization', 'leaves', annotated('kustomize.toolkit.fluxcd.io/reconcile', 'disabled')],
  ['Kustomization', 'leaves', annotated('kustomize.toolkit.fluxcd.io/ssa', 'Ignore')],
  ['HelmRelease', 'leaves', annotated('helm.sh/resource-policy', 'keep')],
  ['HelmRelease', 'leaves', annotated('helm.sh/resource-policy', 'other')],
  // Helm marks the CRDs among a chart's templates, and never deletes those from its crds folder.
  ['HelmRelease', 'deletes', { ...definition, ...labelled('app.kubernetes.io/managed-by', 'Helm') }],
  ['HelmRelease', 'leaves', definition],
  ['Application', 'leaves', definition],
  ['Application', 'leaves', annotated('argocd.argoproj.io/sync-options', 'Replace=true, Delete=false')],
  ['Application', 'deletes', annotated('argocd.argoproj.io/sync-options', 'Delete=False')],
  ['Application', 'deletes', annotated('argocd.argoproj.io/sync-options', 'Prune=false')],
  ['Application', 'leaves', annotated('helm.sh/resource-policy', 'keep')],
  ['BundleDeployment', 'leaves', annotated('helm.sh/resource-policy', 'keep')],
  ['BundleDeployment', 'deletes', {}],
])('the prune of a %s %s %j', (kind, expected, fields) => {
  const deployed = { kind: 'ConfigMap', metadata: {}, ...fields };
  expect(holdsFor(deployed, entryOf(kind).prunes.except) ? 'leaves' : 'deletes').toBe(expected);
});
