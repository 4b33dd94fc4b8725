import { expect, test } from 'vitest';
import { withoutUnknownFields } from './unknown-fields.ts';

const widget = (spec) => ({ apiVersion: 'a.test/v1', kind: 'Widget', metadata: { name: 'w' }, spec });
const undeclared = (path) =>
  `failed to create typed patch object (n/w; a.test/v1, Kind=Widget): ${path}: field not declared in schema`;
const defining = (spec) => ({
  spec: { versions: [{ name: 'v1', schema: { openAPIV3Schema: { properties: { spec } } } }] },
});
const ports = (x) => [
  { port: 80, x: 1 },
  { port: 81, ...x },
];

test.each([
  ['a key with a dot', { a: { c: 1 }, 'a.b': 2 }, undeclared('.spec.a.b'), undefined, { a: { c: 1 } }],
  [
    'an item by its keys',
    { p: ports({ x: 1 }) },
    undeclared('.spec.p[port=81,protocol="TCP"].x'),
    undefined,
    { p: ports() },
  ],
  [
    'an item by its place',
    { p: ports({ x: 1 }) },
    'strict decoding error: unknown field "spec.p[1].x"',
    undefined,
    { p: ports() },
  ],
  [
    'a wrong type',
    { a: 1 },
    'failed to create typed patch object (n/w): .spec.a: expected string',
    undefined,
    { a: 1 },
  ],
  ["what the set's CRD adds", { a: 1 }, undeclared('.spec.a'), defining({ properties: { a: {} } }), { a: 1 }],
  [
    "what the set's CRD lets through",
    { a: 1 },
    undeclared('.spec.a'),
    defining({ 'x-kubernetes-preserve-unknown-fields': true }),
    { a: 1 },
  ],
  ["what the set's CRD lacks too", { a: 1 }, undeclared('.spec.a'), defining({ properties: { b: {} } }), {}],
])('%s', (_, spec, message, definition, left) => {
  expect(withoutUnknownFields(widget(spec), message, definition).manifest).toEqual(widget(left));
});
