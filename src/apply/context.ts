import type { Catalogue } from '../catalogue/catalogue.ts';
import type { KubeClient } from '../kube/api.ts';
import type { Applier } from './fields/takeover.ts';
import type { Lookups } from './preflight/lookups.ts';

/** Objects in work at once. The server never throttles an administrator, so this is the only limit. */
export const CONCURRENCY = 16;

export interface ApplyOptions {
  fieldManager: string;
  forceConflicts: boolean;
  dropStaleFields: boolean;
  replaceImmutable: boolean;
  dryRun: boolean;
  /** Milliseconds allowed for each wait. */
  timeout: number;
  /** The flags that take a printed command to the same cluster. */
  connectionArgs: readonly string[];
  /** The command that was typed with more flags, and another unmoor command for the same cluster, ready to paste. */
  commands: { again(...flags: string[]): string; other(...args: string[]): string };
}

export interface Progress {
  label: string;
  done?: number;
  total?: number;
}

/** What every part of one run works with. */
export interface Context {
  client: KubeClient;
  catalogue: Catalogue;
  options: ApplyOptions;
  applier: Applier;
  lookups: Lookups;
  /** For the report. They may quote the server; Secret values are hidden there. */
  warnings: Set<string>;
  /** Ends waits and keeps new work from starting. A request that has been sent is always waited for. */
  signal: AbortSignal;
  onProgress(progress: Progress): void;
  /** For what cannot wait for the report. */
  onNote(line: string): void;
}
