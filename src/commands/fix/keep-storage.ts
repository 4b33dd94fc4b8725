// A claim and its volume are rescued together, whichever of them was named.

import { claimRefOf } from '../../graph/claims.ts';
import type { Located } from '../../graph/locate.ts';
import { whyNoPlaceFor } from '../../graph/recreatable.ts';
import { storeOf } from '../../impact/rules/storage.ts';
import { hasStatus } from '../../kube/errors.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { UnmoorError } from '../../model/errors.ts';
import { stringAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeObject } from '../../model/ref.ts';
import type { Note } from '../../model/report.ts';
import type { Spared } from '../../model/step.ts';
import type { Recreation } from '../../plan/recreate.ts';
import { arePaired, type BearerOf, RETAIN, retention } from '../../plan/repair/storage-rescue.ts';
import { policyOf } from '../../plan/restore/volumes.ts';
import type { Change } from '../change.ts';

/** A new rescue of this claim or volume, or else of its partner. Undefined: neither is being deleted. */
export async function startWithPartner(change: Change, named: Located): Promise<Recreation | undefined> {
  const partner = await partnerOf(change, named.object);
  const pair = (partner ? [named, partner] : [named]).map((half): Recreation => ({ ...half, dependents: [] }));
  const first = pair.find(({ object }) => isTerminating(object));
  const volume = pair.find(({ object }) => isKind(object, builtin.volume));
  if (!first || !volume) return first;
  return { ...first, binding: { partner: pair.find((half) => half !== first), policy: policyOf(volume.object) } };
}

export async function partnerOf(change: Change, object: KubeObject): Promise<Located | undefined> {
  const { client, signal } = change;
  if (isKind(object, builtin.volume)) {
    const ref = claimRefOf(object);
    const claim = ref && (await client.get(builtin.claim, ref, { signal }));
    return claim && arePaired(claim, object) ? { resource: builtin.claim, object: claim } : undefined;
  }
  // A binding is written to the volume first.
  const named = stringAt(object, 'spec.volumeName');
  const store = named ? undefined : (await change.ask((graph) => storeOf(graph, object))).result;
  const name = typeof store === 'object' ? store.metadata.name : named;
  const volume = name ? await volumeNamed(change, name) : undefined;
  return volume && arePaired(object, volume) ? { resource: builtin.volume, object: volume } : undefined;
}

async function volumeNamed(change: Change, name: string): Promise<KubeObject | undefined> {
  return change.client.get(builtin.volume, { name }, { signal: change.signal }).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
    const text = `a claim cannot be kept without rights on its volume, which may be erased once the claim has gone. Have an administrator run this command, or retain the volume`;
    throw new UnmoorError('forbidden', change.say({ text, argv: retainCommand(name) }), { cause: error });
  });
}

function retainCommand(volume: string): string[] {
  return ['kubectl', 'patch', `persistentvolume/${volume}`, '-p', JSON.stringify(RETAIN)];
}

export async function readBearers({ client, signal }: Change, halves: readonly Located[]): Promise<BearerOf> {
  const bearers = await Promise.all(
    halves.map(({ resource, object }) => client.get(resource, object.metadata, { signal })),
  );
  return ({ kind }) => bearers.find((bearer) => bearer?.kind === kind);
}

/**
 * When a claim cannot be rescued, its disk still can. A namespace that is being deleted leaves no time to ask twice, so
 * there the volume is retained. Gives what to tell the user. Undefined: that was not agreed to.
 */
export async function saveDisk(
  change: Change,
  { object: claim }: Located,
  spared: Spared[],
): Promise<Note[] | undefined> {
  const volume = (await partnerOf(change, claim))?.object;
  if (!volume) return [];
  const [name, target] = [describeObject(volume), `persistentvolume/${volume.metadata.name}`];
  const plan = { waves: [retention(volume)], spared };
  if (policyOf(volume) !== 'Retain') {
    const { result: hasNoPlace, inspector } = await change.ask((graph) => whyNoPlaceFor(graph, claim));
    if (hasNoPlace && !(await change.agree(async () => ({ plan, inspector })))) return undefined;
    if (!hasNoPlace || !(await change.run(plan)).finished) {
      const text = `The disk of ${name} is erased once the claim has gone, unless you retain it`;
      return [{ text, argv: retainCommand(volume.metadata.name) }];
    }
  }
  const retained = `${name} is retained, so its data outlives the claim`;
  return isTerminating(volume)
    ? [{ text: `${retained}. It is being deleted too, so rescue it`, argv: ['unmoor', 'fix', target, '--keep'] }]
    : [`${retained}. Name it in spec.volumeName of a new claim, and \`unmoor fix\` says how to bind them.`];
}
