import { nameKey } from '../graph/references.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { uniqueBy } from '../model/collections.ts';
import { finalizersOf, isTerminating, type KubeObject, ownersOf } from '../model/object.ts';
import { groupKindOf, groupOf, type Ref, refOf } from '../model/ref.ts';
import type { Resource } from '../model/resource.ts';
import type { Plan, RecreateStep, Spared } from '../model/step.ts';
import { isBuiltInGroup } from '../snapshot/kinds.ts';
import { inLayers, type Precedence } from './layers.ts';
import { isFinishedJob, isHalfRevived } from './revive.ts';
import { describeObjects } from './summary.ts';

export interface Removed extends Pick<RecreateStep, 'resource' | 'object' | 'location'> {
  /** What bears the name now, if that could be read. */
  live?: KubeObject;
}

export interface RestorePlan {
  plan: Plan;
  warnings: string[];
  /** Some object cannot be brought back yet. */
  blocked: boolean;
}

const { namespace, crd, pod, deployment, replicaSet, statefulSet, daemonSet, job, cronJob } = builtin;

/** What holds or defines others comes first. A controller starts once its objects are back, or it would make new ones. */
const STAGES: [stage: number, kinds: Resource[]][] = [
  [0, [namespace, crd]],
  [2, [pod, deployment, replicaSet, statefulSet, daemonSet, job, cronJob]],
  // Until their backends run or their usage is counted, these refuse the creation of others.
  [3, [builtin.apiService, builtin.validatingWebhook, builtin.mutatingWebhook]],
  [3, [builtin.admissionPolicyBinding, builtin.resourceQuota]],
];
const ORDINARY_STAGE = 1;

/** `lostNamespaces` are gone, and not among what was removed. */
export function planRestore(
  removed: readonly Removed[],
  refersTo: (object: KubeObject) => Ref[],
  lostNamespaces: ReadonlySet<string> = new Set(),
): RestorePlan {
  const steps: RecreateStep[] = [];
  const spared: Spared[] = [];
  // Of several objects that bore one name during the run, the first is the user's; the rest are a controller's retries.
  const originals = uniqueBy(removed, ({ object }) => nameKey(refOf(object)));
  const uids = new Set(originals.map(({ object }) => object.metadata.uid));
  const isHomeless = ({ object, live }: Removed): boolean =>
    !live && lostNamespaces.has(object.metadata.namespace ?? '');
  for (const entry of originals) {
    const { resource, object, location, live } = entry;
    const reason = isHomeless(entry)
      ? 'its namespace is gone, and is not in this run; create the namespace, and restore again'
      : (obstacle(object, live) ?? (isRemade(object, uids) ? 'its owner makes a new one' : undefined));
    if (reason) spared.push({ action: 'recreate', object, reason });
    else steps.push({ action: 'recreate', resource, object, location });
  }
  const { layers } = inLayers(steps, precedences(steps, refersTo), stageOf);
  return {
    plan: { waves: layers, spared },
    warnings: caveats(steps.map(({ object }) => object)),
    blocked: originals.some((entry) => isHomeless(entry) || (entry.live && isTerminating(entry.live))),
  };
}

function obstacle(saved: KubeObject, live: KubeObject | undefined): string | undefined {
  if (!live) return undefined;
  const isSame = live.metadata.uid === saved.metadata.uid;
  if (isTerminating(live)) {
    return isSame
      ? 'still being deleted; `unmoor fix --keep` rescues an object in that state'
      : 'the name belongs to an object that is still being deleted; restore again when it is gone';
  }
  if (isSame) return 'never removed';
  return isHalfRevived(live) ? undefined : 'an object of this name exists, and is not overwritten';
}

/** Kubernetes' controllers make these anew under other names, and would delete a restored one as surplus. */
function isRemade(object: KubeObject, uidsOfRun: ReadonlySet<string>): boolean {
  const controller = ownersOf(object).find((owner) => owner.controller && uidsOfRun.has(owner.uid));
  if (!controller || !isBuiltInGroup(groupOf(controller.apiVersion))) return false;
  return isKind(object, pod) || groupKindOf(object) === 'EndpointSlice.discovery.k8s.io';
}

/** Owners come before references, so that in a cycle it is a reference that gives way. */
function precedences(steps: RecreateStep[], refersTo: (object: KubeObject) => Ref[]): Precedence<RecreateStep>[] {
  const byName = new Map(steps.map((step) => [nameKey(refOf(step.object)), step]));
  const after = (second: RecreateStep, refs: Ref[]): Precedence<RecreateStep>[] =>
    refs.flatMap((ref) => {
      const first = byName.get(nameKey(ref)) ?? byName.get(nameKey({ ...ref, namespace: undefined }));
      return first ? { first, second } : [];
    });
  const owners = ({ object }: RecreateStep): Ref[] =>
    ownersOf(object).map((owner) => ({ ...owner, namespace: object.metadata.namespace }));
  // Namespaces and CRDs wait for nothing, or their contents would overtake them.
  const movable = steps.filter((step) => stageOf(step) > 0);
  return [
    ...movable.flatMap((step) => after(step, owners(step))),
    ...movable.flatMap((step) => after(step, refersTo(step.object))),
  ];
}

function stageOf({ object }: RecreateStep): number {
  return STAGES.find(([, kinds]) => kinds.some((kind) => isKind(object, kind)))?.[0] ?? ORDINARY_STAGE;
}

function caveats(objects: KubeObject[]): string[] {
  const about = (applies: (object: KubeObject) => boolean, caveat: string): string[] => {
    const some = objects.filter(applies);
    return some.length > 0 ? [`${describeObjects(some)}: ${caveat}`] : [];
  };
  const isStorage = (object: KubeObject): boolean => isKind(object, builtin.claim) || isKind(object, builtin.volume);
  if (objects.length === 0) return [];
  return [
    'Controllers take restored objects for new ones, and may provision anew.',
    "The journal cannot bring back UIDs, volumes' data, or cloud resources that a cleanup removed.",
    ...about(
      isStorage,
      'only the record comes back. A volume that was retained binds again once its claimRef is cleared.',
    ),
    ...about(isFinishedJob, 'finished before, so restored as suspended and not run again.'),
    ...about((object) => isKind(object, pod), 'the containers start again, even those that had finished.'),
    ...about(
      (object) => isTerminating(object) && finalizersOf(object).length > 0,
      'restored alive, with the finalizers that held the deletion. Without their controller, the next deletion sticks too.',
    ),
  ];
}
