import { isProblem } from '../model/causes.ts';
import type { Finding, Report } from '../model/report.ts';
import { counted } from '../model/wording.ts';
import { type ChainNode, chainForest } from './chains.ts';
import { type Page, type Span, type Style, styled } from './page.ts';
import { describeGroup } from './phrases.ts';

/** What stands after the object at which a finding ends. */
export type Marker = (finding: Finding, number: number) => Span[];

/** The trees of what waits for what. A longer run than `mostLinks` of objects that only wait is counted, not drawn. */
export function writeChains(page: Page, { findings }: Report, marker: Marker, mostLinks = Infinity): void {
  const write = (node: ChainNode, branch: string, trunk: string): void => {
    const context = node.context && !branch ? `[${node.context}] ` : '';
    const links = branch ? linksFrom(node) : [];
    const [last = node, label] =
      links.length > mostLinks
        ? [links.at(-1), `${describeGroup(node)} and ${counted(links.length - 1, 'more object')}, in a row`]
        : [node, describeGroup(node)];
    const marks = node.findings.flatMap(({ finding, number }) => ['  ', ...marker(finding, number)]);
    page.line(styled(branch, 'dim'), context + label, ...marks);
    last.children.forEach((child, index) => {
      const [fork, stem] = index === last.children.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
      write(child, trunk + fork, trunk + stem);
    });
  };
  for (const root of chainForest(findings)) write(root, '', '');
}

/** The objects from this one on that each wait for just one other. */
function linksFrom(first: ChainNode): ChainNode[] {
  const links: ChainNode[] = [];
  for (let node: ChainNode | undefined = first; node?.findings.length === 0 && node.children.length === 1; ) {
    links.push(node);
    [node] = node.children;
  }
  return links;
}

export function causeMarker({ findings }: Report): Marker {
  return (finding, number) => [
    styled(`${findings.length > 1 ? `[${number}]` : '←'} ${finding.cause}`, colourOf(finding)),
  ];
}

export function colourOf(finding: Finding): Style {
  return isProblem(finding) ? 'red' : 'yellow';
}
