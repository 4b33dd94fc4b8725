import { namespaceArgs } from '../../diagnose/advice.ts';
import { groupBy, uniqueBy } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeObject, describeRef, refOf } from '../../model/ref.ts';
import type { Draft, Finding, Note, StepReport } from '../../model/report.ts';
import { resourceName } from '../../model/resource.ts';
import { counted, listed } from '../../model/wording.ts';
import { hideSecretValues } from '../../secrets/values.ts';
import { type ApplyDecision, type ApplyItem, type ApplySettings, isOpen, type PlannedWrite } from './decision.ts';
import { diffObjects } from './fields/diff.ts';
import { inWaves, urgencyOf } from './order.ts';
import { describeField, describeFields, sourceRemedies } from './refusals.ts';
import { straysOf } from './replacement.ts';

/** The steps that a report shows beside those of the set's own objects. */
const LINKING = ['adopt', 'patch', 'recreate'];

/** Puts a step for each object, in the order of writing, in the place of the executor's account of them. */
export function reportOnSet(report: Draft, set: readonly ApplyItem[], settings: ApplySettings, failed: boolean): Draft {
  const skipped = set.some(({ writes }) => writes > 0)
    ? 'not reached; running again finishes'
    : 'nothing is written while any object is refused';
  const waves = inWaves(set, urgencyOf).map((items, index) =>
    items.map((item) =>
      stepOf(failed && isOpen(item) ? { ...item, status: 'skipped', note: skipped } : item, index + 1),
    ),
  );
  const linking = (report.steps ?? [])
    .filter(({ action }) => LINKING.includes(action))
    // In a run that succeeded, what could not be re-attached no longer needed to be.
    .map((step): StepReport => (step.status === 'failed' && !failed ? { ...step, status: 'skipped' } : step))
    .map((step) => ({ ...step, wave: waves.length + 1 }));

  const dropped = set.flatMap(({ decision }) => (decision.action === 'configure' ? decision.dropped : []));
  const toChangeAtSource = sourceRemedies(uniqueBy(dropped, describeField), settings).map(({ summary }) => summary);
  const objects = set.flatMap(({ manifest, live }) => [manifest, live]);
  const heard = (report.warnings ?? []).map((it) => (typeof it === 'string' ? hideSecretValues(it, objects) : it));
  const warnings = [...heard, ...toChangeAtSource, ...set.flatMap(notesOn)];
  return { ...report, steps: [...waves.flat(), ...linking], warnings };
}

export function findingsIn(set: readonly ApplyItem[]): Finding[] {
  const all = set.flatMap(
    ({ decision, finding }) => finding ?? (decision.action === 'refuse' ? decision.findings : []),
  );
  // A summary that names no object, such as that of a dead webhook, is one finding however many objects it stops.
  return [...groupBy(new Set(all), ({ cause, summary }) => `${cause} ${summary}`).values()].map((same) => {
    const objects = same.flatMap((finding) => finding.objects);
    return { ...same[0], objects, count: objects.length };
  });
}

/** What a replacement leaves to the user. Its strays may still be serving, so to remove them is their decision. */
function notesOn({ decision, status, manifest, unfinished }: ApplyItem): Note[] {
  const name = describeObject(manifest);
  const notes = unfinished.map(({ run = '' }) => ({
    text: `the replacement of ${name} is unfinished; a successful apply finishes it, and the old object is kept for`,
    argv: ['unmoor', 'restore', run],
  }));
  const strays = decision.action === 'replace' && status === 'done' ? straysOf(decision) : [];
  if (strays.length === 0) return notes;
  const targets = strays.map(({ resource, object }) => `${resourceName(resource)}/${object.metadata.name}`);
  const text = `the new ${name} disowns what its selector does not match, which may still be running. To remove that`;
  return [...notes, { text, argv: ['unmoor', 'delete', ...targets, ...namespaceArgs(manifest.metadata.namespace)] }];
}

function stepOf({ manifest, decision, status, live, stored, note }: ApplyItem, wave: number): StepReport {
  const object = refOf(stored ?? live ?? manifest);
  const { verb = 'Apply', reasons = [], ...details } = describeDecision(decision, stored);
  const reason = [note ?? [], reasons].flat().join('; ');
  return {
    action: verb.toLowerCase(),
    summary: `${verb} ${describeRef(object)}`,
    status,
    object,
    count: 1,
    objects: [object],
    ...(decision.action !== 'unchanged' && { wave }),
    ...(reason && { reason }),
    ...details,
  };
}

type StepWording = Pick<StepReport, 'diff' | 'leaks'> & { verb?: string; reasons?: string[] };

/** A dry run makes up the values that the server allocates, such as a node port, so a diff prefers `stored`. */
function describeDecision(decision: ApplyDecision, stored?: KubeObject): StepWording {
  switch (decision.action) {
    case 'unchanged':
      return {};
    case 'refuse':
      return { reasons: [`refused: ${decision.findings[0].cause}`] };
    case 'wait':
      return { reasons: [`waits for ${describeObject(decision.holder.object)} to go`] };
    case 'defer': {
      const { forecast, needs } = decision;
      const names = listed(needs.map(({ manifest }) => describeObject(manifest)));
      const likely = forecast && forecast.action !== 'refuse' ? describeDecision(forecast) : {};
      const when = needs.length > 0 ? [`checked as soon as ${names} ${needs.length > 1 ? 'are' : 'is'} in place`] : [];
      return { ...likely, reasons: [...when, ...(likely.reasons ?? [])] };
    }
    case 'apply':
      return { verb: 'Create', reasons: repairsOf(decision) };
    case 'configure': {
      const { object, manifest, result, dropped } = decision;
      const diff = diffObjects(object, stored ?? result, { status: 'status' in manifest });
      const drops = dropped.length > 0 ? [`drops ${describeFields(dropped)}`] : [];
      return { verb: 'Configure', reasons: [...drops, ...repairsOf(decision)], diff };
    }
    case 'replace': {
      const { object, result, objection, dependents, kept, leaks } = decision;
      const reasons = [
        ...(dependents.length > 0 ? [`keeps and re-attaches ${counted(dependents.length, 'dependent')}`] : []),
        ...(kept.length > 0 ? [`keeps ${listed(kept)}, which the manifest leaves to others`] : []),
        objection === undefined ? 'an earlier run deleted it' : `refused in place: ${objection}`,
      ];
      return { verb: 'Replace', reasons, diff: diffObjects(object, stored ?? result), leaks };
    }
  }
}

function repairsOf({ repairs }: PlannedWrite): string[] {
  return repairs.map(({ dead: { kind, name }, successorUid }) =>
    successorUid ? `adopted by the re-created ${kind} ${name}` : `detached from ${kind} ${name}, which is gone`,
  );
}
