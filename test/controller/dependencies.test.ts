import { metadataOf, wait } from 'unmoor/controller';
import { describe, expect, test } from 'vitest';
import { holderOf, holdKey } from '../../src/model/conventions.ts';
import { refOf } from '../../src/model/ref.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { MARK } from '../support/planted.ts';
import { gate, shows } from './support.ts';
import { ConfigMap, interceptConfigMaps, useControlPlane, Widget, withController } from './widgets.ts';

useControlPlane();

const FORCE = { metadata: { finalizers: null } };

describe.concurrent('watches', () => {
  test('a change to what was read or listed wakes the reader, and only metadata is kept if that is all it asks', async (context) => {
    const Metadata = metadataOf(ConfigMap);
    const { space } = await withController(context, {
      watches: [Metadata],
      async reconcile(_widget, { get, list, setStatus }) {
        const listed = list(Metadata, { labels: { pick: 'me' } }).map(({ metadata }) => metadata.name);
        setStatus({ fields: Object.keys((await get(Metadata, { name: 'settings' })) ?? {}), listed });
      },
    });
    const statusIs = (expected) => space.until(Widget, 'w', ({ status }) => expect(status).toMatchObject(expected));
    await space.create(Widget, 'w');
    await statusIs({ fields: [], listed: [] });
    await space.create(ConfigMap, 'settings', { data: { a: '1' } });
    await statusIs({ fields: ['apiVersion', 'kind', 'metadata'] });
    await space.create(ConfigMap, 'picked', { metadata: { labels: { pick: 'me' } } });
    await statusIs({ listed: ['picked'] });
    await space.patch(ConfigMap, 'picked', { metadata: { labels: null } });
    await statusIs({ listed: [] });
  });
});

test("keeps credentials, and the values of the Secrets that it read, out of an operator's log, status and Events", async (context) => {
  const Secret = { ...ConfigMap, kind: 'Secret', plural: 'secrets' };
  const { space, running } = await withController(context, {
    watches: [Secret],
    async reconcile(_widget, { get, log, event, setCondition }) {
      const login = await get(Secret, { name: 'login' });
      if (!login) return wait('missing');
      const message = `rejected ${atob(login.data.word)} at https://zq7x@db.test/zq7x`;
      log.info({ password: 'zq7x', err: new Error('token=zq7x') }, 'dialling redis://:zq7x@cache');
      log.child({ step: 1 }).info({ reply: message }, message);
      event('Warning', 'Rejected', message);
      setCondition({ type: 'LoggedIn', status: 'False', reason: 'Rejected', message });
      throw new Error(message);
    },
  });
  await space.create(Secret, 'login', { stringData: { word: 'a zq7x-word' } });
  await space.create(Widget, 'w');
  const widget = await space.until(Widget, 'w', ({ status }) =>
    expect(status.conditions.map(({ message }) => message)).toEqual(
      Array(2).fill('rejected (hidden) at https://db.test'),
    ),
  );
  const Event = { ...ConfigMap, kind: 'Event', plural: 'events' };
  const events = await Promise.all((await space.names(Event)).map((name) => space.get(Event, name)));
  expect(events).toHaveLength(2);
  expect(running.logs.map(({ msg }) => msg)).toContain('dialling redis://cache');
  expect(JSON.stringify([widget, events, running.logs])).not.toMatch(MARK);
});

describe.concurrent('holds', () => {
  function holder(cleanups = []) {
    return {
      watches: [ConfigMap],
      async reconcile({ spec }, { hold, remember }) {
        const held = await hold(ConfigMap, { name: spec.needs });
        return held ? remember(held.data) : wait('missing');
      },
      async cleanup({ spec }, { get, facts }) {
        cleanups.push({ live: (await get(ConfigMap, { name: spec.needs }))?.data, facts });
      },
    };
  }

  async function holding(context, controller) {
    const setup = await withController(context, controller);
    await setup.space.create(ConfigMap, 'vpc', { data: { id: 'vpc-1' } });
    await setup.space.create(Widget, 'w', { spec: { needs: 'vpc' } });
    return { ...setup, widget: await setup.space.until(Widget, 'w', shows('Reconciled')) };
  }

  test('a held object names its holder, outlasts the cleanup, and goes before the holder', async (context) => {
    const cleanups = [];
    const { space, widget } = await holding(context, holder(cleanups));
    const { object } = await space.delete(ConfigMap, 'vpc');
    expect(holderOf(object, holdKey(widget.metadata.uid))).toEqual(refOf(widget));
    await space.delete(Widget, 'w');
    await space.gone(Widget, 'w');
    expect(cleanups).toEqual([{ live: { id: 'vpc-1' }, facts: { id: 'vpc-1' } }]);
    expect(await space.names(ConfigMap)).toEqual([]);
  });

  test("a hold on the holder's own child lasts through the cleanup, and does not block the cascade", async (context) => {
    const cleanups = [];
    const { reconcile, ...rest } = holder(cleanups);
    const { space } = await withController(context, {
      ...rest,
      children: [ConfigMap],
      async reconcile(widget, pass) {
        await pass.child(ConfigMap, { data: { id: 'own' } });
        return reconcile(widget, pass);
      },
    });
    await space.create(Widget, 'w', { spec: { needs: 'w' } });
    await space.until(Widget, 'w', shows('Reconciled'));
    await space.delete(Widget, 'w');
    await space.gone(Widget, 'w');
    expect([cleanups, await space.names(ConfigMap)]).toEqual([[{ live: { id: 'own' }, facts: { id: 'own' } }], []]);
  });

  test('saved facts serve a new process when the hold was forced off', async (context) => {
    const cleanups = [];
    const { space, running, start } = await holding(context, holder(cleanups));
    await running.stop();
    await space.delete(ConfigMap, 'vpc');
    await space.patch(ConfigMap, 'vpc', FORCE);
    await space.delete(Widget, 'w');
    start();
    await space.gone(Widget, 'w');
    expect(cleanups).toEqual([{ live: undefined, facts: { id: 'vpc-1' } }]);
  });

  test('an object that is already being deleted cannot be held', async (context) => {
    const { space, running } = await withController(context, holder());
    await space.create(ConfigMap, 'vpc', { metadata: { finalizers: ['other.example/keep'] } });
    await space.delete(ConfigMap, 'vpc');
    await space.create(Widget, 'w', { spec: { needs: 'vpc' } });
    await space.until(Widget, 'w', shows('Waiting'));
    expect(running.errors()).toEqual([]);
  });

  test('a hold moves with the reference, and is freed after its holder was forced out', async (context) => {
    const { space, running, start } = await holding(context, holder());
    const isFree = ({ metadata }) => !metadata.finalizers && !metadata.annotations;
    await space.create(ConfigMap, 'other');
    await space.patch(Widget, 'w', { spec: { needs: 'other' } });
    await space.until(Widget, 'w', shows('Reconciled'));
    expect([await space.get(ConfigMap, 'vpc'), await space.get(ConfigMap, 'other')].map(isFree)).toEqual([true, false]);
    await running.stop();
    await space.delete(Widget, 'w');
    await space.patch(Widget, 'w', FORCE);
    start();
    await space.until(ConfigMap, 'other', isFree);
  });

  test('a hold lasts until every operator of the holder has let go', async (context) => {
    const { space, start } = await holding(context, holder());
    let finished = false;
    const cleanup = () => (finished ? undefined : wait('busy'));
    start({ ...holder(), finalizer: 'test.example/second', condition: 'Second', cleanup }, 'second');
    await space.until(Widget, 'w', ({ status }) => status.conditions[1]?.status === 'True');
    await space.delete(ConfigMap, 'vpc');
    await space.delete(Widget, 'w');
    await space.until(Widget, 'w', ({ metadata }) => metadata.finalizers.length === 1);
    expect(await space.names(ConfigMap)).toEqual(['vpc']);
    finished = true;
    await space.gone(ConfigMap, 'vpc');
  });
});

describe.concurrent('shared objects', () => {
  const user = {
    shares: [ConfigMap],
    reconcile: ({ spec }, { share }) => share(ConfigMap, { metadata: { name: spec.uses }, data: { a: '1' } }),
  };

  async function join(space, name, uses = 'common') {
    await space.create(Widget, name, { spec: { uses } });
    await space.until(Widget, name, shows('Reconciled'));
  }

  test('it carries no finalizer, stays for its last user, and is gone when they all leave together', async (context) => {
    const { space, running } = await withController(context, user);
    const names = [...'abcdefgh'];
    await Promise.all(names.map((name) => join(space, name)));
    const shared = await space.get(ConfigMap, 'common');
    await space.delete(Widget, names.pop());
    await space.gone(Widget, 'h');
    expect([await space.get(ConfigMap, 'common'), shared.metadata.finalizers]).toEqual([shared, undefined]);
    await Promise.all(names.map((name) => space.delete(Widget, name)));
    await eventually(async () => (await space.names(Widget)).length === 0);
    expect([await space.names(ConfigMap), running.errors()]).toEqual([[], []]);
  });

  test('a protected one outlives its last user, until the label goes', async (context) => {
    const { space } = await withController(context, user);
    const protect = (value) =>
      space.patch(ConfigMap, 'common', { metadata: { labels: { 'unmoor.dev/protect': value } } });
    await join(space, 'last');
    await protect('true');
    await space.delete(Widget, 'last');
    await space.gone(Widget, 'last');
    expect(await space.names(ConfigMap)).toEqual(['common']);
    await protect(null);
    await space.gone(ConfigMap, 'common');
  });

  test('it survives a new user who arrives while its delete is on the way', async (context) => {
    const { space, running } = await withController(context, user);
    const [arrived, proceed] = [gate(), gate()];
    await interceptConfigMaps(context, space, 'DELETE', async () => {
      arrived.open();
      await proceed.opened;
      return { allowed: true };
    });
    await join(space, 'last');
    const { uid } = (await space.get(ConfigMap, 'common')).metadata;
    await space.delete(Widget, 'last');
    await arrived.opened;
    await join(space, 'new');
    proceed.open();
    await space.gone(Widget, 'last');
    expect([(await space.get(ConfigMap, 'common')).metadata.uid, running.errors()]).toEqual([uid, []]);
  });

  test("it goes when its user moves on or is forced out, but someone else's object is only used", async (context) => {
    const { space, running, start } = await withController(context, user);
    await space.create(ConfigMap, 'handmade');
    await join(space, 'mover', 'handmade');
    for (const uses of ['first', 'second']) {
      await space.patch(Widget, 'mover', { spec: { uses } });
      await space.until(Widget, 'mover', shows('Reconciled'));
    }
    expect(await space.names(ConfigMap)).toEqual(['handmade', 'second']);
    await running.stop();
    await space.delete(Widget, 'mover');
    await space.patch(Widget, 'mover', FORCE);
    start();
    await space.gone(ConfigMap, 'second');
    expect(await space.names(ConfigMap)).toEqual(['handmade']);
  });
});
