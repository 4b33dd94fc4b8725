import { expect, test } from 'vitest';
import { isCompanionName, isSameName, isTellingManager, likeness, phrasesOf, shareWord } from './names.ts';

test.each([
  ['acme.cert-manager.io/finalizer', ['acme', 'cert-manager']],
  ['finalizer.keda.sh', ['keda']],
  ['cluster.cluster.x-k8s.io', ['cluster']],
  ['s3.v1.example.com/cleanup', ['s3']],
  ['example.com/cleanup', []],
  ['operators.k8s.io/finalizers', []],
])('%s could name %j', (finalizer, phrases) => {
  expect(phrasesOf(finalizer)).toEqual(phrases);
});

test.each([
  ['cert-manager', 'certmanager-controller', 2],
  ['certmanager', 'my-cert-manager', 2],
  ['backups', 'backup-agent', 2],
  ['network-topology', 'topology-agent', 1],
  ['cert-manager', 'controller-manager', 0],
  ['keda', 'kedah', 0],
])('the likeness of %s and %s is %i', (phrase, name, expected) => {
  expect(likeness(phrase, [name])).toBe(expected);
});

test.each([
  ['orchard-controller', 'orchard-manager-role', true],
  ['Orchards', 'orchard', true],
  ['orchard-rights', 'orchard', true],
  ['orchard', 'orchard-webhook', false],
  ['controller-manager', 'controller-manager', false],
])('%s and %s are one name: %s', (a, b, expected) => {
  expect(isSameName(a, b)).toBe(expected);
});

test.each([
  ['calico-api', 'v3.projectcalico.org', true],
  ['gate-api', 'gate-server', true],
  ['gate', 'aggregate', false],
  ['kube-service-v1beta1', 'kube-controller-v1beta1', false],
])('%s and %s share a word: %s', (a, b, expected) => {
  expect(shareWord([a], [b])).toBe(expected);
});

test.each([
  ['orchard-webhook', 'orchard', true],
  ['orchard-ui', 'orchard', true],
  ['orchard-controller', 'orchard', false],
  ['orchard-dashboard', 'dashboards', false],
])('%s only ships beside the controller of %s: %s', (name, phrase, expected) => {
  expect(isCompanionName(name, [phrase])).toBe(expected);
});

test('a field manager tells nothing when it is a library or a tool', () => {
  const managers = ['manager', 'Go-http-client', 'kubectl-edit', 'helm', 'unmoor', undefined, 'orchard'];
  expect(managers.filter(isTellingManager)).toEqual(['orchard']);
});
