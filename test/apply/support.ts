import { mkdtemp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { dump } from 'js-yaml';
import { startControlPlane } from '../../src/testing/control-plane.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startWebhook } from '../../src/testing/webhook.ts';
import { unmoor } from '../support/cli.ts';
import { configMap, crd, namespace, webhookConfiguration } from '../support/manifests.ts';

export const widget = (metadata, spec = {}) => ({ apiVersion: 'apply.test/v1', kind: 'Widget', metadata, spec });
export const deny = (message, code = 422) => ({
  allowed: false,
  message,
  code,
  reason: code === 422 ? 'Invalid' : undefined,
});
export const yaml = (manifests) => manifests.map((each) => `---\n${dump(each, { noRefs: true })}`).join('');
export const managersOf = (object) => object.metadata.managedFields.map(({ manager }) => manager).sort();

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

/** A control plane with the Widget kind, and an HTTPS webhook whose rule each test sets for its own namespace. */
export async function startCluster() {
  const plane = await startControlPlane({ controllerManager: false });
  const rules = new Map();
  const webhook = await startWebhook(
    async (request) => (await rules.get(request.namespace)?.(request)) ?? { allowed: true },
  );
  await plane.create(
    crd('apply.test', 'Widget'),
    webhookConfiguration('rules.apply.test', {
      clientConfig: webhook.clientConfig,
      timeoutSeconds: 30,
      rules: [
        {
          apiGroups: ['', 'apps', 'apply.test'],
          apiVersions: ['v1'],
          resources: ['configmaps', 'secrets', 'serviceaccounts', 'deployments', 'widgets'],
          operations: ['CREATE', 'UPDATE', 'DELETE'],
        },
      ],
    }),
  );

  let count = 0;
  async function sandbox() {
    const name = `apply-${++count}`;
    await plane.create(namespace(name));
    const state = await mkdtemp(join(plane.directory, 'state-'));
    const env = { KUBECONFIG: plane.kubeconfig, XDG_STATE_HOME: state };
    const run = (manifests, flags, options = {}) =>
      unmoor(['apply', '-f', '-', ...flags], { env, stdin: yaml(manifests), ...options });
    return {
      name,
      env,
      meta: (objectName, extra = {}) => ({ namespace: name, name: objectName, ...extra }),
      admit: (rule) => rules.set(name, rule),
      text: (manifests, ...flags) => run(manifests, flags),
      async apply(manifests, ...flags) {
        const result = await run(manifests, [...flags, '-o', 'json']);
        return { ...result, ...(result.stdout ? result.json() : {}) };
      },
      async file(manifests) {
        const path = join(await mkdtemp(join(state, 'set-')), 'set.yaml');
        await writeFile(path, yaml(manifests));
        return path;
      },
    };
  }

  const canary = await sandbox();
  canary.admit(() => deny('ready'));
  await eventually(async () => (await canary.apply([configMap(canary.meta('canary'))], '--dry-run')).code === 1);

  return {
    plane,
    sandbox,
    applyAs: async (fieldManager, manifest) =>
      plane.client.apply(await plane.resourceOf(manifest), manifest, { fieldManager, force: true }),
    patch: async (object, body) =>
      plane.client.patch(
        await plane.resourceOf(object),
        { ...(await plane.get(object)).metadata, resourceVersion: undefined },
        { type: 'merge', body },
      ),
    async stop() {
      await plane.stop();
      await webhook.stop();
    },
  };
}

/** `status kind/name` for each step, in order. */
export function outline({ steps }) {
  return steps.map(({ status, action, object }) => `${status} ${action} ${object.kind}/${object.name}`);
}

export function causesOf({ findings }) {
  return findings.map(({ cause, object }) => `${cause} ${object.name}`).sort();
}
