import type { KubeClient } from '../kube/api.ts';
import type { Backoff } from './backoff.ts';
import type { Caches } from './caches.ts';
import type { Controller } from './controller.ts';
import type { Logger } from './logger.ts';
import type { Metrics } from './metrics.ts';

/** One running operator's settings and its view of the cluster. */
export interface OperatorState {
  name: string;
  controllers: readonly Controller[];
  /** The only namespace that it sees, if any. */
  namespace?: string;
  backoff: Backoff;
  /** Aborts when all work must stop at once. */
  halt: AbortSignal;
  client: KubeClient;
  caches: Caches;
  metrics: Metrics;
  log: Logger;
}
