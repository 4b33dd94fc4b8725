import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { EnvHttpProxyAgent, fetch, type Response } from 'undici';
import { messageOf } from '../../model/errors.ts';
import { runCommand } from '../process.ts';
import type { Package } from './packages.ts';

export interface DownloadOptions {
  sites?: Record<NonNullable<Package['project']>, string>;
  platform?: NodeJS.Platform;
}

const OFFICIAL_SITES = {
  kubernetes: 'https://dl.k8s.io/release',
  etcd: 'https://github.com/etcd-io/etcd/releases/download',
};

const ETCD_VERSION = 'v3.5.21';
const ARCH = process.arch === 'x64' ? 'amd64' : process.arch;

/** Downloads a package into `prefix/bin`, checking each file against the SHA-256 that its project publishes. */
export async function downloadRelease(
  { project, programs }: Package,
  prefix: string,
  {
    sites = OFFICIAL_SITES,
    platform = process.platform,
    kubernetesVersion,
  }: DownloadOptions & { kubernetesVersion: string },
): Promise<void> {
  if (platform !== 'linux') throw new Error('the server programs are released for Linux only');
  const bin = join(prefix, 'bin');
  await mkdir(bin, { recursive: true });
  if (project === 'etcd') return downloadEtcd(sites.etcd, bin);

  const isExact = kubernetesVersion.split('.').length === 3;
  const tag = isExact ? `v${kubernetesVersion}` : await textAt(`${sites.kubernetes}/stable-${kubernetesVersion}.txt`);
  for (const program of programs) {
    const url = `${sites.kubernetes}/${tag}/bin/linux/${ARCH}/${program}`;
    await download(url, await textAt(`${url}.sha256`), join(bin, program));
  }
}

async function downloadEtcd(site: string, bin: string): Promise<void> {
  const folder = `etcd-${ETCD_VERSION}-linux-${ARCH}`;
  const file = `${folder}.tar.gz`;
  const sums = await textAt(`${site}/${ETCD_VERSION}/SHA256SUMS`);
  const line = sums.split('\n').find((entry) => entry.trim().endsWith(file));
  if (!line) throw new Error(`SHA256SUMS does not list ${file}`);
  const archive = join(bin, file);
  await download(`${site}/${ETCD_VERSION}/${file}`, line, archive);
  const tar = await runCommand(['tar', '-xzf', archive, '-C', bin, '--strip-components=1', `${folder}/etcd`]);
  if (tar.code !== 0) throw new Error(`cannot unpack ${file}: ${tar.stderr.trim()}`);
  await rm(archive);
}

async function download(url: string, checksumLine: string, path: string): Promise<void> {
  await get(url, (response) => pipeline(response.body ?? [], createWriteStream(path, { mode: 0o755 })));
  const hash = createHash('sha256');
  await pipeline(createReadStream(path), hash);
  const actual = hash.digest('hex');
  const [expected] = checksumLine.trim().split(/\s/);
  if (actual !== expected) throw new Error(`${url} has the SHA-256 ${actual}, but ${expected} was published`);
}

async function textAt(url: string): Promise<string> {
  return (await get(url, (response) => response.text())).trim();
}

async function get<T>(url: string, read: (response: Response) => Promise<T>): Promise<T> {
  // The official sites are all HTTPS, so only that proxy setting applies.
  const dispatcher = new EnvHttpProxyAgent({ httpProxy: '' });
  try {
    const response = await fetch(url, { dispatcher });
    if (!response.ok) throw new Error(`status ${response.status}`);
    return await read(response);
  } catch (error) {
    throw new Error(`${url}: ${messageOf((error as Error).cause ?? error)}`, { cause: error });
  } finally {
    await dispatcher.destroy();
  }
}
