import type { KubeObject } from '../../model/object.ts';
import { type Resource, resourceName } from '../../model/resource.ts';
import type { Identity, WriteOptions } from '../api.ts';
import { ApiError } from '../errors.ts';
import type { Request, Transport } from '../http/transport.ts';
import { acceptHeader } from './objects.ts';
import { objectPath } from './paths.ts';

const MOST_ATTEMPTS = 16;

/**
 * Sends a merge patch or an apply that carries a UID. On a custom resource's status the server ignores that UID, and
 * would write to a successor of the same name. So we check the UID ourselves, and pin the state in which we saw it.
 */
export async function withUidHonoured(
  transport: Transport,
  resource: Resource,
  target: Partial<Identity>,
  { subresource, signal }: WriteOptions,
  requestAt: (resourceVersion: string | undefined) => Request,
): Promise<KubeObject> {
  const mayBeCustom = resource.group.includes('.');
  if (subresource !== 'status' || !mayBeCustom || !target.uid || target.resourceVersion) {
    return transport.json(requestAt(target.resourceVersion));
  }
  const path = objectPath(resource, target);
  for (let attempt = 1; ; attempt++) {
    const read: Request = { method: 'GET', path, headers: acceptHeader(true), signal };
    const { uid, name, resourceVersion } = (await transport.json<KubeObject>(read)).metadata;
    if (uid !== target.uid) {
      const message = `${resourceName(resource)} "${name}" was replaced: its UID is ${uid}, not ${target.uid}`;
      throw new ApiError(409, 'Conflict', message, { name, group: resource.group, kind: resource.plural });
    }
    const reply = await transport.send(requestAt(resourceVersion));
    // A conflict between field managers has causes, and would come again.
    const stale = reply.refusal?.status === 409 && !reply.refusal.details.causes?.length;
    if (!stale || attempt === MOST_ATTEMPTS) return transport.parse(reply);
  }
}
