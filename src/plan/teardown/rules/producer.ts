// A parent goes before the children that it would re-create. One with a cleanup thereby orders them itself.

import { isContainer } from '../../../graph/traits.ts';
import { ownersOf } from '../../../model/object.ts';
import type { Constraint } from '../constraint.ts';
import type { Member, Scope } from '../scope.ts';

export function producersFirst(scope: Scope): Constraint[] {
  return [...scope.members.values()].flatMap((second) =>
    second.parents
      .filter(({ object }) => !isContainer(object))
      .map((first): Constraint => ({ type: 'producer', first, second })),
  );
}

/** An owner that is not the controlling one only asks for its dependent to be collected. */
export function wouldRecreate(parent: Member, child: Member): boolean {
  const reference = ownersOf(child.object).find(({ uid }) => uid === parent.object.metadata.uid);
  return reference ? reference.controller === true : true;
}
