import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { KubeClient, Name } from '../kube/api.ts';
import { connect } from '../kube/connect.ts';
import { DAY, SECOND } from '../model/duration.ts';
import { messageOf } from '../model/errors.ts';
import { stringAt } from '../model/fields.ts';
import { issueClientCertificate, type KeyPair } from '../pki/certificates.ts';
import {
  type Component,
  logFileOf,
  pickPort,
  prepareSite,
  type Site,
  startApiServer,
  startControllers,
  startEtcd,
} from './components.ts';
import { eventually } from './eventually.ts';
import { type Access, writeKubeconfig } from './kubeconfig.ts';
import { ensureDefaultAccount, type Objects, objectsThrough } from './objects.ts';
import { startPodNetwork } from './pod-network.ts';
import { type CommandResult, createScratch, type Daemon, runCommand } from './process.ts';
import { findProgram } from './programs/find.ts';

export interface ControlPlaneOptions {
  /** False leaves it stopped: nothing is collected, and no namespace finishes deleting. Default: true. */
  controllerManager?: boolean;
  /** Added after the usual flags, so they win. */
  flags?: { etcd?: string[]; apiServer?: string[]; controllerManager?: string[] };
}

/** An existing ServiceAccount, or a user who has no rights until a binding gives some. */
export type Subject = Required<Name> | { user: string; groups?: string[] };

export interface ControlPlane extends Objects {
  /** The path of an administrator's kubeconfig. */
  readonly kubeconfig: string;
  readonly server: string;
  /** An administrator's client. */
  readonly client: KubeClient;
  /** The administrator's bearer token. */
  readonly token: string;
  /** Signed the server's certificate, and is trusted for client certificates. */
  readonly authority: KeyPair;
  /** A temporary folder that lasts as long as the control plane. */
  readonly directory: string;

  /** Runs the real kubectl, as the administrator unless `kubeconfig` says otherwise. */
  kubectl(args: readonly string[], options?: { input?: string; kubeconfig?: string }): Promise<CommandResult>;
  /** The path of a kubeconfig that acts as `subject`. */
  kubeconfigFor(subject: Subject): Promise<string>;
  /** Returns once the garbage collector is at work. It knows the CRDs that exist now; later ones take it up to 30 s. */
  startControllerManager(): Promise<void>;
  stopControllerManager(): Promise<void>;
  /** Kills the API server, and starts it again on the same port and data. */
  restartApiServer(): Promise<void>;
  /** What a program has written since it last started. */
  logOf(component: Component): string;
  stop(): Promise<void>;
}

type Undo = () => Promise<void>;

/** Starts a real etcd, API server and controller manager on loopback. None of them can outlive this process. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const undo: Undo[] = [];
  const stop = async (): Promise<void> => {
    for (const step of undo.splice(0).reverse()) await step();
  };
  try {
    const plane = { ...(await assemble(options, undo)), stop };
    if (options.controllerManager ?? true) await plane.startControllerManager();
    return plane;
  } catch (error) {
    await stop();
    throw error;
  }
}

async function assemble({ flags = {} }: ControlPlaneOptions, undo: Undo[]): Promise<Omit<ControlPlane, 'stop'>> {
  const scratch = createScratch();
  undo.push(scratch.remove);
  const site = await prepareSite(scratch.path);
  const { directory, authority, adminToken: token } = site;
  undo.push(await startPodNetwork(directory));
  undo.push((await startEtcd(site, flags.etcd)).kill);
  let { apiServer, port } = await startOnFreePort(site, flags.apiServer);
  undo.push(() => apiServer.kill());

  const server = `https://127.0.0.1:${port}`;
  const kubeconfigWith = (credentials: Access['credentials'], namespace?: string): Promise<string> =>
    writeKubeconfig(directory, { server, ca: authority.cert, credentials, namespace });
  const kubeconfig = await kubeconfigWith({ token });
  const client = await connect({ kubeconfig, env: {}, userAgent: 'unmoor-testing' });
  undo.push(() => client.close());
  await eventually(() => ensureDefaultAccount(client, 'default'), { what: 'the default namespace' });

  let manager: Promise<Daemon> | undefined;
  const stopControllerManager = async (): Promise<void> => {
    const stopping = manager;
    manager = undefined;
    // A failed start has killed the program already, and was reported to whoever asked for it.
    await (await stopping?.catch(() => undefined))?.kill();
  };
  undo.push(stopControllerManager);

  return {
    ...objectsThrough(client),
    kubeconfig,
    server,
    client,
    token,
    authority,
    directory,
    stopControllerManager,
    async startControllerManager(): Promise<void> {
      manager ??= startControllers(site, kubeconfig, flags.controllerManager);
      await manager;
    },
    async restartApiServer(): Promise<void> {
      await apiServer.kill();
      apiServer = await startApiServer(site, port, flags.apiServer);
    },
    async kubectl(args, options = {}): Promise<CommandResult> {
      const env = {
        KUBECONFIG: options.kubeconfig ?? kubeconfig,
        KUBECACHEDIR: join(directory, 'cache'),
        KUBERC: 'off',
      };
      return runCommand([await findProgram('kubectl'), ...args], { input: options.input, env });
    },
    async kubeconfigFor(subject): Promise<string> {
      const namespace = 'user' in subject ? undefined : subject.namespace;
      return kubeconfigWith(await credentialsFor({ client, authority }, subject), namespace);
    },
    logOf: (component) => readFileSync(logFileOf(site, component), 'utf8'),
  };
}

/** Another process can take a port between our finding it free and the server's listening on it. */
async function startOnFreePort(site: Site, flags?: string[]): Promise<{ apiServer: Daemon; port: number }> {
  for (let attempt = 1; ; attempt++) {
    const port = await pickPort();
    try {
      return { apiServer: await startApiServer(site, port, flags), port };
    } catch (error) {
      if (attempt === 5 || !messageOf(error).includes('address already in use')) throw error;
    }
  }
}

export async function credentialsFor(
  { client, authority }: Pick<ControlPlane, 'client' | 'authority'>,
  subject: Subject,
): Promise<Access['credentials']> {
  return 'user' in subject
    ? issueClientCertificate(authority, subject)
    : { token: await requestToken(client, subject) };
}

/** With `boundObjectRef`, the token stops working when that object is gone. */
export async function requestToken(
  client: KubeClient,
  { namespace, name }: Name,
  boundObjectRef?: Record<string, string>,
): Promise<string> {
  const reply = await client.request({
    method: 'POST',
    path: `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`,
    body: {
      apiVersion: 'authentication.k8s.io/v1',
      kind: 'TokenRequest',
      spec: { expirationSeconds: DAY / SECOND, boundObjectRef },
    },
  });
  return stringAt(reply, 'status.token') ?? '';
}
