import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { youngOperations } from '../../diagnose/helm/scan-warnings.ts';
import { weighGaps } from '../../diagnose/relevance.ts';
import { everything } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { pause } from '../../kube/pause.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { isProblem } from '../../model/causes.ts';
import { formatDuration, SECOND } from '../../model/duration.ts';
import { UsageError } from '../../model/errors.ts';
import type { LogRecord } from '../../model/log.ts';
import { describeKinds, describeRef, type Ref, refOf } from '../../model/ref.ts';
import type { Finding, Gap, Note } from '../../model/report.ts';
import { stepsOf } from '../../model/step.ts';
import { listed } from '../../model/wording.ts';
import { cappedNotes } from '../../plan/repair/cap.ts';
import { type Move, planRepair, type RepairPlan } from '../../plan/repair/plan.ts';
import { diagnosesOf, examine } from '../../plan/repair/scope.ts';
import type { ReleaseOptions, TargetState } from '../../plan/repair/situation.ts';
import { type Inspector, NotFoundError } from '../../read/inspector.ts';
import type { Proposal } from '../agreement.ts';
import type { Change, Conclusion } from '../change.ts';
import { findingsOf } from '../findings.ts';
import { markPlanned, withoutRunning } from './findings.ts';
import { RepairHistory } from './history.ts';
import { gatherRecords, wasRepaired } from './records.ts';

/** One diagnosis of the targets, and what follows from it. */
interface Look extends RepairPlan {
  targets: (TargetState & { ref: Ref })[];
  /** Merged, for the report. */
  diagnoses: Diagnosis[];
  graph: Graph;
  inspector: Inspector;
  gaps: Gap[];
  isOverdue: boolean;
}

/** Something that keeps making new blockers must not keep us for ever. */
const MOST_MOVES = 60;
const FIRST_PAUSE = 200;
const LONGEST_PAUSE = 2 * SECOND;

/** Diagnoses, makes one move, and diagnoses again, until nothing is left to do. */
export class Repairer {
  readonly #change: Change;
  readonly #options: ReleaseOptions;
  readonly #logs: LogRecord[];
  readonly #history: RepairHistory;
  /** The warnings of the moves that were made. */
  readonly #warnings = new Set<Note>();
  /** Each with its UID, from the first sight of it. */
  #targets: readonly Ref[];
  /** Those that were not there at the first look. Among many, that may be a slip in a name. */
  #missing: Ref[] = [];
  #isFirstLook = true;
  #hasMoved = false;

  constructor(change: Change, targets: readonly Ref[], options: ReleaseOptions, logs: LogRecord[]) {
    this.#change = change;
    this.#targets = targets;
    this.#options = options;
    this.#logs = logs;
    this.#history = new RepairHistory(change.timeout);
  }

  /** Undefined: a plan was not agreed to. */
  async run(): Promise<Conclusion | undefined> {
    let look = await this.#look();
    this.#rejectUnmatched(look);
    for (let moves = 0; moves < MOST_MOVES && look.next.type !== 'stop'; moves++) {
      const unproposed = [look];
      const agreed = await this.#change.agree(async () => this.#propose(unproposed.pop() ?? (await this.#look())));
      if (!agreed) return undefined;
      const { next, warnings } = agreed;
      if (next.type === 'stop') return this.#conclude(agreed);
      this.#hasMoved = true;
      if (next.type === 'wait') {
        look = await this.#wait(next);
        continue;
      }
      const hasSucceeded = await this.#make(next, warnings);
      if (this.#change.stopped) return { finished: false, target: this.#target, warnings: [...this.#warnings] };
      look = await this.#look();
      // Going on would put a release in the place of the repair that failed.
      if (!hasSucceeded) return this.#conclude(look, true);
    }
    return this.#conclude(look);
  }

  /** A report names its target only if it has just one. */
  get #target(): Ref | undefined {
    return this.#targets.length === 1 ? this.#targets[0] : undefined;
  }

  get #absences(): string[] {
    const isSome = this.#missing.length > 0 && this.#missing.length < this.#targets.length;
    return isSome ? [`Not found, and passed over: ${listed(this.#missing.map(describeRef), 10)}.`] : [];
  }

  async #propose(look: Look): Promise<Look & Proposal> {
    const { next, plan } = look;
    const asks = next.type === 'wait' ? stepsOf(plan) : next.type === 'stop' ? [] : next.waves.flat();
    const findings = markPlanned(await this.#findings(look, look.diagnoses), look.unsolved);
    return { ...look, warnings: [...look.warnings, ...this.#absences], asks, findings, target: this.#target };
  }

  async #findings({ graph, inspector }: Look, diagnoses: readonly Diagnosis[]): Promise<Finding[]> {
    return withoutRunning(graph, await findingsOf(inspector, diagnoses), this.#targets, this.#options);
  }

  async #look(): Promise<Look> {
    const change = this.#change;
    const inspector = await change.inspect();
    inspector.snapshot.suppliedLogs = this.#logs;
    const { result: seen, graph: first } = await inspector.ask((graph) => this.#examine(graph));
    const isNowhere = this.#isFirstLook && seen.every(({ isMissing }) => isMissing);
    if (isNowhere && !(await wasRepaired(change, this.#targets)))
      throw new NotFoundError(describeAny(this.#targets), inspector);
    if (this.#isFirstLook) this.#missing = seen.filter(({ isMissing }) => isMissing).map(({ ref }) => ref);
    this.#isFirstLook = false;
    this.#targets = seen.map(({ ref }) => ref);

    const records = await gatherRecords(change, first, seen, this.#options.stuckAfter);
    const history = this.#history.at(seen.flatMap(({ diagnoses }) => diagnoses));
    const { result, graph, gaps } = await inspector.ask((graph) => {
      const targets = this.#examine(graph);
      const diagnoses = targets.flatMap((target) => target.diagnoses);
      return { targets, ...planRepair(graph, { targets, diagnoses, options: this.#options, records, history }) };
    });
    return { ...result, diagnoses: diagnosesOf(result.targets), graph, inspector, gaps, isOverdue: history.isOverdue };
  }

  #examine(graph: Graph): (Look['targets'][number] & { isMissing?: true })[] {
    return this.#targets.map((ref) => {
      const seen = examine(graph, ref, this.#options.stuckAfter);
      if (!seen) return { ref, state: 'absent', diagnoses: [], isMissing: true };
      return { ...seen, ref: seen.target ? refOf(seen.target) : ref };
    });
  }

  /** A nudge only saves time, so its failure is none of the repair's. */
  async #make(move: Extract<Move, { waves: unknown }>, warnings: readonly Note[]): Promise<boolean> {
    const { results, finished } = await this.#change.run({ waves: move.waves });
    if (move.type === 'nudge') {
      this.#history.nudged(results);
      return true;
    }
    this.#history.repaired(results, move.treats);
    if (results.some(({ outcome }) => outcome.status === 'done'))
      for (const warning of warnings) this.#warnings.add(warning);
    return finished;
  }

  /** Gives the first look that calls for something else. The planner ends the wait when its time is up. */
  async #wait(first: Extract<Move, { type: 'wait' }>): Promise<Look> {
    let move = first;
    let spent = 0;
    for (let interval = FIRST_PAUSE; ; interval = Math.min(interval * 2, LONGEST_PAUSE)) {
      this.#history.waiting(move.treats);
      const leaving = [...new Set(move.on.flatMap(({ objects }) => objects))];
      await this.#change.vigil.keep(leaving.map(({ metadata }) => metadata.uid));
      this.#change.emit({ type: 'waiting', subject: `${describeKinds(leaving)} to go` });
      // A slow diagnosis earns a long rest, so that waiting never takes more than a share of the server's time.
      await pause(Math.max(interval, 2 * spent), this.#change.signal);
      const started = performance.now();
      const look = await this.#look();
      if (look.next.type !== 'wait') return look;
      spent = performance.now() - started;
      move = look.next;
    }
  }

  #rejectUnmatched({ unmatched, carried, targets, gaps }: Look): void {
    if (unmatched.length === 0 || targets.every(isGone) || targets.some(({ state }) => state === 'unknown')) return;
    const subject = describeAny(this.#targets);
    const hint =
      carried.length > 0
        ? `the finalizers there are ${listed(carried, 8)}`
        : targets.every(({ state }) => state === 'alive')
          ? 'it is not being deleted'
          : 'there are no finalizers there';
    const unread = gaps.length > 0 ? `; ${listed(gaps.map(({ resource }) => resource))} could not be read` : '';
    throw new UsageError(
      `--finalizer ${unmatched.map((name) => `"${name}"`).join(', ')} matches nothing that the deletion of ${subject} waits for: ${hint}${unread}`,
    );
  }

  async #conclude(look: Look, hasFailed = false): Promise<Conclusion> {
    const change = this.#change;
    const { targets, graph, gaps, undone } = look;
    const isAny = (wanted: TargetState['state']): boolean => targets.some(({ state }) => state === wanted);
    await change.run({ waves: [], spared: undone });
    const capped = look.diagnoses.map((diagnosis) => cappedNotes(graph, diagnosis));
    const diagnoses = look.diagnoses.filter((_, index) => !capped[index]);
    const notes = [
      ...new Set([...this.#warnings, ...this.#absences]),
      ...look.warnings,
      ...capped.flatMap((lines) => lines ?? []),
    ];
    const isUnverified = isAny('unknown') && (this.#hasMoved || this.#options.finalizers.length > 0);
    const isUnfinished = this.#hasMoved && (isAny('terminating') || (look.isOverdue && diagnoses.length > 0));
    // A repair that stops half-way can hide its finding. Only a target that has gone shows that it was not needed.
    const isHalfDone = hasFailed && isAny('alive');
    return {
      finished: !isUnverified && !isUnfinished && !isHalfDone && undone.length === 0 && look.next.type === 'stop',
      target: this.#target,
      findings: await this.#findings(look, diagnoses),
      gaps: weighGaps(graph, gaps, this.#targets, diagnoses),
      warnings: [...notes, ...this.#explainSilence(look), ...this.#youngOperations(look)],
    };
  }

  #youngOperations({ graph, targets }: Look): string[] {
    const namespaces = targets.filter(({ state, ref }) => state === 'alive' && isKind(ref, builtin.namespace));
    const content = namespaces.flatMap(({ ref }) => everything(graph, ref.name).objects);
    return youngOperations(graph, content, this.#options.stuckAfter);
  }

  /** Says how things stand when no finding does. */
  #explainSilence({ targets, isOverdue }: Look): string[] {
    const gone = this.#hasMoved || this.#absences.length > 0 ? [] : targets.filter(isGone);
    const slow = targets.filter(({ state, diagnoses }) => state === 'terminating' && !diagnoses.some(isProblem));
    const names = (some: Look['targets']): string => listed(some.map(({ ref }) => describeRef(ref)));
    const when = isOverdue ? `after ${formatDuration(this.#change.timeout)}` : 'yet';
    const [has, its] = slow.length > 1 ? ['have', 'their'] : ['has', 'its'];
    return [
      gone.length > 0 && `${names(gone)} ${gone.length > 1 ? 'are' : 'is'} already gone.`,
      slow.length > 0 && `${names(slow)} ${has} not gone ${when}, and nothing was found in ${its} way.`,
    ].filter((line) => line !== false);
  }
}

function isGone({ state, diagnoses }: TargetState): boolean {
  return state === 'absent' && diagnoses.length === 0;
}

function describeAny(refs: readonly Ref[]): string {
  return `${refs.length > 1 ? 'each of ' : ''}${listed(refs.map(describeRef))}`;
}
