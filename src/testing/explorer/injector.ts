import { SECOND } from '../../model/duration.ts';
import type { Call } from '../proxy/call.ts';
import type { Verdict } from '../proxy/proxy.ts';
import { type ActivityMonitor, QUIET } from './activity.ts';
import type { Fault, FaultTarget, Point } from './faults.ts';
import type { Script } from './script.ts';
import type { State } from './state.ts';

/** What a fault needs of the run that it disturbs. */
export interface InjectorContext {
  script: Script;
  activity: ActivityMonitor;
  /** Aborts at the end of the run. */
  signal: AbortSignal;
  crash(): void;
  holdCollector(): () => void;
  isDead(uid: string): boolean;
  capture(): Promise<State>;
  note(text: string): void;
  /** Waits, briefly, for the current step's own writes. */
  untilActed(): Promise<unknown>;
}

export const REFUSALS = 4;
/** An operator that pauses for longer is refused no more, or its run would take many minutes. */
const LONGEST_BACK_OFF = 15 * SECOND;
/** An operator that keeps retrying against a stale cache is never quiet, so a watch is held no longer than this. */
const LONGEST_LAG = SECOND;
/** No client retries this by itself, and no operator may take it as final. */
const REFUSAL = { status: 500, message: 'Internal error occurred: failed calling webhook "fault.testing.unmoor.dev"' };

/** Injects one fault when its point comes. */
export class Injector {
  isInjected = false;
  /** The state at each refusal. */
  readonly samples: State[] = [];
  /** The longest pause, in milliseconds, that the operator has made between two tries of a refused write. */
  backOff = 0;
  readonly #fault: Fault;
  readonly #stage: InjectorContext;
  #unfinished = 0;
  #refusals = 0;
  #lastBeforeCrash: Call | undefined;
  #refusedAt: number | undefined;
  #failure: { error: unknown } | undefined;

  constructor(fault: Fault, stage: InjectorContext) {
    this.#fault = fault;
    this.#stage = stage;
  }

  /** False while the fault is still unfolding. Throws if it could not be carried out. */
  isOver(): boolean {
    if (this.#failure) throw this.#failure.error;
    return this.#unfinished === 0;
  }

  async onRequest(point: Point, call: Call): Promise<Verdict> {
    const { kind, point: wanted } = this.#fault;
    if (kind === 'refused-write' && point.key === wanted.key && point.repeat >= wanted.repeat) return this.#refuse();
    if (point.id !== wanted.id) return 'pass';
    switch (kind) {
      case 'crash-before':
        this.#inject('the operator crashes as it sends the marked call');
        this.#stage.crash();
        return 'drop-request';
      case 'crash-after':
        this.#lastBeforeCrash = call;
        return 'pass';
      case 'lost-reply':
        this.#inject('the reply to the marked call is lost');
        return 'drop-reply';
      case 'dependency-deleted':
      case 'parent-recreated':
        await this.onRest(point);
        return 'pass';
      case 'refused-write':
      case 'stale-read':
      case 'missed-event':
        return 'pass';
    }
  }

  onReply(call: Call): 'pass' | 'drop-reply' {
    if (call !== this.#lastBeforeCrash) return 'pass';
    this.#inject('the operator crashes before it hears the reply');
    this.#stage.crash();
    return 'drop-reply';
  }

  /** Later events queue behind the one that is held, and are lost with it if the watch expires. */
  async onEvent(point: Point): Promise<'pass' | 'expire'> {
    if (point.id !== this.#fault.point.id) return 'pass';
    const isMissed = this.#fault.kind === 'missed-event';
    this.#inject(`a watch falls behind at ${point.action} ${point.name}`);
    await this.#unfold(async () => {
      await this.#untilQuiet();
      this.#note(isMissed ? 'the watch expires, and those events are never seen' : 'the watch catches up');
    });
    return isMissed ? 'expire' : 'pass';
  }

  /** Gives whether the fault struck here. */
  async onRest(point: Point): Promise<boolean> {
    const { kind, target, point: wanted } = this.#fault;
    if (!target || point.id !== wanted.id) return false;
    await this.#unfold(async () => {
      await this.#stage.untilActed();
      await (kind === 'parent-recreated' ? this.#recreate(target) : this.#delete(target));
    });
    return this.isInjected;
  }

  async #refuse(): Promise<Verdict> {
    if (this.#refusals++ >= REFUSALS) return 'pass';
    if (!this.isInjected) this.#inject(`the marked call is refused, up to ${REFUSALS} times`);
    const now = performance.now();
    this.backOff = Math.max(this.backOff, now - (this.#refusedAt ?? now));
    this.#refusedAt = now;
    if (this.backOff > LONGEST_BACK_OFF) return 'pass';
    // Waiting out a back-off is not being stuck.
    this.#stage.activity.changed();
    await this.#unfold(async () => void this.samples.push(await this.#stage.capture()));
    return REFUSAL;
  }

  async #delete(target: FaultTarget): Promise<void> {
    if (await this.#stage.script.take(target)) this.#inject(`${target.kind} ${target.name} has just been deleted`);
  }

  /** The garbage collector is late, so that the new parent meets whatever the old one left to it. */
  async #recreate(target: FaultTarget): Promise<void> {
    const { script, activity, signal, isDead } = this.#stage;
    const releaseCollector = this.#stage.holdCollector();
    signal.addEventListener('abort', releaseCollector);
    const taken = await script.take(target);
    if (!taken) return releaseCollector();
    this.#inject(`${target.kind} ${target.name} has just been deleted, and the garbage collector is late`);
    const makeAgain = async (): Promise<void> => {
      await script.makeAgain(target);
      this.#note(`${target.kind} ${target.name} is created again`);
    };
    if (taken.isGone) await makeAgain();

    // The rest needs the operator, so its call must not wait.
    void this.#unfold(async () => {
      if (!taken.isGone) {
        await activity.until(({ quiet, still }) => {
          // The operator may be waiting for the garbage collector.
          if (quiet >= 3 * QUIET || still >= LONGEST_LAG) releaseCollector();
          return isDead(taken.uid);
        }, signal);
        if (signal.aborted) return;
        await makeAgain();
      }
      await this.#untilQuiet();
      releaseCollector();
      this.#note('the garbage collector catches up');
    });
  }

  #untilQuiet(): Promise<void> {
    return this.#stage.activity.until(
      ({ quiet, elapsed }) => quiet >= QUIET || elapsed >= LONGEST_LAG,
      this.#stage.signal,
    );
  }

  async #unfold(work: () => Promise<void>): Promise<void> {
    this.#unfinished++;
    try {
      await work();
    } catch (error) {
      this.#failure = { error };
    }
    this.#unfinished--;
  }

  #inject(text: string): void {
    this.isInjected = true;
    this.#note(text);
  }

  #note(text: string): void {
    if (this.#stage.signal.aborted) return;
    this.#stage.note(text);
    this.#stage.activity.changed();
  }
}
