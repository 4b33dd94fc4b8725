import { groupBy, uniqueBy } from '../model/collections.ts';
import type { Manifest } from '../model/object.ts';
import { describeObjects, groupKindOf, refOf } from '../model/ref.ts';
import type { StepReport, StepStatus } from '../model/report.ts';
import type { ByAction, Plan, Spared, Step, StepOf, StepResult } from '../model/step.ts';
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

function lineOf<A extends Step['action']>(step: StepOf<A>, status: StepStatus, wave: number, note?: string): Line {
  const { action, object, reason, leaks } = step;
  const sentence = (subject: string): string => SENTENCES[action as A](step, subject);
  const happens = status === 'planned' || status === 'done' || status === 'failed';
  return { action, object, sentence, status, wave, reason: note ?? reason, leaks: happens ? leaks : undefined };
}

const SENTENCES: ByAction<string, string> = {
  delete: ({ propagation }, what) => `Delete ${what}${propagation === 'Orphan' ? ', keeping dependents' : ''}`,
  save: (_, what) => `Save ${what} in the journal`,
  release: ({ finalizer }, what) => `Release the finalizer ${finalizer} on ${what}`,
  scale: ({ replicas }, what) => `Scale ${what} to ${replicas}`,
  annotate: ({ key, value }, what) => (value === null ? `Remove ${key} from ${what}` : `Annotate ${what} with ${key}`),
  'remove-webhook': ({ webhook }, what) => `Remove the webhook ${webhook} from ${what}`,
  'migrate-managers': (_, what) => `Take a retired API version out of the managedFields of ${what}`,
  unblock: (_, what) => `Stop ${what} from blocking an owner's deletion`,
  detach: (_, what) => `Detach ${what} from an owner`,
  patch: ({ purpose }, what) => `Patch ${what} to ${purpose}`,
  adopt: ({ owners }, what) => `Attach ${what} to the new ${listed(owners.map(({ kind }) => kind))}`,
  create: (_, what) => `Create ${what}`,
  apply: (_, what) => `Create ${what}`,
  configure: (_, what) => `Configure ${what}`,
  replace: (_, what) => `Replace ${what}`,
  recreate: (_, what) => `Re-create ${what}`,
  attach: ({ parents }, what) =>
    `Attach ${what} to the restored ${listed([...new Set(parents.map(({ kind }) => kind))])}`,
  bind: ({ volume }, what) => `Bind ${what} to ${volume ? `the volume ${volume}` : 'the same volume as before'}`,
  'reclaim-policy': ({ policy }, what) => `Set the reclaim policy of ${what} back to ${policy}`,
  wait: ({ until }, what) => `Wait for ${what} to ${until.type === 'gone' ? 'go' : until.goal}`,
};

function merge(lines: Line[]): StepReport[] {
  return [...groupBy(lines, likeness).values()].map((steps) => {
    const [{ action, object, sentence, status, wave, reason }] = steps;
    // It takes a step for each owner to detach one object.
    const group = action === 'detach' ? uniqueBy(steps, (line) => line.object.metadata.uid) : steps;
    const leaks = [...new Set(group.flatMap((line) => line.leaks ?? []))];
    return {
      action,
      summary: sentence(describeObjects(group.map((line) => line.object))),
      status,
      object: refOf(object),
      count: group.length,
      objects: group.map((line) => refOf(line.object)),
      ...(wave !== undefined && { wave }),
      ...(reason !== undefined && { reason }),
      ...(leaks.length > 0 && { leaks }),
    };
  });
}

function likeness({ object, sentence, status, wave, reason = '' }: Line): string {
  // The server quotes the object's name and namespace in a refusal, which must not split 5,000 like refusals.
  const { name, namespace } = object.metadata;
  const general = reason.replaceAll(`"${name}"`, '').replaceAll(`"${namespace}"`, '');
  return [wave, status, groupKindOf(object), sentence(''), general].join('\n');
}
