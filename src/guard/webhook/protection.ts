// The common ways to lose a protected object, found from its side. The cost does not grow with what else would go.

import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { kindDefinedBy } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { Children } from '../../graph/parents.ts';
import { isContainer } from '../../graph/traits.ts';
import { Cascade } from '../../impact/cascade.ts';
import { follow } from '../../impact/follow.ts';
import type { Loss } from '../../impact/losses.ts';
import type { Relatives } from '../../impact/relatives.ts';
import { Edits } from '../../impact/triggers.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { isProtected } from '../../model/conventions.ts';
import { type KubeObject, ownersOf } from '../../model/object.ts';
import type { DeleteStep } from '../../model/step.ts';
import { refusalsFor } from '../../plan/would-destroy.ts';
import { kindKey } from '../../snapshot/kinds.ts';
import type { ReferenceIndex } from './reference-index.ts';

/** For the target itself, its content and its dependents. The whole cascade may reach more, such as a claim's volume. */
export function protectionAgainst(graph: Graph, references: ReferenceIndex, step: DeleteStep): Diagnosis[] {
  const cascade = (isContainer(step.object) ? throughContent : throughOwners)(graph, references, step);
  const losses = [...cascade.removals.values()].flatMap(({ object }): Loss[] =>
    isProtected(object) ? [{ type: 'protected', object }] : [],
  );
  return refusalsFor(cascade, losses, true);
}

function throughContent(graph: Graph, references: ReferenceIndex, step: DeleteStep): Cascade {
  const { object: container } = step;
  const cascade = targetAlone(graph, step);
  const defined = isKind(container, builtin.crd) ? kindDefinedBy(graph, container) : undefined;
  if (isKind(container, builtin.crd) && !defined) return cascade;
  const from = cascade.removals.get(container.metadata.uid);
  const among = defined ? { kind: kindKey(defined) } : { namespace: container.metadata.name };
  for (const object of references.protectedAmong(among)) cascade.add({ object, via: 'container', from });
  return cascade;
}

function throughOwners(graph: Graph, references: ReferenceIndex, step: DeleteStep): Cascade {
  const { object: target } = step;
  if (!references.hasChildren(target)) return targetAlone(graph, step);
  const lines = new Set(references.protectedAmong({ namespace: target.metadata.namespace }));
  // A Set's iterator also visits what is added on the way.
  for (const { uid } of ownersIn(lines)) {
    const owner = graph.snapshot.entryWithUid(uid)?.object;
    if (owner) lines.add(owner);
  }
  return lines.has(target) ? follow(graph, [step], relativesAmong(graph, [...lines])) : targetAlone(graph, step);
}

function* ownersIn(objects: Iterable<KubeObject>): Generator<{ uid: string }> {
  for (const object of objects) yield* ownersOf(object);
}

function targetAlone(graph: Graph, step: DeleteStep): Cascade {
  const cascade = new Cascade(graph, new Edits(graph, [step]), relativesAmong(graph, []));
  cascade.add({ object: step.object, via: 'delete' });
  return cascade;
}

function relativesAmong(graph: Graph, objects: readonly KubeObject[]): Relatives {
  const children = new Children(graph, objects);
  return { childrenOf: (parent) => children.of(parent), terminatingIn: () => [] };
}
