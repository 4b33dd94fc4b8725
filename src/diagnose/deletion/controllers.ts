// The deletes that a controller makes for a reason other than an owner: a scale-down, a reclaim and a prune.
import { matchesName } from '../../catalogue/lookup.ts';
import { weakest } from '../../graph/confidence.ts';
import { namesIn } from '../../graph/returns/declared.ts';
import { builtin } from '../../model/builtins.ts';
import type { RequestRecord } from '../../model/deletion.ts';
import { MINUTE, SECOND } from '../../model/duration.ts';
import { beginningAt, isBy, isByProgram, isRemoval, isSameName, type Step } from './requests.ts';
import { isOf, type Pruner, type Sought, workloadsBehind } from './sought.ts';

const controller = (name: string): string => `system:serviceaccount:kube-system:${name}-controller`;
const SCALERS = [
  { user: controller('replicaset'), kinds: [builtin.deployment, builtin.replicaSet] },
  { user: controller('statefulset'), kinds: [builtin.statefulSet] },
  { user: controller('daemon-set'), kinds: [builtin.daemonSet] },
];
/** Kubernetes' own reclaimer, and the name that external ones have by convention. */
const RECLAIMER = /persistent-volume-binder|provisioner/;

/** A controller acts at once, but a rollout takes its Pods one by one, and a claim waits for its Pod. */
const WITHIN = { prompt: 5 * SECOND, untied: 2 * MINUTE, rollout: 10 * MINUTE, prune: 30 * MINUTE };

/** The request that made a controller send this one. `earlier` are the records up to it. */
export function reasonFor(earlier: RequestRecord[], request: RequestRecord, sought: Sought): Step | undefined {
  if (!isByProgram(request)) return undefined;
  if (isOf(request.object, builtin.volume) && programsOf(request).some((name) => RECLAIMER.test(name)))
    return claimDeletion(earlier, request);
  const pruners = prunersBehind(request, sought);
  return pruners.length > 0 ? deployerDeletion(earlier, request, pruners) : workloadEdit(earlier, request, sought);
}

/** The kinds for whose objects the sender works. */
export function prunersBehind(request: RequestRecord, { pruners = [] }: Sought): Pruner[] {
  return pruners.filter(({ programs }) =>
    programsOf(request).some((name) => programs.some((pattern) => matchesName(pattern, name))),
  );
}

function programsOf({ user, userAgent = '' }: RequestRecord): string[] {
  const words = userAgent.split('/');
  return [user.split(':').at(-1), words[0], words.at(-1)].filter((name) => name !== undefined);
}

/** No record says what an edit changed, so only its time ties it to the Pod. */
function workloadEdit(earlier: RequestRecord[], request: RequestRecord, sought: Sought): Step | undefined {
  const { kinds = [] } = SCALERS.find(({ user }) => isBy(request, user)) ?? {};
  const workloads = workloadsBehind(sought).filter((it) => kinds.some((kind) => isOf(it, kind)));
  const edits = earlier.filter(
    (it) =>
      it.isEdit &&
      it.at > request.at - WITHIN.rollout &&
      !isBy(it, controller('deployment')) &&
      workloads.some((workload) => isSameName(workload, it.object)),
  );
  const prompt = edits.filter(({ at }) => at > request.at - WITHIN.prompt);
  const suspects = prompt.length > 0 ? prompt : edits;
  const last = suspects.at(-1);
  if (!last) return undefined;
  const rivals = suspects.filter(({ user }) => user !== last.user);
  const confidence = prompt.length > 0 && rivals.length === 0 ? 'likely' : 'possible';
  return { request: last, rivals, confidence, guessedBy: 'time' };
}

function claimDeletion(earlier: RequestRecord[], { claim, object, at }: RequestRecord): Step | undefined {
  const deletes = earlier.filter((it) => isRemoval(it) && isOf(it.object, builtin.claim));
  // A provisioned volume is named after its claim's UID.
  const uid = claim?.uid ?? /^pvc-([0-9a-f-]{36})$/.exec(object.name ?? '')?.[1];
  const mayBeIts = ({ object: other }: RequestRecord): boolean => !uid || (other.uid ?? uid) === uid;
  const tied = deletes.filter(mayBeIts).findLast(({ object: other }) => {
    if (!claim) return other.uid !== undefined && other.uid === uid;
    return other.namespace === claim.namespace && (other.name ?? claim.name) === claim.name;
  });
  if (tied) return beginningAt(earlier, tied);
  return claim ? undefined : latestOf(earlier, deletes.filter(mayBeIts), at);
}

/** With no deletion of a deployer on record, it was a change of the source, and the log cannot say whose. */
function deployerDeletion(earlier: RequestRecord[], request: RequestRecord, pruners: Pruner[]): Step | undefined {
  const deletesOf = (pruner: Pruner): RequestRecord[] =>
    earlier.filter((it) => isRemoval(it) && isOf(it.object, pruner) && it.at > request.at - WITHIN.prune);
  const deployers = pruners.flatMap((pruner) =>
    namesIn(request.marks ?? {}, pruner.entry).map((name) => ({ ...name, pruner })),
  );
  if (deployers.length === 0) return latestOf(earlier, pruners.flatMap(deletesOf), request.at);
  const [tied] = deployers.flatMap(
    ({ pruner, namespace, name }) =>
      deletesOf(pruner).findLast(
        ({ object }) => (object.name ?? name) === name && (namespace ?? object.namespace) === object.namespace,
      ) ?? [],
  );
  const choice = tied && beginningAt(earlier, tied);
  return choice && { ...choice, confidence: weakest(choice.confidence, 'likely') };
}

function latestOf(earlier: RequestRecord[], deletes: RequestRecord[], at: number): Step | undefined {
  const suspects = deletes.filter((it) => it.at > at - WITHIN.untied).sort((a, b) => a.at - b.at);
  const last = suspects.at(-1);
  const choice = last && beginningAt(earlier, last);
  const rivals = suspects.filter(({ user }) => user !== choice?.request.user);
  return choice && { ...choice, rivals, confidence: 'possible', guessedBy: 'time' };
}
