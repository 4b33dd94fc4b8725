import type { Located } from '../../graph/locate.ts';
import type { KubeObject, Manifest, OwnerReference } from '../../model/object.ts';
import type { Rejection } from '../../model/rejection.ts';
import type { Finding, OwnedField, StepStatus } from '../../model/report.ts';
import type { ApplyStep, ConfigureStep, ReplaceStep } from '../../model/step.ts';
import type { Recreation } from '../recreate.ts';
import type { Applier } from './fields/takeover.ts';
import type { ApplyTarget } from './targets.ts';

export interface ApplySettings extends Applier {
  forceConflicts?: boolean;
  dropStaleFields?: boolean;
  replaceImmutable?: boolean;
  validate?: 'strict' | 'warn' | 'ignore';
  /** The command that makes this apply, for remedies. */
  argv: string[];
}

/** A reference to an owner that is gone. Left in place, it would hand the object to the garbage collector. */
export interface OwnerRepair {
  dead: OwnerReference;
  /** The object that has the owner's name now. Without one, the reference is removed. */
  successorUid?: string;
}

export interface Configuration extends ConfigureStep {
  /** What `--drop-stale-fields` takes from other managers. */
  dropped: OwnedField[];
}

export interface Replacement extends ReplaceStep {
  /** The server's objection to changing it in place. Without one, an earlier run has deleted the object already. */
  objection?: string;
  dependents: Located[];
  /** The paths of the fields that it inherits. */
  kept: string[];
}

/** Its manifest has the repairs made. */
export type PlannedWrite = (ApplyStep | Configuration | Replacement) & { repairs: OwnerRepair[] };

export interface Refused {
  action: 'refuse';
  findings: [Finding, ...Finding[]];
  rejection?: Rejection;
}

/** What the preflight concludes about one object. */
export type ApplyDecision =
  | PlannedWrite
  | Refused
  | { action: 'unchanged'; manifest: Manifest }
  /** The object is being deleted, or will go with `holder`: its namespace, definition or owner. */
  | { action: 'wait'; holder: Located }
  /** It cannot be judged until others of the set are written. `forecast`: under the CRD that is about to change. */
  | { action: 'defer'; needs: ApplyItem[]; forecast?: ApplyDecision };

/** Where one object of the set stands. Only `planned` items have work left. */
export interface ApplyItem extends ApplyTarget {
  decision: ApplyDecision;
  status: StepStatus;
  /** The object that the decision is about. */
  live?: KubeObject;
  /** The server's answer to our write, or the object that needed none. */
  stored?: KubeObject;
  writes: number;
  /** What happened, where the decision does not say it. */
  note?: string;
  /** What went wrong after the preflight had passed. */
  finding?: Finding;
  /** The journal's notes of the replacements that were begun under its name, the latest last. */
  unfinished: (Recreation & { run?: string })[];
}

export function newItem(target: ApplyTarget): ApplyItem {
  return { ...target, decision: { action: 'defer', needs: [] }, status: 'planned', writes: 0, unfinished: [] };
}

export function isOpen({ status }: ApplyItem): boolean {
  return status === 'planned';
}

export function hasFailed({ status }: ApplyItem): boolean {
  return status === 'failed';
}

export function isWrite(decision: ApplyDecision): decision is PlannedWrite {
  return decision.action === 'apply' || decision.action === 'configure' || decision.action === 'replace';
}

export function decide(item: ApplyItem, decision: ApplyDecision): void {
  item.stored = decision.action === 'unchanged' ? item.live : undefined;
  // A write that was repeated because its answer was lost fails its own precondition, though it has happened.
  if (decision.action === 'unchanged' && item.writes > 0) {
    item.status = 'done';
    return;
  }
  item.decision = decision;
  item.status = decision.action === 'unchanged' ? 'unchanged' : decision.action === 'refuse' ? 'failed' : 'planned';
}

export function fail(item: ApplyItem, note: string, finding?: Finding): void {
  Object.assign(item, { status: 'failed', note, finding });
}
