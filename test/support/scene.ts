import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { Executor } from '../../src/execute/executor.ts';
import { Pacer } from '../../src/execute/pacer.ts';
import { openJournal } from '../../src/journal/journal.ts';
import { inParallel } from '../../src/kube/parallel.ts';
import { builtin } from '../../src/model/builtins.ts';
import { startProxy } from '../../src/testing/proxy/proxy.ts';
import { unmoor } from './cli.ts';
import { namespace, secret } from './manifests.ts';

let scenes = 0;

export function deadOwner(name) {
  return { apiVersion: 'v1', kind: 'ConfigMap', name, uid: crypto.randomUUID() };
}

/** A namespace and a journal of a test's own. */
export async function scene(plane) {
  const ns = `scene-${++scenes}`;
  await plane.create(namespace(ns));
  const env = { KUBECONFIG: plane.kubeconfig, XDG_STATE_HOME: mkdtempSync(join(plane.directory, 'state-')) };
  const journal = openJournal(env);
  const createAll = async (manifests) => {
    const created = [];
    await inParallel([...manifests.entries()], 16, async ([index, manifest]) => {
      [created[index]] = await plane.create(manifest);
    });
    return created;
  };
  const run = (args, options = {}) => unmoor(args, { ...options, env: { ...env, ...options.env } });
  return {
    ns,
    env,
    journal,
    createAll,
    meta: (name, metadata = {}) => ({ namespace: ns, name, ...metadata }),
    run,
    sweep: (args = [], options = {}) => run(['sweep', '-n', ns, '--yes', '-o', 'json', ...args], options),

    /** Gives `work` an environment that reaches the cluster through a proxy with these hooks. */
    async proxied(hooks, work) {
      const proxy = await startProxy(plane, hooks);
      return work({ ...env, KUBECONFIG: proxy.kubeconfig }, proxy).finally(proxy.stop);
    },

    step: async (action, object, rest = {}) => ({ action, resource: await plane.resourceOf(object), object, ...rest }),

    async execute(waves, { run = {}, qps, ...options } = {}) {
      const defaults = {
        client: plane.client,
        journal,
        command: 'test',
        timeout: 60_000,
        pacer: new Pacer({ concurrency: 8, qps }),
      };
      const executor = await Executor.start({ ...defaults, ...options });
      const execution = await executor.run({ waves }, run);
      await executor.close();
      const outcomes = execution.results.map(({ outcome }) => outcome.why ?? outcome.status);
      return { ...execution, outcomes, executor };
    },

    orphans: (count, metadata = {}) =>
      createAll(
        Array.from({ length: count }, (_, index) =>
          secret({
            namespace: ns,
            name: `orphan-${index}`,
            ownerReferences: [deadOwner(`owner-${index}`)],
            ...metadata,
          }),
        ),
      ),

    async names(resource = builtin.secret) {
      const { items } = await plane.client.list(resource, { namespace: ns, metadataOnly: true });
      return items.map(({ metadata }) => metadata.name);
    },

    /** What every run so far says that it removed. */
    async journalled() {
      const { runs } = await journal.list();
      const contents = await Promise.all(runs.map(({ run }) => journal.read(run)));
      return contents.flatMap(({ objects }) =>
        objects.filter(({ intent }) => intent !== 'change').map(({ object }) => object),
      );
    },
  };
}
