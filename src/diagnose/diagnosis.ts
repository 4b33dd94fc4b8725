import type { Edge } from '../graph/waits-for.ts';
import type { Cause } from '../model/causes.ts';
import { isHold } from '../model/conventions.ts';
import type { KubeObject } from '../model/object.ts';
import type { Ref } from '../model/ref.ts';
import type { Repair } from '../model/repair.ts';
import type { Confidence, Evidence, Remedy } from '../model/report.ts';

/** A remedy as a rule gives it. `argv` is for a command other than the repair's own. */
export interface Advice extends Omit<Remedy, 'command'> {
  /** In a diagnosis that joins several, the one that this is for. */
  part?: Diagnosis;
}

/** Why one object, or a set that was judged together, is in trouble. */
export interface Verdict {
  cause: Cause;
  confidence: Confidence;
  /** One sentence about the subject, which is an object's name or a count such as "4 Challenges". */
  summarise(subject: string): string;
  /** What sets it apart from others of its cause and culprit, such as the controller's words. */
  detail?: string;
  objects: [KubeObject, ...KubeObject[]];
  culprit?: Ref;
  finalizer?: string;
  evidence: Evidence[];
  /** The least damaging first. */
  advice: Advice[];
  /** The release that `advice` would offer if there were no cause further in. `isForceable`: `--force` clears those. */
  withheld?: { release: Release; isForceable: boolean };
  /** Its advice lets the deletion go ahead, though that of its cause in general does not. */
  resumes?: true;
  /** Someone has made the repair already, and it is about to take effect. */
  passes?: true;
}

export type Release = Extract<Repair, { type: 'release' }>;

/** All the objects that share a cause and a culprit. Most hold metadata only. */
export interface Diagnosis extends Verdict {
  /** What waits for the first object, outermost first. */
  chain: KubeObject[];
  /** The outermost of those for which `fix --finalizer` would release this finalizer, and none further out. */
  releaseFrom?: KubeObject;
  /** Only a hunch leads to it, which gives the target no say over its finalizers. */
  isHunch?: true;
  /** In a diagnosis that stands for several: those, none of which stands for others. */
  members?: Diagnosis[];
  /** In a diagnosis that joins those of several finalizers. */
  finalizers?: string[];
}

/** A blocker that is another object's deletion. */
export interface Wait {
  waitsFor: readonly KubeObject[];
  /** Why `finalizer` is thought to wait. Left out where Kubernetes itself defines the wait. */
  edge?: Edge;
  finalizer?: string;
}

export type Blocker = Verdict | Wait;

export function isVerdict(blocker: Blocker): blocker is Verdict {
  return 'cause' in blocker;
}

/** For verdicts that nothing waits for. */
export function unchained(verdicts: readonly Verdict[]): Diagnosis[] {
  return verdicts.map((verdict) => ({ ...verdict, chain: [] }));
}

export function releaseIn({ advice }: Verdict): Release | undefined {
  return advice.map(({ repair }) => repair).find((repair) => repair?.type === 'release');
}

/** Whether `fix --force` makes this release. */
export function isForceable(cause: Cause, { finalizer, proven, loss }: Release): boolean {
  return proven && (isHold(finalizer) || (cause === 'controller-gone' && loss !== 'data'));
}
