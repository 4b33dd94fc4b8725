// What a paste shows, beyond whole objects.
import { builtin, isKind } from './builtins.ts';
import type { InputError } from './errors.ts';
import { groupKindOf, type Ref } from './ref.ts';
import type { Evidence } from './report.ts';

/** In place of a name or a kind that the paste does not give. */
export const UNNAMED = '(unnamed)';
export const UNKNOWN_KIND = 'Object';
/** Rules treat custom kinds unlike Kubernetes' own, so one whose group is not shown gets this. No report has it. */
export const UNKNOWN_API_VERSION = 'unknown.invalid/v1';
/** How the UID begins that an object is given if none is shown. No report has that either. */
export const EXCERPT_UID = 'excerpt:';
/** The deletion time of an object that is only shown to be terminating. */
export const UNKNOWN_TIME = 0;

/** Whether it is of a kind of Kubernetes' own that has no namespace. */
export function isClusterScoped(object: { apiVersion?: string; kind: string }): boolean {
  const kinds = Object.values(builtin).filter(({ namespaced }) => !namespaced);
  return groupKindOf(object) === 'VolumeAttachment.storage.k8s.io' || isKind(object, ...kinds);
}

/** An object of which only a part is shown, as by a table or `kubectl describe`. */
export interface Excerpt {
  /** Its kind as kubectl takes it, if that is known. */
  type?: string;
  /** Whether the output would have told of a deletion. A table of custom objects does not. */
  showsDeletion: boolean;
  /** Of a claim: the Pods that name it. */
  usedBy?: string[];
}

/** An error of a command, an entry of a controller's log, or a complaint in a status or an Event. */
export interface Statement {
  source: Evidence['source'];
  /** Scrubbed. */
  text: string;
  /** What the command or the entry was about, as far as it says. */
  subject?: Ref;
  /** The command was one that deletes. */
  isOfDeletion?: boolean;
  /** It says that its subject was deleted, and a later output lists that. */
  isStillListed?: boolean;
}

/** A Helm release, as `helm status`, `list` or `history` shows it, or as an error of Helm's names it. */
export interface ShownRelease {
  name?: string;
  namespace?: string;
  status?: string;
  error?: string;
}

export interface Pasted {
  /** By UID. */
  excerpts: ReadonlyMap<string, Excerpt>;
  statements: readonly Statement[];
  releases: readonly ShownRelease[];
  /** Why some of it could be read only in part. */
  damage: readonly InputError[];
}
