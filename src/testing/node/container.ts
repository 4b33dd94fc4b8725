import { pause } from '../../kube/pause.ts';
import { MINUTE, SECOND } from '../../model/duration.ts';
import { messageOf } from '../../model/errors.ts';
import { type Fields, numberAt, recordsAt, stringAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import type { ControlPlane } from '../control-plane.ts';
import { appendLog, type ContainerLogs } from './logs.ts';
import { type Program, runProgram } from './program.ts';
import type { ContainerState, Exit } from './status.ts';

export interface ContainerHost {
  plane: ControlPlane;
  restartDelay: number;
  /** Aborts when the Pod ends. */
  signal: AbortSignal;
  pod(): KubeObject;
  /** Publishes the state of the Pod's containers. */
  report(): Promise<void>;
}

const now = (): string => new Date().toISOString();

/** The runs of one container. Without a program it is just ready. */
export class ContainerWorker {
  readonly spec: Fields;
  readonly program: Program | undefined;
  readonly logs: ContainerLogs = { current: [] };
  state: ContainerState;

  constructor(pod: KubeObject, spec: Fields, program: Program | undefined) {
    this.spec = spec;
    this.program = program;
    const status = recordsAt(pod, 'status.containerStatuses').find(({ name }) => name === spec.name);
    this.state = { is: 'running', startedAt: now(), restarts: numberAt(status, 'restartCount') ?? 0 };
  }

  finish(exitCode: number): void {
    if (this.state.is !== 'finished') this.state = { ...this.state, is: 'finished', exit: this.#exit(exitCode) };
  }

  async supervise(host: ContainerHost): Promise<void> {
    const { signal } = host;
    const policy = stringAt(host.pod(), 'spec.restartPolicy');
    for (let crashes = 0; this.program && !signal.aborted; crashes++) {
      const exitCode = await this.#runOnce(host, this.program, crashes > 0);
      if (signal.aborted || exitCode === undefined) return;
      if (policy === 'Never' || (policy === 'OnFailure' && exitCode === 0)) {
        this.finish(exitCode);
        return host.report();
      }
      const { restarts } = this.state;
      const previous = this.#exit(exitCode);
      this.logs.previous = this.logs.current;
      // Like a kubelet: the first restart is immediate, and each later one waits twice as long.
      if (crashes > 0) {
        this.state = { is: 'backing-off', restarts, previous };
        await host.report();
        await pause(Math.min(host.restartDelay * 2 ** (crashes - 1), 5 * MINUTE), signal);
      }
      if (signal.aborted) return;
      this.logs.current = [];
      this.state = { is: 'running', startedAt: now(), restarts: restarts + 1, previous };
    }
  }

  async #runOnce(host: ContainerHost, program: Program, hasCrashed: boolean): Promise<number | undefined> {
    const exited = new AbortController();
    const signal = AbortSignal.any([host.signal, exited.signal]);
    const lines = this.logs.current;
    const log = (text: string): void => appendLog(lines, text);
    // One that keeps crashing at its start is not shown as ready in between, so that tests see a steady state.
    if (hasCrashed) void pause(SECOND, signal).then(() => (signal.aborted ? undefined : host.report()));
    const context = { pod: host.pod(), log, signal };
    const exitCode = await runProgram(host.plane, { program, container: this.spec }, context).catch((error) => {
      log(messageOf(error));
      return 1;
    });
    if (exitCode !== undefined) exited.abort();
    return exitCode;
  }

  #exit(exitCode: number): Exit {
    return { exitCode, startedAt: 'startedAt' in this.state ? this.state.startedAt : now(), finishedAt: now() };
  }
}
