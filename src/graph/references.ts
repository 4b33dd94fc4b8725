import { builtin, isKind } from '../model/builtins.ts';
import { uniqueBy } from '../model/collections.ts';
import { type Fields, isRecord, leavesOf, stringAt, valueAt, valuesAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { groupKindOf, groupOf, hasSameName, nameKey, type Ref, refTo } from '../model/ref.ts';
import {
  annotationReferencesIn,
  isAmbiguousSecretKey,
  kindNamedBy,
  referenceStemOf,
} from '../model/reference-fields.ts';
import type { Resource } from '../model/resource.ts';
import { fingerprint, isFingerprint, shapeOf } from '../secrets/fingerprint.ts';
import { isBuiltInGroup, kindKey } from '../snapshot/kinds.ts';
import type { Graph } from './graph.ts';
import { classParametersOf, parametersOf } from './parameters.ts';

export interface Reference {
  to: Ref;
  /** Where the referrer says so: `spec.secretRef`. */
  path: string;
  /** The referrer works without it. */
  optional: boolean;
}

const OBJECT_NAME = /^[a-z0-9]([\w.:-]*[a-z0-9])?$/i;

/** What a whole object refers to: by the fields of built-in kinds, by convention, and by the catalogue. */
export function referencesOf(graph: Graph, object: KubeObject): Reference[] {
  const found = [
    ...declared(graph, object),
    ...walk({ graph, object }, bodyOf(object), ''),
    ...annotationReferencesIn(object.metadata.annotations).flatMap(({ kind, keys, ...address }) =>
      reference({ graph, object }, graph.kinds.get(kind), address, `annotation ${keys[0]}`),
    ),
    ...classParametersOf(graph, object).map((to) => ({ to, path: 'parameters', optional: false })),
    ...parametersOf(graph, object).map((to) => ({ to, path: 'spec.paramRef', optional: false })),
    ...headlessServiceOf({ graph, object }),
    ...possibleSecretsOf(object).flatMap(({ path, hidden }) =>
      reference({ graph, object }, builtin.secret, secretBehind(graph, object, hidden), path),
    ),
  ];
  const isItself = ({ to }: Reference): boolean =>
    groupKindOf(to) === groupKindOf(object) && hasSameName(to, object.metadata);
  return uniqueBy(
    found.filter((reference) => !isItself(reference)),
    ({ to }) => nameKey(to),
  ).map((reference) => (isOrigin(object, reference.path) ? { ...reference, optional: true } : reference));
}

/**
 * Those, and what a custom object names in a field such as `nodeName` or `clusterName`. That is often no object at all,
 * so its value is hidden, and it counts only while an object of that kind has the name.
 */
export function looseReferencesOf(graph: Graph, object: KubeObject): Reference[] {
  const fields = isBuiltInGroup(groupOf(object.apiVersion)) ? [] : leavesOf(bodyOf(object));
  const loose = fields.flatMap(({ path, key, value }) => {
    const stem = typeof value === 'string' && !kindNamedBy(key) && /^(.+)Names?$/.exec(key)?.[1];
    const resource = stem ? kindEnding({ graph, object }, stem) : undefined;
    return resource ? reference({ graph, object }, resource, nameBehind(graph, resource, object, value), path) : [];
  });
  return [...referencesOf(graph, object), ...loose];
}

/** It gives Pods their DNS names. They start, run and stop without it. */
function headlessServiceOf(referrer: Referrer): Reference[] {
  const { object } = referrer;
  if (!isKind(object, builtin.pod, builtin.statefulSet)) return [];
  const path = isKind(object, builtin.pod) ? 'spec.subdomain' : 'spec.serviceName';
  return reference(referrer, builtin.service, { name: stringAt(object, path), optional: true }, path);
}

/** Once storage has been provisioned, what it was made from is history. Only a driver outside CSI may need the class again. */
function isOrigin(object: KubeObject, path: string): boolean {
  if (isKind(object, builtin.volume))
    return path === 'spec.storageClassName' && stringAt(object, 'spec.csi.driver') !== undefined;
  if (isKind(object, builtin.claim))
    return /^spec\.(storageClassName|dataSource)/.test(path) && stringAt(object, 'status.phase') === 'Bound';
  const isSnapshot = groupKindOf(object) === 'VolumeSnapshot.snapshot.storage.k8s.io';
  return (
    isSnapshot && path === 'spec.source.persistentVolumeClaimName' && valueAt(object, 'status.readyToUse') === true
  );
}

/** A field whose value is hidden, because it may be a secret as well as the name of one. */
export interface PossibleSecret {
  path: string;
  /** The fingerprint of the value. */
  hidden: string;
}

/** Such a field counts as a reference only while a Secret of that name exists. */
export function possibleSecretsOf(object: KubeObject): PossibleSecret[] {
  return (object.metadata.namespace ? leavesOf(bodyOf(object)) : []).flatMap(({ path, key, value }) =>
    isAmbiguousSecretKey(key) && isFingerprint(value) && shapeOf(value) ? [{ path, hidden: value }] : [],
  );
}

/** The name is looked for in a list. To ask for it would write what may be a secret into the server's audit log. */
export function secretBehind(graph: Graph, object: KubeObject, hidden: string): string | undefined {
  return nameBehind(graph, builtin.secret, object, hidden);
}

function nameBehind(graph: Graph, resource: Resource, { metadata }: KubeObject, value: unknown): string | undefined {
  const namespace = resource.namespaced ? metadata.namespace : undefined;
  if (resource.namespaced && !namespace) return undefined;
  const names = graph.memo(nameBehind, `${kindKey(resource)} ${namespace}`, () => {
    const { objects } = graph.list(resource, { namespace });
    return new Map(objects.map(({ metadata: { name } }) => [fingerprint(name), name]));
  });
  return names.get(fingerprint(value));
}

function bodyOf({ apiVersion: _apiVersion, kind: _kind, metadata: _metadata, ...body }: KubeObject): Fields {
  return body;
}

interface Referrer {
  graph: Graph;
  object: KubeObject;
}

function declared(graph: Graph, object: KubeObject): Reference[] {
  return graph.catalogue.references
    .filter(({ from }) => from === groupKindOf(object))
    .flatMap(({ to, path, label }) => {
      const names = label ? [object.metadata.labels?.[label]] : valuesAt(object, path ?? '');
      const where = label ? `label ${label}` : (path ?? '');
      return names.flatMap((name) => reference({ graph, object }, graph.kinds.get(to), name, where));
    });
}

function walk(referrer: Referrer, fields: Fields, prefix: string): Reference[] {
  return Object.entries(fields).flatMap(([key, value]) =>
    (Array.isArray(value) ? value : [value]).flatMap((item: unknown) => {
      if (key === 'metadata' || (typeof item !== 'string' && !isRecord(item))) return [];
      const path = prefix + key;
      const direct = reference(referrer, kindOf(referrer, key, item), item, path);
      return direct.length > 0 || !isRecord(item) ? direct : walk(referrer, item, `${path}.`);
    }),
  );
}

function reference({ object }: Referrer, resource: Resource | undefined, value: unknown, path: string): Reference[] {
  const name = isRecord(value) ? value.name : value;
  if (!resource || typeof name !== 'string' || !OBJECT_NAME.test(name) || isFingerprint(name)) return [];
  const namespace = stringAt(value, 'namespace') ?? object.metadata.namespace;
  if (resource.namespaced && !namespace) return [];
  return [{ to: refTo(resource, name, namespace), path, optional: isRecord(value) && value.optional === true }];
}

function kindOf(referrer: Referrer, key: string, value: string | Fields): Resource | undefined {
  const { graph, object } = referrer;
  const kind = stringAt(value, 'kind');
  if (kind) return statedKind(referrer, kind, value);
  // A Pod's volume mounts and a StatefulSet's claim templates use these words for names local to the Pod.
  if (key === 'volumeName' && !isKind(object, builtin.claim)) return undefined;
  const known = kindNamedBy(key);
  if (known) return graph.kinds.get(known);
  const stem = referenceStemOf(key);
  return stem ? kindEnding(referrer, stem) : undefined;
}

/** `credentialsSecret`: the kind is the longest ending that names one. */
function kindEnding(referrer: Referrer, stem: string): Resource | undefined {
  const words = stem.split(/(?=[A-Z])/);
  return words.map((_, start) => nearestKind(referrer, words.slice(start).join(''))).find(Boolean);
}

function statedKind(referrer: Referrer, kind: string, value: unknown): Resource | undefined {
  const apiVersion = stringAt(value, 'apiVersion');
  const group = apiVersion ? groupOf(apiVersion) : (stringAt(value, 'apiGroup') ?? stringAt(value, 'group'));
  if (group === undefined) return nearestKind(referrer, kind);
  const served = referrer.graph.kinds
    .named(kind)
    .find((resource) => resource.group === (group === 'core' ? '' : group));
  if (served || isBuiltInGroup(group)) return served;
  // The kind's CRD is gone, or is not in the dump. The reference is no less real.
  const namespaced = Boolean(stringAt(value, 'namespace') ?? referrer.object.metadata.namespace);
  return { group, version: apiVersion?.split('/')[1] ?? 'v1', kind, plural: '', namespaced };
}

/** A bare kind name means the referrer's own group, else a group of the same project, else Kubernetes' own. */
function nearestKind({ graph, object }: Referrer, name: string): Resource | undefined {
  const candidates = graph.kinds.named(name).filter(({ kind }) => kind.toLowerCase() === name.toLowerCase());
  const own = groupOf(object.apiVersion);
  const domain = (group: string): string => group.split('.').slice(-2).join('.');
  const tiers = [
    candidates.filter(({ group }) => group === own),
    candidates.filter(({ group }) => domain(group) === domain(own)),
    candidates.filter(({ group }) => isBuiltInGroup(group)),
    candidates,
  ];
  const nearest = tiers.find((tier) => tier.length > 0);
  return nearest?.length === 1 ? nearest[0] : undefined;
}
