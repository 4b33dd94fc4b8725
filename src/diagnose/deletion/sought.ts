import type { Catalogue, ProducerEntry } from '../../catalogue/catalogue.ts';
import { builtin } from '../../model/builtins.ts';
import type { Address } from '../../model/deletion.ts';
import { pluralOf } from '../../model/wording.ts';

/** The object whose deletion is in question. Its kind may have gone too, and then the user's word is all there is. */
export interface Sought {
  name: string;
  namespace?: string;
  /** Left out: any. */
  group?: string;
  plurals: string[];
  /** The tools that may have pruned it. */
  pruners?: Pruner[];
}

/** A kind of GitOps object, and the programs that act for it. */
export interface Pruner extends Pick<Address, 'group' | 'plural'> {
  entry: ProducerEntry;
  programs: string[];
}

export function prunersIn({ producers, gitOps }: Catalogue): Pruner[] {
  return producers.flatMap((entry) => {
    const [kind, ...group] = entry.kind?.split('.') ?? [];
    const programs = gitOps.filter(({ name }) => name === entry.name).flatMap(({ managers }) => managers);
    return kind ? [{ entry, programs, group: group.join('.'), plural: pluralOf(kind).toLowerCase() }] : [];
  });
}

/** The workloads that a Pod of this name may be of. A Deployment adds two words to its name, and the others one. */
export function workloadsBehind({ name, namespace, plurals }: Sought): (Address & { name: string })[] {
  const words = plurals.includes(builtin.pod.plural) ? name.split('-') : [];
  const kinds = [
    [builtin.statefulSet, 1],
    [builtin.replicaSet, 1],
    [builtin.daemonSet, 1],
    [builtin.deployment, 2],
  ] as const;
  return kinds
    .map(([{ group, plural }, added]) => ({ group, plural, namespace, name: words.slice(0, -added).join('-') }))
    .filter(({ name }) => name);
}

/** Whether it is this object, or a collection that would hold it. */
export function takesIn({ group, plural, namespace, name }: Address, sought: Sought): boolean {
  return (
    (name ?? sought.name) === sought.name &&
    sought.plurals.includes(plural) &&
    (sought.group ?? group) === group &&
    isNear({ namespace }, sought)
  );
}

/** An owner is in its dependent's namespace, or in none. */
export function isNear({ namespace }: Pick<Address, 'namespace'>, other: Pick<Address, 'namespace'>): boolean {
  return namespace === undefined || namespace === other.namespace;
}

export function isNamespaceOf(address: Address, { namespace }: Pick<Address, 'namespace'>): boolean {
  return isOf(address, builtin.namespace) && namespace !== undefined && address.name === namespace;
}

export function isDefinitionOf(address: Address, sought: Sought): boolean {
  const [plural = '', ...group] = isOf(address, builtin.crd) ? (address.name?.split('.') ?? []) : [];
  return takesIn({ plural, group: group.join('.') }, sought);
}

export function isOf({ group, plural }: Address, resource: Pick<Address, 'group' | 'plural'>): boolean {
  return group === resource.group && plural === resource.plural;
}
