import { UsageError } from '../../model/errors.ts';
import { printable } from '../../model/printable.ts';
import { shellCommand } from '../../model/shell.ts';
import { counted } from '../../model/wording.ts';
import { addExamples, type Cli } from '../command.ts';
import { addConnectionFlags } from '../connection.ts';
import { Exit } from '../exit.ts';
import { type OutputFormat, outputOption, printReport } from '../output.ts';
import { addRulesFlag, type SourceFlags, sourceRequest } from '../source.ts';
import { observed } from '../terminal-host.ts';

interface SnapshotFlags extends SourceFlags {
  allNamespaces?: boolean;
  output: OutputFormat;
}

export function registerSnapshot({ program, terminal, exitWith }: Cli): void {
  const command = program
    .command('snapshot')
    .description('Record what why and scan need, with no Secret values')
    .argument('<file>', 'where to write; a name in .gz is compressed, - is standard output')
    .option('-A, --all-namespaces', 'the whole cluster (the default)')
    .addOption(outputOption(['text', 'json', 'yaml']));
  addExamples(command, {
    'Keep the evidence before a repair': 'snapshot incident.json.gz',
    'Read it later, anywhere': 'why ns/shop --from incident.json.gz',
  });
  addConnectionFlags(addRulesFlag(command)).action(async (file: string, flags: SnapshotFlags) => {
    if (file === '-' && flags.output !== 'text')
      throw new UsageError('standard output can take the snapshot or the report, not both');
    const { snapshot } = await import('../../commands/snapshot.ts');
    const namespace = flags.allNamespaces ? undefined : flags.namespace;
    const request = { ...sourceRequest(flags, terminal), namespace, to: file === '-' ? terminal.stdout : file };
    const { report, objects } = await observed(terminal, (host) => snapshot(request, host));

    const replay = shellCommand(['unmoor', 'scan', '--from', file, ...(namespace ? ['-n', namespace] : [])]);
    const lines = [
      `Recorded ${counted(objects, 'object')}. Replay with: ${replay}`,
      ...report.gaps.map(({ resource, reason }) => `Not recorded: ${resource}: ${reason}`),
    ];
    if (!terminal.verbosity?.quiet) terminal.stderr.write(`${lines.map(printable).join('\n')}\n`);
    if (flags.output !== 'text') await printReport(report, flags.output, terminal);
    exitWith(report.gaps.length > 0 ? Exit.incomplete : Exit.ok);
  });
}
