import { type ClusterIdentity, isSameCluster, JournalError, type RunHeader } from '../../journal/format.ts';
import type { Journal, RunList } from '../../journal/journal.ts';
import { UsageError } from '../../model/errors.ts';

export interface Choice {
  header: RunHeader;
  list: RunList;
}

/** The latest run is the latest on any cluster: after a change of context, an older one here is not what was meant. */
export async function chooseRun(journal: Journal, name: string | undefined): Promise<Choice> {
  const list = await journal.list();
  // A restore journals its own edits and removes nothing. Running it again must finish it, on the same run.
  const header = list.runs.find(({ run, command }) => (name === undefined ? command !== 'restore' : run === name));
  // Names start with the time, so they tell whether a file that cannot be read is the latest.
  const unreadable = list.unreadable.find(({ run }) =>
    name === undefined ? /^\d/.test(run) && run > (header?.run ?? '') : run === name,
  );
  if (unreadable) throw new JournalError(unreadable.reason);
  if (header) return { header, list };
  if (name === undefined) throw new UsageError(`the journal at ${journal.folder} has no runs`);
  throw new UsageError(`the journal at ${journal.folder} has no run "${name}"; see unmoor restore --list`);
}

/** Why a run must not be restored to this cluster, if it must not. */
export function foreignness({ header, list }: Choice, here: ClusterIdentity): string | undefined {
  if (isSameCluster(header.cluster, here)) return undefined;
  const { context, server } = header.cluster;
  const latestHere = list.runs.find(({ cluster }) => isSameCluster(cluster, here));
  return [
    `Run ${header.run} was made on another cluster (${context ? `context ${context}, ` : ''}server ${server}).`,
    ...(server === here.server ? ['The address is the same, but the cluster behind it has been replaced.'] : []),
    ...(latestHere ? [`The latest run on this one is ${latestHere.run}.`] : []),
  ].join(' ');
}
