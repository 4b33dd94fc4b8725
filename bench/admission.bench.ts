// Both sides of a guard that denies, among the operators of a folder: everyday deletes, and harmful ones.

import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { groupBy } from '../src/model/collections.ts';
import type { Manifest } from '../src/model/object.ts';
import { describeObject } from '../src/model/ref.ts';
import { resourceName } from '../src/model/resource.ts';
import { type ControlPlane, startControlPlane } from '../src/testing/control-plane.ts';
import { startNode } from '../src/testing/node/node.ts';
import { casesOf, manifestsOf, operatorsIn } from './accuracy/cases.ts';
import { Stage, selfContained } from './accuracy/stage.ts';
import { type Delete, deletesAround, type Install, protectedObjects } from './admission/deletes.ts';
import { adopt, type Uninstall, uninstall } from './admission/uninstall.ts';
import { startGuard } from './support/guard.ts';
import { announce, printFigures } from './support/results.ts';

const OUTCOMES = ['refused', 'warned', 'silent'] as const;
const FAST = ['--kube-api-qps=500', '--kube-api-burst=1000'];
/** This grades the answers and not their speed. */
const VALUES = ['webhook.timeoutSeconds=30', 'replicas=0'];

type Result = Delete & { outcome: (typeof OUTCOMES)[number]; said: string };

export async function run(args: string[]): Promise<void> {
  const [folder] = parseArgs({ args, allowPositionals: true }).positionals;
  if (!folder) throw new Error('usage: npm run bench -- admission FOLDER');
  const operators = operatorsIn(folder);
  const installs = operators.flatMap((entry) =>
    casesOf(entry)
      .slice(0, 1)
      .map(({ operator }): Install => {
        const manifests = manifestsOf(folder, operator).flatMap(selfContained);
        const { kind, name } = operator.controller;
        const all = [...manifests, ...(operator.runtime ?? [])];
        const controller = all.find((it) => it.kind === kind && it.metadata.name === name);
        if (!controller) throw new Error(`${operator.name} has no ${kind} ${name}`);
        return { operator, manifests, controller };
      }),
  );
  const plane = await startControlPlane({ controllerManager: false, flags: { controllerManager: FAST } });
  const node = await startNode(plane);
  try {
    announce(`installing ${operators.length} operators`);
    const stage = new Stage(plane, folder, operators);
    await stage.define();
    await plane.startControllerManager();
    for (const operator of operators) await stage.install(operator);
    const deletes = await populate(plane, installs);
    await stage.renewLeases();
    const guard = await startGuard(plane, VALUES);
    try {
      announce(`trying ${deletes.length} deletes`);
      const results: Result[] = [];
      for (const attempt of deletes) results.push({ ...attempt, ...(await tryDelete(plane, attempt.target)) });
      announce('uninstalling each with Helm');
      const released = installs.filter(({ manifests, controller }) => manifests.includes(controller));
      for (const install of released) await adopt(plane, install);
      await stage.renewLeases();
      await sleep(2000);
      const uninstalls = new Map<string, Uninstall>();
      for (const install of released) uninstalls.set(install.operator.name, await uninstall(plane, install));
      report(results, uninstalls);
    } finally {
      await guard.stop();
    }
  } finally {
    await node.stop();
    await plane.stop();
  }
}

async function populate(plane: ControlPlane, installs: readonly Install[]): Promise<Delete[]> {
  const all: Delete[] = [];
  for (const [serial, install] of installs.entries()) {
    const { objects, deletes } = deletesAround(install, serial);
    for (const object of objects) {
      const fieldManager = object.metadata.finalizers && (install.operator.manager ?? undefined);
      await plane.client.create(await plane.resourceOf(object), object, { fieldManager });
    }
    all.push(...deletes);
  }
  for (const { object, owner, delete: attempt } of protectedObjects()) {
    const made = await plane.create(attempt.target);
    const ownerReferences =
      owner && made.map(({ apiVersion, kind, metadata: { name, uid } }) => ({ apiVersion, kind, name, uid }));
    await plane.create({ ...object, metadata: { ...object.metadata, ownerReferences } });
    all.push(attempt);
  }
  return all;
}

async function tryDelete(plane: ControlPlane, target: Manifest): Promise<Pick<Result, 'outcome' | 'said'>> {
  const { namespace, name = '' } = target.metadata;
  const address = [resourceName(await plane.resourceOf(target)), name, ...(namespace ? ['-n', namespace] : [])];
  const { code, stderr: said } = await plane.kubectl(['delete', '--dry-run=server', ...address]);
  const isOurs = /unmoor(\.dev"|:|-protect)/.test(said);
  if (code !== 0 && !isOurs) throw new Error(`cannot try to delete ${describeObject(target)}: ${said}`);
  return { outcome: code !== 0 ? 'refused' : isOurs ? 'warned' : 'silent', said };
}

function report(results: Result[], uninstalls: Map<string, Uninstall>): void {
  const count = (among: Result[], outcome: string): number => among.filter((it) => it.outcome === outcome).length;
  const [everyday = [], harmful = []] = ['everyday', 'harmful'].map((it) => results.filter(({ side }) => side === it));
  const rows = [...groupBy([...everyday, ...harmful], ({ side, what }) => `${side}: ${what}`)];
  const tally = (among: Result[]): object => Object.fromEntries(OUTCOMES.map((it) => [it, count(among, it)]));
  console.table(Object.fromEntries(rows.map(([title, among]) => [title, tally(among)])));
  for (const { side, outcome, operator, target, said } of results) {
    if ((side === 'everyday') === (outcome === 'refused'))
      console.log(`  ${side}, ${outcome}: ${operator}, ${describeObject(target)} ${said.slice(0, 240).trim()}`);
  }
  for (const [operator, { isRefused, lost }] of uninstalls) {
    if (!isRefused) console.log(`  uninstalled: ${operator}`);
    else if (lost.length > 0) console.log(`  refused, and ${operator} lost: ${lost.join('; ')}`);
  }
  const all = [...uninstalls.values()];
  const refused = all.filter(({ isRefused }) => isRefused);
  const figures = [
    { name: 'everyday deletes', value: everyday.length, atLeast: 25 },
    { name: '  refused', value: count(everyday, 'refused'), atMost: 0 },
    { name: '  warned', value: count(everyday, 'warned') },
    { name: 'harmful deletes', value: harmful.length, atLeast: 25 },
    { name: '  refused', value: count(harmful, 'refused') },
    { name: '  warned', value: count(harmful, 'warned') },
    { name: '  passed in silence', value: count(harmful, 'silent'), atMost: 0 },
    { name: 'Helm uninstalls', value: all.length },
    { name: '  refused', value: refused.length },
    { name: '  refused, and a need was lost', value: refused.filter(({ lost }) => lost.length > 0).length, atMost: 0 },
    { name: '  with no reason shown', value: all.filter(({ isExplained }) => !isExplained).length, atMost: 0 },
  ];
  printFigures(
    '\nadmission',
    figures.map((figure) => ({ ...figure, unit: '' })),
  );
}
