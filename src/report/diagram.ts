import { isProblem } from '../model/causes.ts';
import { groupBy } from '../model/collections.ts';
import { printable } from '../model/printable.ts';
import { describeRef, namespacedName } from '../model/ref.ts';
import type { Report } from '../model/report.ts';
import { counted, formatCount } from '../model/wording.ts';
import { type ChainNode, chainForest } from './chains.ts';
import { STATUS_TONES, type Tone } from './headline.ts';
import { groupParts } from './phrases.ts';
import { wavesOf } from './waves.ts';

export interface DiagramNode {
  id: string;
  /** A title, then details. Printable, but not yet escaped for HTML or Mermaid. */
  lines: string[];
  tone: Tone;
  /** The finding that this node states, by its place in the report. */
  finding?: number;
}

export interface Diagram {
  title: string;
  nodes: DiagramNode[];
  edges: { from: string; to: string }[];
  /** What was left out to keep the picture readable. */
  note?: string;
}

/** Past these a picture stops being read, and tickets refuse to draw it. */
const MOST_FINDINGS = 15;
const MOST_STEPS_IN_A_WAVE = 6;
const LONGEST_LINE = 56;

const WORST_FIRST: Tone[] = ['bad', 'unsure', 'neutral'];

/** What waits for what, down to each cause. Undefined without findings. */
export function chainDiagram({ findings }: Report): Diagram | undefined {
  if (findings.length === 0) return undefined;
  const diagram: Diagram = { title: 'From object to cause', nodes: [], edges: [] };
  for (const root of chainForest(findings.slice(0, MOST_FINDINGS))) addChain(diagram, root);
  if (findings.length <= MOST_FINDINGS) return diagram;
  const rest = [...groupBy(findings.slice(MOST_FINDINGS), ({ cause }) => cause)];
  const tally = rest.map(([cause, group]) => `${formatCount(group.length)} ${cause}`).join(', ');
  return { ...diagram, note: `The first ${MOST_FINDINGS} findings are drawn. Not drawn: ${tally}.` };
}

function addChain(diagram: Diagram, chain: ChainNode, parent?: string): void {
  const { object, count, context } = chain;
  const lines = count > 1 ? groupParts(chain) : [object.kind, namespacedName(object)];
  if (context && !parent) lines.push(`in ${context}`);
  const id = addNode(diagram, { lines, tone: 'neutral' }, parent);
  for (const { finding, number } of chain.findings) {
    const { cause, confidence, finalizer, culprit } = finding;
    const details = [finalizer, culprit && `look at ${describeRef(culprit)}`].filter((line) => line !== undefined);
    const tone = isProblem(finding) ? 'bad' : 'unsure';
    addNode(diagram, { lines: [`[${number}] ${cause} (${confidence})`, ...details], tone, finding: number }, id);
  }
  for (const child of chain.children) addChain(diagram, child, id);
}

/** The waves of a plan, each after the one before. Undefined without steps. */
export function waveDiagram({ steps = [] }: Report): Diagram | undefined {
  if (steps.length === 0) return undefined;
  const diagram: Diagram = { title: 'Order of the changes', nodes: [], edges: [] };
  let previous: string | undefined;
  for (const wave of wavesOf(steps)) {
    const groups = [
      ...groupBy(wave.steps, ({ action, status, object }) => `${action} ${status} ${object.kind}`).values(),
    ];
    const lines = groups.slice(0, MOST_STEPS_IN_A_WAVE).map((group) => {
      const [{ action, object, status }] = group;
      const count = group.reduce((sum, step) => sum + step.count, 0);
      const what = count > 1 ? counted(count, object.kind) : describeRef(object);
      return `${status === 'planned' ? '' : `${status}: `}${action} ${what}`;
    });
    if (groups.length > lines.length) lines.push(`and ${counted(groups.length - lines.length, 'other kind')}`);
    const tone = WORST_FIRST.find((one) => wave.steps.some(({ status }) => STATUS_TONES[status] === one)) ?? 'good';
    previous = addNode(diagram, { lines: [wave.title, ...lines], tone }, wave.ordered ? previous : undefined);
  }
  return diagram;
}

function addNode(diagram: Diagram, node: Omit<DiagramNode, 'id'>, parent?: string): string {
  const id = `n${diagram.nodes.length}`;
  diagram.nodes.push({ ...node, id, lines: node.lines.map(shortened) });
  if (parent) diagram.edges.push({ from: parent, to: id });
  return id;
}

/** Cuts the middle, because generated names differ at their end. */
function shortened(line: string): string {
  const characters = [...printable(line)];
  if (characters.length <= LONGEST_LINE) return characters.join('');
  return [...characters.slice(0, LONGEST_LINE - 17), '…', ...characters.slice(-16)].join('');
}
