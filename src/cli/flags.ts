import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../model/duration.ts';
import { messageOf, UsageError } from '../model/errors.ts';
import { checkNamespace } from '../model/namespace.ts';

export interface ConnectionFlags {
  kubeconfig?: string;
  context?: string;
  cluster?: string;
  user?: string;
  server?: string;
  token?: string;
  certificateAuthority?: string;
  insecureSkipTlsVerify?: boolean;
  namespace?: string;
  as?: string;
  asGroup?: string[];
  asUid?: string;
  requestTimeout?: number;
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function duration(text: string): number {
  try {
    return parseDuration(text);
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}.`);
  }
}

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Expected a whole number above zero.');
  return Number(text);
}

export function durationOption(flags: string, description: string, fallback: string): Option {
  return new Option(flags, description).argParser(duration).default(parseDuration(fallback), fallback);
}

/** kubectl's flags for choosing a cluster and an identity. Call it last, so that they end the help. */
export function addConnectionFlags(
  command: Command,
  context = new Option('--context <name>', 'kubeconfig context'),
): Command {
  return command
    .optionsGroup('Connection (as in kubectl):')
    .option('-n, --namespace <name>', 'namespace', (name) => name && checkNamespace(name))
    .option('--kubeconfig <file>', 'kubeconfig file')
    .addOption(context)
    .option('--cluster <name>', 'kubeconfig cluster')
    .option('--user <name>', 'kubeconfig user')
    .option('-s, --server <url>', 'address of the API server')
    .option('--token <token>', 'bearer token')
    .option('--certificate-authority <file>', "certificate of the server's authority")
    .option('--insecure-skip-tls-verify', "do not check the server's certificate")
    .option('--as <user>', 'user to impersonate')
    .option('--as-group <group>', 'group to impersonate; repeatable', repeatable)
    .option('--as-uid <uid>', 'UID to impersonate')
    .option('--request-timeout <duration>', 'longest wait for one request', duration);
}

/** The flags that a printed command needs so that, when pasted, it reaches the same cluster as the same user. */
export function connectionArgs(flags: ConnectionFlags): string[] {
  const { kubeconfig, context, cluster, user, server, certificateAuthority, as, asGroup = [], asUid } = flags;
  const values: [string, string | undefined][] = [
    ['--kubeconfig', kubeconfig],
    ['--context', context],
    ['--cluster', cluster],
    ['--user', user],
    ['--server', server],
    ['--certificate-authority', certificateAuthority],
    ['--as', as],
    ...asGroup.map((group): [string, string] => ['--as-group', group]),
    ['--as-uid', asUid],
  ];
  return values.flatMap(([flag, value]) => (value === undefined ? [] : [`${flag}=${value}`]));
}

export function checkStdin(...files: (readonly string[] | undefined)[]): void {
  if (files.flat().filter((path) => path === '-').length > 1)
    throw new UsageError('standard input (-) can be read only once');
}
