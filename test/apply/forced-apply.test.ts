import { join } from 'node:path';
import { expect, it } from 'vitest';
import { operator } from '../../examples/self-managed/operator.ts';
import { startWebhook } from '../../examples/self-managed/webhook.ts';
import { issueServerCertificate } from '../../src/pki/certificates.ts';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { exampleManifests, runOperator } from '../controller/support.ts';
import { unmoor } from '../support/cli.ts';
import { configMap, ownerReference } from '../support/manifests.ts';
import { managersOf, yaml } from './support.ts';

const cluster = (name, spec) => ({
  apiVersion: 'anywhere.eks.amazonaws.com/v1alpha1',
  kind: 'Cluster',
  metadata: { namespace: 'default', name },
  spec,
});
const upgraded = (name) => cluster(name, { kubernetesVersion: '1.28', eksaVersion: 'v0.17.0' });

it('upgrades in place where kubectl apply --force deletes the object', async (context) => {
  const plane = await startControlPlane({ controllerManager: false });
  context.onTestFinished(plane.stop);
  const webhook = await startWebhook(await issueServerCertificate(plane.authority, { hosts: ['127.0.0.1'] }));
  context.onTestFinished(webhook.close);
  const [definition, configuration] = await exampleManifests('self-managed/crds.yaml', 'self-managed/webhook.yaml');
  configuration.webhooks[0].clientConfig = {
    url: `https://127.0.0.1:${webhook.port}`,
    caBundle: btoa(plane.authority.cert),
  };
  await plane.create(definition, configuration);
  runOperator(context, operator, { kubeconfig: plane.kubeconfig });
  const kubectl = (manifest, ...args) => plane.kubectl(['apply', '-f', '-', ...args], { input: yaml([manifest]) });
  const env = { KUBECONFIG: plane.kubeconfig, XDG_STATE_HOME: join(plane.directory, 'state') };
  const apply = (name, ...flags) => unmoor(['apply', '-f', '-', ...flags], { env, stdin: yaml([upgraded(name)]) });
  const workersOf = (name) => plane.get(configMap({ name: `${name}-workers` }));

  // Two clusters in the same state: installed client-side, with two more fields from Flux.
  const fromGit = (name) =>
    cluster(name, { bundlesRef: { name: 'bundles-44', namespace: 'eksa-system' }, managementCluster: { name } });
  for (const name of ['forced', 'spared']) {
    await kubectl(cluster(name, { kubernetesVersion: '1.27' }));
    await plane.client.apply(await plane.resourceOf(fromGit(name)), fromGit(name), {
      fieldManager: 'kustomize-controller',
    });
    await eventually(async () => (await workersOf(name))?.data.release === 'bundles-44');
  }
  await eventually(async () =>
    (await kubectl(upgraded('forced'), '--dry-run=server')).stderr.includes('cannot pass both'),
  );
  const [before, workers] = [await plane.get(upgraded('spared')), await workersOf('spared')];

  await kubectl(upgraded('forced'), '--force', '--timeout=1s');
  expect(await plane.get(upgraded('forced'))).toMatchObject({
    metadata: { deletionTimestamp: expect.any(String) },
    spec: { kubernetesVersion: '1.27' },
  });

  const refused = await apply('spared', '--replace-immutable', '--yes', '-o', 'json');
  expect([refused.code, refused.json().findings]).toMatchObject([
    1,
    [
      {
        cause: 'merge-rejected',
        confidence: 'certain',
        culprit: { name: configuration.metadata.name },
        fields: [{ path: 'spec.bundlesRef', managers: ['kustomize-controller'] }],
      },
    ],
  ]);
  const { stdout } = await apply('spared');
  expect(stdout).toContain('spec.bundlesRef (set by kustomize-controller)');
  expect(stdout).toContain('unmoor apply -f - --drop-stale-fields');
  expect(stdout).toMatch(/in the source too \(Git, for Flux\)/);
  expect((await plane.get(before)).metadata.generation).toBe(before.metadata.generation);

  const fixed = await apply('spared', '--drop-stale-fields', '--yes');
  expect(fixed).toMatchObject({ code: 0 });
  const after = await plane.get(before);
  const { uid, finalizers, generation } = before.metadata;
  expect(after.spec).toEqual({ ...upgraded('spared').spec, managementCluster: { name: 'spared' } });
  expect(after.metadata).toMatchObject({ uid, finalizers, generation: generation + 1 });
  expect(managersOf(after).filter((name) => !name.startsWith('eksa'))).toEqual(['kustomize-controller', 'unmoor']);
  await eventually(async () => (await workersOf('spared')).data.release === 'v0.17.0');
  expect((await workersOf('spared')).metadata).toMatchObject({
    uid: workers.metadata.uid,
    ownerReferences: [ownerReference(after)],
  });

  // What kubectl left behind is explained, and never reported as applied.
  const wreck = await apply('forced', '--drop-stale-fields', '--yes', '--timeout=0', '-o', 'json');
  expect([wreck.code, wreck.json().findings.map(({ cause }) => cause)]).toEqual([
    1,
    ['target-terminating', 'cleanup-failing'],
  ]);
});
