import pLimit from 'p-limit';
import { addressOf } from '../../execute/context.ts';
import { readEach } from '../../execute/read-each.ts';
import { terminatingContainerOf } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { inParallel } from '../../kube/parallel.ts';
import { pause } from '../../kube/pause.ts';
import type { Rejection } from '../../model/rejection.ts';
import type { Gap } from '../../model/report.ts';
import { type ApplyDecision, type ApplyItem, type ApplySettings, decide } from '../../plan/apply/decision.ts';
import {
  isDefinition,
  missingFromSet,
  pendingDefinitions,
  recheckPeriodFor,
  underNewSchema,
} from '../../plan/apply/deferral.ts';
import { checkOwners } from '../../plan/apply/owners.ts';
import { culpritOf } from '../../plan/apply/refusals.ts';
import { typesDefinedBy } from '../../plan/apply/targets.ts';
import type { Inspector } from '../../read/inspector.ts';
import type { Change } from '../change.ts';
import { checkObject } from './check.ts';
import type { SetCheck, Sighting } from './object-check.ts';

/** From this many objects on, they are read by list. */
const WORTH_LISTING = 20;
const RECHECK_PAUSE = 200;

/** Decides on the objects of a set, by reads and dry runs alone. */
export class Preflight implements SetCheck {
  readonly change: Change;
  readonly set: readonly ApplyItem[];
  readonly settings: ApplySettings;
  readonly warnings = new Set<string>();
  /** What we needed to know about an object's fate, and could not read. */
  readonly gaps: Gap[] = [];
  inspector: Inspector;
  readonly shared = new Map<string, Promise<Rejection | undefined> | undefined>();
  readonly comingTypes: ReadonlySet<string>;
  readonly #inTurn = pLimit(1);

  constructor(change: Change, inspector: Inspector, set: readonly ApplyItem[], settings: ApplySettings) {
    this.change = change;
    this.inspector = inspector;
    this.set = set;
    this.settings = settings;
    this.comingTypes = typesDefinedBy(set);
  }

  /** After a wait or a write, earlier answers no longer hold. Which kinds are served is not asked again. */
  async forget(): Promise<void> {
    const { discovery } = this.inspector.snapshot.kinds;
    this.inspector = await this.change.inspect({ ...this.change.client, discover: async () => discovery });
    this.shared.clear();
  }

  /** Questions take turns, so that a read is made once however many objects need it. */
  async ask<T>(question: (graph: Graph) => T, { mustKnow = false } = {}): Promise<T> {
    const { result, gaps } = await this.#inTurn(() => this.inspector.ask(question));
    if (mustKnow) this.gaps.push(...gaps);
    return result;
  }

  /** What needs another item to be written first is deferred. */
  async check(items: readonly ApplyItem[]): Promise<void> {
    await this.forget();
    let done = 0;
    const decideAll = (some: ApplyItem[], judge: (item: ApplyItem) => Promise<ApplyDecision>): Promise<void> =>
      inParallel(some, this.change.pacer.workers, async (item) => {
        decide(item, await judge(item));
        this.change.emit({ type: 'checking', done: ++done, total: items.length });
      });
    await decideAll(items.filter(isDefinition), (item) => checkObject(item, this));

    const needsOf = pendingDefinitions(this.set);
    const hasHome = (item: ApplyItem): boolean => needsOf(item).every(({ decision }) => decision.action !== 'apply');
    const others = items.filter((item) => !isDefinition(item));
    const sightings = await this.#readAhead(others.filter(hasHome));
    await decideAll(others, async (item) =>
      hasHome(item)
        ? underNewSchema(await checkObject(item, this, sightings.get(item)), needsOf(item))
        : { action: 'defer', needs: needsOf(item) },
    );
    for (const item of items) {
      const { decision } = item;
      const needs = missingFromSet(item, this.set);
      if (needs.length > 0) decide(item, { action: 'defer', needs });
      else if (decision.action === 'refuse')
        decision.findings[0].culprit ??= await this.ask((graph) => culpritOf(graph, decision.rejection));
    }
  }

  /** The same, just after what the items needed was written. */
  async checkAgain(items: readonly ApplyItem[]): Promise<void> {
    const { timeout, signal } = this.change;
    const hadNewSchema = new Set(items.filter(({ decision }) => decision.action === 'defer' && decision.forecast));
    const started = performance.now();
    for (let open = items; open.length > 0; ) {
      const waited = performance.now() - started;
      await this.check(open);
      open = open.filter((item) => waited < Math.min(recheckPeriodFor(item.decision, hadNewSchema.has(item)), timeout));
      if (open.length > 0) await pause(RECHECK_PAUSE, signal);
    }
  }

  /** Reads many objects, and their owners and containers, in few requests. What cannot be read is left out. */
  async #readAhead(items: readonly ApplyItem[]): Promise<Map<ApplyItem, Sighting>> {
    const sightings = new Map<ApplyItem, Sighting>();
    if (items.length < WORTH_LISTING) return sightings;
    const wanted = items.flatMap((item) =>
      item.resource ? { ...addressOf({ resource: item.resource, object: item.manifest }), item } : [],
    );
    await readEach(this.change.client, wanted, {
      metadataOnly: false,
      found: ({ item }, live) => sightings.set(item, live ?? 'absent'),
    });
    await this.ask((graph) => {
      for (const [{ manifest }, live] of sightings) {
        terminatingContainerOf(graph, manifest);
        checkOwners(graph, manifest, live === 'absent' ? undefined : live);
      }
    });
    return sightings;
  }
}
