import { setMaxListeners } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { InformerEvent } from '../../controller/informer.ts';
import type { Name } from '../../kube/api.ts';
import { builtin } from '../../model/builtins.ts';
import { SECOND } from '../../model/duration.ts';
import { UsageError } from '../../model/errors.ts';
import { recordsAt, stringAt, valueAt } from '../../model/fields.ts';
import { isTerminating, type KubeObject, type Manifest } from '../../model/object.ts';
import type { ControlPlane } from '../control-plane.ts';
import { eventually } from '../eventually.ts';
import { serveOnLoopback } from '../loopback.ts';
import { startInformer } from '../start-informer.ts';
import { appendLog, renderLog } from './logs.ts';
import { insist, type PodHost, PodWorker } from './pod.ts';
import type { Program } from './program.ts';
import { nodeReadiness } from './status.ts';

export interface NodeOptions {
  /** Default: `stand-in`. */
  name?: string;
  /** What runs in a container, by image, looked up when its Pod starts. Any other container is just ready. */
  controllers?: Record<string, Program>;
  /** False takes only the Pods that name this node in `nodeName`. Default: all that their `nodeSelector` allows. */
  schedule?: boolean;
  /** Milliseconds of the first CrashLoopBackOff, which then doubles. Default: a kubelet's 10 s. */
  restartDelay?: number;
}

export interface StandInNode {
  readonly name: string;
  /** Adds to the log of a Pod, once it is on this node. Default container: the first that runs something. */
  log(pod: Name, text: string, container?: string): Promise<void>;
  /** Ends a Pod: `Succeeded` with exit code 0, which is the default, else `Failed`. */
  finish(pod: Name, exitCode?: number): Promise<void>;
  /** An unreachable node is `Ready=Unknown`, runs nothing, serves no logs and confirms no deletion. */
  setReachable(reachable: boolean): Promise<void>;
  /** Stops every controller. The Node and its Pods stay as they are. */
  stop(): Promise<void>;
}

/** Plays scheduler and kubelet: binds Pods, marks them ready, runs test controllers, serves logs, confirms deletions. */
export async function startNode(plane: ControlPlane, options: NodeOptions = {}): Promise<StandInNode> {
  const node = new Kubelet(plane, options);
  const server = await serveOnLoopback((request, response) => node.serveLogs(request, response));
  const stop = async (): Promise<void> => {
    await node.leave();
    await server.stop();
  };
  try {
    await node.register(server.port);
  } catch (error) {
    await stop();
    throw error;
  }
  return {
    name: node.name,
    async log(pod, text, container): Promise<void> {
      const logs = (await node.awaitPod(pod)).logsOf(container);
      if (!logs) throw new UsageError(`Pod ${pod.name} has no container ${container}`);
      appendLog(logs.current, text);
    },
    finish: async (pod, exitCode = 0) => (await node.awaitPod(pod)).finish(exitCode),
    setReachable: (reachable) => node.setReachable(reachable),
    stop,
  };
}

class Kubelet {
  readonly name: string;
  readonly #plane: ControlPlane;
  readonly #options: NodeOptions;
  readonly #labels: Record<string, string>;
  readonly #workers = new Map<string, PodWorker>();
  #uid = '';
  /** Present while the node is reachable. */
  #connection: AbortController | undefined;

  constructor(plane: ControlPlane, options: NodeOptions) {
    this.name = options.name ?? 'stand-in';
    this.#plane = plane;
    this.#options = options;
    this.#labels = { 'kubernetes.io/hostname': this.name, 'kubernetes.io/os': 'linux' };
  }

  async register(port: number): Promise<void> {
    const manifest: Manifest = {
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name: this.name, labels: this.#labels },
      status: {
        addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
        daemonEndpoints: { kubeletEndpoint: { Port: port } },
      },
    };
    const { client } = this.#plane;
    // A node that was stopped can start again, on another port.
    const node = (await client.get(builtin.node, { name: this.name })) ?? (await client.create(builtin.node, manifest));
    this.#uid = node.metadata.uid;
    await this.#patch({ status: manifest.status }, 'status');
    await this.setReachable(true);
  }

  async setReachable(reachable: boolean): Promise<void> {
    if (reachable === Boolean(this.#connection)) return;
    const left = await this.leave();
    const { spec, status } = nodeReadiness(reachable, new Date().toISOString());
    await this.#patch({ spec });
    await this.#patch({ status }, 'status');
    await (reachable ? this.#join() : Promise.all(left.map((worker) => worker.markUnreachable())));
  }

  async leave(): Promise<PodWorker[]> {
    this.#connection?.abort();
    this.#connection = undefined;
    const workers = [...this.#workers.values()];
    this.#workers.clear();
    await Promise.all(workers.map((worker) => worker.halt()));
    return workers;
  }

  awaitPod(pod: Name): Promise<PodWorker> {
    return eventually(() => this.#workerOf(pod) ?? false, { what: `Pod ${pod.name} to be on node ${this.name}` });
  }

  serveLogs(request: IncomingMessage, response: ServerResponse): void {
    const { pathname, searchParams } = new URL(request.url ?? '', 'https://127.0.0.1');
    const [, route, namespace, name = '', container] = pathname.split('/');
    const worker = route === 'containerLogs' ? this.#workerOf({ namespace, name }) : undefined;
    const logs = worker && (worker.logsOf(container) ?? { current: [] });
    const lines = searchParams.get('previous') === 'true' ? logs?.previous : logs?.current;
    if (!this.#connection) response.destroy();
    else if (lines) response.end(renderLog(lines, searchParams));
    else if (logs)
      response.writeHead(400).end(`previous terminated container "${container}" in pod "${name}" not found`);
    else response.writeHead(404).end(`pod "${name}" does not exist`);
  }

  async #join(): Promise<void> {
    this.#connection = new AbortController();
    const { signal } = this.#connection;
    setMaxListeners(0, signal);
    const { controllers: programs = {}, restartDelay = 10 * SECOND } = this.#options;
    const host = { plane: this.#plane, programs, restartDelay, signal };
    await startInformer(this.#plane.client, builtin.pod, signal, (event) => signal.aborted || this.#sync(event, host));
  }

  #sync({ type, object: pod }: InformerEvent, host: PodHost): void {
    const { uid } = pod.metadata;
    const nodeName = stringAt(pod, 'spec.nodeName');
    if (type === 'delete') {
      void this.#workers.get(uid)?.halt();
      this.#workers.delete(uid);
    } else if (nodeName === this.name) {
      const known = this.#workers.get(uid);
      const worker = known ?? new PodWorker(pod, host);
      this.#workers.set(uid, worker);
      worker.pod = pod;
      if (isTerminating(pod)) void worker.terminate();
      else if (!known) worker.start();
    } else if (!nodeName && this.#takes(pod)) {
      void insist(() => this.#bind(pod), host.signal);
    }
  }

  #takes(pod: KubeObject): boolean {
    const selector = Object.entries(valueAt(pod, 'spec.nodeSelector') ?? {});
    const isWaiting = !isTerminating(pod) && recordsAt(pod, 'spec.schedulingGates').length === 0;
    return (
      (this.#options.schedule ?? true) && isWaiting && selector.every(([key, value]) => this.#labels[key] === value)
    );
  }

  #bind({ metadata: { namespace, name, uid } }: KubeObject): Promise<unknown> {
    return this.#plane.client.request({
      method: 'POST',
      path: `/api/v1/namespaces/${namespace}/pods/${name}/binding`,
      body: { apiVersion: 'v1', kind: 'Binding', metadata: { name, uid }, target: { kind: 'Node', name: this.name } },
    });
  }

  #workerOf({ namespace = 'default', name }: Name): PodWorker | undefined {
    return [...this.#workers.values()].find(
      ({ pod: { metadata } }) => metadata.namespace === namespace && metadata.name === name,
    );
  }

  #patch(body: Record<string, unknown>, subresource?: string): Promise<unknown> {
    const target = { name: this.name, uid: this.#uid };
    return this.#plane.client.patch(builtin.node, target, { type: 'merge', body }, { subresource });
  }
}
