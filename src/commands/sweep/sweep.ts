import { unchained } from '../../diagnose/diagnosis.ts';
import { toFindings } from '../../diagnose/findings.ts';
import { identifyCluster } from '../../execute/cluster.ts';
import { everything, namespaceState } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { parseSelector } from '../../graph/selector-text.ts';
import { type KubeObject, uidOf } from '../../model/object.ts';
import type { Gap } from '../../model/report.ts';
import { type Execution, type Plan, type Step, stepsOf } from '../../model/step.ts';
import { SweptObjects, WATCHED_USERS } from '../../plan/sweep/new-referrers.ts';
import { planSweep, type SweepPlan, type SweepScope } from '../../plan/sweep/plan.ts';
import { type Inspection, NotFoundError } from '../../read/inspector.ts';
import { resolveKind } from '../../read/targets.ts';
import type { Proposal } from '../agreement.ts';
import { type Change, type ChangeRequest, type ChangeResult, type Conclusion, changing } from '../change.ts';
import { diagnoseStalls } from '../findings.ts';
import type { Host } from '../host.ts';
import { checkNotBlank } from '../usage.ts';
import { COPIES_COMMAND, digestCopies, earlierCopies, stillProducing } from './copies.ts';
import { lookingMeanwhile } from './new-stakes.ts';
import { watchOwners } from './recreated-owners.ts';
import { newReferrerFindings, recheckOwners, type SweepRun, type Verification } from './verify.ts';
import { Watches } from './watches.ts';

export interface SweepRequest extends ChangeRequest {
  /** Left out: the whole cluster. */
  namespace?: string;
  selector?: string;
  /** Also re-attach the objects whose owner was re-created. */
  adopt?: boolean;
  /** A kind whose runaway copies to remove, instead of orphans. */
  duplicates?: string;
  allowGaps?: boolean;
}

interface SweepProposal extends Inspection<SweepPlan>, Proposal {
  options: SweepScope;
  gaps: Gap[];
}

interface Sweep {
  change: Change;
  request: SweepRequest;
  watches: Watches;
}

/** Deletes orphans, or runaway copies, without waiting for the garbage collector. */
export function sweep(request: SweepRequest, host: Host): Promise<ChangeResult> {
  checkNotBlank({ namespace: request.namespace });
  checkNotBlank({ selector: request.selector }, 'a label');
  checkNotBlank({ duplicates: request.duplicates }, 'a kind');
  return changing(request.duplicates ? COPIES_COMMAND : 'sweep', request, host, async (change) => {
    const watches = new Watches(change.client, request.namespace);
    const context = { change, request, watches };
    const survey = await change.agree<SweepProposal>(async (agreed) => {
      // New orphans are left to the next sweep. What has become of the agreed ones may need a new answer.
      const latest = await surveyCluster(context, agreed && subjectsOf(agreed.result));
      return agreed ? { ...latest, plan: withDropped(agreed.plan, latest.plan) } : latest;
    });
    if (!survey) return undefined;
    const swept = new SweptObjects(survey.graph, deletedBy(survey.plan), request.duplicates !== undefined);
    return conclude(context, survey, swept, await carryOut(context, survey, swept).finally(() => watches.stop()));
  });
}

async function surveyCluster({ change, request, watches }: Sweep, only?: ReadonlySet<string>): Promise<SweepProposal> {
  const { selector, adopt, allowGaps, namespace } = request;
  const isSelected = parseSelector(selector ?? '');
  const filter = (object: KubeObject): boolean => (only?.has(uidOf(object)) ?? true) && isSelected(object);
  const inspector = await change.inspect(watches.client);
  const options: SweepScope = { namespace, filter, adopt, allowGaps };
  if (request.duplicates) {
    options.duplicates = resolveKind(inspector.snapshot.kinds, request.duplicates);
    const cluster = await identifyCluster(change.client);
    options.earlierCopies = await earlierCopies(change.journal, cluster, options.duplicates);
  }
  let outcome = await inspector.ask((graph) => planSweep(graph, options));
  const { copies } = outcome.result;
  if (options.duplicates && copies.length > 0) {
    options.digests = await digestCopies(change.client, options.duplicates, copies);
    outcome = await inspector.ask((graph) => planSweep(graph, options));
  }
  if (namespace !== undefined && everything(outcome.graph, namespace).objects.length === 0) {
    const { result: state } = await inspector.ask((graph) => namespaceState(graph, namespace));
    if (state === 'absent') throw new NotFoundError(`Namespace ${namespace}`, inspector);
  }
  const { plan, swept, adopted, unadopted, warnings } = outcome.result;
  // The plan is the remedy, so the advice to run this very command is left out.
  const answered = [...adopted, ...swept].map((verdict) => ({
    ...verdict,
    advice: verdict.advice.filter(({ repair }) => !repair || repair.type === 'cap'),
  }));
  const shown = unchained([...unadopted, ...answered]);
  const written = new Set(
    stepsOf(plan).flatMap(({ action, object }) => (action === 'save' ? [] : object.metadata.uid)),
  );
  const findings = toFindings(outcome.graph, shown).map((finding) => ({
    ...finding,
    planned: finding.objects.some(({ uid }) => written.has(uid)),
  }));
  return { ...outcome, options, plan, warnings, findings, details: outcome.result.followers.map(uidOf) };
}

/** The UIDs of all that a plan is about. */
function subjectsOf({ swept, copies, adopted, unadopted }: SweepPlan): Set<string> {
  return new Set([...[...swept, ...adopted, ...unadopted].flatMap(({ objects }) => objects), ...copies].map(uidOf));
}

/** Accounts for the agreed steps of which the latest plan says nothing. */
function withDropped(agreed: Plan, latest: Plan): Plan {
  const { spared = [] } = latest;
  const known = new Set([...stepsOf(latest), ...spared].map(({ object }) => object.metadata.uid));
  const reason = 'gone since the question, or no longer to be swept';
  const dropped = stepsOf(agreed)
    .filter(({ action, object }) => action !== 'save' && !known.has(object.metadata.uid))
    .map((step) => ({ ...step, reason }));
  return { ...latest, spared: [...dropped, ...spared] };
}

async function carryOut(context: Sweep, { plan, graph }: SweepProposal, swept: SweptObjects): Promise<Execution> {
  const { change, request, watches } = context;
  const objects = deletedBy(plan);
  if (objects.length === 0) return change.run(plan, { keepGoing: true });

  const skipped = new Map<string | undefined, string>();
  const skip = (spared: KubeObject[], reason: string): void => {
    for (const { metadata } of swept.withOwners(spared)) skipped.set(metadata.uid, reason);
  };
  for (const resource of WATCHED_USERS) {
    const reason = `a ${resource.kind} began to use it, or a dependent of it, during the sweep`;
    watches.followChanges(resource, (user) => skip(swept.usedBy(user), reason));
  }
  if (!request.duplicates) {
    await watchOwners(watches, graph.kinds, objects, ({ metadata }) =>
      skipped.set(metadata.uid, 'its owner came back'),
    );
  }
  const veto = ({ action, object }: Step): string | undefined =>
    action === 'delete' ? skipped.get(object.metadata.uid) : undefined;
  const onAnswer = (spared: KubeObject[]): void =>
    skip(spared, 'it would now take a new dependent, or something protected');
  const whenStale = async (rest: Step[]): Promise<'go on'> => {
    onAnswer((await change.ask((latest) => swept.withNewStakes(latest, rest))).result);
    return 'go on';
  };
  const question = (latest: Graph): KubeObject[] =>
    swept.mayHaveNewStakes(latest, request.namespace) ? swept.withNewStakes(latest, stepsOf(plan)) : [];
  // The waves of a sweep hang together object by object, so one that is stuck need not hold up the others.
  return lookingMeanwhile(change, { question, onAnswer }, change.run(plan, { keepGoing: true, veto, whenStale }));
}

function deletedBy(plan: Plan): KubeObject[] {
  return stepsOf(plan).flatMap((step) => (step.action === 'delete' ? [step.object] : []));
}

async function conclude(
  context: Sweep,
  survey: SweepProposal,
  swept: SweptObjects,
  { results }: Execution,
): Promise<Conclusion> {
  const { change, request } = context;
  const { namespace } = request;
  const { gaps, graph, result } = survey;
  const unadopted = toFindings(graph, unchained(result.unadopted));
  if (change.stopped) {
    const unchecked = change.runName
      ? ['The owners were not checked again. If one has come back, restore this run.']
      : [];
    return { findings: unadopted, gaps, warnings: unchecked };
  }
  change.emit({ type: 'verifying' });
  const scopeArgs = namespace ? ['-n', namespace] : ['-A'];
  const run: SweepRun = { results, run: change.runName, scopeArgs };
  const hasDeleted = results.some(({ step }) => step.action === 'delete');
  const [stalls, races, late] = await Promise.all([
    diagnoseStalls(results, change),
    recheck(context, survey, run),
    hasDeleted ? change.ask((graph) => swept.missedIn(graph, namespace)) : undefined,
  ]);
  return {
    findings: [...newReferrerFindings(late?.result ?? [], run), ...races.findings, ...unadopted, ...stalls.findings],
    gaps: [...gaps, ...races.gaps, ...(late?.gaps ?? [])],
    warnings: [...races.warnings, ...result.warnings],
  };
}

/** What the owners, or the producers of the copies, did while the sweep ran. */
async function recheck(
  { change }: Sweep,
  { graph, options, result }: SweepProposal,
  run: SweepRun,
): Promise<Verification> {
  const { client, signal } = change;
  const { duplicates } = options;
  if (!duplicates) return recheckOwners(client, graph.kinds, run);
  const warnings = await Promise.all(
    result.swept.map((copies) => stillProducing(client, graph.snapshot, duplicates, copies, signal)),
  );
  return { findings: [], gaps: [], warnings: warnings.filter((warning) => warning !== undefined) };
}
