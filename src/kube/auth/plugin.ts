import { spawn } from 'node:child_process';
import { basename, resolve } from 'node:path';
import { parseJson } from '../../model/exact-json.ts';
import { recordsAt, stringAt, valueAt } from '../../model/fields.ts';
import type { ConnectOptions } from '../api.ts';
import { type KubeconfigEntry, materialOf, problemIn, textOf } from '../config/entry.ts';
import { CredentialError } from '../errors.ts';
import { bearer, type Issued } from './credentials.ts';
import { launchOf, lookPath } from './executable.ts';
import { checkPluginPolicy } from './plugin-policy.ts';

const API_VERSIONS = ['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1'];
const CLUSTER_EXTENSION = 'client.authentication.k8s.io/exec';

interface Invocation {
  command: string;
  /** Undefined if it is not installed. */
  path?: string;
  args: string[];
  env: Record<string, string | undefined>;
  interactive: boolean;
  installHint?: string;
}

/** Runs the user's exec plugin once. */
export async function runPlugin(
  user: KubeconfigEntry,
  cluster: KubeconfigEntry,
  options: ConnectOptions,
  signal: AbortSignal,
): Promise<Issued> {
  const apiVersion = textOf(user, 'exec.apiVersion') ?? '';
  if (!API_VERSIONS.includes(apiVersion)) {
    throw problemIn(user, `has the exec apiVersion "${apiVersion}"; it must be ${API_VERSIONS.join(' or ')}`);
  }
  const invocation = invocationOf(user, options);
  await checkPluginPolicy(invocation.command, options);
  const spec = {
    interactive: invocation.interactive,
    cluster: valueAt(user.fields, 'exec.provideClusterInfo') === true ? clusterInfo(cluster) : undefined,
  };
  invocation.env.KUBERNETES_EXEC_INFO = JSON.stringify({ kind: 'ExecCredential', apiVersion, spec });
  const output = await run(invocation, options.stderr ?? process.stderr, signal);
  return issuedBy(`the credential plugin ${invocation.command}`, output, apiVersion);
}

function invocationOf(user: KubeconfigEntry, options: ConnectOptions): Invocation {
  const command = textOf(user, 'exec.command');
  if (!command) throw problemIn(user, 'has an exec plugin with no command');
  const mode = textOf(user, 'exec.interactiveMode');
  if (mode === 'Always' && !options.interactive) {
    throw new CredentialError(`the credential plugin ${command} needs a terminal, and standard input is not one`);
  }
  const args = valueAt(user.fields, 'exec.args');
  const settings = recordsAt(user.fields, 'exec.env').map(({ name, value }) => [name, String(value ?? '')]);
  const isBare = basename(command) === command;
  const named = isBare ? command : resolve(user.folder, command);
  return {
    command: named,
    // In our own PATH, which the policy was checked against, and not in one that the kubeconfig sets for the plugin.
    path: lookPath(named, options.env ?? process.env) ?? (isBare ? undefined : named),
    args: Array.isArray(args) ? args.map(String) : [],
    env: { ...(options.env ?? process.env), ...Object.fromEntries(settings) },
    interactive: mode !== 'Never' && options.interactive === true,
    installHint: textOf(user, 'exec.installHint'),
  };
}

function clusterInfo(cluster: KubeconfigEntry): Record<string, unknown> {
  const ca = materialOf(cluster, 'certificate-authority');
  return {
    server: textOf(cluster, 'server'),
    'tls-server-name': textOf(cluster, 'tls-server-name'),
    'insecure-skip-tls-verify': cluster.fields['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'proxy-url': textOf(cluster, 'proxy-url'),
    'disable-compression': cluster.fields['disable-compression'] || undefined,
    config: recordsAt(cluster.fields, 'extensions').find(({ name }) => name === CLUSTER_EXTENSION)?.extension ?? null,
  };
}

function run(invocation: Invocation, stderr: NodeJS.WritableStream, signal: AbortSignal): Promise<string> {
  const { command, path, env, interactive, installHint } = invocation;
  return new Promise((done, reject) => {
    const fail = (problem: string): void => reject(new CredentialError(`the credential plugin ${command} ${problem}`));
    const missing = `is not installed${installHint ? `\n${installHint.trim()}` : ''}`;
    if (!path) return fail(missing);
    const { file, args, ...launch } = launchOf(path, invocation.args, env);
    // Plugins that prompt check that they write to a terminal, which a pipe would hide.
    const prompts = stderr === process.stderr ? 'inherit' : 'pipe';
    const child = spawn(file, args, {
      ...launch,
      env,
      signal,
      stdio: [interactive ? 'inherit' : 'ignore', 'pipe', prompts],
    });
    const output: Buffer[] = [];
    child.stdout?.on('data', (chunk: Buffer) => output.push(chunk));
    child.stderr?.on('data', (chunk: Buffer) => stderr.write(chunk));
    child.on('error', (error: NodeJS.ErrnoException) => {
      // A process that the plugin started may hold these open, and so keep us from ending.
      for (const pipe of [child.stdout, child.stderr]) pipe?.destroy();
      fail(error.code === 'ENOENT' ? missing : `could not be run: ${error.message}`);
    });
    child.on('close', (code, killedBy) => {
      if (code === 0) done(Buffer.concat(output).toString());
      else fail(killedBy ? `was killed by ${killedBy}` : `failed with exit code ${code}`);
    });
  });
}

/** No error quotes the output, which may hold a credential. */
function issuedBy(plugin: string, output: string, apiVersion: string): Issued {
  const answer = parseJson(output.trim());
  const answered = stringAt(answer, 'apiVersion');
  if (!answered) throw new CredentialError(`${plugin} did not print an ExecCredential as JSON`);
  if (answered !== apiVersion) {
    throw new CredentialError(`${plugin} answered with ${answered}, but the kubeconfig asks for ${apiVersion}`);
  }
  const [token, cert, key, expiry] = ['token', 'clientCertificateData', 'clientKeyData', 'expirationTimestamp'].map(
    (field) => stringAt(answer, `status.${field}`),
  );
  if (Boolean(cert) !== Boolean(key)) throw new CredentialError(`${plugin} gave only one of a certificate and its key`);
  if (!token && !cert) throw new CredentialError(`${plugin} gave neither a token nor a certificate`);
  return {
    credential: { authorization: token && bearer(token, `the token from ${plugin}`), cert, key },
    expires: expiry ? Date.parse(expiry) : undefined,
  };
}
