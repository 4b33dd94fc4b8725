import type { KubeObject } from '../../model/object.ts';
import { judgesContent, type Rejection } from '../../model/rejection.ts';
import type { ApplyDecision, Configuration } from '../../plan/apply/decision.ts';
import { agreeOn, sameContent } from '../../plan/apply/fields/content.ts';
import { diffObjects } from '../../plan/apply/fields/diff.ts';
import { type FieldSet, withMapsOpened } from '../../plan/apply/fields/field-set.ts';
import { isDroppable, type Leftover, leftoversOf, pathOf } from '../../plan/apply/fields/leftovers.ts';
import { mergeLocally, withoutFields } from '../../plan/apply/fields/merge.ts';
import { ownedField, shapeOf } from '../../plan/apply/fields/ownership.ts';
import { predecessorsOf, retiredFields } from '../../plan/apply/fields/takeover.ts';
import { withOwnersRepaired } from '../../plan/apply/owners.ts';
import { refuse, refuseConflicts, refuseLeftovers, refuseUnexplained } from '../../plan/apply/refusals.ts';
import { smallestRemoval } from '../../plan/apply/search.ts';
import { REVIVING_MANAGER } from '../../plan/revive.ts';
import { checkReplacement } from './check-replacement.ts';
import type { DryRunResult } from './dry-runs.ts';
import type { UpdateCheck } from './object-check.ts';

/** The object that the manifest would make of the live one. */
interface LocalMerge {
  object: KubeObject;
  shape: FieldSet;
}

/** Goes on from the answer to an unforced apply over a live object. */
export async function checkUpdate(check: UpdateCheck, answer: DryRunResult): Promise<ApplyDecision> {
  const { live, manifest, dryRuns, settings } = check;
  const { rejection } = answer;
  if (rejection?.origin !== 'ownership') return checkMerge(check, answer, false);

  // A conflict is reported before validation runs. Look behind it, so that one run tells the whole story.
  const decision = await checkMerge(check, await dryRuns.apply(manifest, true), true);
  const ours = predecessorsOf(live, settings).add(settings.fieldManager);
  // A replacement that was cut short has not handed over its fields yet.
  if (check.isResumed) ours.add(REVIVING_MANAGER);
  const conflicts = rejection.conflicts.filter(({ manager }) => !ours.has(manager));
  if (conflicts.length === 0 || settings.forceConflicts || decision.action === 'unchanged') return decision;
  const refusal = refuseConflicts(check, conflicts);
  return decision.action === 'refuse'
    ? { ...decision, findings: [...decision.findings, ...refusal.findings] }
    : refusal;
}

async function checkMerge(check: UpdateCheck, applied: DryRunResult, force: boolean): Promise<ApplyDecision> {
  const { live, manifest, repairs, dryRuns } = check;
  if (applied.rejection && !judgesContent(applied.rejection)) return refuse(check, applied.rejection);
  if (applied.object && isFinal(check, applied.object)) return configure(check, applied.object, { force });

  // The server's merge beats ours, if it was made from the state that we read.
  const served = applied.object?.metadata.resourceVersion === live.metadata.resourceVersion && applied.object;
  const shape = shapeOf(live, served || live);
  const merged = served ? withRecordsOf(live, served) : mergeLocally(live, manifest, shape);
  const object = tidied(check, { object: merged, shape });
  if (applied.object && sameContent(object, applied.object, manifest)) {
    return configure(check, applied.object, { force });
  }
  const answer = await dryRuns.rewrite(live, object);
  if (answer.rejection) return explainRejection(check, { object, shape }, answer.rejection);
  // Nothing that we know of separates the two requests, so our merge is not the server's and must not be written.
  if (applied.rejection && !hasPredecessorFields(check, shape) && repairs.length === 0) {
    return explainOtherMerge(check, shape, applied.rejection);
  }
  return configure(check, answer.object, { force: true, rewritten: object });
}

function tidied({ live, manifest, repairs, settings }: UpdateCheck, { object, shape }: LocalMerge): KubeObject {
  const retired = retiredFields(live, manifest, shape, settings);
  return withOwnersRepaired(withoutFields(object, retired, shape), repairs);
}

/**
 * A map that was once applied empty, as in `strategy: {}`, is recorded just like one that is set as a whole, though
 * the server keeps the defaults inside it. That reading is right if it draws the server's very objection.
 */
async function explainOtherMerge(check: UpdateCheck, recorded: FieldSet, rejection: Rejection): Promise<ApplyDecision> {
  const { live, manifest, dryRuns } = check;
  const words = new Set(rejection.message.split(/\W+/));
  const shape = withMapsOpened(recorded, (name) => words.has(name));
  const object = tidied(check, { object: mergeLocally(live, manifest, shape), shape });
  const isSame = (await dryRuns.rewrite(live, object)).rejection?.message === rejection.message;
  return isSame ? explainRejection(check, { object, shape }, rejection) : refuseUnexplained(check, rejection);
}

/** Whether an apply alone gets the object to where the manifest wants it. */
function isFinal(check: UpdateCheck, applied: KubeObject): boolean {
  const leavesFields = hasPredecessor(check) && hasPredecessorFields(check, shapeOf(check.live, applied));
  return check.repairs.length === 0 && !leavesFields;
}

function hasPredecessor({ live, settings }: UpdateCheck): boolean {
  const predecessors = predecessorsOf(live, settings);
  const managers = live.metadata.managedFields?.map(({ manager }) => manager) ?? ['before-first-apply'];
  return managers.some((manager = '') => predecessors.has(manager));
}

function hasPredecessorFields(check: UpdateCheck, shape: FieldSet): boolean {
  const { live, manifest, settings } = check;
  return hasPredecessor(check) && retiredFields(live, manifest, shape, settings).length > 0;
}

/** A dry run's result already has our ownership and the next generation, which a patch must not send. */
function withRecordsOf(live: KubeObject, result: KubeObject): KubeObject {
  const { managedFields: _theirs, generation: _next, ...metadata } = result.metadata;
  const { managedFields, generation } = live.metadata;
  const records = { ...(managedFields && { managedFields }), ...(generation && { generation }) };
  return { ...result, metadata: { ...metadata, ...records } };
}

async function configure(
  check: UpdateCheck,
  result: KubeObject,
  { dropped = [], ...how }: Partial<Pick<Configuration, 'force' | 'rewritten' | 'dropped'>>,
): Promise<ApplyDecision> {
  const { resource, live, manifest, repairs, settings } = check;
  const isUnchanged = sameContent(live, result, manifest) || (!how.rewritten && (await isOnlyStamped(check, result)));
  if (isUnchanged) return { action: 'unchanged', manifest };
  const write = { resource, object: live, manifest, fieldManager: settings.fieldManager, result, repairs, dropped };
  const leaks = dropped.length > 0 ? dropped.map(({ path }) => path) : undefined;
  return { action: 'configure', ...write, ...how, predecessors: predecessorsOf(live, settings), leaks };
}

/** What admission does even to an empty patch, such as stamping the time on it, is no reason to write. */
async function isOnlyStamped({ live, manifest, dryRuns }: UpdateCheck, preview: KubeObject): Promise<boolean> {
  if (!agreeOn(manifest, live, preview)) return false;
  const changes = diffObjects(live, preview, { status: 'status' in manifest });
  if (changes.some(({ op }) => op === 'remove')) return false;
  const { object: idle } = await dryRuns.rewrite(live, live);
  if (!idle || idle.metadata.resourceVersion !== live.metadata.resourceVersion) return false;
  const stamped = new Set(diffObjects(live, idle).map(({ path }) => path));
  return changes.every(({ path }) => stamped.has(path));
}

/** Is the fault in the manifest, in what the live object adds to it, or in the step from the one to the other? */
async function explainRejection(check: UpdateCheck, merge: LocalMerge, rejection: Rejection): Promise<ApplyDecision> {
  const { live, manifest, dryRuns, settings } = check;
  if (!judgesContent(rejection)) return refuse(check, rejection);
  const asNew = await dryRuns.create(manifest);
  if (asNew?.message === rejection.message) return refuse(check, rejection);

  const without = (fields: readonly Leftover[]): KubeObject =>
    withoutFields(merge.object, fields.map(pathOf), merge.shape);
  let interruption: Rejection | undefined;
  const leftovers = leftoversOf(merge.object, manifest, merge.shape).filter(isDroppable);
  const search = await smallestRemoval(leftovers, rejection.message, async (fields) => {
    const objection = interruption ?? (await dryRuns.rewrite(live, without(fields))).rejection;
    if (objection && !judgesContent(objection)) interruption = objection;
    return objection?.message;
  });
  // A probe that got no verdict proves nothing, least of all that the object must be replaced.
  if (interruption) return refuse(check, interruption);

  if (!search.fields) return checkReplacement(check, { rejection, asNew, complete: search.complete });
  const dropped = search.fields.map(({ path }) => ownedField(live, path));
  if (!settings.dropStaleFields) return refuseLeftovers(check, rejection, dropped, search.complete);
  const rewritten = without(search.fields);
  const answer = await dryRuns.rewrite(live, rewritten);
  if (answer.rejection) return refuse(check, answer.rejection);
  return configure(check, answer.object, { force: true, rewritten, dropped });
}
