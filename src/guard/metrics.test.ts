import { expect, test } from 'vitest';
import { object } from '../../test/support/world.ts';
import { countByNamespace } from './metrics.ts';

test('the namespaces with the most objects get a label, and the rest share one', () => {
  const found = (cause, ...addresses) => ({ cause, objects: addresses.map((it) => object('Tree', it)) });
  const diagnoses = [
    found('unknown', 'a/1', 'b/1', 'b/2', 'c/1', 'd/1', 'global'),
    found('orphan', 'c/2', 'c/3'),
    found('in-progress', 'e/1', 'e/2', 'e/3', 'e/4'),
    { cause: 'unknown', objects: [object('Namespace', 'b')] },
  ];
  expect(countByNamespace(diagnoses, 2)).toEqual([
    [{ namespace: '_other', cause: 'unknown' }, 3],
    [{ namespace: 'b', cause: 'unknown' }, 3],
    [{ namespace: 'c', cause: 'unknown' }, 1],
    [{ namespace: 'c', cause: 'orphan' }, 2],
  ]);
});
