import { type Attribution, attribute, PLAUSIBLE } from '../graph/controllers.ts';
import type { Graph } from '../graph/graph.ts';
import { isTellingManager } from '../graph/names.ts';
import { isTerminating, type KubeObject } from '../model/object.ts';
import { type Ref, refOf } from '../model/ref.ts';
import type { Evidence } from '../model/report.ts';
import type { Case } from './case.ts';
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
  /** Something renews the controller's Lease, though perhaps from outside the cluster. */
  hasLeader: boolean;
  /** Empty for an object whose deletion has not begun. */
  symptoms: Symptom[];
}

const MOST_CONTROLLERS = 3;

export function finalizerContextOf(subject: Case, finalizer: string): FinalizerContext {
  const { graph, object } = subject;
  const attribution = attribute(graph, object, finalizer);
  const healths = graph.memo(attribution, 'health', () =>
    healthOf(graph, attribution).filter((health) => !isMereNamesake(graph, attribution, health)),
  );
  const pods = healths
    .slice(0, MOST_CONTROLLERS)
    .flatMap((health): KubeObject[] => (health.state === 'running' ? health.pods : []));
  const symptoms = isTerminating(object) ? symptomsOf(subject, finalizer, pods) : [];
  // Among equally likely controllers, the one whose log speaks of the object is the one.
  const speaker = symptoms.find(({ evidence }) => evidence.source === 'log')?.evidence.object?.uid;
  const health =
    healths.find((each) => each.state === 'running' && each.pods.some((pod) => pod.metadata.uid === speaker)) ??
    healths[0];
  return {
    ...subject,
    finalizer,
    attribution,
    health,
    hasLeader: attribution.leases.some(({ live }) => live),
    symptoms,
  };
}

/** A workload that shares a word with the finalizer, has no rights, and does not miss them. */
function isMereNamesake(graph: Graph, { trust }: Attribution, health: Health): boolean {
  const { grants, score } = health.controller;
  if (!trust || grants.length > 0 || score >= PLAUSIBLE) return false;
  return denialIn(graph, 'pods' in health ? health.pods : []) === undefined;
}

export function controllerRef({ health }: FinalizerContext): Ref | undefined {
  const { workload, account } = health?.controller ?? {};
  return workload ? refOf(workload) : account;
}

/** The controller's state, then why it is thought to be the controller. */
export function controllerEvidence({ health, attribution: { entry, manager, leases } }: FinalizerContext): Evidence[] {
  const signals = (health?.controller.signals ?? []).map(({ weight: _, ...evidence }) => evidence);
  const evidence: Evidence[] = [...(health?.evidence ?? []), ...signals];
  if (!health || health.state === 'gone')
    evidence.push(
      ...leases.filter(({ live }) => live).map((leadership) => describeSign({ type: 'lease', leadership })),
    );
  if (!health && entry?.controller.description)
    evidence.push({ source: 'catalogue', text: `served by ${entry.controller.description}` });
  if (isTellingManager(manager) && !signals.some(({ source }) => source === 'managed-fields')) {
    evidence.push({ source: 'managed-fields', text: `the finalizer was added by field manager "${manager}"` });
  }
  return evidence;
}
