import { setMaxListeners } from 'node:events';
import { rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { pause, untilAborted } from '../../kube/pause.ts';
import { MINUTE, SECOND } from '../../model/duration.ts';
import { messageOf, UnmoorError } from '../../model/errors.ts';
import { lastLines, startDaemon } from '../process.ts';
import type { FaultProxy } from '../proxy/proxy.ts';
import { mirrorHome } from './home.ts';
import type { OperatorContext, OperatorUnderTest } from './scenario.ts';
import { countRepeats } from './trace.ts';

const RESTART_DELAY = 50;
const MOST_EXITS = 10;
const STOP_GRACE = 2 * SECOND;
const SILENT = 'made no API call for a minute';

/** Keeps the operator running, as a kubelet would. Each life has a proxy of its own, which dies with it. */
export class Supervisor {
  readonly #finished: Promise<void>;
  readonly #operator: OperatorUnderTest;
  readonly #openProxy: () => Promise<FaultProxy>;
  readonly #onExit: (how: string) => void;
  readonly #lines: string[] = [];
  #life = new AbortController();
  #proxy: FaultProxy | undefined;
  #isStopped = false;
  #hasCalled = false;
  #exits = 0;
  #failure: unknown;

  constructor(operator: OperatorUnderTest, openProxy: () => Promise<FaultProxy>, onExit: (how: string) => void) {
    this.#operator = operator;
    this.#openProxy = openProxy;
    this.#onExit = onExit;
    this.#finished = this.#supervise().catch((error) => {
      this.#failure = error;
    });
  }

  /** From its start or its crash until its first call. */
  get isStarting(): boolean {
    return !this.hasGivenUp && (this.#life.signal.aborted || !this.#proxy?.calls.length);
  }

  get hasGivenUp(): boolean {
    return this.#exits >= MOST_EXITS;
  }

  get log(): string {
    return lastLines(countRepeats(this.#lines).join('\n'), 15);
  }

  throwIfUnstartable(): void {
    if (this.#failure) throw this.#failure;
  }

  crash(): void {
    this.#life.abort();
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    this.crash();
    await this.#finished;
  }

  async #supervise(): Promise<void> {
    while (!this.#isStopped && !this.hasGivenUp) {
      this.#proxy = undefined;
      this.#life = new AbortController();
      this.#proxy = await this.#openProxy();
      await this.#live(this.#proxy, this.#life);
    }
  }

  async #live(proxy: FaultProxy, life: AbortController): Promise<void> {
    const { signal } = life;
    setMaxListeners(0, signal);
    const log = (text: string): void => void this.#lines.push(...text.trimEnd().split('\n').filter(Boolean));
    let exit: string | undefined;
    const end = (how: string): void => {
      if (!signal.aborted) exit = how;
      life.abort();
    };
    const silence = setTimeout(() => proxy.calls.length || end(SILENT), MINUTE);
    // Listening first cuts the connections before the operator hears of its end, so that it cannot tidy up.
    const severed = untilAborted(signal).then(proxy.stop);
    const running = launch(this.#operator, { kubeconfig: proxy.kubeconfig, signal, log }).catch((error) =>
      end(messageOf(error)),
    );
    await severed;
    clearTimeout(silence);

    const waited = new AbortController();
    await Promise.race([running, pause(STOP_GRACE, waited.signal)]);
    this.#hasCalled ||= proxy.calls.length > 0;
    if (exit !== undefined) {
      // One that ran before, and cannot start again, is a finding that needs its trace.
      if (!this.#hasCalled || exit === SILENT)
        throw new UnmoorError('start-failed', `the operator did not start: ${exit}\n${this.log}`);
      this.#exits++;
      this.#onExit(exit);
      await pause(RESTART_DELAY, waited.signal);
    }
    waited.abort();
  }
}

async function launch(operator: OperatorUnderTest, context: OperatorContext): Promise<unknown> {
  if (context.signal.aborted) return;
  if (typeof operator === 'function') return operator(context);

  const { kubeconfig, signal, log } = context;
  const [logFile, home] = [`${kubeconfig}.log`, `${kubeconfig}.home`];
  await mirrorHome(operator.env?.HOME ?? homedir(), home, kubeconfig);
  if (signal.aborted) return;
  const env = { ...operator.env, HOME: home, KUBECONFIG: kubeconfig, KUBERNETES_SERVICE_HOST: undefined };
  const daemon = startDaemon(operator.command, { cwd: operator.cwd, env, logFile });
  // At once, so that it is dead before its connections are cut.
  signal.addEventListener('abort', daemon.kill);
  const how = await daemon.exited;
  log(daemon.log());
  await rm(logFile);
  throw new Error(`it ${how}`);
}
