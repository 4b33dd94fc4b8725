import { describe, expect, test } from 'vitest';
import { why } from '../../../test/support/graph.ts';
import { MARK } from '../../../test/support/planted.ts';
import { ago, deleted, event, FINALIZER, object, operator, ownedBy, pod, stuck } from '../../../test/support/world.ts';

const RELEASE = { type: 'release', proven: false };
const restoring = (kind, name) => [{ type: 'restore', missing: { kind, name } }, RELEASE];
const needing = (spec) => stuck({ spec });
const KEYS = { secretRef: { name: 'keys' } };

describe('a complaint', () => {
  test.each([
    ['cannot load settings: configmaps "tides" not found', 'ConfigMap shop/tides'],
    ['Secret "keys" not found', 'Secret shop/keys'],
    ['secret vault/keys does not exist', 'Secret vault/keys'],
    ['Soil.orchard.example.com "loam" not found', 'Soil shop/loam'],
  ])('%s names the culprit for certain', async (message, culprit) => {
    expect(await why(stuck(), [...operator(), event(stuck(), message)])).toMatchObject([
      {
        cause: 'dependency-missing',
        confidence: 'certain',
        culprit,
        finalizer: FINALIZER,
        repairs: [{ type: 'restore' }, RELEASE],
      },
    ]);
  });

  const TIDES = 'configmaps "tides" not found';
  test.each([
    ['the object was there all along', [event(stuck(), TIDES), object('ConfigMap', 'shop/tides')]],
    ["it is in the controller's namespace", [event(stuck(), TIDES), object('ConfigMap', 'ops/tides')]],
    ['a later one has overtaken it', [event(stuck(), TIDES, { age: 90 }), event(stuck(), 'roots too deep')]],
    ["the kind is a cloud's", [event(stuck(), 'ResourceGroup "edge" not found')]],
    ['it is about the object itself', [event(stuck(), 'trees.orchard.example.com "oak" not found')]],
  ])('is only a failure when %s', async (_, others) => {
    expect(await why(stuck(), [...operator(), ...others])).toMatchObject([{ cause: 'cleanup-failing' }]);
  });

  test.each([
    ['a moment ago', 10, 'in-progress'],
    ['so long ago that the controller must have tried again', 1500, 'unknown'],
  ])('is overruled when the object came back %s', async (_, age, cause) => {
    const back = object('ConfigMap', 'shop/tides', { metadata: { creationTimestamp: ago(age) } });
    expect(await why(stuck(), [...operator(), event(stuck(), TIDES, { age: 2000 }), back])).toMatchObject([{ cause }]);
  });

  test.each([
    ['cannot get credentials', 'dependency-missing'],
    ['the soil is not ready', 'dependency-missing'],
    ['roots too deep', 'cleanup-failing'],
    ['cannot fetch a token: dial tcp 10.0.0.1:443: connection refused', 'cleanup-failing'],
  ])('"%s", with a Secret missing behind another object, is %s', async (message, cause) => {
    const soil = object('Soil', 'shop/loam', { spec: KEYS });
    const tree = needing({ soilRef: { name: 'loam' } });
    expect(await why(tree, [...operator(), soil, event(tree, message)])).toMatchObject([
      { cause, confidence: 'likely', evidence: expect.stringContaining('Secret shop/keys') },
    ]);
  });

  test('is only likely when the object cannot be looked for', async () => {
    expect(await why(stuck(), [...operator(), event(stuck(), TIDES)], { unreadable: ['ConfigMap'] })).toMatchObject([
      { cause: 'dependency-missing', confidence: 'likely', gaps: ['configmaps'] },
    ]);
  });
});

describe('with no complaint', () => {
  const soil = object('Soil', 'shop/loam', {
    spec: { credentialsSecretRef: { name: 'keys' }, extraSecretRef: { name: 'a', optional: true } },
  });

  test.each([
    ['it refers to it', needing(KEYS), operator(), 'possible'],
    ['it does so through another object', needing({ soilRef: { name: 'loam' } }), [...operator(), soil], 'possible'],
    ['only its owner does', ownedBy(stuck(), soil), [...operator(), soil], 'possible'],
    ['no controller is in sight', needing(KEYS), [], 'possible'],
  ])('a missing Secret is the cause when %s', async (_, tree, others, confidence) => {
    expect(await why(tree, others)).toMatchObject([
      { cause: 'dependency-missing', confidence, culprit: 'Secret shop/keys', repairs: restoring('Secret', 'keys') },
    ]);
  });

  test.each([
    ['it is there', needing(KEYS), [object('Secret', 'shop/keys')], {}],
    ['it is optional', needing({ secretRef: { name: 'keys', optional: true } }), [], {}],
    ['the object was only made from it', needing({ source: KEYS }), [], {}],
    [
      'the controller only writes it',
      needing({ writeConnectionSecretToRef: { kind: 'Secret', name: 'keys' } }),
      [],
      {},
    ],
    ['only the status names it', stuck({ status: KEYS }), [], {}],
    ['Secrets cannot be read', needing(KEYS), [], { unreadable: ['Secret'] }],
    [
      'a Pod needed it to run',
      deleted(pod('shop/web', { spec: { imagePullSecrets: [{ name: 'keys' }] } }), [FINALIZER]),
      [],
      {},
    ],
  ])('a Secret is not the cause when %s', async (_, target, others, circumstances) => {
    expect(await why(target, [...operator(), ...others], circumstances)).toMatchObject([{ cause: 'unknown' }]);
  });

  test('credentials come before other things that are missing', async () => {
    const tree = needing({ configMapRef: { name: 'tides' }, ...KEYS });
    expect(await why(tree, operator())).toMatchObject([{ culprit: 'Secret shop/keys' }]);
  });

  test('a kind that the catalogue says the controller needs is the cause, and cannot be restored by name', async () => {
    const context = object('ConfigConnectorContext.core.cnrm.cloud.google.com', 'other/context');
    const tree = stuck({ finalizers: ['cnrm.cloud.google.com/finalizer'] });
    expect(await why(tree, [...operator('cnrm-system/cnrm-controller-manager'), context])).toMatchObject([
      {
        cause: 'dependency-missing',
        confidence: 'likely',
        culprit: 'ConfigConnectorContext shop/*',
        repairs: [RELEASE],
      },
    ]);
  });

  test.each([
    ['secretName', 'gone', { confidence: 'possible', culprit: 'Secret shop/gone' }],
    ['existingSecret', 'gone', { confidence: 'possible', culprit: 'Secret shop/gone' }],
    ['webhookSecret', 'zq7x-gone', { confidence: 'possible', culprit: 'Secret shop/*' }],
    ['webhookSecret', 'Zq7x!', { cause: 'unknown' }],
    ['webhookSecret', 'zq7x0b1c2d3e', { cause: 'unknown' }],
    ['webhookSecret', 'present', { cause: 'unknown' }],
  ])('%s: %s is shown as a missing Secret only where it must be a name', async (key, value, expected) => {
    const findings = await why(needing({ [key]: value }), [object('Secret', 'shop/present')]);
    expect(findings).toMatchObject([{ cause: 'dependency-missing', ...expected }]);
    expect(JSON.stringify(findings)).not.toMatch(MARK);
  });
});
