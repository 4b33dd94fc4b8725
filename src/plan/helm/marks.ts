// What Helm writes on objects, and what we add to its records.
import type { Manifest } from '../../model/object.ts';

export const RESOURCE_POLICY = 'helm.sh/resource-policy';
export const HOOK_ANNOTATION = 'helm.sh/hook';

/** On the record of the revision that we add to say that an uninstall has got past its pre-delete hooks. */
export const UNINSTALL_ANNOTATION = 'unmoor.dev/uninstall';

/** Takes the place of the event `pre-delete` in that revision. Helm passes over an event that it does not know. */
export const PRE_DELETE_DONE = 'pre-delete-done';

export function isUninstallRecord({ metadata }: Manifest): boolean {
  return metadata.annotations?.[UNINSTALL_ANNOTATION] !== undefined;
}

/** Empty for an object that is no hook. */
export function hookEventsOf({ metadata }: Manifest): string[] {
  const events = metadata.annotations?.[HOOK_ANNOTATION]?.split(',') ?? [];
  return events.map((event) => event.trim().toLowerCase());
}

export function isDeleteEvent(event: string): boolean {
  return event === 'pre-delete' || event === 'post-delete';
}
