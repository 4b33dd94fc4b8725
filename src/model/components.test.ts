import fc from 'fast-check';
import { expect, test } from 'vitest';
import { componentsOf } from './components.ts';

test('items share a component only if they reach each other, and come after all that they reach', () => {
  const items = [0, 1, 2, 3, 4, 5];
  const graphs = fc.array(fc.array(fc.nat(5), { maxLength: 3 }), { minLength: 6, maxLength: 6 });
  fc.assert(
    fc.property(graphs, (edges) => {
      const components = componentsOf(items, (item) => edges[item]);
      const placeOf = (item) => components.findIndex((members) => members.includes(item));
      const reached = items.map((item) => new Set([item]));
      for (const set of reached) for (const item of set) for (const next of edges[item]) set.add(next);
      expect(components.flat().sort()).toEqual(items);
      for (const item of items) {
        const mutual = items.filter((other) => reached[item].has(other) && reached[other].has(item));
        expect(components[placeOf(item)].toSorted()).toEqual(mutual);
        expect(Math.max(...[...reached[item]].map(placeOf))).toBe(placeOf(item));
      }
    }),
  );
});
