import { weakest } from '../../graph/confidence.ts';
import { namespaceState } from '../../graph/contents.ts';
import { searchForController } from '../../graph/controller-proof.ts';
import { phrasesOf, spellsAny } from '../../graph/names.ts';
import { accountsOf } from '../../graph/rbac.ts';
import { helmReleaseOf } from '../../graph/signals.ts';
import { workloadsOf } from '../../graph/workloads.ts';
import { builtin } from '../../model/builtins.ts';
import { describeObject, describeRef, type Ref, refOf } from '../../model/ref.ts';
import type { Confidence, Evidence } from '../../model/report.ts';
import { ageOf } from '../case.ts';
import type { Verdict } from '../diagnosis.ts';
import { controllerEvidence, controllerRef, type FinalizerContext } from '../finalizer-context.ts';
import { describeSilence, type Health } from '../health.ts';
import { releaseAdvice } from '../leaks.ts';
import { confidenceDespite, describeSign } from '../signs-of-life.ts';
import { isComplaint } from '../symptoms.ts';
import { missingKind } from './dependency-missing.ts';

interface Absence {
  problem: string;
  confidence: Confidence;
  /** What it left behind shows that it ran here, and can run no more. Only another could take its place. */
  isDisabled?: boolean;
  culprit?: Ref;
  evidence: Evidence[];
}

const MOST_SIGNS = 3;

export function controllerGone(context: FinalizerContext): Verdict | undefined {
  const { graph, object, finalizer, attribution, hasLeader, symptoms } = context;
  // Someone is leading, so what is absent is a controller that we cannot see.
  const absence = hasLeader ? undefined : absenceIn(context);
  if (!absence) return undefined;
  const { problem, culprit, evidence } = absence;
  // A dump shows a part of the cluster, and nothing of who is connected to it.
  const isCluster = graph.snapshot.origin.source === 'cluster';
  const { signs, isComplete } = isCluster
    ? searchForController(graph, object, finalizer, attribution)
    : { signs: [], isComplete: false };
  const isUnopposed = isCluster && absence.isDisabled && !attribution.entry?.controller.hosted && signs.length === 0;
  // So is one that still complains of the object.
  if (!isUnopposed && symptoms.some(isComplaint)) return undefined;

  const proven = Boolean(isUnopposed && isComplete);
  const confidence = weakest(absence.confidence, proven ? 'certain' : 'likely', ...signs.map(confidenceDespite));
  const vetoes = signs.slice(0, MOST_SIGNS).map(describeSign);
  const isInDoubt = signs.some((sign) => confidenceDespite(sign) === 'possible');
  const deadLeases = attribution.leases.filter(({ live }) => !live);
  // Some controllers are deployed for an object that they need, and go when it does.
  const unmetNeed = missingKind(context)?.evidence ?? [];
  const reinstall = `Install ${attribution.entry?.project ?? 'the controller'} again, outside any terminating namespace, and it will finish the cleanup.`;
  const release = proven
    ? 'Or release the finalizer, and clean up by hand.'
    : 'Or, once you are sure that it runs nowhere else, release the finalizer.';
  return {
    cause: 'controller-gone',
    confidence,
    detail: problem,
    summarise: (what) =>
      `The controller of finalizer ${finalizer} on ${what} ${isInDoubt ? 'may be' : 'is'} gone: ${problem}`,
    objects: [object],
    culprit,
    finalizer,
    evidence: [
      ...vetoes,
      ...evidence,
      ...unmetNeed,
      ...controllerEvidence(context),
      ...deadLeases.map(describeSilence),
    ],
    advice: [{ summary: reinstall }, releaseAdvice(graph, object, finalizer, release, proven)],
  };
}

function absenceIn(context: FinalizerContext): Absence | undefined {
  const { health } = context;
  if (!health) return nothingFits(context);
  return health.state === 'gone' ? leftATrace(context, health) : leftACompanion(context, health);
}

function leftATrace(
  context: FinalizerContext,
  { problem, confidence, isDisabled }: Health & { state: 'gone' },
): Absence {
  const { attribution } = context;
  return {
    problem,
    confidence: weakest(confidence, attribution.confidence, attribution.trust ?? 'possible'),
    isDisabled,
    culprit: controllerRef(context),
    evidence: [],
  };
}

/** A name proves little, so the companion first gets its time to show that it is the controller after all. */
function leftACompanion(
  context: FinalizerContext,
  { controller: { workload, isCompanion } }: Health,
): Absence | undefined {
  const hasSpoken = context.symptoms.some(({ evidence }) => evidence.source === 'log');
  if (!workload || !isCompanion || hasSpoken || ageOf(context) < Math.max(1, context.stuckAfter)) return undefined;
  return {
    problem: `only ${describeObject(workload)} is left, which by its name does another job`,
    confidence: 'possible',
    evidence: [],
  };
}

/** That alone is not enough: something must say that the controller ran in this cluster. */
function nothingFits(context: FinalizerContext): Absence | undefined {
  const { graph, attribution } = context;
  const { entry, leases } = attribution;
  const { builtIn, hosted, workloads } = entry?.controller ?? {};
  if (builtIn || hosted || !graph.list(builtin.deployment, { whole: true }).trust) return undefined;
  const leftovers = [emptyRelease(context), leftoverBinding(context)].filter((evidence) => evidence !== undefined);
  const hints = [entry, leases[0], ...leftovers].filter(Boolean).length;
  if (hints === 0) return undefined;
  const text = 'no Deployment, StatefulSet or DaemonSet fits its controller by name, image, labels or rights';
  return {
    problem: 'no workload in the cluster fits it',
    confidence: weakest(hints > 1 || workloads ? 'likely' : 'possible', workloadsOf(graph).trust ?? 'possible'),
    evidence: [{ source: 'workload', text }, ...leftovers],
  };
}

function emptyRelease({ graph, attribution: { release } }: FinalizerContext): Evidence | undefined {
  if (!release || workloadsOf(graph).objects.some((workload) => helmReleaseOf(workload) === release)) return undefined;
  const home = namespaceState(graph, release.split('/')[0] ?? '');
  if (home !== 'absent' && home !== 'terminating') return undefined;
  return { source: 'helm', text: `the CRD came with Helm release ${release}, whose namespace is ${home}` };
}

/** An operator's Roles go with its namespace. A ClusterRoleBinding stays, if only the one for its metrics. */
function leftoverBinding({ graph, finalizer }: FinalizerContext): Evidence | undefined {
  return graph.memo(leftoverBinding, finalizer, () => {
    const phrases = phrasesOf(finalizer);
    const isLeftover = (account: Ref): boolean => account.name === 'default' || graph.find(account).state === 'absent';
    for (const binding of graph.list(builtin.clusterRoleBinding, { whole: true }).objects) {
      const { name, labels } = binding.metadata;
      if (labels?.['kubernetes.io/bootstrapping'] || !spellsAny(phrases, [name])) continue;
      const account = accountsOf(binding).find(isLeftover);
      if (!account) continue;
      const text = `${describeObject(binding)}, for ${describeRef(account)}, is named like the finalizer and is still there`;
      return { source: 'rbac', text, object: refOf(binding) };
    }
    return undefined;
  });
}
