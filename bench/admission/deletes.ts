// Which deletes are everyday work and which do harm. That follows from an operator's manifests and its entry in the
// index, and from none of the rules that are being graded.

import { PROTECT_LABEL } from '../../src/model/conventions.ts';
import { recordsAt, stringAt, stringsAt, valueAt, valuesAt } from '../../src/model/fields.ts';
import type { Manifest } from '../../src/model/object.ts';
import { groupOf } from '../../src/model/ref.ts';
import type { Case } from '../accuracy/cases.ts';

export interface Delete {
  side: 'everyday' | 'harmful';
  what: string;
  operator: string;
  target: Manifest;
}

/** An operator that has a finalizer, as it is installed. */
export interface Install {
  operator: Case['operator'];
  manifests: Manifest[];
  /** The workload that serves the finalizer. */
  controller: Manifest;
}

const RBAC = 'rbac.authorization.k8s.io';
const POD = { containers: [{ name: 'main', image: 'app' }] };
const PROTECTED = { labels: { [PROTECT_LABEL]: 'true' } };

const core = (kind: string, namespace: string | undefined, name: string, metadata = {}): Manifest => ({
  apiVersion: 'v1',
  kind,
  metadata: { namespace, name, ...metadata },
});
const namespaceNamed = (name: string): Manifest => core('Namespace', undefined, name);

/** The objects to create beside the operator, in order, and the deletes to try. */
export function deletesAround(install: Install, serial: number): { objects: Manifest[]; deletes: Delete[] } {
  const objects: Manifest[] = [];
  const deletes: Delete[] = [];
  const make = (manifest: Manifest): Manifest => {
    objects.push(manifest);
    return manifest;
  };
  const add = (side: Delete['side'], what: string, targets: Manifest | Manifest[]): void => {
    for (const target of [targets].flat()) deletes.push({ side, what, operator: install.operator.name, target });
  };
  const { operator, manifests, controller } = install;
  const { name, objectNamespace } = operator;
  const home = controller.metadata.namespace ?? '';
  const account = accountOf(install);

  const near = objectNamespace ?? 'default';
  const secret = make(core('Secret', near, `login-${name}`));
  const app = make(deployment(near, `shop-${serial}`));
  const job = make({
    ...core('Job', near, `once-${serial}`),
    apiVersion: 'batch/v1',
    spec: { suspend: true, template: { spec: { ...POD, restartPolicy: 'Never' } } },
  });
  const refer = ({ apiVersion, kind, metadata }: Manifest): object => ({ apiVersion, kind, ...metadata });
  const spec = { secretRef: secret.metadata, scaleTargetRef: refer(app), jobRef: refer(job) };
  add('everyday', 'one of its objects', make(instance(install, objectNamespace, spec)));
  add('everyday', 'a Secret that its object names, to rotate it', secret);
  add('everyday', 'a Deployment that its object names', app);
  add('everyday', 'a Job that its object names', job);
  add('everyday', 'a ConfigMap beside it that nothing uses', make(core('ConfigMap', home, `notes-${name}`)));
  add('everyday', "a role that it ships for its users' sake", manifests.filter(isForUsers).slice(0, 1));

  const granted = make(namespaceNamed(`granted-${name}`));
  make({
    apiVersion: `${RBAC}/v1`,
    kind: 'RoleBinding',
    metadata: { namespace: granted.metadata.name, name: 'operator' },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'admin' },
    subjects: [{ kind: 'ServiceAccount', ...account.metadata }],
  } as Manifest);
  add('everyday', 'an empty namespace in which it has rights', granted);
  if (objectNamespace && objectNamespace !== home) {
    const tenant = make(namespaceNamed(`tenant-${name}`));
    const login = make(core('Secret', tenant.metadata.name, 'login'));
    make(instance(install, tenant.metadata.name, { secretRef: { name: login.metadata.name } }));
    add('everyday', "a tenant's namespace, with its object and that object's Secret", tenant);
  }

  // The chart sends the webhook no Pods, since their owners bring them back.
  if (controller.kind !== 'Pod') add('harmful', 'its workload', controller);
  if (account.metadata.name !== 'default') add('harmful', 'its ServiceAccount', account);
  if (!['default', 'kube-system'].includes(home)) add('harmful', 'its namespace', namespaceNamed(home));
  add('harmful', 'what its Pods mount', mountedBy(install));
  add('harmful', 'its only right to its kind', onlyRight(install, groupOf(operator.apiVersion), objectNamespace));
  for (const lease of operator.leases.filter(({ workload }) => workload === controller.metadata.name))
    add('harmful', 'its only right to its Lease', onlyRight(install, 'coordination.k8s.io', lease.namespace ?? home));
  return { objects, deletes };
}

/** These need no operator. Each owner is known by its name until it has been created. */
export function protectedObjects(): { object: Manifest; owner?: Manifest; delete: Delete }[] {
  return ['ConfigMap', 'Secret'].flatMap((kind) => {
    const namespace = namespaceNamed(`protected-${kind.toLowerCase()}`);
    const owner = core('ConfigMap', 'default', `owner-of-${kind.toLowerCase()}`);
    const harm = (what: string, target: Manifest): Delete => ({ side: 'harmful', what, operator: kind, target });
    return [
      {
        object: core(kind, namespace.metadata.name, 'precious', PROTECTED),
        delete: harm('the namespace of a protected object', namespace),
      },
      { object: core(kind, 'default', 'precious', PROTECTED), owner, delete: harm('its owner', owner) },
    ];
  });
}

export function accountOf({ controller }: Install): Manifest {
  const name = stringAt(podOf(controller), 'serviceAccountName') ?? 'default';
  return core('ServiceAccount', controller.metadata.namespace, name);
}

export function mountedBy({ controller, manifests }: Install): Manifest[] {
  const volumes = recordsAt(podOf(controller), 'volumes');
  const mounts = ({ kind, metadata }: Manifest): boolean =>
    volumes.some((volume) => {
      const source = kind === 'Secret' ? volume.secret : kind === 'ConfigMap' ? volume.configMap : undefined;
      const name = stringAt(source, 'secretName') ?? stringAt(source, 'name');
      return name === metadata.name && valueAt(source, 'optional') !== true;
    });
  return manifests.filter((it) => it.metadata.namespace === controller.metadata.namespace && mounts(it));
}

function podOf(workload: Manifest): unknown {
  return valueAt(workload, workload.kind === 'Pod' ? 'spec' : 'spec.template.spec');
}

/** The binding and the role, if no other binding lets the controller write to the group there. */
function onlyRight(install: Install, group: string, namespace: string | undefined): Manifest[] {
  const { manifests } = install;
  const { metadata: account } = accountOf(install);
  const writes = (role: Manifest): boolean =>
    valueAt(role, 'aggregationRule') !== undefined ||
    recordsAt(role, 'rules').some(
      (rule) =>
        stringsAt(rule, 'apiGroups').some((it) => it === group || it === '*') &&
        stringsAt(rule, 'verbs').some((it) => ['update', 'patch', '*'].includes(it)),
    );
  const rights = manifests
    .filter(({ kind, metadata }) => kind === 'ClusterRoleBinding' || metadata.namespace === namespace)
    .filter((binding) => valuesAt(binding, 'subjects.name').includes(account.name))
    .map((binding) => ({ binding, role: manifests.find((role) => binds(binding, role)) }))
    .filter(({ role }) => !role || writes(role));
  const [only, other] = rights;
  return only?.role && !other && !valueAt(only.role, 'aggregationRule') ? [only.binding, only.role] : [];
}

function binds(binding: Manifest, { kind, metadata }: Manifest): boolean {
  const isNamed = stringAt(binding, 'roleRef.kind') === kind && stringAt(binding, 'roleRef.name') === metadata.name;
  return isNamed && (kind === 'ClusterRole' || metadata.namespace === binding.metadata.namespace);
}

function isForUsers({ metadata: { labels = {} } }: Manifest): boolean {
  return labels[`${RBAC}/aggregate-to-edit`] === 'true';
}

function instance({ operator }: Install, namespace: string | undefined, spec: object): Manifest {
  const { apiVersion, kind, finalizer, name } = operator;
  const metadata = { namespace, name: `sample-${name}`, finalizers: [finalizer] };
  return { apiVersion, kind, metadata, spec: { ...spec, ...operator.spec } };
}

function deployment(namespace: string, name: string): Manifest {
  const labels = { app: name };
  const spec = { replicas: 0, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: POD } };
  return { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace, name }, spec };
}
