import { SECOND } from '../../model/duration.ts';
import { UsageError } from '../../model/errors.ts';
import type { Manifest } from '../../model/object.ts';
import { CONTROLLERS } from '../components.ts';
import { type ControlPlane, startControlPlane } from '../control-plane.ts';
import { openUpstream } from '../proxy/upstream.ts';
import { type RunProgress, tryFaults } from './campaign.ts';
import { startCollectorGate } from './collector-gate.ts';
import { ExplorationError, type Failure, failureOf, type RunResult } from './failure.ts';
import { checkChoice, FAULT_KINDS, type Fault, type FaultChoice, type FaultKind, listFaults } from './faults.ts';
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
  /** The most runs at once. Default: 6, or 1 if runs would compete for a name or a port. */
  parallel?: number;
  /** Leaves out the faults whose id contains one of these. */
  skip?: readonly string[];
  /** Tries the other faults too after a failure. */
  keepGoing?: boolean;
  /** No run starts once it has aborted. */
  signal?: AbortSignal;
  /** Hears of the clean runs, and then of each fault. */
  onRun?(result: RunResult, progress: RunProgress): void;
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
    // A claim that is seen before its volume is bound only at the next sync, by default 15 seconds later.
    '--pvclaimbinder-sync-period=1s',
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
  const { skip = [], parallel = 6, keepGoing, signal } = options;
  const startedAt = performance.now();
  const clean = (): { id: string; duration: number } => ({ id: 'clean runs', duration: performance.now() - startedAt });
  const baseline = await recordBaseline(() => runTrial(lab, scenario, timing)).catch((error) => {
    const [failure] = error instanceof ExplorationError ? error.failures : [];
    if (failure) options.onRun?.({ ...clean(), outcome: 'failed', failure }, { done: 0, total: 0 });
    throw error;
  });
  const chosen = chooseFaults(baseline, options);
  const skipped = chosen.filter(({ id }) => skip.some((text) => id.includes(text)));
  const faults = chosen.filter((fault) => !skipped.includes(fault));
  const start = { done: 0, total: faults.length };
  options.onRun?.({ ...clean(), outcome: 'passed' }, start);
  for (const { id } of skipped) options.onRun?.({ id, outcome: 'skipped', duration: 0 }, start);

  const injected = Object.fromEntries(FAULT_KINDS.map((kind) => [kind, 0])) as Exploration['injected'];
  const exploration: Exploration = { runs: 2, injected, unreached: [] };
  const failures: Failure[] = [];
  const onRun = (result: RunResult, progress: RunProgress): void => {
    const kind = faults.find(({ id }) => id === result.id)?.kind;
    if (result.outcome !== 'untried') exploration.runs++;
    if (result.outcome === 'failed') failures.push(result.failure);
    else if (result.outcome === 'unreached') exploration.unreached.push(result.id);
    else if (result.outcome === 'passed' && kind) injected[kind]++;
    options.onRun?.(result, progress);
  };
  const isExclusive = [...baseline.first.claims].some((claim) => baseline.second.claims.has(claim));
  const runWith = (fault: Fault): Promise<Recording> =>
    runTrial(lab, scenario, { ...timing, experiment: { fault, baseline } });
  await tryFaults(faults, runWith, { parallel: isExclusive ? 1 : Math.floor(parallel), keepGoing, signal, onRun });
  if (failures.length > 0) throw new ExplorationError(failures);
  if (!signal?.aborted && Object.values(injected).every((count) => count === 0)) {
    const reason = exploration.unreached.length
      ? `no run came to its point: ${exploration.unreached.join('; ')}`
      : skipped.length > 0
        ? 'every one is skipped'
        : 'the clean runs offer no point for the chosen kinds';
    throw new UsageError(`no fault was injected, because ${reason}`);
  }
  return exploration;
}

function checkOptions({ parallel, calm, patience, ...choice }: ExploreOptions): void {
  checkChoice(choice);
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
