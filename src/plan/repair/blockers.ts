import type { Advice, Diagnosis } from '../../diagnose/diagnosis.ts';
import { namespaceState } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { type Located, located, lookUp } from '../../graph/locate.ts';
import { type AdmissionWebhook, backendOf, intercepts, webhooksOf } from '../../graph/webhooks.ts';
import { follow } from '../../impact/follow.ts';
import { runsDestructiveCleanup } from '../../impact/losses.ts';
import { groupBy } from '../../model/collections.ts';
import { isProtected, PROTECT_LABEL } from '../../model/conventions.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeRef, nameKey, type Ref } from '../../model/ref.ts';
import type { Repair } from '../../model/repair.ts';
import type { Step } from '../../model/step.ts';
import { listed } from '../../model/wording.ts';
import { cap } from './cap.ts';
import { unstickRelease } from './helm-release.ts';
import { rebind } from './rebind.ts';
import { scaleUp } from './scale-up.ts';
import type { Contribution, Records, Situation } from './situation.ts';
import { recoverNamespace } from './stranded.ts';

/** The steps that remove what a diagnosis blames. None of them touches a finalizer. */
export function removeBlocker(
  graph: Graph,
  diagnosis: Diagnosis,
  { repair, leaks }: Advice & { repair: Repair },
  situation: Situation,
): Contribution {
  const { records } = situation;
  switch (repair.type) {
    case 'scale-up':
      return unlessReleased(graph, diagnosis, situation, scaleUp(graph, repair.workload, records));
    case 'remove-webhook':
      return unlessProtected(removeWebhooks(graph, diagnosis, repair, leaks));
    case 'remove-api-service':
      return unlessProtected(
        lookUp(graph, repair.apiService).map((apiService) =>
          removal(apiService, 'its backend was uninstalled', ['whatever its backend stored is not cleaned up']),
        ),
      );
    case 'remove-finished-pod': {
      const reason = 'it has finished; the claim then goes, and its volume as the reclaim policy says';
      return unlessProtected(lookUp(graph, repair.pod).map((pod) => removal(pod, reason, leaks)));
    }
    case 'unblock-owner': {
      const reason = 'lets its owner go; every other finalizer still runs';
      const { ownerUid } = repair;
      return { steps: lookUp(graph, repair.dependent).map((it) => ({ action: 'unblock', ...it, ownerUid, reason })) };
    }
    case 'recover-namespace':
      return recoverNamespace(graph, repair.namespace);
    case 'restore':
      return unlessReleased(graph, diagnosis, situation, restore(graph, repair.missing, records, diagnosis.objects));
    case 'bind':
      return rebind(graph, diagnosis.objects[0], repair.volume);
    case 'cap':
      return cap(graph, diagnosis);
    case 'helm-release':
      return unstickRelease(graph, diagnosis, situation);
    // A release comes after every blocker. The rest are the work of `--keep` and `sweep`.
    case 'release':
    case 'keep':
    case 'remove-copies':
    case 'remove-orphans':
    case 'adopt':
      return {};
  }
}

/** The delete follows from what was read. If it lingers, the next diagnosis tells why. */
function removal(subject: Located, reason: string, leaks?: string[]): Step {
  return { action: 'delete', ...subject, ifUnchanged: true, linger: true, reason, leaks };
}

/**
 * The server names only the first webhook that fails, so every one in the object's way that has lost its backend goes
 * now, with the others of its configuration that call the same Service. A configuration stays while it has another.
 */
function removeWebhooks(
  graph: Graph,
  { objects: [victim], finalizer }: Diagnosis,
  blamed: Extract<Repair, { type: 'remove-webhook' }>,
  leaks?: string[],
): Step[] {
  const isInTheWay = (webhook: AdmissionWebhook): boolean =>
    (webhook.name === blamed.webhook && webhook.configuration.metadata.uid === blamed.configuration.uid) ||
    (webhook.definition.failurePolicy !== 'Ignore' &&
      !webhook.definition.matchConditions &&
      intercepts(graph, webhook, finalizer ? 'UPDATE' : 'DELETE', victim));
  return [...groupBy(webhooksOf(graph).webhooks, ({ configuration }) => configuration)].flatMap(
    ([object, webhooks]) => {
      const lost = webhooks
        .filter(isInTheWay)
        .flatMap(({ service }) =>
          service && backendOf(graph, service).state === 'uninstalled' ? describeRef(service) : [],
        );
      const dead = webhooks.filter(({ service }) => service && lost.includes(describeRef(service)));
      const reason = `its backend, ${listed([...new Set(lost)])}, was uninstalled`;
      return located(graph, object).flatMap((configuration): Step[] =>
        dead.length === webhooks.length
          ? [removal(configuration, reason, leaks)]
          : dead.map(({ name }) => ({ action: 'remove-webhook', ...configuration, webhook: name, reason, leaks })),
      );
    },
  );
}

/** Whoever names a finalizer wants its cleanup skipped. That is tried first only where it is not known to destroy. */
function unlessReleased(
  graph: Graph,
  { finalizer = '' }: Diagnosis,
  { options }: Situation,
  repair: Contribution,
): Contribution {
  if (!options.finalizers.includes(finalizer)) return repair;
  const { removals } = follow(graph, repair.steps ?? []);
  return [...removals.values()].some((removal) => runsDestructiveCleanup(graph, removal)) ? {} : repair;
}

function unlessProtected(steps: Step[]): Contribution {
  const reason = `labelled ${PROTECT_LABEL}=true`;
  return {
    steps: steps.filter(({ object }) => !isProtected(object)),
    spared: steps.flatMap(({ action, object }) => (isProtected(object) ? { action, object, reason } : [])),
  };
}

function restore(graph: Graph, missing: Ref, { removed }: Records, neededBy: KubeObject[]): Contribution {
  const copy = removed.get(nameKey(missing));
  if (!copy) return { warnings: [`The journal has no copy of ${describeRef(missing)} to bring back.`] };
  const { namespace } = copy.object.metadata;
  const home = namespace ? namespaceState(graph, namespace) : 'active';
  const reason =
    (!graph.resourceOf(copy.object) && 'its kind is no longer served') ||
    ((home === 'terminating' || home === 'absent') && `its namespace is ${home}`);
  if (reason) {
    return { spared: [{ action: 'recreate', object: copy.object, reason: `the journal has a copy, but ${reason}` }] };
  }
  return {
    steps: [{ action: 'recreate', ...copy, neededBy, reason: 'the cleanup needs it, and the journal has a copy' }],
    warnings: [
      `${describeRef(missing)} comes back as a new object, so its controller may provision anew. It stays after the cleanup: delete it again then.`,
    ],
  };
}
