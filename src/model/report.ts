import type { Cause } from './causes.ts';
import type { Checked } from './checked.ts';
import type { Deletion } from './deletion.ts';
import type { Ref } from './ref.ts';
import type { Repair } from './repair.ts';

export type Confidence = 'certain' | 'likely' | 'possible';

export interface Evidence {
  /** Where it was seen. */
  source:
    | 'annotation'
    | 'audit-log'
    | 'catalogue'
    | 'collector'
    | 'condition'
    | 'discovery'
    | 'event'
    | 'group'
    | 'guard'
    | 'helm'
    | 'impact'
    | 'journal'
    | 'lease'
    | 'likeness'
    | 'log'
    | 'managed-fields'
    | 'manifest'
    | 'metrics'
    | 'name'
    | 'node'
    | 'object'
    | 'output'
    | 'owner'
    | 'pod'
    | 'probe'
    | 'rbac'
    | 'read'
    | 'read-back'
    | 'reference'
    | 'status'
    | 'workload';
  text: string;
  object?: Ref;
}

/** One consequence of a write, for a group of like objects. */
export interface Impact {
  effect: 'deleted' | 'data-destroyed' | 'cleanup-runs' | 'cleanup-skipped' | 'left-broken';
  /** The first of `objects`. */
  object: Ref;
  count: number;
  objects: Ref[];
  reason: string;
  /** Whether `restore` undoes it. */
  restorable: boolean;
}

export interface Remedy {
  summary: string;
  /** The change that unmoor would make, if it is one of ours. */
  repair?: Repair;
  argv?: string[];
  /** `argv`, quoted for a POSIX shell, ready to paste. */
  command?: string;
  /** It is the step after the remedy before it, and no alternative to that. */
  follows?: true;
  /** What is left behind or lost by taking this remedy. */
  leaks?: string[];
  /** What taking it sets in motion, as far as a diagnosis reads. */
  impact?: Impact[];
}

export interface OwnedField {
  path: string;
  /** Empty for a default, or for what admission added. */
  managers: string[];
}

export interface Finding {
  cause: Cause;
  confidence: Confidence;
  summary: string;
  /** The last stuck object in the chain; for a group, one example. */
  object: Ref;
  /** How many objects share this cause and culprit. */
  count: number;
  objects: Ref[];
  /** What to look at: the missing object, webhook configuration, Pod, workload or producer. */
  culprit?: Ref;
  finalizer?: string;
  /** Where one cause holds several finalizers: all of them, starting with `finalizer`. */
  finalizers?: string[];
  /** The objects that wait for `object`, outermost first. Absent when nothing does. */
  chain?: Ref[];
  /** When the deletion of `object` was asked for. */
  since?: string;
  /** The kubeconfig context, in a report on several clusters. */
  context?: string;
  /** In a plan of `fix` or `sweep`: whether its steps solve this. */
  planned?: boolean;
  /** The leftover or contested fields that make an apply fail. */
  fields?: OwnedField[];
  evidence: Evidence[];
  remedies: Remedy[];
}

/** The fields by which a finding names its objects. The first is the example. */
export function concerning(objects: [Ref, ...Ref[]]): Pick<Finding, 'object' | 'count' | 'objects'> {
  return { object: objects[0], count: objects.length, objects };
}

/** A finding that an ignore file sets aside. */
export interface IgnoredFinding extends Finding {
  /** `entry` is its file and line. */
  ignoredBy: { reason: string; until?: string; entry: string }[];
}

/** Something that could not be read. Nothing is concluded from its absence. */
export interface Gap {
  resource: string;
  /** `unread`: the read was not made, as when a dump lacks it. */
  type: 'forbidden' | 'failed' | 'unread';
  reason: string;
  namespace?: string;
  context?: string;
  /** A refusal that cannot bear on the answer. It does not change the exit code. */
  irrelevant?: true;
}

/** Whether a gap keeps "nothing is wrong" from being the whole answer. */
export function isIncomplete({ gaps }: Pick<Report, 'gaps'>): boolean {
  return gaps.some(({ irrelevant }) => !irrelevant);
}

export type StepStatus = 'planned' | 'done' | 'unchanged' | 'skipped' | 'failed';

/** One field that a step changes. Secret values are masked before they get into one. */
export interface FieldChange {
  op: 'add' | 'change' | 'remove';
  path: string;
  before?: unknown;
  after?: unknown;
}

/** One change that a command made or would make. */
export interface StepReport {
  /** A verb: `delete`, `release`, `adopt`, `create`, `configure`… */
  action: string;
  summary: string;
  status: StepStatus;
  /** For a group, one example. */
  object: Ref;
  count: number;
  objects: Ref[];
  /** Steps of one wave run together, after every earlier wave. */
  wave?: number;
  /** Why it comes where it does, or why it was skipped or failed. */
  reason?: string;
  /** From the live object to the result. */
  diff?: FieldChange[];
  leaks?: string[];
}

export interface Report {
  apiVersion: 'unmoor/v1';
  /** Root causes, the most important first. */
  findings: Finding[];
  /** With `scan --ignore`. They do not count for the exit code. */
  ignored?: IgnoredFinding[];
  gaps: Gap[];
  /** What `why` was asked about. */
  target?: Ref;
  /** What a plan of `delete` was asked for. */
  targets?: Ref[];
  /** The cluster that was read, where that is one and is known. */
  cluster?: { server: string; context?: string };
  /** Who asked for the deletion of the target, where that is on record. */
  deletion?: Deletion;
  /** What a diagnosis that found no problem looked for. */
  checked?: Checked;
  /** When the cluster was read. */
  observedAt?: string;
  /** All that the steps set in motion, or would have if the write was refused. */
  impact?: Impact[];
  steps?: StepReport[];
  warnings?: string[];
  /** Of a write that was carried out: whether its end state was read back. */
  finished?: boolean;
  /** The journal's name for this run, for `restore`. */
  run?: string;
}

/** A warning, which may end in a command. */
export type Note = string | { text: string; argv: string[] };

/** A report whose commands are still words, without the flags that take them to the cluster. */
export interface Draft extends Omit<Report, 'apiVersion' | 'warnings'> {
  warnings?: Note[];
}
