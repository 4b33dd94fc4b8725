import type { ChangeRequest, ChangeResult } from '../commands/change.ts';
import type { KubeClient } from '../commands/connect.ts';
import type { Host } from '../commands/host.ts';
import type { Limits } from '../commands/limits.ts';
import type { Report } from '../model/report.ts';
import { requestFor } from './client.ts';

export interface ExecuteOptions extends Limits, Pick<Host, 'signal' | 'onEvent'> {}

export interface Result extends Report {
  /** The end state was read back from the server. Otherwise `findings`, `steps` and `warnings` say why not. */
  finished: boolean;
}

export interface Plan {
  /** The impact and the steps, to show to whoever decides. A refusal has findings and no steps. */
  report: Report;
  /** Journals, acts and verifies, against the cluster as it is by then. It stops if that calls for more than `report` showed. */
  execute(options?: ExecuteOptions): Promise<Result>;
}

export interface PlanOptions extends Pick<ChangeRequest, 'rules' | 'allowDataLoss' | 'retainVolumes'> {
  /** Where XDG_STATE_HOME and HOME are read, to place the journal. Default: `process.env`. */
  env?: Record<string, string | undefined>;
}

/** A command's request, without what the library fills in. */
export type OptionsOf<Request, Given extends keyof Request = never> = PlanOptions &
  Omit<Request, keyof ChangeRequest | Given>;

const NEW_STEPS = 'The cluster now calls for steps that were not in the plan. Plan again.';

/** Runs a command up to its question. To execute the plan is to run it again, with that question answered. */
export async function planOf<Options extends PlanOptions>(
  command: (request: Options & ChangeRequest, host: Host) => Promise<ChangeResult>,
  client: KubeClient,
  options: Options,
): Promise<Plan> {
  const request = {
    ...options,
    env: options.env ?? process.env,
    ...requestFor(client),
  };
  const confirm = async (): Promise<boolean> => false;
  // Planning must not wait for a deletion that is merely slow.
  const { report, agreement } = await command({ ...request, timeout: 0 }, { confirm });
  return {
    report,
    async execute({ signal, onEvent, ...limits } = {}): Promise<Result> {
      const result = await command({ ...request, ...limits, agreement }, { confirm, signal, onEvent });
      const warnings = [...(result.outcome === 'planned' ? [NEW_STEPS] : []), ...(result.report.warnings ?? [])];
      return { ...result.report, warnings, finished: result.outcome === 'done' };
    },
  };
}
