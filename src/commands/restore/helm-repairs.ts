// Undoes the edits of `fix --helm-release`, unless Helm has built on them since.
import { decodeRecord } from '../../input/helm-record.ts';
import type { Journal } from '../../journal/journal.ts';
import type { KubeClient } from '../../kube/api.ts';
import { isRefusal, tolerating } from '../../kube/errors.ts';
import { markOf } from '../../model/conventions.ts';
import { type Fields, numberAt, stringAt } from '../../model/fields.ts';
import {
  ADOPTED_ANNOTATION,
  isHelmRecord,
  MANAGED_BY_LABEL,
  RECORD_KINDS,
  RELEASE_NAME,
  RELEASE_NAMESPACE,
  type ReleaseName,
  recordLabelsOf,
  releaseMarkedOn,
  UNINSTALL_ANNOTATION,
} from '../../model/helm.ts';
import { changes } from '../../model/merge-patch.ts';
import { isStill, type KubeObject } from '../../model/object.ts';
import { describeObject } from '../../model/ref.ts';
import type { Step } from '../../model/step.ts';
import { listed } from '../../model/wording.ts';
import { MARKED_FAILED } from '../../plan/helm/repair.ts';
import type { RestorePlan } from '../../plan/restore/plan.ts';
import type { Saved } from '../../plan/restore/run.ts';

interface Undoing {
  patch: Fields;
  purpose: string;
  /** Helm has worked on the release since. */
  isOvertaken: boolean;
}

/** Adds to the plan of a run's restore. The edits come last, so that Helm is locked out only once its hooks are back. */
export async function withHelmRepairsUndone(
  client: KubeClient,
  journal: Journal,
  saved: readonly Saved[],
  { plan, warnings, blocked }: RestorePlan,
): Promise<RestorePlan> {
  const steps: Step[] = [];
  const overtaken: KubeObject[] = [];
  for (const { intent, resource, object, location } of saved) {
    // Other runs hold edits too, and their restore does not depend on reading those objects.
    const live =
      intent === 'change' ? await client.get(resource, object.metadata).catch(tolerating(isRefusal)) : undefined;
    if (!isStill(object, live)) continue;
    const undoing = isHelmRecord(object)
      ? await ofRecord(client, location ? await journal.load(location) : object, live)
      : await ofAdoption(client, object, live);
    if (!undoing || !changes(live, undoing.patch)) continue;
    const { isOvertaken, ...edit } = undoing;
    if (isOvertaken) overtaken.push(live);
    else steps.push({ action: 'patch', resource, object: live, ...edit, ifUnchanged: true });
  }
  const undone = new Set(steps.map(({ object }) => object.metadata.uid));
  const spared = plan.spared?.filter(({ object }) => !undone.has(object.metadata.uid));
  const left = `Not as it was, since Helm has worked on the release since: ${listed(overtaken.map(describeObject))}.`;
  return {
    plan: { ...plan, waves: [...plan.waves, ...(steps.length > 0 ? [steps] : [])], spared },
    warnings: [...warnings, ...(overtaken.length > 0 ? [left] : [])],
    blocked: blocked || overtaken.length > 0,
  };
}

async function ofRecord(client: KubeClient, before: KubeObject, live: KubeObject): Promise<Undoing> {
  const release = recordLabelsOf(before);
  const isAsWeLeftIt = stringAt(decodeRecord(live)?.revision, 'info.description') === MARKED_FAILED;
  return {
    patch: { metadata: metadataAsIn(before, ['status'], [UNINSTALL_ANNOTATION]), data: before.data },
    purpose: `set revision ${release.revision} back to ${release.status}`,
    isOvertaken: !isAsWeLeftIt || (await latestRevisionOf(client, release)) !== release.revision,
  };
}

async function ofAdoption(client: KubeClient, before: KubeObject, live: KubeObject): Promise<Undoing | undefined> {
  const [revision, release] = [numberAt(markOf(live, ADOPTED_ANNOTATION), 'revision'), releaseMarkedOn(live)];
  if (revision === undefined || !release) return undefined;
  return {
    patch: {
      metadata: metadataAsIn(before, [MANAGED_BY_LABEL], [RELEASE_NAME, RELEASE_NAMESPACE, ADOPTED_ANNOTATION]),
    },
    purpose: `take it out of Helm release ${release.name} again`,
    isOvertaken: (await latestRevisionOf(client, release)) > revision,
  };
}

function metadataAsIn({ metadata }: KubeObject, labels: string[], annotations: string[]): Fields {
  const pick = (keys: string[], from: Record<string, string> = {}): Fields =>
    Object.fromEntries(keys.map((key) => [key, from[key] ?? null]));
  return { labels: pick(labels, metadata.labels), annotations: pick(annotations, metadata.annotations) };
}

/** 0 for a release that has none. The right to one of Helm's stores is enough if the records are there. */
async function latestRevisionOf(client: KubeClient, { namespace, name }: ReleaseName): Promise<number> {
  const options = { namespace, labelSelector: `owner=helm,name=${name}`, metadataOnly: true };
  const lists = await Promise.allSettled(RECORD_KINDS.map((kind) => client.list(kind, options)));
  const records = lists.flatMap((list) => (list.status === 'fulfilled' ? list.value.items : []));
  const failure = lists.find((list) => list.status === 'rejected');
  if (failure && records.length === 0) throw failure.reason;
  return Math.max(0, ...records.map((record) => recordLabelsOf(record).revision));
}
