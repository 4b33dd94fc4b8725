import type { Manifest } from '../model/object.ts';
import { groupKindOf, type Ref, refTo } from '../model/ref.ts';
import type { KindIndex } from '../snapshot/kinds.ts';

/** The object that a manifest names. Its version and UID do not count, and its kind may no longer be served. */
export function refIn(kinds: KindIndex, manifest: Manifest, defaultNamespace: string): Ref {
  const { apiVersion, kind, metadata } = manifest;
  const name = metadata.name ?? '';
  const namespace = metadata.namespace || defaultNamespace;
  const resource = kinds.get(groupKindOf(manifest));
  return resource ? refTo(resource, name, namespace) : { apiVersion, kind, namespace, name };
}
