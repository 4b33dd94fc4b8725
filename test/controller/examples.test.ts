// Each example runs under its own ServiceAccount, with its Lease, on its own sample. No collector runs, so whatever goes
// was removed by the operator.

import { defineKind } from 'unmoor/controller';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { standInDns } from '../../examples/challenges/dns.ts';
import { createOperator as challenges } from '../../examples/challenges/operator.ts';
import { operator as clusterTopology } from '../../examples/cluster-topology/operator.ts';
import { operator as fleet } from '../../examples/fleet/operator.ts';
import { startCloud } from '../../examples/network-topology/cloud.ts';
import { createOperator as networkTopology } from '../../examples/network-topology/operator.ts';
import { operator as selfManaged } from '../../examples/self-managed/operator.ts';
import { startWebhook } from '../../examples/self-managed/webhook.ts';
import { cleanupStatusesOf } from '../../src/model/conventions.ts';
import { issueServerCertificate } from '../../src/pki/certificates.ts';
import { type ControlPlane, startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { EXAMPLES, exampleManifests, runOperator, shows, workspace } from './support.ts';

const kind = (apiVersion, name, options) => defineKind({ apiVersion, kind: name, ...options });
const Cluster = kind('cluster.x-k8s.io/v1beta1', 'Cluster');
const Secret = kind('v1', 'Secret');
let plane: ControlPlane;

beforeAll(async () => {
  plane = await startControlPlane({
    controllerManager: false,
    flags: { apiServer: ['--enable-admission-plugins=OwnerReferencesPermissionEnforcement'] },
  });
  await plane.create(...(await exampleManifests(...EXAMPLES.map((name) => `${name}/crds.yaml`))));
});
afterAll(() => plane?.stop());

async function install(context, example, operator, options) {
  const space = await workspace(plane, example);
  const account = (await plane.create(...(await exampleManifests(`${example}/rbac.yaml`))))[1];
  const sample = await exampleManifests(`${example}/sample.yaml`);
  await plane.create(...sample.map((object) => ({ ...object, metadata: { ...object.metadata, namespace: example } })));
  const kubeconfig = await plane.kubeconfigFor(account.metadata);
  const lease = { namespace: account.metadata.namespace };
  const start = () => runOperator(context, operator, { kubeconfig, lease, namespace: example, ...options });
  return { space, start, running: start() };
}

/** A fresh process takes a fresh look at everything, which is the sternest test of idleness. */
async function restartIdle({ running, start }, objects) {
  expect(await running.stop()).toBeUndefined();
  expect(running.errors()).toEqual([]);
  const next = start();
  await eventually(async () => (await next.passes()) >= objects);
  expect(await next.writes()).toBe(0);
  return next;
}

describe.concurrent('examples', () => {
  test('network-topology keeps the AWSCluster until the cloud is clean', async (context) => {
    const AwsCluster = kind('infrastructure.cluster.x-k8s.io/v1beta1', 'AWSCluster');
    const cloud = await startCloud();
    context.onTestFinished(cloud.close);
    const installed = await install(context, 'network-topology', networkTopology(cloud.url));
    const { space } = installed;
    const cluster = await space.until(Cluster, 'demo', shows('Reconciled'));
    expect(cluster.metadata.annotations['network-topology.giantswarm.io/transit-gateway']).toMatch(/^tgw-/);
    const running = await restartIdle(installed, 1);
    expect((await space.delete(AwsCluster, 'demo')).outcome).toBe('terminating');
    expect(cloud.attachments.size).toBe(1);
    await space.delete(Cluster, 'demo');
    await space.gone(Cluster, 'demo');
    expect([await space.names(AwsCluster), cloud.attachments.size, running.errors()]).toEqual([[], 0, []]);
  });

  test('cluster-topology makes one of each child, and saves the references', async (context) => {
    const DockerCluster = kind('infrastructure.cluster.x-k8s.io/v1beta1', 'DockerCluster');
    const installed = await install(context, 'cluster-topology', clusterTopology);
    const { space } = installed;
    const cluster = await space.until(Cluster, 'quick-start', shows('Reconciled'));
    const running = await restartIdle(installed, 1);
    expect(await space.names(DockerCluster)).toEqual([cluster.spec.infrastructureRef.name]);
    await space.delete(Cluster, 'quick-start');
    await space.gone(Cluster, 'quick-start');
    expect([await space.names(DockerCluster), running.errors()]).toEqual([[], []]);
  });

  test('self-managed rejects the pair of fields, and refuses its own deletion with its children alive', async (context) => {
    const EksCluster = kind('anywhere.eks.amazonaws.com/v1alpha1', 'Cluster');
    const webhook = await startWebhook(await issueServerCertificate(plane.authority, { hosts: ['127.0.0.1'] }));
    context.onTestFinished(webhook.close);
    const [configuration] = await exampleManifests('self-managed/webhook.yaml');
    configuration.webhooks[0].clientConfig = {
      url: `https://127.0.0.1:${webhook.port}`,
      caBundle: btoa(plane.authority.cert),
    };
    await plane.create(configuration);
    const installed = await install(context, 'self-managed', selfManaged);
    const { space } = installed;
    await space.until(EksCluster, 'mgmt', shows('Reconciled'));
    const running = await restartIdle(installed, 1);
    await expect(space.patch(EksCluster, 'mgmt', { spec: { eksaVersion: 'v0.17.0' } })).rejects.toMatchObject({
      status: 422,
    });
    await space.delete(EksCluster, 'mgmt');
    const cluster = await space.until(EksCluster, 'mgmt', shows('Refused'));
    const message = 'deleting self-managed clusters is not supported';
    expect(cleanupStatusesOf(cluster)).toEqual({
      'clusters.anywhere.eks.amazonaws.com/finalizer': { state: 'refused', message },
    });
    expect(running.logs).toContainEqual(expect.objectContaining({ name: 'mgmt', err: message }));
    expect(await space.names(kind('v1', 'ConfigMap'))).toEqual(['mgmt-control-plane', 'mgmt-workers']);
  });

  test('challenges removes the record of a deleted Challenge, and replaces the Challenge', async (context) => {
    const Challenge = kind('acme.cert-manager.io/v1', 'Challenge');
    const records = new Set();
    const dns = standInDns(records);
    const removed = [];
    const remove = (name, value) => dns.remove(name, value).then(() => removed.push(name));
    const installed = await install(context, 'challenges', challenges({ ...dns, remove }));
    const { space } = installed;
    await eventually(() => records.size === 2);
    const names = await space.names(Challenge);
    const [first] = await Promise.all(
      names.map((name) => space.until(Challenge, name, ({ status }) => status?.state === 'pending')),
    );
    await space.until(kind('cert-manager.io/v1', 'Certificate'), 'site', shows('Waiting'));
    const running = await restartIdle(installed, 4);
    await space.delete(Challenge, names[0]);
    await space.until(Challenge, names[0], ({ metadata }) => metadata.uid !== first.metadata.uid);
    expect([removed, running.errors()]).toEqual([[`_acme-challenge.${first.spec.dnsName}`], []]);
  });

  test('fleet leaves nothing by the time that the GitRepo goes', async (context) => {
    const fleetKind = (name, options) => kind('fleet.cattle.io/v1alpha1', name, options);
    const [GitRepo, Bundle, BundleDeployment] = ['GitRepo', 'Bundle', 'BundleDeployment'].map(fleetKind);
    const Content = fleetKind('Content', { namespaced: false });
    const installed = await install(context, 'fleet', fleet, { namespace: undefined });
    const { space } = installed;
    await space.until(GitRepo, 'shop', shows('Reconciled'));
    for (const name of ['shop-web', 'shop-admin']) {
      await space.until(Bundle, name, shows('Reconciled'));
      await space.until(BundleDeployment, `cluster-east/${name}`, shows('Reconciled'));
    }
    expect(await space.names(Content)).toHaveLength(1);
    expect(atob((await space.get(Secret, 'cluster-east/shop-web')).data.values)).toBe('replicas: 3');
    const running = await restartIdle(installed, 5);
    // Born as a user of its Content, so its own controller has written only the status. An update keeps it a user.
    const born = await space.get(BundleDeployment, 'cluster-east/shop-web');
    const writers = born.metadata.managedFields.map(({ manager, subresource }) => subresource ?? manager);
    expect(writers.sort()).toEqual(['fleet-controller-children', 'status']);
    const { bundles } = (await space.get(GitRepo, 'shop')).spec;
    await space.patch(GitRepo, 'shop', { spec: { bundles: bundles.map((bundle) => ({ ...bundle, values: 'new' })) } });
    await space.until(Secret, 'cluster-east/shop-web', ({ data }) => atob(data.values) === 'new');
    const updated = await space.until(BundleDeployment, 'cluster-east/shop-web', shows('Reconciled'));
    expect([updated.metadata.labels, updated.metadata.managedFields.length]).toEqual([born.metadata.labels, 2]);
    await space.delete(GitRepo, 'shop');
    await space.gone(GitRepo, 'shop');
    const left = [
      space.names(Bundle),
      space.names(Content),
      space.names(BundleDeployment, 'cluster-east'),
      space.names(Secret, 'cluster-east'),
    ];
    expect([...(await Promise.all(left)).flat(), ...running.errors()]).toEqual([]);
  });
});
