import { join } from 'node:path';
import { type Fields, stringAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { type ControlPlane, requestToken } from '../control-plane.ts';
import { writeKubeconfig } from '../kubeconfig.ts';
import { runTestCommand, type TestCommand } from './command.ts';
import { environmentOf } from './environment.ts';

export interface ContainerContext {
  /** The path of a kubeconfig with a token for the Pod's ServiceAccount. The token dies with the Pod. */
  kubeconfig: string;
  /** Adds to what `kubectl logs` shows. */
  log(text: string): void;
  /** Aborts when the Pod is deleted or finished, or the node is lost. */
  signal: AbortSignal;
  pod: KubeObject;
  /** The container's `env` and `envFrom`, with references resolved. */
  env: Record<string, string>;
}

/**
 * Stands for a container's program. Throwing is a crash. Returning completes a Pod that may complete, such as a
 * Job's; any other keeps running, and `signal` stays live.
 */
export type TestController = (context: ContainerContext) => unknown;

export type Program = TestController | TestCommand;

/** By the image's full name, or else without tag and digest. */
export function programOf(container: Fields, programs: Record<string, Program>): Program | undefined {
  const image = stringAt(container, 'image') ?? '';
  const name = [image, image.replace(/(:[^:/@]+)?(@.*)?$/, '')].find((key) => Object.hasOwn(programs, key));
  return name === undefined ? undefined : programs[name];
}

/** Gives the exit code, or nothing if a function has returned and its container keeps running. */
export async function runProgram(
  plane: ControlPlane,
  { program, container }: { program: Program; container: Fields },
  context: Pick<ContainerContext, 'pod' | 'log' | 'signal'>,
): Promise<number | undefined> {
  const { client, server, directory } = plane;
  const { pod } = context;
  const { namespace, name, uid } = pod.metadata;
  const account = { namespace, name: stringAt(pod, 'spec.serviceAccountName') ?? 'default' };
  const token = await requestToken(client, account, { apiVersion: 'v1', kind: 'Pod', name, uid });
  const access = { server, ca: plane.authority.cert, credentials: { token }, namespace };
  const kubeconfig = await writeKubeconfig(directory, access);
  const started = { ...context, kubeconfig, env: await environmentOf({ client, pod }, container) };
  if (context.signal.aborted) return undefined;
  if (typeof program !== 'function') {
    // A part of the UID will do, and leaves room in the short path that a socket may have.
    const podFolder = join(directory, uid.slice(0, 8));
    return runTestCommand(program, { ...started, client, server, token, container, podFolder });
  }
  await program(started);
  return stringAt(pod, 'spec.restartPolicy') === 'Always' ? undefined : 0;
}
