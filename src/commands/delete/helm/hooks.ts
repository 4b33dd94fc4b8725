import { toFindings } from '../../../diagnose/findings.ts';
import type { Graph } from '../../../graph/graph.ts';
import { storeOf } from '../../../impact/rules/storage.ts';
import { builtin, isKind } from '../../../model/builtins.ts';
import { type Ref, refOf } from '../../../model/ref.ts';
import type { Finding } from '../../../model/report.ts';
import type { Execution, Step, StepResult } from '../../../model/step.ts';
import { cannotRun, hookFailed } from '../../../plan/helm/failures.ts';
import { HookSteps } from '../../../plan/helm/hook-steps.ts';
import type { Hook, HookEvent } from '../../../plan/helm/hooks.ts';
import type { HelmRelease } from '../../../plan/helm/release.ts';
import { isNotRoutine } from '../../../plan/helm/uninstall.ts';
import type { Change, Conclusion } from '../../change.ts';
import { diagnoseStalls } from '../../findings.ts';

const STOPPED_AT: Record<HookEvent, string> = {
  'pre-delete': "unmoor has deleted none of the Helm release's objects.",
  'post-delete': "The Helm release's objects are gone. Its records stay, so that the hooks can be run again.",
};

/** Runs hooks as Helm does. Each is planned and gated again when its turn comes, since the one before may do anything. */
export class HookRunner {
  readonly #change: Change;
  readonly #release: HelmRelease;
  readonly #created: Ref[] = [];

  constructor(change: Change, release: HelmRelease) {
    this.#change = change;
    this.#release = release;
  }

  /** One at a time, up to the first that fails. */
  async run(hooks: readonly Hook[]): Promise<Conclusion | undefined> {
    for (const [index, hook] of hooks.entries()) {
      const execution = await this.#carryOut((steps) => steps.run(hook));
      if (!execution?.finished) return execution && this.#fail(hook, hooks.slice(0, index), execution.results);
    }
    return { finished: true };
  }

  async recordProgress(progress: Step[]): Promise<Conclusion | undefined> {
    const execution = progress.length > 0 ? await this.#carryOut(() => [progress]) : { finished: true };
    return execution && { finished: execution.finished };
  }

  /** Deletes the objects of hooks that have all succeeded, where their policy says so. */
  async tidy(hooks: readonly Hook[]): Promise<Conclusion | undefined> {
    if (!hooks.some(({ policies }) => policies.includes('hook-succeeded'))) return { finished: true };
    const execution = await this.#carryOut((steps) => steps.tidy(hooks));
    if (!execution || this.#change.stopped) return execution && { finished: false };
    return { finished: execution.finished, ...(await diagnoseStalls(execution.results, this.#change)) };
  }

  async #fail(hook: Hook, earlier: readonly Hook[], results: readonly StepResult[]): Promise<Conclusion> {
    const failure = results.find(({ outcome }) => outcome.status === 'failed');
    if (!failure || this.#change.stopped) return { finished: false };
    const { step, outcome } = failure;
    // The policy may be about to delete the Pod, and its log with it.
    const { result, graph, gaps } = await this.#change.ask((graph) =>
      hookFailed(graph, this.#release, { hook, manifest: step.object, note: outcome.note ?? '' }),
    );
    const findings = toFindings(graph, result);
    // Helm clears up only after a hook that it got as far as waiting for.
    if (step.action === 'wait') {
      await this.#carryOut(
        (steps) => [steps.remove(hook, 'hook-failed'), ...steps.tidy(earlier.toReversed())],
        findings,
      );
    } else {
      findings.push(...(await diagnoseStalls(results, this.#change)).findings);
    }
    return { finished: false, findings, gaps, warnings: [STOPPED_AT[hook.event]] };
  }

  /** Undefined: the steps were refused, or not agreed to. */
  async #carryOut(plan: (steps: HookSteps) => Step[][], findings?: Finding[]): Promise<Execution | undefined> {
    const proposal = await this.#change.agree(async () => {
      const { result, graph, gaps, inspector } = await this.#change.ask((graph) => {
        const steps = new HookSteps(graph, this.#release);
        const waves = plan(steps);
        const obstacles = steps.obstacles.flatMap((it) => cannotRun(graph, this.#release, it));
        return { waves, obstacles, scratch: this.#created.flatMap((ref) => provisionedFor(graph, ref)) };
      });
      const { waves, scratch } = result;
      const asks = waves.flat().filter(isNotRoutine);
      const refusals = toFindings(graph, result.obstacles);
      return { plan: { waves, named: new Set<string>() }, inspector, asks, scratch, gaps, findings, refusals };
    });
    const execution = proposal && (await this.#change.run(proposal.plan));
    for (const { step, outcome } of execution?.results ?? []) {
      if (step.action === 'create' && outcome.status === 'done' && isKind(step.object, builtin.claim))
        this.#created.push(refOf(step.object));
    }
    return execution;
  }
}

/** The UID of a claim's volume, unless that was there first and may hold older data. */
function provisionedFor(graph: Graph, ref: Ref): string[] {
  const claim = graph.get(ref);
  const volume = claim && storeOf(graph, claim);
  if (!claim || typeof volume !== 'object') return [];
  const { uid, creationTimestamp = '' } = volume.metadata;
  return creationTimestamp >= (claim.metadata.creationTimestamp ?? '') ? [uid] : [];
}
