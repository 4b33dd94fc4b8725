import { isProblem } from '../model/causes.ts';
import type { Finding, Remedy, Report } from '../model/report.ts';
import { type ChainNode, chainForest } from './chains.ts';
import { furtherImpact } from './impact.ts';
import { type Page, type Span, type Style, styled } from './page.ts';
import { describeEvidence, describeGroup, factsOf, SURENESS } from './phrases.ts';
import { writeImpactLines } from './text-impact.ts';

/** The trees of what waits for what, then each finding in full. */
export function writeFindings(page: Page, report: Report): void {
  const { findings } = report;
  const numbered = findings.length > 1;
  page.gap();
  if (numbered || findings[0]?.chain?.length) {
    for (const root of chainForest(findings)) writeTree(page, root, { numbered, branch: '', trunk: '' });
  }
  findings.forEach((finding, index) => {
    page.gap();
    writeFinding(page, finding, numbered ? `[${index + 1}] ` : '', report);
  });
}

function writeTree(page: Page, node: ChainNode, place: { numbered: boolean; branch: string; trunk: string }): void {
  const { numbered, branch, trunk } = place;
  const context = node.context && !branch ? `[${node.context}] ` : '';
  const causes = node.findings.flatMap(({ finding, number }): Span[] => [
    '  ',
    styled(`${numbered ? `[${number}]` : '←'} ${finding.cause}`, colourOf(finding)),
  ]);
  page.line(styled(branch, 'dim'), context + describeGroup(node), ...causes);
  node.children.forEach((child, index) => {
    const [fork, stem] = index === node.children.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
    writeTree(page, child, { numbered, branch: trunk + fork, trunk: trunk + stem });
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

function colourOf(finding: Finding): Style {
  return isProblem(finding) ? 'red' : 'yellow';
}
