import type { Located } from '../../graph/locate.ts';
import { isNameTaken, isRefusal } from '../../kube/errors.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { finalizersOf, type KubeObject, type Manifest, ownersOf } from '../../model/object.ts';
import { quotaExcessesOf } from '../../model/rejection.ts';
import { makesRoom } from '../../plan/repair/quota.ts';
import { REVIVING_MANAGER, revive, withoutAllocations } from '../../plan/revive.ts';
import type { Change } from '../change.ts';

/** Dry runs of the writes that a rescue cannot take back. Gives the first obstacle. */
export async function dryRunRescue(
  change: Change,
  { resource, object }: Located,
  live: KubeObject,
): Promise<string | undefined> {
  const { client, signal } = change;
  const options = { dryRun: true, signal };
  let failing = 'it could not be created again';
  try {
    // Validation and admission come before the check of the name, so "already exists" means that both passed.
    await client
      .create(resource, standIn(object), { ...options, fieldManager: REVIVING_MANAGER })
      .catch(async (error) => {
        if (!isNameTaken(error) && !(await isForOwnUse(change, live, error))) throw error;
      });
    for (const finalizer of new Set(finalizersOf(live))) {
      failing = `its finalizer ${finalizer} could not be released`;
      const { outcome } = await client.releaseFinalizer(resource, live, finalizer, options);
      if (outcome === 'put-back') return `${failing}: an admission webhook puts it back`;
    }
    return undefined;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return `${failing}: ${error.message}`;
  }
}

/** Quotas are the last step of admission, so such a refusal means that all the rest passed. */
async function isForOwnUse({ client, signal }: Change, live: KubeObject, error: unknown): Promise<boolean> {
  const excesses = isRefusal(error) ? quotaExcessesOf(error.message) : [];
  if (excesses.length === 0) return false;
  const { items } = await client.list(builtin.resourceQuota, { namespace: live.metadata.namespace, signal });
  return makesRoom(live, excesses, items);
}

/** A Service still holds its own ports, and would be refused for that alone. */
function standIn(object: KubeObject): Manifest {
  const manifest = revive(object, [...ownersOf(object)]);
  return isKind(object, builtin.service) ? withoutAllocations(manifest) : manifest;
}
