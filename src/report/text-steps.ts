import type { StepReport, StepStatus } from '../model/report.ts';
import { type DiffLine, diffLines } from './diff.ts';
import { type Page, type Style, styled } from './page.ts';
import { writeLeaks } from './text-findings.ts';
import { wavesOf } from './waves.ts';

export const STATUS_STYLES: Record<StepStatus, Style> = {
  planned: 'cyan',
  done: 'green',
  unchanged: 'dim',
  skipped: 'yellow',
  failed: 'red',
};
const SIGN_STYLES: Record<DiffLine['sign'], Style> = { '+': 'green', '-': 'red', '~': 'yellow' };

export function writeSteps(page: Page, steps: StepReport[]): void {
  const waves = wavesOf(steps);
  const width = steps.reduce((most, { status }) => Math.max(most, status.length + 2), 0);
  for (const wave of waves) {
    page.gap();
    if (waves.length > 1) page.line(styled(wave.title, 'bold'));
    for (const step of wave.steps) writeStep(page, step, width);
  }
}

function writeStep(page: Page, step: StepReport, statusWidth: number): void {
  const indent = ' '.repeat(statusWidth + 4);
  page.prose(['  ', styled(step.status.padEnd(statusWidth), STATUS_STYLES[step.status])], step.summary);
  if (step.reason) page.prose([indent], step.reason, step.status === 'failed' ? 'red' : 'dim');
  writeDiff(page, indent, step);
  writeLeaks(page, indent, step.leaks ?? []);
}

export function writeDiff(page: Page, indent: string, { diff = [] }: StepReport): void {
  for (const { sign, text, nested } of diff.flatMap(diffLines)) {
    page.line(indent, nested ? '  ' : '', styled(`${sign} ${text}`, SIGN_STYLES[sign]));
  }
}
