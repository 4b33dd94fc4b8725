import { Graph, layout } from '@dagrejs/dagre';
import { groupBy } from '../../model/collections.ts';
import type { Diagram, DiagramNode } from '../diagram.ts';
import { html, type Markup } from './markup.ts';

interface Size {
  width: number;
  height: number;
}

/** Placed by its centre. */
interface Box extends Size {
  x: number;
  y: number;
}

export type Direction = 'LR' | 'TB';

// The text is monospaced at 12px, so its size is known without a browser.
const CHARACTER_WIDTH = 7.3;
const LINE_HEIGHT = 17;
const PADDING = 10;
const ARROW = 7;

export function drawDiagram(diagram: Diagram, direction: Direction): Markup {
  const graph = new Graph();
  graph.setGraph({ rankdir: direction, nodesep: 12, ranksep: direction === 'LR' ? 44 : 28, marginx: 2, marginy: 2 });
  for (const [id, size] of evenSizes(diagram, direction)) graph.setNode(id, size);
  for (const { from, to } of diagram.edges) graph.setEdge(from, to, {});
  // The diagrams are trees, so their own order has no crossings, and it is the order of the report.
  layout(graph, { disableOptimalOrderHeuristic: true });

  const boxOf = (id: string): Box => graph.node(id) as Box;
  const { width = 0, height = 0 } = graph.graph() as Partial<Box>;
  const [right, bottom] = [Math.ceil(width), Math.ceil(height)];
  return html`<svg width="${right}" height="${bottom}" viewBox="0 0 ${right} ${bottom}" aria-label="${diagram.title}">
${diagram.edges.map(({ from, to }) => drawEdge(boxOf(from), boxOf(to), direction))}
${diagram.nodes.map((node) => drawNode(node, boxOf(node.id)))}</svg>`;
}

/** Boxes in one column get one width, so that no edge has to pass behind a wider neighbour. */
function evenSizes({ nodes, edges }: Diagram, direction: Direction): [string, Size][] {
  const columns = new Map<string, number>();
  // A parent's edge always comes before those of its children.
  if (direction === 'LR') for (const { from, to } of edges) columns.set(to, (columns.get(from) ?? 0) + 1);
  return [...groupBy(nodes, ({ id }) => columns.get(id) ?? 0).values()].flatMap((column) => {
    const width = Math.max(...column.map((node) => sizeOf(node).width));
    return column.map((node): [string, Size] => [node.id, { ...sizeOf(node), width }]);
  });
}

function sizeOf({ lines }: DiagramNode): Size {
  const columns = Math.max(...lines.map(columnsOf));
  return { width: Math.ceil(columns * CHARACTER_WIDTH) + 2 * PADDING, height: lines.length * LINE_HEIGHT + PADDING };
}

/** East Asian characters and emoji take two columns. */
function columnsOf(line: string): number {
  return line.replace(/[\u{2e80}-\u{10ffff}]/gu, '..').length;
}

function drawNode({ lines, tone, finding }: DiagramNode, { x, y, width, height }: Box): Markup {
  const shape = html`<g class="node ${tone}" transform="translate(${x - width / 2} ${y - height / 2})">
<rect width="${width}" height="${height}" rx="6"/>
${lines.map((line, index) => html`<text x="${PADDING}" y="${(index + 1) * LINE_HEIGHT}">${line}</text>`)}</g>`;
  return finding ? html`<a href="#finding-${finding}">${shape}</a>` : shape;
}

function drawEdge(from: Box, to: Box, direction: Direction): Markup {
  if (direction === 'TB') {
    const [start, tip] = [from.y + from.height / 2, to.y - to.height / 2];
    return html`<path class="edge" d="M${from.x} ${start}V${(start + tip - ARROW) / 2}H${to.x}V${tip - ARROW}"/>
<path class="arrow" d="M${to.x} ${tip}l-4 -${ARROW}h8z"/>`;
  }
  const [start, tip] = [from.x + from.width / 2, to.x - to.width / 2];
  const bend = (start + tip) / 2;
  return html`<path class="edge" d="M${start} ${from.y}C${bend} ${from.y} ${bend} ${to.y} ${tip - ARROW} ${to.y}"/>
<path class="arrow" d="M${tip} ${to.y}l-${ARROW} -4v8z"/>`;
}
