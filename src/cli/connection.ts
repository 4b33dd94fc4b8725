import type { ClusterRequest } from '../commands/cluster.ts';
import type { ConnectOptions } from '../commands/connect.ts';
import { type ConnectionFlags, connectionArgs } from './flags.ts';
import type { Terminal } from './terminal.ts';

/** Picks the fields one by one, because a command's flags hold much else. */
export function connectOptions(flags: ConnectionFlags, terminal: Terminal): ConnectOptions {
  return {
    kubeconfig: flags.kubeconfig,
    context: flags.context,
    cluster: flags.cluster,
    user: flags.user,
    server: flags.server,
    token: flags.token,
    certificateAuthority: flags.certificateAuthority,
    insecureSkipTlsVerify: flags.insecureSkipTlsVerify,
    namespace: flags.namespace,
    as: flags.as,
    asGroups: flags.asGroup,
    asUid: flags.asUid,
    requestTimeout: flags.requestTimeout,
    env: terminal.env,
    stderr: terminal.stderr,
    interactive: terminal.stdin.isTTY === true,
  };
}

export function clusterRequest(flags: ConnectionFlags & { rules?: string[] }, terminal: Terminal): ClusterRequest {
  const { rules } = flags;
  return {
    cluster: connectOptions(flags, terminal),
    rules,
    stdin: terminal.stdin,
    connectionArgs: connectionArgs(flags),
  };
}
