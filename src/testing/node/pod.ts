import type { Identity } from '../../kube/api.ts';
import { hasStatus } from '../../kube/errors.ts';
import { pause } from '../../kube/pause.ts';
import { builtin } from '../../model/builtins.ts';
import { MINUTE, SECOND } from '../../model/duration.ts';
import { messageOf } from '../../model/errors.ts';
import { numberAt, stringAt } from '../../model/fields.ts';
import { finalizersOf, type KubeObject } from '../../model/object.ts';
import type { ControlPlane } from '../control-plane.ts';
import { runWorkload, type Workload } from './container.ts';
import { appendLog, type ContainerLogs } from './logs.ts';
import { type Exit, type PodState, podStatus } from './status.ts';

export interface PodHost {
  plane: ControlPlane;
  restartDelay: number;
  /** Aborts when the node stops or is lost. */
  signal: AbortSignal;
}

const now = (): string => new Date().toISOString();

/** The life of one Pod on the node. */
export class PodWorker {
  pod: KubeObject;
  readonly logs: ContainerLogs = { current: [] };
  readonly #host: PodHost;
  readonly #workload: Workload | undefined;
  readonly #ended = new AbortController();
  #state: PodState;
  #running: Promise<void> = Promise.resolve();
  #reports: Promise<void> = Promise.resolve();
  #terminating = false;

  constructor(pod: KubeObject, workload: Workload | undefined, host: PodHost) {
    this.pod = pod;
    this.#workload = workload;
    this.#host = host;
    const restarts = numberAt((pod.status as { containerStatuses?: unknown[] }).containerStatuses?.[0], 'restartCount');
    this.#state = { is: 'running', startedAt: now(), restarts: restarts ?? 0 };
  }

  start(): void {
    if (this.#isFinished()) return;
    this.#running = this.#workload ? this.#supervise(this.#workload) : this.#report(this.#state);
  }

  /** Stops the controller, and waits for it within the Pod's grace period. Reports nothing. */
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
    if (!this.#isFinished()) await this.#report({ ...this.#state, is: 'finished', exit: this.#exit(exitCode) });
  }

  /** Confirms the Pod's deletion, once its controller has stopped. */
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
    const state = this.#state;
    if (state.is === 'running' && !this.#isFinished()) {
      await insist(() => this.#write({ ...state, is: 'unreachable' }), AbortSignal.timeout(MINUTE));
    }
  }

  async #supervise(workload: Workload): Promise<void> {
    const { signal } = this.#ended;
    const policy = stringAt(this.pod, 'spec.restartPolicy');
    for (let crashes = 0; !signal.aborted; crashes++) {
      const exitCode = await this.#runOnce(workload, crashes > 0);
      if (signal.aborted || (exitCode === 0 && policy === 'Always')) return;
      const exit = this.#exit(exitCode);
      if (exitCode === 0 || policy === 'Never') return this.#report({ ...this.#state, is: 'finished', exit });

      const { restarts } = this.#state;
      this.logs.previous = this.logs.current;
      // Like a kubelet: the first restart is immediate, and each later one waits twice as long.
      if (crashes > 0) {
        await this.#report({ is: 'backing-off', restarts, previous: exit });
        await pause(Math.min(this.#host.restartDelay * 2 ** (crashes - 1), 5 * MINUTE), signal);
      }
      if (signal.aborted) return;
      this.logs.current = [];
      this.#state = { is: 'running', startedAt: now(), restarts: restarts + 1, previous: exit };
    }
  }

  async #runOnce(workload: Workload, hasCrashed: boolean): Promise<number> {
    const crashed = new AbortController();
    const signal = AbortSignal.any([this.#ended.signal, crashed.signal]);
    const lines = this.logs.current;
    const log = (text: string): void => appendLog(lines, text);
    const state = this.#state;
    // One that keeps crashing at its start is not shown as ready in between, so that tests see a steady state.
    const ready = pause(hasCrashed ? SECOND : 0, signal).then(() => (signal.aborted ? undefined : this.#report(state)));
    try {
      await runWorkload(this.#host.plane, workload, { pod: this.pod, log, signal });
      await ready;
      return 0;
    } catch (error) {
      crashed.abort();
      log(messageOf(error));
      return 1;
    }
  }

  #report(state: PodState): Promise<void> {
    this.#state = state;
    this.#reports = this.#reports.then(() => insist(() => this.#write(state), this.#host.signal));
    return this.#reports;
  }

  #write(state: PodState): Promise<unknown> {
    const patch = { type: 'merge', body: { status: podStatus(this.pod, state, now()) } } as const;
    const options = { subresource: 'status', fieldManager: 'kubelet' };
    return this.#host.plane.client.patch(builtin.pod, identityOf(this.pod), patch, options);
  }

  #exit(exitCode: number): Exit {
    return { exitCode, startedAt: 'startedAt' in this.#state ? this.#state.startedAt : now(), finishedAt: now() };
  }

  #isFinished(): boolean {
    return this.#state.is === 'finished' || ['Succeeded', 'Failed'].includes(stringAt(this.pod, 'status.phase') ?? '');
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
