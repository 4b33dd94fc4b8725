import { isProblem } from '../../model/causes.ts';
import { compareText, groupBy } from '../../model/collections.ts';
import { describeRef } from '../../model/ref.ts';
import type { Finding, Impact, Remedy, Report, StepReport } from '../../model/report.ts';
import { diffLines } from '../diff.ts';
import { STATUS_TONES } from '../headline.ts';
import { furtherImpact, impactLines, wayBack } from '../impact.ts';
import { describeEvidence, factsOf, foldGaps, SURENESS } from '../phrases.ts';
import { type WaveSection, wavesOf } from '../waves.ts';
import { html, type Markup } from './markup.ts';

/** Later findings start folded, as one line each. */
const OPEN_FINDINGS = 3;

export function filterBar({ findings, steps = [] }: Report): Markup | undefined {
  if (findings.length + steps.length < 2) return undefined;
  const shownSteps = wavesOf(steps).flatMap((wave) => wave.steps);
  const choices = {
    context: findings.map(({ context }) => context),
    cause: findings.map(({ cause }) => cause),
    confidence: findings.map(({ confidence }) => confidence),
    namespace: [...findings, ...shownSteps].map(({ object }) => object.namespace),
    status: shownSteps.map(({ status }) => status),
  };
  return html`<div id="filters" role="search" hidden>
<input type="search" placeholder="Filter by any text" aria-label="Filter by any text">
${Object.entries(choices).map(([name, values]) => choice(name, values))}
<output class="muted"></output></div>`;
}

function choice(name: string, values: (string | undefined)[]): Markup | undefined {
  const given = values.filter((value) => value !== undefined);
  const groups = [...groupBy(given, String)];
  if (groups.length < 2) return undefined;
  const options = groups
    .sort(([a], [b]) => compareText(a, b))
    .map(([value, group]) => html`<option value="${value}">${value} (${group.length})</option>`);
  return html`<select name="${name}" aria-label="${name}"><option value="">Any ${name}</option>${options}</select>`;
}

export function impactSection({ impact = [] }: Report): Markup | undefined {
  if (impact.length === 0) return undefined;
  return html`<section id="impact"><h2>Impact</h2>${impactRows(impact)}<p class="muted">${wayBack(impact)}</p></section>`;
}

function impactRows(impact: readonly Impact[]): Markup | undefined {
  const rows = impactLines(impact).map(
    ({ label, text, tone }) => html`<dt class="${tone}">${label}</dt> <dd>${text}</dd> `,
  );
  return rows.length > 0 ? html`<dl>${rows}</dl>` : undefined;
}

export function findingsSection(report: Report): Markup | undefined {
  if (report.findings.length === 0) return undefined;
  return html`<section class="filtered"><h2>Findings</h2>
${report.findings.map((finding, index) => findingCard(finding, index + 1, report))}</section>`;
}

function findingCard(finding: Finding, number: number, report: Report): Markup {
  const { cause, confidence, context, object, chain = [], evidence, remedies } = finding;
  const facts = factsOf(finding, report);
  if (chain.length > 0) facts.push(['Holds up', chain.map(describeRef).reverse().join(', and so ')]);
  return html`<details class="finding ${isProblem(finding) ? 'bad' : 'unsure'}" id="finding-${number}"
data-cause="${cause}" data-confidence="${confidence}" data-namespace="${object.namespace}" data-context="${context}"
${number <= OPEN_FINDINGS && 'open'}>
<summary><b>[${number}] ${cause}</b> <span class="muted">(${SURENESS[confidence]})</span> ${finding.summary}</summary>
${terms(facts)}
${evidence.length > 0 && html`<h3>Evidence</h3>${terms(evidence.map((one) => [one.source, describeEvidence(one)]))}`}
${remedies.length > 0 && html`<h3>What you can do</h3><ul>${remedies.map((remedy) => remedyItem(remedy, finding))}</ul>`}
</details>`;
}

function terms(pairs: [string, string][]): Markup {
  return html`<dl>${pairs.map(([term, text]) => html`<dt>${term}</dt> <dd>${text}</dd> `)}</dl>`;
}

function remedyItem(remedy: Remedy, finding: Finding): Markup {
  const { summary, command, leaks } = remedy;
  const copyable = command && html`<div class="command"><code>${command}</code><button hidden>Copy</button></div>`;
  return html`<li>${summary} ${copyable} ${leakLines(leaks)} ${impactRows(furtherImpact(remedy, finding))}</li>`;
}

function leakLines(leaks: string[] = []): Markup[] {
  return leaks.map((leak) => html`<p class="leak"><b>Leaks:</b> ${leak}</p>`);
}

export function stepsSection({ steps = [] }: Report): Markup | undefined {
  if (steps.length === 0) return undefined;
  const wave = ({ title, steps: members }: WaveSection): Markup =>
    html`<div class="filtered"><h3>${title}</h3>${members.map(stepRow)}</div>`;
  return html`<section class="filtered"><h2>Steps</h2>${wavesOf(steps).map(wave)}</section>`;
}

function stepRow({ status, object, summary, reason, diff = [], leaks }: StepReport): Markup {
  const changes = diff.flatMap(diffLines).map(({ sign, text }) => html`<code>${sign} ${text}</code>`);
  return html`<div class="step" data-status="${status}" data-namespace="${object.namespace}">
<span class="status ${STATUS_TONES[status]}">${status}</span>
<div><p>${summary}</p> ${reason && html`<p class="muted">${reason}</p>`} ${changes} ${leakLines(leaks)}</div></div>`;
}

export function caveatSections({ gaps, warnings = [] }: Report): Markup {
  const unread = foldGaps(gaps).map(({ what, reason }) => html`<li>${what}: <span class="muted">${reason}</span></li>`);
  return html`${gaps.length > 0 && html`<h2>Not read</h2><p>Nothing is concluded from these.</p><ul>${unread}</ul>`}
${warnings.length > 0 && html`<h2>Warnings</h2><ul>${warnings.map((warning) => html`<li>${warning}</li>`)}</ul>`}`;
}
