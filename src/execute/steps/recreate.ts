import { type ApiError, hasStatus, isNameTaken, isRefusal } from '../../kube/errors.ts';
import { pause } from '../../kube/pause.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { uniqueBy } from '../../model/collections.ts';
import { type Fields, valueAt } from '../../model/fields.ts';
import { isStill, isTerminating, type KubeObject, type ManagedFieldsEntry, type Manifest } from '../../model/object.ts';
import { quotaExcessesOf } from '../../model/rejection.ts';
import type { RecreateStep, ReplaceStep } from '../../model/step.ts';
import { listed } from '../../model/wording.ts';
import { canBeCompleted, completionOf, describeDifferences } from '../../plan/restore/compare.ts';
import { isHalfRevived, REVIVING_MANAGER, statusToRestore, withoutAllocations } from '../../plan/revive.ts';
import { addressOf, NAME_TAKEN, type Performed, refused, type StepContext } from '../context.ts';
import { amend, ifNeeded } from './amend.ts';
import { arrival, STILL_TERMINATING } from './create.ts';
import { manifestOf, missingClaimsOf, runningJobsOf } from './relatives.ts';

const AS_REVIVER = { fieldManager: REVIVING_MANAGER };
const ATTEMPTS = 5;
/** A quota goes on counting the old object until its controller has noticed that it went. */
const QUOTA_PAUSES = [100, 200, 400, 800, 1500, 2000, 2000, 2000, 2000];

/** Three writes: the object, its status, and its field managers. A later run takes up where this one stopped. */
export async function performRecreate(step: RecreateStep, context: StepContext): Promise<Performed> {
  const saved = step.location ? await context.journal.load(step.location) : step.object;
  const missing = await missingClaimsOf(step, context);
  if (missing.length > 0)
    return refused(`it would start with blank claims, because ${listed(missing)} did not come back`);
  const notes: string[] = [];
  const jobs = await runningJobsOf(step, saved, context);
  const manifest = await manifestOf(step, saved, context, notes);
  // Until its status lists the running Jobs, a CronJob would start another beside them.
  if (jobs.length > 0) manifest.spec = { ...(manifest.spec as Fields), suspend: true };

  const created = await create(step, manifest, context, notes);
  let live = created ?? (await context.client.get(step.resource, addressOf(step)));
  if (!live) return refused('the name was taken, and then given up; run this again');
  if (isTerminating(live)) return STILL_TERMINATING;
  if (live.metadata.uid === saved.metadata.uid) return { status: 'unchanged', note: 'never removed' };
  let differences: string | undefined;
  if (!created && !isHalfRevived(live)) {
    if (!step.restore) return NAME_TAKEN;
    const completed = canBeCompleted(saved) ? await complete(step, saved, context) : undefined;
    live = completed ?? live;
    differences = describeDifferences(saved, live);
    if (!completed) return differences ? refused(differences) : { status: 'unchanged', note: 'already there' };
    notes.push('it had been made anew, and has its settings back');
  }

  const status = jobs.length > 0 ? { active: jobs } : statusToRestore(saved);
  const statusRefusal = status && (await restoreStatus(step, status, live, context));
  if (statusRefusal) return refused(`created, but its status was refused: ${statusRefusal.message}`);
  if (isKind(saved, builtin.cronJob)) await resume(step, saved, live, context);
  if (!(await restoreManagers(step, saved.metadata.managedFields ?? [], live, context)))
    notes.push(`its fields now belong to ${REVIVING_MANAGER}`);
  return differences ? refused(differences) : arrival(live, { status: 'done', note: notes.join('; ') || undefined });
}

/** Adds the saved settings to the bare object that took the name. Undefined when it lacks none. */
async function complete(step: RecreateStep, saved: KubeObject, context: StepContext): Promise<KubeObject | undefined> {
  const result = await amend(context, addressOf(step), (live) => ifNeeded(completionOf(saved, live)), AS_REVIVER);
  return 'patched' in result ? result.patched : undefined;
}

async function resume(step: RecreateStep, saved: KubeObject, live: KubeObject, { client }: StepContext): Promise<void> {
  const suspend = valueAt(saved, 'spec.suspend') === true;
  if (valueAt(live, 'spec.suspend') === suspend) return;
  const target = { ...addressOf(step), uid: live.metadata.uid };
  await client.patch(step.resource, target, { type: 'merge', body: { spec: { suspend } } }, AS_REVIVER);
}

/** Undefined when the name is taken. */
async function create(
  step: RecreateStep,
  manifest: Manifest,
  context: StepContext,
  notes: string[],
): Promise<KubeObject | undefined> {
  const attempt = (body: Manifest, tries = 0): Promise<KubeObject | undefined> =>
    context.client.create(step.resource, body, AS_REVIVER).catch(async (error: unknown) => {
      if (isNameTaken(error)) return undefined;
      const interval = step.restore ? undefined : QUOTA_PAUSES[tries];
      if (!interval || !isRefusal(error) || quotaExcessesOf(error.message).length === 0) throw error;
      await pause(interval);
      return attempt(body, tries + 1);
    });
  try {
    return await attempt(manifest);
  } catch (error) {
    if (!isKind(manifest, builtin.service) || !hasStatus(error, 422)) throw error;
    const created = await attempt(withoutAllocations(manifest));
    if (created) notes.push('its old cluster IP or node port was taken, so it has new ones');
    return created;
  }
}

async function restoreStatus(
  step: RecreateStep,
  status: Fields,
  live: KubeObject,
  { client }: StepContext,
): Promise<ApiError | undefined> {
  // What a controller has reported since an interrupted run is newer than what the journal has.
  if (live.metadata.managedFields?.some(({ subresource }) => subresource === 'status')) return undefined;
  try {
    const target = { ...addressOf(step), uid: live.metadata.uid };
    // A merge patch would take each null in the status for an order to leave that field out.
    await client.patch(
      step.resource,
      target,
      { type: 'json', body: [{ op: 'add', path: '/status', value: status }] },
      { ...AS_REVIVER, subresource: 'status' },
    );
    return undefined;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    // With no status subresource, the status went in with the object.
    return error.status === 404 ? undefined : error;
  }
}

/** Gives the fields back to those who had them, or their next server-side apply would conflict with us. */
export async function restoreManagers(
  step: RecreateStep | ReplaceStep,
  managers: readonly ManagedFieldsEntry[],
  created: KubeObject,
  { client }: StepContext,
): Promise<boolean> {
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    const live =
      attempt === 1 && !statusToRestore(step.object) ? created : await client.get(step.resource, addressOf(step));
    if (!isStill(created, live) || !isHalfRevived(live)) return true;
    const entries = [...managers, ...(live.metadata.managedFields ?? [])];
    const others = uniqueBy(
      entries.filter(({ manager }) => manager !== REVIVING_MANAGER),
      ({ manager, operation, subresource }) => [manager, operation, subresource].join('/'),
    );
    // An empty list would be ignored; one empty entry clears the record.
    const body = { metadata: { managedFields: others.length > 0 ? others : [{}] } };
    try {
      await client.patch(step.resource, live.metadata, { type: 'merge', body }, AS_REVIVER);
      return true;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      if (error.status !== 409) return false;
    }
  }
  return false;
}
