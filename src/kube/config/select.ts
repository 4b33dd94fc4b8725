import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { UsageError } from '../../model/errors.ts';
import type { Fields } from '../../model/fields.ts';
import { checkNamespace } from '../../model/namespace.ts';
import { listed } from '../../model/wording.ts';
import type { ConnectOptions } from '../api.ts';
import { type KubeconfigEntry, problemIn, textOf } from './entry.ts';
import type { Kubeconfig } from './kubeconfig.ts';

export interface ChosenContext {
  context?: string;
  namespace: string;
  cluster: KubeconfigEntry;
  user: KubeconfigEntry;
}

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** The cluster and user that kubectl would choose, with the flags laid over them. */
export function choose(config: Kubeconfig, options: ConnectOptions, accountFolder = SERVICE_ACCOUNT): ChosenContext {
  const name = options.context || config.currentContext;
  const context = name ? named(config, 'contexts', name) : undefined;
  const pod = podSettings(options.env ?? process.env, accountFolder);
  const entryOf = (section: 'clusters' | 'users', type: 'cluster' | 'user'): KubeconfigEntry => {
    const asked = options[type];
    if (asked) return named(config, section, asked);
    return config[section].get((context && textOf(context, type)) ?? '') ?? madeUp(type, 'the flags', {});
  };
  const [cluster, user] = [entryOf('clusters', 'cluster'), entryOf('users', 'user')];
  const configured = Boolean(options.server || textOf(cluster, 'server'));
  // A context that is broken must not lead us to the cluster that we happen to run in.
  const base = configured ? { cluster, user } : !context && pod;
  if (!base) throw noServer(config, context);
  return {
    context: name,
    namespace: checkNamespace(
      options.namespace || (context && textOf(context, 'namespace')) || pod?.namespace || 'default',
    ),
    cluster: { ...base.cluster, fields: { ...base.cluster.fields, ...clusterFlags(options) } },
    user: { ...base.user, fields: { ...base.user.fields, ...userFlags(options) } },
  };
}

function named(config: Kubeconfig, section: 'contexts' | 'clusters' | 'users', name: string): KubeconfigEntry {
  const entry = config[section].get(name);
  if (entry) return entry;
  const known = [...config[section].keys()];
  const others = known.length > 0 ? `; its ${section} are ${listed(known, 8)}` : '';
  throw new UsageError(`${section.slice(0, -1)} "${name}" is not in ${sourcesOf(config)}${others}`);
}

function noServer(config: Kubeconfig, context: KubeconfigEntry | undefined): Error {
  if (context) return problemIn(context, `names cluster "${textOf(context, 'cluster') ?? ''}", which has no server`);
  if (config.contexts.size === 0) {
    return new UsageError(`no cluster is configured in ${sourcesOf(config)}; set KUBECONFIG or pass --kubeconfig`);
  }
  const known = listed([...config.contexts.keys()], 8);
  return new UsageError(`no context is current in ${sourcesOf(config)}; pass --context. Its contexts are ${known}`);
}

function sourcesOf({ sources }: Kubeconfig): string {
  return sources.join(', ') || 'the kubeconfig';
}

function clusterFlags(options: ConnectOptions): Fields {
  const { server, certificateAuthority, insecureSkipTlsVerify, tlsServerName, disableCompression } = options;
  const trust = {
    'insecure-skip-tls-verify': insecureSkipTlsVerify,
    'certificate-authority': certificateAuthority && resolve(certificateAuthority),
    'certificate-authority-data': undefined,
  };
  return {
    ...(server ? { server, 'tls-server-name': undefined } : {}),
    ...(certificateAuthority || insecureSkipTlsVerify ? trust : {}),
    ...(tlsServerName ? { 'tls-server-name': tlsServerName } : {}),
    ...(disableCompression ? { 'disable-compression': true } : {}),
  };
}

function userFlags(options: ConnectOptions): Fields {
  const { token, clientCertificate, clientKey, username, password, as, asGroups, asUid } = options;
  const file = (field: string, path?: string): Fields =>
    path ? { [field]: resolve(path), [`${field}-data`]: undefined } : {};
  return {
    ...file('client-certificate', clientCertificate),
    ...file('client-key', clientKey),
    ...(username ? { username } : {}),
    ...(password ? { password } : {}),
    ...(token ? { token, tokenFile: undefined } : {}),
    ...(as ? { as } : {}),
    ...(asGroups?.length ? { 'as-groups': asGroups } : {}),
    ...(asUid ? { 'as-uid': asUid } : {}),
  };
}

/** What the kubelet gives a Pod, if we are in one. */
function podSettings(env: Record<string, string | undefined>, folder: string): ChosenContext | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const [tokenFile, ca, namespace] = [join(folder, 'token'), join(folder, 'ca.crt'), join(folder, 'namespace')];
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  return {
    namespace: env.POD_NAMESPACE || (existsSync(namespace) ? readFileSync(namespace, 'utf8').trim() : ''),
    cluster: madeUp('cluster', folder, {
      server: `https://${host.includes(':') ? `[${host}]` : host}:${port}`,
      'certificate-authority': existsSync(ca) ? ca : undefined,
    }),
    user: madeUp('user', folder, { tokenFile }),
  };
}

function madeUp(type: KubeconfigEntry['type'], file: string, fields: Fields): KubeconfigEntry {
  return { type, name: '', file, folder: '.', fields };
}
