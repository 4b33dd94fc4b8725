import { describe, expect, it } from 'vitest';
import { crd } from '../../../test/support/manifests.ts';
import { manifestsIn } from '../../input/manifests.ts';
import { builtin } from '../../model/builtins.ts';
import { hideSecretValues } from '../../secrets/values.ts';
import { inWaves, rankOf } from './order.ts';
import { resolveTargets } from './targets.ts';

const resources = Object.values(builtin).map((resource) => ({
  ...resource,
  versions: [resource.version],
  subresources: resource === builtin.deployment ? ['status'] : [],
}));

function resolve(documents, namespace = { name: 'home', explicit: false }) {
  const text = documents.map((document) => `---\n${JSON.stringify(document)}\n`).join('');
  return resolveTargets([...manifestsIn(`# set\n${text}`, 'set.yaml')], { resources, unavailable: [] }, namespace);
}

const core = (kind, metadata, rest = {}) => ({ apiVersion: 'v1', kind, metadata, ...rest });

describe('resolving a set', () => {
  it('gives the default namespace to namespaced kinds only', () => {
    const targets = resolve([
      core('ConfigMap', { name: 'a' }),
      core('ConfigMap', { name: 'a', namespace: 'other' }),
      core('Namespace', { name: 'a', namespace: 'stray' }),
    ]);
    expect(targets.map(({ manifest }) => manifest.metadata.namespace)).toEqual(['home', 'other', undefined]);
  });

  it('refuses a namespace that contradicts -n', () => {
    const documents = [core('ConfigMap', { name: 'a', namespace: 'other' })];
    expect(() => resolve(documents, { name: 'home', explicit: true })).toThrow(
      /set.yaml:3: .*other\/a.*-n names "home"/,
    );
  });

  it('finds a duplicate behind a default namespace or another version', () => {
    const twice = [core('ConfigMap', { name: 'a' }), core('ConfigMap', { name: 'a', namespace: 'home' })];
    expect(() => resolve(twice)).toThrow('set.yaml:5: ConfigMap home/a is given twice; it is also at set.yaml:3');
    const versions = ['x.io/v1', 'x.io/v2'].map((apiVersion) => ({ apiVersion, kind: 'X', metadata: { name: 'a' } }));
    expect(() => resolve(versions)).toThrow('given twice');
  });

  it('knows a kind from a CRD later in the set, at the versions that it serves', () => {
    const instance = (version, name) => ({ apiVersion: `x.io/${version}`, kind: 'X', metadata: { name } });
    const [served, unserved] = resolve([
      instance('v1', 'a'),
      instance('v9', 'b'),
      crd('x.io', 'X', { scope: 'Cluster' }),
    ]);
    expect(served.resource).toEqual({
      group: 'x.io',
      version: 'v1',
      kind: 'X',
      plural: 'xs',
      namespaced: false,
      singular: 'x',
      shortNames: [],
      subresources: ['status'],
      verbs: [],
      versions: ['v1'],
    });
    expect(unserved.resource).toBeUndefined();
  });

  it.each([{ name: 'a/b' }, { name: '..' }, { name: 'a', namespace: '50%' }])(
    'refuses %j with its position',
    (metadata) => {
      expect(() => resolve([core('ConfigMap', metadata)])).toThrow(/^set.yaml:3: metadata.name(space)? may not be/);
    },
  );

  it('drops what kubectl get adds', () => {
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{}' };
    const records = { uid: 'u', resourceVersion: '7', generation: 2, creationTimestamp: null, managedFields: [] };
    const [{ manifest }] = resolve([core('ConfigMap', { name: 'a', annotations, ...records }, { status: { x: 1 } })]);
    expect(manifest).toEqual(core('ConfigMap', { name: 'a', namespace: 'home' }));
  });

  it('folds stringData over data, and refuses a value that is not text without showing it', () => {
    const [{ manifest }] = resolve([
      core('Secret', { name: 'a' }, { data: { a: 'eA==', b: 'eA==' }, stringData: { b: 'é' } }),
    ]);
    expect(manifest).toEqual(core('Secret', { name: 'a', namespace: 'home' }, { data: { a: 'eA==', b: 'w6k=' } }));
    const numeric = () => resolve([core('Secret', { name: 'a' }, { stringData: { pin: 4711 } })]);
    expect(numeric).toThrow(/^set.yaml:3: stringData.pin must be text; put it in quotes$/);
  });
});

it('writes definitions first and webhooks last, and otherwise keeps the order of the files', () => {
  const { validatingWebhook, deployment, secret, configMap, namespace, roleBinding } = builtin;
  const manifests = [validatingWebhook, deployment, secret, roleBinding, configMap, namespace].map(
    ({ group, version, kind }) => ({ apiVersion: group ? `${group}/${version}` : version, kind }),
  );
  expect(inWaves(manifests, rankOf).map((wave) => wave.map(({ kind }) => kind))).toEqual([
    ['Namespace'],
    ['Secret', 'ConfigMap'],
    ['RoleBinding'],
    ['Deployment'],
    ['ValidatingWebhookConfiguration'],
  ]);
});

it("hides a Secret's values in a message, however they are quoted, and leaves the words alone", () => {
  const value = 'first <line>\n"second" line';
  const data = { key: btoa(value), short: btoa('an') };
  const goJson = JSON.stringify(value).replace('<', '\\u003c').replace('>', '\\u003e');
  const message = `cannot use ${value}, ${data.key}, ${JSON.stringify(value)}, ${goJson}, first <line> or "an"`;
  expect(hideSecretValues(message, [core('Secret', {}, { data })])).toBe(
    'cannot use (hidden), (hidden), "(hidden)", "(hidden)", (hidden) or "(hidden)"',
  );
});
