import { isGrave } from '../impact/effects.ts';
import type { Ref } from '../model/ref.ts';
import type { Draft, Finding } from '../model/report.ts';
import { type Plan, type Step, stepsOf } from '../model/step.ts';
import type { Assessment } from '../plan/gate.ts';
import { consentKey, needsConsent } from '../plan/keys.ts';
import type { Inspector } from '../read/inspector.ts';

export type Remarks = Partial<Pick<Draft, 'findings' | 'gaps' | 'warnings' | 'target'>>;

export interface Proposal extends Remarks {
  plan: Plan;
  /** What the user named, for a page to be titled by. */
  asked?: Ref[];
  /** The reading of the cluster that the plan was made from. */
  inspector: Inspector;
  /** The steps that need consent now. Default: all. */
  asks?: readonly Step[];
  /** What else the report shows of those steps, such as each field that they overwrite. */
  details?: readonly string[];
  /** The UIDs of volumes that were provisioned for this very run, and so hold nobody's data. */
  scratch?: readonly string[];
  /** The planner's own reasons against carrying it out. */
  refusals?: Finding[];
}

/** What the user has seen and agreed to. A new look at the cluster may call for more, and that needs a new answer. */
export class Agreement {
  /** The latest proposal that was agreed to. */
  readonly proposal: Proposal | undefined;
  readonly #keys: ReadonlySet<string>;

  constructor(proposal?: Proposal, keys: Iterable<string> = []) {
    this.proposal = proposal;
    this.#keys = new Set(keys);
  }

  /** Once the work has begun, details may differ: our own writes change them, and cleanups make objects of their own. */
  covers(proposal: Proposal, assessment: Assessment, hasBegun: boolean): boolean {
    const { plan, asks = stepsOf(plan), scratch = [] } = proposal;
    const effects = assessment.effects.filter(({ cause }) => !scratch.includes(cause));
    const keys = [...keysOf(asks, { ...assessment, effects }), ...(hasBegun ? [] : detailsOf(proposal, assessment))];
    return keys.every((key) => this.#keys.has(key));
  }

  with(proposal: Proposal, assessment: Assessment): Agreement {
    const keys = [...keysOf(stepsOf(proposal.plan), assessment), ...detailsOf(proposal, assessment)];
    return new Agreement(proposal, [...this.#keys, ...keys]);
  }
}

function keysOf(steps: readonly Step[], { effects, cascade }: Assessment): string[] {
  return [
    ...steps.filter(needsConsent).map(consentKey),
    ...effects.filter((it) => isGrave(cascade, it)).map(({ effect, cause }) => `${effect} ${cause}`),
  ];
}

function detailsOf({ details = [] }: Proposal, { effects }: Assessment): string[] {
  return [...details, ...effects.flatMap(({ effect, cause, restorable }) => (restorable ? [] : `${effect} ${cause}`))];
}
