// Cases that would disturb the others: they break an API, or need the collector stopped. They run in this order.
import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { refOf } from '../../src/model/ref.ts';
import { instanceOf, namespace, ownerReference } from '../support/manifests.ts';
import { KINDS } from './kinds.ts';

const CONTENT_FAILS = 'NamespaceDeletionContentFailure';

/** Stores one instance at v1, and then makes v2 the storage version. */
async function upgradeUnder(scene, kind, home) {
  const [stored] = await scene.create(namespace(home), instanceOf(kind, { namespace: home, name: 'site' }));
  const [v1] = kind.spec.versions;
  const v2 = { ...v1, name: 'v2' };
  const definition = await scene.patch(await scene.plane.get(kind), {
    spec: { versions: [{ ...v1, storage: false }, v2] },
  });
  const unreadable = () =>
    scene.refused(() =>
      scene.plane.client.request({
        method: 'GET',
        path: `/apis/${kind.spec.group}/v2/namespaces/${home}/${kind.spec.names.plural}/site`,
      }),
    );
  return { home: stored, definition, v2, unreadable };
}

export const BROKEN_API_CASES = {
  async 'a conversion webhook is gone (cert-manager/cert-manager#3135)'(scene) {
    const { home, definition, unreadable } = await upgradeUnder(scene, KINDS.challenge, 'acme');
    const clientConfig = { service: { namespace: 'cert-manager', name: 'cert-manager-webhook' } };
    const conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } };
    await scene.patch(definition, { spec: { conversion } });
    await unreadable();
    await scene.jam(home, CONTENT_FAILS);
    await scene.expectFindings(
      ['why', 'ns/acme'],
      [{ cause: 'conversion-failing', culprit: { kind: definition.kind, name: definition.metadata.name } }],
    );
  },

  async 'an object is stored in a version that its CRD has dropped (cert-manager/cert-manager#6136)'(scene) {
    const { home, definition, v2, unreadable } = await upgradeUnder(scene, KINDS.order, 'legacy');
    await scene.setStatus(definition, { storedVersions: ['v2'] });
    await scene.patch(definition, { spec: { versions: [v2] } });
    await unreadable();
    await scene.jam(home, CONTENT_FAILS);
    await scene.expectFindings(
      ['why', 'ns/legacy'],
      [{ cause: 'conversion-failing', culprit: { kind: definition.kind, name: definition.metadata.name } }],
    );
  },
};

export const LAST_CASES = {
  async 'an APIService outlives its backend (operator-framework/operator-lifecycle-manager#3356)'(scene) {
    const group = 'packages.operators.coreos.com';
    const service = { namespace: 'olm', name: 'packageserver-service' };
    const [home, api] = await scene.create(namespace('empty'), {
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name: `v1.${group}` },
      spec: { group, version: 'v1', groupPriorityMinimum: 2000, versionPriority: 15, service },
    });
    await scene.jam(home, 'NamespaceDeletionDiscoveryFailure');
    await scene.expectFindings(['why', 'ns/empty'], [{ cause: 'api-unavailable', culprit: refOf(api) }]);
    await scene.remove(api);
  },

  // A running collector deletes these two at once. They last only while it is behind, which is when a warning helps.
  async 'an owner is in another namespace (banzaicloud/koperator#229)'(scene) {
    await scene.plane.stopControllerManager();
    const [, , kafka] = await scene.create(
      namespace('kafka'),
      namespace('pki'),
      instanceOf(KINDS.kafka, { namespace: 'kafka', name: 'events' }),
    );
    const [authority] = await scene.create(
      instanceOf(KINDS.certificate, { namespace: 'pki', name: 'events-ca', ownerReferences: [ownerReference(kafka)] }),
    );
    const answer = { cause: 'invalid-owner', object: refOf(authority), culprit: refOf(kafka) };
    const { findings } = await scene.report(['scan']);
    expect(findings.filter(({ object }) => object.namespace === 'pki')).toMatchObject([answer]);
    await scene.expectFindings(['scan', '-n', 'pki'], [answer]);
  },

  async "a restored object carries its old owner's UID (velero-io/velero#6857)"(scene) {
    await scene.plane.stopControllerManager();
    const [, schedule] = await scene.create(
      namespace('velero'),
      instanceOf(KINDS.schedule, { namespace: 'velero', name: 'daily' }),
    );
    const ownerReferences = [ownerReference(schedule, { uid: randomUUID() })];
    const [backup] = await scene.create(
      instanceOf(KINDS.backup, { namespace: 'velero', name: 'daily-1', ownerReferences }),
    );
    await scene.expectFindings(
      ['scan', '-n', 'velero'],
      [{ cause: 'stale-owner', object: refOf(backup), culprit: refOf(schedule) }],
    );
  },
};
