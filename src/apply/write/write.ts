import { ApiError } from '../../kube/errors.ts';
import { inParallel } from '../../kube/parallel.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeObject } from '../../model/ref.ts';
import type { Step } from '../../model/step.ts';
import { CONCURRENCY, type Context } from '../context.ts';
import type { Change, Configure } from '../decision.ts';
import { type Entry, fail } from '../entry.ts';
import { quote } from '../preflight/refusals.ts';
import type { Executors } from './executors.ts';
import { changeContent, createObject, takeOwnership } from './in-place.ts';
import { type Replacement, replaceObject } from './replace.ts';

export type ReadyEntry = Entry & { decision: Change };

type Result = Replacement | { outcome: 'written'; object: KubeObject } | { outcome: 'refused'; note: string };

const MOST_WRITES = 3;

/** Writes one wave. An entry that is still `planned` afterwards met another state than was checked. */
export async function writeWave(entries: readonly ReadyEntry[], executors: Executors, context: Context): Promise<void> {
  let done = 0;
  const write = async (entry: ReadyEntry): Promise<void> => {
    context.signal.throwIfAborted();
    entry.writes++;
    try {
      record(entry, await perform(entry.decision, executors, context));
    } catch (error) {
      fail(entry, 'the run stopped while this was being written, so it may or may not have been');
      throw error;
    }
    context.onProgress({ label: 'Applying', done: ++done, total: entries.length });
  };
  const replacements = entries.filter(({ decision }) => decision.action === 'replace');
  const others = entries.filter(({ decision }) => decision.action !== 'replace');
  await inParallel(others, CONCURRENCY, write);
  // One at a time, and none after a failure, so that at most one object is ever missing.
  for (const entry of replacements) if (!entries.some(({ status }) => status === 'failed')) await write(entry);
  await awaitNewKinds(entries, executors);
}

async function perform(change: Change, executors: Executors, context: Context): Promise<Result> {
  try {
    switch (change.action) {
      case 'create':
        return { outcome: 'written', object: await createObject(change.resource, change.manifest, context) };
      case 'configure':
        return { outcome: 'written', object: await configure(change, executors, context) };
      case 'replace':
        return await replaceObject(change, await executors.writing(), context);
    }
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { outcome: 'refused', note: error.message };
  }
}

async function configure(change: Configure, executors: Executors, context: Context): Promise<KubeObject> {
  const { resource, live, dropped } = change;
  if (dropped.length > 0) await (await executors.writing()).writer.save('change', resource, live);
  const written = await changeContent(change, context);
  try {
    return await takeOwnership(change, written, context);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const later = 'was changed, but its fields pass to our manager only with its next change';
    context.warnings.add(`${describeObject(live)} ${later}: ${error.message}`);
    return written;
  }
}

function record(entry: ReadyEntry, result: Result): void {
  if ('object' in result && !isTerminating(result.object)) {
    entry.status = 'done';
    entry.stored = result.object;
  } else if (result.outcome === 'failed' || entry.writes >= MOST_WRITES) {
    const live = 'live' in entry.decision ? entry.decision.live : undefined;
    const note = 'note' in result ? result.note : 'it kept changing between the check and the write';
    fail(entry, quote({ target: entry.target, live }, note));
  }
}

async function awaitNewKinds(entries: readonly Entry[], executors: Executors): Promise<void> {
  const created = entries.filter(({ stored, decision }) => decision.action === 'create' && stored);
  const definitions = created.filter(({ target }) => isKind(target.manifest, builtin.crd));
  if (definitions.length === 0) return;
  const until = { type: 'condition', condition: 'Established', status: 'True' } as const;
  const steps = definitions.map(
    ({ target }): Step => ({ action: 'wait', resource: builtin.crd, object: target.manifest, until }),
  );
  const { results } = await (await executors.waiting()).run({ waves: [steps] });
  for (const [index, entry] of definitions.entries()) {
    const outcome = results[index]?.outcome;
    if (outcome?.status !== 'done') fail(entry, `created, but not established: ${outcome?.note}`);
  }
}
