import { expect, test } from 'vitest';
import { builtin } from '../model/builtins.ts';
import { apiVersionOf } from '../model/resource.ts';
import { revive, statusToRestore } from './revive.ts';

const widget = { group: 'example.com', version: 'v1', kind: 'Widget', plural: 'widgets', namespaced: true };
const saved = (resource, name, { metadata, ...fields } = {}) => ({
  apiVersion: apiVersionOf(resource),
  kind: resource.kind,
  metadata: { name, uid: `uid-${name}`, ...(resource.namespaced && { namespace: 'shop' }), ...metadata },
  ...fields,
});

test('nothing of the old identity or of its deletion comes back', () => {
  const metadata = {
    resourceVersion: '9',
    deletionTimestamp: '2026-01-01T00:00:00Z',
    deletionGracePeriodSeconds: 0,
    finalizers: ['foregroundDeletion', 'example.com/cleanup', 'orphan'],
  };
  expect(revive(saved(widget, 'w', { metadata }), []).metadata).toEqual({
    name: 'w',
    namespace: 'shop',
    finalizers: ['example.com/cleanup'],
    ownerReferences: [],
  });
});

test('a finished Job does not run again', () => {
  const job = (conditions) => saved(builtin.job, 'migrate', { spec: {}, status: { conditions } });
  expect(revive(job([{ type: 'Complete', status: 'True' }]), []).spec).toEqual({ suspend: true });
  expect(revive(job([]), []).spec).toEqual({});
});

test('a Pod keeps its node only if its author chose it', () => {
  const pod = (spec) =>
    saved(builtin.pod, 'p', {
      metadata: { managedFields: [{ fieldsV1: { 'f:spec': spec } }] },
      spec: { nodeName: 'n' },
    });
  expect(revive(pod({ 'f:nodeName': {} }), []).spec).toEqual({ nodeName: 'n' });
  expect(revive(pod({}), []).spec).toEqual({});
});

test('a status never claims to have seen a generation that is yet to come', () => {
  const status = { observedGeneration: 7, conditions: [{ type: 'Ready', observedGeneration: 6 }] };
  expect(statusToRestore(saved(widget, 'w', { metadata: { generation: 7 }, status }))).toEqual({
    observedGeneration: 1,
    conditions: [{ type: 'Ready', observedGeneration: 0 }],
  });
  expect(statusToRestore(saved(builtin.deployment, 'd', { status }))).toBeUndefined();
});

test('a deletion finalizer that a living object had is its own', () => {
  const finalizers = ['orphan', 'example.com/cleanup'];
  expect(revive(saved(widget, 'w', { metadata: { finalizers } }), []).metadata.finalizers).toEqual(finalizers);
});
