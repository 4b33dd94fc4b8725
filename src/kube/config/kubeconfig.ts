import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join, resolve } from 'node:path';
import { decodeText } from '../../input/decode.ts';
import { readText } from '../../input/files.ts';
import { uniqueBy } from '../../model/collections.ts';
import { InputError } from '../../model/errors.ts';
import { parseJson } from '../../model/exact-json.ts';
import { type Fields, isRecord, recordsAt, valueAt } from '../../model/fields.ts';
import type { ConnectOptions } from '../api.ts';
import type { KubeconfigEntry } from './entry.ts';
import { kubeFolder } from './home.ts';

export interface Kubeconfig {
  /** Where we looked, for error messages. */
  sources: string[];
  currentContext?: string;
  clusters: Map<string, KubeconfigEntry>;
  users: Map<string, KubeconfigEntry>;
  contexts: Map<string, KubeconfigEntry>;
}

const IN_MEMORY = 'the given kubeconfig';

/** Merges as kubectl does: the first file to give a name, or a current context, wins. */
export async function loadKubeconfig({ kubeconfig, kubeconfigText, env }: ConnectOptions): Promise<Kubeconfig> {
  if (kubeconfigText !== undefined) {
    return merged([IN_MEMORY], [await parse(decodeText(Buffer.from(kubeconfigText), IN_MEMORY), IN_MEMORY)]);
  }
  const sources = kubeconfig ? [kubeconfig] : searchPath(env ?? process.env);
  const files = kubeconfig ? sources : sources.filter((file) => existsSync(file));
  return merged(sources, await Promise.all(files.map(async (file) => parse(await readText(file), file))));
}

/** A user as its file has it now. */
export async function readAgain({ file, name }: KubeconfigEntry): Promise<KubeconfigEntry | undefined> {
  return (await parse(await readText(file), file)).users.get(name);
}

/** Writes the file anew, as kubectl does, and under kubectl's lock. */
export async function saveProviderSettings({ file, name }: KubeconfigEntry, settings: Fields): Promise<void> {
  const { dump } = await import('js-yaml');
  const lock = `${file}.lock`;
  await writeFile(lock, '', { flag: 'wx' });
  try {
    const text = await readText(file);
    const document = await documentIn(text, file);
    const user = recordsAt(document, 'users').find((entry) => entry.name === name);
    const config = valueAt(user, 'user.auth-provider.config');
    if (!isRecord(config)) throw new InputError({ file }, `no longer has user "${name}"`);
    Object.assign(config, settings);
    const rest = text.slice(firstDocument(text).length);
    await writeFile(
      file,
      parseJson(text) ? `${JSON.stringify(document, null, 2)}\n` : dump(document, { lineWidth: -1 }) + rest,
    );
  } finally {
    await rm(lock, { force: true });
  }
}

function searchPath(env: Record<string, string | undefined>): string[] {
  if (env.KUBECONFIG) return [...new Set(env.KUBECONFIG.split(delimiter).filter(Boolean))];
  const folder = kubeFolder(env);
  return folder ? [join(folder, 'config')] : [];
}

function merged(sources: string[], files: Omit<Kubeconfig, 'sources'>[]): Kubeconfig {
  const section = (key: 'clusters' | 'users' | 'contexts'): Map<string, KubeconfigEntry> => {
    const entries = files.flatMap((file) => [...file[key]]);
    return new Map(uniqueBy(entries, ([name]) => name));
  };
  return {
    sources,
    currentContext: files.find((file) => file.currentContext)?.currentContext,
    clusters: section('clusters'),
    users: section('users'),
    contexts: section('contexts'),
  };
}

async function parse(text: string, file: string): Promise<Omit<Kubeconfig, 'sources'>> {
  const document = await documentIn(text, file);
  if (!isRecord(document) || (document.kind ?? 'Config') !== 'Config')
    throw new InputError({ file }, 'is not a kubeconfig');
  return {
    currentContext: nameIn(document, 'current-context', file) || undefined,
    clusters: entriesOf(document, 'cluster', file),
    users: entriesOf(document, 'user', file),
    contexts: entriesOf(document, 'context', file),
  };
}

async function documentIn(text: string, file: string): Promise<unknown> {
  return parseJson(text) ?? (await import('../../input/yaml.ts')).parseYaml(firstDocument(text), file) ?? {};
}

/** kubectl reads no further, so files that were joined by hand work for it. */
function firstDocument(text: string): string {
  const start = text.search(/^[^#%\s-]/m);
  const length = text.slice(start).search(/^---(\s|$)/m);
  return start < 0 || length < 0 ? text : text.slice(0, start + length);
}

function entriesOf(document: Fields, type: KubeconfigEntry['type'], file: string): Map<string, KubeconfigEntry> {
  const items = document[`${type}s`] ?? [];
  if (!Array.isArray(items) || !items.every(isRecord))
    throw new InputError({ file }, `${type}s must be a list of entries`);
  const entries = new Map<string, KubeconfigEntry>();
  for (const item of items) {
    const name = nameIn(item, 'name', file);
    const fields = item[type] ?? {};
    if (!isRecord(fields)) throw new InputError({ file }, `${type} "${name}" must be a mapping`);
    if (entries.has(name)) throw new InputError({ file }, `two ${type}s are named "${name}"`);
    entries.set(name, { type, name, file, folder: dirname(resolve(file)), fields });
  }
  return entries;
}

function nameIn(fields: Fields, key: string, file: string): string {
  const name = fields[key] ?? '';
  if (typeof name !== 'string')
    throw new InputError({ file }, `${key} must be text; put ${JSON.stringify(name)} in quotes`);
  return name;
}
