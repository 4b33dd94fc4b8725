import { SECOND } from '../src/model/duration.ts';
import type { Report } from '../src/model/report.ts';
import type { ControlPlane } from '../src/testing/control-plane.ts';
import { type ProxyHooks, startProxy } from '../src/testing/proxy/proxy.ts';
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
      const rounds: { trips: number; added: number }[] = [];
      while (rounds.length < runs) {
        const near = await timeWhy(stage.plane, target, () => 'pass');
        const far = await timeWhy(stage.plane, target, () => ({ delay }));
        rounds.push({ trips: await countTrips(stage.plane, target, delay), added: (far - near) * SECOND });
      }
      figures.push(
        { name: incident.name, value: median(rounds.map(({ trips }) => trips)), unit: '', atMost: 6 },
        { name: '  time that the delay adds', value: median(rounds.map(({ added }) => added)), unit: ' ms' },
      );
    }
    printFigures(`why: round trips in a row, with ${delay} ms added to each`, figures);
  } finally {
    await stage.stop();
  }
}

/** Answers are held until no request has come for `delay`, so that the time to send many does not count as a trip. */
async function countTrips(plane: ControlPlane, target: string[], delay: number): Promise<number> {
  const held: (() => void)[] = [];
  let trips = 0;
  let timer: NodeJS.Timeout | undefined;
  const answer = (): void => {
    trips++;
    for (const release of held.splice(0)) release();
  };
  await timeWhy(plane, target, () => {
    clearTimeout(timer);
    timer = setTimeout(answer, delay);
    return new Promise<void>((resolve) => held.push(resolve));
  });
  return trips;
}

async function timeWhy(plane: ControlPlane, target: string[], onRequest: ProxyHooks['onRequest']): Promise<number> {
  const proxy = await startProxy(plane, { onRequest });
  try {
    const options = { env: { KUBECONFIG: proxy.kubeconfig, XDG_STATE_HOME: plane.directory }, exitCodes: [1] };
    const { stdout, seconds } = await timeCommand([...UNMOOR, 'why', ...target, '-o', 'json'], options);
    const { gaps }: Report = JSON.parse(stdout);
    if (gaps.length > 0) throw new Error(`expected no gaps:\n${stdout}`);
    return seconds;
  } finally {
    await proxy.stop();
  }
}
