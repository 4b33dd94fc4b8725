import type { Verdict } from '../diagnose/diagnosis.ts';
import { toFindings } from '../diagnose/findings.ts';
import { identifyCluster } from '../execute/cluster.ts';
import type { Execution } from '../execute/executor.ts';
import { diagnoseStalls } from '../execute/stall.ts';
import { type Aftermath, lateUseFindings, recheckOwners, type SweepRun } from '../execute/sweep/aftermath.ts';
import { watchOwners } from '../execute/sweep/comebacks.ts';
import { COPIES_COMMAND, digestCopies, earlierCopies, stillProducing } from '../execute/sweep/copies.ts';
import { Lookout } from '../execute/sweep/lookout.ts';
import { everything, namespaceState } from '../graph/contents.ts';
import { parseSelector } from '../graph/selector-text.ts';
import { loadCatalogue } from '../input/rules.ts';
import { uniqueBy } from '../model/collections.ts';
import type { KubeObject } from '../model/object.ts';
import type { Finding } from '../model/report.ts';
import { type Plan, type Step, stepsOf } from '../model/step.ts';
import { Doomed, WATCHED_USERS } from '../plan/sweep/latecomers.ts';
import { planSweep, type SweepOptions, type SweepPlan } from '../plan/sweep/plan.ts';
import { Inspector, type Outcome } from '../read/inspector.ts';
import { NotFoundError } from '../read/investigate.ts';
import { resolveKind } from '../read/targets.ts';
import { runChange } from './change.ts';
import type { Change, Conclusion } from './change-flow.ts';
import type { Cli } from './command.ts';
import type { SweepFlags } from './commands/sweep.ts';
import { willAsk } from './confirm.ts';
import { connectionArgs } from './flags.ts';
import { withProgress } from './progress.ts';
import type { Terminal } from './terminal.ts';

type Survey = Outcome<SweepPlan> & { options: SweepOptions };

interface Sweep {
  change: Change;
  flags: SweepFlags;
  terminal: Terminal;
  lookout: Lookout;
  inspect(onProgress?: (objects: number) => void): Promise<Inspector>;
}

export async function sweep(cli: Cli, flags: SweepFlags): Promise<void> {
  const { terminal } = cli;
  const catalogue = await loadCatalogue(flags.rules ?? [], terminal.stdin);
  await runChange(cli, flags.duplicates ? COPIES_COMMAND : 'sweep', flags, async (change) => {
    const lookout = new Lookout(change.client, flags.namespace);
    const inspect: Sweep['inspect'] = (onProgress) =>
      Inspector.live(lookout.client, { catalogue, onProgress, signal: change.signal });
    const context = { change, flags, terminal, lookout, inspect };
    const survey = await surveyCluster(context);
    const { plan, swept, staleOwners, warnings } = survey.result;
    // The plan is the remedy, so the advice to run this very command is left out.
    const answered = [...(flags.adopt ? staleOwners : []), ...swept].map((verdict) => ({
      ...verdict,
      advice: verdict.advice.filter(({ repair }) => !repair || repair.type === 'cap'),
    }));
    const findings = findingsOf(survey, [...(flags.adopt ? [] : staleOwners), ...answered], flags);
    if (!(await change.propose({ plan, findings, gaps: survey.gaps, warnings }))) return undefined;
    const doomed = new Doomed(survey.graph, deletedBy(plan), flags.duplicates !== undefined);
    return conclude(context, survey, doomed, await carryOut(context, survey, doomed).finally(() => lookout.stop()));
  });
}

function surveyCluster({ change, flags, terminal, inspect }: Sweep): Promise<Survey> {
  const { selector, adopt, allowGaps, namespace } = flags;
  const filter = selector === undefined ? undefined : parseSelector(selector);
  const label = 'Reading the cluster';
  return withProgress(terminal, label, async (progress) => {
    const inspector = await inspect((done) => progress.update({ label, done }));
    const options: SweepOptions = { namespace, filter, adopt, allowGaps };
    if (flags.duplicates) {
      options.duplicates = resolveKind(inspector.snapshot.kinds, flags.duplicates);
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
    return { ...outcome, options };
  });
}

async function carryOut(context: Sweep, { result: { plan }, graph }: Survey, doomed: Doomed): Promise<Execution> {
  const { change, flags, terminal, lookout } = context;
  const objects = deletedBy(plan);
  if (objects.length === 0) return change.run(plan, { keepGoing: true });

  const reprieves = new Map<string | undefined, string>();
  const reprieve = (spared: KubeObject[], reason: string): void => {
    for (const { metadata } of doomed.withOwners(spared)) reprieves.set(metadata.uid, reason);
  };
  // A person may have taken minutes to answer, and something may have begun to use an orphan meanwhile.
  if (willAsk(flags, terminal)) {
    const still = new Set(deletedBy((await surveyCluster(context)).result.plan).map(({ metadata }) => metadata.uid));
    const dropped = objects.filter(({ metadata }) => !still.has(metadata.uid));
    for (const { metadata } of dropped) reprieves.set(metadata.uid, 'no longer to be swept after the question');
  }
  for (const resource of WATCHED_USERS) {
    const reason = `a ${resource.kind} began to use it, or a dependent of it, during the sweep`;
    lookout.followChanges(resource, (user) => reprieve(doomed.usedBy(user), reason));
  }
  if (!flags.duplicates) {
    await watchOwners(lookout, graph.kinds, objects, ({ metadata }) =>
      reprieves.set(metadata.uid, 'its owner came back'),
    );
  }
  const veto = ({ action, object }: Step): string | undefined =>
    action === 'delete' ? reprieves.get(object.metadata.uid) : undefined;
  // The waves of a sweep hang together object by object, so one that is stuck need not hold up the others.
  return change.run(plan, { keepGoing: true, veto });
}

function deletedBy(plan: Plan): KubeObject[] {
  return stepsOf(plan).flatMap((step) => (step.action === 'delete' ? [step.object] : []));
}

async function conclude(context: Sweep, survey: Survey, doomed: Doomed, { results }: Execution): Promise<Conclusion> {
  const { change, flags, terminal, inspect } = context;
  const { gaps, result } = survey;
  const unadopted = findingsOf(survey, flags.adopt ? [] : result.staleOwners, flags);
  if (change.stopped) {
    const unchecked = change.runName
      ? ['The owners were not checked again. If one has come back, restore this run.']
      : [];
    return { findings: unadopted, gaps, warnings: unchecked };
  }
  return withProgress(terminal, 'Checking the result', async () => {
    const { namespace } = flags;
    const scopeArgs = namespace ? ['-n', namespace] : ['-A'];
    const run: SweepRun = { results, run: change.runName, scopeArgs, connectionArgs: connectionArgs(flags) };
    const hasDeleted = results.some(({ step }) => step.action === 'delete');
    const [stalls, races, late] = await Promise.all([
      diagnoseStalls(results, inspect, run),
      recheck(context, survey, run),
      hasDeleted ? inspect().then((it) => it.ask((graph) => doomed.missedIn(graph, namespace))) : undefined,
    ]);
    const allGaps = [...gaps, ...races.gaps, ...(late?.gaps ?? [])];
    return {
      findings: [...lateUseFindings(late?.result ?? [], run), ...races.findings, ...unadopted, ...stalls.findings],
      gaps: uniqueBy(allGaps, (gap) => `${gap.resource} ${gap.namespace}`),
      warnings: [...races.warnings, ...result.warnings],
    };
  });
}

/** What the owners, or the producers of the copies, did while the sweep ran. */
async function recheck({ change }: Sweep, { graph, options, result }: Survey, run: SweepRun): Promise<Aftermath> {
  const { client, signal = new AbortController().signal } = change;
  const { duplicates } = options;
  if (!duplicates) return recheckOwners(client, graph.kinds, run);
  const warnings = await Promise.all(
    result.swept.map((copies) => stillProducing(client, graph.snapshot, duplicates, copies, signal)),
  );
  return { findings: [], gaps: [], warnings: warnings.filter((warning) => warning !== undefined) };
}

function findingsOf({ graph }: Survey, verdicts: Verdict[], flags: SweepFlags): Finding[] {
  const diagnoses = verdicts.map((verdict) => ({ ...verdict, chain: [] }));
  return toFindings(graph, diagnoses, connectionArgs(flags));
}
