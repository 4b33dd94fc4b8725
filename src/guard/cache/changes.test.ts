import { expect, test } from 'vitest';
import { significanceOf } from './changes.ts';

const ready = (status, message = '') => ({ status: { conditions: [{ type: 'Ready', status, message }] } });
const held = (holderIdentity, second) => ({
  spec: { holderIdentity, leaseDurationSeconds: 15, renewTime: `2026-01-01T00:00:${second}.000000Z` },
});
const POD = { apiVersion: 'v1', kind: 'Pod' };
const LEASE = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };
const API = { apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService' };

test.each([
  ['a finalizer', POD, {}, { metadata: { finalizers: ['a/b'] } }, 'structure'],
  ['a change of spec', POD, { spec: { a: 1 } }, { spec: { a: 2 } }, 'structure'],
  ["an APIService's condition", API, ready('True'), ready('False'), 'structure'],
  ["a Pod's condition", POD, ready('True'), ready('False'), 'health'],
  ["a cleanup's report", POD, {}, { metadata: { annotations: { 'unmoor.dev/cleanup': '{}' } } }, 'health'],
  ['another leader', LEASE, held('a', 10), held('b', 12), 'health'],
  ['a leader that is back', LEASE, held('a', 10), held('a', 50), 'health'],
  ['a heartbeat', LEASE, held('a', 10), held('a', 12), 'noise'],
  ["a condition's message", POD, ready('False', 'try 1'), ready('False', 'try 2'), 'noise'],
  ['an annotation and a generation', POD, {}, { metadata: { generation: 2, annotations: { a: 'b' } } }, 'noise'],
])('%s', (_, type, before, after, expected) => {
  const [previous, object] = [before, after].map((fields) => ({ ...type, metadata: {}, ...fields }));
  expect(significanceOf({ type: 'update', previous, object })).toBe(expected);
});
