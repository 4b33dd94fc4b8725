import { UsageError } from '../../model/errors.ts';
import { addExamples, type Cli } from '../command.ts';
import { addConnectionFlags } from '../connection.ts';
import { checkStdin, durationOption, repeatable } from '../flags.ts';
import { type OutputFormat, outputOption, printReport } from '../output.ts';
import { addSourceFlags, exitCodeOf, type SourceFlags, sourceRequest } from '../source.ts';
import { observed } from '../terminal-host.ts';

interface WhyFlags extends SourceFlags {
  auditLog?: string[];
  stuckAfter: number;
  helmRelease?: string;
  output: OutputFormat;
}

export function registerWhy({ program, terminal, exitWith }: Cli): void {
  const command = program
    .command('why')
    .description('Follow the chain from one object to the root causes')
    .argument('[target...]', 'TYPE/NAME or TYPE NAME; with --from and none, whatever the input shows')
    .option('--helm-release <name>', 'explain a Helm release, in place of a target')
    .option('--audit-log <file>', 'look there for who deleted it; repeatable, - is standard input', repeatable)
    .addOption(outputOption())
    .addOption(
      durationOption(
        '--stuck-after <duration>',
        'how long a silent controller, or Helm, counts as still at work',
        '5m',
      ),
    );
  addExamples(command, {
    'A namespace hangs in Terminating': 'why ns/shop',
    'A custom object will not go away': 'why clusters.cluster.x-k8s.io/prod -n fleet',
    'Whatever a paste shows: kubectl describe, tables, errors, logs': 'why --from -',
    'Helm will not upgrade or uninstall a release': 'why --helm-release shop -n shop',
    'Who deleted it?': 'why deployment/web -n shop --audit-log audit.log.gz',
    'With no cluster: a pasted object and a log': 'why cluster/prod --from cluster.yaml --logs operator.log',
  });
  addConnectionFlags(addSourceFlags(command)).action(async (target: string[], flags: WhyFlags) => {
    const isUnnamed = target.length === 0 && flags.helmRelease === undefined;
    if (isUnnamed && !flags.from)
      throw new UsageError('name an object, such as ns/shop, or give --helm-release or --from');
    if (flags.auditLog && target.length === 0) throw new UsageError('--audit-log goes with one object, as TYPE/NAME');
    const { why } = await import('../../commands/why.ts');
    const { namespace, helmRelease, stuckAfter } = flags;
    checkStdin(flags.from, flags.logs, flags.rules, flags.auditLog);
    const records = { auditLog: flags.auditLog, env: terminal.env };
    const request = { ...sourceRequest(flags, terminal), ...records, target, namespace, helmRelease, stuckAfter };
    const explain = isUnnamed ? (await import('../../commands/why-input.ts')).whyInput : why;
    const report = await observed(terminal, (host) => explain(request, host));
    await printReport(report, flags.output, terminal);
    exitWith(exitCodeOf(report, flags));
  });
}
