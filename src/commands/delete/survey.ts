import { dismissed } from '../../diagnose/relevance.ts';
import type { Graph } from '../../graph/graph.ts';
import { surroundingsOf } from '../../graph/surroundings.ts';
import { pause } from '../../kube/pause.ts';
import { builtin } from '../../model/builtins.ts';
import { UnmoorError } from '../../model/errors.ts';
import { uidOf } from '../../model/object.ts';
import { refOf } from '../../model/ref.ts';
import { isConversionFailure } from '../../model/rejection.ts';
import { type Step, stepsOf } from '../../model/step.ts';
import { undiscovered } from '../../plan/teardown/refusals.ts';
import { foreseenWaves } from '../../plan/teardown/release-if-gone.ts';
import { planTeardown, type Teardown, type TeardownRequest } from '../../plan/teardown/teardown.ts';
import type { Inspection } from '../../read/inspector.ts';
import type { Proposal } from '../agreement.ts';
import type { Change } from '../change.ts';
import { findingsOf } from '../findings.ts';

export type Survey = Inspection<Teardown>;

const ATTEMPTS = 5;
const FIRST_PAUSE = 300;

/** Plans against a fresh reading of the cluster. */
export async function survey(change: Change, request: (graph: Graph) => TeardownRequest): Promise<Survey> {
  for (let attempt = 1; ; attempt++) {
    const inspector = await change.inspect(change.client, change.lists);
    // These lists answer at once what the rules would ask for in turn.
    await inspector.ask((graph) => [
      surroundingsOf(graph, request(graph).targets),
      ...[builtin.role, builtin.roleBinding].map((resource) => graph.list(resource, { whole: true })),
    ]);
    const outcome = await inspector.ask((graph) => planTeardown(graph, request(graph)));
    if (outcome.graph.wanted.size === 0 && (attempt === ATTEMPTS || !mayClearUp(outcome, attempt)))
      return weighed(outcome);
    if (attempt === ATTEMPTS) throw new UnmoorError('unsettled', 'the cluster kept changing while it was being read');
    await pause(FIRST_PAUSE * 2 ** (attempt - 1), change.signal);
  }
}

/** Unless a gap stops the teardown, or would but for --allow-gaps, no missing right bears on it. */
function weighed(surveyed: Survey): Survey {
  return surveyed.result.refusals.length > 0 || surveyed.result.mayHideLoss
    ? surveyed
    : { ...surveyed, gaps: surveyed.gaps.map(dismissed) };
}

/** A server that stumbles for a few seconds must not get a teardown refused, least of all one that is half done. */
function mayClearUp({ graph, result }: Survey, attempt: number): boolean {
  const statuses = [...graph.failures].flatMap(({ read, failure }) =>
    read.op === 'list' && failure && !isConversionFailure(failure.message) ? failure.status : [],
  );
  // Discovery goes on naming a kind for a moment after its CRD has gone.
  if (result.refusals.length === 0) return attempt < 3 && statuses.includes(404);
  const isPassing = (status: number): boolean => [0, 404, 429].includes(status) || status >= 500;
  return statuses.some(isPassing) || undiscovered(graph, result.scope).length > 0;
}

/** One plan for all that is left of a teardown, and what the next one is made from. */
export interface Round extends Proposal {
  survey: Survey;
  request: TeardownRequest;
  /** The warnings that still hold at the end. */
  notes: string[];
}

export async function roundOf(surveyed: Survey, { request, notes }: Pick<Round, 'request' | 'notes'>): Promise<Round> {
  const { result, gaps, inspector } = surveyed;
  const plan = { waves: foreseenWaves(result.waves, result.releases), spared: result.spared, named: result.named };
  const refusals = await findingsOf(inspector, result.refusals);
  return { plan, inspector, gaps, refusals, asked: request.targets.map(refOf), survey: surveyed, request, notes };
}

/** The same targets, by UID. What has appeared among them since was agreed to with them. */
export async function nextRound(change: Change, { survey: last, request: earlier, notes }: Round): Promise<Round> {
  const { targets, scope } = last.result;
  const { remembered = [], agreed = new Set(scope.members.keys()) } = earlier;
  // Each member is remembered as it was first seen, before anything was detached from it.
  const known = new Set(earlier.agreed ? remembered.map(uidOf) : []);
  const seen = [...scope.members].flatMap(([uid, { object }]) => (known.has(uid) ? [] : object));
  // What would be stranded from now on was not in the plan that was agreed to, and so is never taken in.
  const outside = earlier.outside === 'abandon' ? 'abandon' : 'refuse';
  const request: TeardownRequest = { ...earlier, targets, outside, agreed, remembered: [...remembered, ...seen] };
  const round = await roundOf(await survey(change, () => request), { request, notes });
  // Except for a release, which skips a cleanup, and for a bystander that has been made a dependent.
  const { members } = round.survey.result.scope;
  const wasBystander = ({ object: { metadata } }: Step): boolean => {
    const { uid = '' } = metadata;
    return (
      members.get(uid)?.role === 'child' && !scope.members.has(uid) && Boolean(last.graph.snapshot.entryWithUid(uid))
    );
  };
  return { ...round, asks: [...round.survey.result.releases.ready, ...stepsOf(round.plan).filter(wasBystander)] };
}
