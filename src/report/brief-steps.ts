// Steps on one screen: a numbered line for each, or for each action of a wave.

import { groupBy } from '../model/collections.ts';
import { describeObjects, type Ref } from '../model/ref.ts';
import type { StepReport } from '../model/report.ts';
import { formatCount } from '../model/wording.ts';
import { foldSentences } from './fold.ts';
import { describeRefs } from './impact.ts';
import { type Page, type Span, styled } from './page.ts';
import { STATUS_STYLES, writeDiff } from './text-steps.ts';
import { wavesOf } from './waves.ts';

/** The actions of which the verb and the objects say all. */
const VERBS: Record<string, string> = { delete: 'Delete', save: 'Journal', create: 'Create', recreate: 'Re-create' };

const MOST_LEAKS = 50;

export function writeBriefSteps(page: Page, steps: StepReport[]): void {
  if (steps.length === 0) return;
  const waves = wavesOf(steps);
  const isPlan = steps.every(({ status }) => status !== 'done' && status !== 'failed');
  const width = `${waves.length}. `.length;
  page.gap();
  page.line(styled('Steps', 'bold'));
  waves.forEach(({ ordered, steps: members }, wave) => {
    (page.density === 'roomy' ? members : byAction(acrossKinds(members))).forEach((step, index) => {
      const { status } = step;
      const number = ordered && waves.length > 1 && index === 0 ? `${wave + 1}.` : '';
      const mark = isPlan && status === 'planned' ? '' : `${status}  `;
      const margin = `  ${number.padEnd(waves.length > 1 ? width : 0)}`;
      writeStep(page, [margin, styled(mark, STATUS_STYLES[status])], ' '.repeat(margin.length + 2), step);
    });
  });
}

/** Steps that went as the plan on the screen said they would. */
export function writeDone(page: Page, steps: readonly StepReport[]): void {
  for (const [action, group] of groupBy(steps, ({ action }) => action)) {
    const objects = describeRefs(group.flatMap(({ objects }) => objects));
    if (action !== 'save' && action !== 'wait') page.prose(['  ', styled('done  ', 'green')], `${action} ${objects}`);
  }
}

function writeStep(page: Page, lead: Span[], indent: string, step: StepReport): void {
  const { status, summary, reason } = step;
  const leaks = foldSentences(step.leaks ?? [], step.objects);
  const isAmiss = status === 'failed' || status === 'skipped';
  const text =
    reason && (isAmiss || page.density !== 'cut') ? `${summary}${isAmiss ? `: ${reason}` : ` (${reason})`}` : summary;
  if (status === 'failed') page.prose(lead, text, 'red');
  else page.prose(lead, text);
  writeDiff(page, indent, step);
  const most = page.density === 'cut' ? 2 : MOST_LEAKS;
  const shown =
    leaks.length > most + 1
      ? [...leaks.slice(0, most), `and ${formatCount(leaks.length - most)} more, which -v lists`]
      : leaks;
  if (shown.length > 0) page.prose([indent, styled('Leaks: ', 'yellow')], shown.join('; '));
}

/** A plan has a step for each kind, though it may do the same to all, for the same reason. */
function acrossKinds(steps: StepReport[]): StepReport[] {
  const subjectOf = (objects: readonly Ref[]): string =>
    describeObjects(objects.map(({ apiVersion = '', kind, ...metadata }) => ({ apiVersion, kind, metadata })));
  const groups = groupBy(steps, (step) => {
    const { action, summary, objects, status, reason, diff } = step;
    return action in VERBS || diff?.length
      ? step
      : [summary.replace(subjectOf(objects), ''), status, reason].join('\n');
  });
  return [...groups.values()].map((group) => {
    const [first] = group;
    if (group.length === 1) return first;
    const objects = group.flatMap((step) => step.objects);
    const leaks = [...new Set(group.flatMap((step) => step.leaks ?? []))];
    const summary = first.summary.replace(subjectOf(first.objects), () => describeRefs(objects));
    return { ...first, summary, objects, leaks };
  });
}

/** A step with something of its own to show is never merged. */
function byAction(steps: StepReport[]): StepReport[] {
  const isPlain = ({ action, status, diff, leaks }: StepReport): boolean =>
    action in VERBS && (status === 'planned' || status === 'done') && !diff?.length && !leaks?.length;
  const groups = groupBy(steps, (step) => (isPlain(step) ? `${step.action} ${step.status}` : step));
  return [...groups.values()].map(([first, ...others]) => {
    const objects = [first, ...others].flatMap(({ objects }) => objects);
    return others.length > 0 ? { ...first, summary: `${VERBS[first.action]} ${describeRefs(objects)}` } : first;
  });
}
