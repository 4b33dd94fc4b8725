import { builtin } from '../../model/builtins.ts';
import type { Address } from '../../model/deletion.ts';
import type { Resource } from '../../model/resource.ts';

/** The object whose deletion is in question. Its kind may have gone too, and then the user's word is all there is. */
export interface Sought {
  name: string;
  namespace?: string;
  /** Left out: any. */
  group?: string;
  plurals: string[];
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

export function isOf({ group, plural }: Address, resource: Resource): boolean {
  return group === resource.group && plural === resource.plural;
}
