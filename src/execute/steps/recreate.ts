import { type ApiError, hasStatus } from '../../kube/errors.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { uniqueBy } from '../../model/collections.ts';
import { isTerminating, type KubeObject, type Manifest, ownersOf } from '../../model/object.ts';
import type { RecreateStep } from '../../model/step.ts';
import { listed } from '../../model/wording.ts';
import { isHalfRevived, REVIVING_MANAGER, revive, statusToRestore, withoutAllocations } from '../../plan/revive.ts';
import { isStill, nameOf, type Performed, refused, type StepContext } from '../context.ts';
import { isRefusal } from '../failures.ts';
import { arrival, STILL_TERMINATING } from './create.ts';
import { findOwners } from './owners.ts';

const AS_REVIVER = { fieldManager: REVIVING_MANAGER };
const ATTEMPTS = 5;

/** Three writes: the object, its status, and its field managers. A later run takes up where this one stopped. */
export async function performRecreate(step: RecreateStep, context: StepContext): Promise<Performed> {
  const saved = step.location ? await context.journal.load(step.location) : step.object;
  const { living, absent } = await findOwners(ownersOf(saved), saved, context);
  const notes = absent.length > 0 ? [`no longer owned by the absent ${listed(absent.map(({ kind }) => kind))}`] : [];

  const created = await create(step, revive(saved, living), context, notes);
  const live = created ?? (await context.client.get(step.resource, nameOf(step)));
  if (!live) return refused('the name was taken, and then given up; run this again');
  if (isTerminating(live)) return STILL_TERMINATING;
  if (live.metadata.uid === saved.metadata.uid) return { status: 'unchanged', note: 'never removed' };
  if (!created && !isHalfRevived(live)) {
    return { status: 'skipped', why: 'name-taken', note: 'an object of this name exists, and was left alone' };
  }

  const statusRefusal = await restoreStatus(step, saved, live, context);
  if (statusRefusal) return refused(`created, but its status was refused: ${statusRefusal.message}`);
  if (!(await restoreManagers(step, saved, live, context))) notes.push(`its fields now belong to ${REVIVING_MANAGER}`);
  return arrival(live, { status: 'done', note: notes.join('; ') || undefined });
}

/** Undefined when the name is taken. */
async function create(
  step: RecreateStep,
  manifest: Manifest,
  context: StepContext,
  notes: string[],
): Promise<KubeObject | undefined> {
  const attempt = (body: Manifest): Promise<KubeObject | undefined> =>
    context.client.create(step.resource, body, AS_REVIVER).catch((error: unknown) => {
      if (hasStatus(error, 409) && error.reason === 'AlreadyExists') return undefined;
      throw error;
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
  saved: KubeObject,
  live: KubeObject,
  { client }: StepContext,
): Promise<ApiError | undefined> {
  const status = statusToRestore(saved);
  // What a controller has reported since an interrupted run is newer than what the journal has.
  if (!status || live.metadata.managedFields?.some(({ subresource }) => subresource === 'status')) return undefined;
  try {
    const target = { ...nameOf(step), uid: live.metadata.uid };
    await client.patch(
      step.resource,
      target,
      { type: 'merge', body: { status } },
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
async function restoreManagers(
  step: RecreateStep,
  saved: KubeObject,
  created: KubeObject,
  { client }: StepContext,
): Promise<boolean> {
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    const live = attempt === 1 && !statusToRestore(saved) ? created : await client.get(step.resource, nameOf(step));
    if (!isStill(created, live) || !isHalfRevived(live)) return true;
    const entries = [...(saved.metadata.managedFields ?? []), ...(live.metadata.managedFields ?? [])];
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
