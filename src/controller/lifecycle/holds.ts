import type { Name } from '../../kube/api.ts';
import { encodeHolder, holdKey } from '../../model/conventions.ts';
import { finalizersOf, isTerminating, type KubeObject } from '../../model/object.ts';
import { type Ref, refOf } from '../../model/ref.ts';
import type { Cache } from '../cache.ts';
import type { Controller } from '../controller.ts';
import { isSameKind, type Kind } from '../kind.ts';
import { addressOf, type Hold, holdsOn, parentOf, relation } from '../marks.ts';
import type { Runtime } from '../runtime.ts';
import type { Pass } from './pass.ts';

interface Held {
  cache: Cache;
  object: KubeObject;
  hold: Hold;
}

export async function hold(pass: Pass, kind: Kind, name: Name): Promise<KubeObject | undefined> {
  pass.requireFinalizer('hold an object');
  const cache = pass.cacheOf(kind, 'watches');
  const located = pass.locate(kind, name);
  pass.watch(kind, located);
  pass.wanted.holds.add(addressOf({ apiVersion: kind.apiVersion, kind: kind.kind, ...located }));
  const object = cache.get(located) ?? (await cache.read(located));
  if (!object) return undefined;

  const finalizer = holdKey(pass.object.metadata.uid);
  const by = holdsOn(object).find((held) => held.finalizer === finalizer)?.by ?? [];
  if (by.includes(pass.runtime.name)) return object;
  const present = finalizersOf(object).includes(finalizer);
  // The server accepts no new finalizer on an object that is being deleted.
  if (!present && isTerminating(object)) return undefined;
  const record = encodeHolder(refOf(pass.object), [...by, pass.runtime.name]);
  // One write, so that there is never a hold without its holder.
  const finalizers = present ? undefined : [...finalizersOf(object), finalizer];
  return cache.patch(object.metadata, { metadata: { finalizers, annotations: { [finalizer]: record } } });
}

export async function heldBy({ runtime, controller, object }: Pass): Promise<Held[]> {
  for (const kind of controller.watches) await runtime.caches.of(kind).settle();
  return holdsFor(runtime, controller, refOf(object)).filter(({ hold }) => hold.holder.uid === object.metadata.uid);
}

/** Releases the holds that this pass did not ask for. */
export async function releaseHolds(pass: Pass): Promise<void> {
  const unwanted = (await heldBy(pass)).filter(({ object }) => !pass.wanted.holds.has(addressOf(refOf(object))));
  await pass.each(unwanted, (held) => release(pass.runtime, held));
}

/** Releases the holds on what the cascade is about to wait for, which would otherwise wait for the cascade. */
export async function releaseHoldsOnFamily(pass: Pass, beforehand?: () => Promise<void>): Promise<void> {
  const family = (await heldBy(pass)).filter(({ object }) => descendsFrom(pass, object));
  if (family.length > 0) await beforehand?.();
  await pass.each(family, (held) => release(pass.runtime, held));
}

function descendsFrom({ runtime, object: ancestor }: Pass, object: KubeObject): boolean {
  const seen = new Set<string>();
  for (let mark = parentOf(object); mark && !seen.has(mark.parent.uid); ) {
    const { parent } = mark;
    if (parent.uid === ancestor.metadata.uid) return true;
    seen.add(parent.uid);
    const next = runtime.caches.all.find(({ kind }) => isSameKind(parent, kind))?.get(parent);
    mark = next && parentOf(next);
  }
  return false;
}

/** Frees what a holder of this name left behind when someone forced its finalizer off. */
export async function releaseAbandonedHolds(runtime: Runtime, controller: Controller, name: Name): Promise<void> {
  const { kind, finalizer } = controller;
  const holders = runtime.caches.of(kind);
  const isAbandoned = ({ hold }: Held, holder: KubeObject | undefined): boolean =>
    !holder ||
    holder.metadata.uid !== hold.holder.uid ||
    (isTerminating(holder) && !finalizersOf(holder).includes(finalizer || ''));
  const holds = holdsFor(runtime, controller, { apiVersion: kind.apiVersion, kind: kind.kind, ...name });
  if (!holds.some((held) => isAbandoned(held, holders.get(name)))) return;
  const live = await holders.read(name);
  for (const held of holds) if (isAbandoned(held, live)) await release(runtime, held);
}

function holdsFor(runtime: Runtime, controller: Controller, holder: Ref): Held[] {
  const caches = new Set(controller.watches.map((kind) => runtime.caches.of(kind)));
  return [...caches].flatMap((cache) =>
    [...cache.related(relation.heldFor(holder)).values()].flatMap((object) =>
      holdsOn(object)
        .filter((hold) => hold.by.includes(runtime.name) && addressOf(hold.holder) === addressOf(holder))
        .map((hold) => ({ cache, object, hold })),
    ),
  );
}

async function release(runtime: Runtime, { cache, object, hold }: Held): Promise<void> {
  const by = hold.by.filter((operator) => operator !== runtime.name);
  const finalizers = by.length > 0 ? undefined : finalizersOf(object).filter((entry) => entry !== hold.finalizer);
  const annotations = { [hold.finalizer]: by.length > 0 ? encodeHolder(hold.holder, by) : null };
  await cache.patch(object.metadata, { metadata: { finalizers, annotations } });
}
