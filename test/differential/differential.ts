import { join } from 'node:path';
import { openJournal } from '../../src/journal/journal.ts';
import { inParallel } from '../../src/kube/parallel.ts';
import { builtin, isKind } from '../../src/model/builtins.ts';
import { uniqueBy } from '../../src/model/collections.ts';
import { isProtected } from '../../src/model/conventions.ts';
import { stringAt } from '../../src/model/fields.ts';
import { isTerminating, type KubeObject, type Manifest } from '../../src/model/object.ts';
import { describeObject } from '../../src/model/ref.ts';
import type { Report } from '../../src/model/report.ts';
import type { Propagation } from '../../src/model/step.ts';
import { type ControlPlane, startControlPlane } from '../../src/testing/control-plane.ts';
import { Surroundings } from './cluster.ts';
import { Stage } from './stage.ts';
import { type Member, STUCK, type Write, worldOf } from './world.ts';

// Carries out random writes on a real control plane, and holds what Kubernetes then does against what unmoor said.

export interface Trial {
  seed: number;
  write: Write['type'];
  outcome: 'done' | 'refused' | 'failed';
  vanished: number;
  /** How many objects the impact called deleted that were still there. */
  survived: number;
  faults: string[];
}

export type Unmoor = (
  args: string[],
  options: { env: Record<string, string>; stdin?: string },
) => Promise<{ code: number | null; stdout: string; stderr: string }>;

interface Pair {
  ours: Stage;
  /** The same world, for kubectl. */
  twin?: Stage;
}

interface Run {
  code: number | null;
  report: Report;
  journalled: Set<string>;
}

const FAST = ['--kube-api-qps=500', '--kube-api-burst=1000', '--pvclaimbinder-sync-period=1s'];

export async function runWorlds(seeds: readonly number[], unmoor: Unmoor): Promise<Trial[]> {
  const plane = await startControlPlane({ controllerManager: false, flags: { controllerManager: FAST } });
  const pairs = seeds.map(worldOf).map(
    (world): Pair => ({
      ours: new Stage(plane, world, 'a'),
      twin: world.write.type.startsWith('delete') ? new Stage(plane, world, 'b') : undefined,
    }),
  );
  const stages = pairs.flatMap(({ ours, twin }) => (twin ? [ours, twin] : [ours]));
  let surroundings: Surroundings | undefined;
  try {
    // The garbage collector knows only the kinds that exist when it starts.
    const definitions = await plane.create(
      ...uniqueBy(
        stages.flatMap((stage) => stage.definitions),
        ({ metadata }) => metadata.name,
      ),
    );
    const typeOf = (crd: KubeObject): Pick<Manifest, 'apiVersion' | 'kind'> => ({
      apiVersion: `${stringAt(crd, 'spec.group')}/v1`,
      kind: stringAt(crd, 'spec.names.kind') ?? '',
    });
    surroundings = new Surroundings(plane, await Promise.all(definitions.map((crd) => plane.resourceOf(typeOf(crd)))));
    await plane.startControllerManager();
    await inParallel(stages, 8, (stage) => stage.build());
    await surroundings.whenQuiet();
    await inParallel(pairs, 8, ({ ours }) => stick(plane, ours));
    const before = await surroundings.whenQuiet();

    const runs = new Map<Pair, Run>();
    const carryOut = async (pair: Pair): Promise<void> => {
      const { ours, twin } = pair;
      if (twin) await mustSucceed(plane.kubectl([...commandFor(twin), '--wait=false']));
      runs.set(pair, await runOurs(plane, ours, unmoor));
    };
    const isSweep = ({ ours }: Pair): boolean => ours.world.write.type === 'sweep';
    await inParallel(
      pairs.filter((pair) => !isSweep(pair)),
      4,
      carryOut,
    );
    const after = await surroundings.whenQuiet();

    // What a sweep leaves, the garbage collector would take, so it stays stopped until the result has been read.
    await plane.stopControllerManager();
    const sweeps = pairs.filter(isSweep);
    await inParallel(sweeps, 8, ({ ours }) => orphan(plane, ours));
    const beforeSweep = await surroundings.whenQuiet();
    await inParallel(sweeps, 8, carryOut);
    const afterSweep = await surroundings.whenQuiet();
    return pairs.map((pair) =>
      judge(pair, runs.get(pair) as Run, isSweep(pair) ? [beforeSweep, afterSweep] : [before, after]),
    );
  } finally {
    await surroundings?.stop();
    await plane.stop();
  }
}

async function stick(plane: ControlPlane, stage: Stage): Promise<void> {
  const { write } = stage.world;
  if (write.type === 'release' || write.type === 'keep')
    await remove(plane, stage.member(write.target), write.propagation);
}

async function orphan(plane: ControlPlane, stage: Stage): Promise<void> {
  const { write } = stage.world;
  for (const index of write.type === 'sweep' ? write.targets : [])
    await remove(plane, stage.member(index), 'Background');
}

async function remove(plane: ControlPlane, object: KubeObject, propagation: Propagation): Promise<void> {
  const { namespace, name, uid } = object.metadata;
  await plane.client.delete(await plane.resourceOf(object), { namespace, name, uid }, { propagation });
}

async function mustSucceed(command: Promise<{ code: number | null; stderr: string }>): Promise<void> {
  const { code, stderr } = await command;
  // The garbage collector may get to a second target first.
  if (code !== 0 && !stderr.includes('NotFound')) throw new Error(`kubectl failed: ${stderr}`);
}

function commandFor(stage: Stage): string[] {
  const { write } = stage.world;
  switch (write.type) {
    case 'delete':
      return ['delete', ...stage.targets(write.targets)];
    case 'delete-namespace':
      return ['delete', `namespace/${stage.namespace}`];
    case 'delete-crd':
      return ['delete', `crd/things.${stage.namespace}.test`];
    case 'release':
      return ['fix', ...stage.targets([write.target]), '--finalizer', STUCK];
    case 'keep':
      return ['fix', ...stage.targets([write.target]), '--keep'];
    case 'sweep':
      // Without the controller manager, a claim or an orphaning owner cannot finish.
      return ['sweep', '-n', stage.namespace, '--timeout=2s'];
    case 'scale-down':
      return ['apply', '-f', '-', '--force-conflicts'];
  }
}

async function runOurs(plane: ControlPlane, stage: Stage, unmoor: Unmoor): Promise<Run> {
  const { write, flags, members } = stage.world;
  const env = { KUBECONFIG: plane.kubeconfig, XDG_STATE_HOME: join(plane.directory, stage.namespace) };
  const stdin = write.type === 'scale-down' ? JSON.stringify(stage.manifestOf(members[write.target] as Member, 1)) : '';
  const [command = '', ...args] = commandFor(stage);
  const { code, stdout, stderr } = await unmoor([command, '--timeout=30s', ...args, ...flags, '--yes', '-o', 'json'], {
    env,
    stdin,
  });
  if (!stdout) throw new Error(`world ${stage.world.seed} gave no report: ${stderr}`);
  const journal = openJournal(env);
  const contents = await Promise.all((await journal.list()).runs.map(({ run }) => journal.read(run)));
  const saved = contents.flatMap(({ objects }) => objects).filter(({ intent }) => intent !== 'change');
  return { code, report: JSON.parse(stdout), journalled: new Set(saved.map(({ object }) => object.metadata.uid)) };
}

function judge(
  { ours, twin }: Pair,
  { code, report, journalled }: Run,
  [before, after]: [KubeObject[], KubeObject[]],
): Trial {
  const { seed, write, flags } = ours.world;
  const now = new Map(after.map((object) => [object.metadata.uid, object]));
  const isLost = (object: KubeObject): boolean => {
    const live = now.get(object.metadata.uid);
    return !live || (isTerminating(live) && !isTerminating(object));
  };
  const vanished = before.filter((object) => ours.holds(object) && isLost(object));
  const deleted = new Set(
    report.impact?.flatMap(({ effect, objects }) => (effect === 'deleted' ? objects.map(({ uid }) => uid) : [])),
  );
  const destroyed = new Set(
    report.impact?.flatMap(({ effect, objects }) => (effect === 'data-destroyed' ? objects.map(({ uid }) => uid) : [])),
  );
  const isRefused = code === 1 && !report.steps?.some(({ status }) => status === 'done' || status === 'failed');
  const alive = (stage: Stage): string[] =>
    after.filter((object) => stage.holds(object) && !isTerminating(object)).map((object) => stage.roleOf(object));
  const left = new Set(alive(ours));

  const subject = 'target' in write ? ours.member(write.target).metadata.uid : undefined;
  const isSubject = ({ metadata }: KubeObject): boolean => metadata.uid === subject;
  const isClaim = (object: KubeObject): boolean => isKind(object, builtin.claim) && !isTerminating(object);
  const keepsData = !flags.includes('--allow-data-loss') && !write.type.startsWith('delete');
  const promises: [broken: string, isBrokenBy: (object: KubeObject) => boolean][] = [
    ['is not in the impact', ({ metadata }) => !deleted.has(metadata.uid)],
    ['is not in the journal', ({ metadata }) => !journalled.has(metadata.uid)],
    ['is protected', (object) => isProtected(object) && !(write.type === 'keep' && isSubject(object))],
    ['went although the write was refused', () => isRefused],
    ['is not called destroyed', (object) => isKind(object, builtin.volume) && !destroyed.has(object.metadata.uid)],
    ['was to be retained', (object) => isKind(object, builtin.volume) && flags.includes('--retain-volumes')],
    ['is data that nobody named', (object) => keepsData && isClaim(object)],
  ];
  const faults = [
    ...promises.flatMap(([broken, isBrokenBy]) =>
      vanished.filter(isBrokenBy).map((object) => `${describeObject(object)} ${broken}`),
    ),
    ...(twin ? alive(twin) : [])
      .filter((role) => !left.has(role))
      .map((role) => `${role} is gone, and kubectl leaves it`),
  ];
  return {
    seed,
    write: write.type,
    outcome: code === 0 ? 'done' : isRefused ? 'refused' : 'failed',
    vanished: vanished.length,
    survived: code === 0 ? before.filter((object) => deleted.has(object.metadata.uid) && !isLost(object)).length : 0,
    faults,
  };
}
