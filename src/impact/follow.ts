import type { Graph } from '../graph/graph.ts';
import { located } from '../graph/locate.ts';
import type { KubeObject } from '../model/object.ts';
import { finish, type Pausable } from '../model/pausable.ts';
import { NOT_YET_CREATED, propagationOf } from '../model/step.ts';
import { Cascade, type Consequence, type Removal } from './cascade.ts';
import { type Relatives, relativesIn } from './relatives.ts';
import { children, collectedByEdit, content, expiredByEdit, podsOfNode } from './rules/children.ts';
import { collectedOnceServed } from './rules/newly-served.ts';
import { resumedByBinding, resumedByRemoval, resumedByRepair, resumedByStart } from './rules/obstacles.ts';
import { pruned } from './rules/prunes.ts';
import { claimsOfDeletedSet, reclaimed, reclaimedByEdit, scaledDown } from './rules/storage.ts';
import { awaited } from './rules/waits.ts';
import { Edits, type Trigger } from './triggers.ts';

type TriggerRule = (cascade: Cascade, trigger: Trigger) => Consequence[];
type RemovalRule = (cascade: Cascade, from: Removal) => Consequence[];

const STARTS: TriggerRule[] = [resumedByStart, resumedByBinding];
const AT_ONCE: TriggerRule[] = [
  removedByStep,
  resumedByRepair,
  scaledDown,
  reclaimedByEdit,
  collectedByEdit,
  collectedOnceServed,
  expiredByEdit,
];
const IN_TURN: RemovalRule[] = [content, children, reclaimed, claimsOfDeletedSet, podsOfNode, resumedByRemoval];

/** Every object that goes, at any depth, when these steps are carried out. */
export function follow(graph: Graph, triggers: readonly Trigger[], relatives = relativesIn(graph)): Cascade {
  return finish(followInSteps(graph, triggers, relatives));
}

/** The same for a plain delete of each of these objects, made after these edits. */
export function followDeletes(graph: Graph, objects: readonly KubeObject[], edits: readonly Trigger[] = []): Cascade {
  const subjects = objects.flatMap((object) => located(graph, object));
  return follow(graph, [...edits, ...subjects.map((subject): Trigger => ({ action: 'delete', ...subject }))]);
}

export function* followInSteps(graph: Graph, triggers: readonly Trigger[], relatives: Relatives): Pausable<Cascade> {
  const cascade = new Cascade(graph, new Edits(graph, triggers), relatives);
  const addAll = (consequences: readonly Consequence[]): void => {
    for (const consequence of consequences) cascade.add(consequence);
  };
  const settle = function* (): Pausable<void> {
    while (cascade.pending.size > 0) {
      // A Set's iterator also visits what is added on the way.
      for (const removal of cascade.pending) {
        cascade.pending.delete(removal);
        for (const rule of IN_TURN) addAll(rule(cascade, removal));
        yield;
      }
      addAll(awaited(cascade));
    }
  };

  // An object answers to the first way in which it is reached. So starts come first, since what follows from them
  // is never assumed to be wanted; and prunes last, since only what nothing else takes is lost to them.
  for (const rule of STARTS) for (const trigger of triggers) addAll(rule(cascade, trigger));
  yield* settle();
  for (const rule of AT_ONCE) for (const trigger of triggers) addAll(rule(cascade, trigger));
  yield* settle();
  for (let size = 0; size < cascade.removals.size; yield* settle()) {
    size = cascade.removals.size;
    addAll([...cascade.removals.values()].flatMap((removal) => pruned(cascade, removal)));
  }
  return cascade;
}

function removedByStep(_: Cascade, trigger: Trigger): Consequence[] {
  if (trigger.action === 'release') return [{ object: trigger.object, via: 'release' }];
  if (trigger.action !== 'delete' || trigger.object.metadata.uid === NOT_YET_CREATED) return [];
  return [{ object: trigger.object, via: 'delete', propagation: propagationOf(trigger, trigger.object) }];
}
