// Some kinds serve parts of another object under its UID, as the tags of an image stream. To keep a part from being
// taken for the whole, or for another part, we know it by a longer UID. The server is never shown that one.
import type { KubeObject } from './object.ts';
import { groupKindOf } from './ref.ts';

export interface PartAddress {
  kind: string;
  namespace: string;
  name: string;
}

export function asPart(object: KubeObject): KubeObject {
  const { uid, namespace = '', name } = object.metadata;
  return withUid(object, `${servedUid(uid)}#${groupKindOf(object)}/${namespace}/${name}`);
}

export function asServed(object: KubeObject): KubeObject {
  return withUid(object, servedUid(object.metadata.uid));
}

export function servedUid(uid: string): string {
  return uid.includes('#') ? uid.slice(0, uid.indexOf('#')) : uid;
}

/** Undefined unless this is the UID of a part. */
export function partAddress(uid: string): PartAddress | undefined {
  if (!uid.includes('#')) return undefined;
  const [kind, namespace = '', name] = uid.slice(servedUid(uid).length + 1).split('/');
  return kind && name ? { kind, namespace, name } : undefined;
}

function withUid(object: KubeObject, uid: string): KubeObject {
  return uid === object.metadata.uid ? object : { ...object, metadata: { ...object.metadata, uid } };
}
