// The only requests of a diagnosis that are not GETs. Each is a dry run, so nothing is stored.

import type { KubeClient } from '../kube/api.ts';
import { objectPath } from '../kube/verbs/paths.ts';
import { PROBE_GRACE_SECONDS } from '../model/conventions.ts';
import { type Fields, valueAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { apiVersionOf, type Resource } from '../model/resource.ts';
import type { AccessRead, ProbeRead } from '../snapshot/reads.ts';

/** Throws the server's refusal. False means that admission let the write through and undid it. `known` spares a GET. */
export async function tryDryRun(
  client: KubeClient,
  resource: Resource,
  read: ProbeRead,
  known: KubeObject | undefined,
  signal?: AbortSignal,
): Promise<boolean> {
  const { namespace, name, uid, finalizer } = read;
  const options = { dryRun: true, signal };
  if (read.evict) {
    const deleteOptions = { dryRun: ['All'], preconditions: { uid } };
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name }, deleteOptions };
    const path = objectPath(resource, read, 'eviction');
    await client.request({ method: 'POST', path, query: { dryRun: 'All' }, body, signal });
    return true;
  }
  if (!finalizer) {
    await client.delete(resource, { namespace, name, uid }, { ...options, gracePeriodSeconds: PROBE_GRACE_SECONDS });
    return true;
  }
  const object = known ?? {
    apiVersion: apiVersionOf(resource),
    kind: resource.kind,
    metadata: { namespace, name, uid },
  };
  return (await client.releaseFinalizer(resource, object, finalizer, options)).outcome !== 'put-back';
}

export async function mayEdit(
  client: KubeClient,
  resource: Resource,
  { account, namespace }: AccessRead,
  signal?: AbortSignal,
): Promise<boolean> {
  const user = `system:serviceaccount:${account.namespace}:${account.name}`;
  const groups = ['system:serviceaccounts', `system:serviceaccounts:${account.namespace}`, 'system:authenticated'];
  const about = { group: resource.group, resource: resource.plural, namespace };
  const reviews = ['update', 'patch'].map((verb) =>
    reviewAccess(client, 'SubjectAccessReview', { user, groups, resourceAttributes: { verb, ...about } }, signal),
  );
  return (await Promise.all(reviews)).some((review) => valueAt(review, 'status.allowed') === true);
}

export function reviewAccess(client: KubeClient, kind: string, spec: Fields, signal?: AbortSignal): Promise<unknown> {
  const apiVersion = 'authorization.k8s.io/v1';
  const path = `/apis/${apiVersion}/${kind.toLowerCase()}s`;
  return client.request({ method: 'POST', path, query: { dryRun: 'All' }, body: { apiVersion, kind, spec }, signal });
}
