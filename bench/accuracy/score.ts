import type { Diagnosis } from '../../src/diagnose/diagnosis.ts';
import { diagnoseTarget } from '../../src/diagnose/target.ts';
import type { Graph } from '../../src/graph/graph.ts';
import { stepsOf } from '../../src/model/step.ts';
import { assess } from '../../src/plan/gate.ts';
import { planRepair } from '../../src/plan/repair/plan.ts';
import { examine } from '../../src/plan/repair/scope.ts';
import { type Case, isInstalled } from './cases.ts';

export interface Score {
  grade: 'right' | 'unknown' | 'wrong';
  diagnosis?: Diagnosis;
  /** `fix --force` would release the finalizer. */
  releases: boolean;
}

const NO_RECORDS = { removed: new Map(), appliedReplicas: new Map() };
const NO_HISTORY = {
  changes: 0,
  tried: new Set<string>(),
  treated: new Map(),
  nudged: new Map(),
  quietFor: 0,
  isWaiting: false,
  isOverdue: false,
};

/** What `why --stuck-after 1ms` answers, and what `fix --force` plans. */
export function score(graph: Graph, subject: Case): Score {
  const diagnoses = diagnoseTarget(graph, subject.target, 1) ?? [];
  const targets = [examine(graph, subject.target) ?? []].flat();
  const { plan } = planRepair(graph, {
    targets,
    diagnoses: targets.flatMap((target) => target.diagnoses),
    options: { force: true, finalizers: [] },
    records: NO_RECORDS,
    history: NO_HISTORY,
  });
  const isRefused = assess(graph, plan, {}).refusals.length > 0;
  const [diagnosis] = diagnoses;
  return {
    grade: diagnosis && diagnoses.length === 1 ? gradeOf(subject, diagnosis) : 'wrong',
    diagnosis,
    releases: !isRefused && stepsOf(plan).some(({ action }) => action === 'release'),
  };
}

/** To point at another workload is wrong even in an `unknown`: it sends people to the wrong log. */
function gradeOf(subject: Case, { cause, culprit }: Diagnosis): Score['grade'] {
  const { kind, namespace, name } = subject.operator.controller;
  const namesIt = culprit?.kind === kind && culprit.namespace === namespace && culprit.name === name;
  const isSilent = cause === 'unknown' || cause === 'in-progress';
  const isRight = !isInstalled(subject)
    ? cause === 'controller-gone'
    : namesIt && (subject.state === 'scaled-to-zero' ? cause === 'controller-down' : isSilent);
  if (isRight) return 'right';
  return cause === 'unknown' && (!culprit || namesIt) ? 'unknown' : 'wrong';
}
