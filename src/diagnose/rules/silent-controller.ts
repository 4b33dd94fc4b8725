import { namespaceState } from '../../graph/contents.ts';
import { uniqueBy } from '../../model/collections.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import type { Evidence } from '../../model/report.ts';
import { kubectl } from '../advice.ts';
import { ageOf } from '../case.ts';
import type { Verdict } from '../diagnosis.ts';
import { controllerEvidence, controllerRef, type FinalizerContext } from '../finalizer-context.ts';
import { releaseAdvice } from '../leaks.ts';
import { inProgress, isServed, logAdvice, unexplained } from '../progress.ts';

/** What is left to say when no evidence names a cause. */
export function silentController(context: FinalizerContext): Verdict {
  const { graph, object, finalizer, health } = context;
  const controller = health?.controller.workload && controllerRef(context);
  const evidence = [...lastWords(context), ...controllerEvidence(context)];
  if (isServed(context) && ageOf(context) < context.stuckAfter) {
    const doing = `the controller of finalizer ${finalizer} has yet to finish`;
    return { ...inProgress(context, doing, evidence, finalizer), confidence: 'possible' };
  }
  const pod = health?.state === 'running' ? health.pods[0] : undefined;
  const advice = [
    pod
      ? logAdvice(context, 'Read its log. A newer version may no longer know this finalizer.')
      : {
          summary: 'Find out what added the finalizer. It may run outside the cluster.',
          argv: kubectl(graph, 'get', refOf(object), '-o', 'yaml', '--show-managed-fields'),
        },
    releaseAdvice(graph, object, finalizer, 'If nothing will ever remove it, release the finalizer.'),
  ];
  return { ...unexplained(context, silenceOf(context), { evidence, advice, finalizer }), culprit: controller };
}

/** They name no cause, but a reader may see more in them. */
function lastWords({ symptoms }: FinalizerContext): Evidence[] {
  return uniqueBy(symptoms, ({ evidence }) => evidence.source).flatMap(({ evidence, overruling }) =>
    overruling ? [evidence, overruling.evidence] : evidence,
  );
}

function silenceOf({ graph, object, finalizer, health, hasLeader, attribution }: FinalizerContext): string {
  const workload = health?.controller.workload;
  if (workload) {
    const doubt = attribution.confidence === 'possible' ? ', which may or may not serve it,' : '';
    return `finalizer ${finalizer} stays, and ${describeObject(workload)}${doubt} gives no reason`;
  }
  if (hasLeader) return `finalizer ${finalizer} stays, and its controller has a live leader but gives no reason`;
  const { builtIn, hosted } = attribution.entry?.controller ?? {};
  if (builtIn || hosted)
    return `finalizer ${finalizer} stays, and its controller, which needs no Pod here, gives no reason`;
  const { namespace } = object.metadata;
  const guess =
    namespace && namespaceState(graph, namespace) === 'terminating'
      ? 'its controller may have gone with this namespace, which would leave no trace'
      : 'nothing shows that its controller was removed';
  return `nothing in view serves finalizer ${finalizer}, and ${guess}`;
}
