import { stringAt } from '../../model/fields.ts';
import type { Call } from '../proxy/call.ts';
import type { ObjectEvent, ProxyHooks, Verdict } from '../proxy/proxy.ts';
import type { ActivityMonitor } from './activity.ts';
import { type Moment, type Point, pointNamer } from './faults.ts';
import type { Injector } from './injector.ts';
import type { HeldLeases } from './leases.ts';
import { isChatter, type RunObjects } from './run-objects.ts';
import { type Mask, type Named, withoutRunId } from './state.ts';
import { actionOf, type TraceEntry } from './trace.ts';

export interface RecorderOptions {
  runId: string;
  runObjects: RunObjects;
  activity: ActivityMonitor;
  leases: HeldLeases;
  /** Only in a run with a fault. */
  faulty?: { injector: Injector; mask: Mask; pointId: string };
}

/** Listens to one run's traffic: it records each moment, offers it to the fault, and hides the other runs. */
export class TrafficRecorder {
  readonly moments: Moment[] = [];
  readonly trace: TraceEntry[] = [];
  /** The names that this run took, and that another could take too. */
  readonly claims = new Set<string>();
  hasWritten = false;
  readonly #options: RecorderOptions;
  readonly #pointOf: (moment: Moment) => Point;
  #step = '';

  constructor(options: RecorderOptions) {
    this.#options = options;
    this.#pointOf = pointNamer(options.faulty?.mask ?? ((named) => named));
  }

  hooks(): ProxyHooks {
    const { runObjects, runId } = this.#options;
    return {
      onRequest: (call) => (isRelevant(call) ? this.#onRequest(call) : 'pass'),
      onReply: (call, reply) => (isRelevant(call) ? this.#onReply(call, reply) : this.#onChatter(call, reply)),
      onEvent: (call, event) => (isRelevant(call) ? this.#onEvent(call, event) : 'pass'),
      hides: ({ resource = '' }, { metadata }) => (runObjects.runOf(resource, metadata) ?? runId) !== runId,
    };
  }

  beginStep(step: string): void {
    this.#step = step;
    this.trace.push({ step });
  }

  /** The point at which the current step has settled. */
  rest(): Point {
    return this.#record('rest', '', { name: '' });
  }

  async beforeWrite(resource: string, name: Partial<Named>): Promise<void> {
    const claim = await this.#options.runObjects.noteWrite(this.#options.runId, resource, name);
    if (claim) this.claims.add(claim);
  }

  async #onRequest(call: RelevantCall): Promise<Verdict> {
    const { activity, faulty } = this.#options;
    activity.called(call);
    if (call.verb === 'watch') return 'pass';
    const point = this.#record(call.writes ? 'write' : 'read', actionOf(call), { ...call, name: call.name ?? '*' });
    this.trace.push({ call, isChosen: point.id === faulty?.pointId });
    if (call.writes) await this.beforeWrite(call.resource, call);
    return faulty?.injector.onRequest(point, call) ?? 'pass';
  }

  #onReply(call: RelevantCall, reply: unknown): 'pass' | 'drop-reply' {
    const { runObjects, runId, faulty } = this.#options;
    if (call.writes && call.status && call.status < 300) this.hasWritten = true;
    // Only the reply tells a generated name, or one that was sent as protobuf.
    if (call.verb === 'create' && call.writes && call.status === 201 && !call.name) {
      call.name = stringAt(reply, 'metadata.name') ?? '';
      const name = { namespace: call.namespace, name: call.name };
      if (runObjects.runOf(call.resource, name) !== runId)
        this.claims.add(runObjects.claim(runId, call.resource, name));
    }
    return faulty?.injector.onReply(call) ?? 'pass';
  }

  /** Runs that elect a leader through one Lease cannot overlap. */
  #onChatter({ writes }: Call, reply: unknown): void {
    const claim = writes && this.#options.leases.note(reply);
    if (claim) this.claims.add(claim);
  }

  async #onEvent({ resource }: RelevantCall, { type, object }: ObjectEvent): Promise<'pass' | 'expire'> {
    const point = this.#record('event', `${type} ${resource}`, object.metadata);
    return this.#options.faulty?.injector.onEvent(point) ?? 'pass';
  }

  #record(on: Moment['on'], action: string, { namespace, name }: Named): Point {
    const { runId } = this.#options;
    const named = { namespace: namespace && withoutRunId(namespace, runId), name: withoutRunId(name, runId) };
    const moment = { step: this.#step, on, action, ...named };
    this.moments.push(moment);
    return this.#pointOf(moment);
  }
}

type RelevantCall = Call & { resource: string };

function isRelevant(call: Call): call is RelevantCall {
  return call.resource !== undefined && !isChatter(call.resource);
}
