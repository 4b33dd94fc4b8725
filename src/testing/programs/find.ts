import { mkdir, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { isExecutable } from '../../kube/auth/executable.ts';
import { getOrCreate } from '../../model/collections.ts';
import { messageOf, UnmoorError, UsageError } from '../../model/errors.ts';
import { createScratch, lastLines, runCommand } from '../process.ts';
import { type Package, type Program, packageOf } from './packages.ts';
import type { DownloadOptions } from './releases.ts';

export type { Program };

/** Where programs may come from. */
export interface Sources {
  env: Record<string, string | undefined>;
  /** Default: the projects' official sites. */
  releases?: DownloadOptions;
  onFetch?: (message: string) => void;
}

interface Installer {
  name: string;
  install(prefix: string): Promise<void>;
}

const DEFAULT_KUBERNETES = '1.34';
const CONDA_TOOLS = ['micromamba', 'mamba', 'conda'];
const CONDA_FORGE = ['--override-channels', '-c', 'conda-forge'];

const found = new Map<Program, Promise<string>>();
const installing = new Map<string, Promise<void>>();

/** The path of a program: from UNMOOR_TEST_BIN, PATH or the cache, else fetched into the cache. */
export function findProgram(program: Program): Promise<string> {
  const onFetch = (message: string): void => void process.stderr.write(`${message}\n`);
  return getOrCreate(found, program, () => locateProgram(program, { env: process.env, onFetch }));
}

export async function locateProgram(program: Program, sources: Sources): Promise<string> {
  const { env } = sources;
  const [chosen] = executables(program, env.UNMOOR_TEST_BIN);
  if (chosen) return chosen;

  const version = kubernetesVersionOf(env);
  const wanted = packageOf(program, version);
  for (const path of executables(program, env.PATH)) {
    if (wanted.project !== 'kubernetes' || (await isVersion(path, program, version))) return path;
  }

  const prefix = join(cacheOf(env), wanted.id);
  if (!isComplete(prefix, wanted)) {
    await getOrCreate(installing, prefix, () =>
      install(wanted, prefix, sources).finally(() => installing.delete(prefix)),
    );
  }
  // On PATH an older Helm goes by another name, which it does not have in its own package.
  return join(prefix, 'bin', program === 'helm3' ? 'helm' : program);
}

function kubernetesVersionOf(env: Sources['env']): string {
  const setting = env.UNMOOR_TEST_KUBERNETES?.trim() || DEFAULT_KUBERNETES;
  const version = /^v?(\d+\.\d+(?:\.\d+)?)$/.exec(setting)?.[1];
  if (!version) throw new UsageError(`UNMOOR_TEST_KUBERNETES is "${setting}"; write it like 1.31 or 1.31.4`);
  return version;
}

function cacheOf(env: Sources['env']): string {
  return resolve(env.XDG_CACHE_HOME || join(env.HOME || homedir(), '.cache'), 'unmoor', 'programs');
}

async function isVersion(path: string, program: Program, version: string): Promise<boolean> {
  const args = program === 'kubectl' ? ['version', '--client'] : ['--version'];
  const { stdout } = await runCommand([path, ...args]).catch(() => ({ stdout: '' }));
  return `${/v(\d+\.\d+\.\d+)/.exec(stdout)?.[1]}.`.startsWith(`${version}.`);
}

/** Installs beside the cache and renames, so that no other process ever sees half a package. */
async function install(wanted: Package, prefix: string, sources: Sources): Promise<void> {
  const cache = cacheOf(sources.env);
  await mkdir(cache, { recursive: true });
  const failures: string[] = [];
  for (const installer of installersOf(wanted, sources)) {
    sources.onFetch?.(`Fetching ${wanted.id} from ${installer.name} into ${cache}`);
    const scratch = createScratch(cache);
    try {
      const staged = join(scratch.path, wanted.id);
      await installer.install(staged);
      if (!isComplete(staged, wanted)) throw new Error(`it did not bring ${wanted.programs.join(', ')}`);
      return await publish(staged, prefix, wanted);
    } catch (error) {
      failures.push(`${installer.name}: ${messageOf(error)}`);
    } finally {
      await scratch.remove();
    }
  }
  throw new UnmoorError('program-missing', howToGet(wanted, failures));
}

function installersOf(wanted: Package, { env, releases }: Sources): Installer[] {
  const tools = CONDA_TOOLS.flatMap((tool) => executables(tool, env.PATH).slice(0, 1));
  const conda = tools.map((tool) => ({
    name: `conda-forge (${tool})`,
    async install(prefix: string): Promise<void> {
      const argv = [tool, 'create', '--yes', '--quiet', '--prefix', prefix, ...CONDA_FORGE, ...wanted.condaSpecs];
      const { code, stdout, stderr } = await runCommand(argv, { env });
      if (code !== 0) throw new Error(lastLines(stdout + stderr, 10));
    },
  }));
  const release = {
    name: `the ${wanted.project} project's releases`,
    async install(prefix: string): Promise<void> {
      const { downloadRelease } = await import('./releases.ts');
      const kubernetesVersion = kubernetesVersionOf(env);
      await downloadRelease(wanted, prefix, { ...releases, kubernetesVersion });
    },
  };
  return wanted.project ? [...conda, release] : conda;
}

async function publish(staged: string, prefix: string, wanted: Package): Promise<void> {
  try {
    await rename(staged, prefix);
  } catch {
    // Either another process got there first, or someone deleted part of an earlier copy.
    if (isComplete(prefix, wanted)) return;
    await rm(prefix, { recursive: true, force: true });
    await rename(staged, prefix);
  }
}

function howToGet({ id, programs, condaSpecs }: Package, failures: string[]): string {
  return [
    `cannot find or fetch ${id} (${programs.join(', ')}).`,
    ...failures.map((failure) => `  ${failure}`),
    'Put the programs on PATH, or set UNMOOR_TEST_BIN to their folder. With micromamba, mamba or conda:',
    `  micromamba create --prefix DIR ${[...CONDA_FORGE, ...condaSpecs].join(' ')}`,
    '  export UNMOOR_TEST_BIN=DIR/bin',
  ].join('\n');
}

function isComplete(prefix: string, { programs }: Package): boolean {
  return programs.every((program) => isExecutable(join(prefix, 'bin', program)));
}

function executables(name: string, searchPath = ''): string[] {
  const folders = searchPath.split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).filter(isExecutable);
}
