import { expect, test } from 'vitest';
import { graphOf } from '../../test/support/graph.ts';
import { object } from '../../test/support/world.ts';
import { fingerprint } from '../secrets/fingerprint.ts';
import { namesakesOf } from './producers.ts';

test('the namesakes of a hundred families are found without going through the namespace for each', () => {
  const trees = Array.from({ length: 100 }, (_, index) => object('Tree', `shop/tree-${index}`));
  const graph = graphOf(trees);
  let looks = 0;
  const neighbours = trees.map((tree) => ({
    ...tree,
    get metadata() {
      looks++;
      return tree.metadata;
    },
  }));
  for (const { metadata } of trees) {
    const copy = object('Secret', 'shop/copy', { metadata: { annotations: { by: fingerprint(metadata.name) } } });
    expect(namesakesOf(graph, copy, 'copy-', neighbours)).toMatchObject([{ metadata }]);
  }
  expect(looks).toBeLessThan(20 * trees.length);
});
