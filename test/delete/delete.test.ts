import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { builtin } from '../../src/model/builtins.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startNode } from '../../src/testing/node/node.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
import { spawnUnmoor, targetOf } from '../support/cli.ts';
import {
  binding,
  configMap,
  crd,
  deployment,
  instanceOf,
  namespace,
  ownerReference,
  pod,
  role,
  secret,
  storage,
  webhookConfiguration,
} from '../support/manifests.ts';
import { edit, isDelete, operatorFor, ownedBy, site } from './support.ts';

const KINDS = ['Anvil', 'Barge', 'Crane', 'Dredge', 'Easel', 'Flume', 'Gantry', 'Hoist', 'Ingot'];
const definitions = Object.fromEntries(KINDS.map((kind) => [kind, crd(`${kind.toLowerCase()}.example`, kind)]));
const controllers = {};
let plane;
let node;

beforeAll(async () => {
  plane = await startControlPlane({ controllerManager: false });
  await Promise.all(Object.values(definitions).map((definition) => plane.create(definition)));
  [node] = await Promise.all([startNode(plane, { controllers }), plane.startControllerManager()]);
});

afterAll(async () => {
  await node?.stop();
  await plane?.stop();
});

async function withOperator(context, kind) {
  const here = await site(plane, context);
  const operator = operatorFor(plane, controllers, definitions[kind], here.ns);
  await operator.install();
  return { ...here, operator };
}

function service(metadata, app) {
  return { apiVersion: 'v1', kind: 'Service', metadata, spec: { selector: { app }, ports: [{ port: 443 }] } };
}

describe.concurrent('a teardown', () => {
  test('leaves, as kubectl does, a dependent whose reference the collector cannot follow', async (context) => {
    const { meta, remove, left } = await site(plane, context);
    const links = { retired: { apiVersion: 'v0' }, misspelt: { kind: 'Configmap' }, lower: { kind: 'configmap' } };
    const dependentsOf = async (name) => {
      const [owner] = await plane.create(configMap(meta(name)));
      const dependents = Object.entries(links).map(([how, link]) =>
        secret(meta(`${name}-${how}`, { ownerReferences: [{ ...ownerReference(owner), ...link }] })),
      );
      return { owner, dependents: await plane.create(...dependents) };
    };
    const [ours, theirs] = [await dependentsOf('ours'), await dependentsOf('theirs')];
    await plane.delete(theirs.owner);
    const { code, said } = await remove(['cm/ours']);
    expect([code, await left(...ours.dependents)]).toEqual([0, ['ours-retired', 'ours-misspelt']]);
    expect(said).toMatch(/Left behind.*ours-misspelt.*ours-retired/);
    await eventually(async () =>
      expect(await left(...theirs.dependents)).toEqual(['theirs-retired', 'theirs-misspelt']),
    );
  });

  test('judges odd references as the collector does, and is not stopped by them', async (context) => {
    const { ns, meta, left, remove } = await site(plane, context);
    const [owner] = await plane.create(configMap(meta('owner')));
    const links = [{ kind: 'ConfigMapList' }, { kind: 'List' }, ...['a/b', '.', '..', 'a%b'].map((name) => ({ name }))];
    const dependents = links.map((link, index) =>
      secret(meta(`odd-${index}`, { ownerReferences: [{ ...ownerReference(owner), uid: `${ns}-${index}`, ...link }] })),
    );
    for (const dependent of dependents) await plane.client.create(builtin.secret, dependent);
    await eventually(async () => expect(await left(...dependents)).toEqual(['odd-3', 'odd-5']));
    expect(await remove([`ns/${ns}`], { flags: ['--dry-run'] })).toMatchObject({ code: 0 });
  });

  test('does not wait in the foreground for a dependent that is left behind, and fix ends such a wait', async (context) => {
    const { meta, left, remove, run } = await site(plane, context);
    const blocked = async (name) => {
      const [owner] = await plane.create(configMap(meta(name)));
      const reference = { ...ownerReference(owner), apiVersion: 'v0', blockOwnerDeletion: true };
      return [owner, ...(await plane.create(secret(meta(`${name}-dated`, { ownerReferences: [reference] }))))];
    };
    const [ours, theirs] = [await blocked('ours'), await blocked('theirs')];
    const { code, said } = await remove(['cm/ours', '--cascade=foreground']);
    expect([code, said]).toEqual([0, expect.stringContaining('--cascade=foreground is not used')]);

    await plane.client.delete(builtin.configMap, theirs[0].metadata, { propagation: 'Foreground' });
    const { namespace } = theirs[0].metadata;
    expect(await run(['fix', 'cm/theirs', '-n', namespace, '--yes'])).toMatchObject({ code: 0 });
    expect(await left(...ours, ...theirs)).toEqual(['ours-dated', 'theirs-dated']);
  });

  test('drains a namespace in order, latecomers included, and journals all of it', async (context) => {
    const { ns, meta, operator, remove, left, savedNames } = await withOperator(context, 'Anvil');
    await plane.create(secret(meta('key')), operator.instance(meta('first'), { secretRef: { name: 'key' } }));

    const preview = await remove([`ns/${ns}`], { flags: ['--dry-run'] });
    expect(preview).toMatchObject({ code: 0, writes: [] });
    expect(preview.said).toMatch(/plain kubectl delete.*anvils-operator.*anvil.example\/cleanup on Anvil/);
    expect(preview.said).toMatch(/plain kubectl delete.*Without Secret/);
    expect(preview.said).toMatch(/Left behind.*ClusterRoleBinding anvils-operator/);

    const { code, writes, stdout } = await remove([`ns/${ns}`], {
      async onRequest(call) {
        if (isDelete(call, 'first'))
          await plane.create(operator.instance(meta('late'), { secretRef: { name: 'key' } }));
        if (isDelete(call, 'key')) await plane.create(configMap(meta('later')));
      },
    });
    expect(code, stdout).toBe(0);
    expect(operator.cleaned).toEqual(['first', 'late']);
    expect(writes.filter((write) => !write.startsWith('delete'))).toEqual([]);
    expect(writes.at(-1)).toBe(`delete namespaces/${ns}`);
    expect(await left(namespace(ns))).toEqual([]);
    const names = [
      'Anvil/first',
      'Anvil/late',
      'Secret/key',
      'ConfigMap/later',
      'ServiceAccount/default',
      `Namespace/${ns}`,
    ];
    expect(await savedNames()).toEqual(expect.arrayContaining([...names, expect.stringMatching(/^Pod\//)]));
    expect(await remove([`ns/${ns}`])).toMatchObject({ code: 0, writes: [] });
  });

  test('refuses to strand an outside object, and takes it in when told to', async (context) => {
    const { operator, remove, alive } = await withOperator(context, 'Barge');
    const elsewhere = await site(plane, context);
    const [outside] = await plane.create(operator.instance(elsewhere.meta('outside')));
    const stdin = operator.manifests.map((manifest) => JSON.stringify(manifest)).join('\n');

    for (const target of [targetOf(operator.workload), ['clusterrolebinding/barges-operator']]) {
      const refusal = await remove(target);
      expect(refusal).toMatchObject({ code: 1, writes: [] });
      expect(refusal.findings).toMatchObject([
        { cause: 'would-strand', object: { name: 'outside' }, finalizer: operator.finalizer },
      ]);
    }
    const abandoning = await remove(['-f', '-', '--abandon'], { stdin, flags: ['--dry-run'] });
    expect(abandoning.said).toMatch(/Abandoned.*outside/);
    expect(abandoning.steps.map(({ object }) => object.kind)).not.toContain('Barge');

    expect((await remove(['-f', '-', '--with-dependents'], { stdin })).code).toBe(0);
    expect(operator.cleaned).toEqual(['outside']);
    expect(await alive(outside, ...operator.manifests)).toEqual([]);
  });

  test('stops short of the controller when an outside object appears that was not agreed to', async (context) => {
    const { meta, operator, remove, alive } = await withOperator(context, 'Crane');
    const [, late] = [await plane.create(operator.instance(meta('known'))), operator.instance(meta('late'))];
    const result = await remove([...targetOf(operator.workload), '--with-dependents'], {
      onRequest: async (call) => void (isDelete(call, 'known') && (await plane.create(late))),
    });
    expect(result).toMatchObject({ code: 1, causes: ['would-strand'], writes: ['delete cranes.crane.example/known'] });
    expect(await alive(late, operator.workload)).toEqual(['late', 'cranes-operator']);
  });

  test('ends a stalled wave in a diagnosis with the controller in place, and finishes when run again', async (context) => {
    const { meta, operator, remove, alive, left } = await withOperator(context, 'Dredge');
    const [stuck] = await plane.create(operator.instance(meta('stuck')));
    const args = ['dredge/stuck', 'deploy/dredges-operator'];
    operator.refusing = true;
    const stalled = await remove([...args, '--timeout=2s']);
    expect(stalled).toMatchObject({
      code: 1,
      causes: ['cleanup-failing'],
      writes: ['delete dredges.dredge.example/stuck'],
    });
    expect(stalled.findings[0].summary).toContain('the cloud says no');
    expect(await alive(operator.workload)).toHaveLength(1);

    operator.refusing = false;
    expect((await remove(args)).code).toBe(0);
    expect(await left(stuck, operator.workload)).toEqual([]);
  });

  test('refuses when a needed controller is dead already', async (context) => {
    const { ns, meta, operator, remove } = await withOperator(context, 'Easel');
    await plane.create(operator.instance(meta('unserved')));
    await edit(plane, await plane.get(operator.workload), { spec: { replicas: 0 } });
    await eventually(async () => (await plane.client.list(builtin.pod, { namespace: ns })).items.length === 0);
    const result = await remove([`ns/${ns}`]);
    expect(result).toMatchObject({ code: 1, causes: ['would-strand'], writes: [] });
    expect(result.findings[0].summary).toContain('scaled to zero');
  });

  test('drains the instances of a CRD in every namespace before the CRD', async (context) => {
    const { meta, operator, remove, left, savedNames } = await withOperator(context, 'Flume');
    const elsewhere = await site(plane, context);
    const [, far] = await plane.create(operator.instance(meta('near')), operator.instance(elsewhere.meta('far')));
    const [child] = await plane.create(secret(elsewhere.meta('child', ownedBy(far))));
    const { code, writes } = await remove(['crd/flumes.flume.example']);
    expect(code).toBe(0);
    expect(operator.cleaned.sort()).toEqual(['far', 'near']);
    expect(writes.at(-1)).toMatch(/customresourcedefinitions/);
    expect(await left(definitions.Flume, child)).toEqual([]);
    expect(await savedNames()).toEqual(expect.arrayContaining(['Flume/near', 'Flume/far', 'Secret/child']));
  });

  test('keeps the collector from taking a sibling that a cleanup needs', async (context) => {
    const { meta, operator, remove, left, run } = await withOperator(context, 'Gantry');
    const [owner] = await plane.create(configMap(meta('app')));
    const family = await plane.create(
      secret(meta('key', ownedBy(owner))),
      operator.instance(meta('needy', ownedBy(owner)), { secretRef: { name: 'key' } }),
    );
    const { code, writes } = await remove(['cm/app']);
    expect(code).toBe(0);
    expect(writes).toEqual(['delete configmaps/app', 'delete gantrys.gantry.example/needy', 'delete secrets/key']);
    expect(operator.cleaned).toEqual(['needy']);
    expect(await left(...family)).toEqual([]);

    expect((await run(['restore', '--yes'])).code).toBe(0);
    const { uid } = (await plane.get(configMap(meta('app')))).metadata;
    expect((await plane.get(secret(meta('key')))).metadata.ownerReferences).toMatchObject([{ uid }]);
  });

  test('spares the children that their parent’s cleanup sets free, in this run and the next', async (context) => {
    const { meta, remove, alive, left } = await site(plane, context);
    const [owner] = await plane.create(configMap(meta('database', { finalizers: ['retain.example/cleanup'] })));
    const [owned, labelled, scratch] = await plane.create(
      secret(meta('owned', ownedBy(owner))),
      secret(meta('labelled', { labels: { 'unmoor.dev/parent-uid': owner.metadata.uid } })),
      secret(meta('scratch', ownedBy(owner))),
    );
    const [grandchild] = await plane.create(configMap(meta('grandchild', ownedBy(owned))));
    const { code, stdout } = await remove(['cm/database'], {
      async onReply(call) {
        if (!isDelete(call, 'database')) return;
        await edit(plane, owned, { metadata: { ownerReferences: null } });
        await edit(plane, labelled, { metadata: { labels: null } });
        await edit(plane, owner, { metadata: { finalizers: null } });
      },
    });
    expect(code, stdout).toBe(0);
    expect(await left(owner, scratch)).toEqual([]);
    expect(await remove(['cm/database'])).toMatchObject({ code: 0, writes: [] });
    expect(await alive(owned, labelled, grandchild)).toEqual(['owned', 'labelled', 'grandchild']);
  });

  test('gives up on objects that keep coming, with their controller in place', async (context) => {
    const { ns, meta, operator, remove, alive } = await withOperator(context, 'Hoist');
    let made = 0;
    const make = () => plane.create(operator.instance(meta(`copy-${made++}`)));
    await make();
    const result = await remove([`ns/${ns}`], { onRequest: async (call) => void (call.writes && (await make())) });
    expect(result).toMatchObject({ code: 1, causes: ['dependents-recreated'] });
    expect(await alive(operator.workload, namespace(ns))).toHaveLength(2);
  });

  test('deletes a Pod before its claim, and refuses the claim alone', async (context) => {
    const { meta, remove, left, savedNames } = await site(plane, context);
    const [volume, claim] = await plane.create(
      ...storage(meta('data')),
      deployment(meta('db'), { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] }),
    );
    await eventually(async () => (await plane.get(claim)).status.phase === 'Bound');
    await eventually(async () => (await plane.get(deployment(meta('db')))).status.readyReplicas === 1);
    expect(await remove(['pvc/data'])).toMatchObject({ code: 1, causes: ['would-strand'], writes: [] });

    const { code, writes, impact } = await remove(['pvc/data', '--with-dependents']);
    expect(code).toBe(0);
    expect([writes[0], writes.at(-1)]).toEqual(['delete deployments.apps/db', 'delete persistentvolumeclaims/data']);
    expect(impact[0]).toMatchObject({ effect: 'data-destroyed', object: { name: volume.metadata.name } });
    expect(await savedNames()).toContain(`PersistentVolume/${volume.metadata.name}`);
    expect(await left(claim)).toEqual([]);
  });

  test('removes a webhook before its backend, and a dead one before all else', async (context) => {
    const { ns, meta, remove, left } = await site(plane, context);
    const [, , guarded, hook] = await plane.create(
      service(meta('hook'), 'hook'),
      deployment(meta('hook')),
      instanceOf(definitions.Ingot, meta('guarded')),
      webhookConfiguration(`${ns}.hook.example`, {
        clientConfig: { service: meta('hook') },
        rules: [{ apiGroups: ['ingot.example'], apiVersions: ['*'], resources: ['*'], operations: ['DELETE'] }],
      }),
    );
    await eventually(
      async () => (await plane.kubectl(['delete', ...targetOf(guarded), '--dry-run=server'])).code !== 0,
    );
    expect(await remove(['svc/hook'])).toMatchObject({ code: 1, causes: ['would-strand'], writes: [] });
    expect(await remove(['ingot/guarded'])).toMatchObject({ code: 1, causes: ['webhook-blocking'], writes: [] });

    const { code, writes, stdout } = await remove(['ingot/guarded', 'deploy/hook', 'svc/hook', '--with-dependents']);
    expect(code, stdout).toBe(0);
    expect(writes[0]).toMatch(/^delete validatingwebhookconfigurations/);
    expect(await left(guarded, hook, { apiVersion: 'v1', kind: 'Endpoints', metadata: meta('hook') })).toEqual([]);
  });

  test('deletes nothing of a namespace that holds a protected object, or that the server keeps', async (context) => {
    const { ns, meta, remove } = await site(plane, context);
    await plane.create(configMap(meta('precious', { labels: { 'unmoor.dev/protect': 'true' } })));
    for (const target of [`ns/${ns}`, 'ns/default', 'ns/kube-public']) {
      expect(await remove([target, '--abandon', '--allow-gaps'])).toMatchObject({
        code: 1,
        causes: ['protected'],
        writes: [],
      });
    }
  });

  test('never takes an unreadable kind for an empty one', async (context) => {
    const { ns, meta, remove, left } = await site(plane, context);
    const [owner] = await plane.create(configMap(meta('owner')));
    const failing = (status) => (call) => (call.verb === 'list' && call.resource === 'secrets' ? { status } : 'pass');
    const onRequest = failing(400);
    for (const [target, status] of [
      [`ns/${ns}`, 403],
      ['cm/owner', 400],
    ]) {
      const result = await remove([target], { onRequest: failing(status) });
      expect(result).toMatchObject({ code: 1, causes: ['would-strand'], writes: [] });
      expect(result.gaps.map(({ resource }) => resource)).toContain('secrets');
    }
    expect(await remove(['secrets', '-l', 'a=b'], { onRequest })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('cannot read secrets'),
    });
    expect((await remove(['cm/owner', '--allow-gaps'], { onRequest })).code).toBe(0);
    expect(await left(owner)).toEqual([]);
  });

  test('does not remove what may be a controller while a kind elsewhere cannot be read', async (context) => {
    const { ns, meta, remove } = await site(plane, context);
    const editor = { kind: 'ClusterRole', metadata: { name: 'edit' } };
    const abroad = binding({ name: `${ns}-edits` }, editor, { kind: 'ServiceAccount', ...meta('default') });
    await plane.create(deployment(meta('operator')), configMap(meta('plain')), abroad);
    const onRequest = ({ verb, resource, namespace }) =>
      verb === 'list' && resource === 'secrets' && !namespace ? { status: 400 } : 'pass';
    const refused = await remove(['deploy/operator'], { onRequest });
    expect(refused).toMatchObject({ code: 1, causes: ['would-strand'], writes: [] });
    expect(refused.findings[0].summary).toMatch(/What needs Deployment .*secrets cannot be read/);
    expect((await remove(['cm/plain'], { onRequest })).code).toBe(0);
  });

  test('works for the administrator of one namespace, and lists the gaps', async (context) => {
    const { meta, remove, left, savedNames } = await site(plane, context);
    const user = { kind: 'User', name: 'tenant' };
    const [, owner] = await plane.create(
      binding(meta('admin'), role({ name: 'admin' }), user),
      deployment(meta('app')),
    );
    const [child] = await plane.create(secret(meta('child', ownedBy(owner))));
    const as = { user: user.name };
    const { code, stdout, gaps, said } = await remove(['deploy/app'], { as });
    expect(code, stdout).toBe(0);
    expect(gaps).toContainEqual(expect.objectContaining({ resource: 'podtemplates', irrelevant: true }));
    expect(said).toMatch(/You may not read .* are not shown or journalled/);
    expect(await left(owner, child)).toEqual([]);
    expect(await savedNames()).toEqual(expect.arrayContaining(['Deployment/app', 'Secret/child']));
  });

  test('works with the rights to get and delete, and none to list', async (context) => {
    const { meta, remove, createAll, savedNames } = await site(plane, context);
    const rights = role(meta('blind'), [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'delete'] }]);
    await plane.create(rights, binding(meta('blind'), rights, { kind: 'User', name: 'blind' }));
    const maps = await createAll(Array.from({ length: 25 }, (_, index) => configMap(meta(`map-${index}`))));
    const targets = maps.map(({ metadata }) => `cm/${metadata.name}`);
    const { code, stdout } = await remove(targets, { as: { user: 'blind' } });
    expect([code, (await savedNames()).length], stdout).toEqual([0, 25]);
    const { stderr } = await remove(['secret/hidden'], { as: { user: 'blind' } });
    expect(stderr).toMatch(/cannot read Secret .*hidden: secrets/);
  });

  test.for([
    ['html', /^<!doctype html>.*<svg.*drawn/is],
    ['mermaid', /^flowchart.*subgraph waves.*drawn/s],
  ])('draws its plan as %s', async ([format, picture], context) => {
    const { ns, meta, run } = await site(plane, context);
    await plane.create(configMap(meta('drawn')));
    const result = await run(['delete', 'cm/drawn', '-n', ns, '--dry-run', '-o', format]);
    expect(result).toMatchObject({ code: 0, stdout: expect.stringMatching(picture) });
  });

  test('selects by label, and warns of a tool that would put the objects back', async (context) => {
    const { meta, remove, alive } = await site(plane, context);
    const objects = await plane.create(
      configMap(meta('a', { labels: { app: 'shop', 'kustomize.toolkit.fluxcd.io/name': 'apps' } })),
      pod(meta('b', { labels: { app: 'shop' } })),
      configMap(meta('c', { labels: { app: 'other' } })),
    );
    const args = ['cm,pods', '-l', 'app=shop'];
    expect(await remove(args, { flags: [] })).toMatchObject({ code: 2, writes: [] });
    const { code, said } = await remove(args, {
      onReply: async (call) =>
        void (isDelete(call, 'a') && (await plane.create(configMap(meta('a', { labels: { app: 'shop' } }))))),
    });
    expect(code).toBe(0);
    expect(said).toMatch(/Flux manages ConfigMap .*\/a/);
    expect(said).toMatch(/Created again during the run, and left alone: ConfigMap .*\/a/);
    expect(await alive(...objects)).toEqual(['a', 'c']);
  });

  test.for([
    [[], 'say what to delete'],
    [['cm/a', '-f', 'x.yaml'], 'in one way'],
    [['cm'], 'does not name an object'],
    [['cm', '-l', ''], 'needs a label'],
    [['cm', '-l', ','], 'not a label selector'],
    [['cm', 'a', '-l', 'a=b'], 'no names'],
    [['cm/a', '-A'], '-A goes with'],
    [['cm/a', '-n', ''], 'needs a name'],
    [['cm/misspelt'], 'does not exist'],
    [['ns/Shop', '--ignore-not-found'], 'cannot be a namespace'],
    [['--helm-release', 'a,owner!=x'], 'not the name of a Helm release'],
    [['-f', '-', '-n', 'default'], 'in namespace other, and -n says default'],
  ])('rejects %j', async ([args, message], context) => {
    const { remove } = await site(plane, context);
    const stdin = JSON.stringify(configMap({ namespace: 'other', name: 'a' }));
    expect(await remove(args, { stdin })).toMatchObject({
      code: 2,
      writes: [],
      stderr: expect.stringContaining(message),
    });
  });
});

describe('alone in the cluster', () => {
  test('an APIService that hides a version of a CRD stays, while the collector would then take a protected object', async (context) => {
    const { meta, remove } = await site(plane, context);
    const definition = crd('hidden.example', 'Ghost');
    const [first] = definition.spec.versions;
    definition.spec.versions = [first, { ...first, name: 'v2', storage: false }];
    const service = { namespace: 'nowhere', name: 'dead' };
    const [api] = await plane.create({
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name: 'v2.hidden.example' },
      spec: { group: 'hidden.example', version: 'v2', groupPriorityMinimum: 1, versionPriority: 1, service },
    });
    context.onTestFinished(() => plane.delete(api));
    await plane.client.create(builtin.crd, definition);
    const ownerReferences = [{ apiVersion: 'hidden.example/v2', kind: 'Ghost', name: 'gone', uid: 'gone' }];
    await plane.create(secret(meta('haunted', { ownerReferences, labels: { 'unmoor.dev/protect': 'true' } })));
    await eventually(async () => {
      const { code, findings } = await remove([`apiservice/${api.metadata.name}`], { flags: ['--dry-run'] });
      expect([code, findings]).toMatchObject([1, [{ cause: 'protected', object: { name: 'haunted' } }]]);
    });
  });

  test('a dead API refuses a namespace before anything in it is deleted', async (context) => {
    const { ns, remove } = await site(plane, context);
    const [api] = await plane.create({
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name: 'v1.dead.example' },
      spec: {
        group: 'dead.example',
        version: 'v1',
        groupPriorityMinimum: 1,
        versionPriority: 1,
        service: { namespace: 'default', name: 'gone' },
      },
    });
    await eventually(async () => (await plane.get(api)).status?.conditions?.[0]?.status === 'False');
    expect(await remove([`ns/${ns}`])).toMatchObject({ code: 1, causes: ['api-unavailable'], writes: [] });
    expect((await remove(['apiservice/v1.dead.example'])).code).toBe(0);
  });

  describe('with no collector', () => {
    beforeAll(() => plane.stopControllerManager());

    test('the cascade is finished, sparing what another owner keeps or has just adopted', async (context) => {
      const { meta, remove, alive, savedNames } = await site(plane, context);
      const [owner, other] = await plane.create(configMap(meta('owner')), configMap(meta('other')));
      const [child, shared, adopted] = await plane.create(
        secret(meta('child', ownedBy(owner))),
        secret(meta('shared', ownedBy(owner, other))),
        secret(meta('adopted', ownedBy(owner))),
      );
      const below = await plane.create(
        secret(meta('grandchild', ownedBy(child))),
        secret(meta('ward', ownedBy(adopted))),
      );
      const result = await remove(['cm/owner'], {
        onRequest: async (call) =>
          void (isDelete(call, 'adopted') && (await edit(plane, adopted, { metadata: ownedBy(other) }))),
      });
      expect(result.code).toBe(0);
      expect(await alive(owner, other, child, shared, adopted, ...below)).toEqual([
        'other',
        'shared',
        'adopted',
        'ward',
      ]);
      expect(await savedNames()).toEqual(
        expect.arrayContaining(['ConfigMap/owner', 'Secret/child', 'Secret/grandchild']),
      );
    });

    test('a run that is killed two generations down is finished by the next', async (context) => {
      const { meta, ns, env, remove, left, savedNames } = await site(plane, context);
      const line = await plane.create(configMap(meta('top')));
      for (const name of ['middle', 'lower', 'bottom'])
        line.push(...(await plane.create(secret(meta(name, ownedBy(line.at(-1)))))));
      const proxy = await startProxy(plane, {
        onReply: (call) => void (isDelete(call, 'middle') && first.child.kill('SIGKILL')),
      });
      context.onTestFinished(proxy.stop);
      const first = spawnUnmoor(['delete', 'cm/top', '-n', ns, '--yes'], {
        env: { ...env, KUBECONFIG: proxy.kubeconfig },
      });
      await first.finished;
      expect(await left(...line)).toEqual(['lower', 'bottom']);
      expect(await savedNames()).toHaveLength(4);

      expect((await remove(['cm/top'])).code).toBe(0);
      expect(await left(...line)).toEqual([]);
    });

    test('the cascade of an owner that someone else deleted is finished too', async (context) => {
      const { meta, remove, left } = await site(plane, context);
      const [owner] = await plane.create(configMap(meta('owner')));
      const [child] = await plane.create(secret(meta('child', ownedBy(owner))));
      await plane.delete(owner);
      expect(await remove(['cm/owner'])).toMatchObject({ code: 0, writes: ['delete secrets/child'] });
      expect(await left(child)).toEqual([]);
      expect((await remove(['cm/never', '--ignore-not-found'])).code).toBe(0);
    });
  });
});

test('a list that fails for longer than the client retries does not get the teardown refused', async (context) => {
  const { meta, remove, left } = await site(plane, context);
  const [one] = await plane.create(configMap(meta('one')));
  let failures = 13;
  const onRequest = ({ verb, resource }) =>
    verb === 'list' && resource === 'limitranges' && failures-- > 0 ? { status: 500 } : 'pass';
  expect(await remove(['cm/one'], { onRequest })).toMatchObject({ code: 0, gaps: [] });
  expect([failures < 0, await left(one)]).toEqual([true, []]);
});

test('the restore of a teardown that took two runs is not done until both are back', async (context) => {
  const { meta, remove, run, left } = await site(plane, context);
  const both = await plane.create(configMap(meta('one')), configMap(meta('two')));
  await plane.client.patch(builtin.configMap, both[1].metadata, {
    type: 'merge',
    body: { metadata: { ownerReferences: [ownerReference(both[0])], finalizers: ['a.example/slow'] } },
  });
  const stall = () => remove(['cm/one'], { flags: ['--yes', '--abandon', '--timeout', '1s'] });
  const [first, second] = [await stall(), await stall()];
  await plane.client.releaseFinalizer(builtin.configMap, await plane.get(both[1]), 'a.example/slow');

  const partial = await run(['restore', '--yes']);
  expect([partial.code, partial.stdout]).toEqual([1, expect.stringContaining(first.run)]);
  expect((await run(['restore', first.run, '--yes'])).code).toBe(0);
  expect((await run(['restore', second.run, '--yes'])).code).toBe(0);
  expect(await left(...both)).toEqual(['one', 'two']);
});
