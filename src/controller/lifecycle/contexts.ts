import type { Name } from '../../kube/api.ts';
import { encodeOwnMark } from '../../model/conventions.ts';
import { toJson } from '../../model/exact-json.ts';
import type { Fields } from '../../model/fields.ts';
import { combine } from '../../model/merge-patch.ts';
import type { KubeObject } from '../../model/object.ts';
import { isSecret } from '../../secrets/values.ts';
import type { BaseContext, CleanupContext, Context, Filter } from '../context.ts';
import { isSameKind, type Kind, type Stored } from '../kind.ts';
import type { Logger } from '../logger.ts';
import { type SavedMark, savedAnnotation, savedOf } from '../marks.ts';
import { deleteChildren } from './cascade.ts';
import { ensureChild } from './children.ts';
import { copy } from './compare.ts';
import { hold, releaseHoldsOnFamily } from './holds.ts';
import type { Pass } from './pass.ts';
import { share } from './shares.ts';

export function reconcileContext(pass: Pass): Context<KubeObject, unknown> {
  const writes: Omit<Context<KubeObject, unknown>, keyof BaseContext<unknown>> = {
    child: (kind, desired, options) =>
      pass.track(async () => copyOf(pass, kind, await ensureChild(pass, kind, desired, options))),
    hold: (kind, name) => pass.track(() => hold(pass, kind, name).then((held) => held && copyOf(pass, kind, held))),
    share: (kind, desired) => pass.track(() => share(pass, kind, desired)),
    remember: (facts) => pass.track(() => save(pass, { facts })),
    update: (changes) => pass.track(() => pass.primary.patch(changes)),
    setStatus(changes: Fields): void {
      pass.status = combine(pass.status, toJson(changes));
    },
    setCondition: (condition) =>
      void pass.conditions.set(condition.type, { ...condition, message: pass.scrub(condition.message ?? '') }),
  };
  return Object.assign(baseContext(pass), writes);
}

export function cleanupContext(pass: Pass): CleanupContext<unknown> {
  return Object.assign(baseContext(pass), {
    deleteChildren: () => pass.track(() => releaseHoldsOnFamily(pass).then(() => deleteChildren(pass))),
  });
}

/** An edit by someone else must not cost us facts about something that may already exist. */
export function save({ primary, runtime }: Pass, saved: SavedMark): Promise<void> {
  const value = encodeOwnMark(primary.object, { ...savedOf(primary.object, runtime.name), ...saved });
  const annotations = { [savedAnnotation(runtime.name)]: value };
  return primary.patch({ metadata: { annotations } }, { unconditional: true });
}

function baseContext(pass: Pass): BaseContext<unknown> {
  const { runtime } = pass;
  return {
    facts: savedOf(pass.object, runtime.name).facts,
    client: runtime.client,
    get signal(): AbortSignal {
      return pass.signal;
    },
    get log(): Logger {
      return pass.log;
    },
    get: (kind, name) => get(pass, kind, name).then((found) => found && copyOf(pass, kind, found)),
    list: (kind, filter = {}) => list(pass, kind, filter).map((found) => copyOf(pass, kind, found)),
    event: (type, reason, message) =>
      void pass.track(() => runtime.events.record(pass.object, { type, reason, message: pass.scrub(message) })),
  };
}

async function get(pass: Pass, kind: Kind, name: Name): Promise<KubeObject | undefined> {
  const cache = pass.cacheOf(kind, 'watches');
  const located = pass.locate(kind, name);
  pass.watch(kind, located);
  return cache.get(located) ?? cache.read(located);
}

function list(pass: Pass, kind: Kind, { namespace, labels = {} }: Filter): KubeObject[] {
  const cache = pass.cacheOf(kind, 'watches');
  const required = Object.entries(labels);
  const matches = ({ metadata }: KubeObject): boolean =>
    (!namespace || !kind.namespaced || metadata.namespace === namespace) &&
    required.every(([label, value]) => metadata.labels?.[label] === value);
  pass.watchMatches((object) => isSameKind(object, kind) && matches(object));
  return [...cache.values()].filter(matches);
}

/** The caller may change what it gets without harm to the cache. */
function copyOf<K extends object>(pass: Pass, _kind: Kind<K>, object: KubeObject): Stored<K> {
  if (isSecret(object)) pass.secrets.add(object);
  return copy(object) as unknown as Stored<K>;
}
