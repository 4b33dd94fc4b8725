import { managerOf } from '../graph/clues.ts';
import { type Attribution, attribute } from '../graph/controllers.ts';
import type { Graph } from '../graph/graph.ts';
import { isTellingManager } from '../graph/names.ts';
import { subjectOf } from '../graph/signals.ts';
import { isTerminating, type KubeObject } from '../model/object.ts';
import type { Ref } from '../model/ref.ts';
import type { Evidence } from '../model/report.ts';
import { ageOf, type Case } from './case.ts';
import type { Verdict } from './diagnosis.ts';
import { evidenceAbout } from './evidence.ts';
import { type Health, healthOf } from './health.ts';
import { denialIn } from './logs.ts';
import { describeSign } from './signs-of-life.ts';
import { type Symptom, symptomsOf } from './symptoms.ts';

/** All that the rules about controllers need to know of one finalizer on one object. */
export interface FinalizerContext extends Case {
  finalizer: string;
  attribution: Attribution;
  /** Of the controller, if one was found. */
  health?: Health;
  /** The others that may be the controller instead. Empty once one of them has spoken of the object. */
  alternatives: Health[];
  /** Something renews the controller's Lease, though perhaps from outside the cluster. */
  hasLeader: boolean;
  /** Empty for an object whose deletion has not begun. */
  symptoms: Symptom[];
}

const MOST_CONTROLLERS = 3;

export function finalizerContextOf(subject: Case, finalizer: string): FinalizerContext {
  const { graph, object, stuckAfter } = subject;
  const attribution = attribute(graph, object, finalizer);
  const healths = graph.memo(attribution, 'health', () => contendersOf(graph, attribution));
  const running = healths.flatMap((each) => (each.state === 'running' ? each : [])).slice(0, MOST_CONTROLLERS);
  const pods = running.flatMap((each): KubeObject[] => each.pods);
  const symptoms = isTerminating(object) ? symptomsOf(subject, finalizer, pods) : [];
  // Among likely controllers, the one whose log speaks of the object is the one.
  const voice = symptoms.find(({ evidence }) => evidence.source === 'log')?.evidence.object?.uid;
  const speaker = running.find((each) => each.pods.some((pod) => pod.metadata.uid === voice));
  // A name proves little, so one that runs first gets its time to show that it is the controller after all.
  const isEarly = healths[0]?.state === 'gone' && ageOf(subject) < Math.max(1, stuckAfter);
  const health = speaker ?? (isEarly ? running[0] : undefined) ?? healths[0];
  return {
    ...subject,
    finalizer,
    attribution,
    health,
    alternatives: speaker ? [] : healths.filter((each) => each !== health),
    hasLeader: attribution.leases.some(({ live }) => live),
    symptoms,
  };
}

/** The best candidates and then their rivals. A namesake comes before all, once it has logged that it misses its rights. */
function contendersOf(graph: Graph, { controllers, rivals, namesakes }: Attribution): Health[] {
  const isSettled = controllers.some(({ workload, likeness }) => workload && likeness > 0);
  const denied = healthOf(graph, isSettled ? [] : namesakes.slice(0, MOST_CONTROLLERS)).filter(
    (health) => 'pods' in health && denialIn(graph, health.pods) !== undefined,
  );
  return [...denied, ...healthOf(graph, controllers), ...healthOf(graph, rivals)];
}

/** Whom to blame. Nobody while another fits as well, and what sets them apart is only that one runs. */
export function controllerRef({ health, alternatives }: FinalizerContext): Ref | undefined {
  if (!health) return undefined;
  const { controller, state } = health;
  const isTied = alternatives.some((other) => other.controller.score === controller.score);
  return state === 'running' && isTied ? undefined : subjectOf(controller);
}

/** The controller's state, why it is thought to be the controller, and the state of each that may be instead. */
export function controllerEvidence(context: FinalizerContext): Evidence[] {
  const { object, finalizer, health, alternatives, attribution } = context;
  const { entry, leases } = attribution;
  const signals = (health?.controller.signals ?? []).map(({ weight: _, ...evidence }) => evidence);
  const evidence: Evidence[] = [...(health?.evidence ?? []), ...alternatives.map(describeAlternative), ...signals];
  if (!health || health.state === 'gone')
    evidence.push(
      ...leases.filter(({ live }) => live).map((leadership) => describeSign({ type: 'lease', leadership })),
    );
  if (!health && entry?.controller.description)
    evidence.push({ source: 'catalogue', text: `served by ${entry.controller.description}` });
  const manager = managerOf(object, finalizer);
  if (isTellingManager(manager) && !signals.some(({ source }) => source === 'managed-fields')) {
    evidence.push({ source: 'managed-fields', text: `the finalizer was added by field manager "${manager}"` });
  }
  return evidence;
}

/** A verdict on the context's finalizer. What is known of its controller follows the rule's own evidence. */
export function onFinalizer(context: FinalizerContext, verdict: Omit<Verdict, 'objects' | 'finalizer'>): Verdict {
  const evidence = [...verdict.evidence, ...controllerEvidence(context)];
  return { ...verdict, objects: [context.object], finalizer: context.finalizer, evidence };
}

function describeAlternative(health: Health): Evidence {
  const state =
    'problem' in health ? health.problem : health.state === 'running' ? 'it is running' : 'its Pods cannot be read';
  return evidenceAbout(subjectOf(health.controller), `may serve it instead: ${state}`, 'workload');
}
