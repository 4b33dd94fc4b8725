// The part of kuberc that says which credential plugins may run. Its aliases and defaults are for kubectl's own commands.

import { existsSync } from 'node:fs';
import { join, normalize } from 'node:path';
import { readText } from '../../input/files.ts';
import { InputError, UsageError } from '../../model/errors.ts';
import { type Fields, isRecord, recordsAt, stringAt } from '../../model/fields.ts';
import type { ConnectOptions } from '../api.ts';
import { kubeFolder } from '../config/home.ts';
import { CredentialError } from '../errors.ts';
import { lookPath } from './executable.ts';

/** Throws unless the user's policy lets this command run. */
export async function checkPluginPolicy(command: string, options: ConnectOptions): Promise<void> {
  const env = options.env ?? process.env;
  const file = kubercFile(options.kuberc, env);
  const allowed = file === undefined ? undefined : allowedIn(await readPreference(file), file);
  if (!allowed) return;
  const path = lookPath(command, env);
  if (allowed.some((entry) => entry === command || (path !== undefined && lookPath(entry, env) === path))) return;
  const why = allowed.length === 0 ? 'credentialPluginPolicy is DenyAll' : 'credentialPluginAllowlist lacks it';
  throw new CredentialError(`the credential plugin ${command} may not run: ${why} in ${file}`);
}

function kubercFile(asked: string | undefined, env: Record<string, string | undefined>): string | undefined {
  if (env.KUBERC === 'off' && asked) throw new UsageError('--kuberc does not go with KUBERC=off');
  if (env.KUBERC === 'off' || env.KUBECTL_KUBERC?.toLowerCase() === 'false') return undefined;
  const folder = kubeFolder(env);
  const usual = folder && join(folder, 'kuberc');
  return asked || env.KUBERC || (usual && existsSync(usual) ? usual : undefined);
}

/** kubectl passes over a file that it cannot understand. We do so only if it cannot hold a policy. */
async function readPreference(file: string): Promise<Fields> {
  const text = await readText(file);
  if (!/^[^#\n]*credentialPlugin/m.test(text)) return {};
  const { manifestStream } = await import('../../input/manifest-stream.ts');
  for (const { value } of manifestStream(text, file)) {
    const isKnown = /^kubectl\.config\.k8s\.io\/v1((alpha|beta)1)?$/.test(stringAt(value, 'apiVersion') ?? '');
    if (isRecord(value) && isKnown && value.kind === 'Preference') return value;
  }
  throw new InputError({ file }, 'holds no Preference of kubectl.config.k8s.io/v1beta1');
}

/** Undefined: any command. */
function allowedIn(preference: Fields, file: string): string[] | undefined {
  const policy = preference.credentialPluginPolicy || 'AllowAll';
  if (policy !== 'Allowlist') {
    if (policy !== 'AllowAll' && policy !== 'DenyAll')
      throw new InputError({ file }, 'credentialPluginPolicy must be AllowAll, DenyAll or Allowlist');
    if (preference.credentialPluginAllowlist)
      throw new InputError({ file }, 'credentialPluginAllowlist needs credentialPluginPolicy: Allowlist');
    return policy === 'DenyAll' ? [] : undefined;
  }
  const commands = recordsAt(preference, 'credentialPluginAllowlist').map(
    (entry) => stringAt(entry, 'command') || stringAt(entry, 'name') || '',
  );
  if (commands.length === 0 || commands.includes(''))
    throw new InputError({ file }, 'credentialPluginAllowlist needs entries, each with a command');
  return commands.map(normalize);
}
