import { Kinds } from '../execute/kinds.ts';
import { readEach } from '../execute/read-each.ts';
import { hasStatus } from '../kube/errors.ts';
import { inParallel } from '../kube/parallel.ts';
import { isTerminating, type KubeObject, ownersOf } from '../model/object.ts';
import { describeObject, refOf } from '../model/ref.ts';
import type { Evidence } from '../model/report.ts';
import { type Resource, resourceName } from '../model/resource.ts';
import { CONCURRENCY, type Context } from './context.ts';
import { type Entry, fail } from './entry.ts';
import { checkOwners } from './preflight/owners.ts';

/** Reads the whole set back. An object that passed the preflight may have been deleted while we wrote the others. */
export async function verify(set: readonly Entry[], context: Context): Promise<void> {
  const { client, lookups } = context;
  lookups.forget();
  const wanted = set.flatMap((entry) => {
    const { stored, target } = entry;
    if (!stored || !target.resource || entry.status === 'failed') return [];
    return {
      namespace: stored.metadata.namespace,
      name: stored.metadata.name,
      resource: target.resource,
      entry,
      stored,
    };
  });
  const seen: { entry: Entry; resource: Resource; stored: KubeObject; live: KubeObject | undefined }[] = [];
  await readEach({ client, kinds: new Kinds(client) }, wanted, {
    metadataOnly: true,
    found: ({ entry, resource, stored }, live) => seen.push({ entry, resource, stored, live }),
    unread: ({ resource, namespace }, error) =>
      lookups.gaps.push({
        resource: resourceName(resource),
        namespace,
        type: hasStatus(error, 403) ? 'forbidden' : 'failed',
        reason: error.message,
      }),
  });
  await inParallel(seen, CONCURRENCY, async ({ entry, resource, stored, live }) => {
    const threat = await threatTo(resource, stored, live, context);
    if (!threat) return;
    const summary = `${describeObject(stored)} ${threat}`;
    const evidence: Evidence[] = [
      { source: 'read-back', text: 'seen when the set was read back, after the last write' },
    ];
    const remedies = [
      { summary: 'Find out who deletes it, then apply again', command: context.options.commands.again() },
    ];
    const object = refOf(stored);
    fail(entry, threat, {
      cause: 'target-terminating',
      confidence: 'certain',
      summary,
      object,
      count: 1,
      objects: [object],
      evidence,
      remedies,
    });
  });
}

async function threatTo(
  resource: Resource,
  stored: KubeObject,
  live: KubeObject | undefined,
  { lookups }: Context,
): Promise<string | undefined> {
  if (live?.metadata.uid !== stored.metadata.uid) return 'was deleted by someone else during this run';
  if (isTerminating(live)) return 'is now being deleted';
  const around = await lookups.terminatingAround(resource, live.metadata.namespace);
  if (around) return `will go with ${describeObject(around.object)}, which is now being deleted`;
  const { repairs, leaving } = await checkOwners(live, undefined, lookups);
  const isOrphan = repairs.length > 0 && repairs.length === ownersOf(live).length;
  return leaving || isOrphan ? 'has lost its owner, so the collector will delete it' : undefined;
}
