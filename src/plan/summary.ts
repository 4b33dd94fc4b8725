import { groupBy } from '../model/collections.ts';
import type { Manifest } from '../model/object.ts';
import { describeObjects, groupKindOf, refOf } from '../model/ref.ts';
import type { StepReport, StepStatus } from '../model/report.ts';
import type { Plan, Spared, Step, StepResult } from '../model/step.ts';
import { listed } from '../model/wording.ts';

/** One object's part in a report. Lines that differ only in their object are merged. */
interface Line {
  action: string;
  object: Manifest;
  sentence: (subject: string) => string;
  status: StepStatus;
  wave?: number;
  reason?: string;
  leaks?: string[];
}

/** A plan as it is shown before it runs: one entry for any number of like steps. */
export function summarizePlan(plan: Plan): StepReport[] {
  const waves = plan.waves.filter((steps) => steps.length > 0);
  const lines = waves.flatMap((steps, index) => steps.map((step) => lineOf(step, 'planned', index + 1)));
  return [...merge(lines), ...summarizeSpared(plan.spared ?? [])];
}

export function summarizeResults(results: readonly StepResult[]): StepReport[] {
  return merge(results.map(({ step, wave, outcome }) => lineOf(step, outcome.status, wave, outcome.note)));
}

export function summarizeSpared(spared: readonly Spared[]): StepReport[] {
  const sentence = (subject: string): string => `Leave ${subject} alone`;
  return merge(spared.map((entry) => ({ ...entry, sentence, status: 'skipped' })));
}

function lineOf(step: Step, status: StepStatus, wave: number, note?: string): Line {
  const { action, object, reason, leaks } = step;
  const sentence = (subject: string): string => sentenceOf(step, subject);
  const happens = status === 'planned' || status === 'done' || status === 'failed';
  return { action, object, sentence, status, wave, reason: note ?? reason, leaks: happens ? leaks : undefined };
}

function sentenceOf(step: Step, subject: string): string {
  switch (step.action) {
    case 'delete': {
      const manner = step.propagation === 'Orphan' ? ', keeping dependents' : '';
      return `Delete ${subject}${manner}`;
    }
    case 'save':
      return `Save ${subject} in the journal`;
    case 'release':
      return `Release the finalizer ${step.finalizer} on ${subject}`;
    case 'scale':
      return `Scale ${subject} to ${step.replicas}`;
    case 'annotate':
      return step.value === null ? `Remove ${step.key} from ${subject}` : `Annotate ${subject} with ${step.key}`;
    case 'remove-webhook':
      return `Remove the webhook ${step.webhook} from ${subject}`;
    case 'migrate-managers':
      return `Take a retired API version out of the managedFields of ${subject}`;
    case 'unblock':
      return `Stop ${subject} from blocking an owner's deletion`;
    case 'detach':
      return `Detach ${subject} from an owner`;
    case 'patch':
      return `Patch ${subject} to ${step.purpose}`;
    case 'adopt':
      return `Attach ${subject} to the new ${listed(step.owners.map(({ kind }) => kind))}`;
    case 'create':
    case 'apply':
      return `Create ${subject}`;
    case 'configure':
      return `Configure ${subject}`;
    case 'replace':
      return `Replace ${subject}`;
    case 'recreate':
      return `Re-create ${subject}`;
    case 'attach':
      return `Attach ${subject} to the restored ${listed([...new Set(step.parents.map(({ kind }) => kind))])}`;
    case 'bind':
      return `Bind ${subject} to ${step.volume ? `the volume ${step.volume}` : 'the same volume as before'}`;
    case 'reclaim-policy':
      return `Set the reclaim policy of ${subject} back to ${step.policy}`;
    case 'wait':
      return `Wait for ${subject} to ${step.until.type === 'gone' ? 'go' : step.until.goal}`;
  }
}

function merge(lines: Line[]): StepReport[] {
  return [...groupBy(lines, likeness).values()].map((group) => {
    const [{ action, object, sentence, status, wave, reason }] = group;
    const leaks = [...new Set(group.flatMap((line) => line.leaks ?? []))];
    return {
      action,
      summary: sentence(describeObjects(group.map((line) => line.object))),
      status,
      object: refOf(object),
      count: group.length,
      objects: group.map((line) => refOf(line.object)),
      ...(wave === undefined ? {} : { wave }),
      ...(reason === undefined ? {} : { reason }),
      ...(leaks.length === 0 ? {} : { leaks }),
    };
  });
}

function likeness({ object, sentence, status, wave, reason = '' }: Line): string {
  // The server quotes the object's name and namespace in a refusal, which must not split 5,000 like refusals.
  const { name, namespace } = object.metadata;
  const general = reason.replaceAll(`"${name}"`, '').replaceAll(`"${namespace}"`, '');
  return [wave, status, groupKindOf(object), sentence(''), general].join('\n');
}
