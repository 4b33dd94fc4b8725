// The user's half of sharing. The user labels itself first and looks at the shared object second; `SharedObjects` marks
// the object first and looks for users second. Whatever the interleaving, one of the two sees the other.
import { encodeOwnMark } from '../../model/conventions.ts';
import { UsageError } from '../../model/errors.ts';
import { isTerminating, type Manifest } from '../../model/object.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import type { ChildOptions } from '../context.ts';
import { type Desired, isSameKind, type Kind } from '../kind.ts';
import { SHARED_ANNOTATION, sharedOf, usesLabel, usesOf } from '../marks.ts';
import { Interruption, wait } from '../result.ts';
import type { Runtime } from '../runtime.ts';
import { manifestOf } from './manifest.ts';
import type { Pass } from './pass.ts';
import { setRetiring } from './shared-objects.ts';

export async function share(pass: Pass, kind: Kind, desired: Desired<object>): Promise<void> {
  const { runtime, primary } = pass;
  const cache = pass.cacheOf({ ...kind, metadataOnly: true }, 'shares');
  const manifest = manifestOf(pass, kind, desired);
  const label = usesLabel(refOf(manifest));
  pass.wanted.shares.add(label);
  pass.watch(kind, manifest.metadata);
  runtime.shared.stay(primary.object, label);
  await primary.patch({ metadata: { labels: { [label]: runtime.name } } });

  // The cache has this process's own marks, but may lack those of a twin that is limited to another namespace.
  const mayHaveTwin = runtime.namespace !== undefined && !kind.namespaced;
  let object = mayHaveTwin ? await cache.read(manifest.metadata) : cache.get(manifest.metadata);
  if (!object) {
    const annotations = {
      ...manifest.metadata.annotations,
      [SHARED_ANNOTATION]: encodeOwnMark(manifest, { by: runtime.name }),
    };
    const created = await cache.create({ ...manifest, metadata: { ...manifest.metadata, annotations } });
    object = created ?? (await cache.read(manifest.metadata));
  }
  if (!object) throw new Interruption({ state: 'stale' });
  if (isTerminating(object)) {
    throw new Interruption(wait(`${describeObject(object)} is being deleted, and will be made again`, { on: object }));
  }
  if (sharedOf(object)?.retiring) await setRetiring(cache, object, false);
}

/** The labels that this operator put on the object. */
export function sharesOf(runtime: Runtime, object: Manifest): string[] {
  return usesOf(object).filter((label) => object.metadata.labels?.[label] === runtime.name);
}

/** The labels that a new child would give itself. It drops any that its first finished pass does not ask for. */
export function expectedShares(
  { runtime }: Pass,
  child: Manifest,
  expected: Required<ChildOptions>['willShare'],
): string[] {
  const shares = runtime.controllers.find(({ kind }) => isSameKind(child, kind))?.shares ?? [];
  return expected.map(({ kind, namespace, name }) => {
    if (!shares.some((shared) => isSameKind(shared, kind))) {
      throw new UsageError(`add ${kind.kind} to \`shares\` of the controller of ${child.kind}`);
    }
    const home = kind.namespaced ? namespace || child.metadata.namespace : undefined;
    return usesLabel({ apiVersion: kind.apiVersion, kind: kind.kind, namespace: home, name });
  });
}

/** Leaves the shared objects that this pass did not ask for. The label goes last, so that a crash forgets nothing. */
export async function leaveShares(pass: Pass): Promise<void> {
  const { runtime, primary } = pass;
  for (const label of sharesOf(runtime, pass.object).filter((label) => !pass.wanted.shares.has(label))) {
    await runtime.shared.leave(primary.object, label);
    if (!pass.deleting) await primary.patch({ metadata: { labels: { [label]: null } } });
  }
}
