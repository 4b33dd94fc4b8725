import { expect, test } from 'vitest';
import { why } from '../../../test/support/graph.ts';
import { definitionOf, deleted, FINALIZER, object, operator, stuck } from '../../../test/support/world.ts';

const CLEANUP = 'customresourcecleanup.apiextensions.k8s.io';
const crd = (age?) => deleted(definitionOf(stuck()), [CLEANUP], age);
const instances = [stuck(), deleted(object('Tree', 'park/elm'), [FINALIZER])];

test.each([
  [
    'leads through its instances to their controller',
    crd(),
    [...instances, ...operator('ops/keeper', { replicas: 0 })],
    {},
    { cause: 'controller-down', count: 2, chain: ['CustomResourceDefinition trees.orchard.example.com'] },
  ],
  [
    'is in progress while its instances are being deleted',
    crd(1),
    [object('Tree', 'shop/oak')],
    {},
    { cause: 'in-progress' },
  ],
  ['is in progress when the last has just gone', crd(1), [], {}, { cause: 'in-progress' }],
  ['is unknown when it stays with none', crd(), [], {}, { cause: 'unknown', repairs: [] }],
  [
    'is never released when they cannot be read',
    crd(1),
    instances,
    { unreadable: ['Tree'] },
    { cause: 'unknown', finalizer: CLEANUP, repairs: [], gaps: ['trees.orchard.example.com'] },
  ],
])('a terminating CRD %s', async (_, target, others, circumstances, expected) => {
  expect(await why(target, others, circumstances)).toMatchObject([expected]);
});
