import type { KubeClient } from '../commands/connect.ts';
import type { Observer } from '../commands/host.ts';
import { type ScanRequest, scan as scanCommand } from '../commands/scan/scan.ts';
import { type SourceRequest, withSource } from '../commands/source.ts';
import { type WhyRequest, why as whyCommand } from '../commands/why.ts';
import { UsageError } from '../model/errors.ts';
import type { Report } from '../model/report.ts';
import { requestFor } from './client.ts';

/** One view of a cluster, live or recorded. What it has read it keeps, so take a new one to see changes. */
export interface Cluster {
  readonly live: boolean;
}

export interface ReadOptions extends Pick<SourceRequest, 'rules' | 'logs'>, Observer {}

/** Keeps the engine's own types out of the public surface. */
const views = new WeakMap<Cluster, SourceRequest>();

/** Reads discovery now, and the rest as questions need it. */
export function readCluster(client: KubeClient, options: ReadOptions = {}): Promise<Cluster> {
  return open({ ...options, ...requestFor(client) }, options);
}

/** Reads a snapshot, or files and folders of kubectl's output. */
export function readFiles(paths: string[], options: ReadOptions = {}): Promise<Cluster> {
  return open({ ...options, from: paths }, options);
}

/** The root causes that concern one object, written `TYPE/NAME`, or a Helm release. */
export async function why(
  cluster: Cluster,
  target: string | { helmRelease: string },
  options: Pick<WhyRequest, 'namespace' | 'stuckAfter' | 'auditLog'> = {},
): Promise<Report> {
  const asked = typeof target === 'string' ? { target: [target] } : { target: [], ...target };
  return whyCommand({ ...options, ...viewOf(cluster), ...asked }, {});
}

/** Every finding in the cluster, or in one namespace. */
export async function scan(
  cluster: Cluster,
  options: Pick<ScanRequest, 'namespace' | 'stuckAfter' | 'selector'> = {},
): Promise<Report> {
  return scanCommand({ ...options, ...viewOf(cluster) }, {});
}

function open(request: SourceRequest, host: Observer): Promise<Cluster> {
  return withSource(request, host, async (source) => {
    const cluster = { live: source.inspector.isLive };
    views.set(cluster, { source, connectionArgs: request.connectionArgs });
    return cluster;
  });
}

function viewOf(cluster: Cluster): SourceRequest {
  const view = views.get(cluster);
  if (!view) throw new UsageError('expected what readCluster or readFiles gives');
  return view;
}
