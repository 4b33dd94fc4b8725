import { namespaceState, terminatingContainerOf } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { located } from '../../graph/locate.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { getOrCreate } from '../../model/collections.ts';
import { finalizersOf, isStill, isTerminating, type KubeObject } from '../../model/object.ts';
import { describeObject } from '../../model/ref.ts';
import type { Rejection } from '../../model/rejection.ts';
import { resourceName } from '../../model/resource.ts';
import type { ApplyDecision, ApplyItem } from '../../plan/apply/decision.ts';
import { createsAsItApplies, sameContent } from '../../plan/apply/fields/content.ts';
import { checkOwners, type OwnerCheck, withOwnersRepaired } from '../../plan/apply/owners.ts';
import { refuse, refuseUnserved } from '../../plan/apply/refusals.ts';
import { withoutUnknownFields } from '../../plan/apply/unknown-fields.ts';
import { checkResumption } from './check-replacement.ts';
import { checkUpdate } from './check-update.ts';
import { type DryRunResult, DryRuns, rejected } from './dry-runs.ts';
import type { ObjectCheck, SetCheck, Sighting } from './object-check.ts';

const ATTEMPTS = 3;

/** Decides what to do with one object, and notes in the item which object that is. */
export async function checkObject(item: ApplyItem, preflight: SetCheck, sighting?: Sighting): Promise<ApplyDecision> {
  const { manifest, position, resource } = item;
  const { settings, change, warnings, inspector } = preflight;
  if (!resource) return refuseUnserved({ ...item, settings }, inspector.snapshot.kinds.discovery);
  const dryRuns = new DryRuns(change.client, resource, settings.fieldManager, (text) => warnings.add(text));
  const isResumed = item.unfinished.length > 0;
  const check: ObjectCheck = { manifest, position, resource, settings, repairs: [], isResumed, dryRuns, preflight };
  try {
    for (let attempt = 1; ; attempt++) {
      const { decision, settled } = await checkOnce(item, check, attempt === 1 ? sighting : undefined);
      // The server names one unknown field of each mapping at a time.
      if (dropUnknownFields(item, decision, preflight)) return await checkObject(item, preflight);
      if (settled || attempt === ATTEMPTS) return decision;
    }
  } catch (error) {
    return refuse(check, rejected(error));
  }
}

/** Whether the item's manifest has lost a field that got it refused. */
function dropUnknownFields(item: ApplyItem, decision: ApplyDecision, { settings, set, warnings }: SetCheck): boolean {
  const { validate = 'strict' } = settings;
  if (validate === 'strict' || decision.action !== 'refuse' || decision.rejection?.origin !== 'malformed') return false;
  const name = item.resource && resourceName(item.resource);
  const definition = set.find((it) => isKind(it.manifest, builtin.crd) && it.manifest.metadata.name === name);
  const { manifest, dropped } = withoutUnknownFields(item.manifest, decision.rejection.message, definition?.manifest);
  item.manifest = manifest;
  if (validate === 'warn')
    for (const path of dropped) warnings.add(`${describeObject(manifest)}: unknown field ${path} was left out`);
  return dropped.length > 0;
}

/** Not settled when the object changed between our questions, so that the answers may not fit together. */
async function checkOnce(
  item: ApplyItem,
  first: ObjectCheck,
  sighting?: Sighting,
): Promise<{ decision: ApplyDecision; settled: boolean }> {
  const { resource, dryRuns, preflight, settings } = first;
  const read = (): Promise<KubeObject | undefined> => preflight.change.client.get(resource, item.manifest.metadata);
  let answer = await firstAnswer(first, sighting);
  // Only a stored object has a resourceVersion, so a new one needs no read.
  const isNew = answer.object !== undefined && !answer.object.metadata.resourceVersion;
  const seen = sighting === 'absent' ? undefined : sighting;
  const isCurrent = seen && seen.metadata.resourceVersion === answer.object?.metadata.resourceVersion;
  const bearer = isNew || answer.rejection?.origin === 'not-found' ? undefined : isCurrent ? seen : await read();
  const deleted = deletedByUs(item, bearer);
  const live = deleted ?? bearer;
  item.live = live;

  const judgeOwners = (graph: Graph): OwnerCheck => checkOwners(graph, item.manifest, live, preflight.comingTypes);
  const { repairs, leaving } = await preflight.ask(judgeOwners, { mustKnow: true });
  const [holder] = await preflight.ask((graph) => {
    const going = terminatingContainerOf(graph, item.manifest) ?? (live && isTerminating(live) ? live : leaving);
    return going ? located(graph, going) : [];
  });
  if (holder) return { decision: { action: 'wait', holder }, settled: true };
  const manifest = withOwnersRepaired(item.manifest, repairs);
  const check = { ...first, manifest, repairs, live };
  const deletion = live && (await unseenDeletion(first));
  if (deletion) return { decision: refuse(check, deletion), settled: true };
  if (deleted) return { decision: await checkResumption({ ...check, live: deleted }, item), settled: true };
  if (manifest !== item.manifest) answer = await dryRuns.apply(manifest, false);

  if (!live) {
    const { fieldManager } = settings;
    const create = { action: 'apply', resource, object: manifest, manifest, fieldManager, repairs } as const;
    return { decision: answer.rejection ? refuse(check, answer.rejection) : create, settled: isNew || !answer.object };
  }
  const decision = await checkUpdate({ ...check, live }, answer);
  if (decision.action === 'unchanged') return { decision, settled: true };
  const isPlain = answer.object && decision.action === 'configure' && !decision.rewritten;
  if (isPlain) return { decision, settled: answer.object?.metadata.resourceVersion === live.metadata.resourceVersion };
  const now = await read();
  return { decision, settled: isStill(live, now) && sameContent(now, live, manifest) };
}

async function firstAnswer(check: ObjectCheck, sighting?: Sighting): Promise<DryRunResult> {
  const { resource, manifest, dryRuns, preflight } = check;
  // One apply for each kind and namespace still shows whether we have the right to it.
  const key = `apply ${resourceName(resource)} ${manifest.metadata.namespace}`;
  const mayPost = sighting === 'absent' && preflight.shared.has(key) && createsAsItApplies(manifest);
  preflight.shared.set(key, undefined);
  const object = mayPost ? (await dryRuns.post(manifest)).object : undefined;
  return object ? { object } : dryRuns.apply(manifest, false);
}

/** The object that an earlier run deleted in order to replace it, if nothing has taken its place. */
function deletedByUs({ unfinished }: ApplyItem, bearer: KubeObject | undefined): KubeObject | undefined {
  const old = unfinished.at(-1)?.object;
  if (!old || !bearer) return old;
  return isStill(old, bearer) && isTerminating(bearer) && finalizersOf(bearer).includes('orphan') ? old : undefined;
}

/** A user who may not read the namespace still learns of its deletion from the answer to a create. */
async function unseenDeletion({ manifest, dryRuns, preflight }: ObjectCheck): Promise<Rejection | undefined> {
  const { namespace } = manifest.metadata;
  if (!namespace || (await preflight.ask((graph) => namespaceState(graph, namespace))) !== 'unknown') return undefined;
  const rejection = await getOrCreate(preflight.shared, `create in ${namespace}`, () => dryRuns.create(manifest));
  return rejection?.origin === 'namespace-terminating' ? rejection : undefined;
}
