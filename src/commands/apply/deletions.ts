// The deletions that the objects of a set are caught up in.

import { namespaceArgs } from '../../diagnose/advice.ts';
import { diagnoseTarget } from '../../diagnose/target.ts';
import type { Located } from '../../graph/locate.ts';
import { formatDuration } from '../../model/duration.ts';
import { finalizersOf } from '../../model/object.ts';
import { describeKinds, describeObject, nameKeyOf, refOf } from '../../model/ref.ts';
import type { Finding } from '../../model/report.ts';
import { resourceName } from '../../model/resource.ts';
import { listed } from '../../model/wording.ts';
import { type ApplyItem, decide, type Refused } from '../../plan/apply/decision.ts';
import { findingOn } from '../../plan/apply/refusals.ts';
import { holdersIn } from '../../plan/apply/steps.ts';
import { findingsOf } from '../findings.ts';
import type { Preflight } from './preflight.ts';

const MOST_EXPLAINED = 5;

/** The deletion may be stuck, and the user may not know of it at all. */
export function announceDeletions({ set, change }: Preflight): void {
  for (const { holder } of holdersIn(set).slice(0, MOST_EXPLAINED)) {
    const wait = `Waiting up to ${formatDuration(change.timeout)} for it to go`;
    const text = `${describeObject(holder.object)} is being deleted. ${wait}; to see what holds it`;
    change.emit({ type: 'note', text: change.say({ text, argv: whyOf(holder) }) });
  }
}

/** Refuses what still waits, with the reason why its deletion is stuck. */
export async function refuseWaiting({ set, change, settings, gaps }: Preflight, timedOut: boolean): Promise<void> {
  const state = timedOut ? `still being deleted after a wait of ${formatDuration(change.timeout)}` : 'being deleted';
  for (const [index, { holder, items }] of holdersIn(set).entries()) {
    const findings: Refused['findings'] = [findingFor(holder, items, state, settings.argv)];
    if (index < MOST_EXPLAINED) {
      const why = await change.ask((graph) => diagnoseTarget(graph, refOf(holder.object)) ?? []);
      gaps.push(...why.gaps);
      findings.push(...(await findingsOf(why.inspector, why.result)));
    }
    for (const item of items) decide(item, { action: 'refuse', findings });
  }
}

function findingFor(holder: Located, items: readonly ApplyItem[], state: string, argv: string[]): Finding {
  const { object } = holder;
  const all = items.map(({ manifest, live }) => live ?? manifest);
  const inside = all.filter((each) => nameKeyOf(each) !== nameKeyOf(object));
  const what = inside.length > 0 ? describeKinds(inside) : 'whatever is applied to it';
  const finalizers = finalizersOf(object);
  return findingOn(inside[0] ?? object, {
    cause: 'target-terminating',
    summary: `${describeObject(object)} is ${state}, and ${what} would go with it`,
    objects: all.map(refOf),
    ...(inside.length > 0 && { culprit: refOf(object) }),
    since: object.metadata.deletionTimestamp,
    evidence: finalizers.length > 0 ? [{ source: 'object', text: `held by ${listed(finalizers)}` }] : [],
    remedies: [
      { summary: 'See what holds it, and whether it can be kept', argv: whyOf(holder) },
      { summary: 'Once it has gone, apply again to create it anew', argv },
    ],
  });
}

function whyOf({ resource, object: { metadata } }: Located): string[] {
  return ['unmoor', 'why', `${resourceName(resource)}/${metadata.name}`, ...namespaceArgs(metadata.namespace)];
}
