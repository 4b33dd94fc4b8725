import { hash } from 'node:crypto';
import type { Report } from '../../model/report.ts';
import { counted } from '../../model/wording.ts';
import { basisOf } from '../basis.ts';
import { chainDiagram, type Diagram, waveDiagram } from '../diagram.ts';
import { headlineOf } from '../headline.ts';
import { describeRefs } from '../impact.ts';
import { SCRIPT, STYLE } from './assets.ts';
import { html, type Markup } from './markup.ts';
import { caveatSections, filterBar, findingsSection, impactSection, stepsSection } from './sections.ts';
import { type Direction, drawDiagram } from './svg.ts';

/** One page that loads nothing, and reads in full without its script. */
export function renderHtml(report: Report): string {
  const { cluster, observedAt, gaps, run } = report;
  const headline = headlineOf(report);
  const title = titleOf(report, headline.text);
  const policy = `default-src 'none'; style-src ${hashOf(STYLE)}; script-src ${hashOf(SCRIPT)}; base-uri 'none'; form-action 'none'`;
  const about = [
    'unmoor',
    cluster && (cluster.context ? `context ${cluster.context} (${cluster.server})` : cluster.server),
    observedAt && `read at ${observedAt}`,
    basisOf(report),
    gaps.length > 0 && `${counted(gaps.length, 'gap')}, listed at the end`,
    run && `run ${run}`,
  ];
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${{ source: STYLE }}</style></head>
<body><h1 class="${headline.tone}">${title}</h1>
<p class="muted">${about.filter(Boolean).join(' · ')}</p>
${impactSection(report)}
${figure(chainDiagram(report), isDeep(report) ? 'TB' : 'LR')}
${figure(waveDiagram(report), 'TB')}
<main>${filterBar(report)}
${findingsSection(report)}
${stepsSection(report)}</main>
${caveatSections(report)}
<script>${{ source: SCRIPT }}</script></body></html>
`.source;
}

/** The verdict on a diagnosis names its target, and that on a plan only counts. */
function titleOf({ target, targets = target ? [target] : [], steps }: Report, headline: string): string {
  return steps && targets.length > 0 ? `${describeRefs(targets)}: ${headline}` : headline;
}

/** Drawn from left to right, a longer chain would have to shrink until it could not be read. */
function isDeep({ findings }: Report): boolean {
  return findings.some(({ chain = [] }) => chain.length > Math.max(2, findings.length));
}

function figure(diagram: Diagram | undefined, direction: Direction): Markup | undefined {
  if (!diagram) return undefined;
  return html`<h2>${diagram.title}</h2><figure tabindex="0">${drawDiagram(diagram, direction)}</figure>
${diagram.note && html`<p class="muted">${diagram.note}</p>`}`;
}

function hashOf(source: string): string {
  return `'sha256-${hash('sha256', source, 'base64')}'`;
}
