// What a re-created object takes from the objects around it, under the UIDs that they have now.
import { builtin, isKind } from '../../model/builtins.ts';
import { recordsAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject, type Manifest, ownersOf } from '../../model/object.ts';
import { type Ref, refOf } from '../../model/ref.ts';
import type { Resource } from '../../model/resource.ts';
import type { RecreateStep } from '../../model/step.ts';
import { listed } from '../../model/wording.ts';
import { withParents } from '../../plan/restore/links.ts';
import { revive } from '../../plan/revive.ts';
import type { StepContext } from '../context.ts';
import { findOwners, successorsOf } from './owners.ts';

/** Linked to the parents that are there now. `notes` is told of those that are not. */
export async function manifestOf(
  step: RecreateStep,
  saved: KubeObject,
  context: StepContext,
  notes: string[],
): Promise<Manifest> {
  const { laterParents = [], markedParent } = step.restore ?? {};
  const isDue = ({ uid = '' }: Ref): boolean => !laterParents.includes(uid);
  const owners = ownersOf(saved).filter(isDue);
  const { living, absent } = await findOwners(owners, saved, context);
  if (absent.length > 0) notes.push(`no longer owned by the absent ${listed(absent.map(({ kind }) => kind))}`);

  const isMarkOnly = markedParent && isDue(markedParent) && !owners.some(({ uid }) => uid === markedParent.uid);
  const successors = new Map<string, string | undefined>([
    ...owners.filter((owner) => !absent.includes(owner)).map(({ uid }, index) => [uid, living[index]?.uid] as const),
    ...(await successorsOf(isMarkOnly ? [markedParent] : [], context)),
    ...laterParents.map((uid) => [uid, undefined] as const),
  ]);
  const manifest = revive(withParents(saved, successors), living);
  return step.keepsClaimRef ? { ...manifest, spec: saved.spec } : manifest;
}

export async function missingClaimsOf(step: RecreateStep, context: StepContext): Promise<string[]> {
  const names = step.restore?.claims ?? [];
  const claims = await livingNeighbours(step, builtin.claim, names, context);
  return names.filter((name) => !claims.some(({ metadata }) => metadata.name === name));
}

export async function runningJobsOf(step: RecreateStep, saved: KubeObject, context: StepContext): Promise<Ref[]> {
  if (!isKind(saved, builtin.cronJob)) return [];
  const active = recordsAt(saved, 'status.active').map(({ name }) => String(name));
  const names = new Set([...active, ...(step.restore?.jobs ?? [])]);
  return (await livingNeighbours(step, builtin.job, [...names], context)).map(refOf);
}

async function livingNeighbours(
  { object: { metadata } }: RecreateStep,
  resource: Resource,
  names: readonly string[],
  { client }: StepContext,
): Promise<KubeObject[]> {
  const { namespace } = metadata;
  const found = await Promise.all(
    names.map((name) => client.get(resource, { namespace, name }, { metadataOnly: true })),
  );
  return found.flatMap((object) => (object && !isTerminating(object) ? object : []));
}
