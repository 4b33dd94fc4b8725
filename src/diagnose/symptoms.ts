import type { Graph } from '../graph/graph.ts';
import { phrasesOf, spellsAny } from '../graph/names.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { groupBy } from '../model/collections.ts';
import { cleanupStatusesOf, GUARD_COMPONENT } from '../model/conventions.ts';
import { SECOND } from '../model/duration.ts';
import { conditionsOf, stringAt } from '../model/fields.ts';
import type { LogRecord } from '../model/log.ts';
import { finalizersOf, type KubeObject } from '../model/object.ts';
import { groupOf, type Ref, refOf } from '../model/ref.ts';
import type { Evidence } from '../model/report.ts';
import { isBuiltInGroup } from '../snapshot/kinds.ts';
import { quote } from './advice.ts';
import type { Case } from './case.ts';
import { classifyCondition, classifyFailure, isAboutDeletion, type MessageClass } from './classify-message.ts';
import { hasWord, isAbout, isFailure, logsOf, textOf } from './logs.ts';

/** Something that was said about an object since its deletion began. Older trouble is not why it is stuck. */
export interface Symptom {
  messageClass: MessageClass;
  message: string;
  time?: number;
  evidence: Evidence;
  /** The object that the controller says it is waiting for. */
  on?: Ref;
  /** The component that an Event says it came from. */
  speaker?: string;
}

/** The normal noise of a controller that is getting on with it. */
const PASSING = /the object has been modified|Precondition failed: UID/;
/** Timestamps are cut to whole seconds, and clocks differ. */
const SLACK = 2 * SECOND;

/** The most recent first. `pods` are those of the finalizer's controller. */
export function symptomsOf(subject: Case, finalizer: string | undefined, pods: readonly KubeObject[] = []): Symptom[] {
  const { graph, object, since } = subject;
  const isCurrent = ({ time }: Symptom): boolean => time === undefined || time >= since - SLACK;
  const isOurs = (symptom: Symptom): boolean => !finalizer || !isForAnother(symptom, object, finalizer);
  const ownLogs = pods.flatMap((pod) => fromLog(logsOf(graph, pod), object, refOf(pod)));
  const observed = [
    ...[...fromConditions(subject), ...fromEvents(graph, object)].filter(isOurs),
    ...fromLog(graph.snapshot.suppliedLogs, object).filter(isOurs).reverse(),
    ...ownLogs.reverse(),
  ]
    .filter((symptom) => isCurrent(symptom) && !PASSING.test(symptom.message))
    .sort((a, b) => (b.time ?? graph.now) - (a.time ?? graph.now));
  return [...fromAnnotation(object, finalizer), ...observed];
}

export function isComplaint({ messageClass }: Symptom): boolean {
  return messageClass === 'failure' || messageClass === 'refusal';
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

function fromAnnotation(object: KubeObject, finalizer: string | undefined): Symptom[] {
  const status = cleanupStatusesOf(object)[finalizer ?? ''];
  if (!status) return [];
  const { state, message, on } = status;
  const messageClass = ({ waiting: 'wait', failing: 'failure', refused: 'refusal' } as const)[state];
  return [
    {
      messageClass,
      message,
      on,
      evidence: { source: 'annotation', text: `the controller reports ${state}: ${quote(message)}` },
    },
  ];
}

function fromConditions({ graph, object, since }: Case): Symptom[] {
  // On built-in kinds the conditions are Kubernetes' own, except that load balancer controllers report on Services.
  const isOpenToOthers = !isBuiltInGroup(groupOf(object.apiVersion)) || isKind(object, builtin.service);
  const whole = isOpenToOthers ? graph.whole(object) : undefined;
  return (whole ? conditionsOf(whole) : []).flatMap((condition) => {
    const { type, status, reason = '', message = '' } = condition;
    const changed = Date.parse(condition.lastTransitionTime ?? '');
    const isNew = changed >= since;
    // A condition that was False before the deletion keeps its old time when only its message changes.
    if (!isNew && !isAboutDeletion(condition)) return [];
    const evidence: Evidence = {
      source: 'condition',
      text: `${type}=${status}${reason && ` (${reason})`}${message && `: ${quote(message)}`}`,
    };
    const messageClass = classifyCondition(condition);
    const time = messageClass === 'activity' || isNew ? changed || 0 : undefined;
    return [{ messageClass, message: message || reason || type, time, evidence }];
  });
}

function fromEvents(graph: Graph, { kind, metadata }: KubeObject): Symptom[] {
  // The Events of a cluster-scoped object are kept in `default`.
  const { namespace = 'default', name, uid } = metadata;
  const byObject = graph.memo(fromEvents, `${namespace} ${kind}`, () => {
    const hint = { fieldSelector: `involvedObject.kind=${kind}` };
    return groupBy(graph.list(builtin.event, { namespace, whole: true, hint }).objects, subjectOf);
  });
  return [uid, `${kind}/${name}`]
    .flatMap((key) => byObject.get(key) ?? [])
    .map(fromEvent)
    .filter(({ speaker }) => speaker !== GUARD_COMPONENT);
}

function subjectOf({ involvedObject: subject }: KubeObject): string {
  return stringAt(subject, 'uid') ?? `${stringAt(subject, 'kind')}/${stringAt(subject, 'name')}`;
}

function fromEvent(event: KubeObject): Symptom {
  const firstOf = (...paths: string[]): string => paths.map((path) => stringAt(event, path)).find(Boolean) ?? '';
  const message = firstOf('message');
  const time = firstOf('series.lastObservedTime', 'lastTimestamp', 'eventTime', 'metadata.creationTimestamp');
  return {
    messageClass: event.type === 'Warning' ? classifyFailure(message) : 'activity',
    message,
    time: Date.parse(time) || undefined,
    speaker: firstOf('source.component', 'reportingComponent'),
    evidence: { source: 'event', text: `${firstOf('reason', 'type')}: ${quote(message)}` },
  };
}

function fromLog(records: readonly LogRecord[], object: KubeObject, pod?: Ref): Symptom[] {
  return records
    .filter((record) => isAbout(record, object))
    .map((record) => {
      const message = textOf(record);
      const messageClass = isFailure(record) ? classifyFailure(message) : 'activity';
      return {
        messageClass,
        message,
        time: record.time,
        evidence: { source: 'log', text: quote(message), ...(pod && { object: pod }) },
      };
    });
}
