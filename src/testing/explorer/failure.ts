import { UnmoorError } from '../../model/errors.ts';
import type { Fault, FaultKind } from './faults.ts';
import type { Problem } from './state.ts';
import type { Recording } from './trial.ts';

export interface Failure {
  /** What `replay` takes. Absent if a clean run failed. */
  id?: string;
  /** `none` if the run failed before, or without, a fault. */
  fault: FaultKind | 'none';
  problem: Problem;
  /** What is wrong with the state, a line for each thing. */
  details: string[];
  /** The same for failures that end alike. */
  gist: string;
  trace: string[];
  /** The end of the operator's log. */
  log: string;
}

/** How the run with one fault went, or the clean runs. `duration` is in milliseconds. */
export type RunResult = { id: string; duration: number } & (
  | { outcome: 'passed' | 'unreached' | 'skipped' | 'untried' }
  | { outcome: 'failed'; failure: Failure }
  /** The run could not be carried out, which says nothing of the operator. */
  | { outcome: 'aborted'; reason: string }
);

const MOST_DETAILS = 10;

const HEADLINES: Record<Problem, string> = {
  stuck: 'something is stuck',
  runaway: 'copies pile up',
  leak: 'something leaks',
  mismatch: 'the outcome differs',
  restless: 'writes never stop',
};

/** The operator failed. The message shows the failure with the shortest trace. */
export class ExplorationError extends UnmoorError {
  /** The shortest trace first. */
  readonly failures: readonly Failure[];

  constructor(failures: readonly Failure[]) {
    const sorted = failures.toSorted((a, b) => a.trace.length - b.trace.length);
    super('exploration', sorted[0] ? describe(sorted[0]) : 'the exploration failed');
    this.failures = sorted;
  }
}

export function failureOf({ differences, isInjected, trace, log }: Recording, fault?: Fault): Failure | undefined {
  const [gravest] = differences;
  if (!gravest) return undefined;
  const details = differences.map(({ text }) => text);
  return {
    id: fault?.id,
    fault: fault && isInjected ? fault.kind : 'none',
    problem: gravest.problem,
    details,
    gist: differences
      .map(({ gist, text }) => gist ?? text)
      .toSorted()
      .join('\n'),
    trace,
    log,
  };
}

export function headlineOf({ fault, problem }: Failure): string {
  return `${fault === 'none' ? 'With no fault' : `After ${fault}`}, ${HEADLINES[problem]}`;
}

export function describeFailure(failure: Failure): string[] {
  const { details, trace, log } = failure;
  const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
  const more = details.length > MOST_DETAILS ? [`… ${details.length - MOST_DETAILS} more`] : [];
  return [
    `${headlineOf(failure)}:`,
    ...indented([...details.slice(0, MOST_DETAILS), ...more]),
    'Trace:',
    ...indented(trace),
    ...(log ? ["The end of the operator's log:", ...indented(log.split('\n'))] : []),
  ];
}

function describe(failure: Failure): string {
  const replay = `To replay it, give explore the option { replay: ${JSON.stringify(failure.id)} }`;
  return [...describeFailure(failure), ...(failure.fault === 'none' ? [] : [replay])].join('\n');
}
