import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../model/duration.ts';
import { UnmoorError } from '../model/errors.ts';
import { LeaseLostError } from './lease.ts';
import { LOG_LEVELS, type LogLevel } from './logger.ts';
import type { Operator, RunOptions } from './operator.ts';
import { StillRunningError } from './shutdown.ts';

interface Flags {
  kubeconfig?: string;
  context?: string;
  namespace?: string;
  lease: boolean;
  leaseNamespace?: string;
  leaseDuration?: number;
  metricsPort?: number;
  metricsHost?: string;
  maxBackoff?: number;
  logLevel: LogLevel;
}

/** Runs an operator as this process, until SIGINT or SIGTERM. Exit code: 0, 1 if it had to give up, 2 for bad usage. */
export async function runCommand(operator: Operator, args: string[] = process.argv.slice(2)): Promise<void> {
  const stop = new AbortController();
  const signals = ['SIGINT', 'SIGTERM'];
  const onSignal = (): void => stop.abort();
  for (const signal of signals) process.once(signal, onSignal);
  try {
    await operator.run({ ...parse(operator.name, args), signal: stop.signal });
  } catch (error) {
    if (error instanceof UnmoorError) process.stderr.write(`${operator.name}: ${error.message}\n`);
    else if (!(error instanceof CommanderError)) throw error;
    // Only ending the process stops a pass that ignores its signal, and another replica is about to take over.
    if (error instanceof LeaseLostError || error instanceof StillRunningError) process.exit(1);
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
  } finally {
    for (const signal of signals) process.off(signal, onSignal);
  }
}

function parse(name: string, args: string[]): RunOptions {
  const flags = new Command(name)
    .option('--kubeconfig <file>', 'kubeconfig file')
    .option('--context <name>', 'kubeconfig context')
    .option('-n, --namespace <name>', 'work in this namespace only', (name) => name.replace(/^=(?=.)/, ''))
    .option('--no-lease', 'run without leader election')
    .option('--lease-namespace <name>', "where the Lease lives (default: the operator's own namespace)")
    .option('--lease-duration <duration>', 'how long a silent leader keeps the Lease (default: 15s)', duration)
    .option('--metrics-port <port>', 'serve /healthz, /readyz and /metrics', port)
    .option('--metrics-host <address>', 'address to serve them on (default: all)')
    .option('--max-backoff <duration>', 'longest wait between retries (default: 1m)', duration)
    .addOption(new Option('--log-level <level>', 'least level to log').choices(LOG_LEVELS).default('info'))
    .exitOverride()
    .parse(args, { from: 'user' })
    .opts<Flags>();
  return {
    kubeconfig: flags.kubeconfig,
    context: flags.context,
    namespace: flags.namespace,
    logLevel: flags.logLevel,
    lease: flags.lease && { namespace: flags.leaseNamespace, duration: flags.leaseDuration },
    metrics: flags.metricsPort === undefined ? undefined : { port: flags.metricsPort, host: flags.metricsHost },
    backoff: flags.maxBackoff === undefined ? undefined : { max: flags.maxBackoff },
  };
}

function duration(text: string): number {
  const milliseconds = parseDuration(text);
  if (milliseconds === 0) throw new InvalidArgumentError('Expected a duration above zero.');
  return milliseconds;
}

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Expected a port from 0 to 65535.');
  return Number(text);
}
