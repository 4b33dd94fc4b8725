import { weakest } from '../../graph/confidence.ts';
import { searchForController } from '../../graph/controller-proof.ts';
import { isReturning, type Leftover, leftoversOf, showUninstall } from '../../graph/leftovers.ts';
import { isSameName, isTellingManager } from '../../graph/names.ts';
import { workloadsOf } from '../../graph/workloads.ts';
import { builtin } from '../../model/builtins.ts';
import { describeObject, describeRef, refOf } from '../../model/ref.ts';
import type { Confidence, Evidence } from '../../model/report.ts';
import type { Verdict } from '../diagnosis.ts';
import { evidenceAbout } from '../evidence.ts';
import { controllerRef, type FinalizerContext, onFinalizer } from '../finalizer-context.ts';
import { describeSilence } from '../health.ts';
import { releaseAdvice } from '../leaks.ts';
import { confidenceDespite, describeSign } from '../signs-of-life.ts';
import { saysItWaits } from '../symptom.ts';
import { isComplaint } from '../symptoms.ts';
import { missingKind } from './dependency-missing.ts';

interface Absence {
  problem: string;
  confidence: Confidence;
  /** What it left behind shows that it ran here, and can run no more. Only another could take its place. */
  isDisabled: boolean;
  evidence: Evidence[];
}

const MOST_SIGNS = 3;

export function controllerGone(context: FinalizerContext): Verdict | undefined {
  const { graph, object, finalizer, attribution, hasLeader, symptoms } = context;
  // Someone is leading, so what is absent is a controller that we cannot see.
  const absence = hasLeader ? undefined : absenceIn(context);
  if (!absence || isTraceOfAnother(context)) return undefined;
  const { problem, evidence } = absence;
  // A dump shows a part of the cluster, and nothing of who is connected to it.
  const isCluster = !graph.isDump;
  const { signs, isComplete } = isCluster
    ? searchForController(graph, object, finalizer, attribution)
    : { signs: [], isComplete: false };
  const isUnopposed = isCluster && absence.isDisabled && !attribution.entry?.controller.hosted && signs.length === 0;
  // So is one that still complains of the object.
  if (!isUnopposed && symptoms.some((it) => isComplaint(it) || saysItWaits(it, graph.now))) return undefined;

  const proven = Boolean(isUnopposed && isComplete);
  const confidence = weakest(absence.confidence, proven ? 'certain' : 'likely', ...signs.map(confidenceDespite));
  const vetoes = signs.slice(0, MOST_SIGNS).map(describeSign);
  const isInDoubt = signs.some((sign) => confidenceDespite(sign) === 'possible');
  // Some controllers are deployed for an object that they need, and go when it does.
  const unmetNeed = missingKind(context)?.evidence ?? [];
  // A project may be only the framework that the controller is written with.
  const { project, controller } = attribution.entry ?? {};
  const reinstall = `Install ${(controller?.workloads && project) || 'the controller'} again, outside any terminating namespace, and it will finish the cleanup.`;
  const release = proven
    ? 'Or release the finalizer, and clean up by hand.'
    : 'Or, once you are sure that it runs nowhere else, release the finalizer.';
  return onFinalizer(context, {
    cause: 'controller-gone',
    confidence,
    detail: problem,
    summarise: (what) =>
      `The controller of finalizer ${finalizer} on ${what} ${isInDoubt ? 'may be' : 'is'} gone: ${problem}`,
    culprit: controllerRef(context),
    evidence: [...vetoes, ...evidence, ...unmetNeed],
    advice: [{ summary: reinstall }, releaseAdvice(graph, object, finalizer, release, proven)],
  });
}

/** The operator that has gone wrote to this object under its own name, and another program added the finalizer. */
function isTraceOfAnother({ object, attribution: { manager, isNative }, health }: FinalizerContext): boolean {
  if (!health || !manager || isNative || health.controller.isNamed || health.controller.likeness > 0) return false;
  const { name } = health.controller.account;
  return (object.metadata.managedFields ?? []).some(
    ({ manager: other = manager }) => other !== manager && isTellingManager(other) && isSameName(other, name),
  );
}

function absenceIn({ graph, finalizer, health, attribution }: FinalizerContext): Absence | undefined {
  if (health && health.state !== 'gone') return undefined;
  const { builtIn, hosted, workloads } = attribution.entry?.controller ?? {};
  if (!health && (builtIn || hosted || !graph.list(builtin.deployment, { whole: true }).trust)) return undefined;
  // A binding that has outlived its account says enough, and spares the reads.
  const leftovers = health?.isDisabled ? [] : leftoversOf(graph, finalizer, attribution);
  const isDisabled = Boolean(health?.isDisabled) || showUninstall(leftovers);
  const evidence = leftovers.flatMap(describeLeftover);
  // A Lease that only shares a word with the finalizer may be that of another program.
  const isMereLease = health?.controller.grants.length === 0 && !leftovers.some(({ type }) => type === 'vacancy');
  const atMost = isReturning(leftovers) || (isMereLease && !isDisabled) ? 'possible' : 'certain';
  if (health) {
    const confidence = weakest(atMost, health.confidence, attribution.confidence, attribution.trust ?? 'possible');
    return { problem: health.problem, confidence, isDisabled, evidence };
  }
  // That nothing fits is not enough: something must say that there was a controller.
  if (leftovers.length === 0) return undefined;
  const text = 'no Deployment, StatefulSet or DaemonSet fits its controller by name, image, labels or rights';
  const byLeftovers = leftovers.length > 1 || workloads ? 'likely' : 'possible';
  return {
    problem: 'no workload in the cluster fits it',
    confidence: weakest(atMost, byLeftovers, workloadsOf(graph).trust ?? 'possible'),
    isDisabled,
    evidence: [{ source: 'workload', text }, ...evidence],
  };
}

/** The catalogue and the field manager are named with the controller's other evidence. */
function describeLeftover(leftover: Leftover): Evidence | [] {
  switch (leftover.type) {
    case 'entry':
    case 'manager':
      return [];
    case 'lease':
    case 'resignation':
      return describeSilence(leftover.leadership);
    case 'vacancy': {
      const { name, trace } = leftover;
      const missing = `a Pod of ${name}, and no such workload exists`;
      return trace.kind === 'Lease'
        ? evidenceAbout(trace, `ran out in the hands of ${missing}`, 'lease')
        : evidenceAbout(trace, `selects ${missing}`, 'workload');
    }
    case 'release':
      return {
        source: 'helm',
        text: `the CRD came with Helm release ${leftover.release}, of which nothing else is left`,
      };
    case 'record': {
      const { record, status } = leftover;
      const text = `Helm release ${record.metadata.namespace}/${record.metadata.labels?.name} is ${status}, and has no workload`;
      return { source: 'helm', text, object: refOf(record) };
    }
    case 'binding': {
      const { binding, account } = leftover;
      const text = `${describeObject(binding)}, for ${describeRef(account)}, is named like the finalizer and is still there`;
      return { source: 'rbac', text, object: refOf(binding) };
    }
  }
}
