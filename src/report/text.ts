import type { Report } from '../model/report.ts';
import { basisOf } from './basis.ts';
import { roomFor, writeBrief } from './brief.ts';
import { foldSentences } from './fold.ts';
import { headlineOf } from './headline.ts';
import { DENSITIES, Page, styled, type TextOptions } from './page.ts';
import { foldGaps } from './phrases.ts';
import { writeFindings } from './text-findings.ts';
import { TONE_STYLES, writeImpact } from './text-impact.ts';
import { writeSteps } from './text-steps.ts';

/** One screen, unless `verbose` asks for all. */
export function renderText(report: Report, options: TextOptions = {}): string {
  if (options.verbose) return write(new Page(options), report, options).toString();
  const room = roomFor(report);
  const pages = DENSITIES.map((density) => write(new Page(options, density), report, options));
  const page = pages.reduce((best, denser) => (best.height <= room ? best : denser));
  const hasMore = report.findings.some(({ evidence, remedies }) => evidence.length > 1 || remedies.length > 1);
  if (hasMore && page.height < room) page.line(styled('-v shows all the evidence, and every remedy.', 'dim'));
  return page.toString();
}

function write(page: Page, report: Report, { verbose, shown = [] }: TextOptions): Page {
  const { warnings = [], run } = report;
  const headline = headlineOf(report);
  page.prose([], headline.text, 'bold', ...TONE_STYLES[headline.tone]);
  const basis = basisOf(report);
  if (basis) page.prose([], basis);
  if (verbose) writeAll(page, report);
  else writeBrief(page, report, shown);
  writeGaps(page, report, verbose ? 12 : 1);
  // A warning may be the very reason why a run did not finish.
  const seen = new Set(verbose || !report.finished ? [] : shown.flatMap((plan) => plan.warnings ?? []));
  const news = warnings.filter((warning) => !seen.has(warning));
  if (news.length > 0) page.gap();
  const objects = (report.steps ?? []).flatMap((step) => step.objects);
  for (const warning of verbose ? news : foldSentences(news, objects))
    page.gist(4, [styled('Warning: ', 'yellow')], warning);
  if (run) {
    page.gap();
    page.line(`Journalled as run ${run}.`);
  }
  return page;
}

function writeAll(page: Page, report: Report): void {
  writeImpact(page, report.impact ?? []);
  if (report.findings.length > 0) writeFindings(page, report);
  writeSteps(page, report.steps ?? []);
}

function writeGaps(page: Page, { gaps }: Report, mostReasons: number): void {
  const folded = foldGaps(gaps);
  const lead = [styled('Not read: ', 'yellow')];
  const shown = folded.length > mostReasons + 1 ? folded.slice(0, mostReasons) : folded;
  if (shown.length > 0) page.gap();
  for (const { what, reason } of shown) page.gist(2, lead, `${what}: ${reason}`);
  if (shown !== folded) page.line(...lead, `more, for ${folded.length - shown.length} other reasons; -o json has all`);
}
