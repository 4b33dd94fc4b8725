import { spawn } from 'node:child_process';
import { basename, resolve } from 'node:path';
import { parseJson } from '../../model/exact-json.ts';
import { recordsAt, stringAt, valueAt } from '../../model/fields.ts';
import type { ConnectOptions } from '../api.ts';
import { type KubeconfigEntry, materialOf, problemIn, textOf } from '../config/entry.ts';
import { CredentialError } from '../errors.ts';
import { bearer, type Issued } from './credentials.ts';

const API_VERSIONS = ['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1'];
const CLUSTER_EXTENSION = 'client.authentication.k8s.io/exec';

interface Invocation {
  command: string;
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
  return {
    // A bare name is looked for in PATH.
    command: basename(command) === command ? command : resolve(user.folder, command),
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
  const { command, args, env, interactive, installHint } = invocation;
  return new Promise((done, reject) => {
    const fail = (problem: string): void => reject(new CredentialError(`the credential plugin ${command} ${problem}`));
    // Plugins that prompt check that they write to a terminal, which a pipe would hide.
    const prompts = stderr === process.stderr ? 'inherit' : 'pipe';
    const child = spawn(command, args, { env, signal, stdio: [interactive ? 'inherit' : 'ignore', 'pipe', prompts] });
    const output: Buffer[] = [];
    child.stdout?.on('data', (chunk: Buffer) => output.push(chunk));
    child.stderr?.on('data', (chunk: Buffer) => stderr.write(chunk));
    child.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code === 'ENOENT') fail(`is not installed${installHint ? `\n${installHint.trim()}` : ''}`);
      else fail(`could not be run: ${error.message}`);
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
