// Which lines of its controller's log count against Tree shop/oak. input/logs.test.ts has the formats.
import { expect, test } from 'vitest';
import { ask, FORBIDDEN, why } from '../../test/support/graph.ts';
import { ago, HOUR, lease, logLine, object, operator, pod, stuck } from '../../test/support/world.ts';
import { bundledCatalogue } from '../catalogue/bundled.ts';
import { refOf } from '../model/ref.ts';
import { Inspector } from '../read/inspector.ts';
import { parseSnapshot } from '../read/snapshot-format.ts';
import { snapshotText } from '../read/snapshot-writer.ts';
import { explain } from './diagnose.ts';

const line = (fields) => logLine(stuck(), fields);
const withLog = (...lines) => why(stuck(), operator(), { logs: { keeper: lines } });

test.each([
  ["controller-runtime's error", line({ error: 'roots too deep' }), 'roots too deep'],
  ['a message with an error', line({ msg: 'cannot fell', error: 'roots too deep' }), 'cannot fell: roots too deep'],
  ['an error level alone', line({ level: 'error', msg: 'roots too deep' }), 'roots too deep'],
  ['a warning in words of failure', line({ level: 'warning', msg: 'unable to fell' }), 'unable to fell'],
  [
    'klog',
    'E0101 11:59:00.000000       1 tree.go:19] "Sync failed" err="roots too deep" tree="shop/oak"',
    'Sync failed: roots too deep',
  ],
  ['plain text', 'failed to fell shop/oak', 'failed to fell shop/oak'],
])('a failure: %s', async (_, text, quoted) => {
  expect(await withLog(text)).toMatchObject([
    { cause: 'cleanup-failing', summary: expect.stringContaining(`: "${quoted}"`) },
  ]);
});

test.each([
  ['from before the deletion', line({ error: 'DNS lookup failed', age: 2 * HOUR })],
  ['about a namesake in another namespace', line({ error: 'quota exceeded', namespace: 'park' })],
  ['about a namesake of another kind', line({ error: 'quota exceeded', controllerKind: 'Fruit' })],
  ['about another object, which mentions it', line({ error: 'oak is in the way', name: 'elm' })],
  ['about a longer name', 'failed to fell shop/oak-2'],
  ['a conflict', line({ error: 'update: the object has been modified' })],
  ['information in words of failure', line({ msg: 'cannot find a reason to worry' })],
])('no failure: %s', async (_, text) => {
  expect(await withLog(text)).toMatchObject([{ cause: 'unknown' }]);
});

test("only the leader's log is read", async () => {
  const standby = pod('ops/keeper-5d8f7c9b6-aaaaa', { account: 'keeper', metadata: { labels: { id: 'keeper' } } });
  const logs = { [standby.metadata.name]: [line({ error: 'roots too deep' })] };
  const causeUnder = async (leader) =>
    (await why(stuck(), [...operator(), standby, lease('ops/1a2b.test', leader)], { logs }))[0].cause;
  expect([await causeUnder(standby.metadata.name), await causeUnder('keeper-5d8f7c9b6-x2x7k')]).toEqual([
    'cleanup-failing',
    'unknown',
  ]);
});

test('a log that cannot be read is a gap', async () => {
  expect(await why(stuck(), operator(), { reply: ({ op }) => op === 'logs' && FORBIDDEN })).toMatchObject([
    { cause: 'unknown', gaps: ['pods/log'] },
  ]);
});

const klog = (text, level = 'E') => `${ago(5)} ${level}0101 11:59:00.000000       1 tree.go:19] ${text}`;
const NEIGHBOURS = [...operator(), object('Fruit', 'shop/acorn')];

/** Each line, and how sure it makes us that the cleanup fails. */
const LINES = [
  [klog('failed to sync tree "shop/oak": roots too deep'), 'certain'],
  [klog('"Sync failed" err="roots too deep" controller="tree" request="shop/oak"'), 'certain'],
  [
    klog('"re-queuing" err="roots too deep" resource_name="oak" resource_namespace="shop" resource_kind="Tree"'),
    'certain',
  ],
  [line({ error: 'roots too deep', Tree: { namespace: 'shop', name: 'oak' }, name: 'a-child' }), 'certain'],
  [klog('cannot fell Tree oak in namespace shop'), 'certain'],
  [`time="${ago(5)}" level=error msg="error syncing 'shop/oak': roots too deep, requeuing"`, 'likely'],
  [klog('"Sync failed" err="roots too deep" target={"name":"oak","namespace":"shop"}'), 'likely'],
  [klog('failed to sync tree [oak]: roots too deep'), 'likely'],
  [klog('Failed to sync tree "shop/oak", will retry', 'I'), 'likely'],
  ['2026-01-01 11:59:00.123456 E | tree-controller: failed to reconcile Tree "shop/oak". roots too deep', 'certain'],
  ['2026-01-01 11:59:00 [main] ERROR Reconciler - Tree(shop/oak): roots too deep', 'certain'],
  ['ERRO[0012] roots too deep    key=shop/oak', 'likely'],
  [line({ error: 'roots too deep', age: HOUR / 2 }), 'likely'],
  [klog('failed to sync tree "park/oak": tree "oak" has deep roots'), undefined],
  [klog('cannot fell Tree oak in namespace park'), undefined],
  [klog('"Sync failed" err="roots too deep" target={"name":"oak","namespace":"park"}'), undefined],
  [klog('"Sync failed" err="roots too deep" resource_name="oak" resource_namespace="park"'), undefined],
  [klog('"Sync failed" err="roots too deep" controller="fruit" request="shop/oak"'), undefined],
  [klog('"Sync failed" err="rotten" Fruit="shop/oak"'), undefined],
  [klog('failed to read secret shop/oak'), undefined],
  [klog('failed to sync Fruit/shop/oak'), undefined],
  [klog('failed to sync tree "oak/elm"'), undefined],
  [klog('failed to resolve "oak.example.com"'), undefined],
  [klog('failed to buy oak planks'), undefined],
  [klog('updateTreeErrorStatus[shop/oak]', 'I'), undefined],
  [klog('status of tree "shop/oak": &v1.TreeStatus{Error:(*v1.TreeError)(nil)}', 'I'), undefined],
  [klog('Unable to write event: \'&v1.Event{Kind:"Tree", Namespace:"shop", Name:"oak"}\': EOF'), undefined],
];

test.each(LINES)('%s makes a failure %s, also in a replay', async (text, confidence) => {
  const question = (graph) => {
    const found = graph.find(refOf(stuck()));
    return found.state === 'present' ? explain(graph, [found.object]) : [];
  };
  const live = await ask([stuck(), ...NEIGHBOURS], question, { logs: { keeper: [text] } });
  const file = JSON.parse([...snapshotText(live.graph.snapshot)].join(''));
  const replay = await new Inspector(
    parseSnapshot(file, { file: 'a' }, bundledCatalogue).snapshot,
    bundledCatalogue,
  ).ask(question);
  const expected = [confidence ? { cause: 'cleanup-failing', confidence } : { cause: 'unknown' }];
  expect([live.result, replay.result]).toMatchObject([expected, expected]);
});

test('a name with no namespace counts only while no other namespace has it', async () => {
  const logs = { keeper: [klog('failed to sync tree [oak]: roots too deep')] };
  expect(await why(stuck(), [...operator(), object('Tree', 'park/oak')], { logs })).toMatchObject([
    { cause: 'unknown' },
  ]);
});

test('an error is no longer why, once the controller keeps getting past it', async () => {
  const waits = [200, 100, 10].map((age) => line({ msg: 'waiting for the sap to drain', age }));
  const error = (age) => line({ error: 'roots too deep', age });
  expect(await withLog(error(300), ...waits)).toMatchObject([{ cause: 'in-use' }]);
  expect(await withLog(...waits, error(9))).toMatchObject([{ cause: 'cleanup-failing', confidence: 'likely' }]);
});
