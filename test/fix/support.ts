import { expect } from 'vitest';
import { eventually } from '../../src/testing/eventually.ts';
import { crd, deployment, serviceAccount } from '../support/manifests.ts';
import { scene } from '../support/scene.ts';

const RBAC = 'rbac.authorization.k8s.io';

/** A scene with a kind of its own, so that each test decides who serves the kind's finalizer. */
export async function stage(plane, name = 'unused') {
  const base = await scene(plane);
  const group = `${name}.test`;
  const finalizer = `${group}/cleanup`;
  const account = { namespace: 'default', name: `${name}-operator` };
  const target = ({ kind, metadata }) => [
    `${kind === 'Widget' ? `widgets.${group}` : kind}/${metadata.name}`,
    ...(metadata.namespace ? ['-n', metadata.namespace] : []),
  ];
  const json = async (args, options) => {
    const result = await base.run([...args, '-o', 'json'], options);
    return { ...result, report: result.stdout ? result.json() : undefined };
  };
  return {
    ...base,
    finalizer,
    target,
    json,
    fix: (object, ...flags) => json(['fix', ...target(object), '--yes', ...flags]),
    widget: (name, metadata = {}, rest = {}) => ({
      apiVersion: `${group}/v1`,
      kind: 'Widget',
      metadata: base.meta(name, { finalizers: [finalizer], ...metadata }),
      ...rest,
    }),

    /** Runs the first `unmoor fix` command that `why` prints for this cause, as printed. */
    async fixAsAdvised(object, cause) {
      const command = await eventually(async () => {
        const { report, stdout } = await json(['why', ...target(object)]);
        const remedies = report.findings.filter((it) => it.cause === cause).flatMap((it) => it.remedies);
        const remedy = remedies.find((it) => it.command?.startsWith('unmoor fix'));
        expect(remedy, stdout).toBeDefined();
        return remedy.command;
      });
      return { command, ...(await json([...command.split(' ').slice(1), '--yes'])) };
    },

    /** The rights of a controller. With nothing else, they are the trace of one that was removed. */
    grant: () => [
      {
        apiVersion: `${RBAC}/v1`,
        kind: 'ClusterRole',
        metadata: { name: group },
        rules: [{ apiGroups: [group], resources: ['widgets'], verbs: ['*'] }],
      },
      {
        apiVersion: `${RBAC}/v1`,
        kind: 'ClusterRoleBinding',
        metadata: { name: group },
        roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: group },
        subjects: [{ kind: 'ServiceAccount', ...account }],
      },
    ],
    operator: (spec = {}, metadata = {}) => [
      serviceAccount(account),
      deployment(
        { ...account, ...metadata },
        { serviceAccountName: account.name, env: [{ name: 'GROUP', value: group }], ...spec },
      ),
    ],
  };
}

export function widgetKinds(...names) {
  return names.map((name) => crd(`${name}.test`, 'Widget'));
}

/** The exit code, and the actions that were carried out, nudges and saves aside. */
export function outcomeOf({ code, report, stderr }) {
  const done = report?.steps.filter(
    ({ status, action }) => status === 'done' && !['annotate', 'save'].includes(action),
  );
  return [code, ...(done?.map(({ action }) => action) ?? [stderr])];
}
