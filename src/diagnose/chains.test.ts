import { expect, test } from 'vitest';
import { graphOf } from '../../test/support/graph.ts';
import { ago, deleted, HOUR, object, ownedBy } from '../../test/support/world.ts';
import { refOf } from '../model/ref.ts';
import { chainDiagram } from '../report/diagram.ts';
import { renderText } from '../report/text.ts';
import { explain, scan } from './diagnose.ts';
import { toFindings } from './findings.ts';

const LENGTH = 10_000;
const LAST = LENGTH - 1;
const FOREGROUND = 'foregroundDeletion';
const STUCK = 'example.org/stuck';

/** Each is owned by the one before, and by those that `alsoOwnedBy` gives. With no finalizers, it is alive. */
function line(finalizersAt, alsoOwnedBy = (_index) => [], creationTimestamp?) {
  const link = (index) => object('ConfigMap', `ns/link-${index}`, { metadata: { creationTimestamp } });
  const objects = Array.from({ length: LENGTH }, (_, index) => {
    const owners = [...(index > 0 ? [index - 1] : []), ...alsoOwnedBy(index)];
    const owned = owners.reduce((it, owner) => ownedBy(it, link(owner), { blockOwnerDeletion: true }), link(index));
    return finalizersAt(index) ? deleted(owned, finalizersAt(index)) : owned;
  });
  return { objects, graph: graphOf(objects) };
}

test('the end of 10,000 owners is found and shown, with the middle left out', () => {
  const { graph, objects } = line((index) => [index === LAST ? STUCK : FOREGROUND]);
  const findings = toFindings(graph, explain(graph, [objects[0]]));
  expect(findings).toMatchObject([{ object: refOf(objects[LAST]), finalizer: STUCK }]);
  const [{ chain, evidence }] = findings;
  expect([chain.length, chain[0].name, chain.at(-1).name]).toEqual([50, 'link-0', `link-${LAST - 1}`]);
  expect(evidence.at(-1).text).toContain('9,949 objects');
  const report = { apiVersion: 'unmoor/v1', findings, gaps: [] };
  expect(renderText(report)).toContain(`link-${LAST}`);
  expect(chainDiagram(report).nodes).toHaveLength(52);
});

test.for([
  ['in a ring', () => [FOREGROUND], (index) => (index === 0 ? [LAST] : []), [['owner-cycle', LENGTH]]],
  ['that end in a ring', () => [FOREGROUND], (index) => (index === LAST - 1 ? [LAST] : []), [['owner-cycle', 2]]],
  ['all alive', () => undefined, undefined, []],
])('a scan of 10,000 owners, %s', ([, finalizersAt, alsoOwnedBy, expected]) => {
  const diagnoses = scan(line(finalizersAt, alsoOwnedBy).graph);
  expect(diagnoses.map(({ cause, objects }) => [cause, objects.length])).toEqual(expected);
});

test('a cause at each of 10,000 owners leaves each a short chain', () => {
  const { graph, objects } = line(() => [FOREGROUND], undefined, ago(HOUR - 1));
  const diagnoses = explain(graph, [objects[0]]).filter(({ cause }) => cause === 'dependents-recreated');
  expect(diagnoses).toHaveLength(LENGTH - 1);
  expect(diagnoses.filter(({ chain }) => chain.length > 50)).toEqual([]);
});
