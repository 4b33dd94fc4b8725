import { groupBy, uniqueBy } from '../model/collections.ts';
import type { KubeObject } from '../model/object.ts';
import { describeObject, describeRef, refOf } from '../model/ref.ts';
import type { Finding, Report, StepReport } from '../model/report.ts';
import { counted, listed } from '../model/wording.ts';
import { hideSecretValues } from '../secrets/values.ts';
import type { Context } from './context.ts';
import type { Change, Decision, OwnerRepair } from './decision.ts';
import type { Entry } from './entry.ts';
import { diffObjects } from './fields/diff.ts';
import { inWaves, rankOf } from './order.ts';
import { describeField, describeFields, sourceRemedies } from './preflight/refusals.ts';
import { describeStrays, strayWarnings } from './strays.ts';

export type ApplyReport = Report & { steps: StepReport[] };

/** A leftover with a dead owner goes before all else, because the collector is on its way. */
export function urgencyOf({ decision, target }: Entry): number {
  return decision.action === 'configure' && decision.repairs.length > 0 ? -1 : rankOf(target.manifest);
}

/** One step for each object, in the order of writing. */
export function reportOn(set: readonly Entry[], context: Context): ApplyReport {
  const steps = inWaves(set, urgencyOf).flatMap((entries, wave) => entries.map((entry) => stepOf(entry, wave + 1)));
  const objects = set.flatMap(({ target, decision }) => [
    target.manifest,
    'live' in decision ? decision.live : undefined,
  ]);
  const dropped = set.flatMap(({ decision }) => (decision.action === 'configure' ? decision.dropped : []));
  const paths = uniqueBy(dropped, (field) => describeField(field));
  const heard = [...context.warnings].filter((warning) => concerns(set, warning));
  const toChangeAtSource = sourceRemedies(paths, context).map(({ summary }) => summary);
  const warnings = [...heard, ...toChangeAtSource, ...strayWarnings(set, context)];
  return {
    apiVersion: 'unmoor/v1',
    findings: findingsOf(set),
    gaps: uniqueBy(context.lookups.gaps, ({ resource, namespace }) => `${resource}/${namespace}`),
    steps,
    ...(warnings.length > 0 && { warnings: warnings.map((text) => hideSecretValues(text, objects)) }),
  };
}

/** The search for dependents lists every kind, and the server remarks on each one that is deprecated. */
function concerns(set: readonly Entry[], warning: string): boolean {
  const kind = /^\S+ (\w+) is deprecated/.exec(warning)?.[1];
  return !kind || set.some(({ target }) => target.manifest.kind === kind);
}

function findingsOf(set: readonly Entry[]): Finding[] {
  const all = set.flatMap(
    ({ decision, finding }) => finding ?? (decision.action === 'refuse' ? decision.findings : []),
  );
  // A summary that names no object, such as that of a dead webhook, is one finding however many objects it stops.
  return [...groupBy(new Set(all), ({ cause, summary }) => `${cause} ${summary}`).values()].map((same) => ({
    ...same[0],
    count: same.reduce((sum, { count }) => sum + count, 0),
  }));
}

function stepOf({ target, decision, status, stored, note }: Entry, wave: number): StepReport {
  const object = refOf(stored ?? ('live' in decision ? decision.live : target.manifest));
  const { action, verb, reasons, ...details } = describeDecision(decision, stored);
  const reason = [note ?? [], reasons].flat().join('; ');
  const summary = `${verb} ${describeRef(object)}`;
  const when = decision.action === 'unchanged' ? {} : { wave };
  return {
    action,
    summary,
    status,
    object,
    count: 1,
    objects: [object],
    ...when,
    ...(reason && { reason }),
    ...details,
  };
}

type Description = Pick<StepReport, 'action' | 'diff' | 'leaks'> & { verb: string; reasons: string[] };

function describeDecision(decision: Decision, stored?: KubeObject): Description {
  const plain = { action: 'apply', verb: 'Apply' };
  switch (decision.action) {
    case 'unchanged':
      return { ...plain, reasons: [] };
    case 'refuse':
      return { ...plain, reasons: decision.findings.slice(0, 1).map(({ cause }) => `refused: ${cause}`) };
    case 'wait':
      return { ...plain, reasons: [`waits for ${describeObject(decision.holder.object)} to go`] };
    case 'defer': {
      const { forecast, needs } = decision;
      const names = listed(needs.map(({ manifest }) => describeObject(manifest)));
      const likely = forecast && forecast.action !== 'refuse' ? describeDecision(forecast) : { ...plain, reasons: [] };
      const when = needs.length > 0 ? [`checked as soon as ${names} ${needs.length > 1 ? 'are' : 'is'} in place`] : [];
      return { ...likely, reasons: [...when, ...likely.reasons] };
    }
    case 'create':
      return { action: 'create', verb: 'Create', reasons: repairsOf(decision) };
    case 'configure': {
      const { live, manifest, preview, dropped } = decision;
      // A dry run makes up the values that the server allocates, such as a node port.
      const diff = diffObjects(live, stored ?? preview, { status: 'status' in manifest });
      const drops = dropped.length > 0 ? [`drops ${describeFields(dropped)}`] : [];
      return { action: 'configure', verb: 'Configure', reasons: [...drops, ...repairsOf(decision)], diff };
    }
    case 'replace': {
      const { live, preview, objection, dependents, lost } = decision;
      const diff = diffObjects(live, preview);
      const kept = dependents.length > 0 ? [`keeps and re-attaches ${counted(dependents.length, 'dependent')}`] : [];
      const leaks = ['its UID and status', ...lost.map(describeField), ...describeStrays(decision)];
      return { action: 'replace', verb: 'Replace', reasons: [...kept, `refused in place: ${objection}`], diff, leaks };
    }
  }
}

function repairsOf({ repairs }: Change): string[] {
  const describe = ({ dead: { kind, name }, successorUid }: OwnerRepair): string =>
    successorUid ? `adopted by the re-created ${kind} ${name}` : `detached from ${kind} ${name}, which is gone`;
  return repairs.map(describe);
}
