import { printable } from '../model/printable.ts';
import type { Report } from '../model/report.ts';
import { chainDiagram, type Diagram, waveDiagram } from './diagram.ts';
import { headlineOf } from './headline.ts';

const CLASSES = [
  'classDef bad stroke:#d1242f,stroke-width:2px',
  'classDef unsure stroke:#bf8700,stroke-width:2px',
  'classDef good stroke:#1a7f37,stroke-width:2px',
  'classDef note fill:none,stroke:none',
];

/** The report's pictures as one Mermaid flowchart, for a ticket or a pull request. */
export function renderMermaid(report: Report): string {
  const chains = chainDiagram(report);
  const waves = waveDiagram(report);
  const lines = [
    `headline["${label([headlineOf(report).text])}"]:::note`,
    ...(chains ? subgraph('chains', chains, 'LR') : []),
    ...(waves ? subgraph('waves', waves, 'TB') : []),
    ...CLASSES,
  ];
  const order = ['headline', chains && 'chains', waves && 'waves'].filter(Boolean);
  // An invisible link stacks the parts in reading order.
  if (order.length > 1) lines.push(order.join(' ~~~ '));
  return `flowchart TB\n${lines.map((line) => `  ${line}\n`).join('')}`;
}

function subgraph(name: string, { title, nodes, edges, note }: Diagram, direction: 'LR' | 'TB'): string[] {
  const body = [
    `direction ${direction}`,
    ...nodes.map(({ id, lines, tone }) => `${name}_${id}["${label(lines)}"]${tone === 'neutral' ? '' : `:::${tone}`}`),
    ...edges.map(({ from, to }) => `${name}_${from} --> ${name}_${to}`),
    ...(note ? [`${name}_note["${label([note])}"]:::note`] : []),
  ];
  return [`subgraph ${name}["${title}"]`, ...body.map((line) => `  ${line}`), 'end'];
}

/**
 * Mermaid reads HTML, Markdown, maths, icons and directives inside labels, so all but a few plain characters become
 * entities. It also takes any line with `direction TB` in it for a statement.
 */
function label(lines: string[]): string {
  const entity = (character: string): string => `#${character.codePointAt(0)};`;
  return lines.map((line) => printable(line).replace(/[^A-Za-z0-9 .,/()-]|(?<=direction) /gu, entity)).join('<br>');
}
