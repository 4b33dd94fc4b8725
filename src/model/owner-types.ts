// How the garbage collector reads the type in an owner reference. See client-go's restmapper/discovery.go.
import { groupOf } from './ref.ts';
import { apiVersionOf, type ServedResource } from './resource.ts';

/** Whether an owner reference is to this kind. Each kind is also known in lower case. */
export function namesKind(reference: { apiVersion?: string; kind: string }, group: string, kind: string): boolean {
  return groupOf(reference.apiVersion ?? '') === group && [kind, kind.toLowerCase()].includes(reference.kind);
}

/** These are taken for kinds too. No object of them is ever found, so such an owner counts as gone. */
export function listKindsOf(kind: string): string[] {
  return [`${kind}List`, 'List'];
}

/** `apps/v1/Deployment`. */
export function typeOf({ apiVersion, kind }: { apiVersion: string; kind: string }): string {
  return `${apiVersion}/${kind}`;
}

/** Every type that can be looked up because this kind is served. */
export function ownerTypesOf(resource: ServedResource): string[] {
  const kinds = [resource.kind, resource.kind.toLowerCase(), ...listKindsOf(resource.kind)];
  return resource.versions.flatMap((version) =>
    kinds.map((kind) => typeOf({ apiVersion: apiVersionOf({ ...resource, version }), kind })),
  );
}
