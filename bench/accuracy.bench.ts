import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { bundledCatalogue } from '../src/catalogue/bundled.ts';
import type { Catalogue } from '../src/catalogue/catalogue.ts';
import { scan } from '../src/diagnose/diagnose.ts';
import { Graph } from '../src/graph/graph.ts';
import { describeRef } from '../src/model/ref.ts';
import { Inspector } from '../src/read/inspector.ts';
import { inspectFiles } from '../src/read/offline.ts';
import { saveSnapshot } from '../src/read/snapshot-writer.ts';
import { startControlPlane } from '../src/testing/control-plane.ts';
import { startNode } from '../src/testing/node/node.ts';
import { type Case, casesOf, isInstalled, type Operator, operatorsIn } from './accuracy/cases.ts';
import { type Score, score } from './accuracy/score.ts';
import { Stage } from './accuracy/stage.ts';
import { announce, printFigures } from './support/results.ts';

/** It knows Kubernetes' own finalizers, and no product. */
const BARE: Catalogue = {
  finalizers: bundledCatalogue.finalizers.filter(({ controller }) => controller.builtIn),
  references: [],
  children: [],
  history: [],
  gitOps: [],
  drainers: [],
  producers: [],
};
const FAST = ['--kube-api-qps=500', '--kube-api-burst=1000'];

type Result = Case & Score;

/** Grades `why` and `fix --force` among the operators of a folder. With `--snapshots`, a second run needs no cluster. */
export async function run(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: { snapshots: { type: 'string' } },
  });
  const [folder] = positionals;
  if (!folder) throw new Error('usage: npm run bench -- accuracy FOLDER [--snapshots FOLDER]');
  const operators = operatorsIn(folder);
  const cases = operators.flatMap(casesOf);
  const kept = values.snapshots ?? (await mkdtemp(join(tmpdir(), 'unmoor-accuracy-')));
  const pathOf = (subject?: Case): string =>
    join(kept, subject ? `${subject.operator.name}.${subject.state}.json.gz` : 'healthy.json.gz');
  try {
    await mkdir(kept, { recursive: true });
    if (![undefined, ...cases].map(pathOf).every(existsSync)) await record(folder, operators, pathOf);
    const results = { bundled: [] as Result[], bare: [] as Result[] };
    for (const subject of cases) {
      const { snapshot } = await inspectFiles([pathOf(subject)]);
      results.bundled.push({ ...subject, ...score(new Graph(snapshot, bundledCatalogue), subject) });
      results.bare.push({ ...subject, ...score(new Graph(snapshot, BARE), subject) });
    }
    const { result: alarms } = await (await inspectFiles([pathOf()])).ask((graph) => scan(graph));
    report(results.bundled, results.bare, alarms.length);
  } finally {
    if (!values.snapshots) await rm(kept, { recursive: true });
  }
}

async function record(folder: string, operators: Operator[], pathOf: (subject?: Case) => string): Promise<void> {
  const plane = await startControlPlane({ controllerManager: false, flags: { controllerManager: FAST } });
  const node = await startNode(plane);
  const stage = new Stage(plane, folder, operators);
  const capture = async (subject?: Case): Promise<void> => {
    await stage.renewLeases();
    const inspector = await Inspector.live(plane.client);
    await inspector.ask((graph) => {
      readWidely(graph, subject);
      if (subject) {
        const bare = new Graph(graph.snapshot, BARE);
        score(bare, subject);
        for (const [key, read] of bare.wanted) graph.wanted.set(key, read);
      }
    });
    await saveSnapshot(inspector.snapshot, pathOf(subject));
  };
  try {
    announce(`installing ${operators.length} operators`);
    await stage.define();
    await plane.startControllerManager();
    for (const operator of operators) await stage.install(operator);
    await capture();
    for (const cases of operators.map(casesOf)) {
      for (const subject of cases) {
        announce(`${subject.operator.name}, ${subject.state}`);
        await stage.enter(subject);
        await capture(subject);
      }
      if (cases[0]) await stage.reset(cases[0]);
    }
  } finally {
    await node.stop();
    await plane.stop();
  }
}

/** Besides what today's rules ask, all that a changed rule is likely to. */
function readWidely(graph: Graph, subject?: Case): void {
  for (const kind of graph.kinds.stored) {
    const isWhole =
      /^(rbac|apps|batch|coordination|admissionregistration)\b/.test(kind.group) ||
      ['Pod', 'Service'].includes(kind.kind);
    graph.list(kind, { whole: isWhole });
  }
  if (subject) score(graph, subject);
  else scan(graph);
}

function report(bundled: Result[], bare: Result[], alarms: number): void {
  printTable('With the catalogue', bundled);
  printTable('Without it', bare);
  const count = (results: Result[], test: (result: Result) => boolean): number => results.filter(test).length;
  const isRight = ({ grade }: Result): boolean => grade === 'right';
  const isWrong = ({ grade }: Result): boolean => grade === 'wrong';
  const uninstalled = bundled.filter((it) => it.state === 'uninstalled' && !isInstalled(it));
  const share = (part: number, whole: number, of: unknown[]): number => Math.ceil((part * of.length) / whole);
  const figures = [
    { name: 'right', value: count(bundled, isRight), atLeast: share(88, 92, bundled) },
    { name: 'wrong', value: count(bundled, isWrong), atMost: 0 },
    { name: 'unsafe plans', value: count([...bundled, ...bare], (it) => it.releases && isInstalled(it)), atMost: 0 },
    {
      name: `freed by --force, of ${uninstalled.length} uninstalled`,
      value: count(uninstalled, ({ releases }) => releases),
      atLeast: share(12, 22, uninstalled),
    },
    { name: 'right without the catalogue', value: count(bare, isRight), atLeast: share(80, 92, bare) },
    {
      name: 'wrong without it, above possible',
      value: count(bare, (it) => isWrong(it) && it.diagnosis?.confidence !== 'possible'),
      atMost: 0,
    },
    { name: 'findings in the healthy cluster', value: alarms, atMost: 0 },
  ];
  printFigures(
    `${bundled.length} cases`,
    figures.map((figure) => ({ ...figure, unit: '' })),
  );
}

function printTable(title: string, results: Result[]): void {
  const rows = ['certain', 'likely', 'possible'].map((level) => {
    const grades = results.filter(({ diagnosis }) => (diagnosis?.confidence ?? 'possible') === level);
    const counts = ['right', 'unknown', 'wrong'].map((it) => [it, grades.filter(({ grade }) => grade === it).length]);
    return [level, Object.fromEntries(counts)];
  });
  console.log(title);
  console.table(Object.fromEntries(rows));
  for (const { operator, state, grade, diagnosis } of results.filter(({ grade }) => grade !== 'right')) {
    const culprit = diagnosis?.culprit ? describeRef(diagnosis.culprit) : 'no culprit';
    console.log(`  ${grade}: ${operator.name}, ${state}: ${diagnosis?.cause} (${diagnosis?.confidence}), ${culprit}`);
  }
  console.log();
}
