import { isRecord } from '../../model/fields.ts';
import { type KubeObject, LAST_APPLIED } from '../../model/object.ts';
import { asPart } from '../../model/part.ts';
import { apiVersionOf, type Resource } from '../../model/resource.ts';
import type { Name } from '../api.ts';
import type { ApiError } from '../errors.ts';

/** Some aggregated APIs cannot leave out the rest of an object, so the whole is accepted too. */
export function acceptHeader(metadataOnly: boolean | undefined, shape: '' | 'List' = ''): Record<string, string> {
  if (!metadataOnly) return {};
  return { accept: `application/json;as=PartialObjectMetadata${shape};g=meta.k8s.io;v=v1,application/json` };
}

export function received(resource: Resource, item: KubeObject, metadataOnly: boolean | undefined): KubeObject {
  const object = withType(resource, item, metadataOnly);
  return resource.servesParts ? asPart(object) : object;
}

/** Gives back the apiVersion and kind, which list items and metadata-only reads lack. */
function withType(resource: Resource, item: KubeObject, metadataOnly: boolean | undefined): KubeObject {
  const type = { apiVersion: apiVersionOf(resource), kind: resource.kind };
  if (!metadataOnly) return Object.assign(type, item);
  const { metadata } = item;
  // It holds the whole object as applied, a Secret's data included.
  if (isRecord(metadata.annotations) && LAST_APPLIED in metadata.annotations) {
    const { [LAST_APPLIED]: _, ...annotations } = metadata.annotations;
    metadata.annotations = annotations;
  }
  return { apiVersion: type.apiVersion, kind: type.kind, metadata };
}

/** A 404 can also mean that the kind is not served, or that the namespace is gone and the object stranded. */
export function saysGone(refusal: ApiError | undefined, resource: Resource, { name }: Name): boolean {
  if (refusal?.status !== 404 || refusal.details.name !== name) return false;
  const aboutNamespace = refusal.details.kind === 'namespaces' && !refusal.details.group;
  return !aboutNamespace || !resource.namespaced;
}
