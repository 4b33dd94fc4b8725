import { execFile } from 'node:child_process';
import { quote } from '../../diagnose/advice.ts';
import type { ConnectOptions, Destination } from '../../kube/api.ts';
import { SECOND } from '../../model/duration.ts';
import { UsageError } from '../../model/errors.ts';
import { shellCommand } from '../../model/shell.ts';
import { scrub } from '../../secrets/text.ts';
import type { Release } from './release.ts';

export interface Uninstall {
  /** For people. It holds no token. */
  command: string;
  /** Gives the reason if it failed. */
  run(signal?: AbortSignal): Promise<string | undefined>;
}

/** `helm uninstall`, aimed at the same cluster as the same user. Only Helm can run a release's hooks. */
export function helmUninstall(
  release: Release,
  options: ConnectOptions,
  { context }: Destination,
  timeout: number,
): Uninstall {
  if (options.cluster || options.user || options.asUid) {
    throw new UsageError(
      'this release has delete hooks, and Helm has no --cluster, --user or --as-uid; use a --context',
    );
  }
  const flags = [
    ['namespace', release.namespace],
    ['timeout', `${Math.ceil(timeout / SECOND)}s`],
    ['kubeconfig', options.kubeconfig],
    ['kube-context', context],
    ['kube-apiserver', options.server],
    ['kube-ca-file', options.certificateAuthority],
    ['kube-insecure-skip-tls-verify', options.insecureSkipTlsVerify ? 'true' : undefined],
    ['kube-as-user', options.as],
    ...(options.asGroups ?? []).map((group) => ['kube-as-group', group]),
  ];
  const args = ['uninstall', release.name, ...flags.flatMap(([flag, value]) => (value ? `--${flag}=${value}` : []))];
  // Helm's own variables would send it to another cluster than the one that was just drained.
  const inherited = Object.entries(options.env ?? {}).filter(([name]) => !name.startsWith('HELM_KUBE'));
  const driver = release.records[0]?.kind.toLowerCase();
  const env = { ...Object.fromEntries(inherited), HELM_DRIVER: driver, HELM_KUBETOKEN: options.token };
  return {
    command: `${driver === 'secret' ? '' : `HELM_DRIVER=${driver} `}${shellCommand(['helm', ...args])}`,
    run: (signal) =>
      new Promise((resolve) => {
        execFile('helm', args, { env, signal }, (error, _stdout, stderr) => {
          if (!error) resolve(undefined);
          else if (error.code === 'ENOENT') resolve('helm is not on the PATH');
          else resolve(quote(scrub(stderr)) || 'it was interrupted');
        });
      }),
  };
}
