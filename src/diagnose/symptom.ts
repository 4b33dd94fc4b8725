import { SECOND } from '../model/duration.ts';
import type { Ref } from '../model/ref.ts';
import type { Evidence } from '../model/report.ts';
import type { MessageClass } from './classify-message.ts';
import type { Overruling } from './recheck.ts';

/** Something that was said about an object since its deletion began. Older trouble is not why it is stuck. */
export interface Symptom {
  messageClass: MessageClass;
  message: string;
  /** With the type and the reason of its condition. */
  fullText: string;
  /** A log entry with all its fields, for finding names in. It may hold secrets: never print it, nor ask the server for a part. */
  line?: string;
  /** When it was last said. */
  time?: number;
  /** When it was first said, if that was earlier. */
  firstTime?: number;
  /** How often it was said. */
  count: number;
  evidence: Evidence;
  /** Of a wait: the controller holds the object on purpose, and is not merely seeing its own work through. */
  isDeliberate?: boolean;
  /** It was logged as an error, with the object's kind, namespace and name. */
  isExplicit?: boolean;
  /** It was said in passing, or perhaps before the deletion, and counts only when nothing else explains that. */
  isAside?: boolean;
  /** Why a complaint no longer holds. */
  overruling?: Overruling;
  /** The object that the controller says it is waiting for. */
  on?: Ref;
  /** The component that an Event says it came from. */
  speaker?: string;
}

/** The longest that a work queue of client-go waits before it tries again. */
export const LONGEST_BACKOFF = 1000 * SECOND;

/** It is in the object itself, and so holds until the controller says otherwise. */
export function isStanding({ evidence: { source } }: Symptom): boolean {
  return source !== 'log' && source !== 'event';
}

/** A controller that was still in that state would have said so again by now. */
export function isStale(symptom: Symptom, now: number): boolean {
  return !isStanding(symptom) && now - (symptom.time ?? now) > LONGEST_BACKOFF;
}

export function isBadNews({ messageClass }: Symptom): boolean {
  return messageClass === 'failure' || messageClass === 'refusal';
}

export function isWait({ messageClass, isAside }: Symptom): boolean {
  return messageClass === 'wait' && !isAside;
}

/** It has lately said, in an Event or a log, that it waits. */
export function saysItWaits(symptom: Symptom, now: number): boolean {
  return isWait(symptom) && !isStanding(symptom) && !isStale(symptom, now);
}
