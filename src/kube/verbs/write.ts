import { UsageError } from '../../model/errors.ts';
import { isRecord } from '../../model/fields.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import type { Resource } from '../../model/resource.ts';
import type { Identity, JsonPatchOperation, Patch, WriteOptions } from '../api.ts';
import type { Request, Transport } from '../http/transport.ts';
import { collectionPath, objectPath } from './paths.ts';
import { withUidHonoured } from './status-guard.ts';

export async function create(
  transport: Transport,
  resource: Resource,
  manifest: Manifest,
  options: WriteOptions = {},
): Promise<KubeObject> {
  const { metadata } = manifest;
  const path = options.subresource
    ? objectPath(resource, metadata, options.subresource)
    : collectionPath(resource, metadata.namespace ?? '');
  return transport.json({ ...common(options), method: 'POST', path, body: manifest, repeatable: options.dryRun });
}

export async function replace(
  transport: Transport,
  resource: Resource,
  object: KubeObject,
  options: WriteOptions = {},
): Promise<KubeObject> {
  const { metadata } = object;
  requireUid(resource, metadata);
  const path = objectPath(resource, metadata, options.subresource);
  const repeatable = Boolean(options.dryRun || metadata.resourceVersion);
  return transport.json({ ...common(options), method: 'PUT', path, body: object, repeatable });
}

export async function apply(
  transport: Transport,
  resource: Resource,
  manifest: Manifest,
  options: WriteOptions & { fieldManager: string; force?: boolean },
): Promise<KubeObject> {
  const { metadata } = manifest;
  const path = objectPath(resource, metadata, options.subresource);
  return withUidHonoured(transport, resource, metadata, options, (resourceVersion) => ({
    ...common(options),
    method: 'PATCH',
    path,
    query: { ...common(options).query, force: options.force ? 'true' : undefined },
    headers: { 'content-type': 'application/apply-patch+yaml' },
    body: { ...manifest, metadata: { ...metadata, resourceVersion } },
    repeatable: true,
  }));
}

export async function patch(
  transport: Transport,
  resource: Resource,
  target: Identity,
  change: Patch,
  options: WriteOptions = {},
): Promise<KubeObject> {
  if (change.type === 'json') return transport.json(patchRequest(resource, target, change, options));
  return withUidHonoured(transport, resource, target, options, (resourceVersion) =>
    patchRequest(resource, { ...target, resourceVersion }, change, options),
  );
}

export function patchRequest(resource: Resource, target: Identity, change: Patch, options: WriteOptions): Request {
  requireUid(resource, target);
  return {
    ...common(options),
    method: 'PATCH',
    path: objectPath(resource, target, options.subresource),
    headers: { 'content-type': `application/${change.type}-patch+json` },
    body: change.type === 'merge' ? guardMerge(change.body, target) : guardOperations(change.body, target),
    // A JSON patch that appends, or removes by index, would do so twice.
    repeatable: change.type === 'merge' || Boolean(options.dryRun || target.resourceVersion),
  };
}

/** The server takes an empty UID for no guard at all. */
export function requireUid(resource: Resource, { name, uid }: Identity): void {
  if (!uid) throw new UsageError(`${resource.kind} "${name}" cannot be changed without its UID`);
}

function common(options: WriteOptions): Pick<Request, 'query' | 'signal' | 'onWarning'> {
  const { dryRun, fieldManager, fieldValidation, signal, onWarning } = options;
  return { query: { dryRun: dryRun ? 'All' : undefined, fieldManager, fieldValidation }, signal, onWarning };
}

function guardMerge(body: Record<string, unknown>, { uid, resourceVersion }: Identity): Record<string, unknown> {
  const metadata = isRecord(body.metadata) ? body.metadata : {};
  return { ...body, metadata: { ...metadata, uid, ...(resourceVersion ? { resourceVersion } : {}) } };
}

function guardOperations(operations: JsonPatchOperation[], { uid, resourceVersion }: Identity): JsonPatchOperation[] {
  const guards: JsonPatchOperation[] = [{ op: 'test', path: '/metadata/uid', value: uid }];
  // Replacing gives 409 when it is stale, where a test would give the same 422 as any other failed test.
  if (resourceVersion) guards.push({ op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion });
  return [...guards, ...operations];
}
