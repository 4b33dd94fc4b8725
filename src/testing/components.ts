// How each program of the control plane is started, and how to tell that it is ready.
import { generateKeyPairSync, randomInt, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { get } from 'node:https';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createAuthority, issueServerCertificate, type KeyPair } from '../pki/certificates.ts';
import { EGRESS_FILE } from './pod-network.ts';
import { type Daemon, startDaemon } from './process.ts';
import { findProgram } from './programs/find.ts';

export type Component = 'etcd' | 'kube-apiserver' | 'kube-controller-manager';

/** The folder in which the programs run, and the secrets written there. */
export interface Site {
  directory: string;
  authority: KeyPair;
  adminToken: string;
}

// Sockets in the site's folder: no port to race for, and no other user can reach the data. etcd demands `host:port`.
const ETCD_SOCKET = 'etcd:1';
const ETCD_PEER_SOCKET = 'etcd:2';

/** Those that take part in the life of an object. Node lifecycle is left out: it would need heartbeats. */
export const CONTROLLERS = [
  'garbagecollector',
  'namespace',
  'serviceaccount',
  'serviceaccount-token',
  'root-ca-cert-publisher',
  'clusterrole-aggregation',
  'resourcequota',
  'deployment',
  'replicaset',
  'statefulset',
  'daemonset',
  'job',
  'cronjob',
  'ttl-after-finished',
  'podgc',
  'endpoint',
  'endpointslice',
  'persistentvolume-binder',
  'pvc-protection',
  'pv-protection',
];

export async function prepareSite(directory: string): Promise<Site> {
  const authority = await createAuthority('unmoor test authority');
  const serving = await issueServerCertificate(authority, { hosts: ['127.0.0.1', 'localhost'] });
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const adminToken = randomUUID();
  const files = {
    'ca.crt': authority.cert,
    'server.crt': serving.cert,
    'server.key': serving.key,
    'service-accounts.key': privateKey.export({ type: 'sec1', format: 'pem' }),
    'tokens.csv': `${adminToken},admin,admin,system:masters\n`,
  };
  await Promise.all(Object.entries(files).map(([name, content]) => writeFile(join(directory, name), content)));
  return { directory, authority, adminToken };
}

export async function startEtcd(site: Site, flags: readonly string[] = []): Promise<Daemon> {
  const etcd = await launch(site, 'etcd', [
    '--data-dir=etcd-data',
    `--listen-client-urls=unix://${ETCD_SOCKET}`,
    `--advertise-client-urls=unix://${ETCD_SOCKET}`,
    `--listen-peer-urls=unix://${ETCD_PEER_SOCKET}`,
    `--initial-advertise-peer-urls=unix://${ETCD_PEER_SOCKET}`,
    `--initial-cluster=default=unix://${ETCD_PEER_SOCKET}`,
    '--unsafe-no-fsync',
    ...flags,
  ]);
  await etcd.ready(() => existsSync(join(site.directory, ETCD_SOCKET)));
  return etcd;
}

export async function startApiServer(site: Site, port: number, flags: readonly string[] = []): Promise<Daemon> {
  const apiServer = await launch(site, 'kube-apiserver', [
    `--etcd-servers=unix://${ETCD_SOCKET}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    `--secure-port=${port}`,
    '--tls-cert-file=server.crt',
    '--tls-private-key-file=server.key',
    '--client-ca-file=ca.crt',
    '--token-auth-file=tokens.csv',
    '--authorization-mode=RBAC',
    '--service-account-key-file=service-accounts.key',
    '--service-account-signing-key-file=service-accounts.key',
    '--service-account-issuer=https://kubernetes.default.svc',
    '--service-cluster-ip-range=10.96.0.0/16',
    '--endpoint-reconciler-type=none',
    // A Service's cluster IP leads nowhere, so the server must dial an endpoint.
    '--enable-aggregator-routing=true',
    `--egress-selector-config-file=${EGRESS_FILE}`,
    // Streaming lists need a newer etcd than conda-forge has, and would fail every watch without a resourceVersion.
    '--feature-gates=WatchList=false',
    '--kubelet-preferred-address-types=InternalIP',
    '--allow-privileged=true',
    '--profiling=false',
    ...flags,
  ]);
  await apiServer.ready(() => answersReady(site, port));
  return apiServer;
}

export async function startControllers(site: Site, kubeconfig: string, flags: readonly string[] = []): Promise<Daemon> {
  const manager = await launch(site, 'kube-controller-manager', [
    `--kubeconfig=${kubeconfig}`,
    // Unlike the other flags, a second list would be added to the first.
    ...(flags.some((flag) => flag.startsWith('--controllers')) ? [] : [`--controllers=${CONTROLLERS.join(',')}`]),
    '--leader-elect=false',
    '--secure-port=0',
    '--root-ca-file=ca.crt',
    '--service-account-private-key-file=service-accounts.key',
    '--use-service-account-credentials',
    ...flags,
  ]);
  // A probe object would queue behind any backlog of orphans, so the garbage collector's own word is the test.
  await manager.ready(() => /proceeding (to collect garbage|anyway)/i.test(manager.log()));
  return manager;
}

/** A free port below the range that the system hands out, so that no connection takes it during a restart. */
export async function pickPort(): Promise<number> {
  for (;;) {
    const port = randomInt(12_000, 32_000);
    const probe = createServer().listen(port, '127.0.0.1');
    try {
      await once(probe, 'listening');
      await once(probe.close(), 'close');
      return port;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    }
  }
}

export function logFileOf({ directory }: Site, component: Component): string {
  return join(directory, `${component}.log`);
}

async function launch(site: Site, component: Component, flags: string[]): Promise<Daemon> {
  return startDaemon([await findProgram(component), ...flags], {
    cwd: site.directory,
    logFile: logFileOf(site, component),
    // Collecting garbage less often trades a little memory for a cheaper start.
    env: { GOGC: process.env.GOGC ?? '200' },
  });
}

/** Only our own server passes, since it must hold a certificate from this site's authority. */
async function answersReady({ authority, adminToken }: Site, port: number): Promise<boolean> {
  const headers = { authorization: `Bearer ${adminToken}` };
  const signal = AbortSignal.timeout(10_000);
  const request = get({ host: '127.0.0.1', port, path: '/readyz', ca: authority.cert, headers, agent: false, signal });
  const [response] = await once(request, 'response');
  return response.resume().statusCode === 200;
}
