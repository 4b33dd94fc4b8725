import { type Command, Option } from 'commander';
import type { TeardownTerms } from '../commands/delete/asked.ts';
import { fileList, modeOption, wholeNumber } from './flags.ts';

export interface TeardownFlags extends TeardownTerms {
  withDependents?: boolean;
  abandon?: boolean;
}

const CASCADES = {
  background: 'background',
  foreground: 'foreground',
  orphan: 'orphan',
  true: 'background',
  false: 'orphan',
};

/** Go would read `010` as 8, which nobody means, so that spelling is refused. */
const seconds = wholeNumber(/^[+-]?(0|[1-9]\d*)$/, 'a whole number of seconds');

export function addManifestFlags(command: Command): Command {
  return command
    .option('-f, --filename <path>', 'the objects in a file or folder; repeatable, - is standard input', fileList)
    .option('-R, --recursive', 'also read the folders within a folder')
    .option('-k, --kustomize <folder>', 'the objects that kubectl kustomize builds from a folder');
}

/** The terms of a teardown, for `delete` and `apply --prune`. */
export function addTeardownFlags(command: Command): Command {
  return command
    .addOption(modeOption('--cascade [mode]', 'what happens to dependents; orphan keeps them', CASCADES))
    .option('--grace-period <seconds>', 'time that a selected Pod gets to stop; at least 1', seconds)
    .addOption(modeOption('--wait [mode]', 'false: do not wait for the last wave to go', { true: true, false: false }))
    .addOption(new Option('--with-dependents', 'also delete what would be stranded outside').conflicts('abandon'))
    .option('--abandon', 'go on although something would be stranded')
    .option('--allow-gaps', 'go on although some kinds cannot be read, and so can be neither checked nor journalled');
}

export function outsideOf({ withDependents, abandon }: TeardownFlags): TeardownTerms['outside'] {
  return withDependents ? 'take' : abandon ? 'abandon' : 'refuse';
}
