// Every plan passes through here before any of it is carried out.

import type { Diagnosis } from '../diagnose/diagnosis.ts';
import type { Graph } from '../graph/graph.ts';
import { located } from '../graph/locate.ts';
import { breakagesOf } from '../impact/broken.ts';
import type { Cascade } from '../impact/cascade.ts';
import { type Effect, effectsOf } from '../impact/effects.ts';
import { follow } from '../impact/follow.ts';
import { hidingPrunes } from '../impact/hidden-prunes.ts';
import { type Loss, lossesIn, unretainable } from '../impact/losses.ts';
import { retentionOf } from '../impact/retain.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { type Plan, type Step, stepsOf } from '../model/step.ts';
import { refusalsFor } from './would-destroy.ts';

export interface Allowances {
  allowDataLoss?: boolean;
  retainVolumes?: boolean;
}

export interface Assessment {
  /** The waves that come before the plan's own: they retain volumes, and journal what will go with no step of its own. */
  precautions: Step[][];
  /** The steps that `cascade` follows from. */
  triggers: Step[];
  cascade: Cascade;
  effects: Effect[];
  /** With any of these, nothing may be written. */
  refusals: Diagnosis[];
}

export function assess(graph: Graph, plan: Plan, { allowDataLoss, retainVolumes }: Allowances): Assessment {
  const steps = stepsOf(plan);
  const unguarded = follow(graph, steps);
  const volumes = retainVolumes
    ? [...unguarded.removals.values()].filter((it) => isKind(it.object, builtin.volume))
    : [];
  const retentions = volumes.flatMap((volume) => retentionOf(unguarded, volume));
  const triggers = [...retentions, ...steps];
  const cascade = retentions.length > 0 ? follow(graph, triggers) : unguarded;
  const losses = [
    ...lossesIn(cascade, plan.named ?? new Set()),
    ...hidingPrunes(cascade, plan.named !== undefined).map((object): Loss => ({ type: 'hidden-prune', object })),
    ...(retainVolumes ? unretainable(cascade) : []),
  ].filter(({ type }) => type === 'protected' || type === 'unretained' || !allowDataLoss);
  return {
    precautions: [retentions, saving(cascade, steps)],
    triggers,
    cascade,
    effects: effectsOf(cascade, breakagesOf(cascade)),
    refusals: refusalsFor(cascade, losses, plan.named !== undefined),
  };
}

function saving({ graph, removals }: Cascade, steps: readonly Step[]): Step[] {
  const saved = new Set(
    steps.flatMap(({ action, object }) => (action === 'delete' || action === 'save' ? object.metadata.uid : [])),
  );
  return [...removals.values()]
    .filter(({ object, links }) => !saved.has(object.metadata.uid) && links.some(({ via }) => via !== 'release'))
    .flatMap(({ object }) => located(graph, object))
    .map((subject) => ({ action: 'save', ...subject, reason: 'it goes as a consequence of the other steps' }));
}

/** The part of an assessment's effects that follows from the steps that were really made. */
export function effectsAfter({ triggers, cascade, effects }: Assessment, made: readonly Step[]): Effect[] {
  const done = new Set(made);
  const isWhole = triggers.every((step) => done.has(step));
  const { removals } = isWhole ? cascade : follow(cascade.graph, made, cascade.relatives);
  return effects.filter(({ effect, cause }) => {
    const removal = removals.get(cause);
    return removal && (effect !== 'cleanup-skipped' || removal.skipped.length > 0);
  });
}
