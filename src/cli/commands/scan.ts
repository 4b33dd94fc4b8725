import { Option } from 'commander';
import type { Observer } from '../../commands/host.ts';
import { UsageError } from '../../model/errors.ts';
import type { Report } from '../../model/report.ts';
import { addExamples, type Cli } from '../command.ts';
import { addConnectionFlags, connectOptions } from '../connection.ts';
import { checkStdin, durationOption, repeatable } from '../flags.ts';
import { type OutputFormat, outputOption, printReport } from '../output.ts';
import { addSourceFlags, exitCodeOf, type SourceFlags, sourceRequest } from '../source.ts';
import type { Terminal } from '../terminal.ts';
import { observed } from '../terminal-host.ts';

interface ScanFlags extends Omit<SourceFlags, 'context'> {
  context?: string[];
  allContexts?: boolean;
  allNamespaces?: boolean;
  selector?: string;
  ignore?: string[];
  stuckAfter: number;
  output: OutputFormat;
}

export function registerScan({ program, terminal, exitWith }: Cli): void {
  const command = program
    .command('scan')
    .description('Find everything that is stuck, orphaned or piling up, in the cluster or in -n')
    .addOption(outputOption())
    .addOption(durationOption('--stuck-after <duration>', 'how old a deletion must be to count as stuck', '5m'))
    .option('-A, --all-namespaces', 'the whole cluster (the default)')
    .option('-l, --selector <labels>', 'judge only the objects with these labels')
    .option('--ignore <file>', 'set aside the findings that this file lists; repeatable', repeatable)
    .addOption(
      new Option('--all-contexts', 'every context of the kubeconfig, side by side').conflicts(['context', 'from']),
    );
  addExamples(command, {
    'The whole cluster': 'scan',
    'One namespace, counting any deletion older than a minute': 'scan -n shop --stuck-after 1m',
    'Two clusters, as one page for a ticket': 'scan --context staging --context prod -o html',
    "With no cluster: kubectl's output": 'scan --from dump.yaml',
  });
  const contexts = new Option('--context <name>', 'kubeconfig context; repeatable').argParser(repeatable);
  addConnectionFlags(addSourceFlags(command), contexts).action(async (flags: ScanFlags) => {
    const report = await observed(terminal, (host) => scanIgnoring(flags, terminal, host));
    await printReport(report, flags.output, terminal);
    exitWith(exitCodeOf(report, flags));
  });
}

async function scanIgnoring(flags: ScanFlags, terminal: Terminal, host: Observer): Promise<Report> {
  if (!flags.ignore) return scanAll(flags, terminal, host);
  checkStdin(flags.ignore, flags.from, flags.logs, flags.rules);
  const { ignoring, loadIgnored } = await import('../../commands/scan/ignore.ts');
  const entries = await loadIgnored(flags.ignore, terminal.stdin);
  const report = await scanAll(flags, terminal, host);
  const namespace = flags.allNamespaces ? undefined : flags.namespace;
  const contexts = flags.context ?? (report.cluster?.context ? [report.cluster.context] : []);
  return ignoring(report, entries, { namespace, contexts }, Date.now());
}

async function scanAll(flags: ScanFlags, terminal: Terminal, host: Observer): Promise<Report> {
  const { scan } = await import('../../commands/scan/scan.ts');
  const { stuckAfter, selector } = flags;
  const namespace = flags.allNamespaces ? undefined : flags.namespace;
  const scanOne = (context: string | undefined): Promise<Report> =>
    scan({ ...sourceRequest({ ...flags, context }, terminal), namespace, stuckAfter, selector }, host);
  const named = [...new Set(flags.context)];
  if (!flags.allContexts && named.length < 2) return scanOne(named[0]);
  if (flags.from) throw new UsageError('--from reads no cluster, so it cannot be combined with several contexts');
  const { contextsIn, scanContexts } = await import('../../commands/scan/contexts.ts');
  const known = await contextsIn(connectOptions({ ...flags, context: undefined }, terminal));
  return scanContexts(flags.allContexts ? known : named, known, scanOne);
}
