import { expect, test } from 'vitest';
import { deleted, object, ownedBy } from '../../test/support/world.ts';
import { guardRecordsOn, namespaceEventName } from '../model/deletion.ts';
import { DeletionRecorder } from './deletions.ts';

function recorder() {
  const [events, lines] = [[], []];
  const snapshot = { kinds: { get: () => undefined }, isCurrent: (kind) => kind !== 'Secret' };
  const client = { create: async (_, event) => events.push(event) };
  const it = new DeletionRecorder(snapshot, client, { info: (_, line) => lines.push(line) });
  return {
    events,
    lines,
    ask: (object, user, dryRun = false, at = 0) => it.admitted({ object, user, dryRun }, at),
    held: (object) => it.saw({ type: 'update', object }, 0),
    gone: (object, at = 0) => it.saw({ type: 'delete', object }, at),
    flush: (at = 0) => it.flush(at),
  };
}

const settings = object('ConfigMap', 'shop/settings');

test('records neither a dry run, nor a repeat, nor a delete that did not take effect', async () => {
  const { ask, gone, flush, events, lines } = recorder();
  const [tried, stuck] = [object('ConfigMap', 'shop/tried'), deleted(object('ConfigMap', 'shop/stuck'))];
  ask(tried, 'ann', true);
  ask(stuck, 'ann');
  ask(settings, 'ann');
  await flush(60_000);
  for (const each of [tried, stuck, settings]) gone(each, 60_000);
  await flush(60_000);
  expect([events, lines]).toEqual([[], []]);
});

test('names the user whose delete took effect, and says when it cannot see that', async () => {
  const { ask, gone, flush, lines } = recorder();
  ask(settings, 'ann');
  ask(settings, 'bob');
  gone(settings);
  ask(object('Secret', 'shop/token'), 'cy');
  await flush();
  expect(lines).toEqual(['bob deleted ConfigMap shop/settings', 'cy asked to delete Secret shop/token']);
});

test('records a delete whose request is read only after the watch has shown it', async () => {
  const { ask, gone, flush, lines } = recorder();
  gone(settings);
  await flush();
  ask(settings, 'ann');
  ask(settings, 'bob');
  await flush();
  expect(lines).toEqual(['ann deleted ConfigMap shop/settings']);
});

test('ties dependents to the delete, in whatever order the watches show them', async () => {
  const { ask, gone, flush, events } = recorder();
  const child = ownedBy(object('ReplicaSet', 'shop/child'), settings);
  const shared = ownedBy(ownedBy(object('Pod', 'shop/shared'), child), object('Tree', 'shop/oak'));
  ask(settings, 'ann');
  for (const each of [shared, ownedBy(object('Pod', 'shop/grandchild'), child), child, settings]) gone(each);
  await flush();
  expect(guardRecordsOn(events[1]).map(({ object }) => object.name)).toEqual(['settings', 'child', 'grandchild']);
});

test('does not blame a user whose delete was refused for what then went with its owner', async () => {
  const { ask, gone, flush, lines } = recorder();
  const child = ownedBy(object('ConfigMap', 'shop/child'), settings);
  ask(child, 'ann');
  ask(settings, 'bob', false, 3000);
  for (const each of [settings, child]) gone(each, 3000);
  await flush(3000);
  expect(lines).toEqual(['bob deleted ConfigMap shop/settings', expect.stringMatching(/^bob .* 1 dependent went/)]);
});

test.each([
  ['example.org/cleanup', 1],
  ['foregroundDeletion', 2],
])('whether a dependent goes with an owner that %s holds', async (finalizer, count) => {
  const { ask, held, gone, flush, lines } = recorder();
  ask(settings, 'ann');
  held(deleted(settings, [finalizer]));
  gone(ownedBy(object('Pod', 'shop/child'), settings));
  await flush();
  expect(lines).toHaveLength(count);
});

test("puts a Namespace's Event in default, under the name that `why` asks for", async () => {
  const { ask, gone, flush, events } = recorder();
  const home = object('Namespace', 'shop');
  ask(home, 'ann');
  gone(home);
  await flush();
  expect(events).toMatchObject([{ metadata: { namespace: 'default', name: namespaceEventName(home.metadata.uid) } }]);
});

test("logs all of a flood, and keeps it from using up another user's Events", async () => {
  const { ask, flush, events, lines } = recorder();
  for (let n = 0; n < 1000; n++) ask(object('Secret', `shop/s${n}`), 'ci');
  ask(object('Secret', 'shop/token'), 'ann');
  await flush();
  expect([lines.length, events.length, events.at(-1).involvedObject.name]).toEqual([1001, 61, 'token']);
});
