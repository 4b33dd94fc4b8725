// What a controller has written into the object itself.
import { isCustom } from '../graph/traits.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { cleanupStatusesOf } from '../model/conventions.ts';
import { type Fields, isRecord, numberAt, recordsAt, stringAt, toCondition } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { groupKindOf } from '../model/ref.ts';
import { handlerRecordIn, isErrorKey, isMessageKey, timeIn } from '../model/status-words.ts';
import { counted } from '../model/wording.ts';
import { isFingerprint } from '../secrets/fingerprint.ts';
import { WITH_ERROR_FIELDS } from '../secrets/keep-list.ts';
import { quote } from './advice.ts';
import type { Case } from './case.ts';
import {
  classifyCondition,
  classifyFailure,
  classifyRemark,
  isAboutDeletion,
  isDeliberate,
} from './classify-message.ts';
import type { Symptom } from './symptom.ts';

/** Where in the object a record is, and the time that it or the nearest record around it bears. */
interface Place {
  path: string;
  time?: number;
  isError?: boolean;
}

const PHASE_KEYS = ['phase', 'state'];

/** What an operator that is built on unmoor reports. */
export function fromCleanupMark(object: KubeObject, finalizer: string | undefined): Symptom[] {
  const status = cleanupStatusesOf(object)[finalizer ?? ''];
  if (!status) return [];
  const { state, message, on } = status;
  const messageClass = ({ waiting: 'wait', failing: 'failure', refused: 'refusal' } as const)[state];
  const evidence = { source: 'annotation' as const, text: `the controller reports ${state}: ${quote(message)}` };
  return [{ messageClass, message, fullText: message, count: 1, on, isExplicit: true, evidence }];
}

export function fromStatus(subject: Case): Symptom[] {
  const { graph, object } = subject;
  // On built-in kinds the status is Kubernetes' own, except where load balancers and storage drivers report.
  const isOpenToOthers =
    isCustom(object) || isKind(object, builtin.service) || WITH_ERROR_FIELDS.includes(groupKindOf(object));
  const status = isOpenToOthers ? graph.whole(object)?.status : undefined;
  const handlers = Object.entries(object.metadata.annotations ?? {}).flatMap(([key, value]) => {
    const record = handlerRecordIn(value);
    return record ? fromRecord(subject, record, { path: `annotation ${key}` }) : [];
  });
  return [...(isRecord(status) ? fromRecord(subject, status, { path: 'status' }) : []), ...handlers];
}

function fromRecord(subject: Case, record: Fields, outer: Place): Symptom[] {
  if (record.success === true) return [];
  // The times at the top of a status are of all sorts of things.
  const times = outer.path === 'status' ? [] : Object.values(record).flatMap((value) => timeIn(value) ?? []);
  const place = { ...outer, time: times.length > 0 ? Math.max(...times) : outer.time };
  // A phase such as `DeleteFailed` is worth quoting only when no message comes with it.
  const isPhase = (key: string): boolean => PHASE_KEYS.includes(key) && !Object.keys(record).some(isMessageKey);
  return Object.entries(record).flatMap(([key, value]) => {
    const inner = { path: `${place.path}.${key}`, time: place.time, isError: isErrorKey(key) };
    if (/conditions$/i.test(key))
      return recordsAt(record, key).flatMap((condition) => fromCondition(subject, condition, inner.path));
    return [value].flat().flatMap((item) => {
      if (isRecord(item)) return fromRecord(subject, item, inner);
      const isSaid =
        typeof item === 'string' &&
        item !== '' &&
        !isFingerprint(item) &&
        (inner.isError || isMessageKey(key) || isPhase(key));
      return isSaid ? fromField(subject, item, record, { ...inner, isError: inner.isError || place.isError }) : [];
    });
  });
}

function fromField({ graph, since }: Case, message: string, record: Fields, { path, time, isError }: Place): Symptom[] {
  // A handler's record has a message only when the handler has raised an error.
  const retries = numberAt(record, 'retries');
  const phase = PHASE_KEYS.map((key) => stringAt(record, key) ?? '').join(' ');
  const isFailed = isError || retries || classifyRemark(phase) === 'failure';
  const messageClass = isFailed ? classifyFailure(message) : classifyRemark(message, true);
  const isOfDeletion = isAboutDeletion(`${path.replace(/[./]/g, ' ')} ${record.purpose ?? ''} ${phase} ${message}`);
  if (time === undefined && !isOfDeletion && messageClass === 'activity') return [];
  const tries = retries ? `, after ${counted(retries, 'attempt')}` : '';
  return [
    {
      messageClass,
      message,
      fullText: message,
      // A record that counts its attempts is rewritten at each, and its times say nothing of progress.
      time: retries && (time ?? since) >= since ? undefined : time && Math.min(time, graph.now),
      count: retries || 1,
      isDeliberate: isDeliberate(message),
      isAside: time === undefined && !isOfDeletion,
      evidence: { source: 'status', text: `${path}${tries}: ${quote(message)}` },
    },
  ];
}

function fromCondition({ object, since }: Case, record: Fields, path: string): Symptom[] {
  // Some list a condition only while it holds, and give it no status.
  const condition = toCondition({ status: 'True', ...record });
  const { type, status, reason = '', message = '', observedGeneration } = condition;
  const messageClass = classifyCondition(condition);
  const fullText = `${type} ${reason} ${message}`;
  const changed = timeIn(condition.lastTransitionTime);
  const written = timeIn(record.lastUpdateTime) ?? changed;
  const isNew = changed !== undefined && changed >= since;
  // `Paused` and `InUse` hold an object however long they have been true.
  const isHeld = messageClass === 'pause' || (messageClass === 'wait' && isDeliberate(type));
  // A condition that was False before the deletion keeps its old time when only its message changes.
  const isCurrent = isNew || (written ?? 0) >= since || isHeld || isAboutDeletion(fullText);
  // Deleting an object raises its generation.
  const mayBeCurrent = written === undefined || observedGeneration === (object.metadata.generation ?? Number.NaN);
  if (!messageClass || isFingerprint(type) || !(isCurrent || mayBeCurrent)) return [];
  const where = path === 'status.conditions' ? '' : `${path}: `;
  const said = `${type}=${status}${reason && ` (${reason})`}`;
  return [
    {
      messageClass,
      message: message || said,
      fullText,
      time: isNew ? changed : undefined,
      count: 1,
      isDeliberate: isDeliberate(fullText),
      isAside: !isCurrent,
      evidence: { source: 'condition', text: `${where}${said}${message && `: ${quote(message)}`}` },
    },
  ];
}
