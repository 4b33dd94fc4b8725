import { expect, test } from 'vitest';
import { scanned, why } from '../../../test/support/graph.ts';
import { definitionOf, deleted, GROUP, namespace, object } from '../../../test/support/world.ts';

const tree = object('Tree', 'shop/oak');
const clientConfig = { service: { namespace: 'hooks', name: 'gate' } };
const crd = definitionOf(tree, { conversion: { strategy: 'Webhook', webhook: { clientConfig } } });
const FAILING = {
  cause: 'conversion-failing',
  confidence: 'certain',
  culprit: 'CustomResourceDefinition trees.orchard.example.com',
  repairs: [],
};

const NO_WEBHOOK = {
  status: 500,
  message: 'conversion webhook for orchard.example.com/v1, Kind=Tree failed: service "gate" not found',
};
const NO_VERSION = {
  status: 500,
  message: 'request to convert CR from an invalid group/version: orchard.example.com/v1',
};

/** Only reads that meet a stored Tree fail. With `detour`, they succeed at another version. */
const reading = (answer) => ({
  reply: ({ kind, namespace = 'shop', op }) =>
    kind === `Tree.${GROUP}` && namespace === 'shop' && (op === 'probe' ? { failure: NO_WEBHOOK } : answer),
});

test.each([
  ['its webhook is gone', { failure: NO_WEBHOOK }, 'patch'],
  ['its webhook is gone, and the stored version can still be read', { detour: NO_WEBHOOK }, 'patch'],
  ['its stored version was dropped', { failure: NO_VERSION }, 'edit'],
])('a kind blocks a namespace when %s', async (_, answer, verb) => {
  expect(await why(deleted(namespace('shop')), [tree, crd], reading(answer))).toMatchObject([
    { ...FAILING, object: 'Namespace shop', commands: [expect.stringContaining(`kubectl ${verb}`)] },
  ]);
});

test.each([
  ['its CRD', crd, [FAILING]],
  ['its CRD, once terminating', deleted(crd, ['customresourcecleanup.apiextensions.k8s.io']), [FAILING]],
  ['a namespace that has none of it', namespace('park'), []],
])('asked about %s', async (_, target, expected) => {
  expect(await why(target, [tree], reading({ failure: NO_WEBHOOK }))).toMatchObject(expected);
});

test('an object that can be read only at its stored version has that problem too', async () => {
  expect(await why(tree, [crd], reading({ detour: NO_WEBHOOK }))).toMatchObject([FAILING]);
});

test('any other failure of a list is a gap, and no finding', async () => {
  expect(
    await scanned([tree], reading({ failure: { status: 500, message: 'etcdserver: request timed out' } })),
  ).toEqual([]);
});
