import { groupBy } from './collections.ts';
import type { Manifest } from './object.ts';
import { apiVersionOf, type Resource } from './resource.ts';
import { counted, listed } from './wording.ts';

/** Points at one object, which may no longer exist. */
export interface Ref {
  apiVersion?: string;
  kind: string;
  namespace?: string;
  name: string;
  uid?: string;
}

export function refOf({ apiVersion, kind, metadata }: Manifest): Ref {
  const { namespace, uid } = metadata;
  const name = metadata.name ?? '';
  // No spreads: a large plan calls this many times for each object.
  const ref: Ref = namespace ? { apiVersion, kind, namespace, name } : { apiVersion, kind, name };
  if (uid) ref.uid = uid;
  return ref;
}

export function refTo(resource: Resource, name: string, namespace?: string): Ref {
  const { kind, namespaced } = resource;
  return { apiVersion: apiVersionOf(resource), kind, ...(namespace && namespaced && { namespace }), name };
}

/** `apps/token`, or `worker-1`. */
export function namespacedName({ namespace, name = '' }: { namespace?: string; name?: string }): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** Whatever their kinds. */
export function hasSameName(
  a: Pick<Ref, 'namespace' | 'name'> | undefined,
  b: Pick<Ref, 'namespace' | 'name'>,
): boolean {
  return a?.name === b.name && a.namespace === b.namespace;
}

/** `Secret apps/token`, or `Node worker-1`. Not yet escaped for any medium. */
export function describeRef(ref: Ref): string {
  return `${ref.kind} ${namespacedName(ref)}`;
}

export function describeObject(object: Manifest): string {
  return describeRef(refOf(object));
}

/** `Secret apps/token`, or `2 Nodes and 1 Pod`. */
export function describeKinds(objects: readonly Manifest[]): string {
  const [only] = objects;
  if (only && objects.length === 1) return describeObject(only);
  const kinds = [...groupBy(objects, ({ kind }) => kind)].sort(([, a], [, b]) => b.length - a.length);
  return listed(kinds.map(([kind, { length }]) => counted(length, kind)));
}

/** The same with their place: `3 Secrets in apps`, or `25,000 Secrets in 500 namespaces`. */
export function describeObjects(objects: readonly Manifest[]): string {
  const what = objects.length > 0 ? describeKinds(objects) : 'nothing';
  const namespaces = new Set(objects.map(({ metadata }) => metadata.namespace));
  if (objects.length < 2 || namespaces.has(undefined)) return what;
  return `${what} in ${namespaces.size === 1 ? objects[0]?.metadata.namespace : counted(namespaces.size, 'namespace')}`;
}

/** The API group of an apiVersion; the core group is the empty string. */
export function groupOf(apiVersion: string): string {
  const slash = apiVersion.indexOf('/');
  return slash < 0 ? '' : apiVersion.slice(0, slash);
}

export function versionOf(apiVersion: string): string {
  return apiVersion.slice(apiVersion.indexOf('/') + 1);
}

/** `Deployment.apps`, or `Secret`: names a kind whatever its version. */
export function groupKindOf({ apiVersion, kind }: { apiVersion?: string; kind: string }): string {
  const group = groupOf(apiVersion ?? '');
  return group ? `${kind}.${group}` : kind;
}

/** No object has such a name, since it could not be a part of a URL's path. A reference may still give one. */
export function isImpossibleName(name: string): boolean {
  return name === '.' || name === '..' || /[/%]/.test(name);
}

/** Equal for all that name the same object, whatever its version or UID. */
export function nameKey(ref: Ref): string {
  return `${groupKindOf(ref)} ${ref.namespace ?? ''} ${ref.name}`;
}

export function nameKeyOf(object: Manifest): string {
  return nameKey(refOf(object));
}
