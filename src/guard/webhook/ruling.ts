// The objections to one deletion, the gravest question first, and in steps so that other requests get their turn.

import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import type { Graph } from '../../graph/graph.ts';
import { followInSteps } from '../../impact/follow.ts';
import { isData, lossesIn } from '../../impact/losses.ts';
import { isProtected } from '../../model/conventions.ts';
import type { Pausable } from '../../model/pausable.ts';
import type { DeleteStep } from '../../model/step.ts';
import { CLEANUPS_PER_STEP, mergedBySureness, objectionsInSteps } from '../../plan/teardown/objections.ts';
import { refusalsFor } from '../../plan/would-destroy.ts';
import { atRiskInSteps } from './at-risk.ts';
import { isByParent, isOrphan, leavesPodsRunning, withoutExempt } from './exemptions.ts';
import { protectionAgainst } from './protection.ts';
import type { ReferenceIndex } from './reference-index.ts';
import type { DeleteAttempt } from './review.ts';

/** Only such an objection is ground for a refusal. */
export function isSure({ confidence }: Diagnosis): boolean {
  return confidence !== 'possible';
}

export function isOfProtection({ objects }: Diagnosis): boolean {
  return objects.some(isProtected);
}

/** The surest first. It ends with the step that finds a sure one, so a large deletion may harm more than is named. */
export function* objectionsAgainst(
  graph: Graph,
  references: ReferenceIndex,
  deletion: DeleteAttempt,
): Pausable<Diagnosis[]> {
  const target = graph.snapshot.entryWithUid(deletion.object.metadata.uid)?.object;
  const resource = target && graph.resourceOf(target);
  if (!resource) return [];
  const step: DeleteStep = { action: 'delete', resource, object: target, propagation: deletion.propagation };
  const protection = protectionAgainst(graph, references, step);
  const objections = protection.length > 0 ? protection : yield* harmsOf(graph, references, deletion, step);
  return objections.length === 0 || isOrphan(graph, target) || isByParent(graph, deletion) ? [] : objections;
}

function* harmsOf(
  graph: Graph,
  references: ReferenceIndex,
  deletion: DeleteAttempt,
  step: DeleteStep,
): Pausable<Diagnosis[]> {
  const { object: target } = step;
  yield;
  yield* references.catchUp();
  const cascade = yield* followInSteps(graph, [step], references.relativesIn(graph));
  yield;
  const losses = refusalsFor(cascade, lossesIn(cascade, new Set([target.metadata.uid])), true).map(
    (loss): Diagnosis => {
      // What a prune takes besides can be deployed again.
      const isGrave =
        isOfProtection(loss) || loss.objects.some((it) => it.metadata.uid !== loss.culprit?.uid && isData(graph, it));
      return isGrave ? loss : doubted(loss);
    },
  );
  if (losses.some(isSure)) return losses.sort((a, b) => Number(isSure(b)) - Number(isSure(a)));

  const atRisk = yield* atRiskInSteps(graph, references, cascade);
  const stuck: Diagnosis[] = [];
  for (const found of atRisk ? objectionsInSteps(graph, [target], atRisk.cleanups, atRisk.removed) : []) {
    stuck.push(...found.flatMap((objection) => withoutExempt(graph, deletion, objection) ?? []));
    if (stuck.some(isSure)) break;
    yield;
  }
  const merged = mergedBySureness(leavesPodsRunning(deletion) ? stuck.map(doubted) : stuck);
  const mayBeMore = (atRisk?.cleanups.length ?? 0) > CLEANUPS_PER_STEP;
  const sure = merged.filter(isSure).map((it) => (mayBeMore ? atLeast(it) : it));
  return [...sure, ...losses, ...merged.filter((objection) => !isSure(objection))];
}

function doubted(objection: Diagnosis): Diagnosis {
  return { ...objection, confidence: 'possible' };
}

function atLeast(objection: Diagnosis): Diagnosis {
  return { ...objection, summarise: (what) => objection.summarise(`at least ${what}`) };
}
