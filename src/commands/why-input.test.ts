// What people paste into a bug report, through the command line. test/why has the real kubectl's output.

import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { unmoor } from '../../test/support/cli.ts';
import { sampled } from '../../test/support/sample.ts';
import { DELETIONS } from '../diagnose/pasted/messages.ts';

const run = (stdin, ...args) => unmoor(['why', ...args, '--from', '-', '-o', 'json'], { stdin });
const essence = ({ cause, confidence, object: { kind, namespace, name }, remedies }) =>
  `${cause} ${confidence} ${kind} ${namespace ? `${namespace}/` : ''}${name}: ${remedies[0].command}`;
const explained = async (text) => (await run(text)).json().findings.map(essence);
const WHOLE = '-o yaml --show-managed-fields';
const CONTROLLERS = 'kubectl get deployments,statefulsets,daemonsets -A';
const DELETED = '2025-05-01T10:00:00Z';

const NAMESPACE = `Name:         shop
Labels:       kubernetes.io/metadata.name=shop
Annotations:  <none>
Status:       Terminating
Conditions:
  Type                          Status  LastTransitionTime               Reason                Message
  ----                          ------  ------------------               ------                -------
  NamespaceContentRemaining     True    Thu, 01 May 2025 10:00:05 +0000  SomeResourcesRemain   Some resources are remaining: trees.orchard.test has 2 resource instances

No resource quota.
`;
const CLAIM = `Name:          data
Namespace:     shop
Status:        Terminating (lasts 2d3h)
Volume:        disk-1
Finalizers:    [kubernetes.io/pvc-protection]
Used By:       db-0
Events:        <none>
`;
const PODS = `$ kubectl get pods -n shop -o wide
NAME   READY   STATUS        RESTARTS      AGE   IP         NODE   NOMINATED NODE   READINESS GATES
db-0   1/1     Terminating   2 (3d ago)    9d    10.0.0.4   w1     <none>           <none>
web    1/1     Running       0             9d    10.0.0.5   w2     <none>           <none>
`;
const NODES = `NAME   STATUS     ROLES    AGE   VERSION
w1     NotReady   <none>   90d   v1.34.1
`;
const VOLUMES = `NAME     CAPACITY   ACCESS MODES   RECLAIM POLICY   STATUS     CLAIM       STORAGECLASS   REASON   AGE
disk-1   1Gi        RWO            Delete           Released   shop/data   fast                    9d
`;
const TREE = `Name:         oak
Namespace:    shop
Annotations:  kubectl.kubernetes.io/last-applied-configuration:
                {"apiVersion":"orchard.test/v1","kind":"Tree","metadata":{"annotations":{},"name":"oak"},"spec":{"pass...
API Version:  orchard.test/v1
Kind:         Tree
Metadata:
  Deletion Timestamp:  ${DELETED}
  Finalizers:
    orchard.test/roots
  Owner References:
    API Version:  orchard.test/v1
    Kind:         Grove
    Name:         north
Spec:
  Password:  hunter2
Status:
  Conditions:
    Last Transition Time:  2025-05-01T10:00:09Z
    Message:               the roots are too deep
    Reason:                DeleteFailed
    Status:                False
    Type:                  Ready
    Status:                True
    Type:                  Synced
Events:                    <none>
`;
const YAML = `apiVersion: orchard.test/v1
kind: Tree
metadata:
  deletionTimestamp: "${DELETED}"
  finalizers:
  - orchard.test/roots
  name: oak
  namespace: shop
`;
const treeJson = JSON.stringify(
  {
    apiVersion: 'orchard.test/v1',
    kind: 'Tree',
    metadata: { deletionTimestamp: DELETED, finalizers: ['orchard.test/roots'], name: 'oak', namespace: 'shop' },
    spec: { password: 'hunter2', size: 'large' },
  },
  null,
  4,
);
const logged = (error, fields = {}) =>
  `${JSON.stringify({ level: 'error', msg: 'Reconciler error', controllerKind: 'Tree', namespace: 'shop', name: 'oak', error, ...fields })}\n`;
const HELM_STATUS = (status) =>
  `NAME: db\nLAST DEPLOYED: Thu May  1 10:00:00 2025\nNAMESPACE: shop\nSTATUS: ${status}\nREVISION: 2\n`;
const HISTORY = (...states) =>
  `$ helm history db -n shop\nREVISION\tUPDATED\tSTATUS\tCHART\n${states.map((state, at) => `${at + 1}\tThu May  1 10:00:00 2025\t${state}\tdb-1.0.0\n`).join('')}`;
const SILENT = `unknown possible Tree shop/oak: ${CONTROLLERS}`;
const PENDING = 'release-stuck possible Release shop/db: kubectl get jobs,pods -n shop';

const CASES = {
  'a described namespace': [
    NAMESPACE,
    `unknown possible Namespace shop: kubectl get trees.orchard.test -n shop ${WHOLE}`,
  ],
  'a described claim': [CLAIM, `in-use likely PersistentVolumeClaim shop/data: kubectl get pod/db-0 -n shop ${WHOLE}`],
  'a described custom object': [
    TREE,
    `cleanup-failing likely Tree shop/oak: kubectl get trees.orchard.test/oak -n shop ${WHOLE}`,
  ],
  'a table of Pods': [PODS, `unknown possible Pod shop/db-0: kubectl get pod/db-0 -n shop ${WHOLE}`],
  'a chain through three outputs': [
    `${CLAIM}${PODS}\n${NODES}`,
    'node-unreachable likely Pod shop/db-0: kubectl describe node/w1',
  ],
  'a row with no heading': [
    'shop   Terminating   12d\n',
    `unknown possible Namespace shop: kubectl get namespace/shop ${WHOLE}`,
  ],
  'a row with no namespace': [
    'db-0 0/1 Terminating 0 5d\n',
    `unknown possible Pod db-0: kubectl get pod -A --field-selector=metadata.name=db-0 ${WHOLE}`,
  ],
  'a phase in a table of custom objects': [
    '% k get tr -A\nNAMESPACE   NAME   PHASE      AGE\nshop        oak    Deleting   4d\nshop        elm    Ready      4d\n',
    `unknown possible Tr shop/oak: kubectl get tr/oak -n shop ${WHOLE}`,
  ],
  'the columns that we ask for': [
    `$ kubectl get trees -A\nNAMESPACE   NAME   DELETED                FINALIZERS\nshop        oak    ${DELETED}   [orchard.test/roots]\n`,
    SILENT,
  ],
  'an Event': [
    '$ kubectl get events -n shop\n2m   Warning   SyncFailed   service/lb   Error deleting load balancer: in a group\n',
    `cleanup-failing possible Service shop/lb: kubectl get service/lb -n shop ${WHOLE}`,
  ],
  'YAML without a name': [
    `$ kubectl -n shop get tree oak -o yaml\n...\n  deletionTimestamp: "${DELETED}"\n  finalizers:\n  - orchard.test/roots\nspec:\n  size: 2\n`,
    SILENT,
  ],
  'YAML that lost its indentation': [YAML.replace(/^ +/gm, ''), SILENT],
  'YAML with dots and a blanked time': [`${YAML.replace(`"${DELETED}"`, 'xxx')}  ...\nspec:\n  note: "cut\n`, SILENT],
  'YAML whose finalizers were left out': [
    YAML.replace(/ {2}finalizers:\n.*\n/, ''),
    `unknown possible Tree shop/oak: kubectl get trees.orchard.test/oak -n shop ${WHOLE}`,
  ],
  'JSON without its end': [treeJson.slice(0, -20), SILENT],
  'JSON without its start': [
    `$ kubectl get tree oak -o json\n${treeJson.slice(treeJson.indexOf('        "del'))}`,
    SILENT,
  ],
  'an object and a log': [
    `${YAML}\nand it logs\n${logged('Pot.orchard.test "clay" not found')}`,
    `dependency-missing likely Tree shop/oak: kubectl get pot.orchard.test/clay -n shop ${WHOLE}`,
  ],
  'a log of a deletion': [
    logged('failed to delete the bucket: not empty'),
    `cleanup-failing possible Tree shop/oak: kubectl get tree/oak -n shop ${WHOLE}`,
  ],
  'a log of something else': [
    logged('bad soil'),
    `unknown possible Tree shop/oak: kubectl get tree/oak -n shop ${WHOLE}`,
  ],
  'a denial in a log': [
    logged(
      'trees.orchard.test is forbidden: User "system:serviceaccount:ops:gardener" cannot update resource "trees" in API group "orchard.test" in the namespace "shop"',
    ),
    'controller-forbidden possible Tree shop/oak: kubectl auth can-i update trees.orchard.test -n shop --as=system:serviceaccount:ops:gardener',
  ],
  'a delete that hangs': [
    '$ kubectl delete ns shop\nnamespace "shop" deleted\n^C\n',
    `unknown possible Namespace shop: kubectl get namespace/shop ${WHOLE}`,
  ],
  'an object that is listed after its deletion': [
    '$ kubectl delete tree oak -n shop\ntree.orchard.test "oak" deleted\n$ kubectl get trees -n shop\nNAME   AGE\noak    3d\n',
    `unknown possible Tree shop/oak: kubectl get tree.orchard.test/oak -n shop ${WHOLE}`,
  ],
  'some conditions': [
    '$ kubectl get tree oak -n shop -o yaml\n  - reason: Deleting\n    status: "False"\n    type: Ready\n  - message: failed to reach the nursery\n    status: "False"\n    type: Synced\n',
    `cleanup-failing possible Tree shop/oak: kubectl get tree/oak -n shop ${WHOLE}`,
  ],
  'an Event in YAML': [
    'apiVersion: v1\nkind: Event\nmetadata: {name: e, namespace: default, uid: u1}\ninvolvedObject: {apiVersion: v1, kind: PersistentVolume, name: disk-1, uid: u2}\ntype: Warning\nreason: VolumeFailedDelete\nmessage: access denied\n',
    `cleanup-failing possible PersistentVolume disk-1: kubectl get persistentvolume/disk-1 ${WHOLE}`,
  ],
  'a failing status, with nothing to show a deletion': [
    'status:\n  conditions:\n  - message: failed to create the pot\n    status: "False"\n    type: Reconciled\n',
    'unknown possible Object (unnamed): unmoor scan --stuck-after=0s',
  ],
  'an Event over several lines': [
    'Warning  Pruning  3m (x9 over 8d)\ncannot delete\nthe pot\n',
    'cleanup-failing possible Object (unnamed): unmoor scan --stuck-after=0s',
  ],
  'a delete that is said to hang': [
    '$ kubectl delete ns shop\nnamespace "shop" deleted\nand there it hangs\n',
    `unknown possible Namespace shop: kubectl get namespace/shop ${WHOLE}`,
  ],
  'a namespace in which Secrets remain': [
    NAMESPACE.replace('trees.orchard.test', 'secrets.'),
    `unknown possible Namespace shop: kubectl get secrets -n shop -o ${DELETIONS}`,
  ],
  'a namespace in which Secrets and others remain': [
    NAMESPACE.replace('trees', 'secrets. has 1 resource instances, trees'),
    `unknown possible Namespace shop: kubectl get trees.orchard.test -n shop ${WHOLE}`,
  ],
  'a log that has its object in a request': [
    'E0501 10:00:00.000000 1 c.go:1] "msg"="Reconciler error" "error"="bad soil" "controller"="secret" "request"={"Namespace":"shop","Name":"oak"}\n',
    `unknown possible Secret shop/oak: kubectl get secret/oak -n shop -o ${DELETIONS}`,
  ],
  'an error of Helm, apart from its command': [
    '```\nhelm upgrade db ./db -n shop\n```\ngives\n```\nError: UPGRADE FAILED: another operation (install/upgrade/rollback) is in progress\n```\n',
    'release-stuck likely Release shop/db: helm history db -n shop',
  ],
  'YAML whose first line lost its indentation': [YAML.replace(/\n(?=.)/g, '\n  '), SILENT],
  'a line in bold': [
    CLAIM.replace(/Status.*/, '**$&**'),
    `in-use likely PersistentVolumeClaim shop/data: kubectl get pod/db-0 -n shop ${WHOLE}`,
  ],
  'a volume that is not reclaimed': [VOLUMES, 'unknown possible PersistentVolume disk-1: kubectl describe pv/disk-1'],
  'a volume whose reclaim fails': [
    'Name: disk-1\nStatus: Released\nClaim: shop/data\nReclaim Policy: Delete\nEvents:\n  Warning  VolumeFailedDelete  2m  csi  access denied\n',
    `cleanup-failing possible PersistentVolume disk-1: kubectl get persistentvolume/disk-1 ${WHOLE}`,
  ],
  'a CRD without its instances': [
    `apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: trees.orchard.test\n  uid: u1\n  deletionTimestamp: "${DELETED}"\n  finalizers: [customresourcecleanup.apiextensions.k8s.io]\nspec: {group: orchard.test, scope: Namespaced, names: {kind: Tree, plural: trees}, versions: [{name: v1, served: true, storage: true}]}\n`,
    `unknown possible CustomResourceDefinition trees.orchard.test: kubectl get trees.orchard.test -A ${WHOLE}`,
  ],
  'a dead webhook': [
    '$ kubectl delete tree oak -n shop\nError from server (InternalError): Internal error occurred: failed calling webhook "v.orchard.test": no endpoints\n',
    'webhook-blocking likely Tree shop/oak: kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations -o yaml',
  ],
  'a dead API': [
    'error: unable to retrieve the complete list of server APIs: soil.test/v1: the server is currently unable to handle the request\n',
    'api-unavailable likely APIService v1.soil.test: kubectl get apiservice/v1.soil.test -o yaml',
  ],
  'an eviction': [
    `$ kubectl drain w1\nerror when evicting pods/"db-0" -n "shop" (will retry after 5s): Cannot evict pod as it would violate the pod's disruption budget.\n`,
    'drain-blocked likely Node w1: kubectl get pdb -n shop',
  ],
  'an immutable field': [
    'The Job "seed" is invalid: spec.template: Invalid value: core.PodTemplateSpec{Value:"hunter2"}: field is immutable\n',
    `immutable-field likely Job seed: kubectl get job -A --field-selector=metadata.name=seed ${WHOLE}`,
  ],
  'the status of a release': [HELM_STATUS('pending-upgrade'), PENDING],
  'the history of a release': [HISTORY('deployed', 'pending-upgrade'), PENDING],
  'an error of Helm': [
    '$ helm upgrade --install db ./db -n shop\nError: UPGRADE FAILED: another operation (install/upgrade/rollback) is in progress\n',
    'release-stuck likely Release shop/db: helm history db -n shop',
  ],
};

const FORMS = {
  'among prose, in a fence, with CRLF': (text) =>
    `Note: it failed to go, and I cannot delete it.\n\n\`\`\`console\n${text}\n\`\`\`\nAny ideas?\n`.replaceAll(
      '\n',
      '\r\n',
    ),
  quoted: (text) => text.replace(/^(?=.)/gm, '> '),
  indented: (text) => `See:\n\n${text.replace(/^(?=.)/gm, '    ')}`,
};

describe.each(Object.entries(CASES))('%s', (_, [text, expected]) => {
  test('gets its finding, and the command that would settle the rest', async () => {
    const { code, stdout, json } = await run(text);
    expect([code, json().findings.map(essence)]).toEqual([1, [expected]]);
    expect(stdout).not.toMatch(/hunter2|unknown\.invalid|excerpt:|1970/);
  });

  test.each(Object.entries(FORMS))('gets the same %s', async (_, form) => {
    expect(await explained(form(text))).toEqual([expected]);
  });
});

test.each(
  Object.entries({
    'running Pods': PODS.replace('Terminating', 'Running    '),
    'a Node that is not ready, with nothing to delete': NODES,
    'a bound claim': CLAIM.replace(/Terminating.*/, 'Bound'),
    'an object that only has a finalizer': YAML.replace(/.*deletionTimestamp.*\n/, ''),
    'a failure that is of no deletion': TREE.replace(/.*Deletion Timestamp.*\n/, '').replace('DeleteFailed', 'Dry'),
    'an evicted Pod': '5m   Warning   Evicted   pod/web   The node was low on memory, and a container failed\n',
    'many Pods of one name': Array.from(
      { length: 600 },
      (_, at) => `web-6d4cf56db6-${(at * 7919 + 1e7).toString(36)} 1/1 Running 0 3d\n`,
    ).join(''),
    'a Pod that cannot start': 'Warning  Failed  3m  kubelet  Failed to pull the image\n',
    'a delete that is said not to hang': `${NODES}\n$ kubectl delete ns shop\nnamespace "shop" deleted\nIt no longer hangs.\n`,
    'a volume that is retained': VOLUMES.replace('Delete', 'Retain'),
    'a deployed release': HELM_STATUS('deployed'),
    'a release that got past its pending revision': HISTORY('pending-upgrade', 'deployed'),
    'a conflict in a log': logged('Operation cannot be fulfilled: the object has been modified'),
    'a wait that ended': ['Waiting for the pots to be deleted', 'Finalizer removed']
      .map((msg) => logged('', { level: 'info', msg }))
      .join(''),
    'prose that complains': `My namespace is Terminating, and the finalizer failed to delete the Pod.\n${PODS.replace('Terminating', 'Running')}`,
    'an owner in a table': `NAME   DESIRED   CURRENT   READY   AGE\nreplicaset.apps/web   1   1   1   3d\n\n${JSON.stringify(
      {
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: {
          name: 'a',
          namespace: 'shop',
          uid: 'u1',
          ownerReferences: [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'web', uid: 'u2' }],
        },
      },
    )}`,
  }),
)('nothing is invented for %s', async (_, text) => {
  const { code, json } = await run(text);
  expect([code, json().findings]).toEqual([0, []]);
});

test.each([
  '<pre>E0501 10:00:00.000000       1 pots.go:12] failed to delete the pot</pre>',
  '  * `pots-1 pots {"level":"error","controller":"pots","msg":"failed to delete the pot"}`',
  'It logs `time="2025-05-01T10:00:00Z" level=error controller=pots msg="failed to delete the pot"`',
])('finds the log in %s', async (text) => {
  expect((await run(text)).json().findings).toMatchObject([{ evidence: [{ text: 'failed to delete the pot' }] }]);
});

test('a long log loses none of its errors', async () => {
  const errors = Array.from({ length: 2500 }, (_, at) => logged(`failed to delete pot ${at}`, { name: `t${at}` }));
  const { findings, warnings } = (await run([logged('bad soil'), ...errors].join(''))).json();
  expect(findings.map(({ count, evidence }) => [count, evidence.length])).toEqual([
    ...Array(5).fill([1, 1]),
    [2495, 2495],
  ]);
  expect(warnings).toEqual([expect.stringMatching(/1 more message .*"bad soil"/)]);
});

test('a log with no failure is no all-clear', async () => {
  const { warnings } = (await run(logged('', { level: 'info', msg: 'Reconciling' }))).json();
  expect(warnings).toEqual([expect.stringContaining('unmoor scan')]);
});

test('a webhook keeps a name that looks generated', async () => {
  const { findings } = (await run('Error: failed calling webhook "vk3sorchardtreetemplate.kb.io": EOF')).json();
  expect(findings[0].summary).toContain('vk3sorchardtreetemplate.kb.io');
});

test('says what a table cannot show', async () => {
  const { warnings } = (await run('$ kubectl get trees -n shop\nNAME   AGE\noak    3d\nelm    3d\n')).json();
  expect(warnings).toEqual([
    expect.stringMatching(/whether anyone has deleted 2 Trees.*kubectl get trees? -n shop -o/),
  ]);
});

test.each([
  ['Dear all,\n\nName: Ada\nStatus: on leave\n', 'holds nothing of Kubernetes'],
  ['NAME   SIZE\nsda    20G\n', 'holds nothing of Kubernetes'],
  ['{"level":"error","msg":"failed to delete the cart"}\n', 'holds nothing of Kubernetes'],
  ['{"name":"app","status":{"ok":true}}\n', 'holds nothing of Kubernetes'],
  ['$ kubectl get ns\nerror: You must be logged in to the server (Unauthorized)\n', 'holds an error from kubectl'],
  ['{"kind":"List","items":[{"kind":"Pod","metadata":{"name":"a"', 'the JSON ends early'],
  ['', 'is empty'],
])('%j gets exit 2 and the reason', async (text, reason) => {
  expect(await run(text)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(reason) });
});

test.each([
  `kind: Secret\nmetadata:\n  name: s\n  deletionTimestamp: "${DELETED}"\n  finalizers: [a.test/b]\nstringData:\n  a: hunter2\n  b: "hunter2`,
  `metadata:\n  deletionTimestamp: "${DELETED}"\ndata:\n  bucketId: hunter2\n  name: hunter2\n`,
  'Error from server: error when creating "s.yaml": admission webhook "a.test" denied the request: hunter2 is weak',
  'The Secret "s" is invalid: data[a]: Invalid value: "hunter2": must be longer',
  logged('failed to delete: password=hunter2'),
])("a Secret's values stay out of the answer to %j, and of its command's output", async (text) => {
  const { code, stdout } = await run(text);
  expect(code).toBe(1);
  expect(stdout).not.toMatch(/hunter2|get secret\S* .*-o yaml/);
});

test('a target picks its object from a paste', async () => {
  const { target, findings } = (await run(`${NAMESPACE}\n${CLAIM}`, 'pvc/data')).json();
  expect([target, findings.map(({ cause }) => cause)]).toEqual([
    { apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace: 'shop', name: 'data' },
    ['in-use'],
  ]);
});

test('any cut of any paste gets a report or a reason, and is never certain', async () => {
  const all = Object.values(CASES)
    .map(([text]) => text)
    .join('\n');
  const property = fc.asyncProperty(fc.nat(all.length), fc.nat(1500), fc.nat(200), async (from, length, hole) => {
    const part = all.slice(from, from + length);
    const { code, stdout, stderr } = await run(
      part
        .split('\n')
        .toSpliced(hole % 40, hole % 7)
        .join('\n'),
    );
    expect(code === 2 ? stderr : stdout).toMatch(/^error: <stdin>|^\{/);
    expect(stdout).not.toMatch(/"certain"|hunter2/);
  });
  await fc.assert(property, { seed: 1, numRuns: sampled(60, 150) });
});
