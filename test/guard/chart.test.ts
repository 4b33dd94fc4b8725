// Helm installs the chart. No container runs, so its two replicas are processes with the chart's arguments and account.
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { request } from 'node:https';
import { join } from 'node:path';
import { load, loadAll } from 'js-yaml';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { builtin } from '../../src/model/builtins.ts';
import { pickPort } from '../../src/testing/components.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startDaemon } from '../../src/testing/process.ts';
import { findProgram } from '../../src/testing/programs/find.ts';
import { spawnUnmoor, unmoor } from '../support/cli.ts';
import { configMap, crd, namespace, ownerReference, secret } from '../support/manifests.ts';
import { CHART, connectTo, custom, guardArgs, helm } from './support.ts';

const HOME = { namespace: 'guard', name: 'unmoor-guard' };
const PROTECTED = { 'unmoor.dev/protect': 'true' };
const replicas = [];
let plane;
let account;
let settings;

const succeeds = ({ code, stderr }) => expect({ code, stderr }).toMatchObject({ code: 0 });
const kubectl = (line, options) => plane.kubectl(line.split(' '), options);
const configuration = () => plane.client.get(builtin.validatingWebhook, { name: HOME.name });
const clientConfig = async () => (await configuration()).webhooks[0].clientConfig;

async function startReplica(port) {
  const { spec } = await plane.client.get(builtin.deployment, HOME);
  const flags = [...spec.template.spec.containers[0].args.slice(2), `--webhook-port=${port}`, '--tls-lifetime=18s'];
  const process = spawnUnmoor(guardArgs(account, flags));
  const logs = () =>
    process.written.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const replica = { ...process, logs };
  replicas.push(replica);
  Object.assign(replica, await connectTo(logs));
}

beforeAll(async () => {
  plane = await startControlPlane();
  const port = await pickPort();
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await plane.create({ ...namespace('guard'), metadata: { name: 'guard', labels } }, crd('safes.test', 'Safe'));
  settings = [
    CHART,
    '-n',
    'guard',
    '--set',
    `stuckAfter=1s,webhook.timeoutSeconds=30,webhook.mode=deny,webhook.url=https://127.0.0.1:${port}/validate`,
  ];
  succeeds(await helm(plane, 'install', 'guard', ...settings));
  account = await plane.kubeconfigFor(HOME);
  await Promise.all([startReplica(port), startReplica(0)]);
  // Either may have started first, and the tests take the first for the one that is configured.
  if (replicas[0].webhookPort !== port) replicas.reverse();

  await plane.create(namespace('vault'), configMap({ namespace: 'vault', name: 'keys', labels: PROTECTED }));
  await eventually(async () => (await kubectl('delete ns vault --dry-run=server')).code === 1);
});

afterAll(async () => {
  for (const { child } of replicas) child.kill('SIGKILL');
  await plane?.stop();
});

test('two replicas rotate one authority, and the API server trusts both all the while', async () => {
  const issued = (replica) =>
    replica
      .logs()
      .filter(({ expires }) => expires)
      .map(({ expires }) => expires);
  const before = replicas.map((replica) => issued(replica).length);
  const second = (await configuration()).webhooks[0];
  const url = `https://127.0.0.1:${replicas[1].webhookPort}${new URL(second.clientConfig.url).pathname}`;
  // A Service would pick one replica. A second entry has the API server call both, and each must count every call.
  const body = [
    {
      op: 'add',
      path: '/webhooks/-',
      value: { ...second, name: 'b.guard.unmoor.dev', clientConfig: { ...second.clientConfig, url } },
    },
  ];
  await eventually(async () =>
    plane.client.patch(builtin.validatingWebhook, (await configuration()).metadata, { type: 'json', body }),
  );
  const refusal = () =>
    plane.client.request({ method: 'DELETE', path: '/api/v1/namespaces/vault', body: { dryRun: ['All'] } }).then(
      () => 'allowed',
      ({ status }) => status,
    );
  await eventually(async () => (await refusal()) === 403 && (await replicas[1].decisions('denied')) > 0);

  const calls = () => Promise.all(replicas.map((replica) => replica.metric('unmoor_admission_duration_seconds_count')));
  const [first, other] = await calls();
  const logged = plane.logOf('kube-apiserver').length;
  let rounds = 0;
  await eventually(async () => {
    rounds++;
    await refusal();
    return (
      replicas.every((replica, index) => issued(replica).length > before[index]) &&
      Date.parse(issued(replicas[0])[before[0] - 1]) < Date.now() - 1000
    );
  });
  await eventually(async () => expect(await calls()).toEqual([first + rounds, other + rounds]));
  expect(plane.logOf('kube-apiserver').slice(logged)).not.toContain('x509');
  const { metadata } = await configuration();
  await plane.client.patch(
    builtin.validatingWebhook,
    { ...metadata, resourceVersion: undefined },
    { type: 'json', body: [{ op: 'remove', path: '/webhooks/1' }] },
  );
});

test('its Pods pass the restricted profile, and its account may read but not write', async () => {
  await eventually(async () => expect((await plane.client.list(builtin.pod, HOME)).items).toHaveLength(2));
  const may = async (what) => (await kubectl(`auth can-i ${what}`, { kubeconfig: account })).code === 0;
  const asked = [
    'watch configmaps -A',
    'watch ingresses -A',
    'watch secrets -A',
    'list secrets -n guard',
    'get secrets -n guard',
    'delete configmaps',
    'patch pods',
    'create secrets',
    'get pods --subresource=exec',
    'get nodes --subresource=proxy',
  ];
  expect(await Promise.all(asked.map(may))).toEqual([true, true, ...Array(8).fill(false)]);
  expect([await may('create leases -n guard'), await may('create leases -n kube-system')]).toEqual([true, false]);
  expect([await replicas[0].metric('unmoor_gaps'), await replicas[0].metric('unmoor_unseen_api_groups')]).toEqual([
    1, 0,
  ]);
  expect(replicas[0].logs().filter(({ resources }) => resources)).toMatchObject([
    { level: 'info', resources: ['secrets'] },
  ]);
});

test('without the right to read Secrets, it warns of deleting one that a cleanup refers to', async () => {
  const login = (name) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { namespace: 'vault', name },
    stringData: { word: 'swordfish' },
  });
  const spec = { secretRef: { name: 'login' }, webhookSecret: 'hook' };
  await plane.create(
    custom('safes.test', 'Safe', { namespace: 'vault', name: 'a', finalizers: ['safes.test/empty'] }, { spec }),
    ...['login', 'hook', 'unused'].map(login),
  );
  const tryDelete = (name) => kubectl(`delete secret/${name} -n vault --dry-run=server`);
  for (const name of ['login', 'hook'])
    await eventually(async () =>
      expect(await tryDelete(name)).toMatchObject({
        code: 0,
        stderr: expect.stringContaining(`Without Secret vault/${name}`),
      }),
    );
  expect(await tryDelete('unused')).toMatchObject({ code: 0, stderr: '' });
  expect(replicas[0].written.stdout).not.toMatch(/swordfish|c3dvcmRmaXNo/);
});

test('without that right, a protected Secret still keeps its namespace and its owner', async () => {
  const inSafe = (name, metadata) => ({ namespace: 'safe', name, ...metadata });
  const [, owner, first, second] = await plane.create(
    namespace('safe'),
    ...['owner', 'first', 'second'].map((name) => configMap(inSafe(name))),
  );
  const ownedBy = (...owners) => ({ labels: PROTECTED, ownerReferences: owners.map((it) => ownerReference(it)) });
  await plane.create(secret(inSafe('key', ownedBy(owner))), secret(inSafe('shared', ownedBy(first, second))));
  const tryDelete = (target) => kubectl(`delete ${target} -n safe --dry-run=server`);
  const refusal = { code: 1, stderr: expect.stringMatching(/Forbidden.*would destroy Secret safe\/(key|shared)/) };
  await eventually(async () => expect(await tryDelete('configmap/owner')).toMatchObject(refusal));
  expect(await tryDelete('ns/safe')).toMatchObject(refusal);
  await kubectl('annotate ns/safe unmoor.dev/allow-delete=true');
  for (const target of ['configmap/owner --cascade=orphan', 'configmap/first', 'ns/safe', 'ns/kube-node-lease'])
    succeeds(await tryDelete(target));
});

test('it says when a new API group is out of its sight, until an upgrade grants it; the upgrade keeps the token', async () => {
  const { url } = await clientConfig();
  const unseen = (count) =>
    eventually(async () => expect(await replicas[0].metric('unmoor_unseen_api_groups')).toBe(count));
  await plane.create(crd('late.test', 'Comer'));
  await unseen(1);
  await eventually(() =>
    expect(replicas[0].logs().find(({ groups }) => groups)).toMatchObject({ level: 'warn', groups: ['late.test'] }),
  );
  succeeds(await helm(plane, 'upgrade', 'guard', ...settings));
  expect((await clientConfig()).url).toBe(url);
  await unseen(0);
});

test('only a caller with the token is answered, and every replica follows a new one', async () => {
  const { url } = await clientConfig();
  const body = JSON.stringify({ request: { uid: 'r', operation: 'UPDATE' } });
  const statusesAt = (path) =>
    Promise.all(
      replicas.map(async ({ webhookPort: port }) => {
        const ca = atob((await clientConfig()).caBundle);
        const [response] = await once(
          request({ host: '127.0.0.1', port, path, method: 'POST', ca, agent: false }).end(body),
          'response',
        );
        return response.resume().statusCode;
      }),
    );
  const { pathname: first, origin } = new URL(url);
  expect(first).toMatch(/^\/validate\/[a-z0-9]{40}$/);
  expect(await statusesAt(first)).toEqual([200, 200]);
  for (const path of ['/validate', `${first}0`, first.slice(0, -1)]) expect(await statusesAt(path)).toEqual([404, 404]);
  expect(await replicas[0].decisions('unauthenticated')).toBe(3);

  // As a configuration is that was written by hand.
  const patch = [{ op: 'replace', path: '/webhooks/0/clientConfig/url', value: `${origin}/validate` }];
  succeeds(await kubectl(`patch validatingwebhookconfiguration/${HOME.name} --type=json -p ${JSON.stringify(patch)}`));
  const second = await eventually(async () => /\/validate\/\w+$/.exec((await clientConfig()).url)?.[0] ?? false);
  await eventually(async () => expect(await statusesAt(second)).toEqual([200, 200]));
  expect(await statusesAt(first)).toEqual([404, 404]);
  for (const path of [first, second])
    expect(JSON.stringify(replicas.map(({ written }) => written))).not.toContain(path.slice(-40));
});

test('the chart holds the policies that `guard policies` prints', async () => {
  const essence = (text) =>
    Object.fromEntries(loadAll(text).map(({ kind, metadata, spec }) => [`${kind} ${metadata.name}`, spec]));
  const rendered = await helm(plane, 'template', CHART, '-s', 'templates/policies.yaml', '--set', 'exemptUsers={kcm}');
  const printed = await unmoor(['guard', 'policies', '--exempt-user', 'kcm']);
  expect(Object.keys(essence(printed.stdout))).toHaveLength(4);
  expect(essence(rendered.stdout)).toEqual(essence(printed.stdout));
});

test('the policies refuse with 403 and warn of finalizing, and never stop the collector or the namespace controller', async () => {
  const overridden = { 'unmoor.dev/allow-delete': 'true' };
  const [shop, owner] = await plane.create(
    { ...namespace('shop'), metadata: { name: 'shop', annotations: overridden } },
    configMap({ namespace: 'shop', name: 'owner', annotations: overridden }),
  );
  const [child, kept] = await plane.create(
    configMap({ namespace: 'shop', name: 'child', labels: PROTECTED, ownerReferences: [ownerReference(owner)] }),
    configMap({ namespace: 'shop', name: 'kept', labels: PROTECTED, annotations: overridden }),
  );
  const denial = {
    status: 403,
    reason: 'Forbidden',
    message: expect.stringMatching(/ConfigMap kept is protected.*remove its label/),
  };
  await expect(plane.delete(kept)).rejects.toMatchObject(denial);
  const collection = {
    method: 'DELETE',
    path: '/api/v1/namespaces/shop/configmaps',
    query: { fieldSelector: 'metadata.name=kept' },
  };
  await expect(plane.client.request(collection)).rejects.toMatchObject(denial);
  const finalize = await kubectl('replace --raw /api/v1/namespaces/shop/finalize?dryRun=All -f -', {
    input: JSON.stringify(shop),
  });
  expect(finalize).toMatchObject({ code: 0, stderr: expect.stringContaining('unmoor why ns/shop') });

  await plane.delete(owner);
  await eventually(async () => !(await plane.get(child)));
  await plane.delete(shop);
  await eventually(async () => !(await plane.get(shop)));
});

test('the label that endpoints inherit from a protected Service does not stop their controller', async () => {
  await plane.create({
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: { namespace: 'vault', name: 'copy', labels: PROTECTED },
    addressType: 'IPv4',
    endpoints: [],
  });
  const deletion = 'delete endpointslice/copy -n vault --dry-run=server';
  expect(await kubectl(deletion)).toMatchObject({ code: 1, stderr: expect.stringContaining('is protected') });
  succeeds(await kubectl(`${deletion} --as=system:serviceaccount:kube-system:endpointslice-controller`));
});

test('Prometheus scrapes it, loads the alerts and runs the dashboard; one leader writes the Event', async () => {
  const [stuck] = await plane.create(configMap({ name: 'stuck', finalizers: ['nobody.test/cleanup'] }));
  await plane.delete(stuck);
  const targets = replicas.map(({ metricsPort }) => `127.0.0.1:${metricsPort}`);
  const config = {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: [join(CHART, 'files/alerts.yaml')],
    scrape_configs: [{ job_name: 'guard', static_configs: [{ targets }] }],
  };
  await writeFile(join(plane.directory, 'prometheus.yml'), JSON.stringify(config));
  const address = `127.0.0.1:${await pickPort()}`;
  const prometheus = startDaemon([await findProgram('prometheus'), `--web.listen-address=${address}`], {
    cwd: plane.directory,
    logFile: join(plane.directory, 'prometheus.log'),
  });
  const api = async (path) => (await fetch(`http://${address}/api/v1/${path}`)).json();
  const query = (text) => api(`query?query=${encodeURIComponent(text.replace('$__rate_interval', '1m'))}`);
  try {
    await prometheus.ready(
      async () => (await query('count(unmoor_findings{cause="unknown"} > 0) == 2')).data.result.length > 0,
    );
    await eventually(async () => {
      const { rules } = (await api('rules')).data.groups[0];
      expect(rules.filter(({ health }) => health !== 'ok')).toEqual([]);
      const raised = rules.flatMap(({ alerts }) => alerts.map(({ labels }) => labels));
      expect(raised).toEqual([
        { alertname: 'UnmoorDeletionStuck', cause: 'unknown', job: 'guard', severity: 'warning' },
        { alertname: 'UnmoorWebhookCertificateExpiring', job: 'guard', severity: 'warning' },
      ]);
    });
    const [dashboard, alerts] = await Promise.all(
      ['dashboard.json', 'alerts.yaml'].map((file) => readFile(join(CHART, 'files', file), 'utf8')),
    );
    for (const { expr } of JSON.parse(dashboard).panels.flatMap(({ targets }) => targets)) {
      await eventually(async () => expect((await query(expr)).data.result, expr).not.toEqual([]));
    }
    const { data: names } = await api('label/__name__/values');
    expect(names).toEqual(expect.arrayContaining(JSON.stringify(load(alerts)).match(/unmoor_\w+/g)));
    expect((await query('sum(unmoor_leader)')).data.result[0].value[1]).toBe('1');
  } finally {
    await prometheus.kill();
  }
  const events = await plane.client.list(builtin.event, { fieldSelector: `involvedObject.uid=${stuck.metadata.uid}` });
  expect(events.items).toMatchObject(
    ['Unknown', 'Deleted'].map((reason) => ({ reason, source: { component: 'unmoor-guard' } })),
  );
});

test('every option renders, and a mistyped value is refused', async () => {
  const all =
    'webhook.certManager.enabled=true,metrics.alerts.enabled=true,metrics.serviceMonitor.enabled=true,metrics.dashboard.enabled=true,rules.apiVersion=x';
  const documents = loadAll((await helm(plane, 'template', CHART, '--set', all)).stdout).filter(Boolean);
  const find = (kind) => documents.findLast((document) => document.kind === kind);
  const { volumes, containers } = find('Deployment').spec.template.spec;
  expect(containers[0].args).toContain('--tls-dir=/etc/unmoor/tls');
  expect(volumes).toContainEqual({ name: 'tls', secret: { secretName: find('Certificate').spec.secretName } });
  expect(find('PrometheusRule').spec).toEqual(load(await readFile(join(CHART, 'files/alerts.yaml'), 'utf8')));
  expect(JSON.stringify([find('ClusterRole'), find('Role')])).not.toMatch(/secrets|validatingwebhookconfigurations/);
  expect(containers[0].args).toContain(`--webhook-configuration=${HOME.name}`);
  const viaService = { ...find('ValidatingWebhookConfiguration'), metadata: { name: 'rendered' } };
  expect(viaService.webhooks[0].clientConfig.service.path).toMatch(/^\/validate\/[a-z0-9]{40}$/);
  await plane.client.create(builtin.validatingWebhook, viaService, { dryRun: true });

  const token = 'a'.repeat(32);
  const choices = `webhook.token=${token},eventsQuoteLogs=true,rbac.secrets=true,rbac.extraApiGroups={soon.test},rbac.ignoredApiGroups={policy}`;
  const { stdout } = await helm(plane, 'template', CHART, '--set', choices);
  for (const text of [`/validate/${token}`, '--events-quote-logs', '--ignore-api-group=policy'])
    expect(stdout).toContain(text);
  const [found, core] = loadAll(stdout).find((document) => document?.kind === 'ClusterRole').rules;
  expect(['soon.test', 'apps', 'policy', 'v1', ''].filter((group) => found.apiGroups.includes(group))).toEqual([
    'soon.test',
    'apps',
  ]);
  expect(core.resources).toContain('secrets');
  expect((await helm(plane, 'template', CHART, '--set', 'webhook.mode=block')).stderr).toContain('mode');
});

test('the usual values reach the Pod and the webhook, and the scan runs with its own rights', async () => {
  const affinity = { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [] } };
  const values = {
    affinity,
    extraArgs: ['--no-events'],
    podLabels: { team: 'a' },
    'metrics.namespaces': 5,
    'webhook.rules': [{ apiGroups: [''], resources: ['namespaces'] }],
    'scan.enabled': true,
  };
  const flags = Object.entries(values).map(([key, value]) => `--set-json=${key}=${JSON.stringify(value)}`);
  const documents = loadAll((await helm(plane, 'template', CHART, '-n=guard', ...flags)).stdout).filter(Boolean);
  const find = (kind) => documents.find((document) => document.kind === kind);
  const { metadata, spec } = find('Deployment').spec.template;
  expect([metadata.labels.team, spec.affinity]).toEqual(['a', affinity]);
  expect(spec.containers[0].args).toEqual(
    expect.arrayContaining(['--no-events', '--metrics-namespaces=5', '--webhook-port=10250']),
  );
  expect(find('ValidatingWebhookConfiguration').webhooks[0]).toMatchObject({
    timeoutSeconds: 2,
    rules: [{ apiGroups: [''], resources: ['namespaces'], operations: ['DELETE'] }],
  });

  const ofScan = await plane.create(...documents.filter((it) => it.metadata.name === `${HOME.name}-scan`));
  const { args } = find('CronJob').spec.jobTemplate.spec.template.spec.containers[0];
  const kubeconfig = await plane.kubeconfigFor({ ...HOME, name: `${HOME.name}-scan` });
  const { code, stdout } = await unmoor([...args, '--stuck-after=1s', '-o=json', '--kubeconfig', kubeconfig]);
  const { findings, gaps } = JSON.parse(stdout);
  expect([code, findings.map(({ object }) => object.name)]).toEqual([1, ['stuck']]);
  expect(gaps.map(({ resource }) => resource)).toContain('secrets');
  await plane.delete(...ofScan);
});

test('given a list of API groups, it reads no Secrets and counts the rest as gaps', async () => {
  const bundle = (await configuration()).webhooks[0].clientConfig.caBundle;
  succeeds(await helm(plane, 'upgrade', 'guard', ...settings, '--set', 'rbac.apiGroups={policy}'));
  expect([bundle, (await configuration()).webhooks[0].clientConfig.caBundle]).not.toContain(undefined);
  // A watch that is open outlasts the right to it.
  replicas[1].child.kill('SIGTERM');
  expect(await replicas[1].finished).toMatchObject({ code: 0, stderr: '' });
  await startReplica(0);
  const { resources } = replicas[2].logs().find((line) => line.resources);
  expect(resources).toContain('secrets');
  expect(resources.filter((name) => !name.includes('.') || /\.(apps|policy)$/.test(name))).toEqual(['secrets']);
  expect(await replicas[2].metric('unmoor_gaps{reason="forbidden"}')).toBe(resources.length);
  expect(await replicas[2].metric('unmoor_unseen_api_groups')).toBe(0);
  expect([await replicas[2].findings('unknown'), await replicas[2].metric('unmoor_gaps{reason="failing"}')]).toEqual([
    1, 0,
  ]);
});

test('killed outright, it blocks nobody', async () => {
  await eventually(async () => (await kubectl('delete ns vault --dry-run=server')).code === 1);
  replicas[0].child.kill('SIGKILL');
  await replicas[0].finished;
  succeeds(await kubectl('delete ns vault --dry-run=server'));
});

test('an uninstall, under a guard that denies, leaves nothing behind', async () => {
  await startReplica(replicas[0].webhookPort);
  await eventually(async () => (await kubectl('delete ns vault --dry-run=server')).code === 1);
  succeeds(await helm(plane, 'uninstall', 'guard', '-n', 'guard'));
  const kinds =
    'all,secrets,leases,sa,roles,rolebindings,pdb,clusterroles,clusterrolebindings,validatingwebhookconfigurations,validatingadmissionpolicies,validatingadmissionpolicybindings';
  await eventually(async () =>
    expect((await kubectl(`get ${kinds} -n guard -o name`)).stdout).not.toMatch(/unmoor|helm/),
  );
  expect(replicas.flatMap(({ logs }) => logs()).filter(({ level }) => level === 'error')).toEqual([]);
});
