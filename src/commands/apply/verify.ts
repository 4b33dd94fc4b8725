import { addressOf } from '../../execute/context.ts';
import { gapAt, readEach } from '../../execute/read-each.ts';
import { terminatingContainerOf } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { isStill, isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import { describeObject } from '../../model/ref.ts';
import { type ApplyItem, fail, hasFailed } from '../../plan/apply/decision.ts';
import { checkOwners } from '../../plan/apply/owners.ts';
import { findingOn } from '../../plan/apply/refusals.ts';
import type { Preflight } from './preflight.ts';

/** Reads the whole set back. An object that passed the preflight may have been deleted while we wrote the others. */
export async function verify(preflight: Preflight): Promise<void> {
  const { set, change, gaps, settings } = preflight;
  change.emit({ type: 'verifying' });
  await preflight.forget();
  const wanted = set.flatMap((item) => {
    const { stored, resource } = item;
    return stored && resource && !hasFailed(item) ? { ...addressOf({ resource, object: stored }), item, stored } : [];
  });
  const seen: { item: ApplyItem; stored: KubeObject; live?: KubeObject }[] = [];
  await readEach(change.client, wanted, {
    metadataOnly: true,
    found: ({ item, stored }, live) => seen.push({ item, stored, live }),
    unread: (address, error) => gaps.push(gapAt(address, error)),
  });
  const containers = await preflight.ask((graph) => seen.map(({ stored }) => terminatingContainerOf(graph, stored)));
  const threats = await preflight.ask(
    (graph) => seen.map(({ stored, live }, index) => threatTo(graph, stored, live, containers[index])),
    { mustKnow: true },
  );
  for (const [index, { item, stored }] of seen.entries()) {
    const threat = threats[index];
    if (!threat) continue;
    const finding = findingOn(stored, {
      cause: 'target-terminating',
      summary: `${describeObject(stored)} ${threat}`,
      evidence: [{ source: 'read-back', text: 'seen when the set was read back, after the last write' }],
      remedies: [{ summary: 'Find out who deletes it, then apply again', argv: settings.argv }],
    });
    fail(item, threat, finding);
  }
}

function threatTo(graph: Graph, stored: KubeObject, live?: KubeObject, container?: KubeObject): string | undefined {
  if (!isStill(stored, live)) return 'was deleted by someone else during this run';
  if (isTerminating(live)) return 'is now being deleted';
  if (container) return `will go with ${describeObject(container)}, which is now being deleted`;
  const { repairs, leaving } = checkOwners(graph, live, undefined);
  const isOrphan = repairs.length > 0 && repairs.length === ownersOf(live).length;
  return leaving || isOrphan ? 'has lost its owner, so the garbage collector will delete it' : undefined;
}
