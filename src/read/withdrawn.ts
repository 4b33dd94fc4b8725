import type { KubeClient } from '../kube/api.ts';
import { ApiError, ConnectionError } from '../kube/errors.ts';
import { KindIndex, kindKey } from '../snapshot/kinds.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';

/**
 * A kind that is uninstalled between discovery and its list answers 404. Once discovery agrees, the snapshot forgets the
 * kind, as if it had been taken a moment later. Any other 404 stays a gap.
 */
export async function forgetWithdrawnKinds(
  client: KubeClient,
  snapshot: Snapshot,
  signal?: AbortSignal,
): Promise<void> {
  const missing = snapshot
    .answers()
    .flatMap(({ read, round, failure }) =>
      read.op === 'list' && round === snapshot.round && failure?.status === 404 ? read.kind : [],
    )
    .filter((kind) => snapshot.entries(kind).length === 0);
  if (missing.length === 0) return;

  let now: KindIndex;
  try {
    now = new KindIndex(await client.discover({ signal }), true);
  } catch (error) {
    if (error instanceof ApiError || error instanceof ConnectionError) return;
    throw error;
  }
  const withdrawn = new Set(missing.filter((kind) => now.isUnserved(kind)));
  const { discovery } = snapshot.kinds;
  const resources = discovery.resources.filter((resource) => !withdrawn.has(kindKey(resource)));
  snapshot.setDiscovery({ ...discovery, resources });
}
