// Cases in which admission, storage, a node or the collector is what waits.
import { expect } from 'vitest';
import { refOf } from '../../src/model/ref.ts';
import { startNode } from '../../src/testing/node/node.ts';
import { targetOf } from '../support/cli.ts';
import { deployment, instanceOf, namespace, ownerReference, pod, serviceAccount } from '../support/manifests.ts';
import { KINDS } from './kinds.ts';
import { ingress } from './scene.ts';

const DRY_RUN = { dryRun: true };
const isRunning = ({ status }) => status.phase === 'Running';
const blocking = (owner) => [ownerReference(owner, { blockOwnerDeletion: true })];

export const KUBERNETES_CASES = {
  async 'a volume is deleted before its claim (kubernetes-csi/external-provisioner#546)'(scene) {
    const size = { storage: '1Gi' };
    const shared = { accessModes: ['ReadWriteOnce'], storageClassName: 'fast' };
    const csi = { driver: 'disk.csi.test', volumeHandle: 'vol-1' };
    const [volume, claim] = await scene.create(
      {
        apiVersion: 'v1',
        kind: 'PersistentVolume',
        metadata: { name: 'pvc-1' },
        spec: { ...shared, capacity: size, csi, persistentVolumeReclaimPolicy: 'Delete' },
      },
      {
        apiVersion: 'v1',
        kind: 'PersistentVolumeClaim',
        metadata: { name: 'data' },
        spec: { ...shared, resources: { requests: size }, volumeName: 'pvc-1' },
      },
    );
    await scene.until(volume, ({ status }) => status.phase === 'Bound');
    await scene.remove(volume);
    await scene.expectFindings(['why', 'pv/pvc-1'], [{ cause: 'in-use', culprit: refOf(claim) }]);
  },

  async 'a webhook on DELETE was served from the namespace being deleted (opendatahub-io/opendatahub-operator#3808)'(
    scene,
  ) {
    const [home, dashboard] = await scene.create(
      namespace('odh'),
      instanceOf(KINDS.dashboard, { namespace: 'odh', name: 'main' }),
    );
    const culprit = await scene.webhook('deletion.opendatahub.io', {
      home: 'odh',
      rule: { apiGroups: [KINDS.dashboard.spec.group], resources: ['dashboards'], operations: ['DELETE'] },
      backend: { namespace: 'odh', name: 'opendatahub-operator-webhook-service' },
    });
    await scene.refused(() => scene.remove(dashboard, DRY_RUN));
    await scene.jam(home, 'NamespaceDeletionContentFailure');
    await scene.expectFindings(['why', 'ns/odh'], [{ cause: 'webhook-blocking', culprit }]);
  },

  async 'a live webhook alters immutable fields on every update (kubernetes/kubernetes#121605)'(scene) {
    const template = { spec: pod({}, { restartPolicy: 'Never' }).spec };
    const [, job] = await scene.create(namespace('jobs'), {
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { namespace: 'jobs', name: 'report' },
      spec: { template },
    });
    await scene.until(job, ({ status }) => status.ready);
    const [worker] = JSON.parse((await scene.plane.kubectl(['get', 'pods', '-n', 'jobs', '-o', 'json'])).stdout).items;
    const patch = [{ op: 'add', path: '/spec/containers/0/env', value: [{ name: 'INJECTED', value: 'yes' }] }];
    const culprit = await scene.webhook('inject.identity.test', {
      home: 'jobs',
      mutating: true,
      rule: { apiGroups: [''], resources: ['pods'], operations: ['CREATE', 'UPDATE'] },
      backend: () => ({ allowed: true, patch }),
    });
    await scene.refused(() => scene.patch(worker, {}, DRY_RUN));
    await scene.remove(job, { propagation: 'Background' });
    await scene.until(worker, ({ metadata }) => metadata.deletionGracePeriodSeconds === 0);
    await scene.expectFindings(['why', ...targetOf(worker)], [{ cause: 'webhook-blocking', culprit }]);
  },

  async "a controller's own webhook denies its release, for want of a class (kubernetes-sigs/aws-load-balancer-controller#4341)"(
    scene,
  ) {
    const [, entry] = await scene.create(
      namespace('classless'),
      ingress({ namespace: 'classless', name: 'public', finalizers: ['group.ingress.k8s.aws/shared'] }, 'alb'),
    );
    const culprit = await scene.webhook('vingress.elbv2.k8s.aws', {
      home: 'classless',
      rule: { apiGroups: ['networking.k8s.io'], resources: ['ingresses'], operations: ['CREATE', 'UPDATE'] },
      backend: () => ({
        allowed: false,
        code: 403,
        message: 'invalid ingress class: IngressClass.networking.k8s.io "alb" not found',
      }),
    });
    await scene.refused(() => scene.patch(entry, {}, DRY_RUN));
    await scene.remove(entry);
    const { findings } = await scene.report(['why', ...targetOf(entry)]);
    expect(findings[0]).toMatchObject({ cause: 'webhook-blocking', culprit });
    expect(JSON.stringify(findings[0])).toContain('invalid ingress class');
  },

  async 'no kubelet confirms that a Pod stopped (kubernetes/kubernetes#54368)'(scene) {
    const lost = await startNode(scene.plane, { name: 'lost', schedule: false });
    scene.onStop(lost.stop);
    const set = {
      ...deployment({ namespace: 'db', name: 'db' }, { nodeName: 'lost', terminationGracePeriodSeconds: 1 }),
      kind: 'StatefulSet',
    };
    const member = pod({ namespace: 'db', name: 'db-0' });
    await scene.create(namespace('db'), set);
    await scene.until(member, isRunning);
    await lost.setReachable(false);
    await scene.remove(await scene.plane.get(member));
    await scene.until(member, ({ metadata }) => Date.parse(metadata.deletionTimestamp) < Date.now());
    await scene.expectFindings(
      ['why', ...targetOf(member)],
      [{ cause: 'node-unreachable', culprit: { kind: 'Node', name: 'lost' } }],
    );
  },

  async 'an operator replaces children as the collector deletes them (jthomperoo/custom-pod-autoscaler-operator#110)'(
    scene,
  ) {
    const [, owner] = await scene.create(
      namespace('scaling'),
      instanceOf(KINDS.autoscaler, { namespace: 'scaling', name: 'web' }),
    );
    // Each child is slow to stop, so the owner still waits when the operator makes the next.
    const stopping = new Promise((resolve) => scene.onStop(resolve));
    scene.controllers['slow-to-stop'] = () => stopping;
    const spec = { image: 'slow-to-stop', nodeName: scene.node.name, terminationGracePeriodSeconds: 600 };
    const metadata = { namespace: 'scaling', finalizers: ['hold.test/x'], ownerReferences: blocking(owner) };
    const child = (name) => pod({ ...metadata, name }, spec);
    const [first] = await scene.create(child('web-1'));
    await scene.until(first, isRunning);
    await scene.remove(owner, { propagation: 'Foreground' });
    await scene.until(owner, ({ metadata }) => Date.parse(metadata.deletionTimestamp) + 2000 < Date.now());
    await scene.create(child('web-2'));
    const { findings } = await scene.report(['why', ...targetOf(owner)]);
    expect(findings[0]).toMatchObject({ cause: 'dependents-recreated', object: refOf(owner) });
  },

  async 'two objects own each other (openeverest/openeverest-operator#418)'(scene) {
    await scene.create(namespace('everest'));
    const at = { namespace: 'everest', name: 'nightly' };
    const [a] = await scene.create(instanceOf(KINDS.clusterBackup, at));
    const [b] = await scene.create(instanceOf(KINDS.engineBackup, at));
    // The collector breaks a cycle that it enters from one end, so both are deleted before it closes.
    const hold = (owner, name) =>
      serviceAccount({ namespace: 'everest', name, finalizers: ['hold.test/x'], ownerReferences: blocking(owner) });
    const holds = await scene.create(hold(a, 'a'), hold(b, 'b'));
    for (const one of [a, b]) await scene.remove(one, { propagation: 'Foreground' });
    await scene.patch(a, { metadata: { ownerReferences: blocking(b) } });
    await scene.patch(b, { metadata: { ownerReferences: blocking(a) } });
    for (const one of holds) await scene.until(one, ({ metadata }) => metadata.deletionTimestamp);
    for (const one of holds) await scene.patch(one, { metadata: { finalizers: null } });
    await scene.expectFindings(['why', ...targetOf(a)], [{ cause: 'owner-cycle' }]);
  },
};
