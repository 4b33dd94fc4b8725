import { join } from 'node:path';
import { expect } from 'vitest';
import { builtin } from '../../src/model/builtins.ts';
import { eventually } from '../../src/testing/eventually.ts';
import { unmoor } from './cli.ts';
import { binding, deployment, namespace, role, serviceAccount } from './manifests.ts';

/** Runs the commands that diagnose, against one control plane. */
export function commandsOn(plane) {
  let snapshots = 0;
  const run = (args, kubeconfig = plane.kubeconfig) =>
    unmoor(args, { env: { KUBECONFIG: kubeconfig, XDG_STATE_HOME: plane.directory } });
  const report = async (args, kubeconfig?) => {
    const result = await run([...args, '-o', 'json'], kubeconfig);
    expect(result.stderr).not.toContain('error:');
    return { ...result.json(), code: result.code };
  };
  return {
    run,
    report,

    /** Asks until the causes are these, since Kubernetes' controllers need a moment to reach the staged state. */
    expectCauses: (args, causes, kubeconfig?) =>
      eventually(
        async () => {
          const answer = await report(args, kubeconfig);
          const summaries = answer.findings.map(({ summary }) => summary).join('; ');
          expect(
            answer.findings.map(({ cause }) => cause),
            summaries,
          ).toEqual(causes);
          return answer;
        },
        { timeout: 40_000 },
      ),

    /** The same question, put to a snapshot taken now. */
    async replay(args) {
      const file = join(plane.directory, `snapshot-${snapshots++}.json`);
      await run(['snapshot', file]);
      return report([...args, '--from', file]);
    },

    async setStatus(object, status) {
      const target = { ...object.metadata, resourceVersion: undefined };
      await plane.client.patch(
        await plane.resourceOf(object),
        target,
        { type: 'merge', body: { status } },
        { subresource: 'status' },
      );
    },

    /** An operator as people install one: a namespace, an account, a ClusterRole on its kind, and a Deployment. */
    async installOperator(name, definition, spec = {}) {
      const home = { namespace: `${name}-ns`, name };
      const rights = role({ name: `${name}-rights` }, [
        { apiGroups: [definition.spec.group], resources: [definition.spec.names.plural], verbs: ['*'] },
      ]);
      const [ns, account, , bound, workload] = await plane.create(
        namespace(home.namespace),
        serviceAccount(home),
        rights,
        binding({ name }, rights, { kind: 'ServiceAccount', ...home }),
        deployment(home, { serviceAccountName: name, ...spec }),
      );
      const podOf = async () => (await plane.client.list(builtin.pod, { namespace: home.namespace })).items[0] ?? false;
      const pod = spec.replicas === 0 ? undefined : await eventually(podOf, { timeout: 60_000 });
      return { namespace: ns, account, binding: bound, workload, pod };
    },
  };
}

/** What must survive a replay: ages move on between two runs. */
export function essence({ findings }) {
  return findings.map(({ cause, confidence, object, count, culprit, finalizer, chain }) => ({
    cause,
    confidence,
    object,
    count,
    culprit,
    finalizer,
    chain,
  }));
}
