// The least change after which Helm accepts a release again.
import type { HookRun } from '../../diagnose/helm/hooks.ts';
import type { ReleaseState } from '../../diagnose/helm/state.ts';
import type { Graph } from '../../graph/graph.ts';
import { standingOf } from '../../graph/helm.ts';
import { located } from '../../graph/locate.ts';
import { isContainer } from '../../graph/traits.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { isProtected, PROTECT_LABEL } from '../../model/conventions.ts';
import type { Fields } from '../../model/fields.ts';
import {
  ADOPTED_ANNOTATION,
  isHelmRecord,
  isImportable,
  MANAGED_BY_LABEL,
  RELEASE_NAME,
  RELEASE_NAMESPACE,
  type ReleaseName,
  recordLabelsOf,
  releaseMarkedOn,
  UNINSTALL_ANNOTATION,
} from '../../model/helm.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeKinds, describeRef, hasSameName, namespacedName } from '../../model/ref.ts';
import type { Spared, Step } from '../../model/step.ts';

export interface ReleaseRepair {
  waves: Step[][];
  spared: Spared[];
  warnings: string[];
}

/** What `helm history` shows for the revision, and how `restore` knows that Helm has not written it since. */
export const MARKED_FAILED = 'Marked as failed by unmoor, after Helm had stopped';

/** The revision as Helm itself leaves it when it is interrupted. */
export function asFailed(revision: Fields): Fields {
  return { ...revision, info: { ...(revision.info as Fields), status: 'failed', description: MARKED_FAILED } };
}

/**
 * `failed` is the record's new content, if an operation is to be ended. The record comes first: if it has changed,
 * Helm is alive, and its hooks must stay.
 */
export function planUnsticking(graph: Graph, state: ReleaseState, failed?: string, force = false): ReleaseRepair {
  const { record, operation, inTheWay } = state;
  const patch = {
    metadata: { labels: { status: 'failed' }, annotations: { [UNINSTALL_ANNOTATION]: null } },
    data: { release: failed },
  };
  const purpose = `mark revision ${recordLabelsOf(record).revision} as failed`;
  const reason = `the ${operation} is dead`;
  const marks = (failed ? located(graph, record) : []).map(
    (subject): Step => ({ action: 'patch', ...subject, patch, purpose, reason, ifUnchanged: true }),
  );
  const hooks = inTheWay.flatMap(({ object, ...run }) =>
    object ? [{ ...run, object, objection: whyStay(object, run, force) }] : [],
  );
  const deletes = hooks.flatMap(({ object, state: hookState, objection }) =>
    (objection ? [] : located(graph, object)).map(
      (subject): Step => ({
        action: 'delete',
        ...subject,
        reason: 'Helm must make this hook again, and does not clear its name',
        leaks: hookState === 'running' ? ['whatever the hook is doing is cut short'] : undefined,
      }),
    ),
  );
  return {
    waves: [marks, deletes],
    spared: hooks.flatMap(({ object, objection }) =>
      objection ? { action: 'delete', object, reason: objection } : [],
    ),
    warnings: failed ? caveatsOf(graph, state) : [],
  };
}

function whyStay(hook: KubeObject, { state }: Pick<HookRun, 'state'>, force: boolean): string | undefined {
  if (isProtected(hook)) return `labelled ${PROTECT_LABEL}=true`;
  if (isContainer(hook) || isKind(hook, builtin.claim, builtin.volume)) return 'it may hold data; delete it by name';
  return state === 'running' && !force
    ? 'this hook is still running; fix --helm-release with --force deletes it'
    : undefined;
}

function caveatsOf(graph: Graph, { revision, operation, hook, inTheWay }: ReleaseState): string[] {
  const removed = operation === 'uninstall' && revision?.objects.some((ref) => graph.find(ref).state === 'absent');
  const next =
    operation === 'install'
      ? 'Go on with helm upgrade --install, which runs no install hook. To run those, uninstall first.'
      : 'The objects stay as Helm left them. Go on with helm upgrade, rollback or uninstall.';
  const name = hook && `The ${hook.event} hook ${describeRef(hook.ref)}`;
  const isReplaced = hook?.state === 'running' && !inTheWay.some(({ ref }) => ref.uid === hook.ref.uid);
  return [
    next,
    removed &&
      'Some objects have been deleted. An upgrade makes them anew, and an uninstall runs the delete hooks again.',
    isReplaced && `${name} was still running. Helm replaces it when it next runs that hook.`,
    hook && hook.state !== 'running' && `${name} did not succeed, and what stopped it may stop Helm's next try.`,
  ].filter((text) => typeof text === 'string');
}

/** Gives objects the marks by which Helm takes them for the release's own. `revision` is its latest, or 0. */
export function planAdoption(
  graph: Graph,
  release: ReleaseName,
  revision: number,
  objects: readonly KubeObject[],
): ReleaseRepair {
  const annotations = {
    [RELEASE_NAME]: release.name,
    [RELEASE_NAMESPACE]: release.namespace,
    [ADOPTED_ANNOTATION]: JSON.stringify({ v: 1, revision }),
  };
  const patch = { metadata: { labels: { [MANAGED_BY_LABEL]: 'Helm' }, annotations } };
  const purpose = `make it part of Helm release ${namespacedName(release)}`;
  const judged = objects
    .filter((object) => !isImportable(object, release))
    .map((object) => ({ object, objection: whyNotAdopt(graph, release, object) }));
  const adopted = judged.flatMap(({ object, objection }) => (objection ? [] : [object]));
  const steps = adopted.flatMap((object) => {
    const owner = releaseMarkedOn(object);
    const reason = owner && !hasSameName(owner, release) ? `it was left by ${namespacedName(owner)}` : undefined;
    return located(graph, object).map(
      (it): Step => ({ action: 'patch', ...it, patch, purpose, reason, ifUnchanged: true }),
    );
  });
  const foreign = adopted.filter((object) => !releaseMarkedOn(object));
  return {
    waves: [steps],
    spared: judged.flatMap(({ object, objection }) =>
      objection ? { action: 'patch', object, reason: objection } : [],
    ),
    warnings: [
      adopted.length > 0 &&
        'Helm will overwrite those of these objects that the chart has, and an uninstall will delete them.',
      foreign.length > 0 && `Helm did not make ${describeKinds(foreign)}, so Helm 4 may need --force-conflicts.`,
    ].filter((text) => text !== false),
  };
}

function whyNotAdopt(graph: Graph, release: ReleaseName, object: KubeObject): string | undefined {
  if (isTerminating(object)) return 'it is being deleted';
  if (isHelmRecord(object)) return 'it is the record of a Helm release';
  const owner = releaseMarkedOn(object);
  const standing = owner && !hasSameName(owner, release) ? standingOf(graph, owner, object) : 'gone';
  if (!owner || standing === 'gone') return undefined;
  const why = standing === 'alive' ? 'which is still installed' : 'whose records cannot be read';
  return `it belongs to Helm release ${namespacedName(owner)}, ${why}`;
}
