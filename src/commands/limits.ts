import { DEFAULT_REQUEST_TIMEOUT } from '../kube/api.ts';
import { SECOND } from '../model/duration.ts';
import { UsageError } from '../model/errors.ts';
import type { ClusterRequest } from './cluster.ts';

export interface Limits {
  /** Milliseconds allowed for one wave, or for a lost server to come back. Default: five minutes. */
  timeout?: number;
  /** The most requests in flight. Default: 32. */
  concurrency?: number;
  qps?: number;
}

/** A webhook may take 30 seconds, and its failure says more than our own timeout would. */
const SHORTEST_REQUEST = 35 * SECOND;

/** Keeps one request to a silent server from outlasting a short timeout, unless the user has set a limit for requests. */
export function withinTimeout({ cluster = {}, timeout = Infinity }: ClusterRequest & Limits): ClusterRequest {
  if ('destination' in cluster || timeout >= DEFAULT_REQUEST_TIMEOUT) return { cluster };
  return { cluster: { ...cluster, requestTimeout: cluster.requestTimeout ?? Math.max(timeout, SHORTEST_REQUEST) } };
}

export function checkLimits({ timeout = 0, concurrency = 1, qps = 1 }: Limits): void {
  if (!(timeout >= 0 && Number.isInteger(concurrency) && concurrency > 0 && qps > 0))
    throw new UsageError('timeout is 0 or more, concurrency is a whole number from 1, and qps is above 0');
}
