// These steps end with the server's answer, because their command reads its whole set back after the last write.

import type { Identity } from '../../kube/api.ts';
import { hasStatus, isRefusal } from '../../kube/errors.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import type { Fields } from '../../model/fields.ts';
import { mergePatch } from '../../model/merge-patch.ts';
import { type KubeObject, LAST_APPLIED } from '../../model/object.ts';
import type { Resource } from '../../model/resource.ts';
import type { ApplyStep, ConfigureStep, Outcome, ReplaceStep } from '../../model/step.ts';
import { agreeOn, sameContent } from '../../plan/apply/fields/content.ts';
import { managedFieldsOf } from '../../plan/apply/fields/ownership.ts';
import { interimManager, isPredecessor, lastApplied } from '../../plan/apply/fields/takeover.ts';
import { isHalfRevived, REVIVING_MANAGER } from '../../plan/revive.ts';
import { addressOf, NAME_TAKEN, type Performed, type StepContext } from '../context.ts';
import { arrival } from './create.ts';
import { restoreManagers } from './recreate.ts';

const ATTEMPTS = 8;

/** No stored object has this version. An apply that carries it creates a missing object, and fails on any other. */
const ONLY_IF_ABSENT = '1';

type Guard = { uid?: string; resourceVersion?: string };

export async function performApply(step: ApplyStep, context: StepContext): Promise<Performed> {
  const stored = await apply(step, { resourceVersion: ONLY_IF_ABSENT }, false, context);
  const done: Outcome = { status: 'done', stored };
  return isKind(stored, builtin.crd) ? arrival(stored, done) : done;
}

export async function performConfigure(step: ConfigureStep, context: StepContext): Promise<Performed> {
  if (step.leaks?.length) await context.writer.save('change', step.resource, step.object);
  const written = await changeContent(step, context);
  return settleOwnership(written, () => takeOwnership(step, written, context));
}

/**
 * What is inherited must be there from the first moment, and never ours, or our next apply would remove it. So the
 * object is created under another manager, who then hands each field to its owner. A later run can do that too.
 */
export async function performReplace(step: ReplaceStep, context: StepContext): Promise<Performed> {
  const { resource, inherited } = step;
  const creation = inherited
    ? context.client.create(resource, inherited.object, { fieldManager: REVIVING_MANAGER, fieldValidation: 'Strict' })
    : apply(step, { resourceVersion: ONLY_IF_ABSENT }, false, context);
  const live = await creation.catch(async (error: unknown) => {
    const bearer = isRefusal(error) && (await context.client.get(resource, addressOf(step)));
    if (!bearer) throw error;
    return isHalfRevived(bearer) ? bearer : undefined;
  });
  if (!live) return NAME_TAKEN;
  if (!isHalfRevived(live)) return { status: 'done', stored: live };
  return settleOwnership(live, async () => {
    const claimed = await apply(step, { uid: live.metadata.uid }, true, context);
    const isSettled = await restoreManagers(step, inherited?.managers ?? [], claimed, context);
    return isSettled ? claimed : undefined;
  });
}

/** The content has been written, so a refusal here is only worth a note. */
async function settleOwnership(written: KubeObject, settle: () => Promise<KubeObject | undefined>): Promise<Outcome> {
  const note = 'its fields could not be handed to their managers';
  try {
    const stored = await settle();
    return stored ? { status: 'done', stored } : { status: 'done', stored: written, note };
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return { status: 'done', stored: written, note: `${note}: ${error.message}` };
  }
}

/** The one write that changes what the object says. */
function changeContent(step: ConfigureStep, context: StepContext): Promise<KubeObject> {
  const { resource, object, manifest, force, rewritten } = step;
  // Without force the server itself protects other managers' fields, so the UID is guard enough.
  if (!rewritten && !force) return apply(step, { uid: object.metadata.uid }, false, context);
  const stillHolds = (now: KubeObject): boolean => sameContent(now, object, manifest);
  return retryWhile(stillHolds, resource, object, context, ({ metadata }) =>
    rewritten ? patch(step, metadata, mergePatch(object, rewritten), context) : apply(step, metadata, true, context),
  );
}

/**
 * Leaves our manager as the owner of the manifest's fields, in place of a client-side apply and of our own patch.
 * If this is cut short nothing is lost: the next change finds the same managers and takes over then.
 */
async function takeOwnership(step: ConfigureStep, written: KubeObject, context: StepContext): Promise<KubeObject> {
  const { resource, manifest, rewritten, predecessors } = step;
  // A controller answers our write at once, as with a Deployment's revision. Only the manifest's fields matter here.
  const stillHolds = (now: KubeObject): boolean => agreeOn(manifest, now, written);
  const claimed = rewritten
    ? await retryWhile(stillHolds, resource, written, context, ({ metadata }) => apply(step, metadata, true, context))
    : written;
  return retryWhile(stillHolds, resource, claimed, context, async (current) => {
    const managedFields = managedFieldsOf(current).filter((entry) => !isPredecessor(entry, predecessors));
    if (managedFields.length === managedFieldsOf(current).length) return current;
    // With its manager gone, the record would only mislead a later client-side apply.
    const annotations = lastApplied(current) && { annotations: { [LAST_APPLIED]: null } };
    return patch(step, current.metadata, { metadata: { managedFields, ...annotations } }, context);
  });
}

/** Repeats a write guarded by resourceVersion for as long as the object has moved in no way that matters to it. */
async function retryWhile(
  stillHolds: (now: KubeObject) => boolean,
  resource: Resource,
  expected: KubeObject,
  { client }: StepContext,
  write: (current: KubeObject) => Promise<KubeObject>,
): Promise<KubeObject> {
  let current = expected;
  for (let attempt = 1; ; attempt++) {
    try {
      return await write(current);
    } catch (error) {
      if (!hasStatus(error, 409) || attempt === ATTEMPTS) throw error;
      const now = await client.get(resource, expected.metadata);
      // A webhook may say 409 as well, and then nothing has moved.
      const hasMoved = now && now.metadata.resourceVersion !== current.metadata.resourceVersion;
      if (!hasMoved || now.metadata.uid !== expected.metadata.uid || !stillHolds(now)) throw error;
      current = now;
    }
  }
}

function patch(step: ConfigureStep, target: Identity, body: Fields, { client }: StepContext): Promise<KubeObject> {
  const fieldManager = interimManager(step.fieldManager);
  return client.patch(step.resource, target, { type: 'merge', body }, { fieldManager });
}

function apply(
  { resource, manifest, fieldManager }: ApplyStep | ConfigureStep | ReplaceStep,
  { uid, resourceVersion }: Guard,
  force: boolean,
  { client }: StepContext,
): Promise<KubeObject> {
  const guarded = { ...manifest, metadata: { ...manifest.metadata, uid, resourceVersion } };
  return client.apply(resource, guarded, { fieldManager, force, fieldValidation: 'Strict' });
}
