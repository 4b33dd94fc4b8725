// The cluster changes while a delete asks, works or waits.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { configMap, crd, instanceOf, namespace, pod, secret, storage } from '../support/manifests.ts';
import { edit, isDelete, ownedBy, site } from './support.ts';

const finalizers = ['slow.example/cleanup'];
const labels = { 'unmoor.dev/protect': 'true' };
let plane;

beforeAll(async () => {
  plane = await startControlPlane();
});

afterAll(() => plane?.stop());

async function heldOwner({ meta, remove }, ...others) {
  const [owner] = await plane.create(configMap(meta('owner', { finalizers })));
  const known = await plane.create(...others.map((name) => secret(meta(name, ownedBy(owner)))));
  const removing = remove(['cm/owner']);
  await eventually(async () => (await plane.get(owner)).metadata.deletionTimestamp !== undefined);
  return { owner, known, removing, release: () => edit(plane, owner, { metadata: { finalizers: null } }) };
}

describe.concurrent('while an owner is waited for', () => {
  test('journals and shows the dependents that it gains', async (context) => {
    const here = await site(plane, context);
    const { owner, removing, release } = await heldOwner(here);
    const [late] = await plane.create(secret(here.meta('late', ownedBy(owner))));
    await plane.create(secret(here.meta('later', ownedBy(late))));
    await eventually(async () => expect(await here.savedNames()).toContain('Secret/later'));
    await release();
    const { code, impact } = await removing;
    expect([code, await here.savedNames()]).toEqual([0, expect.arrayContaining(['Secret/late', 'Secret/later'])]);
    const deleted = impact.flatMap(({ effect, objects }) => (effect === 'deleted' ? objects : []));
    expect(deleted.map(({ name }) => name).sort()).toEqual(['late', 'later', 'owner']);
  });

  test('takes back what it said of a late dependent that has been freed, but not of one that is going', async (context) => {
    const here = await site(plane, context);
    const { owner, removing, release } = await heldOwner(here);
    const [late] = await plane.create(secret(here.meta('late', ownedBy(owner))));
    const [held] = await plane.create(secret(here.meta('held', { finalizers, ...ownedBy(owner) })));
    await plane.create(secret(here.meta('below', ownedBy(held))));
    await eventually(async () => expect(await here.savedNames()).toContain('Secret/below'));
    await plane.delete(held);
    await edit(plane, late, { metadata: { ownerReferences: null } });
    await edit(plane, held, { metadata: { ownerReferences: null } });
    await release();
    const names = (await removing).impact.flatMap(({ objects }) => objects.map(({ name }) => name));
    expect([...new Set(names)].sort()).toEqual(['below', 'held', 'owner']);
    expect((await here.savedNames()).sort()).toEqual(['ConfigMap/owner', 'Secret/below', 'Secret/held']);
  });

  test('a family that arrives at once may take many rounds, and is no tireless producer', async (context) => {
    const here = await site(plane, context);
    const { owner, removing, release } = await heldOwner(here);
    const family = [owner];
    while (family.length < 7) {
      const metadata = here.meta(`heir-${family.length}`, { finalizers, ...ownedBy(family.at(-1)) });
      family.push(...(await plane.create(configMap(metadata))));
    }
    await release();
    for (const heir of family.slice(1)) {
      await eventually(async () => (await here.alive(heir)).length === 0);
      await sleep(400);
      await edit(plane, heir, { metadata: { finalizers: null } });
    }
    expect(await removing).toMatchObject({ code: 0, causes: [] });
  });

  test('detaches what is protected, and stops', async (context) => {
    const here = await site(plane, context);
    const { owner, known, removing, release } = await heldOwner(here, 'labelled');
    await edit(plane, known[0], { metadata: { labels } });
    const given = await plane.create(secret(here.meta('given', { labels, ...ownedBy(owner) })));
    const [witness] = await plane.create(secret(here.meta('witness', ownedBy(owner))));
    expect(await removing).toMatchObject({ code: 1, said: expect.stringMatching(/take the protected.*been kept\.$/) });
    await release();
    await eventually(async () => expect(await here.left(witness)).toEqual([]));
    expect(await here.alive(...known, ...given)).toEqual(['labelled', 'given']);
  });
});

describe.concurrent('a claim that an owner gains during its wait', () => {
  const policyOf = async (volume) => (await plane.get(volume)).spec.persistentVolumeReclaimPolicy;
  const setPolicy = (volume, policy) => edit(plane, volume, { spec: { persistentVolumeReclaimPolicy: policy } });
  const refusingPatches =
    (plural) =>
    ({ verb, resource }) =>
      verb === 'patch' && resource === plural ? { status: 403 } : undefined;

  /** The owner is let go once the claim has been saved, and `meddle` has run. */
  async function lateClaim(here, { flags = [], meddle, ...hooks }) {
    const [owner, volume, claim] = await plane.create(
      configMap(here.meta('owner', { finalizers })),
      ...storage(here.meta('data')),
    );
    const running = here.proxied(hooks, (env) =>
      here.run(['delete', 'cm/owner', '-n', here.ns, '-o', 'json', ...flags], { env, tty: true, stdin: 'y\n' }),
    );
    await eventually(async () => (await here.alive(owner)).length === 0);
    await edit(plane, claim, { metadata: ownedBy(owner) });
    const isSaved = async () => (await here.savedNames()).includes('PersistentVolumeClaim/data');
    await eventually(isSaved);
    await meddle?.({ volume, claim });
    await edit(plane, owner, { metadata: { finalizers: null } });
    const { code, json } = await running;
    const { impact, warnings = [] } = json();
    return { code, volume, claim, effects: impact.map(({ effect }) => effect), said: warnings.join('\n') };
  }

  test.for([[[]], [['--yes', '--retain-volumes']]])('keeps its data, with flags %j', async ([flags], context) => {
    const here = await site(plane, context);
    const { code, volume, effects, said } = await lateClaim(here, { flags });
    expect([code, await policyOf(volume), said]).toEqual([0, 'Retain', expect.stringContaining('Kept')]);
    expect(effects).not.toContain('data-destroyed');
  });

  test('is detached when its volume cannot be retained', async (context) => {
    const here = await site(plane, context);
    const { code, volume, claim, effects } = await lateClaim(here, {
      onRequest: refusingPatches('persistentvolumes'),
    });
    expect([code, await here.alive(claim), await policyOf(volume)]).toEqual([0, ['data'], 'Delete']);
    expect(effects).not.toContain('data-destroyed');
  });

  test('is detached when the retention is undone', async (context) => {
    const here = await site(plane, context);
    const { claim, effects, said } = await lateClaim(here, {
      async meddle({ volume, claim }) {
        await setPolicy(volume, 'Delete');
        await eventually(async () => !(await plane.get(claim)).metadata.ownerReferences);
      },
    });
    expect([await here.alive(claim), said]).toEqual([['data'], expect.stringContaining('Kept')]);
    expect(effects).not.toContain('data-destroyed');
  });

  test('is not said to be kept when the retention is undone, and nothing else can be done', async (context) => {
    const here = await site(plane, context);
    const { code, effects, said } = await lateClaim(here, {
      onRequest: refusingPatches('persistentvolumeclaims'),
      meddle: ({ volume }) => setPolicy(volume, 'Delete'),
    });
    expect([code, effects[0], said]).toEqual([1, 'data-destroyed', expect.stringMatching(/^Could not keep[^\n]*$/)]);
  });

  test('is not said to be lost when someone retains it', async (context) => {
    const here = await site(plane, context);
    const meddle = ({ volume }) => setPolicy(volume, 'Retain');
    const { code, effects } = await lateClaim(here, { flags: ['--yes'], meddle });
    expect([code, effects.includes('data-destroyed')]).toEqual([0, false]);
  });

  test('goes as it would with kubectl after --yes, and that is shown', async (context) => {
    const here = await site(plane, context);
    const { code, volume, effects } = await lateClaim(here, { flags: ['--yes'] });
    expect([code, await policyOf(volume), effects[0]]).toEqual([0, 'Delete', 'data-destroyed']);
  });
});

describe.concurrent('while an earlier wave is waited for', () => {
  /** Deletes `slow`, and then `owner` with its dependent. `meanwhile` runs once the first look has found `slow` held. */
  async function afterSlowWave(here, meanwhile, beforeOwner = () => {}) {
    const { meta, remove } = here;
    const [slow, owner] = await plane.create(configMap(meta('slow', { finalizers })), configMap(meta('owner')));
    const [dependent] = await plane.create(configMap(meta('dependent', ownedBy(owner)), { state: 'old' }));
    let looks;
    return remove(['cm/slow', 'cm/owner'], {
      async onRequest(call) {
        if (isDelete(call, 'slow')) looks = 0;
        if (isDelete(call, 'owner')) await beforeOwner();
        if (looks === undefined || call.verb !== 'get' || call.name !== 'slow' || ++looks !== 2) return;
        await meanwhile({ owner, dependent });
        await edit(plane, slow, { metadata: { finalizers: null } });
      },
    });
  }

  test.for([
    ['a dependent that is protected', ({ dependent }) => edit(plane, dependent, { metadata: { labels } })],
    [
      'a protected newcomer',
      ({ owner }) =>
        plane.create(secret({ namespace: owner.metadata.namespace, name: 'new', labels, ...ownedBy(owner) })),
    ],
  ])('%s stops the delete of its owner', async ([, meanwhile], context) => {
    const result = await afterSlowWave(await site(plane, context), meanwhile);
    expect(result).toMatchObject({ code: 1, causes: ['protected'], writes: ['delete configmaps/slow'] });
  });

  test('an edit reaches the journal before the collector can take the object', async (context) => {
    const here = await site(plane, context);
    let saved;
    const { code } = await afterSlowWave(
      here,
      ({ dependent }) => edit(plane, dependent, { data: { state: 'new' } }),
      async () => {
        saved = (await here.journalled()).find(({ metadata }) => metadata.name === 'dependent');
      },
    );
    expect([code, saved.data]).toEqual([0, { state: 'new' }]);
  });
});

describe.concurrent('a delete', () => {
  test('shows what a cleanup took before its turn', async (context) => {
    const { meta, remove } = await site(plane, context);
    const [, claim, slow] = await plane.create(...storage(meta('data')), configMap(meta('slow', { finalizers })));
    const { code, impact, writes } = await remove(['cm/slow', 'pvc/data'], {
      async onRequest(call) {
        if (!isDelete(call, 'slow')) return;
        await plane.delete(claim);
        await eventually(async () => !(await plane.get(claim)));
        await sleep(1000);
        await edit(plane, slow, { metadata: { finalizers: null } });
      },
    });
    expect([code, impact[0].effect, writes]).toEqual([
      0,
      'data-destroyed',
      expect.not.arrayContaining(['delete persistentvolumeclaims/data']),
    ]);
  });

  test('saves a volume again that has been edited since an earlier round', async (context) => {
    const { meta, remove, journalled } = await site(plane, context);
    const [volume] = await plane.create(...storage(meta('data')), configMap(meta('slow', { finalizers })));
    const slow = configMap(meta('slow'));
    let looks;
    const { code } = await remove(['cm/slow', 'pvc/data'], {
      async onRequest(call) {
        if (isDelete(call, 'slow')) looks = 0;
        if (looks === undefined || call.verb !== 'get' || call.name !== 'slow' || ++looks !== 2) return;
        await edit(plane, volume, { metadata: { labels: { state: 'new' } } });
        await edit(plane, await plane.get(slow), { metadata: { finalizers: null } });
      },
    });
    const saved = (await journalled()).find(({ kind }) => kind === 'PersistentVolume');
    expect([code, saved.metadata.labels]).toEqual([0, { state: 'new' }]);
  });

  test('saves all that its terminating namespace takes, although a protected newcomer stops it', async (context) => {
    const { ns, meta, remove, savedNames } = await site(plane, context);
    const result = await remove([`ns/${ns}`], {
      async onRequest(call) {
        if (isDelete(call, ns)) await plane.create(secret(meta('plain')), secret(meta('guarded', { labels })));
      },
    });
    expect(result).toMatchObject({ code: 1, causes: ['protected'] });
    expect(result.said).toContain('could not be kept');
    expect(await savedNames()).toEqual(expect.arrayContaining(['Secret/plain', 'Secret/guarded']));
  });

  test('watches the content of a namespace that was terminating already, while it waits for a Pod', async (context) => {
    const { ns, meta, remove, savedNames } = await site(plane, context);
    const [volume, claim] = await plane.create(...storage(meta('data')), pod(meta('slow', { finalizers })));
    await plane.delete(await plane.get(namespace(ns)));
    const removing = remove([`ns/${ns}`, '--abandon']);
    await eventually(async () => expect(await savedNames()).toContain('PersistentVolumeClaim/data'));
    await edit(plane, claim, { metadata: { labels } });
    expect(await removing).toMatchObject({ code: 1, said: expect.stringContaining('Kept PersistentVolume') });
    expect((await plane.get(volume)).spec.persistentVolumeReclaimPolicy).toBe('Retain');
  });

  test('waits for what a GitOps object has begun to prune, and names what it has not', async (context) => {
    const { ns, meta, remove } = await site(plane, context);
    const [definition, slow] = await plane.create(
      crd('kustomize.toolkit.fluxcd.io', 'Kustomization'),
      secret(meta('slow', { finalizers })),
      secret(meta('missed')),
    );
    const manifest = instanceOf(definition, meta('apps', { finalizers: ['finalizers.fluxcd.io'] }), { prune: true });
    const [apps] = await plane.create(manifest);
    const status = { inventory: { entries: ['slow', 'missed'].map((name) => ({ id: `${ns}_${name}__Secret` })) } };
    await plane.client.patch(
      await plane.resourceOf(apps),
      apps.metadata,
      { type: 'merge', body: { status } },
      { subresource: 'status' },
    );
    const removing = remove(['kustomization/apps', '--abandon', '--timeout=4s'], {
      async onRequest(call) {
        if (!isDelete(call, 'apps')) return;
        await plane.delete(slow, apps);
        await edit(plane, apps, { metadata: { finalizers: null } });
      },
    });
    const { code, findings, said } = await removing;
    expect([code, findings.map(({ object }) => object.name)]).toEqual([1, ['slow']]);
    expect(said).toContain(`still there: Secret ${ns}/missed`);
    const again = await remove(['kustomization/apps', '--timeout=1s']);
    expect([again.code, again.findings.map(({ object }) => object.name)]).toEqual([1, ['slow']]);
  });

  test('asks again when a bystander has been made a dependent during the question', async (context) => {
    const { ns, meta, run, alive } = await site(plane, context);
    const [owner, bystander] = await plane.create(configMap(meta('owner')), secret(meta('bystander')));
    const stdin = () => edit(plane, bystander, { metadata: ownedBy(owner) }).then(() => 'y\n');
    const { stderr } = await run(['delete', 'cm/owner', '-n', ns], { tty: true, stdin });
    expect(stderr.match(/Go ahead\?/g)).toHaveLength(2);
    expect(await alive(owner, bystander)).toEqual(['owner', 'bystander']);
  });

  test('takes an object whose CRD someone removes for gone, and restore says what is missing', async (context) => {
    const { meta, remove, run } = await site(plane, context);
    const [definition] = await plane.create(crd('fleeting.example', 'Mayfly'));
    await plane.create(instanceOf(definition, meta('one')));
    const isServed = async () => (await plane.client.discover()).resources.some(({ kind }) => kind === 'Mayfly');
    const { code, stdout } = await remove(['mayflys/one'], {
      async onRequest(call) {
        if (!isDelete(call, 'one')) return;
        await plane.delete(definition);
        await eventually(async () => !(await isServed()) && !(await plane.get(definition)));
      },
    });
    expect(code, stdout).toBe(0);
    expect((await run(['restore', '--yes'])).stdout).toContain('mayflys.fleeting.example is not served');
  });
});
