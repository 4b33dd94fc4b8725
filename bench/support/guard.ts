import { join } from 'node:path';
import { pickPort } from '../../src/testing/components.ts';
import type { ControlPlane } from '../../src/testing/control-plane.ts';
import { type CommandResult, runCommand, startDaemon } from '../../src/testing/process.ts';
import { findProgram } from '../../src/testing/programs/find.ts';
import { timeWork, UNMOOR } from './command.ts';

/** The sum of the series whose line starts like this. */
export type Metric = (prefix: string) => Promise<number>;

export interface Guard {
  pid: number | undefined;
  /** Until it was ready. */
  seconds: number;
  metric: Metric;
  isRunning(): boolean;
  stop(): Promise<void>;
}

const CHART = join(import.meta.dirname, '../../deploy/chart');

export async function helm({ kubeconfig, directory }: ControlPlane, ...args: string[]): Promise<CommandResult> {
  const env = { KUBECONFIG: kubeconfig, HELM_CACHE_HOME: directory, HELM_CONFIG_HOME: directory };
  return runCommand([await findProgram('helm'), ...args], { env });
}

/** A guard that denies, with the chart's account, policies and webhook. `values` are as for `--set-json`. */
export async function startGuard(plane: ControlPlane, values: string[], ...flags: string[]): Promise<Guard> {
  const [metricsPort, webhookPort] = [await pickPort(), await pickPort()];
  const all = ['webhook.mode="deny"', `webhook.url="https://127.0.0.1:${webhookPort}/validate"`, ...values];
  const { code, stderr } = await helm(plane, 'install', 'guard', CHART, ...all.map((it) => `--set-json=${it}`));
  if (code !== 0) throw new Error(`cannot install the chart: ${stderr}`);
  const own = Object.entries({
    kubeconfig: await plane.kubeconfigFor({ namespace: 'default', name: 'unmoor-guard' }),
    lease: 'unmoor-guard',
    'bind-address': '127.0.0.1',
    'metrics-port': metricsPort,
    'webhook-port': webhookPort,
    'webhook-mode': 'deny',
  }).map(([name, value]) => `--${name}=${value}`);
  const logFile = join(plane.directory, 'guard.log');
  const daemon = startDaemon([...UNMOOR, 'guard', 'run', ...own, ...flags], { logFile });
  const get = (path: string): Promise<Response> => fetch(`http://127.0.0.1:${metricsPort}${path}`);
  let isRunning = true;
  return {
    pid: daemon.pid,
    seconds: await timeWork(() => daemon.ready(async () => (await get('/readyz')).ok)),
    isRunning: () => isRunning,
    async metric(prefix): Promise<number> {
      const lines = (await (await get('/metrics')).text()).split('\n').filter((line) => line.startsWith(prefix));
      return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
    },
    async stop(): Promise<void> {
      isRunning = false;
      await daemon.kill();
    },
  };
}
