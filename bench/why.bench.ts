import { SECOND } from '../src/model/duration.ts';
import type { Report } from '../src/model/report.ts';
import type { ControlPlane } from '../src/testing/control-plane.ts';
import { type ProxyHooks, startProxyTo } from '../src/testing/proxy/proxy.ts';
import { openUpstream, type Upstream } from '../src/testing/proxy/upstream.ts';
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

/** Runs `why` through a proxy with this hook, and gives its seconds. */
type Why = (onRequest: ProxyHooks['onRequest']) => Promise<number>;

const QUIET = 400;
// The tests' stagings have no types, so the type checker is kept from following this.
const STAGING = '../test/incidents/staging/index.ts';

/** How many answers `why` waits for, one after another, from a server that is far away. */
export async function run(args: string[]): Promise<void> {
  const { delay, runs } = sizeFlags(args, { delay: 100, runs: 3 });
  const { INCIDENTS, startStage }: Staging = await import(STAGING);
  // Its target is gone by the time that there is anything to ask.
  const incidents = INCIDENTS.filter(({ name }) => name !== 'orphan-backlog');
  const stage = await startStage(incidents.map((incident) => [incident]));
  // Shared, so that the proxy's own connections cost nothing.
  const upstream = await openUpstream(stage.plane);
  try {
    const figures: Figure[] = [];
    for (const incident of incidents) {
      announce(`staging ${incident.name}`);
      const { target, trigger } = await stage.install(incident);
      await trigger();
      const why: Why = (onRequest) => timeWhy(upstream, stage.plane.directory, target, onRequest);
      const rounds: { trips: number; added: number }[] = [];
      while (rounds.length < runs) {
        const near = await why(() => 'pass');
        const far = await why(() => ({ delay }));
        rounds.push({ trips: await countTrips(why), added: (far - near) * SECOND });
      }
      figures.push(
        { name: incident.name, value: median(rounds.map(({ trips }) => trips)), unit: '', atMost: 6 },
        { name: '  time that the delay adds', value: median(rounds.map(({ added }) => added)), unit: ' ms' },
      );
    }
    printFigures(`why: round trips in a row, with ${delay} ms added to each`, figures);
  } finally {
    upstream.close();
    await stage.stop();
  }
}

/** Answers are held until no request has come for a while, so that the time to send many does not count as a trip. */
async function countTrips(why: Why): Promise<number> {
  const held: (() => void)[] = [];
  let trips = 0;
  let timer: NodeJS.Timeout | undefined;
  const answer = (): void => {
    trips++;
    for (const release of held.splice(0)) release();
  };
  await why(() => {
    clearTimeout(timer);
    timer = setTimeout(answer, QUIET);
    return new Promise<void>((resolve) => held.push(resolve));
  });
  return trips;
}

async function timeWhy(
  upstream: Upstream,
  directory: string,
  target: string[],
  onRequest: ProxyHooks['onRequest'],
): Promise<number> {
  const proxy = await startProxyTo(upstream, directory, { onRequest });
  try {
    const options = { env: { KUBECONFIG: proxy.kubeconfig, XDG_STATE_HOME: directory }, exitCodes: [1] };
    const { stdout, seconds } = await timeCommand([...UNMOOR, 'why', ...target, '-o', 'json'], options);
    const { gaps }: Report = JSON.parse(stdout);
    if (gaps.length > 0) throw new Error(`expected no gaps:\n${stdout}`);
    return seconds;
  } finally {
    await proxy.stop();
  }
}
