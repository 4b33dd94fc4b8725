// The only place where apply deletes. The journal's note of the operation outlives a crash at any point in it.

import type { Executor } from '../../execute/executor.ts';
import { UNDONE } from '../../execute/steps/edit.ts';
import type { Operation } from '../../journal/format.ts';
import { ApiError, ConnectionError } from '../../kube/errors.ts';
import { uniqueBy } from '../../model/collections.ts';
import { SECOND } from '../../model/duration.ts';
import { isTerminating, type KubeObject, ownersOf } from '../../model/object.ts';
import type { Execution, Outcome, Step } from '../../model/step.ts';
import type { Context } from '../context.ts';
import type { Replace } from '../decision.ts';
import { sameContent } from '../fields/content.ts';
import { findDependents } from '../inspect.ts';
import { checkOwners, withOwnersRepaired } from '../preflight/owners.ts';
import { createObject } from './in-place.ts';

export type Replacement =
  | { outcome: 'replaced'; object: KubeObject }
  /** The object is not what was checked, so it must be checked again. */
  | { outcome: 'changed' }
  | { outcome: 'failed'; note: string };

const DELETE_ATTEMPTS = 5;

/** After this long, the collector is taken to be busy, stopped, or not yet aware of the kind. */
const COLLECTOR_PATIENCE = 2 * SECOND;

const RESUME = 'run the same command again to finish';

export async function replaceObject(change: Replace, executor: Executor, context: Context): Promise<Replacement> {
  const { resource, live: object, manifest } = change;
  const { dependents } = await findDependents(object, context);
  const begun: Operation = { type: 'replace', resource, object, dependents, replacement: manifest };
  await executor.journal.begin(executor.writer, begun);

  const deletion = await deleteIfUnchanged(change, executor, context);
  if (deletion.status === 'failed' && deletion.why !== 'refused') return failed(`${deletion.note}; ${RESUME}`);
  // If it was found gone or replaced, the answer to our own delete may have been lost, so the work goes on.
  if (deletion.status === 'failed' || (deletion.status === 'skipped' && deletion.why === 'changed')) {
    executor.writer.spare(object.metadata.uid);
    await executor.journal.finish(begun);
    return deletion.status === 'failed' ? failed(`the delete was refused: ${deletion.note}`) : { outcome: 'changed' };
  }
  const { operation, problem } = await letGo(begun, executor, context);
  if (problem) return failed(`the old object has not gone (${problem}); ${RESUME}`);

  let created: KubeObject;
  try {
    created = await createObject(resource, manifest, context);
  } catch (error) {
    if (!(error instanceof ApiError || error instanceof ConnectionError)) throw error;
    return putBack(operation, error, executor, context);
  }
  const unattached = await reattach(operation, created, executor, context);
  return unattached ? failed(`replaced, but ${unattached}`) : { outcome: 'replaced', object: created };
}

/** Anything but status that changed since the preflight, such as a new finalizer, voids its verdict. */
async function deleteIfUnchanged(change: Replace, executor: Executor, { client }: Context): Promise<Outcome> {
  const { resource, live, manifest } = change;
  const changed: Outcome = { status: 'skipped', why: 'changed', note: 'changed' };
  for (let attempt = 1; attempt <= DELETE_ATTEMPTS; attempt++) {
    const object = await client.get(resource, live.metadata);
    const isSame = object?.metadata.uid === live.metadata.uid && sameContent(object, live, manifest);
    if (!isSame || isTerminating(object)) break;
    const step: Step = { action: 'delete', resource, object, propagation: 'Orphan', ifUnchanged: true, linger: true };
    const outcome = (await executor.run({ waves: [[step]] })).results[0]?.outcome ?? changed;
    if (executor.stopped) throw executor.stopped;
    if (outcome.status !== 'skipped' || outcome.why !== 'changed') return outcome;
  }
  return changed;
}

/** Sees a deleted object out, with its dependents detached first. The collector misses those of a kind new to it. */
export async function letGo(
  begun: Operation,
  executor: Executor,
  context: Context,
): Promise<{ operation: Operation; problem?: string }> {
  const { resource, object } = begun;
  const detach = ({ dependents }: Operation): Step[] =>
    dependents.map((dependent) => ({ action: 'detach', ...dependent, ownerUid: object.metadata.uid }));
  const gone: Step = { action: 'wait', resource, object, until: { type: 'gone' } };
  await executor.run({ waves: [detach(begun)] });
  if ((await executor.run({ waves: [[gone]] }, { timeout: COLLECTOR_PATIENCE })).finished) return { operation: begun };

  // We may stand in for the collector only if we can see every dependent, those made since we last looked included.
  const { dependents, complete } = await findDependents(object, context);
  const known = uniqueBy([...begun.dependents, ...dependents], (dependent) => dependent.object.metadata.uid);
  const operation = { ...begun, dependents: known };
  await executor.journal.begin(executor.writer, operation);
  const release: Step[] = complete ? [{ action: 'release', resource, object, finalizer: 'orphan' }] : [];
  return { operation, problem: problemIn(await executor.run({ waves: [detach(operation), release, [gone]] })) };
}

async function putBack(operation: Operation, cause: Error, executor: Executor, context: Context): Promise<Replacement> {
  const { resource, object } = operation;
  const execution = await executor.run({ waves: [[{ action: 'recreate', resource, object }]] });
  const holder = await context.client.get(resource, object.metadata);
  const refusal = `the create failed: ${cause.message}`;
  if (!holder) {
    const restore = context.options.commands.other('restore', executor.writer.header.run);
    const kept = `It is in the journal: ${RESUME}, or bring it back with: ${restore}`;
    return failed(`${refusal}. The old object could not be put back either: ${problemIn(execution)}. ${kept}`);
  }
  const unattached = await reattach(operation, holder, executor, context);
  // Someone else took the name, or it was our own create, whose answer was lost.
  if (!unattached && execution.results[0]?.outcome.status === 'skipped') return { outcome: 'changed' };
  return failed(`${refusal}. The old object was put back, under a new UID${unattached ? `, but ${unattached}` : ''}`);
}

/** Gives the old object's dependents and owners to its successor, and ends the operation. Returns what went wrong. */
export async function reattach(
  operation: Operation,
  successor: KubeObject,
  executor: Executor,
  { lookups }: Context,
): Promise<string | undefined> {
  const { resource, object, dependents } = operation;
  const { repairs } = await checkOwners(object, undefined, lookups);
  const owners = [...ownersOf(withOwnersRepaired(object, repairs))];
  const upwards: Step[] = owners.length > 0 ? [{ action: 'adopt', resource, object: successor, owners }] : [];
  const downwards = dependents.map((dependent): Step => {
    const references = ownersOf(dependent.object).filter(({ uid }) => uid === object.metadata.uid);
    return { action: 'adopt', ...dependent, owners: references };
  });
  const execution = await executor.run({ waves: [[...upwards, ...downwards]] });
  const remaining = await stillUnattached(execution, lookups);
  if (remaining) return `an owner reference could not be restored (${remaining}); ${RESUME}`;
  await executor.journal.finish(operation);
  return undefined;
}

/** A dependent that is going, or that its controller has disowned, must not keep the operation open for ever. */
async function stillUnattached({ results }: Execution, lookups: Context['lookups']): Promise<string | undefined> {
  lookups.forget();
  for (const { step, outcome } of results) {
    const isOpen = outcome.status === 'failed' || (outcome.status === 'skipped' && outcome.why === 'not-reached');
    if (!isOpen || outcome === UNDONE) continue;
    const { namespace, name = '' } = step.object.metadata;
    const now = await lookups.metadata(step.resource, { namespace, name });
    if (now.state === 'unreadable' || (now.state === 'found' && !isTerminating(now.object))) return outcome.note;
  }
  return undefined;
}

function problemIn({ results, finished }: Execution): string | undefined {
  if (finished) return undefined;
  return results.find(({ outcome }) => outcome.status === 'failed')?.outcome.note ?? 'the run was stopped';
}

function failed(note: string): Replacement {
  return { outcome: 'failed', note };
}
