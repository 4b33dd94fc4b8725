// Owner references that could not be set when their object was written.
import { identifyCluster } from '../../execute/cluster.ts';
import { isSameCluster, JournalError, type UnfinishedOperation } from '../../journal/format.ts';
import type { Journal } from '../../journal/journal.ts';
import type { OwnerReference } from '../../model/object.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import type { Step } from '../../model/step.ts';
import type { Context } from '../context.ts';
import { isChange } from '../decision.ts';
import { type Entry, fail } from '../entry.ts';
import { nameKey } from '../targets.ts';
import type { Executors } from './executors.ts';
import { reattach } from './replace.ts';

export interface Interrupted {
  entry: Entry;
  operation: UnfinishedOperation;
}

/** The replacements of this set's objects that an earlier run began and did not finish. */
export async function findInterrupted(
  set: readonly Entry[],
  journal: Journal,
  context: Context,
): Promise<Interrupted[]> {
  const operations = await journal.unfinished().catch((error: unknown) => {
    if (!(error instanceof JournalError)) throw error;
    context.warnings.add(`an interrupted replacement would go unnoticed: ${error.message}`);
    return [];
  });
  if (operations.length === 0) return [];
  const cluster = await identifyCluster(context.client);
  const entries = new Map(set.map((entry) => [nameKey(refOf(entry.target.manifest)), entry]));
  return operations.flatMap((operation) => {
    const entry = entries.get(nameKey(refOf(operation.object)));
    return entry && operation.type === 'replace' && isSameCluster(operation.cluster, cluster)
      ? { entry, operation }
      : [];
  });
}

export async function finishInterrupted(
  { entry, operation }: Interrupted,
  executors: Executors,
  context: Context,
): Promise<void> {
  if (!entry.stored) return;
  // The delete comes first, so an object that is still there was never touched.
  if (entry.stored.metadata.uid === operation.object.metadata.uid) return executors.journal.finish(operation);
  const problem = await reattach(operation, entry.stored, await executors.writing(), context);
  if (problem) fail(entry, problem);
}

export function interruptionWarning({ operation: { object, run } }: Interrupted, { options }: Context): string {
  const restore = options.commands.other('restore', run);
  return `the replacement of ${describeObject(object)} is unfinished; a successful apply finishes it, and the old object is kept for: ${restore}`;
}

/** An object that was detached from a dead owner goes to the owner of that name which the set has since created. */
export async function adoptByNewOwners(set: readonly Entry[], executors: Executors): Promise<void> {
  const written = set.filter(({ status }) => status === 'done');
  const created = new Set(written.map(({ target }) => nameKey(refOf(target.manifest))));
  const adoptions = written.flatMap((entry) => {
    const { decision, stored: object } = entry;
    if (!object || !isChange(decision)) return [];
    const isBack = (owner: OwnerReference): boolean =>
      [object.metadata.namespace, undefined].some((namespace) => created.has(nameKey({ ...owner, namespace })));
    const owners = decision.repairs.flatMap(({ dead, successorUid }) => (!successorUid && isBack(dead) ? dead : []));
    const step: Step = { action: 'adopt', resource: decision.resource, object, owners };
    return owners.length > 0 ? { entry, step } : [];
  });
  if (adoptions.length === 0) return;
  const { results } = await (await executors.writing()).run({ waves: [adoptions.map(({ step }) => step)] });
  for (const [index, { entry }] of adoptions.entries()) {
    const outcome = results[index]?.outcome;
    if (outcome?.status === 'failed') fail(entry, `written, but not attached to its new owner: ${outcome.note}`);
  }
}
