import { Command } from 'commander';
import { expect, test } from 'vitest';
import { modeOption } from '../../src/cli/flags.ts';
import { inOurSpelling } from '../../src/cli/kubectl-flags.ts';
import { runCommand } from '../../src/testing/process.ts';
import { findProgram } from '../../src/testing/programs/find.ts';
import { unmoor } from '../support/cli.ts';

test.for([
  [['sacn'], 'Did you mean scan?'],
  [['scan', '--stuck-afer', '1m'], 'Did you mean --stuck-after?'],
  [['-n', 'delete', 'why', 'cm/a', '--yes'], "unknown option '--yes'"],
  [['--context=prod', 'scan'], 'context "prod" is not in'],
  [['-f', 'why', 'scan'], "unknown option '-f'"],
  [['sweep', '-A', '--dry-run=maybe'], 'client, server, none'],
  [['sweep', '-A', '--dry-run='], 'client, server, none'],
  [['scan', '-o', 'jsonpath={.kind}'], 'pipe -o json to jq'],
  [['delete', 'pod/a', '--grace-period=0', '--force'], 'Use --now'],
  [['apply', '-f', '-', '--force'], 'Use --replace-immutable'],
  [['apply', '-f', '-', '--prune'], '-l LABELS, or --all'],
  [['apply', '-f', '-', '--prune', '-l', ''], 'needs a label'],
  [['apply', '-f', '-', '-k', '.'], '-k goes with neither'],
  [['apply'], 'say what to apply'],
  [['delete', 'cm', '--field-selector', ''], 'needs a field'],
  [['delete', '--helm-release', 'a', '--cascade=orphan'], 'not on a Helm release'],
  [['delete', 'deploy', 'web', '--cascade', 'orphan'], 'write --cascade=orphan'],
  [['why', '-v=high', 'cm/a'], 'Expected a whole number'],
  [['sweep', '-A=yes'], 'is true or false'],
  [['sweep', '-A='], "unknown option '-="],
  [['delete', 'cm/a', '--ignore-not-found', '-n', '=sec'], '"=sec" cannot be a namespace'],
  [['delete', 'cm/a', '--ignore-not-found', '-n=Shop'], '"Shop" cannot be a namespace'],
  [['scan', '--from', '-', '-n='], '"=" cannot be a namespace'],
])('%j is bad usage, and says what to type', async ([args, hint]) => {
  expect(await unmoor(args)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(hint) });
});

test.for(['-h', '--help', '-V', '--version'])('%s needs no command', async (flag) => {
  expect(await unmoor([flag])).toMatchObject({ code: 0, stdout: expect.stringMatching(/\S/), stderr: '' });
});

function parsed(line) {
  const program = new Command().exitOverride();
  const command = program
    .command('go')
    .argument('[words...]')
    .option('-n, --namespace <name>')
    .option('-f, --filename <path>')
    .option('-R, --recursive')
    .addOption(modeOption('--dry-run [mode]', '', { client: true, server: true, true: true, false: false }));
  program.parse(inOurSpelling(program, ['go', ...line.split(' ')]), { from: 'user' });
  return { ...command.opts(), ...(command.args.length > 0 && { words: command.args }) };
}

test.for([
  ['-Rf=dir', { recursive: true, filename: 'dir' }],
  ['-Rfdir', { recursive: true, filename: 'dir' }],
  ['-Rf dir a', { recursive: true, filename: 'dir', words: ['a'] }],
  ['-fR=dir', { filename: 'R=dir' }],
  ['-f=-', { filename: '-' }],
  ['-f - -', { filename: '-', words: ['-'] }],
  ['-R=T', { recursive: true }],
  ['-R -R=0', {}],
  ['--recursive=false -R', { recursive: true }],
  ['-f -R=false -R', { filename: '-R=false', recursive: true }],
  ['-f -- -n=a', { filename: '--', namespace: 'a' }],
  ['-f --dry-run=server', { filename: '--dry-run=server' }],
  ['--dry-run=server -- -n=a --dry-run=client', { dryRun: true, words: ['-n=a', '--dry-run=client'] }],
])('%s', ([line, expected]) => {
  expect(parsed(line)).toEqual(expected);
});

test.concurrent.for(['-n=sec', '-n==sec', '-n=', '-nsec', '-n =sec', '-n -n=sec', '--namespace=a -n=b=c'])(
  '%s gives the namespace that kubectl takes',
  async (line) => {
    // A client's dry run of this contacts nothing.
    const offline = ['create', 'configmap', 'x', '--dry-run=client', '-o=jsonpath={.metadata.namespace}'];
    const { stdout } = await runCommand([
      await findProgram('kubectl'),
      ...offline,
      '-s=https://127.0.0.1:1',
      '--token=x',
      ...line.split(' '),
    ]);
    expect(parsed(line)).toEqual({ namespace: stdout });
  },
);
