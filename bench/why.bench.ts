import { setTimeout as sleep } from 'node:timers/promises';
import type { Report } from '../src/model/report.ts';
import type { ControlPlane } from '../src/testing/control-plane.ts';
import { startProxy } from '../src/testing/proxy/proxy.ts';
import { timeCommand, UNMOOR } from './support/command.ts';
import { announce, type Figure, median, printFigures, sizeFlags } from './support/results.ts';

interface Staged {
  target: string[];
  trigger(): Promise<void>;
}

interface Staging {
  INCIDENTS: { name: string }[];
  startStage(
    cast: unknown,
  ): Promise<{ plane: ControlPlane; install(it: unknown): Promise<Staged>; stop(): Promise<void> }>;
}

// The tests' stagings have no types, so the type checker is kept from following this.
const STAGING = '../test/incidents/staging/index.ts';

/** How many answers `why` waits for, one after another, from a server that is far away. */
export async function run(args: string[]): Promise<void> {
  const { delay, runs } = sizeFlags(args, { delay: 100, runs: 3 });
  const { INCIDENTS, startStage }: Staging = await import(STAGING);
  // Its target is gone by the time that there is anything to ask.
  const incidents = INCIDENTS.filter(({ name }) => name !== 'orphan-backlog');
  const stage = await startStage(incidents.map((incident) => [incident]));
  try {
    const figures: Figure[] = [];
    for (const incident of incidents) {
      announce(`staging ${incident.name}`);
      const { target, trigger } = await stage.install(incident);
      await trigger();
      const trips: number[] = [];
      while (trips.length < runs) trips.push(await tripsOfWhy(stage.plane, target, delay));
      figures.push({ name: incident.name, value: median(trips), unit: '', atMost: 6 });
    }
    printFigures(`why: round trips in a row, with ${delay} ms added to each`, figures);
  } finally {
    await stage.stop();
  }
}

/** A request is one deeper than the deepest that had been answered when it arrived. */
async function tripsOfWhy(plane: ControlPlane, target: string[], delay: number): Promise<number> {
  const depths = new Map<unknown, number>();
  let deepest = 0;
  const proxy = await startProxy(plane, {
    onRequest(call) {
      depths.set(call, deepest + 1);
      if (process.env.TRACE) console.error(deepest + 1, call.method, call.path);
      return sleep(delay);
    },
    onReply(call) {
      deepest = Math.max(deepest, depths.get(call) ?? 0);
    },
  });
  try {
    const env = { KUBECONFIG: proxy.kubeconfig, XDG_STATE_HOME: plane.directory };
    const { stdout } = await timeCommand([...UNMOOR, 'why', ...target, '-o', 'json'], { env, exitCodes: [1] });
    const { gaps }: Report = JSON.parse(stdout);
    if (gaps.length > 0) throw new Error(`expected no gaps:\n${stdout}`);
    return deepest;
  } finally {
    await proxy.stop();
  }
}
