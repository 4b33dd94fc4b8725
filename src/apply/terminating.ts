import { groupBy } from '../model/collections.ts';
import { formatDuration } from '../model/duration.ts';
import { finalizersOf } from '../model/object.ts';
import { describeObject, refOf } from '../model/ref.ts';
import type { Finding } from '../model/report.ts';
import { resourceName } from '../model/resource.ts';
import type { Step } from '../model/step.ts';
import { counted, listed } from '../model/wording.ts';
import type { ApplyOptions, Context } from './context.ts';
import type { Located } from './decision.ts';
import { decide, type Entry } from './entry.ts';
import { explainDeletion } from './inspect.ts';
import { preflight } from './preflight/preflight.ts';
import { nameKey } from './targets.ts';
import type { Executors } from './write/executors.ts';

interface Blockage {
  holder: Located;
  entries: [Entry, ...Entry[]];
}

const MOST_EXPLAINED = 5;

/**
 * Waits for the deletions that the set's objects are caught up in, and then decides on the whole set afresh.
 * What is still there when the time is up is refused, with the reason why it is stuck.
 */
export async function outwaitDeletions(set: readonly Entry[], executors: Executors, context: Context): Promise<void> {
  const deadline = performance.now() + context.options.timeout;
  let hasWaited = false;
  for (let blockages = blockagesIn(set); blockages.length > 0; blockages = blockagesIn(set)) {
    const timeout = deadline - performance.now();
    // Waiting would not change the outcome of a run that writes nothing.
    if (timeout <= 0 || context.options.dryRun || set.some(({ status }) => status === 'failed')) {
      return refuseAll(blockages, hasWaited && timeout <= 0, context);
    }
    if (!hasWaited) announce(blockages, context);
    const steps = blockages.map(({ holder }): Step => ({ action: 'wait', ...holder, until: { type: 'gone' } }));
    await (await executors.waiting()).run({ waves: [steps] }, { timeout });
    context.signal.throwIfAborted();
    hasWaited = true;
    const unwritten = set.filter(({ status }) => status !== 'done');
    await preflight(unwritten, set, context);
  }
}

/** The deletion may be stuck, and the user may not know of it at all. */
function announce(blockages: readonly Blockage[], { options, onNote }: Context): void {
  for (const { holder } of blockages.slice(0, MOST_EXPLAINED)) {
    const wait = `Waiting up to ${formatDuration(options.timeout)} for it to go`;
    onNote(
      `${describeObject(holder.object)} is being deleted. ${wait}; to see what holds it: ${whyOf(holder, options)}`,
    );
  }
}

function whyOf({ resource, object }: Located, { commands }: ApplyOptions): string {
  const { name, namespace } = object.metadata;
  return commands.other('why', `${resourceName(resource)}/${name}`, ...(namespace ? ['-n', namespace] : []));
}

function blockagesIn(set: readonly Entry[]): Blockage[] {
  const waiting = set.flatMap((entry) => (entry.decision.action === 'wait' ? { entry, ...entry.decision } : []));
  return [...groupBy(waiting, ({ holder }) => holder.object.metadata.uid).values()].map(([first, ...rest]) => ({
    holder: first.holder,
    entries: [first.entry, ...rest.map(({ entry }) => entry)],
  }));
}

async function refuseAll(blockages: readonly Blockage[], timedOut: boolean, context: Context): Promise<void> {
  for (const [index, blockage] of blockages.entries()) {
    const causes = index < MOST_EXPLAINED ? await explainDeletion(blockage.holder.object, context) : [];
    const findings = [findingFor(blockage, timedOut, context), ...causes];
    for (const entry of blockage.entries) decide(entry, { action: 'refuse', findings });
  }
}

function findingFor({ holder, entries }: Blockage, timedOut: boolean, { options }: Context): Finding {
  const { object } = holder;
  const inside = entries.filter(({ target }) => nameKey(refOf(target.manifest)) !== nameKey(refOf(object)));
  const [example] = inside;
  const what =
    example && inside.length === 1 ? describeObject(example.target.manifest) : counted(inside.length, 'object');
  const still = timedOut
    ? `is still being deleted after a wait of ${formatDuration(options.timeout)}`
    : 'is being deleted';
  const finalizers = finalizersOf(object);
  return {
    cause: 'target-terminating',
    confidence: 'certain',
    summary: `${describeObject(object)} ${still}, and ${example ? what : 'whatever is applied to it'} would go with it`,
    object: refOf(example?.target.manifest ?? object),
    objects: [refOf(example?.target.manifest ?? object)],
    count: entries.length,
    ...(example && { culprit: refOf(object) }),
    since: object.metadata.deletionTimestamp,
    evidence: finalizers.length > 0 ? [{ source: 'object', text: `held by ${listed(finalizers)}` }] : [],
    remedies: [
      { summary: 'See what holds it, and whether it can be kept', command: whyOf(holder, options) },
      { summary: 'Once it has gone, apply again to create it anew', command: options.commands.again() },
    ],
  };
}
