import { type Command, Option } from 'commander';
import type { ClusterRequest } from '../commands/cluster.ts';
import type { ConnectOptions } from '../commands/connect.ts';
import { checkNamespace } from '../model/namespace.ts';
import { printable } from '../model/printable.ts';
import { duration, refusedOption, repeatable } from './flags.ts';
import type { Terminal } from './terminal.ts';
import { addVerbosityFlags } from './verbosity.ts';

/** Named as the client's options are. */
export type ConnectionFlags = Omit<ConnectOptions, 'asGroups'> & { asGroup?: string[] };

/** kubectl's flags for choosing a cluster and an identity. Call it last, so that they end the help.
 * A command with a report gets `-v` and `--quiet` too.
 */
export function addConnectionFlags(
  command: Command,
  context = new Option('--context <name>', 'kubeconfig context'),
): Command {
  if (command.options.some(({ long }) => long === '--output')) addVerbosityFlags(command);
  return command
    .optionsGroup('Connection (as in kubectl):')
    .option('-n, --namespace <name>', 'namespace', (name) => name && checkNamespace(name))
    .option('--kubeconfig <file>', 'kubeconfig file')
    .option('--kuberc <file>', 'kuberc file, for its policy on credential plugins')
    .addOption(context)
    .option('--cluster <name>', 'kubeconfig cluster')
    .option('--user <name>', 'kubeconfig user')
    .option('-s, --server <url>', 'address of the API server')
    .option('--token <token>', 'bearer token')
    .option('--certificate-authority <file>', "certificate of the server's authority")
    .option('--client-certificate <file>', 'client certificate')
    .option('--client-key <file>', 'key of the client certificate')
    .option('--tls-server-name <name>', "name that the server's certificate must bear")
    .option('--disable-compression', 'ask the server not to compress its answers')
    .option('--insecure-skip-tls-verify', "do not check the server's certificate")
    .option('--as <user>', 'user to impersonate')
    .option('--as-group <group>', 'group to impersonate; repeatable', repeatable)
    .option('--as-uid <uid>', 'UID to impersonate')
    .option('--request-timeout <duration>', 'longest wait for one request', secondsOrDuration)
    .addOption(new Option('--username <name>').hideHelp())
    .addOption(new Option('--password <password>').hideHelp())
    .addOption(new Option('--cache-dir <folder>', 'has no effect: nothing is cached').hideHelp())
    .addOption(refusedOption('--warnings-as-errors', 'is not supported. Test the warnings of -o json'))
    .addOption(refusedOption('--match-server-version', 'has no meaning here, so leave it out'));
}

function secondsOrDuration(text: string): number {
  return duration(/^\+?\d+$/.test(text) ? `${text}s` : text);
}

/** The flags that a printed command needs so that, when pasted, it reaches the same cluster as the same user. */
function connectionArgs(flags: ConnectionFlags): string[] {
  const { kubeconfig, context, cluster, user, server, certificateAuthority, as, asGroup = [], asUid } = flags;
  const values: [string, string | undefined][] = [
    ['--kubeconfig', kubeconfig],
    ['--kuberc', flags.kuberc],
    ['--context', context],
    ['--cluster', cluster],
    ['--user', user],
    ['--server', server],
    ['--certificate-authority', certificateAuthority],
    ['--client-certificate', flags.clientCertificate],
    ['--client-key', flags.clientKey],
    ['--tls-server-name', flags.tlsServerName],
    ['--as', as],
    ...asGroup.map((group): [string, string] => ['--as-group', group]),
    ['--as-uid', asUid],
  ];
  return values.flatMap(([flag, value]) => (value === undefined ? [] : [`${flag}=${value}`]));
}

export function connectOptions({ asGroup: asGroups, ...flags }: ConnectionFlags, terminal: Terminal): ConnectOptions {
  const { env, stdin, stderr } = terminal;
  const log: ConnectOptions['onResponse'] = ({ method, path, status, latency }) =>
    stderr.write(`${method} ${printable(path)} ${status} in ${Math.round(latency)} ms\n`);
  const onResponse = terminal.verbosity?.requests ? log : undefined;
  const heard = new Set<string>();
  const onWarning = (text: string): void => {
    if (terminal.verbosity?.verbose && !heard.has(text)) stderr.write(`Warning: ${printable(text)}\n`);
    heard.add(text);
  };
  return { ...flags, asGroups, env, stderr, interactive: stdin.isTTY === true, onResponse, onWarning };
}

export function clusterRequest(flags: ConnectionFlags & { rules?: string[] }, terminal: Terminal): ClusterRequest {
  const cluster = connectOptions(flags, terminal);
  return { cluster, rules: flags.rules, stdin: terminal.stdin, connectionArgs: connectionArgs(flags) };
}
