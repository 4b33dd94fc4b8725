import { randomBytes } from 'node:crypto';
import { afterAll, describe, expect, test } from 'vitest';
import { builtin } from '../../src/model/builtins.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { configMap, crd, ownerReference, pod, secret, service } from '../support/manifests.ts';
import { deadOwner, scene } from '../support/scene.ts';

// With no collector, whatever goes was deleted by the sweep.
const plane = await startControlPlane({ controllerManager: false });
afterAll(plane.stop);

const GROUP = 'sweep.example.com';
await plane.create(crd(GROUP, 'Blueprint'), crd(GROUP, 'Site'));
const custom = (kind, metadata, spec = {}) => ({ apiVersion: `${GROUP}/v1`, kind, metadata, spec });
const orphaned = (name = 'gone') => ({ ownerReferences: [deadOwner(name)] });
const mounting = (secretName) => ({ volumes: [{ name: 'v', secret: { secretName } }] });
const reasons = (result, status) =>
  Object.fromEntries(
    result.json().steps.flatMap((step) => (step.status === status ? [[step.object.name, step.reason]] : [])),
  );

describe.concurrent('orphans', () => {
  test('one with the finalizer orphan is left to the garbage collector, which keeps its dependents', async () => {
    const { meta, sweep, journalled } = await scene(plane);
    const [top] = await plane.create(configMap(meta('top', orphaned())));
    const below = (owner) => ({ ownerReferences: [ownerReference(owner)] });
    const [keeper] = await plane.create(configMap(meta('keeper', { ...below(top), finalizers: ['orphan'] })));
    const [kept] = await plane.create(secret(meta('kept', below(keeper))));
    await sweep(['--timeout', '1s']);
    expect((await plane.get(keeper)).metadata).toMatchObject({
      deletionTimestamp: expect.any(String),
      finalizers: ['orphan'],
    });
    expect(await plane.get(kept)).toEqual(kept);
    expect((await journalled()).map(({ metadata }) => metadata.name).sort()).toEqual(['keeper', 'top']);
  });

  test('go, and nothing else does; restore brings them back', async () => {
    const { ns, meta, orphans, sweep, run, names, journalled } = await scene(plane);
    const elsewhere = await scene(plane);
    const [alive, reborn] = await plane.create(configMap(meta('alive')), configMap(meta('reborn')));
    const doomed = await orphans(30);
    await elsewhere.orphans(1);
    await plane.create(
      secret(meta('ownerless')),
      secret(meta('owned', { ownerReferences: [deadOwner('gone'), ownerReference(alive)] })),
      secret(meta('stale', orphaned(reborn.metadata.name))),
      secret(meta('unserved', { ownerReferences: [{ ...deadOwner('x'), apiVersion: 'absent.example.com/v1' }] })),
      secret(meta('protected', { ...orphaned(), labels: { 'unmoor.dev/protect': 'true' } })),
      secret(meta('mounted', orphaned())),
      pod(meta('user'), mounting('mounted')),
      secret(meta('wanted-abroad', orphaned())),
      custom('Site', elsewhere.meta('abroad'), { secretRef: { namespace: ns, name: 'wanted-abroad' } }),
    );
    const kept = ['mounted', 'owned', 'ownerless', 'protected', 'stale', 'unserved', 'wanted-abroad'];

    const dry = await run(['sweep', '-n', ns, '--dry-run', '-o', 'json']);
    expect([dry.code, (await names()).length]).toEqual([0, 37]);
    expect(dry.json().findings.map(({ cause }) => cause)).toEqual(['stale-owner', 'orphan']);

    const result = await sweep();
    expect([await names(), await elsewhere.names()]).toEqual([kept, ['orphan-0']]);
    expect(reasons(result, 'skipped')).toEqual({
      stale: expect.stringContaining('--adopt'),
      protected: expect.stringContaining('protect'),
      mounted: `still in use by Pod ${ns}/user`,
      'wanted-abroad': `still in use by Site ${elsewhere.ns}/abroad`,
    });
    expect([result.code, result.json().findings.map(({ cause }) => cause)]).toEqual([1, ['stale-owner']]);
    expect(await journalled()).toEqual(expect.arrayContaining(doomed));
    expect(result.stdout + result.stderr).not.toContain(doomed[0].data.value);

    expect((await run(['restore', result.json().run, '--yes'])).code).toBe(0);
    expect((await plane.get(doomed[7])).data).toEqual(doomed[7].data);
  });

  test('take their dependents with them, unless one of those is in use', async () => {
    const { ns, meta, sweep, names } = await scene(plane);
    const [free, needed, alive] = await plane.create(
      configMap(meta('free', orphaned())),
      configMap(meta('needed', orphaned())),
      configMap(meta('alive')),
    );
    const under = (...owners) => ({ ownerReferences: owners.map((owner) => ownerReference(owner)) });
    await plane.create(
      secret(meta('below-free', under(free))),
      pod(meta('doomed-user', under(free)), mounting('below-free')),
      secret(meta('shared', under(free, alive))),
      secret(meta('below-needed', under(needed))),
      secret(meta('sibling', under(needed))),
      pod(meta('user'), mounting('below-needed')),
    );
    const result = await sweep();
    expect(result.json().steps.flatMap(({ wave, object }) => (wave ? object.name : []))).toEqual([
      'free',
      'doomed-user',
      'below-free',
    ]);
    expect([await names(builtin.configMap), await names()]).toEqual([
      ['alive', 'needed'],
      ['below-needed', 'shared', 'sibling'],
    ]);
    expect(reasons(result, 'skipped').needed).toBe(
      `Secret ${ns}/below-needed would be collected with it: still in use by Pod ${ns}/user`,
    );
  });

  test('-A and -l reach every namespace and the cluster scope, and only what matches', async () => {
    const [here, there] = await Promise.all([scene(plane), scene(plane)]);
    const labels = { batch: here.ns };
    const ownerReferences = [{ ...deadOwner('gone'), kind: 'Node' }];
    const role = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name: here.ns, labels, ownerReferences },
    };
    await Promise.all([here.orphans(2, { labels }), there.orphans(2, { labels })]);
    await plane.create(role, secret(here.meta('unlabelled', orphaned())));
    const result = await here.run(['sweep', '-A', '-l', `batch in (${here.ns})`, '--yes']);
    expect([result.code, await here.names(), await there.names(), await plane.get(role)]).toEqual([
      0,
      ['unlabelled'],
      [],
      undefined,
    ]);
    expect(result.stderr).toContain('Delete 4 Secrets in 2 namespaces');

    const restore = async (namespace) => (await here.run(['restore', '-n', namespace, '--yes'])).code;
    expect([await restore(''), await restore('no-such'), await restore(there.ns)]).toEqual([2, 2, 0]);
    expect([await here.names(), await there.names(), await plane.get(role)]).toEqual([
      ['unlabelled'],
      ['orphan-0', 'orphan-1'],
      undefined,
    ]);
  });

  test('--adopt journals first, so that what the garbage collector takes meanwhile can be restored', async () => {
    const { meta, sweep, run, names, proxied, journalled } = await scene(plane);
    const ownerReferences = [deadOwner('owner')];
    const stale = ['late', 'safe'].map((name) => secret(meta(name, { ownerReferences })));
    const [late] = await plane.create(...stale, configMap(meta('owner')));
    const onRequest = async ({ verb, name }) => {
      if (verb === 'get' && name === 'late' && (await journalled()).length > 0) await plane.delete(late);
    };
    expect((await proxied({ onRequest }, (env) => sweep(['--adopt'], { env }))).code).toBe(1);
    expect((await journalled()).map(({ metadata }) => metadata.name)).toEqual(['late']);
    expect([(await run(['restore', '--yes'])).code, await names()]).toEqual([0, ['late', 'safe']]);
  });

  test('--adopt re-attaches to the new owner, and keeps the rest of the reference', async () => {
    const { meta, sweep, names, orphans } = await scene(plane);
    const flags = { controller: true, blockOwnerDeletion: true };
    const [owner, stale] = await plane.create(
      configMap(meta('owner')),
      secret(meta('stale', { ownerReferences: [{ ...deadOwner('owner'), ...flags }] })),
    );
    await orphans(1);
    expect([(await sweep(['--adopt'])).code, await names()]).toEqual([0, ['stale']]);
    expect((await plane.get(stale)).metadata).toMatchObject({
      uid: stale.metadata.uid,
      ownerReferences: [ownerReference(owner, flags)],
    });
  });

  test('one that sticks ends in a diagnosis', async () => {
    const { meta, sweep } = await scene(plane);
    await plane.create(secret(meta('held', { ...orphaned(), finalizers: ['example.com/cleanup'] })));
    const result = await sweep(['--timeout', '0']);
    expect([result.code, result.json().findings]).toMatchObject([
      1,
      [{ object: { name: 'held' }, finalizer: 'example.com/cleanup' }],
    ]);
  });

  test('stay when their owner or a possible user cannot be read', async () => {
    const { ns, meta, sweep, names, orphans } = await scene(plane);
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: meta('sweeper') };
    const rules = [{ apiGroups: [''], resources: ['secrets', 'configmaps'], verbs: ['get', 'list', 'delete'] }];
    await orphans(1);
    await plane.create(
      { ...rbac, kind: 'Role', rules },
      {
        ...rbac,
        kind: 'RoleBinding',
        subjects: [{ kind: 'User', name: ns }],
        roleRef: { kind: 'Role', name: 'sweeper' },
      },
      secret(
        meta('unknown-owner', { ownerReferences: [{ ...deadOwner('x'), apiVersion: `${GROUP}/v1`, kind: 'Site' }] }),
      ),
    );
    await eventually(async () => (await plane.kubectl(['get', 'secrets', '-n', ns, '--as', ns])).code === 0);

    const careful = await sweep(['--as', ns]);
    expect([careful.code, await names()]).toEqual([3, ['orphan-0', 'unknown-owner']]);
    expect(reasons(careful, 'skipped')['orphan-0']).toContain('--allow-gaps');
    expect([(await sweep(['--as', ns, '--allow-gaps'])).code, await names()]).toEqual([0, ['unknown-owner']]);
  });

  test('can be swept and restored by someone with rights to one namespace', async () => {
    const { ns, meta, run, names, orphans } = await scene(plane);
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: meta('tenant') };
    const [orphan] = await orphans(1);
    await plane.create({
      ...rbac,
      kind: 'RoleBinding',
      subjects: [{ kind: 'User', name: ns }],
      roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
    });
    await eventually(async () => (await plane.kubectl(['get', 'secrets', '-n', ns, '--as', ns])).code === 0);
    const asTenant = async (command) => (await run([command, '-n', ns, '--as', ns, '--yes'])).code;
    expect([await asTenant('sweep'), await names()]).toEqual([0, []]);
    expect([await asTenant('restore'), (await plane.get(orphan)).data]).toEqual([0, orphan.data]);
  });

  test('keep every digit of a 64-bit integer through the journal', async () => {
    const { ns, meta, run, sweep } = await scene(plane);
    const input = JSON.stringify(custom('Site', meta('big', orphaned()), { id: 'ID' })).replace(
      '"ID"',
      '9007199254740993',
    );
    await plane.kubectl(['create', '-f', '-'], { input });
    await run(['restore', (await sweep()).json().run, '--yes']);
    const { stdout } = await plane.kubectl(['get', '--raw', `/apis/${GROUP}/v1/namespaces/${ns}/sites/big`]);
    expect(stdout).toContain('"id":9007199254740993');
    expect(JSON.parse(stdout).metadata.ownerReferences).toBeUndefined();
  });

  test('bad usage changes nothing', async () => {
    const { ns, run, orphans, names } = await scene(plane);
    await orphans(1);
    const attempts = [
      [],
      ['-n', ''],
      ['-n', 'no-such'],
      ['-n', ns, '-l', ''],
      ['-n', ns, '-l', 'a in ('],
      ['-n', ns, '--duplicates', 'nope'],
      ['-n', ns, '-A'],
    ];
    for (const args of attempts) expect([args, (await run(['sweep', '--yes', ...args])).code]).toEqual([args, 2]);
    expect((await run(['sweep', '-n', ns])).code).toBe(2);
    expect(await names()).toEqual(['orphan-0']);
  });
});

describe.concurrent('a reinstall racing a sweep', () => {
  test('loses nothing that it rewrote, and is told of what it only reused', async () => {
    const { meta, orphans, sweep, run, names, proxied } = await scene(plane);
    const [, adopted] = await orphans(4);
    const onRequest = async ({ verb, name }) => {
      if (verb !== 'delete') return;
      // Each comes while the DELETE is in flight, so no read of ours can have seen it.
      if (name === 'orphan-0') await plane.create(configMap(meta('owner-0')));
      if (name !== 'orphan-1') return;
      const [owner] = await plane.create(configMap(meta('owner-1')));
      const body = { metadata: { ownerReferences: [ownerReference(owner)] } };
      await plane.client.patch(builtin.secret, adopted.metadata, { type: 'merge', body });
    };
    const result = await proxied({ onRequest }, async (env) => {
      const swept = await sweep([], { env });
      expect(await names()).toEqual(['orphan-1']);
      return swept;
    });
    expect([result.code, result.json().findings]).toMatchObject([
      1,
      [{ cause: 'stale-owner', count: 1, object: { name: 'orphan-0' }, culprit: { name: 'owner-0' } }],
    ]);

    await run([...result.json().findings[0].remedies[0].command.split(' ').slice(1), '--yes']);
    const owner = await plane.get(configMap(meta('owner-0')));
    expect((await plane.get(secret(meta('orphan-0')))).metadata.ownerReferences).toEqual([ownerReference(owner)]);
  });

  test('spares an object whose owner comes back before its turn, and what hangs from it', async () => {
    const { meta, orphans, sweep, names, proxied } = await scene(plane);
    const [, last] = await orphans(2);
    await plane.create(configMap(meta('below', { ownerReferences: [ownerReference(last)] })));
    const heard = [];
    const onEvent = (_call, { object }) => void heard.push(object.metadata.name);
    const onRequest = async ({ verb, name }) => {
      if (verb !== 'delete' || name !== 'orphan-0') return;
      await plane.create(configMap(meta('owner-1')));
      await eventually(() => heard.includes('owner-1'));
    };
    const result = await proxied({ onRequest, onEvent }, (env) => sweep(['--concurrency', '1'], { env }));
    expect([await names(), await names(builtin.configMap)]).toEqual([['orphan-1'], ['below', 'owner-1']]);
    expect(result.json().findings[0].remedies[0].command).toContain('--adopt');
  });

  test('spares what a Pod begins to use before its turn, and the owner above it', async () => {
    const { meta, orphans, sweep, names, proxied } = await scene(plane);
    const [, last] = await orphans(2);
    await plane.create(secret(meta('below', { ownerReferences: [ownerReference(last)] })));
    const heard = [];
    const onEvent = (_call, { object }) => void heard.push(object.metadata.name);
    const onRequest = async ({ verb, name }) => {
      if (verb !== 'delete' || name !== 'orphan-0') return;
      await plane.create(pod(meta('late'), mounting('below')));
      await eventually(() => heard.includes('late'));
    };
    const result = await proxied({ onRequest, onEvent }, (env) => sweep(['--concurrency', '1'], { env }));
    expect([result.code, await names()]).toEqual([0, ['below', 'orphan-1']]);
    expect(reasons(result, 'skipped')['orphan-1']).toContain('a Pod began to use it');
  });

  test('spares an object of a later wave that has gained a dependent during a slow one', async () => {
    const { meta, sweep, proxied, names } = await scene(plane);
    const below = (owner) => ({ ownerReferences: [ownerReference(owner)] });
    const [top] = await plane.create(secret(meta('top', orphaned())));
    const [middle] = await plane.create(secret(meta('middle', below(top))), secret(meta('sibling', below(top))));
    const onRequest = async ({ verb, name }) => {
      if (verb !== 'delete' || name !== 'top') return 'pass';
      await plane.create(secret(meta('new', below(middle))));
      return { delay: 1100 };
    };
    const result = await proxied({ onRequest }, (env) => sweep([], { env }));
    expect(await names()).toEqual(['middle', 'new']);
    expect(reasons(result, 'skipped').middle).toContain('a new dependent');
  });

  test('spares an object that has gained a dependent earlier in its own wave', async () => {
    const { meta, orphans, sweep, proxied, names } = await scene(plane);
    const [, last] = await orphans(2);
    let looks = 0;
    const onRequest = async ({ verb, name, resource }) => {
      if (verb === 'list' && resource === 'secrets') looks++;
      if (verb !== 'delete' || name !== 'orphan-0') return;
      await plane.create(secret(meta('new', { ownerReferences: [ownerReference(last)] })));
      // The second look begins only when the first has been heeded.
      const before = looks;
      await eventually(() => looks >= before + 2);
    };
    const result = await proxied({ onRequest }, (env) => sweep(['--qps', '1'], { env }));
    expect([result.code, await names()]).toEqual([0, ['new', 'orphan-1']]);
    expect(reasons(result, 'skipped')['orphan-1']).toContain('a new dependent');
  });

  test('reports a user of any kind that came too late to be seen', async () => {
    const { meta, orphans, sweep, proxied } = await scene(plane);
    await orphans(1);
    const late = custom('Site', meta('late'), { secretRef: { name: 'orphan-0' } });
    const onRequest = async ({ verb }) => void (verb === 'delete' && (await plane.create(late)));
    const result = await proxied({ onRequest }, (env) => sweep([], { env }));
    expect([result.code, result.json().findings]).toMatchObject([
      1,
      [{ cause: 'dependency-missing', object: { name: 'late' }, culprit: { name: 'orphan-0' } }],
    ]);
  });

  test('reports an admission policy that took one for its parameters too late to be seen', async () => {
    const { ns, orphans, sweep, proxied } = await scene(plane);
    await orphans(1);
    const head = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: ns } };
    const rule = { apiGroups: ['none.test'], apiVersions: ['v1'], resources: ['nothings'], operations: ['CREATE'] };
    const policy = {
      paramKind: { apiVersion: 'v1', kind: 'Secret' },
      matchConstraints: { resourceRules: [rule] },
      validations: [{ expression: 'true' }],
    };
    const paramRef = { namespace: ns, name: 'orphan-0', parameterNotFoundAction: 'Deny' };
    const late = [
      { ...head, kind: 'ValidatingAdmissionPolicy', spec: policy },
      {
        ...head,
        kind: 'ValidatingAdmissionPolicyBinding',
        spec: { policyName: ns, validationActions: ['Deny'], paramRef },
      },
    ];
    const onRequest = async ({ verb }) => void (verb === 'delete' && (await plane.create(...late)));
    const result = await proxied({ onRequest }, (env) => sweep([], { env }));
    expect([result.code, result.json().findings]).toMatchObject([
      1,
      [{ cause: 'dependency-missing', object: { kind: late[1].kind }, culprit: { name: 'orphan-0' } }],
    ]);
  });

  /** Agrees once, after `meanwhile`. */
  const afterQuestion = ({ ns, run }, flags, meanwhile) =>
    run(['sweep', '-n', ns, ...flags], { tty: true, stdin: () => meanwhile().then(() => 'y\n') });

  test('spares what came into use while the user was thinking', async () => {
    const here = await scene(plane);
    await here.orphans(2);
    const { code } = await afterQuestion(here, [], () => plane.create(pod(here.meta('user'), mounting('orphan-1'))));
    expect([code, await here.names()]).toEqual([0, ['orphan-1']]);
  });

  test.each([
    [
      'a dependent',
      [],
      (meta, it) => configMap(meta('new', { ownerReferences: [ownerReference(it)] })),
      'Delete ConfigMap',
    ],
    ['its owner back', ['--adopt'], (meta, it) => configMap(meta(it.metadata.ownerReferences[0].name)), 'ttach'],
  ])('asks again about an orphan that got %s while the user was thinking', async (_, flags, news, step) => {
    const here = await scene(plane);
    const [orphan] = await here.orphans(1);
    const { code, stdout, stderr } = await afterQuestion(here, flags, () => plane.create(news(here.meta, orphan)));
    expect([code, stderr.match(/y\/N/g).length, await here.names()]).toEqual([1, 2, ['orphan-0']]);
    expect(stdout + stderr).toContain(step);
  });
});

describe.concurrent('--duplicates', () => {
  async function runaway(count) {
    const staged = await scene(plane);
    const [producer] = await plane.create(custom('Blueprint', staged.meta('shop')));
    const update = (body, options) =>
      plane
        .resourceOf(producer)
        .then((resource) =>
          plane.client.patch(
            resource,
            { ...producer.metadata, resourceVersion: undefined },
            { type: 'merge', body },
            options,
          ),
        );
    const conditions = [{ type: 'Reconciled', status: 'False', reason: 'Failed', message: 'denied by a webhook' }];
    await update({ status: { conditions } }, { subresource: 'status' });
    const copy = () =>
      custom(
        'Site',
        staged.meta(`shop-${randomBytes(4).toString('hex')}`, { ownerReferences: [ownerReference(producer)] }),
      );
    const copies = await staged.createAll(Array.from({ length: count }, copy));
    const sites = await plane.resourceOf(copies[0]);
    return { ...staged, copies, copy, update, sites };
  }

  test('removes the copies that nothing uses, and no orphan', async () => {
    const { meta, copies, update, sites, sweep, names, orphans } = await runaway(40);
    const [referenced, mentioned, held, parent] = copies;
    // The diagnosis compares six copies, evenly spread by age. These are not among them.
    const age = ({ metadata }) => metadata.creationTimestamp + metadata.name;
    const [edited, annotated] = copies
      .toSorted((a, b) => age(a).localeCompare(age(b)))
      .slice(1, 7)
      .filter((copy) => copies.indexOf(copy) > 3);
    const note = { metadata: { annotations: { note: 'keep' } } };
    await plane.client.patch(sites, annotated.metadata, { type: 'merge', body: note });
    await plane.client.patch(sites, edited.metadata, { type: 'merge', body: { spec: { tuned: 'by hand' } } });
    await update({ spec: { siteRef: { name: referenced.metadata.name }, current: mentioned.metadata.name } });
    await plane.client.patch(sites, held.metadata, {
      type: 'merge',
      body: { metadata: { finalizers: ['example.com/f'] } },
    });
    await plane.create(
      configMap(meta('child', { ownerReferences: [ownerReference(parent)] })),
      custom('Site', meta('by-hand')),
    );
    await orphans(1);

    const result = await sweep(['--duplicates', 'sites']);
    const kept = [referenced, mentioned, held, parent, edited, annotated].map(({ metadata }) => metadata.name);
    expect([result.code, await names(sites), await names()]).toEqual([0, ['by-hand', ...kept].sort(), ['orphan-0']]);
    expect(result.json().warnings).toBeUndefined();
  });

  test.each([
    ['Secret', 'one holds other values', (index) => (index === 7 ? 'precious' : 'same'), [7]],
    ['Secret', 'each holds its own', (index) => `key ${index}`, [...Array(30).keys()]],
    ['ConfigMap', 'one holds other values', (index) => (index === 7 ? 'precious' : 'same'), [7]],
  ])('spares the %s copies with data of their own, when %s', async (kind, _, valueAt, kept) => {
    const { copy, sweep, names } = await runaway(1);
    const sorted = Array.from({ length: 30 }, () => copy().metadata).sort((a, b) => (a.name < b.name ? -1 : 1));
    // In order, so that the odd one is not among the few that the diagnosis samples.
    const made = await plane.create(
      ...sorted.map((metadata, index) => ({ ...secret(metadata, valueAt(index)), kind })),
    );
    const result = await sweep(['--duplicates', kind]);
    expect(await names(await plane.resourceOf(made[0]))).toEqual(kept.map((index) => sorted[index].name));
    expect(result.stdout + result.stderr).not.toContain(made[7].data.value);
  });

  test('says when the producer is still making more', async () => {
    const { ns, copy, sweep, proxied } = await runaway(30);
    const onRequest = async ({ verb }) => void (verb === 'delete' && (await plane.create(copy())));
    const result = await proxied({ onRequest }, (env) => sweep(['--duplicates', 'Site'], { env }));
    expect(result.json().warnings).toEqual([
      expect.stringContaining(`Blueprint ${ns}/shop is still making more: 30 new Sites`),
    ]);
  });

  test('reports a copy that its producer takes up during the sweep', async () => {
    const { copies, update, sweep, proxied } = await runaway(30);
    const { name } = copies[0].metadata;
    const onRequest = async (call) => {
      if (call.verb === 'delete' && call.name === name) await update({ spec: { siteRef: { name } } });
    };
    const result = await proxied({ onRequest }, (env) => sweep(['--duplicates', 'sites'], { env }));
    expect([result.code, result.json().findings]).toMatchObject([
      1,
      [{ cause: 'dependency-missing', culprit: { name } }],
    ]);
  });

  test('finishes an interrupted sweep, though too few are left to look like a runaway', async () => {
    const { sites, sweep, names, proxied } = await runaway(30);
    const interrupt = new AbortController();
    const deletes = [];
    const onRequest = ({ verb }) => void (verb === 'delete' && deletes.push(verb) === 20 && interrupt.abort());
    await proxied({ onRequest }, async (env) => {
      await sweep(['--duplicates', 'sites', '--concurrency', '1'], { env, signal: interrupt.signal });
    });
    expect(await names(sites)).toHaveLength(10);
    expect([(await sweep(['--duplicates', 'sites'])).code, await names(sites)]).toEqual([0, []]);
  });
});

// A kind that is not yet served would be a gap to the sweeps beside it, so this runs alone.
test('reports a CRD that took a Service for its conversion webhook too late to be seen', async () => {
  const { ns, meta, sweep, proxied } = await scene(plane);
  await plane.create(service(meta('hook', orphaned())));
  const late = crd(`${ns}.example.com`, 'Converted');
  const webhook = { conversionReviewVersions: ['v1'], clientConfig: { service: meta('hook') } };
  late.spec.conversion = { strategy: 'Webhook', webhook };
  const onRequest = async ({ verb }) => void (verb === 'delete' && (await plane.create(late)));
  const result = await proxied({ onRequest }, (env) => sweep([], { env }));
  expect([result.code, result.json().findings]).toMatchObject([1, [{ object: { kind: late.kind } }]]);
});
