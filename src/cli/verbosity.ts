import { type Command, Option } from 'commander';
import { wholeNumber } from './flags.ts';

/** How much a command says to a person. Data, such as `-o json`, is always whole. */
export interface Verbosity {
  /** The text report has all its evidence. */
  verbose?: boolean;
  /** No text report and no progress. Questions, errors and the reason why a write failed remain. */
  quiet?: boolean;
  /** Each request is logged on standard error. */
  requests?: boolean;
}

/** The level from which kubectl logs its requests. */
const REQUEST_LEVEL = 6;

export function addVerbosityFlags(command: Command): Command {
  return command
    .addOption(
      new Option('-v, --verbose [level]', `show all the evidence; from level ${REQUEST_LEVEL}, each request too`)
        .preset('1')
        .argParser(wholeNumber(/^[+-]?\d+$/)),
    )
    .option('-q, --quiet', 'print no text and no progress; the exit code is the answer');
}

export function verbosityOf(flags: { verbose?: number; quiet?: boolean; output?: string }): Verbosity {
  const { verbose = 0, quiet, output } = flags;
  return { verbose: verbose > 0 || output === 'wide', quiet, requests: verbose >= REQUEST_LEVEL };
}
