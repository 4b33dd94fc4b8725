// What the catalogue, bundled or a user's, has rules read of an object.
import type { AnyOf, Catalogue, FieldTest, FinalizerEntry } from '../catalogue/catalogue.ts';
import { finalizerEntry } from '../catalogue/lookup.ts';
import { REFERENCE_PARTS } from './keep-list.ts';

export interface Declared {
  paths: string[];
  annotations: string[];
}

/** `kind` is `Kind.group`. */
export function declaredFor(catalogue: Catalogue, kind: string, finalizers: readonly string[]): Declared {
  const entries = finalizers.flatMap((finalizer) => finalizerEntry(catalogue, finalizer, kind) ?? []);
  const drainers = kind === 'Pod' ? catalogue.drainers : [];
  const producers = catalogue.producers.filter((entry) => entry.kind === kind);
  const tests: FieldTest[] = [
    ...drainers.flatMap(({ marks, skips }) => [marks, skips].flatMap((it) => valueTests(it))),
    ...producers.flatMap(({ remote, idle = [] }) =>
      [remote, ...idle.map(({ when }) => when)].flatMap((it) => valueTests(it)),
    ),
    ...catalogue.producers.flatMap(({ marks, except, namedBy = [] }) => [
      ...valueTests(marks),
      ...valueTests(except),
      ...namedBy,
    ]),
    ...entries.flatMap(({ unless, prunes }) =>
      [unless, prunes?.remote, prunes?.namespace?.when].flatMap((it) => valueTests(it)),
    ),
    // A GitOps object may deploy any kind.
    ...catalogue.finalizers.flatMap(({ prunes }) => valueTests(prunes?.except)),
    ...catalogue.finalizers
      .flatMap(({ waitsFor = [] }) => waitsFor)
      .flatMap((awaited) => (typeof awaited === 'object' && awaited.kind === kind ? valueTests(awaited.while) : [])),
  ];
  const references = catalogue.references.flatMap(({ from, path }) => (from === kind && path) || []);
  return {
    paths: [
      ...references.flatMap(withParts),
      ...producers.flatMap(({ inventory }) => (inventory ? withParts(inventory) : [])),
      ...entries.flatMap(pathsOf),
      ...tests.flatMap(({ path }) => path ?? []),
    ],
    annotations: [
      ...catalogue.finalizers.flatMap(({ prunes }) => prunes?.order ?? []),
      ...drainers.flatMap(({ timedMark }) => timedMark ?? []),
      ...entries.flatMap(({ identifierAnnotations = [] }) => identifierAnnotations),
      ...tests.flatMap(({ annotation }) => annotation ?? []),
    ],
  };
}

function pathsOf({ identifiers = [], prunes }: FinalizerEntry): string[] {
  return [
    ...identifiers,
    ...[prunes?.inventory, prunes?.namespace?.path].flatMap((path) => (path ? withParts(path) : [])),
  ];
}

/** The path holds names, or records that refer to objects. */
function withParts(path: string): string[] {
  return [path, ...REFERENCE_PARTS.map((part) => `${path}.${part}`)];
}

/** A fingerprint shows that a field is there, which is all that the other tests ask. */
function valueTests(anyOf: AnyOf = []): FieldTest[] {
  return anyOf.flat().filter((test) => test.in ?? test.notIn ?? test.contains);
}
