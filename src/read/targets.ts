import { uniqueBy } from '../model/collections.ts';
import { UsageError } from '../model/errors.ts';
import { checkNamespace } from '../model/namespace.ts';
import { describeRef, type Ref, refTo } from '../model/ref.ts';
import type { ServedResource } from '../model/resource.ts';
import { listed } from '../model/wording.ts';
import { type KindIndex, kindKey, qualifiedName } from '../snapshot/kinds.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';

export interface Target {
  resource: ServedResource;
  ref: Ref;
}

/** Reads `TYPE/NAME…` or `TYPE NAME…` as kubectl does. `namespace` applies to the kinds that have one. */
export function resolveTargets(kinds: KindIndex, words: readonly string[], namespace: string | undefined): Target[] {
  const isList = !words[0]?.includes('/');
  return pairsIn(words).flatMap(([type, name]) =>
    (isList ? resolveKinds(kinds, type) : [resolveKind(kinds, type)]).map((resource) => {
      if (kindKey(resource) === 'Namespace') checkNamespace(name);
      if (namespace && resource.namespaced) checkNamespace(namespace);
      return { resource, ref: refTo(resource, name, namespace) };
    }),
  );
}

/** Kinds and categories with commas between them, such as `all,secrets`. */
export function resolveKinds(kinds: KindIndex, types: string): ServedResource[] {
  const resources = types.split(',').flatMap((type) => {
    const members = kinds.stored.filter(({ categories }) => categories?.includes(type));
    if (members.length === 0) return resolveKind(kinds, type);
    // kubectl takes the category, and so acts on other kinds than the user may have meant.
    const [namesake] = kinds.storedNamed(type);
    if (!namesake || members.every((member) => member === namesake)) return members;
    throw new UsageError(
      `"${type}" is both a kind and a category; write ${qualifiedName(namesake)} or ${members.map(qualifiedName).join(',')}`,
    );
  });
  return uniqueBy(resources, kindKey);
}

/** A kind, plural or short name, with its group, or its version and group, where that is needed. */
export function resolveKind(kinds: KindIndex, type: string): ServedResource {
  const [name = '', ...qualifiers] = type.split('.');
  const qualifier = qualifiers.join('.').toLowerCase();
  const fits = ({ group, versions }: ServedResource): boolean =>
    qualifiers.length === 0 ||
    [group, group || 'core', ...versions.map((version) => `${version}.${group}`)].includes(qualifier) ||
    (group === '' && qualifier === 'v1');
  const stored = kinds.storedNamed(name).filter(fits);
  const [match, ...others] = stored.length > 0 ? stored : kinds.named(name).filter(fits).slice(0, 1);
  if (match && others.length > 0) {
    throw new UsageError(
      `"${type}" fits more than one kind; write ${[match, ...others].map(qualifiedName).join(' or ')}`,
    );
  }
  if (match) return match;
  const dead = kinds.discovery.unavailable.map(({ apiVersion }) => apiVersion);
  const near = kinds.named(name).map(qualifiedName);
  const hint =
    near.length > 0
      ? `; did you mean ${near.join(' or ')}?`
      : dead.length > 0
        ? `; it may belong to ${listed(dead)}, which does not answer`
        : '';
  throw new UsageError(`no kind is called "${type}"${hint}`);
}

/** A file has no current namespace, so a name given without one is looked for in all of them. */
export function locate(snapshot: Snapshot, { resource, ref }: Target): Ref {
  if (!resource.namespaced || ref.namespace) return ref;
  const namespaces = snapshot
    .entries(kindKey(resource))
    .flatMap(({ object: { metadata } }) => (metadata.name === ref.name && metadata.namespace) || []);
  if (namespaces.length > 1)
    throw new UsageError(`there is a ${describeRef(ref)} in ${listed(namespaces)}; choose one with -n`);
  return refTo(resource, ref.name, namespaces[0]);
}

export function pairsIn(words: readonly string[]): [type: string, name: string][] {
  const [first = '', ...names] = words;
  const pairs = first.includes('/')
    ? words.map((word) => word.split('/'))
    : names.map((name) => [first, ...name.split('/')]);
  return (pairs.length > 0 ? pairs : [[first]]).map(([type, name, ...rest]) => {
    if (type && name && rest.length === 0) return [type, name];
    throw new UsageError(
      `"${words.join(' ')}" does not name an object; write TYPE/NAME or TYPE NAME, such as ns/shop, with -n for its namespace`,
    );
  });
}
