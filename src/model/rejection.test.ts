import { expect, test } from 'vitest';
import { rejectionOf } from './rejection.ts';

const DEAD = 'Internal error occurred: failed calling webhook "dead.a.io": failed to call webhook: Post "https://a"';
const conflict = { reason: 'FieldManagerConflict', field: '.spec.size', message: 'conflict with "helm" using v1' };

test.each([
  ['admission webhook "a.b.io" denied the request: no', { status: 409 }, { origin: 'webhook', name: 'a.b.io' }],
  ['error="admission webhook \\"a.b.io\\" denied the request"', {}, { origin: 'webhook', name: 'a.b.io' }],
  [DEAD, {}, { origin: 'unreachable-webhook', name: 'dead.a.io' }],
  [`admission webhook "a.b.io" denied the request: ${DEAD}`, {}, { origin: 'webhook', name: 'a.b.io' }],
  [`${DEAD}: admission webhook "a.b.io" denied`, {}, { origin: 'unreachable-webhook', name: 'dead.a.io' }],
  ['admission webhook "a.b.io" denied the request: exceeded quota', {}, { origin: 'webhook' }],
  ['admission webhook "a.b.io" does not support dry run', { status: 400 }, { origin: 'no-dry-run' }],
  [
    "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no",
    { status: 422 },
    { origin: 'policy', name: 'p' },
  ],
  ["policy 'm' with binding 'b' denied request: no such key", { status: 403 }, { origin: 'policy', name: 'm' }],
  ['err="policy \\"m\\" denied request: failed to configure"', {}, { origin: 'policy', name: 'm' }],
  ['failed to convert new object: conversion webhook for a/v1, Kind=A failed', {}, { origin: 'conversion' }],
  ['failed to create typed patch object (a/b): .dta: field not declared', {}, { origin: 'malformed' }],
  ['failed to create typed live object (a/b): duplicate entries', {}, { origin: 'unmergeable' }],
  ['secrets "a" is forbidden: User "u" cannot patch resource "secrets"', { status: 403 }, { origin: 'rights' }],
  [
    'Apply failed with 1 conflict',
    { status: 409, details: { causes: [conflict] } },
    { origin: 'ownership', conflicts: [{ path: 'spec.size', manager: 'helm' }] },
  ],
  ['secrets "a" already exists', { status: 409, reason: 'AlreadyExists' }, { origin: 'name-taken' }],
  ['namespaces "a" not found', { status: 404 }, { origin: 'not-found' }],
  ['spec.selector: field is immutable', { status: 422 }, { origin: 'validation' }],
  ['Too many requests', { status: 429 }, { origin: 'server' }],
  ['words of no known shape', {}, { origin: 'server' }],
])('%s', (message, status, expected) => {
  expect(rejectionOf(message, status)).toMatchObject(expected);
});
