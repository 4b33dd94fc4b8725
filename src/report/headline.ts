import { isProblem, traitsOf } from '../model/causes.ts';
import { MINUTE } from '../model/duration.ts';
import { describeRef, type Ref } from '../model/ref.ts';
import { type Finding, isIncomplete, type Report, type StepReport, type StepStatus } from '../model/report.ts';
import { counted, formatCount } from '../model/wording.ts';

export type Tone = 'good' | 'bad' | 'unsure' | 'neutral';

export interface Headline {
  text: string;
  tone: Tone;
}

export const STATUS_TONES: Record<StepStatus, Tone> = {
  failed: 'bad',
  skipped: 'unsure',
  planned: 'neutral',
  done: 'good',
  unchanged: 'good',
};

/** The one line to read if there is time for no more. Not yet escaped for any medium. */
export function headlineOf(report: Report): Headline {
  const problems = report.findings.filter(isProblem);
  const headline = report.steps ? onChange(report, report.steps, problems) : onDiagnosis(report, problems);
  if (!isIncomplete(report) || headline.tone === 'bad') return headline;
  return { text: `${headline.text} Not everything could be read, so there may be more.`, tone: 'unsure' };
}

function onDiagnosis({ target, findings, gaps, observedAt = '' }: Report, problems: Finding[]): Headline {
  const isTooSoonToTell = ({ cause, since = '' }: Finding): boolean =>
    cause === 'unknown' && Date.parse(observedAt) - Date.parse(since) < MINUTE;
  if (target && isLeaving(target, problems) && problems.every(isTooSoonToTell)) {
    return { text: `${describeRef(target)} is being deleted, and nothing shows who will finish that.`, tone: 'unsure' };
  }
  if (problems.length > 0) return { text: onProblems(problems, target), tone: 'bad' };
  const answer = findings.find(({ cause }) => traitsOf(cause).class === 'answer');
  if (answer) return { text: onAnswer(answer), tone: 'neutral' };
  if (findings.length > 0) {
    const subject =
      target && isLeaving(target, findings) ? `${describeRef(target)} is being deleted` : 'Deletions are under way';
    return { text: `${subject}, and nothing was found stuck.`, tone: 'neutral' };
  }
  const scope = gaps.length > 0 ? ' in what was read' : '';
  return { text: `No problem found${target ? ` with ${describeRef(target)}` : ''}${scope}.`, tone: 'good' };
}

function onAnswer({ cause, confidence, object }: Finding): string {
  const state = cause === 'deleted' ? 'does not exist' : 'is not stuck, and would come back if it were deleted';
  return `${describeRef(object)} ${state}: ${cause} (${confidence}).`;
}

function onProblems(problems: Finding[], target?: Ref): string {
  const [only] = problems.length === 1 ? problems : [];
  const named = only && `${only.cause} (${only.confidence})`;
  if (!target) {
    const objects = problems.reduce((sum, { count }) => sum + count, 0);
    const extent = objects > problems.length ? ` in ${counted(objects, 'object')}` : '';
    return `Found ${counted(problems.length, 'problem')}${extent}${named ? `: ${named}` : ''}.`;
  }
  const subject = describeRef(target);
  const causes = problems.filter(({ cause }) => traitsOf(cause).class === 'blocker');
  if (!isLeaving(target, causes))
    return `${subject} has ${named ? `a problem: ${named}` : counted(problems.length, 'problem')}.`;
  if (named && only?.cause === 'in-use')
    return `${subject} is waiting${only.confidence === 'certain' ? ' on purpose' : ''}: ${named}.`;
  return named
    ? `${subject} is stuck: ${named}.`
    : `${subject} is stuck. Clear these ${problems.length} problems in order.`;
}

/** An active namespace, an owner or a culprit has findings too, and is not itself being deleted. */
function isLeaving(target: Ref, findings: Finding[]): boolean {
  return findings.some(({ chain, object }) => describeRef(chain?.[0] ?? object) === describeRef(target));
}

function onChange(report: Report, steps: StepReport[], problems: Finding[]): Headline {
  const total = (status: StepStatus): number =>
    steps.reduce((sum, step) => sum + (step.status === status ? step.count : 0), 0);
  const tally = (...statuses: StepStatus[]): string =>
    statuses.flatMap((status) => (total(status) > 0 ? [`${formatCount(total(status))} ${status}`] : [])).join(', ');
  const found = problems.length > 0 ? `${onProblems(problems)} ` : '';

  if (total('done') + total('failed') === 0) {
    const rest = tally('unchanged', 'skipped');
    const plan =
      total('planned') > 0 && `${counted(total('planned'), 'change')} planned${rest && `, ${rest}`}; none made.`;
    const text =
      plan || `Nothing ${found || total('skipped') > 0 ? 'was changed' : 'to change'}${rest && ` (${rest})`}.`;
    return { text: found + text, tone: found ? 'bad' : 'neutral' };
  }
  const changes = tally('done', 'unchanged', 'skipped', 'failed', 'planned').replace('planned', 'not started');
  const { finished } = report;
  // A step may fail and another make up for it.
  const isCutShort = !finished && total('failed') + total('planned') > 0;
  const isInDoubt = finished === false && !found && !isCutShort;
  if (isInDoubt && isIncomplete(report)) return { text: `Not verified: ${changes}.`, tone: 'unsure' };
  if (isCutShort || isInDoubt) return { text: `${found}Did not finish: ${changes}.`, tone: 'bad' };
  return {
    text: `${found}Changes: ${changes}.`,
    tone: found ? 'bad' : total('skipped') + total('failed') > 0 ? 'unsure' : 'good',
  };
}
