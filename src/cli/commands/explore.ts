import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Option } from 'commander';
import { groupBy } from '../../model/collections.ts';
import { formatDuration } from '../../model/duration.ts';
import { messageOf, UnmoorError } from '../../model/errors.ts';
import { printable } from '../../model/printable.ts';
import { shellCommand } from '../../model/shell.ts';
import { counted } from '../../model/wording.ts';
import type { RunProgress } from '../../testing/explorer/campaign.ts';
import { describeFailure, headlineOf, type RunResult } from '../../testing/explorer/failure.ts';
import type { FaultKind } from '../../testing/explorer/faults.ts';
import type { Problem } from '../../testing/explorer/state.ts';
import { addExamples, type Cli } from '../command.ts';
import { Exit } from '../exit.ts';
import { checkStdin, duration, fileList, positiveInteger, repeatable } from '../flags.ts';
import { startProgress } from '../progress.ts';

interface ExploreFlags {
  install?: string[];
  given?: string[];
  filename: string[];
  recursive?: boolean;
  namespace?: string;
  as?: string;
  ignore?: string[];
  ignoreField?: string[];
  calm?: number;
  patience?: number;
  faults?: FaultKind[];
  quick?: boolean;
  skip?: string[];
  replay?: string;
  failFast?: boolean;
  parallel?: number;
  junit?: string;
}

/** No fault is tried until the clean runs pass, and what fails them is often by design. */
const CLEAN_ADVICE: Partial<Record<Problem, string>> = {
  leak: 'If it is meant to stay, add --ignore KIND/NAME. If the operator is only slow, raise --calm and --patience.',
  stuck: 'If the operator is only slow, raise --patience.',
  mismatch: 'If the operator is only slow, raise --calm. If the field may vary, add --ignore-field PATH.',
};

export function registerExplore({ program, terminal, exitWith }: Cli): void {
  const command = program
    .command('explore')
    .description("Look for an operator's lifecycle bugs, with faults on a local control plane")
    .usage('--install <path> -f <path> [options] -- <command...>')
    .argument('<command...>', 'starts the operator, which must find its cluster through KUBECONFIG')
    .option('--install <path>', 'set up once, such as CRDs and RBAC; repeatable', fileList)
    .option('--given <path>', 'dependencies, which settle before the first step; repeatable', fileList)
    .requiredOption('-f, --filename <path>', 'a step, which creates or updates these objects; repeatable', fileList)
    .option('-R, --recursive', 'read folders within folders')
    .option('-n, --namespace <name>', 'for objects that name none (default: a new one for each run)')
    .option('--as <user>', 'whom the operator acts as, such as system:serviceaccount:NAMESPACE:NAME')
    .option('--ignore <kind[/name]>', 'objects that are meant to stay; repeatable', repeatable)
    .option('--ignore-field <path>', 'a field that a fault may change; repeatable', repeatable)
    .option(
      '--calm <duration>',
      "quiet that ends a step: above the operator's longest pause (default: 750ms)",
      duration,
    )
    .option('--patience <duration>', 'until a wrong state is final: above its longest back-off (default: 5s)', duration)
    .option('--faults <kinds>', 'the kinds to try, with commas (default: all)', fileList)
    .option('--quick', 'where the operator does the same to several objects, try the first only')
    .option('--skip <text>', 'leave out the faults whose id contains this; repeatable', repeatable)
    .addOption(new Option('--replay <id>', 'try only this fault').conflicts(['faults', 'quick', 'skip']))
    .option('--fail-fast', 'start no run after a failure')
    .option('--parallel <runs>', 'the most runs at once (default: 6)', positiveInteger)
    .option('--junit <file>', 'also write the results as JUnit XML');
  addExamples(command, {
    'Create, then delete, under every fault': 'explore --install config/crd/bases -f sample.yaml -- ./bin/manager',
    'With an update, for CI': 'explore --install crds -f v1.yaml -f v2.yaml --junit out.xml -- ./bin/manager',
  });
  command.action(async (command: string[], flags: ExploreFlags) => {
    checkStdin(flags.install, flags.given, flags.filename);
    const [{ exploreFiles }, { junitOf }] = await Promise.all([
      import('../../testing/explorer/explore-files.ts'),
      import('../../testing/explorer/junit.ts'),
    ]);
    const results: RunResult[] = [];
    const writeJunit = async (unfinished?: string): Promise<void> => {
      const end = unfinished
        ? [{ id: 'exploration', outcome: 'aborted', reason: unfinished, duration: 0 } as const]
        : [];
      if (flags.junit) await save(flags.junit, junitOf([...results, ...end]));
    };
    // Now, so that a bad path is met at once, and being killed leaves no earlier report.
    await writeJunit('it did not finish');
    const progress = startProgress(terminal, 'Starting a control plane, and making two clean runs');
    const signal = terminal.catchInterrupt();
    signal.addEventListener('abort', () => progress.note('Finishing the runs in progress. Ctrl-C again ends them.'));
    const onRun = (result: RunResult, { done, total, timeLeft }: RunProgress): void => {
      results.push(result);
      if (result.outcome === 'failed') progress.note(`Failed: ${result.id}`);
      if (result.outcome === 'aborted') progress.note(`Could not run ${result.id}: ${result.reason}`);
      const estimate = timeLeft === undefined ? '' : `, about ${formatDuration(timeLeft)} left`;
      progress.update({ label: `Trying faults${estimate}`, done, total });
    };
    await exploreFiles({
      ...flags,
      command,
      steps: flags.filename,
      ignoreFields: flags.ignoreField,
      keepGoing: !flags.failFast,
      stdin: terminal.stdin,
      signal,
      onRun,
      onNote: progress.note,
    })
      .finally(progress.stop)
      .catch(async (error) => {
        await writeJunit(messageOf(error));
        throw error;
      });

    const lines = [...bugsIn(results, (id) => replayCommand(flags, id, command)), summaryOf(results)];
    terminal.stdout.write(`${lines.map(printable).join('\n')}\n`);
    await writeJunit();
    if (results.some(({ outcome }) => outcome === 'failed')) exitWith(Exit.problem);
    else if (signal.aborted) exitWith(Exit.incomplete);
  });
}

/** One bug is often met by many faults. Those that end alike are shown once, by their shortest trace. */
function bugsIn(results: readonly RunResult[], replay: (id: string) => string): string[] {
  const failures = results.flatMap((result) => (result.outcome === 'failed' ? result.failure : []));
  const byLength = failures.toSorted((a, b) => a.trace.length - b.trace.length);
  return [...groupBy(byLength, ({ gist }) => gist).values()].flatMap(([first, ...alike]) => [
    ...describeFailure(first),
    ...(first.id ? [`Replay: ${replay(first.id)}`] : [CLEAN_ADVICE[first.problem] ?? []].flat()),
    ...(alike.length > 0 ? ['The same after:', ...alike.map((other) => `  ${other.id ?? headlineOf(other)}`)] : []),
    '',
  ]);
}

function summaryOf(results: readonly RunResult[]): string {
  const counts = [...groupBy(results, ({ outcome }) => outcome)].map(([outcome, all]) => `${all.length} ${outcome}`);
  return `${counted(results.length, 'check')}: ${counts.join(', ')}.`;
}

/** With the flags that shape a run, and none of those that choose faults. */
function replayCommand(flags: ExploreFlags, id: string, command: readonly string[]): string {
  const each = (flag: string, values: string | string[] = []): string[] => [values].flat().flatMap((it) => [flag, it]);
  const paths = (flag: string, values: string[] = []): string[] =>
    each(
      flag,
      values.map((path) => (/[,"]/.test(path) ? `"${path.replaceAll('"', '""')}"` : path)),
    );
  const time = (flag: string, value?: number): string[] => (value === undefined ? [] : [flag, `${value}ms`]);
  return shellCommand([
    ...['unmoor', 'explore', ...paths('--install', flags.install), ...paths('--given', flags.given)],
    ...[...paths('-f', flags.filename), ...(flags.recursive ? ['-R'] : []), ...each('-n', flags.namespace)],
    ...[...each('--as', flags.as), ...each('--ignore', flags.ignore), ...each('--ignore-field', flags.ignoreField)],
    ...[...time('--calm', flags.calm), ...time('--patience', flags.patience), '--replay', id, '--', ...command],
  ]);
}

async function save(path: string, text: string): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text);
  } catch (cause) {
    throw new UnmoorError('output', `cannot write ${path}: ${messageOf(cause)}`, { cause });
  }
}
