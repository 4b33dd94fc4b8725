// A user goes before what is kept for it on purpose: a Pod's claim, a claim's volume, a held object.

import { type Case, caseOf } from '../../../diagnose/case.ts';
import { type Blocker, isVerdict } from '../../../diagnose/diagnosis.ts';
import { finalizerBlockers } from '../../../diagnose/finalizer.ts';
import { finalizerContextOf } from '../../../diagnose/finalizer-context.ts';
import { awaitedReferrers } from '../../../diagnose/rules/in-use.ts';
import { attribute } from '../../../graph/controllers.ts';
import type { Graph } from '../../../graph/graph.ts';
import { isHold } from '../../../model/conventions.ts';
import { finalizersOf, type KubeObject } from '../../../model/object.ts';
import { describeObject, refOf } from '../../../model/ref.ts';
import type { Evidence } from '../../../model/report.ts';
import { type Dependency, type DependencyContext, dependencyOn } from '../dependency.ts';

const PROTECTIONS = ['kubernetes.io/pvc-protection', 'kubernetes.io/pv-protection'];

export function onUsedObjects({ graph, scope }: DependencyContext): Dependency[] {
  return [...scope.members.values()].flatMap(({ object }) =>
    finalizersOf(object).flatMap((finalizer) =>
      usersIn(graph, waitsOf(caseOf(graph, object), finalizer)).flatMap((user) => {
        const text = `${finalizer} keeps ${describeObject(object)} for as long as ${describeObject(user)} exists`;
        const evidence: Evidence[] = [{ source: 'reference', text, object: refOf(user) }];
        return dependencyOn(scope, [object], { type: 'use', user, finalizer, confidence: 'certain', evidence });
      }),
    ),
  );
}

function waitsOf(subject: Case, finalizer: string): Blocker[] {
  if (isHold(finalizer) || PROTECTIONS.includes(finalizer)) return finalizerBlockers(subject, finalizer);
  const { graph, object } = subject;
  const waitsForReferrers = attribute(graph, object, finalizer).entry?.waitsFor !== undefined;
  return (waitsForReferrers && awaitedReferrers(finalizerContextOf(subject, finalizer))) || [];
}

function usersIn(graph: Graph, blockers: readonly Blocker[]): KubeObject[] {
  return blockers.flatMap((blocker) => {
    if (!isVerdict(blocker)) return blocker.waitsFor;
    return (blocker.cause === 'in-use' && graph.snapshot.entryWithUid(blocker.culprit?.uid ?? '')?.object) || [];
  });
}
