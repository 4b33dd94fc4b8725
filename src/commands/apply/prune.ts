import { gapAt } from '../../execute/read-each.ts';
import type { Graph } from '../../graph/graph.ts';
import { isRefusal } from '../../kube/errors.ts';
import { uniqueBy } from '../../model/collections.ts';
import { identityOnly, type KubeObject, uidOf } from '../../model/object.ts';
import type { Gap, StepReport } from '../../model/report.ts';
import { stepsOf } from '../../model/step.ts';
import {
  dataLostTo,
  listsToPrune,
  neededBySet,
  outsideSet,
  type PrunedList,
  wasApplied,
} from '../../plan/apply/prune.ts';
import type { TeardownRequest } from '../../plan/teardown/teardown.ts';
import type { Proposal } from '../agreement.ts';
import type { Conclusion } from '../change.ts';
import { type TeardownTerms, termsOf } from '../delete/asked.ts';
import { TeardownRunner } from '../delete/runner.ts';
import { type Round, roundOf, survey } from '../delete/survey.ts';
import { findingsOf } from '../findings.ts';
import type { Preflight } from './preflight.ts';

export interface PruneChoices extends TeardownTerms {
  selector?: string;
  /** `GROUP/VERSION/KIND` of each kind to prune. Default: kubectl's list. */
  pruneAllowlist?: string[];
  namespace?: string;
  allowDataLoss?: boolean;
}

const NOT_LISTED = 'Kinds that could not be listed were not pruned. --prune-allowlist says which kinds to look at.';
const WITHOUT_PRUNE = { summary: 'Or, if the new manifests end this need, apply once without --prune first.' };

/** Tears down what was applied before and has left the set. It is agreed to with the set, and runs after it. */
export class Pruner {
  readonly #preflight: Preflight;
  readonly #choices: PruneChoices;
  readonly #lists: PrunedList[];
  /** The UIDs of all that the teardown's steps are about. */
  readonly #touched = new Set<string | undefined>();
  #shown = new Set<string>();
  #unread: Gap[] = [];

  constructor(preflight: Preflight, choices: PruneChoices) {
    this.#preflight = preflight;
    this.#choices = choices;
    this.#lists = listsToPrune(preflight.inspector.snapshot.kinds, preflight.set, choices);
  }

  /** The plan for the set, followed by the teardown, so that a refusal of either stops both. */
  async after(apply: Proposal): Promise<Proposal> {
    if (apply.refusals?.length) return apply;
    const targets = await this.#select();
    this.#shown = new Set(targets.map(uidOf));
    if (targets.length === 0) return { ...apply, gaps: this.#unread };
    const { plan, gaps = [], warnings, refusals = [] } = await this.#plan(targets);
    return {
      ...apply,
      plan: { ...plan, waves: [...apply.plan.waves, ...plan.waves] },
      asks: [...(apply.asks ?? []), ...stepsOf(plan)],
      gaps: [...this.#unread, ...gaps],
      warnings,
      refusals: refusals.map((it) =>
        it.cause === 'would-strand' ? { ...it, remedies: [...it.remedies, WITHOUT_PRUNE] } : it,
      ),
    };
  }

  /** What another apply has made in the meantime was never shown, and so stays. */
  async finish(applied: Conclusion): Promise<Conclusion | undefined> {
    const { change } = this.#preflight;
    const look = async (): Promise<Round> =>
      this.#plan((await this.#select()).filter((object) => this.#shown.has(uidOf(object))));
    let pruned: Conclusion | undefined = { finished: true };
    if (this.#shown.size > 0) {
      const first = await change.agree(look);
      const runner = first && new TeardownRunner(change, first);
      pruned = await runner?.conclude(await runner.finish());
    }
    const gaps = [...this.#unread, ...(pruned?.gaps ?? [])];
    const isWhole = this.#unread.length === 0;
    const warnings = [...(pruned?.warnings ?? []), ...(isWhole ? [] : [NOT_LISTED])];
    return pruned && { ...pruned, gaps, warnings, verified: applied.verified && isWhole };
  }

  /** Its own among the executor's steps, in the waves that follow `earlier`. */
  stepsAmong(steps: readonly StepReport[], earlier: readonly StepReport[]): StepReport[] {
    const own = steps.filter(({ object }) => this.#touched.has(object.uid));
    const waves = [...new Set(own.flatMap(({ wave }) => wave ?? []))];
    const before = earlier.reduce((last, { wave = 0 }) => Math.max(last, wave), 0);
    return own.map((step) => ({ ...step, wave: step.wave && before + waves.indexOf(step.wave) + 1 }));
  }

  async #select(): Promise<KubeObject[]> {
    const { change, set, settings } = this.#preflight;
    const unread: Gap[] = [];
    const read = async (list: PrunedList): Promise<KubeObject[]> => {
      // Whole objects, because a read of metadata drops the annotation.
      const options = { namespace: list.namespace, labelSelector: this.#choices.selector };
      try {
        return (await change.client.list(list.resource, options)).items;
      } catch (error) {
        if (!isRefusal(error)) throw error;
        unread.push(gapAt(list, error));
        return [];
      }
    };
    const listed = (await Promise.all(this.#lists.map(read))).flat();
    this.#unread = unread;
    const applied = listed.filter((object) => wasApplied(object, settings.fieldManager));
    // The planner reads each target for itself, without its Secret values.
    return uniqueBy(outsideSet(applied, set), uidOf).map(identityOnly);
  }

  async #plan(selected: readonly KubeObject[]): Promise<Round> {
    const { change, set } = this.#preflight;
    const needed = neededBySet(set, selected);
    const request: TeardownRequest = {
      ...termsOf(this.#choices),
      targets: selected,
      named: new Set(selected.map(uidOf)),
      kept: () => needed,
    };
    const surveyed = await survey(change, () => request);
    const round = await roundOf(surveyed, { request, notes: surveyed.result.warnings });
    const steps = stepsOf(round.plan);
    const { objects, spared } = surveyed.result.scope;
    for (const object of [...selected, ...objects, ...outsideSet(spared, set)]) this.#touched.add(uidOf(object));
    const judge = (graph: Graph): ReturnType<typeof dataLostTo> =>
      this.#choices.allowDataLoss ? [] : dataLostTo(graph, steps);
    const losses = await findingsOf(round.inspector, (await round.inspector.ask(judge)).result);
    return { ...round, warnings: round.notes, refusals: [...(round.refusals ?? []), ...losses] };
  }
}
