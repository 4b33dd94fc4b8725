import { groupBy } from '../model/collections.ts';
import { groupKindOf } from '../model/ref.ts';
import type { StepReport } from '../model/report.ts';
import { counted } from '../model/wording.ts';
import { describeGroup } from './phrases.ts';

export interface WaveSection {
  /** `Wave 1` and so on, whatever the plan's own numbers are. */
  title: string;
  /** False for the steps that a plan leaves out of its waves. They come last. */
  ordered: boolean;
  steps: StepReport[];
}

/** More steps than this that differ only in their object become one. */
const FOLD_ABOVE = 10;

export function wavesOf(steps: StepReport[]): WaveSection[] {
  const waves = [...groupBy(steps, ({ wave }) => wave ?? Number.POSITIVE_INFINITY)].sort(([a], [b]) => a - b);
  return waves.map(([wave, members], index) => {
    const ordered = Number.isFinite(wave) || waves.length === 1;
    const untouched = members.every(({ status }) => status === 'skipped' || status === 'unchanged');
    const title = ordered ? `Wave ${index + 1}` : untouched ? 'Left alone' : 'Other steps';
    return { title, ordered, steps: fold(members) };
  });
}

function fold(steps: StepReport[]): StepReport[] {
  const groups = groupBy(steps, likeness);
  return steps.flatMap((step) => {
    const group = groups.get(likeness(step)) ?? [step];
    if (group.length <= (step.status === 'unchanged' ? 3 : FOLD_ABOVE)) return [step];
    return step === group[0] ? [merged(group)] : [];
  });
}

/** A step with a diff or a leak of its own is like no other, because folding would hide that. */
function likeness(step: StepReport): unknown {
  if (step.diff?.length) return step;
  if (step.status === 'unchanged') return step.status;
  return JSON.stringify([step.action, step.status, groupKindOf(step.object), step.reason, step.leaks]);
}

function merged(group: [StepReport, ...StepReport[]]): StepReport {
  const [first] = group;
  const count = group.reduce((sum, step) => sum + step.count, 0);
  if (first.status === 'unchanged') return { ...first, count, reason: undefined, summary: counted(count, 'object') };
  return { ...first, count, summary: `${first.action} ${describeGroup({ object: first.object, count })}` };
}
