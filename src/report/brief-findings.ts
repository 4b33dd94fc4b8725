// A finding on one screen: its cause, the evidence that decides it, and the next command with its cost.

import { traitsOf } from '../model/causes.ts';
import { describeRef } from '../model/ref.ts';
import type { Finding, Impact, Remedy, Report } from '../model/report.ts';
import { describeRefs, furtherImpact } from './impact.ts';
import { type Page, type Span, styled } from './page.ts';
import { describeAge, describeEvidence, SURENESS } from './phrases.ts';
import { causeMarker, colourOf, type Marker, writeChains } from './text-chains.ts';

const LABEL_WIDTH = 10;
const MOST_REMEDIES = 3;

export function writeBriefFindings(page: Page, report: Report): void {
  const { findings } = report;
  const marker: Marker = (finding, number) => {
    const age = report.observedAt && describeAge(finding, report);
    return [...causeMarker(report)(finding, number), styled(age ? `, ${age}` : '', 'dim')];
  };
  page.gap();
  writeChains(page, report, marker, page.density === 'roomy' ? 3 : 1);
  findings.forEach((finding, index) => {
    page.gap();
    if (findings.length > 1) writeTitle(page, finding, `[${index + 1}] `);
    writeCause(page, finding);
    writeEvidence(page, finding);
    writeNext(page, finding);
  });
}

/** What will still be wrong once a plan has been carried out. */
export function writeUnsolved(page: Page, findings: readonly Finding[]): void {
  for (const finding of findings) {
    page.gap();
    writeTitle(page, finding, 'This plan will not solve: ');
    writeCause(page, finding);
    writeNext(page, finding);
  }
}

function writeTitle(page: Page, finding: Finding, lead: string): void {
  page.line(styled(lead + finding.cause, 'bold', colourOf(finding)), ` (${SURENESS[finding.confidence]})`);
}

function writeCause(page: Page, { summary }: Finding): void {
  page.gist(3, [label('Cause')], summary);
}

function writeEvidence(page: Page, { summary, evidence: [first] }: Finding): void {
  if (!first) return;
  const { source, text, object } = first;
  const isQuoted = summary.includes(text);
  const origin = object ? `${source} of ${describeRef(object)}` : source;
  page.gist(2, [label('Evidence')], isQuoted ? `${origin}, as quoted` : `${source}: ${describeEvidence(first)}`);
}

/** Advice that has no command does not push out the first that has one. After a refusal, each way on is shown. */
function writeNext(page: Page, finding: Finding): void {
  const { remedies } = finding;
  const isChoice = traitsOf(finding.cause).class === 'refusal';
  const most = (!isChoice && remedies.findIndex(({ command }) => command) + 1) || MOST_REMEDIES;
  // Half of a procedure is worse than none.
  const shown = remedies.slice(0, Math.max(most, remedies.findLastIndex(({ follows }) => follows) + 1));
  shown.forEach((remedy, index) => {
    page.gist(2, [label(index === 0 ? 'Next' : remedy.follows ? 'Then' : 'Or')], remedy.summary.replace(/^Or,? /, ''));
    // Alone on its line, with no prompt sign, so that the whole line can be pasted.
    if (remedy.command) page.line('    ', styled(remedy.command, 'cyan'));
    const cost = costOf(remedy, finding);
    if (cost) page.gist(2, [styled('Cost'.padEnd(LABEL_WIDTH), 'yellow')], cost);
  });
}

/** The worst first. What was being deleted all along is no cost. */
function costOf(remedy: Remedy, finding: Finding): string {
  const leaving = new Set([finding.object, ...(finding.chain ?? [])].map(describeRef));
  const hit = (effect: Impact['effect'], verb: string): string[] => {
    const refs = furtherImpact(remedy, finding)
      .flatMap((entry) => (entry.effect === effect ? entry.objects : []))
      .filter((ref) => effect !== 'deleted' || !leaving.has(describeRef(ref)));
    return refs.length > 0 ? [`${verb} ${describeRefs(refs)}`] : [];
  };
  return [
    ...hit('data-destroyed', 'DESTROYS THE DATA of'),
    ...(remedy.leaks ?? []).slice(0, 1),
    ...hit('left-broken', 'breaks'),
    ...hit('deleted', 'deletes'),
  ].join('; ');
}

function label(text: string): Span {
  return styled(text.padEnd(LABEL_WIDTH), 'dim');
}
