import { groupKindOf } from '../model/ref.ts';
import type { Finding } from '../model/report.ts';
import type { Group } from './phrases.ts';

/** An object on the way to a root cause. It waits for its children. */
export interface ChainNode extends Group {
  context?: string;
  /** The findings that end here, each with its place in the report, counted from one. */
  findings: { finding: Finding; number: number }[];
  children: ChainNode[];
}

/** The findings' chains as trees, in which chains that start alike share their start. */
export function chainForest(findings: Finding[]): ChainNode[] {
  const roots: ChainNode[] = [];
  const nodes = new Map<string, ChainNode>();
  findings.forEach((finding, index) => {
    const { chain = [], object: last, context } = finding;
    let siblings = roots;
    let path = JSON.stringify(context ?? '');
    for (const [depth, object] of [...chain, last].entries()) {
      const isLast = depth === chain.length;
      const count = isLast ? finding.count : 1;
      // A group is not the same node as its example, nor as another group with the same example.
      path += JSON.stringify([groupKindOf(object), object.namespace, object.name, count > 1 && index]);
      let node = nodes.get(path);
      if (!node) {
        node = { object, count, objects: isLast ? finding.objects : [], context, findings: [], children: [] };
        nodes.set(path, node);
        siblings.push(node);
      }
      if (isLast) node.findings.push({ finding, number: index + 1 });
      siblings = node.children;
    }
  });
  return roots;
}
