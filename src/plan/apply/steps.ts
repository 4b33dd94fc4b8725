import type { Located } from '../../graph/locate.ts';
import { groupBy } from '../../model/collections.ts';
import type { Plan, ReplaceStep, Step } from '../../model/step.ts';
import { type ApplyItem, type ApplySettings, isOpen, isWrite } from './decision.ts';
import { inheritanceOf } from './fields/inheritance.ts';
import { inWaves, urgencyOf } from './order.ts';
import { deletionFor } from './replacement.ts';

export interface SetPlan {
  plan: Plan;
  /** The writes, without the steps that only serve them. */
  writes: Step[];
  /** The steps that take away more than the manifests ask for, or may turn out to. */
  removals: Step[];
}

/** All that is left to do. Waits come by themselves, because the set is decided on afresh after them. */
export function planSet(set: readonly ApplyItem[], settings: ApplySettings): SetPlan {
  const waits = holdersIn(set).map(({ holder }): Step => ({ action: 'wait', ...holder, until: { type: 'gone' } }));
  if (waits.length > 0) return { plan: { waves: [waits] }, writes: [], removals: [] };

  const removals: Step[] = [];
  const stepsFor = (item: ApplyItem): Step[] => {
    const { decision } = item;
    const likely = (decision.action === 'defer' && decision.forecast) || decision;
    if (!isWrite(likely)) {
      const steps = placeholderFor(item, settings);
      // What a new schema will ask for is unknown, and a run that cannot be confirmed must stop before its first write.
      if (likely.action === 'refuse' && (settings.dropStaleFields || settings.replaceImmutable))
        removals.push(...steps);
      return steps;
    }
    if (likely.action === 'configure' && likely.dropped.length > 0) removals.push(likely);
    if (likely.action !== 'replace' || likely.objection === undefined) return [likely];
    removals.push(likely);
    return [deletionFor(likely), likely];
  };
  const waves = inWaves(set.filter(isOpen), urgencyOf).map((items) => items.flatMap(stepsFor));
  const endings = set.flatMap((item) => endingFor(item, settings) ?? []);
  return { plan: { waves: [...waves, endings] }, writes: [...waves.flat(), ...endings], removals };
}

/** Lets the gate and the user see a write that cannot be checked yet. It is never run. */
function placeholderFor({ resource, manifest, live }: ApplyItem, { fieldManager }: ApplySettings): Step[] {
  if (!resource) return [];
  const write = { resource, manifest, fieldManager };
  if (!live) return [{ action: 'apply', ...write, object: manifest }];
  return [{ action: 'configure', ...write, object: live, result: live, predecessors: new Set() }];
}

/** For a replacement that was cut short, where the name has an object again. */
export function endingFor(item: ApplyItem, settings: ApplySettings): ReplaceStep | undefined {
  const { resource, decision, live, unfinished } = item;
  const bearer = (item.stored ?? live)?.metadata.uid;
  const object = unfinished.findLast((note) => note.object.metadata.uid !== bearer)?.object;
  const isReplacedAgain = decision.action === 'replace' && isOpen(item);
  if (!object || !resource || isReplacedAgain || !('manifest' in decision)) return undefined;
  const { manifest } = decision;
  const inherited = inheritanceOf(object, manifest, settings).without([]);
  const { fieldManager } = settings;
  return { action: 'replace', resource, object, manifest, fieldManager, result: object, inherited };
}

/** Each deletion that the set is caught up in. */
export function holdersIn(set: readonly ApplyItem[]): { holder: Located; items: ApplyItem[] }[] {
  const waiting = set.flatMap((item) => (item.decision.action === 'wait' ? { item, ...item.decision } : []));
  return [...groupBy(waiting, ({ holder }) => holder.object.metadata.uid).values()].map((group) => ({
    holder: group[0].holder,
    items: group.map(({ item }) => item),
  }));
}
