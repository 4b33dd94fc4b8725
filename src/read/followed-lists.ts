import type { KubeClient, ObjectList } from '../kube/api.ts';
import { type CatchUpOptions, catchUp } from '../kube/catch-up.ts';
import type { ServedResource } from '../model/resource.ts';
import { keyOf, type ListRead } from '../snapshot/reads.ts';

interface Remembered {
  read: ListRead;
  version: string;
  list: ObjectList;
}

/** Catching up takes a second or two, in which fewer objects than this can as well be listed again. */
const LARGE_READING = 5000;
/** A shorter list costs less than a watch and its connection. */
const SHORTEST = 10;
const MOST_WATCHES = 100;

/** Lets a command that looks several times read a large cluster once, and only its changes after that. */
export class FollowedLists {
  /** Milliseconds that the latest look took to catch up, which is mostly the wait for a bookmark. */
  idleTime = 0;
  readonly #client: KubeClient;
  readonly #large: number;
  readonly #latest = new Map<string, Remembered>();
  readonly #followed = new Map<string, Remembered>();
  /** A server that sends no bookmarks would make every look wait for them. */
  readonly #unprovable = new Set<string>();

  constructor(client: KubeClient, large = LARGE_READING) {
    this.#client = client;
    this.#large = large;
  }

  /** Begins the next look. Its first round should make these reads, so that they all wait out the same bookmark. */
  resume(): ListRead[] {
    const lists = [...this.#latest.values()].sort((a, b) => b.list.items.length - a.list.items.length);
    const total = lists.reduce((sum, { list }) => sum + list.items.length, 0);
    const chosen = lists.slice(0, total < this.#large ? 0 : MOST_WATCHES);
    this.idleTime = 0;
    this.#latest.clear();
    this.#followed.clear();
    for (const it of chosen) if (it.list.items.length >= SHORTEST) this.#followed.set(keyOf(it.read), it);
    return [...this.#followed.values()].map(({ read }) => read);
  }

  async list(
    read: ListRead,
    resource: ServedResource,
    options: CatchUpOptions,
    inFull: () => Promise<ObjectList>,
  ): Promise<ObjectList> {
    const [key, { version }] = [keyOf(read), resource];
    const earlier = this.#followed.get(key);
    this.#followed.delete(key);
    const isFollowed = earlier?.version === version && !this.#unprovable.has(key);
    const started = performance.now();
    const caughtUp = isFollowed ? await catchUp(this.#client, resource, earlier.list, options) : undefined;
    this.idleTime = Math.max(this.idleTime, performance.now() - started);
    if (isFollowed && !caughtUp) this.#unprovable.add(key);
    const list = caughtUp ?? (await inFull());
    if (canFollow(read, resource)) this.#latest.set(key, { read, version, list });
    return list;
  }
}

/**
 * The server does not count what a selector matches, and keeps no cache of Events to send bookmarks from. An API that
 * cannot be watched may give every list the same version.
 */
function canFollow({ labelSelector, fieldSelector }: ListRead, { kind, verbs }: ServedResource): boolean {
  return !labelSelector && !fieldSelector && kind !== 'Event' && verbs.includes('watch');
}
