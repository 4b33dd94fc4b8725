import type { Report } from '../model/report.ts';
import { headlineOf } from './headline.ts';
import { Page, styled, type TextOptions } from './page.ts';
import { foldGaps } from './phrases.ts';
import { writeFindings } from './text-findings.ts';
import { TONE_STYLES, writeImpact } from './text-impact.ts';
import { writeSteps } from './text-steps.ts';

const MOST_GAP_LINES = 12;

export function renderText(report: Report, options: TextOptions = {}): string {
  const { findings, steps = [], warnings = [], run } = report;
  const page = new Page(options);
  const headline = headlineOf(report);
  page.prose([], headline.text, 'bold', ...TONE_STYLES[headline.tone]);
  writeImpact(page, report.impact ?? []);
  if (findings.length > 0) writeFindings(page, report);
  writeSteps(page, steps);
  writeGaps(page, report);
  if (warnings.length > 0) page.gap();
  for (const warning of warnings) page.prose([styled('Warning: ', 'yellow')], warning);
  if (run) {
    page.gap();
    page.line(`Journalled as run ${run}.`);
  }
  return page.toString();
}

function writeGaps(page: Page, { gaps }: Report): void {
  if (gaps.length === 0) return;
  const folded = foldGaps(gaps);
  page.gap();
  page.line(styled('Not read', 'bold', 'yellow'), ' (nothing is concluded from these)');
  for (const { what, reason } of folded.slice(0, MOST_GAP_LINES)) page.prose(['  • '], `${what}: ${reason}`);
  if (folded.length > MOST_GAP_LINES) page.line(`  and ${folded.length - MOST_GAP_LINES} more; -o json lists them all`);
}
