import { SECOND } from '../../model/duration.ts';
import { UsageError } from '../../model/errors.ts';
import type { Manifest } from '../../model/object.ts';
import { CONTROLLERS } from '../components.ts';
import { type ControlPlane, startControlPlane } from '../control-plane.ts';
import { openUpstream } from '../proxy/upstream.ts';
import { startCollectorGate } from './collector-gate.ts';
import { ExplorationError, type Failure, failureOf } from './failure.ts';
import { FAULT_KINDS, type Fault, type FaultChoice, type FaultKind, listFaults } from './faults.ts';
import { RunObjects } from './run-objects.ts';
import type { ScenarioFactory } from './scenario.ts';
import type { Timing } from './settle.ts';
import { compareStates, learnMask, type Named } from './state.ts';
import { type Baseline, type Lab, type Recording, runTrial } from './trial.ts';

export interface ExplorerOptions {
  /** What every run needs, such as CRDs, or the paths of their files. The garbage collector knows these kinds at once. */
  manifests?: readonly (Manifest | string)[];
}

export interface ExploreOptions extends FaultChoice, Partial<Timing> {
  /** Tries only the fault with this id, which a failure gives. */
  replay?: string;
  /** The most runs at once. Default: 6, or 1 if runs would compete for a name. */
  parallel?: number;
}

export interface Exploration {
  /** Including the two clean ones. */
  runs: number;
  injected: Record<FaultKind, number>;
  /** The faults whose point did not come, because the operator took another path in that run. */
  unreached: string[];
}

export interface Explorer {
  readonly plane: ControlPlane;
  /** Runs the scenario cleanly, then once for each fault. Throws `ExplorationError` if the operator fails any run. */
  explore(scenario: ScenarioFactory, options?: ExploreOptions): Promise<Exploration>;
  stop(): Promise<void>;
}

const FLAGS = {
  apiServer: ['--enable-priority-and-fairness=false'],
  controllerManager: [
    // Runs share the collector: it must neither be their bottleneck, nor run out of workers while some are held.
    '--kube-api-qps=1000',
    '--kube-api-burst=1000',
    '--concurrent-gc-syncs=150',
    // Its ConfigMap would turn up in each run's namespace at no fixed moment.
    `--controllers=${CONTROLLERS.filter((name) => name !== 'root-ca-cert-publisher')}`,
  ],
};

/** Starts a control plane for fault exploration. Several explorations can share it, also at the same time. */
export async function startExplorer({ manifests = [] }: ExplorerOptions = {}): Promise<Explorer> {
  const plane = await startControlPlane({ controllerManager: false, flags: FLAGS });
  const runObjects = new RunObjects(plane.client);
  const undo = [plane.stop, () => runObjects.stop()];
  const stop = async (): Promise<void> => {
    for (const step of undo.splice(0).reverse()) await step();
  };
  try {
    const gate = await startCollectorGate(plane, runObjects);
    const upstream = await openUpstream(plane);
    undo.push(gate.stop, upstream.close);
    await plane.create(...manifests);
    await plane.startControllerManager();
    return {
      plane,
      stop,
      explore: (scenario, options = {}) => explore({ plane, runObjects, gate, upstream }, scenario, options),
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function explore(lab: Lab, scenario: ScenarioFactory, options: ExploreOptions): Promise<Exploration> {
  checkOptions(options);
  const { calm = 750, patience = 5 * SECOND } = options;
  // Patience that ran out before the calm could pass would call an idle operator restless.
  const timing = { calm, patience: Math.max(patience, 2 * calm) };
  const baseline = await recordBaseline(() => runTrial(lab, scenario, timing));
  const queue = chooseFaults(baseline, options);
  const injected = Object.fromEntries(FAULT_KINDS.map((kind) => [kind, 0])) as Exploration['injected'];
  const exploration: Exploration = { runs: 2 + queue.length, injected, unreached: [] };
  const failures: Failure[] = [];

  const work = async (): Promise<void> => {
    try {
      for (let fault = queue.shift(); fault && failures.length === 0; fault = queue.shift()) {
        const recording = await runTrial(lab, scenario, { ...timing, experiment: { fault, baseline } });
        if (recording.isInjected) injected[fault.kind]++;
        else exploration.unreached.push(fault.id);
        const failure = failureOf(recording, fault);
        if (failure) failures.push(failure);
      }
    } finally {
      queue.length = 0;
    }
  };
  const isExclusive = [...baseline.first.claims].some((claim) => baseline.second.claims.has(claim));
  const workers = Array.from({ length: isExclusive ? 1 : (options.parallel ?? 6) }, work);
  // No run may be left going when an error is thrown.
  await Promise.allSettled(workers);
  if (failures.length > 0) throw new ExplorationError(failures);
  await Promise.all(workers);
  if (Object.values(injected).every((count) => count === 0)) {
    const reason = exploration.unreached.length
      ? `no run came to its point: ${exploration.unreached.join('; ')}`
      : 'the clean runs offer no point for the chosen kinds';
    throw new UsageError(`no fault was injected, because ${reason}`);
  }
  return exploration;
}

function checkOptions({ faults = [], parallel, calm, patience }: ExploreOptions): void {
  const unknown = faults.find((kind) => !FAULT_KINDS.includes(kind));
  if (unknown) throw new UsageError(`"${unknown}" is not a fault; choose from ${FAULT_KINDS.join(', ')}`);
  for (const [name, value] of Object.entries({ parallel, calm, patience })) {
    if (value !== undefined && !(value >= 1)) throw new UsageError(`${name} must be at least 1, and is ${value}`);
  }
}

async function recordBaseline(runCleanly: () => Promise<Recording>): Promise<Baseline> {
  const passed = (recording: Recording): Recording => {
    const failure = failureOf(recording);
    if (failure) throw new ExplorationError([failure]);
    return recording;
  };
  const first = passed(await runCleanly());
  const second = passed(await runCleanly());
  if (!first.hasWritten) {
    const advice = 'the operator wrote nothing that the server accepted in a clean run; if it is only slow, raise calm';
    throw new UsageError([advice, ...first.trace, first.log].join('\n'));
  }
  const namesIn = ({ moments, states }: Recording): Named[] => [...moments, ...[...states.values()].flat()];
  const mask = learnMask(namesIn(first), namesIn(second));
  const differences = [...first.states].flatMap(([step, one]) => {
    const other = second.states.get(step) ?? [];
    return compareStates(other, { first: one, second: other, mask }).map(({ problem, text }) => ({
      problem,
      text: `two clean runs differ after "${step}": ${text}`,
    }));
  });
  passed({ ...second, differences });
  return { first, second, mask };
}

function chooseFaults({ first, second, mask }: Baseline, { replay, ...choice }: ExploreOptions): Fault[] {
  const clean = { first: first.moments, second: second.moments, mask, targets: first.targets };
  if (replay === undefined) return listFaults(clean, choice);
  const fault = listFaults(clean, {}).find(({ id }) => id === replay);
  if (!fault) throw new UsageError(`cannot replay "${replay}": the clean runs never came to that point`);
  return [fault];
}
