import { namespaceState } from '../../graph/contents.ts';
import { formatDuration } from '../../model/duration.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import { kubectl } from '../advice.ts';
import { ageOf, DEFAULT_STUCK_AFTER } from '../case.ts';
import type { Verdict } from '../diagnosis.ts';
import { controllerEvidence, controllerRef, type FinalizerContext } from '../finalizer-context.ts';
import { releaseAdvice } from '../leaks.ts';
import { inProgress, unexplained } from '../progress.ts';

/** A controller that ignores the finalizer still logs that it reconciles. */
const CLEANING = /delet|clean|wait|drain|remov|progress|terminat|destroy|detach|tear|uninstall|deprovision|finaliz/i;

/** The controller has lately said something about the object that is not a complaint. */
export function visiblyWorking(context: FinalizerContext): Verdict | undefined {
  const { graph, finalizer, symptoms, stuckAfter } = context;
  const isRecent = (time = 0): boolean =>
    time >= context.since && graph.now - time < Math.max(stuckAfter, DEFAULT_STUCK_AFTER);
  const latest = symptoms.find(
    ({ messageClass, time, message }) => messageClass === 'activity' && isRecent(time) && CLEANING.test(message),
  );
  if (!latest) return undefined;
  const when = latest.time ? `${formatDuration(graph.now - latest.time)} ago, ` : '';
  const evidence = [{ ...latest.evidence, text: when + latest.evidence.text }, ...controllerEvidence(context)];
  return inProgress(context, `the controller of finalizer ${finalizer} is at work`, evidence, finalizer);
}

/** What is left to say when no evidence names a cause. */
export function silentController(context: FinalizerContext): Verdict {
  const { graph, object, finalizer, health, hasLeader, attribution } = context;
  const { builtIn, hosted } = attribution.entry?.controller ?? {};
  const controller = health?.controller.workload && controllerRef(context);
  const evidence = controllerEvidence(context);
  if ((health?.state === 'running' || hasLeader || builtIn || hosted) && ageOf(context) < context.stuckAfter) {
    return {
      ...inProgress(context, `the controller of finalizer ${finalizer} has yet to finish`, evidence, finalizer),
      confidence: 'possible',
    };
  }
  const pod = health?.state === 'running' ? health.pods[0] : undefined;
  const advice = [
    pod
      ? {
          summary: 'Read its log. A newer version may no longer know this finalizer.',
          argv: kubectl(graph, 'logs', refOf(pod), '--all-containers', '--tail=200'),
        }
      : {
          summary: 'Find out what added the finalizer. It may run outside the cluster.',
          argv: kubectl(graph, 'get', refOf(object), '-o', 'yaml', '--show-managed-fields'),
        },
    releaseAdvice(graph, object, finalizer, 'If nothing will ever remove it, release the finalizer.'),
  ];
  return { ...unexplained(context, silenceOf(context), evidence, advice, finalizer), culprit: controller };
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
