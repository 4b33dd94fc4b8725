import { encodeOwnMark, PARENT_ANNOTATION, PARENT_LABEL } from '../../model/conventions.ts';
import { UsageError } from '../../model/errors.ts';
import { stringifyExactly } from '../../model/exact-json.ts';
import { isTerminating, type KubeObject, type ManagedFieldsEntry } from '../../model/object.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import type { Cache } from '../cache.ts';
import type { ChildOptions } from '../context.ts';
import { type Desired, isSameKind, type Kind } from '../kind.ts';
import { addressOf, digest } from '../marks.ts';
import { Interruption, wait } from '../result.ts';
import { BUDGET_EXCEEDED } from './budget.ts';
import { outlineOf, satisfies } from './compare.ts';
import { manifestOf, type NamedManifest } from './manifest.ts';
import { placeWitness } from './orphaning.ts';
import { adopt, canOwn, hasOwnerLink, isChildOf, ownerReferenceTo } from './ownership.ts';
import type { Pass } from './pass.ts';
import { expectedShares, sharesOf } from './shares.ts';

/** Creates, adopts or updates one child, and writes nothing if it is as it should be. */
export async function ensureChild(
  pass: Pass,
  kind: Kind,
  desired: Desired<object>,
  { willShare = [] }: ChildOptions = {},
): Promise<KubeObject> {
  const cache = pass.cacheOf(kind, 'children');
  const manifest = withMarks(pass, manifestOf(pass, kind, desired));
  const address = addressOf(refOf(manifest));
  if (pass.wanted.children.has(address))
    throw new UsageError(`${describeObject(manifest)} was asked for twice in one pass`);
  pass.wanted.children.add(address);

  const cached = cache.get(manifest.metadata);
  if (cached && isChildOf(pass, cached) && isCurrent(pass, cached, manifest)) return living(cached);
  requireLiveParent(pass);
  if (!canOwn(pass.object, manifest)) await placeWitness(pass);
  const created = cached ? undefined : await create(pass, cache, manifest, expectedShares(pass, manifest, willShare));
  if (created) return created;

  const live = await cache.read(manifest.metadata);
  if (!live) throw new Interruption({ state: 'stale' });
  // To link a child to a parent that has gone, or is orphaning it, would be to hand it to the garbage collector.
  await pass.runtime.caches.of(pass.controller.kind).read(pass.object.metadata);
  requireLiveParent(pass);
  if (!isChildOf(pass, live)) pass.watch(kind, manifest.metadata);
  const child = isChildOf(pass, living(live)) ? live : await adopt(pass, cache, live, manifest);
  return isCurrent(pass, child, manifest) ? child : update(pass, cache, child, manifest);
}

function withMarks(pass: Pass, manifest: NamedManifest): NamedManifest {
  const { object: parent, runtime } = pass;
  if (!canOwn(parent, manifest))
    pass.requireFinalizer(`have a child outside its namespace, ${describeObject(manifest)}`);
  const mark = { parent: refOf(parent), by: runtime.name, fields: digest(outlineOf(manifest), 16) };
  const { labels, annotations } = manifest.metadata;
  const metadata = {
    ...manifest.metadata,
    labels: { ...labels, [PARENT_LABEL]: parent.metadata.uid },
    annotations: { ...annotations, [PARENT_ANNOTATION]: encodeOwnMark(manifest, mark) },
  };
  return { ...manifest, metadata };
}

/** Adds what others change as well, and which therefore is not compared. */
function forWriting(pass: Pass, manifest: NamedManifest, shares: string[]): NamedManifest {
  // If we also reconcile the child, being born with its finalizer saves it a write.
  const finalizer = pass.runtime.controllers.find(({ kind }) => isSameKind(manifest, kind))?.finalizer;
  const finalizers = finalizer ? [finalizer] : undefined;
  const ownerReferences = canOwn(pass.object, manifest) ? [ownerReferenceTo(pass.object)] : undefined;
  const labels = {
    ...manifest.metadata.labels,
    ...Object.fromEntries(shares.map((label) => [label, pass.runtime.name])),
  };
  return { ...manifest, metadata: { ...manifest.metadata, labels, finalizers, ownerReferences } };
}

function isCurrent(pass: Pass, child: KubeObject, manifest: NamedManifest): boolean {
  if (hasOwnerLink(pass.object, child) && satisfies(child, manifest)) return true;
  return pass.memory.applied?.get(addressOf(refOf(child))) === fingerprint(child, manifest);
}

function fingerprint(child: KubeObject, manifest: NamedManifest): string {
  return digest(`${child.metadata.resourceVersion} ${stringifyExactly(manifest)}`, 32);
}

function living(child: KubeObject): KubeObject {
  if (!isTerminating(child)) return child;
  throw new Interruption(wait(`${describeObject(child)} is being deleted, and will be made again`, { on: child }));
}

/** A pass with many children can outlast the news of its object's deletion. */
function requireLiveParent({ runtime, controller, object }: Pass): void {
  const latest = runtime.caches.of(controller.kind).get(object.metadata);
  if (latest?.metadata.uid !== object.metadata.uid || isTerminating(latest)) throw new Interruption({ state: 'stale' });
}

/** A plain create, because an apply would take over whatever has this name. */
async function create(
  pass: Pass,
  cache: Cache,
  manifest: NamedManifest,
  shares: string[],
): Promise<KubeObject | undefined> {
  const { ledger } = pass.memory;
  const { creationBudget } = pass.controller;
  if (!ledger?.allows(pass.wanted.children.size, creationBudget)) {
    const message =
      `stopped creating children after ${creationBudget} more than it asks for. ` +
      'Their names change from pass to pass, or something keeps deleting them';
    throw new Interruption({ state: 'failing', reason: BUDGET_EXCEEDED, message });
  }
  const created = await cache.create(forWriting(pass, manifest, shares), { fieldManager: managerOf(pass) });
  if (created) ledger.recordCreation();
  return created;
}

async function update(pass: Pass, cache: Cache, live: KubeObject, manifest: NamedManifest): Promise<KubeObject> {
  const manager = managerOf(pass);
  const managedFields = asApplied(live.metadata.managedFields ?? [], manager);
  const ready = managedFields ? await cache.patch(live.metadata, { metadata: { managedFields } }) : live;
  // An apply that left out a label which our create had sent would take the child off a shared object that it still uses.
  const shares = sharesOf(pass.runtime, ready);
  const child = await cache.apply(ready.metadata, forWriting(pass, manifest, shares), manager);
  if (!satisfies(child, manifest)) {
    pass.memory.applied ??= new Map();
    pass.memory.applied.set(addressOf(refOf(child)), fingerprint(child, manifest));
  }
  return child;
}

/** An apply removes only the fields of an earlier apply, so those of our create must first be recorded as one. */
function asApplied(entries: ManagedFieldsEntry[], manager: string): ManagedFieldsEntry[] | undefined {
  const ours = entries.filter((entry) => entry.manager === manager);
  if (ours.length === 0 || ours.some(({ operation }) => operation === 'Apply')) return undefined;
  return entries.map((entry) => (entry === ours[0] ? { ...entry, operation: 'Apply' } : entry));
}

/** Apart from the operator's own, so that an apply never removes what the child's controller wrote. */
function managerOf({ runtime }: Pass): string {
  return `${runtime.name}-children`;
}
