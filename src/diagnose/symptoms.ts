// Gathers what was said about an object: in its status, in Events and in logs.
import type { Graph } from '../graph/graph.ts';
import { phrasesOf, shareWord, spellsAny } from '../graph/names.ts';
import { workloadsOf } from '../graph/workloads.ts';
import { builtin } from '../model/builtins.ts';
import { groupBy } from '../model/collections.ts';
import { GUARD_COMPONENT } from '../model/conventions.ts';
import { SECOND } from '../model/duration.ts';
import { numberAt, stringAt } from '../model/fields.ts';
import type { LogRecord } from '../model/log.ts';
import { finalizersOf, type KubeObject } from '../model/object.ts';
import { type Ref, refOf } from '../model/ref.ts';
import { quote } from './advice.ts';
import type { Case } from './case.ts';
import {
  classifyFailure,
  classifyRemark,
  isAboutDeletion,
  isDeliberate,
  type MessageClass,
} from './classify-message.ts';
import { isError, logsOf, textOf } from './logs.ts';
import { hasWord, mentionOf, statesKind } from './mentions.ts';
import { recheck } from './recheck.ts';
import { fromCleanupMark, fromStatus } from './status-symptoms.ts';
import { isBadNews, type Symptom } from './symptom.ts';

export type { Symptom };

/** The normal noise of a controller that is getting on with it. No cleanup depends on an Event. */
const PASSING = /the object has been modified|Precondition failed: UID|cannot \w+ resource \\*"events\\*"/;
/** client-go's own lines, on Events that it sends or drops and on requests that it delays. */
const OF_THE_CLIENT =
  /Server rejected event|(Unable to (write|record)|Could not construct reference.*report) event|^Event\(v1\.|^Event occurred|client-side throttling|^Throttling request/is;
/** Verbose logs name functions, such as `updateErrorStatus`, and print whole structs. */
const CODE = /\b[a-z]+[A-Z]\w*|\{.*/gs;
/** Timestamps are cut to whole seconds, and clocks differ. */
const SLACK = 2 * SECOND;
/** So many later passes, without the complaint, show that the controller has got past it. */
const PASSES = 3;
const OVERTAKEN_AFTER = 30 * SECOND;

/** The most recent first. `pods` are those of the finalizer's controller. */
export function symptomsOf(subject: Case, finalizer: string | undefined, pods: readonly KubeObject[] = []): Symptom[] {
  const { graph, object, since } = subject;
  const isOurs = (symptom: Symptom): boolean => !finalizer || !isForAnother(symptom, object, finalizer);
  const inPerspective = (event: Symptom): Symptom =>
    finalizer &&
    isBystander(event, [finalizer, object.apiVersion, object.kind, ...pods.map(({ metadata }) => metadata.name)], graph)
      ? { ...event, isAside: true }
      : event;
  const observed = [
    ...[...fromStatus(subject), ...fromEvents(graph, object).map(inPerspective)].filter(isOurs),
    ...fromLog(subject, graph.snapshot.suppliedLogs).filter(isOurs),
    ...pods.flatMap((pod) => fromLog(subject, logsOf(graph, pod), refOf(pod))),
  ]
    .filter(({ time = since, message }) => time >= since - SLACK && !PASSING.test(message))
    .sort((a, b) => (b.time ?? graph.now) - (a.time ?? graph.now));
  const homes = pods.flatMap(({ metadata }) => metadata.namespace ?? []);
  return [...fromCleanupMark(object, finalizer), ...observed].map((symptom) =>
    isBadNews(symptom)
      ? { ...symptom, overruling: recheck(subject, symptom.message, symptom.time ?? since, homes) }
      : symptom,
  );
}

/** What any healthy controller says now and then. */
export function isNoise(message: string): boolean {
  return PASSING.test(message) || OF_THE_CLIENT.test(message);
}

/** A failure or a refusal that still holds. */
export function isComplaint(symptom: Symptom): boolean {
  return isBadNews(symptom) && !symptom.isAside && !symptom.overruling;
}

/** Each source's latest complaint. An earlier one has been overtaken. */
export function latestComplaints(symptoms: readonly Symptom[]): Symptom[] {
  // One failure is often logged several times on its way up, and not always as an error.
  return [...groupBy(symptoms.filter(isComplaint), ({ evidence }) => evidence.source).values()].map(
    ([latest, ...earlier]) =>
      [latest, ...earlier].find(({ isExplicit, time = 0 }) => isExplicit && (latest.time ?? 0) - time < SLACK) ??
      latest,
  );
}

/** Whether it names another of the object's finalizers, or comes from a component that is named for one. */
function isForAnother({ message, speaker = '' }: Symptom, object: KubeObject, finalizer: string): boolean {
  // A stopping Pod fails its probes, which has nothing to do with its finalizers.
  if (speaker === 'kubelet') return true;
  const pointsAt = (one: string, other: string): boolean => {
    const distinctive = phrasesOf(one).filter((phrase) => !phrasesOf(other).includes(phrase));
    return (one.includes('.') && hasWord(message, one)) || spellsAny(distinctive, [speaker]);
  };
  return finalizersOf(object).some((other) => pointsAt(other, finalizer) && !pointsAt(finalizer, other));
}

/** A policy engine or a scanner reports on everyone's objects. `names` are those that the controller goes by. */
function isBystander({ speaker = '', message }: Symptom, names: readonly string[], graph: Graph): boolean {
  if (isAboutDeletion(message) || shareWord([speaker], names)) return false;
  return workloadsOf(graph).objects.some(({ metadata }) => shareWord([speaker], [metadata.name]));
}

function fromEvents(graph: Graph, object: KubeObject): Symptom[] {
  // The Events of a cluster-scoped object are kept in `default`.
  const { kind, metadata } = object;
  const { namespace = 'default', name, uid } = metadata;
  const byObject = graph.memo(fromEvents, `${namespace} ${kind}`, () => {
    const hint = { fieldSelector: `involvedObject.kind=${kind}` };
    return groupBy(graph.list(builtin.event, { namespace, whole: true, hint }).objects, subjectOf);
  });
  return [uid, `${kind}/${name}`]
    .flatMap((key) => byObject.get(key) ?? [])
    .map((event) => fromEvent(event, object))
    .filter(({ speaker }) => speaker !== GUARD_COMPONENT);
}

function subjectOf({ involvedObject: subject }: KubeObject): string {
  return stringAt(subject, 'uid') ?? `${stringAt(subject, 'kind')}/${stringAt(subject, 'name')}`;
}

function fromEvent(event: KubeObject, object: KubeObject): Symptom {
  const firstOf = (...paths: string[]): string => paths.map((path) => stringAt(event, path)).find(Boolean) ?? '';
  const message = firstOf('message', 'reason');
  const time = firstOf('series.lastObservedTime', 'lastTimestamp', 'eventTime', 'metadata.creationTimestamp');
  return {
    // Kopf has a third type, `Error`.
    ...reading(message, object, /^(Warning|Error)$/.test(firstOf('type')) ? 'error' : 'info'),
    message,
    fullText: message,
    time: Date.parse(time) || undefined,
    firstTime: Date.parse(firstOf('firstTimestamp')) || undefined,
    count: numberAt(event, 'series.count') || numberAt(event, 'count') || 1,
    speaker: firstOf('source.component', 'reportingComponent'),
    evidence: { source: 'event', text: `${firstOf('reason', 'type')}: ${quote(message)}` },
  };
}

/** One symptom for each message, however often it was logged. The latest first. */
function fromLog({ graph, object, since }: Case, records: readonly LogRecord[], pod?: Ref): Symptom[] {
  const about = records.filter((record) => {
    const mention = (record.time ?? since) >= since - SLACK && mentionOf(record, object, graph.kinds);
    return mention && !OF_THE_CLIENT.test(record.message) && (mention === 'exact' || !hasNamesake(graph, object));
  });
  const groups = [...groupBy(about.toReversed(), textOf)].map(([message, said]) => {
    const [record] = said;
    const symptom: Symptom = {
      ...reading(message, object, isError(record) ? 'error' : record.level),
      message,
      fullText: message,
      line: record.line,
      time: record.time,
      firstTime: said.at(-1)?.time,
      count: said.length,
      isExplicit: isError(record) && mentionOf(record, object, graph.kinds) === 'exact' && statesKind(record, object),
      evidence: { source: 'log', text: quote(message), ...(pod && { object: pod }) },
    };
    return { symptom, times: said.map(({ time }) => time ?? 0) };
  });
  const passes = groups.filter(
    ({ symptom }) => symptom.messageClass === 'wait' || (!isBadNews(symptom) && isAboutDeletion(symptom.message)),
  );
  const passed = passes.flatMap(({ times }) => times).sort((a, b) => b - a);
  const isOvertaken = ({ time = graph.now }: Symptom): boolean =>
    (passed[PASSES - 1] ?? 0) > time && (passed[0] ?? 0) > time + OVERTAKEN_AFTER;
  return groups.map(({ symptom }) =>
    isBadNews(symptom) && isOvertaken(symptom) ? { ...symptom, isAside: true } : symptom,
  );
}

function hasNamesake(graph: Graph, object: KubeObject): boolean {
  const resource = graph.resourceOf(object);
  const { name, namespace } = object.metadata;
  const byName = graph.memo(hasNamesake, `${object.apiVersion} ${object.kind}`, () =>
    groupBy(resource ? graph.list(resource).objects : [], ({ metadata }) => metadata.name),
  );
  return byName.get(name)?.some(({ metadata }) => metadata.namespace !== namespace) ?? false;
}

function reading(
  message: string,
  { metadata }: KubeObject,
  level: LogRecord['level'],
): { messageClass: MessageClass; isDeliberate: boolean; isAside: boolean } {
  // An object may well be called `failed` or `paused`.
  const text = message.replaceAll(`"${metadata.name}"`, '');
  const messageClass =
    level === 'error' ? classifyFailure(text) : classifyRemark(text.replace(CODE, ' '), level !== 'info');
  // "Deleting the Node is not allowed", as information, tells of a step that is left out.
  return { messageClass, isDeliberate: isDeliberate(text), isAside: level === 'info' && messageClass === 'refusal' };
}
