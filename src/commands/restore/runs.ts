// The runs in the journal, which need no cluster.

import type { RunHeader } from '../../journal/format.ts';
import { type Journal, openJournal } from '../../journal/journal.ts';
import { identityOnly } from '../../model/object.ts';
import { describeObjects } from '../../model/ref.ts';

export interface RunSummary extends Pick<RunHeader, 'run' | 'command' | 'startedAt' | 'cluster'> {
  removed: number;
  summary: string;
  /** It holds an operation that was cut short, and that running its command again will finish. */
  unfinished: boolean;
}

type Env = Record<string, string | undefined>;

export async function listRuns(env: Env): Promise<{ folder: string; runs: RunSummary[]; warnings: string[] }> {
  const journal = openJournal(env);
  const { runs, unreadable } = await journal.list();
  return {
    folder: journal.folder,
    runs: await summarize(journal, runs),
    warnings: unreadable.map(({ reason }) => reason),
  };
}

/** Removes the runs that are older than `age` milliseconds, if `confirm` agrees to them. */
export async function pruneRuns(
  env: Env,
  age: number,
  confirm: (runs: RunSummary[]) => Promise<boolean>,
): Promise<{ runs: RunSummary[]; pruned: boolean }> {
  const journal = openJournal(env);
  const runs = await summarize(journal, await journal.prunable(new Date(Date.now() - age)));
  const pruned = runs.length === 0 || (await confirm(runs));
  if (pruned) for (const { run } of runs) await journal.remove(run);
  return { runs, pruned };
}

async function summarize(journal: Journal, headers: RunHeader[]): Promise<RunSummary[]> {
  const open = new Set((await journal.unfinished()).map(({ run }) => run));
  const summaries: RunSummary[] = [];
  for (const { run, command, startedAt, cluster } of headers) {
    const { objects } = await journal.read(run, { keep: identityOnly });
    const removed = objects.filter(({ intent }) => intent !== 'change').map(({ object }) => object);
    const summary = describeObjects(removed);
    summaries.push({ run, command, startedAt, cluster, removed: removed.length, summary, unfinished: open.has(run) });
  }
  return summaries;
}
