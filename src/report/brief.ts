// The default text: what decides the next move, on one screen.

import { isProblem } from '../model/causes.ts';
import { describeRef } from '../model/ref.ts';
import type { Impact, Report, StepReport } from '../model/report.ts';
import { writeBriefFindings, writeUnsolved } from './brief-findings.ts';
import { writeBriefSteps, writeDone } from './brief-steps.ts';
import { foldDeletions } from './impact.ts';
import type { Page } from './page.ts';
import { writeImpact } from './text-impact.ts';

const LINES = { cause: 15, repair: 20, plan: 40 };
/** The line that names the cluster above a plan, and the question below it. */
const FRAME = 3;

/** The lines that a report should fit in. */
export function roomFor({ steps = [], findings, target }: Report): number {
  if (steps.length === 0) return LINES.cause * Math.max(1, findings.length);
  const repairs = findings.filter(({ planned }) => planned).length;
  const room = (target || findings.length > 0) && repairs < 2 ? LINES.repair : LINES.plan;
  return steps.some(({ status }) => status === 'planned') ? room - FRAME : room;
}

/** `shown` are the plans that the reader has just seen, of which nothing is repeated. */
export function writeBrief(page: Page, report: Report, shown: readonly Report[]): void {
  const { findings, steps = [], impact = [] } = report;
  const seenImpact = new Set(shown.flatMap((plan) => plan.impact ?? []).flatMap(effectKeys));
  const seenSteps = new Set(shown.flatMap((plan) => plan.steps ?? []).map(stepKey));
  const wentAsShown = (step: StepReport): boolean => step.status === 'done' && seenSteps.has(stepKey(step));

  writeImpact(page, foldDeletions(impact.filter((entry) => !effectKeys(entry).every((key) => seenImpact.has(key)))));
  writeDone(page, steps.filter(wentAsShown));
  writeBriefSteps(
    page,
    steps.filter((step) => !wentAsShown(step) && !(step.status === 'unchanged' && seenSteps.has(stepKey(step)))),
  );
  if (findings.some(({ planned }) => planned !== undefined))
    writeUnsolved(
      page,
      findings.filter((finding) => isProblem(finding) && !finding.planned),
    );
  else if (findings.length > 0) writeBriefFindings(page, report);
}

/** By object, since a run groups its effects otherwise than its plans did. */
function effectKeys({ effect, objects }: Impact): string[] {
  return objects.map((ref) => `${effect} ${describeRef(ref)}`);
}

function stepKey({ action, reason }: StepReport): string {
  return `${action} ${reason}`;
}
