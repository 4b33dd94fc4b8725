// Small worlds, and what the gate makes of steps in them.
import { toImpact } from '../../src/impact/effects.ts';
import { refOf } from '../../src/model/ref.ts';
import { assess } from '../../src/plan/gate.ts';
import { graphOf } from './graph.ts';
import { object, ownedBy } from './world.ts';

export const CLEANUP = 'example.org/cleanup';
export const going = { deletionTimestamp: '2026-01-01T00:00:00Z' };
export const shielded = { labels: { 'unmoor.dev/protect': 'true' } };

/** All but `owners`, `link`, `spec` and `status` is metadata. */
export function inNs(type, name, { owners = [], link, spec, status, ...metadata } = {}) {
  const made = object(type, `ns/${name}`, { metadata: { uid: name, ...metadata }, spec, status });
  return owners.reduce((it, owner) => ownedBy(it, owner, link), made);
}

export const map = (name, rest) => inNs('ConfigMap', name, rest);
export const thing = (name, rest) => inNs('Thing.example.org', name, rest);
export const space = (name, rest) => inNs('Namespace', name, { namespace: undefined, ...rest });
export const claim = (name, rest) => inNs('PersistentVolumeClaim', name, { spec: { volumeName: 'pv' }, ...rest });
export const pod = (name, spec, rest) => inNs('Pod', name, { spec: { nodeName: 'node', ...spec }, ...rest });
export const mounting = (claimName) => ({ volumes: [{ name: 'v', persistentVolumeClaim: { claimName } }] });
export const stuck = thing('stuck', { ...going, finalizers: [CLEANUP] });

export function volume(of, policy, rest) {
  const spec = { claimRef: refOf(of), persistentVolumeReclaimPolicy: policy, capacity: { storage: '10Gi' } };
  return inNs('PersistentVolume', 'pv', { namespace: undefined, spec, ...rest });
}

export function kustomization(name, ids, { spec, ...rest } = {}) {
  return inNs('Kustomization.kustomize.toolkit.fluxcd.io', name, {
    finalizers: ['finalizers.fluxcd.io'],
    spec: { prune: true, ...spec },
    status: { inventory: { entries: ids.map((id) => ({ id })) } },
    ...rest,
  });
}

export const remove = (object, propagation) => ({ action: 'delete', object, propagation });
export const release = (object, finalizer = CLEANUP) => ({ action: 'release', object, finalizer });

export function judge(objects, steps, { named, ...options } = {}) {
  const graph = graphOf(objects, options);
  const plan = { waves: [steps], named: named && new Set(named.map(({ metadata }) => metadata.uid)) };
  const { effects, refusals, precautions } = assess(graph, plan, options);
  const impact = toImpact(effects);
  const names = (effect) =>
    impact.flatMap((entry) => (entry.effect === effect ? entry.objects.map(({ name }) => name) : [])).sort();
  return {
    impact,
    names,
    deleted: names('deleted'),
    refused: refusals.map(({ cause, objects }) => `${cause} ${objects.map(({ metadata }) => metadata.name)}`),
    precautions: precautions.flat().map(({ action, object }) => `${action} ${object.metadata.name}`),
  };
}
