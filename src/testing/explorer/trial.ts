import { pause } from '../../kube/pause.ts';
import { messageOf } from '../../model/errors.ts';
import { type KubeObject, ownersOf } from '../../model/object.ts';
import type { ControlPlane } from '../control-plane.ts';
import { type FaultProxy, startProxyTo } from '../proxy/proxy.ts';
import { openUpstream, type Upstream } from '../proxy/upstream.ts';
import { ActivityMonitor, QUIET } from './activity.ts';
import type { CollectorGate } from './collector-gate.ts';
import type { Fault, FaultTarget, Moment } from './faults.ts';
import { Injector, type InjectorContext, REFUSALS } from './injector.ts';
import { HeldLeases } from './leases.ts';
import { newRunId, type RunObjects } from './run-objects.ts';
import type { Scenario, ScenarioFactory } from './scenario.ts';
import { Script } from './script.ts';
import { type Goal, settle, type Timing } from './settle.ts';
import {
  announcedPause,
  captureState,
  compareStates,
  type Difference,
  findRunaways,
  type Mask,
  type State,
  withoutRunId,
} from './state.ts';
import { Supervisor } from './supervisor.ts';
import { renderTrace } from './trace.ts';
import { TrafficRecorder } from './traffic-recorder.ts';

/** What all runs share. */
export interface Lab {
  plane: ControlPlane;
  runObjects: RunObjects;
  gate: CollectorGate;
  upstream: Upstream;
}

/** What one run did. */
export interface Recording {
  /** After each step. */
  states: Map<string, State>;
  moments: Moment[];
  targets: FaultTarget[];
  claims: Set<string>;
  /** Whether the server accepted any of the operator's writes. */
  hasWritten: boolean;
  isInjected: boolean;
  /** Empty if the run passed. */
  differences: Difference[];
  trace: string[];
  log: string;
}

export interface Baseline {
  first: Recording;
  second: Recording;
  mask: Mask;
}

export interface TrialOptions extends Timing {
  /** Left out in a clean run. */
  experiment?: { fault: Fault; baseline: Baseline };
}

const START = 'start the operator';

type Step = [name: string, act: () => unknown];

/** Runs a scenario once: cleanly, or with one fault and against the clean runs. */
export async function runTrial(lab: Lab, define: ScenarioFactory, options: TrialOptions): Promise<Recording> {
  const trial = new Trial(lab, options);
  try {
    return await trial.play(define);
  } finally {
    await trial.end();
  }
}

class Trial {
  readonly #id = newRunId();
  readonly #lab: Lab;
  readonly #options: TrialOptions;
  readonly #ended = new AbortController();
  readonly #states = new Map<string, State>();
  readonly #activity = new ActivityMonitor(() => this.#supervisor?.isStarting ?? false);
  readonly #leases: HeldLeases;
  readonly #script: Script;
  readonly #traffic: TrafficRecorder;
  readonly #injector: Injector | undefined;
  #scenario: Scenario | undefined;
  #supervisor: Supervisor | undefined;
  #ownUpstream: Upstream | undefined;
  #acting: Promise<unknown> = Promise.resolve();
  /** The step that was settling when the fault struck. */
  #struckStep: string | undefined;
  #announcedPause = 0;

  constructor(lab: Lab, options: TrialOptions) {
    this.#lab = lab;
    this.#options = options;
    this.#leases = new HeldLeases(lab.plane.client);
    this.#script = new Script(lab.plane, this.#id, (resource, { metadata }) =>
      this.#traffic.beforeWrite(resource, metadata),
    );
    const { experiment } = options;
    const faulty = experiment && {
      injector: new Injector(experiment.fault, this.#stage()),
      mask: experiment.baseline.mask,
      pointId: experiment.fault.point.id,
    };
    this.#injector = faulty?.injector;
    this.#traffic = new TrafficRecorder({
      runId: this.#id,
      runObjects: lab.runObjects,
      activity: this.#activity,
      leases: this.#leases,
      faulty,
    });
  }

  async play(define: ScenarioFactory): Promise<Recording> {
    this.#lab.runObjects.enter(this.#id, () => this.#activity.changed());
    await this.#script.create('dependency', [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: this.#id } }]);
    const scenario = await define(this.#script.run);
    this.#scenario = scenario;
    const differences = await this.#playSteps(scenario);
    await this.#supervisor?.stop();
    const canDeleteDependencies = scenario.teardown ?? true;
    return {
      states: this.#states,
      moments: this.#traffic.moments,
      targets: this.#script.targets().filter(({ role }) => role === 'parent' || canDeleteDependencies),
      claims: this.#traffic.claims,
      hasWritten: this.#traffic.hasWritten,
      isInjected: this.#injector?.isInjected ?? false,
      differences,
      trace: renderTrace(this.#traffic.trace).map((line) => withoutRunId(line, this.#id)),
      log: this.#supervisor?.log ?? '',
    };
  }

  async end(): Promise<void> {
    this.#ended.abort();
    await this.#supervisor?.stop();
    this.#ownUpstream?.close();
    await Promise.all([this.#scenario?.close?.(), this.#leases.release(), this.#lab.runObjects.clear(this.#id)]);
  }

  async #playSteps(scenario: Scenario): Promise<Difference[]> {
    const before = await this.#capture();
    await this.#script.create('dependency', scenario.given ?? []);
    const steps: Step[] = [[START, () => this.#startOperator(scenario)], ...Object.entries(scenario.steps)];
    for (const step of steps) {
      // The steps may rely on what the fault has taken, so only the teardown can still be judged.
      if (this.#hasLostDependency()) break;
      const differences = await this.#playStep(step);
      if (differences.length > 0) return differences;
    }
    const teardown = (scenario.teardown ?? true) ? this.#script.teardown() : [];
    for (const step of teardown) {
      const differences = await this.#playStep(step, step === teardown.at(-1) ? before : undefined);
      if (differences.length > 0) return differences;
    }
    if (scenario.teardown === false || teardown.length > 0) return [];
    return this.#playStep(['end', () => {}], before);
  }

  /** `outcome` is given for the last step, which must leave things as they were before the first. */
  async #playStep([name, act]: Step, outcome?: State): Promise<Difference[]> {
    this.#traffic.beginStep(name);
    try {
      this.#acting = Promise.resolve(act());
      await this.#acting;
    } catch (error) {
      if (!this.#injector?.isInjected) throw error;
      if (!this.#hasLostDependency()) return [{ problem: 'mismatch', text: `the step failed: ${messageOf(error)}` }];
    }
    this.#script.endStep(name);
    const differences = await this.#settle(name, outcome);
    if (differences.length > 0) return differences;
    const rest = this.#traffic.rest();
    return (await this.#injector?.onRest(rest)) ? this.#settle(name, outcome) : [];
  }

  async #settle(step: string, outcome: State | undefined): Promise<Difference[]> {
    const isFaultOver = (): boolean => {
      this.#supervisor?.throwIfUnstartable();
      return this.#injector?.isOver() ?? true;
    };
    // Back-offs double, so the next retry may be twice as far off as the last.
    const backOff = (): number => Math.max(2 * (this.#injector?.backOff ?? 0), this.#announcedPause);
    const subject = { activity: this.#activity, capture: () => this.#capture(), isFaultOver, backOff };
    const { state, differences } = await settle(subject, this.#goalOf(step, outcome), this.#options);
    this.#states.set(step, state);
    this.#script.noteOwners(this.#lab.runObjects.objectsOf(this.#id));
    const crashLoop: Difference[] = this.#supervisor?.hasGivenUp
      ? [{ problem: 'stuck', text: 'the operator keeps exiting' }]
      : [];
    return [...crashLoop, ...this.#runaways(), ...differences];
  }

  #goalOf(step: string, outcome: State | undefined): Goal {
    const { experiment } = this.#options;
    const quiet = (): number => this.#quietToEnd(step);
    if (outcome) {
      const mask = experiment?.baseline.mask ?? ((named) => named);
      return { quiet, check: (state) => compareStates(state, { first: outcome, second: outcome, mask }) };
    }
    if (!experiment)
      return { quiet, check: () => [], isUnsettled: () => this.#objects().some((one) => this.#isGoing(one)) };
    const { baseline } = experiment;
    const [first = [], second = []] = [baseline.first.states.get(step), baseline.second.states.get(step)];
    const isTeardown = step !== START && !(step in (this.#scenario?.steps ?? {}));
    const initial = isTeardown ? baseline.first.states.get(START) : undefined;
    const expectation = { first, second, mask: baseline.mask, initial };
    return { quiet, check: (state) => (this.#hasLostDependency() ? [] : compareStates(state, expectation)) };
  }

  /** A good state right after a fault proves little: the operator has yet to retry, or to finish starting. */
  #quietToEnd(step: string): number {
    const { experiment, calm } = this.#options;
    if (this.#injector?.isInjected && !this.#hasLostDependency()) this.#struckStep ??= step;
    return !experiment || step === this.#struckStep ? calm : QUIET;
  }

  #runaways(): Difference[] {
    const samples = this.#injector?.samples ?? [];
    const clean = this.#options.experiment?.baseline.first.states.values() ?? [];
    return samples.length === REFUSALS ? findRunaways(samples, [...clean]) : [];
  }

  async #startOperator({ operator, as }: Scenario): Promise<void> {
    const { plane, upstream } = this.#lab;
    this.#ownUpstream = as && (await openUpstream(plane, as));
    const options = { ...this.#traffic.hooks(), namespace: this.#id };
    const openProxy = async (): Promise<FaultProxy> => {
      await this.#leases.release();
      return startProxyTo(this.#ownUpstream ?? upstream, plane.directory, options);
    };
    const onExit = (how: string): void => void this.#traffic.trace.push({ note: `the operator stopped: ${how}` });
    this.#supervisor = new Supervisor(operator, openProxy, onExit);
  }

  #stage(): InjectorContext {
    const { signal } = this.#ended;
    return {
      script: this.#script,
      activity: this.#activity,
      signal,
      crash: () => this.#supervisor?.crash(),
      holdCollector: () => this.#lab.gate.hold(this.#id),
      isDead: (uid) => this.#lab.runObjects.isDead(uid),
      capture: () => this.#capture(),
      note: (note) => void this.#traffic.trace.push({ note }),
      // The step may itself be waiting for the operator.
      untilActed: () => Promise.race([Promise.allSettled([this.#acting]), pause(5 * QUIET, signal)]),
    };
  }

  async #capture(): Promise<State> {
    if (this.#injector?.isInjected)
      this.#announcedPause = Math.max(this.#announcedPause, announcedPause(this.#objects(), Date.now()));
    const external = (await this.#scenario?.external?.()) ?? [];
    const isDead = (uid: string): boolean => this.#lab.runObjects.isDead(uid);
    return captureState(this.#objects(), external, {
      runId: this.#id,
      isDead,
      ignoreFields: this.#scenario?.ignoreFields,
    });
  }

  #objects(): KubeObject[] {
    const isScenery = ({ kind, metadata }: KubeObject): boolean =>
      kind === 'Namespace' && this.#script.namespaces.has(metadata.name);
    return this.#lab.runObjects
      .objectsOf(this.#id)
      .filter((object) => !isScenery(object) && !this.#scenario?.ignore?.(object));
  }

  /** Being deleted, or due to be collected. */
  #isGoing(object: KubeObject): boolean {
    return (
      Boolean(object.metadata.deletionTimestamp) || ownersOf(object).some(({ uid }) => this.#lab.runObjects.isDead(uid))
    );
  }

  #hasLostDependency(): boolean {
    return this.#options.experiment?.fault.kind === 'dependency-deleted' && Boolean(this.#injector?.isInjected);
  }
}
