// kubectl's --cascade, --grace-period and --wait, laid over the waves of a teardown.

import type { Graph } from '../../graph/graph.ts';
import { hasCleanup } from '../../graph/traits.ts';
import { detachSteps } from '../../impact/detach.ts';
import { blocksOwner, finalizersOf, isTerminating, type KubeObject, ownerUidsOf } from '../../model/object.ts';
import { describeKinds } from '../../model/ref.ts';
import type { DeleteStep, Step } from '../../model/step.ts';
import { leftBehind } from './left-behind.ts';
import { ancestorsOf, isOrphaning, type Member, type Scope } from './scope.ts';
import type { TeardownWave } from './steps.ts';

/** As in kubectl, `cascade` and `gracePeriod` bear on the objects that the user named, and on no others. */
export interface Manner {
  /** `orphan` keeps their dependents, and `foreground` keeps each of them until its dependents have gone. */
  cascade?: 'background' | 'foreground' | 'orphan';
  /** Seconds for a Pod to stop. A negative number leaves that to the Pod. 0 counts as 1, so that the node confirms. */
  gracePeriod?: number;
  /** False: the last wave is deleted, and not waited for. */
  wait?: boolean;
}

type Terms = Manner & { named?: ReadonlySet<string> };

/** The UIDs of the objects whose dependents the user wants to keep. */
export function orphanedBy({ cascade, named }: Terms): ReadonlySet<string> | undefined {
  return cascade === 'orphan' ? named : undefined;
}

export function inManner(
  graph: Graph,
  scope: Scope,
  planned: readonly TeardownWave[],
  terms: Terms,
): { waves: TeardownWave[]; warnings: string[] } {
  const { cascade, named, gracePeriod = -1, wait = true } = terms;
  const unsafe = cascade === 'foreground' ? unsafeInForeground(graph, scope) : new Set<string>();
  const overruled: KubeObject[] = [];
  const adapt = (step: Step): Step => {
    if (step.action !== 'delete' || !named?.has(step.object.metadata.uid)) return step;
    const timed = gracePeriod < 0 ? step : withGrace(step, Math.max(1, gracePeriod));
    if (isTerminating(step.object)) return timed;
    if (cascade === 'orphan') return { ...timed, propagation: 'Orphan' };
    if (cascade !== 'foreground' || step.propagation === 'Foreground') return timed;
    if (step.propagation !== 'Orphan' && !unsafe.has(step.object.metadata.uid))
      return { ...timed, propagation: 'Foreground' };
    overruled.push(step.object);
    return timed;
  };
  const waves = planned.map((wave) => ({ ...wave, steps: wave.steps.map(adapt) }));
  const last = waves.at(-1);
  const unawaited = wait || !last ? [] : last.steps.filter(({ action }) => action === 'delete' || action === 'wait');
  if (last && !wait) last.steps = last.steps.flatMap(withoutWait);

  const detaching = { steps: lateOrphans(graph, scope), needsFreshLook: false };
  const warnings = [
    overruled.length > 0 &&
      `--cascade=foreground is not used for ${describeKinds(overruled)}: it would delete dependents that a finalizer needs or keeps, or wait for one that is left behind. They go in order instead.`,
    unawaited.length > 0 &&
      `--wait=false skips the wait for the last wave only: ${describeKinds(unawaited.map(({ object }) => object))} may still be terminating at the end.`,
  ];
  return {
    waves: [detaching, ...waves].filter(({ steps }) => steps.length > 0),
    warnings: warnings.filter((warning) => warning !== false),
  };
}

/** A grace period that has begun can only be shortened. */
function withGrace(step: DeleteStep, gracePeriodSeconds: number): DeleteStep {
  const { object } = step;
  const isShorter = !isTerminating(object) || gracePeriodSeconds < (object.metadata.deletionGracePeriodSeconds ?? 0);
  return isShorter ? { ...step, gracePeriodSeconds } : step;
}

/**
 * In the foreground, the garbage collector takes a whole family at once, before any owner's finalizer has had its say.
 * It also waits for a blocking dependent that it will never take.
 */
function unsafeInForeground(graph: Graph, scope: Scope): Set<string> {
  const { members } = scope;
  const owners = ancestorsOf([...members.values()]);
  const hasSay = (member: Member): boolean =>
    isOrphaning(graph, member.object.metadata) || (owners.has(member) && hasCleanup(graph, member.object));
  const blocked = leftBehind(graph, scope).filter(({ dependent, owner }) => blocksOwner(dependent, owner.object));
  const deciding = [...[...members.values()].filter(hasSay), ...blocked.map(({ owner }) => owner)];
  return new Set([...deciding, ...ancestorsOf(deciding)].map(({ object }) => object.metadata.uid));
}

/** Once the whole wave is terminating nothing is left of it, and so the teardown ends. */
function withoutWait(step: Step): Step[] {
  if (step.action !== 'delete') return step.action === 'wait' ? [] : [step];
  return isTerminating(step.object) && step.gracePeriodSeconds === undefined ? [] : [{ ...step, linger: true }];
}

/** The server ignores a new policy for an owner that is in its grace period, so we take the references off ourselves. */
function lateOrphans(graph: Graph, { members, spared, orphaning }: Scope): Step[] {
  const isTooLate = (uid: string): boolean => {
    const owner = orphaning?.has(uid) ? members.get(uid)?.object : undefined;
    return owner !== undefined && isTerminating(owner) && !finalizersOf(owner).includes('orphan');
  };
  const reason = 'its owner was already being deleted';
  return spared.flatMap((object) => detachSteps(graph, object, ownerUidsOf(object).filter(isTooLate), reason));
}
