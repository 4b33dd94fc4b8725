// Runs a program of this machine in the place of a container's.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pause, untilAborted } from '../../kube/pause.ts';
import { SECOND } from '../../model/duration.ts';
import { type Fields, numberAt, stringsAt } from '../../model/fields.ts';
import { runCommand, startDaemon } from '../process.ts';
import { expand, type Variables } from './environment.ts';
import { mountVolumes, relocate, type VolumeScope } from './volumes.ts';

export interface TestCommand {
  /** Takes the place of the image's entrypoint, or of the first word of the container's `command`. */
  command: readonly string[];
  /** Added after the container's arguments, and treated like them. */
  args?: readonly string[];
  /** Added to the container's variables. Of this process's own, only `PATH` is passed on. */
  env?: Variables;
}

export interface Launch extends VolumeScope {
  container: Fields;
  server: string;
  kubeconfig: string;
  env: Variables;
  log(text: string): void;
  signal: AbortSignal;
}

/** Gives the exit code. When `signal` aborts, the program gets SIGTERM, and is killed after the Pod's grace period. */
export async function runTestCommand(program: TestCommand, launch: Launch): Promise<number> {
  const { container, pod, signal } = launch;
  const root = join(launch.podFolder, String(container.name));
  const mountPaths = await mountVolumes(launch, container, root);
  const place = (text: string): string => relocate(text, mountPaths, root);
  const args = [...stringsAt(container, 'command').slice(1), ...stringsAt(container, 'args')];
  const inCluster = await inClusterAccess(root, launch.server);
  const argv = [
    ...inCluster.wrapper,
    // It runs in its own folder, where a relative path would mean something else.
    ...program.command.map((word) => (word.includes('/') && existsSync(word) ? resolve(word) : word)),
    ...[...args, ...(program.args ?? [])].map((word) => place(expand(word, launch.env))),
  ];
  const env = {
    ...inCluster.env,
    ...{
      HOME: root,
      TMPDIR: join(root, 'tmp'),
      HOSTNAME: pod.metadata.name.slice(0, 63),
      KUBECONFIG: launch.kubeconfig,
    },
    ...Object.fromEntries(Object.entries(launch.env).map(([name, value]) => [name, place(value)])),
    PATH: process.env.PATH,
    ...program.env,
  };
  const daemon = startDaemon(argv, { cwd: root, env, inheritEnv: false, onLine: launch.log });
  await Promise.race([daemon.exited, untilAborted(signal)]);
  daemon.terminate();
  const waited = new AbortController();
  const grace = numberAt(pod, 'spec.terminationGracePeriodSeconds') ?? 30;
  await Promise.race([daemon.exited, pause(grace * SECOND, waited.signal)]);
  waited.abort();
  await daemon.kill();
  return daemon.exitCode();
}

let mayMount: Promise<boolean> | undefined;

/**
 * Client libraries look for their token at a fixed path under /var/run, and sign a Lease with the host's name. Where
 * the system allows it, the program gets both of its own. Elsewhere it has only `KUBECONFIG`.
 */
async function inClusterAccess(root: string, server: string): Promise<{ wrapper: string[]; env: Variables }> {
  const run = join(root, 'var/run');
  const script = 'hostname "$HOSTNAME" 2>/dev/null; mount --no-mtab --bind "$0" /var/run && exec "$@"';
  const wrapper = ['unshare', '--map-root-user', '--mount', '--uts', 'sh', '-c', script, run];
  if (!existsSync(run)) return { wrapper: [], env: {} };
  mayMount ??= runCommand(['/bin/sh', '-c', '"$@"', 'sh', ...wrapper, 'true']).then(({ code }) => code === 0);
  if (!(await mayMount)) return { wrapper: [], env: {} };
  const { hostname, port } = new URL(server);
  return { wrapper, env: { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port } };
}
