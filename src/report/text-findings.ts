import type { Finding, Remedy, Report } from '../model/report.ts';
import { furtherImpact } from './impact.ts';
import { type Page, styled } from './page.ts';
import { describeEvidence, factsOf, SURENESS } from './phrases.ts';
import { causeMarker, colourOf, writeChains } from './text-chains.ts';
import { writeImpactLines } from './text-impact.ts';

/** The trees of what waits for what, then each finding in full. */
export function writeFindings(page: Page, report: Report): void {
  const { findings } = report;
  const numbered = findings.length > 1;
  page.gap();
  if (numbered || findings[0]?.chain?.length) writeChains(page, report, causeMarker(report));
  findings.forEach((finding, index) => {
    page.gap();
    writeFinding(page, finding, numbered ? `[${index + 1}] ` : '', report);
  });
}

function writeFinding(page: Page, finding: Finding, number: string, report: Report): void {
  page.line(styled(number + finding.cause, 'bold', colourOf(finding)), ` (${SURENESS[finding.confidence]})`);
  page.prose(['  '], finding.summary);
  page.gap();
  for (const [label, value] of factsOf(finding, report)) page.prose(['  ', styled(label.padEnd(11), 'dim')], value);

  if (finding.evidence.length > 0) writeHeading(page, 'Evidence');
  const width = finding.evidence.reduce((most, { source }) => Math.max(most, source.length + 2), 0);
  for (const evidence of finding.evidence) {
    page.prose(['    ', styled(evidence.source.padEnd(width), 'dim')], describeEvidence(evidence));
  }

  if (finding.remedies.length > 0) writeHeading(page, 'What you can do');
  for (const remedy of finding.remedies) {
    writeRemedy(page, remedy);
    writeImpactLines(page, '      ', furtherImpact(remedy, finding));
  }
}

function writeHeading(page: Page, heading: string): void {
  page.gap();
  page.line('  ', styled(heading, 'bold'));
}

function writeRemedy(page: Page, { summary, command, leaks = [] }: Remedy): void {
  page.prose(['    • '], summary);
  // Alone on its line, with no prompt sign, so that the whole line can be pasted.
  if (command) page.line('        ', styled(command, 'cyan'));
  writeLeaks(page, '      ', leaks);
}

export function writeLeaks(page: Page, indent: string, leaks: string[]): void {
  for (const leak of leaks) page.prose([indent, styled('Leaks: ', 'yellow')], leak);
}
