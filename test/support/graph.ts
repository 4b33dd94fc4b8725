// Puts questions to plain objects as if a cluster held them. They pass through the real redaction on the way.
import { bundledCatalogue } from '../../src/catalogue/bundled.ts';
import { explain, scan } from '../../src/diagnose/diagnose.ts';
import { toFindings } from '../../src/diagnose/findings.ts';
import { joinSameCause } from '../../src/diagnose/same-cause.ts';
import { Graph } from '../../src/graph/graph.ts';
import { parseLog } from '../../src/input/logs.ts';
import { groupBy, uniqueBy } from '../../src/model/collections.ts';
import { describeRef, groupKindOf, groupOf, refOf } from '../../src/model/ref.ts';
import { batch } from '../../src/read/batch.ts';
import { inferKinds } from '../../src/read/inferred-kinds.ts';
import { Inspector } from '../../src/read/inspector.ts';
import { scrubRecord } from '../../src/secrets/recording.ts';
import { redactor } from '../../src/secrets/redact.ts';
import { isBuiltInGroup, kindKey, splitKind } from '../../src/snapshot/kinds.ts';
import { Snapshot } from '../../src/snapshot/snapshot.ts';
import { definitionOf, lease, NOW, namespace } from './world.ts';

export const FORBIDDEN = { failure: { status: 403, message: 'forbidden' } };

interface Circumstances {
  /** Kinds that we may neither list nor get. */
  unreadable?: string[];
  /** Namespaces that do not exist, though objects are in them. */
  absent?: string[];
  /** The lines of the log of each Pod whose name starts like the key. */
  logs?: Record<string, string[]>;
  /** What the server's metrics say. Left out: they may not be read. */
  watchers?: Record<string, number>;
  /** Answers a read in place of the objects. By default dry runs pass, evictions may not be tried, and access reviews say no. */
  reply?: (read) => object | undefined | false;
}

const redact = redactor(bundledCatalogue);
const addressOf = ({ apiVersion, kind, metadata }) => `${apiVersion} ${kind} ${metadata.namespace}/${metadata.name}`;

/** Adds the Namespaces and CRDs that the objects need, and a heartbeat. Of two with one name, the later counts. */
function complete(given, absent) {
  const homes = [...new Set(given.flatMap(({ metadata }) => metadata.namespace ?? []))];
  const custom = uniqueBy(given, groupKindOf).filter(({ apiVersion }) => !isBuiltInGroup(groupOf(apiVersion)));
  const implied = [
    ...[...homes, 'kube-node-lease'].filter((name) => !absent.includes(name)).map((name) => namespace(name)),
    ...custom.map((each) => definitionOf(each)),
    lease('kube-node-lease/worker', 'worker', 0),
  ];
  return [...new Map([...implied, ...given].map((each) => [addressOf(each), each])).values()];
}

/** An empty snapshot, and a way to record the answer to any read in it. */
function clusterOf(given, { unreadable = [], absent = [], logs = {}, watchers, reply }: Circumstances) {
  const objects = complete(given, absent);
  const byKind = groupBy(objects.map(redact), groupKindOf);
  const resources = inferKinds(objects).map((resource) => ({ ...resource, verbs: ['list', 'delete'] }));
  const snapshot = new Snapshot({ source: 'cluster', server: 'nowhere' }, NOW, { resources, unavailable: [] });

  function answerTo(read) {
    if (read.op === 'watchers') return watchers ? { watchers } : FORBIDDEN;
    if (read.evict) return FORBIDDEN;
    if (read.op === 'probe' || read.op === 'access') return { allowed: read.op === 'probe' };
    if (read.op === 'logs') {
      const lines = Object.entries(logs).flatMap(([name, own]) => (read.pod.startsWith(name) ? own : []));
      return { records: parseLog(lines.join('\n')).map(scrubRecord) };
    }
    if (unreadable.includes(splitKind(read.kind).kind)) return FORBIDDEN;
    // A selector is only a hint to the server, and rules filter what comes back.
    const found = (byKind.get(read.kind) ?? [])
      .filter(({ metadata }) => (read.namespace ?? metadata.namespace) === metadata.namespace)
      .filter(({ metadata }) => read.op === 'list' || metadata.name === read.name);
    return {
      found: read.whole ? found : found.map(({ apiVersion, kind, metadata }) => ({ apiVersion, kind, metadata })),
    };
  }

  function record(read, round) {
    const { found, ...answer } = { ...answerTo(read), ...reply?.(read) };
    snapshot.record({ read, round, ...answer }, answer.failure ? undefined : found);
  }
  return { snapshot, record };
}

/** A graph in which every kind has been listed whole, and `reads` have been made too. */
export function graphOf(objects, { reads = [], ...circumstances }: Circumstances & { reads?: object[] } = {}) {
  const { snapshot, record } = clusterOf(objects, circumstances);
  const lists = snapshot.kinds.discovery.resources.map((it) => ({ op: 'list', kind: kindKey(it), whole: true }));
  for (const read of [...lists, { op: 'watchers' }, ...reads]) record(read, 1);
  return new Graph(snapshot, bundledCatalogue);
}

/** Asks as the commands do: a question gets only what it reads, round by round. */
export function ask(objects, question, circumstances: Circumstances = {}) {
  const { snapshot, record } = clusterOf(objects, circumstances);
  const read = async (wanted) => {
    const round = ++snapshot.round;
    for (const each of batch(wanted, snapshot)) record(each, round);
  };
  return new Inspector(snapshot, bundledCatalogue, { read }).ask(question);
}

/** The findings about `target`, which is one of the objects too. `stuckAfter` is in milliseconds. */
export async function why(target, others = [], { stuckAfter, ...circumstances } = {}) {
  const question = (graph) => {
    const found = graph.find(refOf(target));
    return found.state === 'present' ? explain(graph, [found.object], stuckAfter) : [];
  };
  return findingsIn(await ask([target, ...others], question, circumstances));
}

/** The findings of a scan. The options are those of `scan`, and the circumstances. */
export async function scanned(objects, options = {}) {
  return findingsIn(await ask(objects, (graph) => scan(graph, options), options));
}

/** Findings as tables state them: objects by their descriptions, and each one's typed repairs beside its commands. */
function findingsIn({ result, graph, gaps }) {
  return joinSameCause(result).map((diagnosis) => {
    const [{ object, culprit, finalizer, chain = [], evidence, remedies, ...rest }] = toFindings(graph, [diagnosis]);
    return {
      ...rest,
      object: describeRef(object),
      culprit: culprit && describeRef(culprit),
      culpritUid: culprit?.uid,
      finalizer,
      chain: chain.map(describeRef),
      repairs: remedies.flatMap(({ repair }) => repair ?? []),
      commands: remedies.flatMap(({ argv }) => argv?.join(' ') ?? []),
      leaks: remedies.flatMap(({ leaks = [] }) => leaks),
      sources: evidence.map(({ source }) => source),
      evidence: evidence.map(({ text }) => text).join('\n'),
      gaps: [...new Set(gaps.map(({ resource }) => resource))],
    };
  });
}
