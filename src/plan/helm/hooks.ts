// The delete hooks of a Helm release, as its record lists them.
import { builtin, isKind } from '../../model/builtins.ts';
import { compareText } from '../../model/collections.ts';
import { type Fields, numberAt, recordsAt, stringAt, stringsAt, valueAt } from '../../model/fields.ts';
import { HOOK_ANNOTATION, PRE_DELETE_DONE } from '../../model/helm.ts';
import type { Manifest } from '../../model/object.ts';

export type HookEvent = 'pre-delete' | 'post-delete';
export type DeletePolicy = 'before-hook-creation' | 'hook-succeeded' | 'hook-failed';

export interface Hook {
  event: HookEvent;
  /** Of its template in the chart. */
  path: string;
  weight: number;
  policies: string[];
  /** Ready to be created. Only a List gives several. Undefined when the text cannot be read. */
  manifests?: Manifest[];
}

/** In seconds. We poll where Helm watches, so a finished Job has to stay for long enough to be seen. */
const SHORTEST_TTL = 60;

/** In Helm's order: by weight, then by name, and then as the record has them, which is by kind. */
export function hooksIn(revision: Fields, event: HookEvent, parse: (text: string) => Manifest[] | undefined): Hook[] {
  const weightOf = (entry: Fields): number => numberAt(entry, 'weight') ?? 0;
  const nameOf = (entry: Fields): string => stringAt(entry, 'name') ?? '';
  return entriesFor(revision, event)
    .sort((a, b) => weightOf(a) - weightOf(b) || compareText(nameOf(a), nameOf(b)))
    .map((entry) => {
      const manifests = parse(stringAt(entry, 'manifest') ?? '');
      const declared = stringsAt(entry, 'delete_policies');
      return {
        event,
        path: stringAt(entry, 'path') ?? nameOf(entry),
        weight: weightOf(entry),
        policies: [
          ...(declared.length > 0 ? declared : ['before-hook-creation']),
          ...(manifests?.every(isShortLived) ? ['hook-succeeded', 'hook-failed'] : []),
        ],
        manifests: manifests?.map((manifest) => forCreation(manifest, event)),
      };
    });
}

/** Whether the record shows that they all succeeded in this uninstall. One hook may serve an install as well. */
export function hasPassedPreDelete(revision: Fields): boolean {
  const timeAt = (root: Fields, path: string): number => Date.parse(stringAt(root, path) ?? '');
  return entriesFor(revision, 'pre-delete').every(
    (entry) =>
      stringsAt(entry, 'events').includes(PRE_DELETE_DONE) ||
      (stringAt(entry, 'last_run.phase') === 'Succeeded' &&
        timeAt(entry, 'last_run.started_at') >= timeAt(revision, 'info.deleted')),
  );
}

/** The revision that follows, for an uninstall whose pre-delete hooks are over. */
export function pastPreDelete(revision: Fields, now: Date): Fields & { version: number } {
  const info = { status: 'uninstalling', deleted: now.toISOString(), description: 'Deletion in progress, by unmoor' };
  return {
    ...revision,
    version: (numberAt(revision, 'version') ?? 0) + 1,
    info: { ...(revision.info as Fields), ...info },
    hooks: recordsAt(revision, 'hooks').map((entry) => ({
      ...entry,
      events: stringsAt(entry, 'events').map((event) => (event === 'pre-delete' ? PRE_DELETE_DONE : event)),
    })),
  };
}

function entriesFor(revision: Fields, event: HookEvent): Fields[] {
  const names: string[] = event === 'pre-delete' ? [event, PRE_DELETE_DONE] : [event];
  return recordsAt(revision, 'hooks').filter((entry) => stringsAt(entry, 'events').some((it) => names.includes(it)));
}

function isShortLived(manifest: Manifest): boolean {
  return isKind(manifest, builtin.job) && (numberAt(manifest, 'spec.ttlSecondsAfterFinished') ?? NaN) < SHORTEST_TTL;
}

/** The annotation is how a hook's object is known again, and the items of a List lack it. */
function forCreation(manifest: Manifest, event: HookEvent): Manifest {
  const annotations = { [HOOK_ANNOTATION]: event, ...manifest.metadata.annotations };
  const annotated = { ...manifest, metadata: { ...manifest.metadata, annotations } };
  if (!isShortLived(manifest)) return annotated;
  return { ...annotated, spec: { ...(valueAt(manifest, 'spec') as Fields), ttlSecondsAfterFinished: SHORTEST_TTL } };
}
