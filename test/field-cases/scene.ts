import { expect } from 'vitest';
import { builtin } from '../../src/model/builtins.ts';
import { refOf } from '../../src/model/ref.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { startWebhook } from '../../src/testing/webhook.ts';
import { clinic } from '../support/diagnosis.ts';
import { binding, deployment, namespace, role, serviceAccount, webhookConfiguration } from '../support/manifests.ts';

const PATIENCE = { timeout: 90_000 };

/** What a case is staged with. Operators here are idle Pods with rights, whose log lines the case supplies. */
export function sceneOn({ plane, node, controllers, onStop }) {
  const { report, setStatus } = clinic(plane);
  const anyVersion = ({ metadata }) => ({ ...metadata, resourceVersion: undefined });
  const until = (object, test) => eventually(async () => Boolean(test(await plane.get(object))), PATIENCE);
  return {
    report,
    setStatus,
    plane,
    node,
    controllers,
    onStop,
    until,
    create: plane.create,
    patch: async (object, body, options?) =>
      plane.client.patch(await plane.resourceOf(object), anyVersion(object), { type: 'merge', body }, options),
    remove: async (object, options?) =>
      plane.client.delete(await plane.resourceOf(object), anyVersion(object), options),

    /** Deletes a namespace, and waits until its conditions report this trouble. */
    async jam(home, type) {
      await plane.delete(home);
      await until(home, ({ status }) => status.conditions?.some((one) => one.type === type && one.status === 'True'));
    },

    /** `address` is `namespace/name`, and `resources` are `plural.group`. */
    async operator(address, resources, image = address) {
      const [home, name] = address.split('/');
      const metadata = { namespace: home, name };
      const rules = resources.map((resource) => {
        const [plural, ...group] = resource.split('.');
        return {
          apiGroups: [group.join('.')],
          resources: [plural],
          verbs: ['get', 'list', 'watch', 'update', 'patch'],
        };
      });
      const rights = role({ name }, rules);
      const [ns] = (await plane.get(namespace(home)))
        ? [await plane.get(namespace(home))]
        : await plane.create(namespace(home));
      const parts = await plane.create(
        serviceAccount(metadata),
        rights,
        binding({ name }, rights, { kind: 'ServiceAccount', ...metadata }),
        deployment(metadata, { image, serviceAccountName: name }),
      );
      await until(parts.at(-1), ({ status }) => status.readyReplicas);
      const { items } = await plane.client.list(builtin.pod, { namespace: home, labelSelector: `app=${name}` });
      return {
        namespace: ns,
        workload: refOf(parts.at(-1)),
        log: (line) => node.log(items[0].metadata, typeof line === 'string' ? line : JSON.stringify(line)),
        async uninstall() {
          await plane.delete(...parts);
          await until(items[0], (pod) => !pod);
        },
      };
    },

    /** A webhook on one namespace. `backend` is a handler, or the Service of a dead one. */
    async webhook(name, { home, rule, backend, mutating }) {
      const served = typeof backend === 'function' && (await startWebhook(backend));
      if (served) onStop(served.stop);
      const [configuration] = await plane.create(
        webhookConfiguration(name, {
          mutating,
          clientConfig: served ? served.clientConfig : { service: backend },
          rules: [{ apiVersions: ['*'], ...rule }],
          namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': home } },
        }),
      );
      return refOf(configuration);
    },

    refused: (attempt) => eventually(() => expect(attempt()).rejects.toThrow(), PATIENCE),

    /** The reports are of deletions hours old; these are seconds old, so none is given the benefit of its youth. */
    async expectFindings(args, expected) {
      const { findings } = await report([...args, '--stuck-after', '0s']);
      expect(findings, findings.map(({ cause, summary }) => `${cause}: ${summary}`).join('\n')).toMatchObject(expected);
      return findings;
    },
  };
}

/** A line of controller-runtime's JSON log. */
export function reconcilerError({ kind, metadata: { namespace, name } }, error) {
  const ts = new Date().toISOString();
  return { level: 'error', ts, msg: 'Reconciler error', controllerKind: kind, namespace, name, error };
}

export function service(metadata, spec = {}) {
  return { apiVersion: 'v1', kind: 'Service', metadata, spec: { ports: [{ port: 443 }], ...spec } };
}

export function ingress(metadata, ingressClassName?) {
  const defaultBackend = { service: { name: 'web', port: { number: 443 } } };
  return { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', metadata, spec: { ingressClassName, defaultBackend } };
}
