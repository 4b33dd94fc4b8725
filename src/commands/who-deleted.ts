// Looks for who deleted an object: in audit logs, in the guard's Events and in the journal.
import type { Readable } from 'node:stream';
import { namespaceArgs } from '../diagnose/advice.ts';
import { deletionRequestedAt } from '../diagnose/case.ts';
import { type Account, accountFrom, bestOf } from '../diagnose/deletion/account.ts';
import { sequelOf } from '../diagnose/deletion/sequel.ts';
import { Sieve } from '../diagnose/deletion/sieve.ts';
import { type Sought, takesIn, workloadsBehind } from '../diagnose/deletion/sought.ts';
import type { Graph } from '../graph/graph.ts';
import { isContainer } from '../graph/traits.ts';
import { readAuditLog } from '../input/audit-log.ts';
import { nameOf } from '../input/files.ts';
import { isSameCluster, JournalError } from '../journal/format.ts';
import { openJournal } from '../journal/journal.ts';
import type { SavedObject } from '../journal/reader.ts';
import { findRemoval, type Removal } from '../journal/search.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { DELETION_KEY, guardRecordsOn, namespaceEventName, type RequestRecord } from '../model/deletion.ts';
import { DAY, MINUTE } from '../model/duration.ts';
import { isTerminating, type KubeObject, ownersOf } from '../model/object.ts';
import { describeObject, groupKindOf, refOf, refTo } from '../model/ref.ts';
import type { Gap, Remedy } from '../model/report.ts';
import type { Inspector } from '../read/inspector.ts';

export interface RecordsRequest {
  /** Audit logs, as the API server or GKE writes them. */
  auditLog?: string[];
  /** Says where the journal is. Left out: it is not searched. */
  env?: Record<string, string | undefined>;
  stdin?: Readable;
}

export interface Inquest {
  account?: Account;
  /** What other sources say of the same deletion. */
  corroboration: Account[];
  remedies: Remedy[];
  /** Says that the journal holds an earlier object of the name, whose deletion is not the one in question. */
  earlier?: string;
  /** The sources that were read in full. */
  searched: string[];
  gaps: Gap[];
}

/** Its UID ties a journal to a cluster. */
const SYSTEM = refTo(builtin.namespace, 'kube-system');

/** `live` is the object, if it is there. Unless that is terminating, the question is about the one before it. */
export async function whoDeleted(
  inspector: Inspector,
  sought: Sought,
  live: KubeObject | undefined,
  request: RecordsRequest,
  signal?: AbortSignal,
): Promise<Inquest> {
  const terminating = live && isTerminating(live) ? live : undefined;
  const until = live && !terminating ? Date.parse(live.metadata.creationTimestamp ?? '') : Number.MAX_VALUE;
  const [audit, guard, journal] = await Promise.all([
    searchAuditLogs(inspector, sought, request, signal),
    inspector.ask((graph) => guardRecords(graph, sought, terminating)),
    searchJournal(inspector, sought, terminating, request),
  ]);
  const trace = (graph: Graph, source: 'audit-log' | 'guard', records: RequestRecord[]): Account | undefined => {
    const earlier = records.filter(({ at }) => at < until);
    return accountFrom(graph, source, earlier, sought, terminating);
  };
  const { result: traced } = await inspector.ask((graph) => [
    trace(graph, 'audit-log', audit.records),
    trace(graph, 'guard', guard.result),
  ]);

  // What happened before the last creation on record happened to an earlier object. The journal's clock is not the server's.
  const born = live ? 0 : (audit.records.findLast((it) => it.verb === 'create' && takesIn(it.object, sought))?.at ?? 0);
  const { removal } = journal;
  const { result: sequel } = await inspector.ask(
    (graph) =>
      removal &&
      (terminating
        ? 'none'
        : sequelOf(graph, { ...removal, object: removal.saved.object, at: Date.parse(removal.header.startedAt) })),
  );
  const accounts = [
    ...traced,
    removal && sequel !== 'came-back' ? journalAccount(removal, sequel === 'may-return') : undefined,
  ]
    .filter((it) => it !== undefined)
    .filter(({ deletion }) => deletion.source === 'audit-log' || Date.parse(deletion.at) >= born);
  const account = bestOf(accounts);
  const isOfSameDeletion = ({ named, deletion }: Account): boolean =>
    named?.uid && account?.named?.uid
      ? named.uid === account.named.uid
      : Math.abs(Date.parse(deletion.at) - Date.parse(account?.deletion.at ?? '')) < 10 * MINUTE;
  const agreeing = accounts.filter(isOfSameDeletion);
  const isLastCopy = agreeing.some(({ deletion }) => deletion.source === 'journal');
  return {
    account,
    corroboration: agreeing.filter((it) => it !== account),
    remedies: removal && !live ? restoring(removal, isLastCopy) : [],
    earlier:
      removal && sequel === 'came-back'
        ? `Run ${removal.header.run} removed an earlier one, which came back. To restore that copy: unmoor restore ${removal.header.run}`
        : undefined,
    searched: [
      ...(journal.isSearched && journal.gaps.length === 0 ? ['the journal'] : []),
      ...(guard.gaps.length === 0 ? ["the guard's Events"] : []),
      ...audit.searched,
    ],
    gaps: [...audit.gaps, ...journal.gaps, ...(inspector.isLive ? guard.gaps : [])],
  };
}

/** Asks for what `whoDeleted` will read about this terminating object. */
export function expectInquest(graph: Graph, terminating: KubeObject): void {
  guardEvents(graph, terminating.metadata.namespace, terminating);
  graph.get(SYSTEM);
}

async function searchAuditLogs(
  { snapshot: { origin } }: Inspector,
  sought: Sought,
  { auditLog = [], stdin }: RecordsRequest,
  signal?: AbortSignal,
): Promise<Pick<Inquest, 'searched' | 'gaps'> & { records: RequestRecord[] }> {
  const sieve = new Sieve(sought);
  const names = [...new Set([sought, ...workloadsBehind(sought)].map(({ name }) => name))];
  const query = { names, context: origin.source === 'cluster' ? origin.context : undefined, stdin, signal };
  const [searched, gaps]: [string[], Gap[]] = [[], []];
  for (const path of auditLog) {
    const reason = await readAuditLog(path, query, (record) => sieve.add(record));
    if (reason) gaps.push({ resource: nameOf(path), type: 'failed', reason });
    else searched.push(nameOf(path));
  }
  return { records: sieve.records, searched, gaps };
}

function guardRecords(graph: Graph, sought: Sought, terminating: KubeObject | undefined): RequestRecord[] {
  const { events, areOwn } = guardEvents(graph, sought.namespace, terminating);
  const records = events.flatMap(guardRecordsOn);
  if (areOwn) return records;
  const sieve = new Sieve(sought);
  for (const record of records) sieve.add(record);
  return sieve.records;
}

/** The Events of a Namespace, a CRD or any other cluster-scoped object are in `default`, and so outlive it. */
function guardEvents(
  graph: Graph,
  home: string | undefined,
  terminating: KubeObject | undefined,
): { events: KubeObject[]; areOwn: boolean } {
  if (terminating && isKind(terminating, builtin.namespace) && ownersOf(terminating).length === 0) {
    const own = graph.get(refTo(builtin.event, namespaceEventName(terminating.metadata.uid), 'default'));
    return { events: own ? [own] : [], areOwn: true };
  }
  const events = [...new Set([home ?? 'default', 'default'])].flatMap(
    (namespace) => graph.list(builtin.event, { namespace, hint: { labelSelector: DELETION_KEY } }).objects,
  );
  return { events, areOwn: false };
}

async function searchJournal(
  inspector: Inspector,
  sought: Sought,
  terminating: KubeObject | undefined,
  { env }: RecordsRequest,
): Promise<{ removal?: Removal; isSearched: boolean; gaps: Gap[] }> {
  const { origin } = inspector.snapshot;
  if (!env || origin.source !== 'cluster') return { isSearched: false, gaps: [] };
  const gap = (reason: string): Gap => ({ resource: 'journal', type: 'failed', reason });
  const fits = ({ resource, object }: SavedObject): boolean =>
    takesIn({ ...resource, ...object.metadata }, sought) &&
    // A run that found the object terminating did not begin that.
    (!terminating || (object.metadata.uid === terminating.metadata.uid && !isTerminating(object)));
  try {
    const journal = openJournal(env);
    const { runs: all, unreadable } = await journal.list();
    // A journal can be large, and a terminating object says on which day to look.
    const runs = all.filter(
      ({ startedAt }) => !terminating || Math.abs(Date.parse(startedAt) - deletionRequestedAt(terminating)) < DAY,
    );
    const { result: system } = await inspector.ask((graph) => runs[0] && graph.get(SYSTEM));
    const here = runs.filter(({ cluster }) => isSameCluster(cluster, { ...origin, uid: system?.metadata.uid }));
    const { removal, unread } = await findRemoval(journal, here, sought.name, fits);
    return { removal, isSearched: true, gaps: [...unreadable.map(({ reason }) => reason), ...unread].map(gap) };
  } catch (error) {
    if (!(error instanceof JournalError)) throw error;
    return { isSearched: true, gaps: [gap(error.message)] };
  }
}

/** The journal is written before the delete, and knows nothing of what others did afterwards. */
function journalAccount(
  { header: { run, command, startedAt }, saved: { object }, above }: Removal,
  mayHaveReturned: boolean,
): Account {
  const { deletionTimestamp } = object.metadata;
  const chain = above.map(refOf);
  const did = deletionTimestamp
    ? `only finished the deletion of ${describeObject(object)}, which someone had asked for by ${deletionTimestamp}`
    : `saved ${describeObject(object)} in order to delete it${mayHaveReturned ? '; it may have been made again since, and deleted by another' : ''}`;
  const isFinishing = isTerminating(above[0] ?? object);
  return {
    deletion: {
      source: 'journal',
      // What `apply` deletes, it has mostly put back.
      confidence: deletionTimestamp || mayHaveReturned || command === 'apply' ? 'possible' : 'likely',
      object: chain[0] ?? refOf(object),
      at: startedAt,
      run,
      ...(isFinishing && { act: 'finished' }),
    },
    named: refOf(object),
    hasExisted: true,
    chain,
    evidence: [{ source: 'journal', text: `run ${run} of "unmoor ${command}" ${did}` }],
  };
}

/** A dependent comes back through its topmost owner. A kind that is no longer served cannot be named. */
function restoring({ header: { run }, saved, above }: Removal, isLastCopy: boolean): Remedy[] {
  const top = above.find((object) => !isContainer(object)) ?? saved.object;
  const what = isLastCopy ? describeObject(top) : `an earlier ${describeObject(top)}`;
  const target = [`${groupKindOf(top).toLowerCase()}/${top.metadata.name}`, ...namespaceArgs(top.metadata.namespace)];
  const one = { summary: `Bring ${what} back, with what went with it.`, argv: ['unmoor', 'restore', run, ...target] };
  const all = { summary: 'Bring back all that the run removed.', argv: ['unmoor', 'restore', run] };
  return above.some((object) => isKind(object, builtin.crd)) ? [all] : [one, all];
}
