// A user goes before what is kept for it on purpose: a Pod's claim, a claim's volume, a held object.

import { caseOf } from '../../../diagnose/case.ts';
import { isVerdict } from '../../../diagnose/diagnosis.ts';
import { finalizerBlockers } from '../../../diagnose/finalizer.ts';
import type { Graph } from '../../../graph/graph.ts';
import { declaredWaits } from '../../../graph/waits-for.ts';
import { isHold } from '../../../model/conventions.ts';
import { finalizersOf, type KubeObject } from '../../../model/object.ts';
import { describeObject, refOf } from '../../../model/ref.ts';
import type { Evidence } from '../../../model/report.ts';
import { type Dependency, type DependencyContext, dependencyOn } from '../dependency.ts';

const PROTECTIONS = ['kubernetes.io/pvc-protection', 'kubernetes.io/pv-protection'];

export function onUsedObjects({ graph, scope }: DependencyContext): Dependency[] {
  return scope.objects.flatMap((object) =>
    finalizersOf(object).flatMap((finalizer) =>
      usersOf(graph, object, finalizer).flatMap((user) => {
        const text = `${finalizer} keeps ${describeObject(object)} for as long as ${describeObject(user)} exists`;
        const evidence: Evidence[] = [{ source: 'reference', text, object: refOf(user) }];
        // An object that was named only waits for its user, as it is meant to. A namespace would hang.
        const isKnown = scope.members.get(object.metadata.uid)?.role === 'content';
        const confidence = 'certain';
        return dependencyOn(scope, [object], { type: 'use', user, finalizer, confidence, isKnown, evidence });
      }),
    ),
  );
}

function usersOf(graph: Graph, object: KubeObject, finalizer: string): KubeObject[] {
  if (!isHold(finalizer) && !PROTECTIONS.includes(finalizer)) {
    const users = declaredWaits(graph, object, finalizer).map(({ to }) => to);
    // Kubernetes removes an attachment by itself, once the Pods have gone.
    return users.filter(({ kind }) => kind !== 'VolumeAttachment');
  }
  return finalizerBlockers(caseOf(graph, object), finalizer).flatMap((blocker) => {
    if (!isVerdict(blocker)) return blocker.waitsFor;
    return (blocker.cause === 'in-use' && graph.snapshot.entryWithUid(blocker.culprit?.uid ?? '')?.object) || [];
  });
}
