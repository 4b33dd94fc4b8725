import type { Executor } from '../execute/executor.ts';
import { repair } from '../execute/repair/repair.ts';
import type { Conductor, Ending } from '../execute/repair/session.ts';
import { loadCatalogue } from '../input/rules.ts';
import { openJournal } from '../journal/journal.ts';
import type { KubeClient } from '../kube/api.ts';
import { stepsOf } from '../model/step.ts';
import { consentKey, needsConsent } from '../plan/repair/keys.ts';
import { summarizePlan } from '../plan/summary.ts';
import { Inspector } from '../read/inspector.ts';
import {
  DEFAULT_TIMEOUT,
  type ExecuteOptions,
  journalled,
  type Plan,
  type PlanOptions,
  type Result,
  reportOf,
} from './plan.ts';
import { connectionArgsOf, oneTarget } from './target.ts';

export interface FixOptions extends PlanOptions {
  /** Also release finalizers whose controller is proven gone, unless data is at stake. */
  force?: boolean;
  /** Also release these finalizers in the target's chain. */
  finalizers?: string[];
}

type Proposal = Parameters<Conductor['propose']>[0];

const NEW_STEPS = 'A new diagnosis calls for steps that were not in the plan. Plan again.';

/** Plans the least damaging repair of a target written `TYPE/NAME`. Executing it makes no change that the plan did not show. */
export async function planFix(client: KubeClient, target: string, options: FixOptions = {}): Promise<Plan> {
  const {
    namespace = client.destination.namespace,
    rules = [],
    env = process.env,
    force = false,
    finalizers = [],
  } = options;
  const connectionArgs = connectionArgsOf(client);
  const catalogue = await loadCatalogue(rules);
  const inspect = (): Promise<Inspector> => Inspector.live(client, { catalogue });
  const { ref } = oneTarget((await inspect()).snapshot.kinds, target, namespace);
  const conduct = (
    agrees: (proposal: Proposal) => boolean,
    limits: ExecuteOptions,
    executor?: Executor,
  ): Promise<Ending | undefined> => {
    const change: Conductor = {
      client,
      journal: openJournal(env),
      signal: limits.signal,
      get stopped(): Error | undefined {
        return executor?.stopped;
      },
      propose: async (proposal) => agrees(proposal),
      run: async (plan, runOptions) =>
        executor?.run(plan, runOptions) ?? { results: [], finished: stepsOf(plan).length === 0 },
      executor: async () => executor ?? Promise.reject(new Error('a plan was about to run while it was being made')),
    };
    // Planning must not wait for a deletion that is merely slow.
    const timeout = executor ? (limits.timeout ?? DEFAULT_TIMEOUT) : 0;
    return repair({ change, inspect, timeout, connectionArgs, showing: (_, work) => work(() => {}) }, ref, {
      force,
      finalizers,
    });
  };

  const proposals: Proposal[] = [];
  const decline = (proposal: Proposal): boolean => {
    proposals.push(proposal);
    return false;
  };
  const ending = await conduct(decline, {});
  const [shown] = proposals;
  const agreed = new Set(shown && stepsOf(shown.plan).map(consentKey));
  const isAgreed = ({ plan }: Proposal): boolean =>
    stepsOf(plan).every((step) => !needsConsent(step) || agreed.has(consentKey(step)));
  const execute = (limits: ExecuteOptions = {}): Promise<Result> =>
    journalled(
      client,
      'fix',
      { ...limits, env },
      async (executor) => (await conduct(isAgreed, limits, executor)) ?? { finished: false, warnings: [NEW_STEPS] },
    );
  return { report: reportOf(shown ?? ending ?? {}, shown ? summarizePlan(shown.plan) : []), execute };
}
