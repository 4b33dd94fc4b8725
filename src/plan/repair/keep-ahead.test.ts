import { expect, test } from 'vitest';
import { ask } from '../../../test/support/graph.ts';
import { claim, going, map, space, stuck, thing } from '../../../test/support/impact.ts';
import { planReprieve } from './keep-ahead.ts';

const gone = map('gone');
const living = map('living');
const orphaning = thing('orphaning', { ...going, finalizers: ['orphan'] });
const middle = thing('middle', { owners: [stuck] });
const orphan = map('orphan', { owners: [gone] });

test.each([
  ['no owner', {}, [], undefined],
  ['a living owner', { owners: [living] }, [], undefined],
  ['a living owner beside a terminating one', { owners: [living, stuck] }, [], undefined],
  ['an owner that orphans', { owners: [orphaning] }, [], undefined],
  ['a terminating owner', { owners: [stuck] }, [], ['detach data']],
  ['an owner that has gone', { owners: [gone] }, [], ['detach data']],
  ['an orphan for an owner', { owners: [orphan] }, [], ['detach data']],
  ['a terminating owner further up', { owners: [middle] }, [], ['detach data']],
  ['a controller that would attach it again', { owners: [middle], link: { controller: true } }, [], ['detach middle']],
  ['a terminating namespace', { owners: [stuck] }, [space('ns', going)], expect.stringContaining('its namespace')],
])('a claim with %s', async (_, metadata, others, expected) => {
  const data = claim('data', metadata);
  const world = [data, living, orphaning, middle, orphan, stuck, ...others];
  const { result } = await ask(world, (graph) => planReprieve(graph, data));
  const steps = result?.steps.map(({ action, object }) => `${action} ${object.metadata.name}`);
  expect(result?.obstacle ?? steps).toEqual(expected);
});
