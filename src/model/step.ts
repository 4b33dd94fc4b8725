// The vocabulary that planners speak and the executor understands. Every step names an end state, so running it
// twice does no harm, and a step is done only when that state has been read back from the server.

import type { Fields } from './fields.ts';
import {
  finalizersOf,
  type KubeObject,
  type ManagedFieldsEntry,
  type Manifest,
  type OwnerReference,
} from './object.ts';
import type { Ref } from './ref.ts';
import type { Resource } from './resource.ts';

export interface Plan {
  /** The steps of one wave run together, once every step of the earlier waves has reached its end state. */
  waves: Step[][];
  /** What the plan leaves alone on purpose, which the user might expect it to change. */
  spared?: Spared[];
  /** For a teardown: the UIDs of the objects that the user named. */
  named?: ReadonlySet<string>;
}

export interface Spared {
  /** What is not done to it. */
  action: Step['action'];
  object: Manifest;
  reason: string;
}

export type Step =
  | DeleteStep
  | SaveStep
  | ReleaseStep
  | EditStep
  | AdoptStep
  | CreateStep
  | RecreateStep
  | ApplyStep
  | ConfigureStep
  | ReplaceStep
  | AttachStep
  | BindStep
  | ReclaimPolicyStep
  | WaitStep;

export type StepOf<Action extends Step['action']> = Step & { action: Action };

/** A table with a function for each action. The compiler asks for the row of a new one. */
export type ByAction<Argument, Result> = { [A in Step['action']]: (step: StepOf<A>, argument: Argument) => Result };

interface Common<Subject = KubeObject> {
  resource: Resource;
  /** As the planner saw it; metadata is enough, unless it is to be created. Only this UID is ever written to. */
  object: Subject;
  /** Why, in words that fit every object of its group: steps that differ in their reason get separate lines. */
  reason?: string;
  leaks?: string[];
}

/** The UID of an object that an earlier step creates. A step on it is shown, and is planned again before it is run. */
export const NOT_YET_CREATED = '';

export type Propagation = 'Background' | 'Foreground' | 'Orphan';

/** Journals the object, deletes it and waits until it is gone. An object labelled as protected is refused. */
export interface DeleteStep extends Common {
  action: 'delete';
  /** Spare it if it has been written since the planner read it. For deletes that follow from what was read. */
  ifUnchanged?: boolean;
  /** A narrower guard, for an object that is written often: given the state about to be deleted, a reason spares it. */
  spareIf?: (live: KubeObject) => string | undefined;
  /** Default: see `propagationOf`. An object that is already terminating is deleted again only to set this. */
  propagation?: Propagation;
  /** In place of the object's own. One that is already terminating is deleted again to shorten it. */
  gracePeriodSeconds?: number;
  /** With `Orphan`: the UIDs of the dependents that lose this owner only so that later steps can delete them in order. */
  orphans?: string[];
  /** Done as soon as it is terminating, because a later step lets it go. */
  linger?: boolean;
  /** The UIDs of objects in earlier waves. If one of them was spared after all, or did not go, this one is spared too. */
  onlyAfter?: string[];
}

/** Journals an object that a later step will make someone else remove, such as its controller. */
export interface SaveStep extends Common {
  action: 'save';
  /** The plan keeps the object, and saves it only in case that fails. */
  stays?: boolean;
}

/** Journals the object and removes one finalizer. */
export interface ReleaseStep extends Common {
  action: 'release';
  finalizer: string;
}

/** A change that is worked out from the live object, and written only if that object has not changed again. */
export type Edit =
  | { action: 'scale'; replicas: number }
  /** `null` removes the annotation. */
  | { action: 'annotate'; key: string; value: string | null }
  | { action: 'remove-webhook'; webhook: string }
  /** Clears `blockOwnerDeletion`, so that the owner's foreground deletion stops waiting for this dependent. */
  | { action: 'unblock'; ownerUid: string }
  | { action: 'detach'; ownerUid: string }
  /** Records under the object's own version the managed fields of any version but these. */
  | { action: 'migrate-managers'; versions: string[] }
  /** Any merge patch. `purpose` ends the sentence "Patch Kind name to …". */
  | { action: 'patch'; patch: Fields; purpose: string };

/** `ifUnchanged`: it fails if the object has been written since the planner read it. */
export type EditStep = Common & Edit & { ifUnchanged?: boolean };

/** Attaches the object to whatever now bears each owner's kind and name, in place of any reference to that name. */
export interface AdoptStep extends Common {
  action: 'adopt';
  /** The UIDs of it and its dependents, if an earlier step has journalled them in case the garbage collector gets there first. */
  saved?: string[];
  /** Their UIDs are not used. */
  owners: OwnerReference[];
}

/** Creates the object, unless its name is taken. */
export interface CreateStep extends Common<Manifest> {
  action: 'create';
}

/** Brings a removed object back under a new UID, unless its name is taken, with its status and its living owners. */
export interface RecreateStep extends Common {
  action: 'recreate';
  /** Where the journal has the whole object. Without this, `object` must be whole. */
  location?: { run: string; offset: number; length: number };
  /** The terminating objects whose cleanup is known to wait for it. */
  neededBy?: KubeObject[];
  /** Of a retained volume: it goes on naming its old claim by UID, so that no namesake binds it unasked. */
  keepsClaimRef?: boolean;
  /** Set by `restore`, for which a name that is taken by a different object is a failure. */
  restore?: {
    /** The parent that its label names. */
    markedParent?: Ref;
    /** The old UIDs of parents that come back after it. It is created with no link to them. */
    laterParents: string[];
    /** Of a StatefulSet: the claims that must be there first, or its controller would make blank ones. */
    claims: string[];
    /** Of a CronJob: its running Jobs. */
    jobs: string[];
  };
}

interface ServerSideApply {
  manifest: Manifest;
  fieldManager: string;
}

/** Creates the object by a server-side apply, which is refused if its name is taken. */
export interface ApplyStep extends Common<Manifest>, ServerSideApply {
  action: 'apply';
}

/** Applies a manifest over `object`, which is whole, and journals that if the step has leaks. */
export interface ConfigureStep extends Common, ServerSideApply {
  action: 'configure';
  /** What the dry run returned. */
  result: Manifest;
  force?: boolean;
  /** The whole object as it should be, when an apply cannot get there because it would leave fields behind. */
  rewritten?: KubeObject;
  /** The managers whose fields pass to ours. */
  predecessors: ReadonlySet<string>;
}

/** Creates a new object in the place of `object`, which is whole and has gone by then, unless its name is taken. */
export interface ReplaceStep extends Common, ServerSideApply {
  action: 'replace';
  /** What the dry run returned. */
  result: Manifest;
  /** The manifest with the fields that it leaves to others, and the record of who owns those. */
  inherited?: { object: Manifest; managers: ManagedFieldsEntry[] };
}

/** Links a saved object, or its restored copy, to whatever now bears each parent's name, as it was linked before. */
export interface AttachStep extends Common, Pick<RecreateStep, 'location'> {
  action: 'attach';
  /** With their old UIDs. */
  parents: Ref[];
}

/** Gives a saved claim's volume to the claim of that name, unless another has taken it, and waits until it is bound. */
export interface BindStep extends Common {
  action: 'bind';
  /** Default: the one that the saved claim names. */
  volume?: string;
  /** The claim of the same namespace that the volume may be taken from. Default: the saved one. */
  from?: { name: string; uid: string };
}

/** Sets the policy of a retained volume, but only while it is bound to a restored claim that nothing is deleting. */
export interface ReclaimPolicyStep extends Common {
  action: 'reclaim-policy';
  /** As it was saved. */
  claim: KubeObject;
  policy: string;
}

/** Writes nothing. Without a UID in `object`, it looks at whatever bears the name. */
export interface WaitStep extends Common<Manifest> {
  action: 'wait';
  until: Until;
  /** After this many milliseconds it is skipped, and the run goes on. */
  atMost?: number;
}

export type Until =
  | { type: 'gone' }
  | {
      type: 'holds';
      /** Ends the sentence "Wait for Kind name to …". */
      goal: string;
      test: (live: KubeObject) => boolean;
      /** A reason why it never will, which ends the wait. */
      failure?: (live: KubeObject | undefined) => string | undefined;
    };

export type Outcome =
  /** `stored`: the server's answer to an apply. */
  | { status: 'done'; note?: string; stored?: KubeObject }
  /** The end state held already. */
  | { status: 'unchanged'; note?: string }
  /** The object is no longer the one that was planned for. Later waves still run. */
  | { status: 'skipped'; why: 'changed' | 'replaced' | 'gone' | 'name-taken' | 'vetoed'; note: string }
  | { status: 'skipped'; why: 'not-reached'; note: string }
  /** `stalled`: the write went through, and the wait for its effect ran out. */
  | { status: 'failed'; why: 'refused' | 'stalled' | 'stopped'; note: string };

export interface Execution {
  /** One for each step, in the plan's order; then one for each `later` step whose object could not be saved. */
  results: StepResult[];
  /** Every step was reached, none failed, and the end state was read back. */
  finished: boolean;
}

export interface StepResult {
  step: Step;
  /** Counted from 1, across all the plans of a run. */
  wave: number;
  outcome: Outcome;
}

export function stepsOf(plan: Plan): Step[] {
  return plan.waves.flat();
}

/** The policy that an object's finalizers ask for, which is the one that the garbage collector deletes it with. */
export function propagationBy(finalizers: readonly string[]): Propagation {
  if (finalizers.includes('orphan')) return 'Orphan';
  return finalizers.includes('foregroundDeletion') ? 'Foreground' : 'Background';
}

/** A policy in the request replaces the object's own, so one that nobody chose would throw away a wish to keep dependents. */
export function propagationOf({ propagation }: DeleteStep, live: KubeObject): Propagation {
  return propagation ?? propagationBy(finalizersOf(live));
}
