import type { Loss } from '../catalogue/catalogue.ts';
import type { KubeObject } from '../model/object.ts';
import type { Ref } from '../model/ref.ts';
import type { Cause, Confidence, Evidence, Impact } from '../model/report.ts';

/** A change that unmoor can make, to the objects of the diagnosis unless it names another. */
export type Repair =
  | { type: 'scale-up'; workload: Ref }
  | { type: 'remove-webhook'; configuration: Ref; webhook: string }
  | { type: 'remove-api-service'; apiService: Ref }
  | { type: 'remove-finished-pod'; pod: Ref }
  | { type: 'unblock-owner'; dependent: Ref; ownerUid: string }
  | { type: 'recover-namespace'; namespace: string }
  | { type: 'restore'; missing: Ref }
  | { type: 'cap' }
  | { type: 'remove-copies' }
  | { type: 'remove-orphans' }
  | { type: 'adopt' }
  | { type: 'keep' }
  /** `proven`: its controller left a trace, and a complete search found nothing else that could remove the finalizer. */
  | { type: 'release'; finalizer: string; loss: Loss; proven: boolean };

export interface Advice {
  summary: string;
  repair?: Repair;
  /** A command other than unmoor's own repair. */
  argv?: string[];
  leaks?: string[];
  impact?: Impact[];
}

/** Why one object, or a set that was judged together, is in trouble. */
export interface Verdict {
  cause: Cause;
  confidence: Confidence;
  /** One sentence about the subject, which is an object's name or a count such as "4 Challenges". */
  summarise(subject: string): string;
  objects: [KubeObject, ...KubeObject[]];
  culprit?: Ref;
  finalizer?: string;
  evidence: Evidence[];
  /** The least damaging first. */
  advice: Advice[];
}

/** All the objects that share a cause and a culprit. Most hold metadata only. */
export interface Diagnosis extends Verdict {
  /** What waits for the first object, outermost first. */
  chain: KubeObject[];
}

/** A blocker that is another object's deletion. */
export interface Wait {
  waitsFor: readonly KubeObject[];
}

export type Blocker = Verdict | Wait;

export function isVerdict(blocker: Blocker): blocker is Verdict {
  return 'cause' in blocker;
}
