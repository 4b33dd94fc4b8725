import type { Graph } from '../../graph/graph.ts';
import { isContainer } from '../../graph/traits.ts';
import { isData } from '../../impact/losses.ts';
import { isProtected, PROTECT_LABEL } from '../../model/conventions.ts';
import type { KubeObject } from '../../model/object.ts';
import { listed } from '../../model/wording.ts';
import type { Users } from './users.ts';

/** Why an object stays, and the other object that is the cause, if one is. */
export interface SkipReason {
  /** Given how to name the cause: in full for a few objects, by its kind for many. */
  explain(name: (object: KubeObject) => string): string;
}

export function because(reason: string): SkipReason {
  return { explain: () => reason };
}

/** What keeps any object out of a sweep, whatever else is swept with it. */
export function inherentSkipReason(
  graph: Graph,
  object: KubeObject,
  users: Users,
  allowGaps: boolean,
): SkipReason | undefined {
  if (isProtected(object)) return because(`labelled ${PROTECT_LABEL}=true`);
  if (isContainer(object)) return because('other objects would go with it; remove it with `unmoor delete`');
  if (isData(graph, object)) return because('stored data is beyond the journal; remove it with `unmoor delete`');
  const follower = users.followersOf(object).find(isProtected);
  if (follower) return { explain: (name) => `${name(follower)} would go with it, and is protected` };
  const unread = allowGaps ? [] : users.unreadBeside(object);
  if (unread.length === 0) return undefined;
  return because(`a user may be among the ${listed(unread)}, which could not be read; --allow-gaps takes that risk`);
}

export function usedBy(referrer: KubeObject): SkipReason {
  return { explain: (name) => `still in use by ${name(referrer)}` };
}
