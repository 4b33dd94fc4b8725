// Cases in which copies pile up.
import { createHash } from 'node:crypto';
import { refOf } from '../../src/model/ref.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { deployment, instanceOf, namespace, ownerReference, serviceAccount } from '../support/manifests.ts';
import { KINDS } from './kinds.ts';

const COPIES = 120;
const many = (scene, make) => Promise.all(Array.from({ length: COPIES }, (_, index) => scene.create(make(index))));

export const RUNAWAY_CASES = {
  async 'two writers of one Secret keep reissuing it (cert-manager/cert-manager#5074)'(scene) {
    const certificate = (name) => instanceOf(KINDS.certificate, { namespace: 'rivals', name }, { secretName: 'tls' });
    const [, ...rivals] = await scene.create(namespace('rivals'), certificate('shop'), certificate('blog'));
    for (const owner of rivals) {
      await scene.setStatus(owner, { revision: COPIES });
      await many(scene, (index) => {
        const metadata = {
          namespace: 'rivals',
          generateName: `${owner.metadata.name}-`,
          annotations: { 'cert-manager.io/certificate-revision': `${index + 1}` },
          ownerReferences: [ownerReference(owner, { controller: true })],
        };
        const request = createHash('sha256').update(`${index}`).digest('base64');
        return instanceOf(KINDS.request, metadata, { request });
      });
    }
    const answer = { cause: 'runaway', count: COPIES, culprit: { kind: 'Certificate' } };
    await scene.expectFindings(['scan', '-n', 'rivals'], [answer, answer]);
  },

  async 'a webhook rewrites ReplicaSets, so their Deployment never knows its own (sigstore/policy-controller#1105)'(
    scene,
  ) {
    await scene.create(namespace('signed'));
    const patch = [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'idle:pinned' }];
    await scene.webhook('policy.sigstore.dev', {
      home: 'signed',
      mutating: true,
      rule: { apiGroups: ['apps'], resources: ['replicasets'], operations: ['CREATE'] },
      backend: ({ name }) => (name === 'probe' ? { allowed: false, message: 'in force' } : { allowed: true, patch }),
    });
    const probe = JSON.stringify({ ...deployment({ namespace: 'signed', name: 'probe' }), kind: 'ReplicaSet' });
    await eventually(
      async () => (await scene.plane.kubectl(['create', '--dry-run=server', '-f', '-'], { input: probe })).code !== 0,
    );
    const [producer] = await scene.create(deployment({ namespace: 'signed', name: 'web' }));
    try {
      await scene.until(producer, ({ status }) => status.collisionCount >= COPIES);
      await scene.expectFindings(
        ['scan', '-n', 'signed'],
        [{ cause: 'runaway', object: { kind: 'ReplicaSet' }, culprit: refOf(producer) }],
      );
    } finally {
      await scene.patch(producer, { spec: { paused: true } });
    }
  },

  async 'each replace of an account mints another token (kyma-incubator/reconciler#467)'(scene) {
    const [, account] = await scene.create(namespace('tokens'), serviceAccount({ namespace: 'tokens', name: 'agent' }));
    // Kubernetes stopped minting these in 1.24, so they are made here as it made them.
    const annotations = {
      'kubernetes.io/service-account.name': 'agent',
      'kubernetes.io/service-account.uid': account.metadata.uid,
    };
    const tokens = await many(scene, () => ({
      apiVersion: 'v1',
      kind: 'Secret',
      type: 'kubernetes.io/service-account-token',
      metadata: { namespace: 'tokens', generateName: 'agent-token-', annotations },
    }));
    await scene.patch(account, { secrets: [{ name: tokens.flat().at(-1).metadata.name }] });
    await scene.expectFindings(
      ['scan', '-n', 'tokens'],
      [{ cause: 'runaway', object: { kind: 'Secret' }, culprit: refOf(account) }],
    );
  },
};
