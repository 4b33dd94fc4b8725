import type { Catalogue } from '../../catalogue/catalogue.ts';
import type { KubeObject } from '../../model/object.ts';
import { groupKindOf, type Ref, refOf } from '../../model/ref.ts';
import type { Plan, Spared, Step } from '../../model/step.ts';
import { fatesOf } from './fate.ts';
import { orderOf, type RestoreOrder } from './order.ts';
import type { Fate, Saved, SavedRun } from './run.ts';
import { isSnapshot, planSnapshot } from './snapshots.ts';
import { attachSteps, recreateStep } from './steps.ts';
import { planBindings, volumeOf } from './volumes.ts';
import { caveatOf, describeCaveats, describeLosses, destroyedDataOf, skippedRolloutOf } from './warnings.ts';

export interface RestorePlan {
  plan: Plan;
  warnings: string[];
  /** Even if every step succeeds, something will not be as it was. The warnings name it. */
  blocked: boolean;
}

export function planRestore(run: SavedRun, catalogue: Catalogue, refersTo: (object: KubeObject) => Ref[]): RestorePlan {
  const fates = fatesOf(run);
  const having = (...types: Fate['type'][]): Saved[] =>
    [...fates].flatMap(([saved, { type }]) => (types.includes(type) ? saved : []));
  const [recreated, there] = [having('recreate'), having('recreate', 'present')];
  const returning = new Set(there.filter((saved) => run.wasRemoved(saved)));
  const order = orderOf(run, recreated, refersTo);
  const bindings = planBindings(run, there, fates);

  const waves: Step[][] = order.layers.map((layer) => layer.map((saved) => recreateStep(run, saved, fates, order)));
  const last: Step[] = [];
  for (const step of [
    ...there.flatMap((saved) => attachSteps(run, saved, returning, order)),
    ...bindings.flatMap(({ steps = [] }) => steps),
    ...[...returning].filter(({ object }) => isSnapshot(object)).flatMap((saved) => planSnapshot(run, saved)),
  ]) {
    const depth = earliestWaveOf(step, run, order);
    waves[depth] ??= [];
    (step.action === 'wait' || step.action === 'reclaim-policy' ? last : waves[depth]).push(step);
  }

  const spared = [...fates].flatMap(([{ object }, fate]): Spared[] =>
    fate.type === 'recreate' ? [] : [{ action: 'recreate', object, reason: fate.reason }],
  );
  const losses = describeLosses([
    ...[...fates].map(([{ object }, fate]) => ({ object, text: fate.type === 'lost' ? fate.reason : undefined })),
    ...bindings.map(({ claim, loss }) => ({ object: claim, text: loss })),
    ...[...returning].map((saved) => ({ object: saved.object, text: destroyedDataOf(saved, catalogue) })),
    ...[...returning].map((saved) => ({ object: saved.object, text: skippedRolloutOf(saved) })),
  ]);
  const caveats = describeCaveats([
    ...bindings.map(({ claim, caveat }) => ({ object: claim, text: caveat })),
    ...recreated.map((saved) => ({ object: saved.object, text: caveatOf(saved, catalogue) })),
  ]);
  return {
    plan: { waves: [...waves.flatMap(withLimitsLast), last].filter((steps) => steps.length > 0), spared },
    warnings: [...losses, ...caveats],
    blocked: losses.length > 0,
  };
}

/** A LimitRange judges every write to a claim, so it would keep an older and larger one from being bound. */
function withLimitsLast(steps: Step[]): Step[][] {
  const isLimit = ({ object }: Step): boolean => groupKindOf(object) === 'LimitRange';
  const isBinding = steps.some(({ action }) => action === 'bind');
  return isBinding ? [steps.filter((step) => !isLimit(step)), steps.filter(isLimit)] : [steps];
}

/** The first in which all that the step joins together is there. */
function earliestWaveOf(step: Step, run: SavedRun, { depths }: RestoreOrder): number {
  const parents = step.action === 'attach' ? step.parents : [];
  const volume = (step.action === 'bind' && volumeOf(step.object)) || [];
  const needed = [refOf(step.object), ...parents].concat(volume).flatMap((ref) => run.named(ref) ?? []);
  return Math.max(-1, ...needed.map((saved) => depths.get(saved) ?? -1)) + 1;
}
