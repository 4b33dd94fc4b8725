import type { Identity } from '../../kube/api.ts';
import { hasStatus } from '../../kube/errors.ts';
import { pause } from '../../kube/pause.ts';
import { builtin } from '../../model/builtins.ts';
import { MINUTE, SECOND } from '../../model/duration.ts';
import { numberAt, recordsAt, stringAt } from '../../model/fields.ts';
import { finalizersOf, type KubeObject } from '../../model/object.ts';
import type { ControlPlane } from '../control-plane.ts';
import { nextPodAddress } from '../pod-network.ts';
import { ContainerWorker } from './container.ts';
import type { ContainerLogs } from './logs.ts';
import { type Program, programOf } from './program.ts';
import { podStatus } from './status.ts';

export interface PodHost {
  plane: ControlPlane;
  programs: Record<string, Program>;
  restartDelay: number;
  /** Aborts when the node stops or is lost. */
  signal: AbortSignal;
}

/** The life of one Pod on the node. */
export class PodWorker {
  pod: KubeObject;
  readonly #host: PodHost;
  readonly #containers: ContainerWorker[];
  /** Only a Pod that runs a command has one: nothing else could answer at an endpoint. */
  readonly #address: string | undefined;
  readonly #ended = new AbortController();
  #running: Promise<unknown> = Promise.resolve();
  #reports: Promise<void> = Promise.resolve();
  #terminating = false;

  constructor(pod: KubeObject, host: PodHost) {
    this.pod = pod;
    this.#host = host;
    this.#containers = recordsAt(pod, 'spec.containers').map(
      (spec) => new ContainerWorker(pod, spec, programOf(spec, host.programs)),
    );
    const runsCommand = this.#containers.some(({ program }) => typeof program === 'object');
    this.#address = runsCommand ? (stringAt(pod, 'status.podIP') ?? nextPodAddress()) : undefined;
  }

  start(): void {
    if (!this.#isFinished()) this.#running = this.#run();
  }

  /** By default, those of the first container that has a program, or else of the first. */
  logsOf(name?: string): ContainerLogs | undefined {
    const all = this.#containers;
    return (name ? all.find(({ spec }) => spec.name === name) : (all.find(({ program }) => program) ?? all[0]))?.logs;
  }

  /** Stops the programs, and waits for them within the Pod's grace period. Reports nothing. */
  async halt(): Promise<void> {
    this.#ended.abort();
    const { deletionGracePeriodSeconds } = this.pod.metadata;
    const grace = deletionGracePeriodSeconds ?? numberAt(this.pod, 'spec.terminationGracePeriodSeconds') ?? 30;
    const waited = new AbortController();
    await Promise.race([this.#running, pause(grace * SECOND, waited.signal)]);
    waited.abort();
  }

  async finish(exitCode: number): Promise<void> {
    await this.halt();
    await this.#finishAll(exitCode);
  }

  /** Confirms the Pod's deletion, once its programs have stopped. */
  async terminate(): Promise<void> {
    if (this.#terminating) return;
    this.#terminating = true;
    // Only a Pod that a finalizer keeps is ever seen in its last phase, so the others are spared that write.
    await (finalizersOf(this.pod).length > 0 ? this.finish(143) : this.halt());
    const { client } = this.#host.plane;
    await insist(() => client.delete(builtin.pod, identityOf(this.pod), { gracePeriodSeconds: 0 }), this.#host.signal);
  }

  /** Writes what the control plane would, for a Pod on a silent node. */
  async markUnreachable(): Promise<void> {
    if (!this.#isFinished()) await insist(() => this.#write(false), AbortSignal.timeout(MINUTE));
  }

  async #run(): Promise<void> {
    const host = { ...this.#host, signal: this.#ended.signal, pod: () => this.pod, report: () => this.#report() };
    // The address must be in the Pod before a container's environment can refer to it.
    if (this.#address) this.pod = { ...this.pod, status: { ...(this.pod.status ?? {}), podIP: this.#address } };
    const working = this.#containers.filter(({ program }) => program);
    await Promise.all([this.#report(), ...working.map((container) => container.supervise(host))]);
    // A container without a program would keep a Job's Pod running for ever.
    if (working.length > 0 && working.every(({ state }) => state.is === 'finished')) await this.#finishAll(0);
  }

  async #finishAll(exitCode: number): Promise<void> {
    if (this.#isFinished()) return;
    for (const container of this.#containers) container.finish(exitCode);
    await this.#report();
  }

  #report(): Promise<void> {
    this.#reports = this.#reports.then(() => insist(() => this.#write(true), this.#host.signal));
    return this.#reports;
  }

  #write(reachable: boolean): Promise<unknown> {
    const state = { containers: this.#containers, address: this.#address, reachable };
    const patch = { type: 'merge', body: { status: podStatus(this.pod, state, new Date().toISOString()) } } as const;
    const options = { subresource: 'status', fieldManager: 'kubelet' };
    return this.#host.plane.client.patch(builtin.pod, identityOf(this.pod), patch, options);
  }

  #isFinished(): boolean {
    const phase = stringAt(this.pod, 'status.phase') ?? '';
    return this.#containers.every(({ state }) => state.is === 'finished') || ['Succeeded', 'Failed'].includes(phase);
  }
}

/** Repeats a write to a Pod, as a kubelet does while a webhook or an outage is in the way, until it is moot. */
export async function insist(write: () => Promise<unknown>, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    try {
      await write();
      return;
    } catch (error) {
      if (hasStatus(error, 404, 409)) return;
      await pause(SECOND, signal);
    }
  }
}

function identityOf({ metadata: { namespace, name, uid } }: KubeObject): Identity {
  return { namespace, name, uid };
}
