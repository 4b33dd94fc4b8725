import { formatDuration, SECOND } from '../model/duration.ts';
import { printable } from '../model/printable.ts';
import { formatCount } from '../model/wording.ts';
import type { Output, Terminal } from './terminal.ts';

export interface Activity {
  /** What is being done or waited for: `Reading the cluster`. */
  label: string;
  done?: number;
  /** With `done`, draws a bar. */
  total?: number;
}

export interface Progress {
  /** Cheap enough to call for every object: only the latest activity is drawn. */
  update(activity: Activity): void;
  /** Prints a line that stays, such as a warning, without tearing the bar. */
  note(line: string): void;
  /** Erases the bar. Call it before anything else is printed or asked. */
  stop(): void;
}

interface Display {
  draw(activity: Activity, elapsed: number): void;
  erase(): void;
}

/** Quick commands stay silent, and do not pay for loading the drawing library. */
const LIVE = { after: 400, every: 100 };
const PLAIN = { after: 5 * SECOND, every: 10 * SECOND };
const BAR_WIDTH = 20;

/** Shows on standard error what a long command is doing: redrawn in place on a terminal, else a line now and then. */
export function startProgress({ stderr, env }: Pick<Terminal, 'stderr' | 'env'>, label: string): Progress {
  const live = Boolean(stderr.isTTY) && env.TERM !== 'dumb';
  const pace = live ? LIVE : PLAIN;
  const started = Date.now();
  let activity: Activity = { label };
  let display: Display | undefined;
  let stopped = false;

  const tick = async (): Promise<void> => {
    display ??= live ? await liveDisplay(stderr) : plainDisplay(stderr);
    if (stopped) return;
    display.draw(activity, Date.now() - started);
    timer = setTimeout(() => void tick(), pace.every).unref();
  };
  let timer = setTimeout(() => void tick(), pace.after).unref();

  return {
    update(latest: Activity): void {
      activity = latest;
    },
    note(line: string): void {
      if (!stopped) display?.erase();
      stderr.write(`${printable(line)}\n`);
    },
    stop(): void {
      if (!stopped) display?.erase();
      stopped = true;
      clearTimeout(timer);
    },
  };
}

async function liveDisplay(stderr: Output): Promise<Display> {
  const { createLogUpdate } = await import('log-update');
  // Hiding the cursor would install signal handlers, and leave it hidden after a kill.
  const frame = createLogUpdate(stderr, { showCursor: true });
  return {
    draw: (activity, elapsed) => frame(barOf(activity) + describe(activity, elapsed)),
    erase: () => frame.clear(),
  };
}

function plainDisplay(stderr: Output): Display {
  return { draw: (activity, elapsed) => void stderr.write(`${describe(activity, elapsed)}\n`), erase: () => {} };
}

function barOf({ done, total }: Activity): string {
  if (done === undefined || !total) return '';
  const filled = Math.floor(Math.min(1, Math.max(0, done / total)) * BAR_WIDTH);
  return `${'█'.repeat(filled)}${'░'.repeat(BAR_WIDTH - filled)} `;
}

function describe({ label, done, total }: Activity, elapsed: number): string {
  const count = done === undefined ? '' : `: ${formatCount(done)}${total ? ` of ${formatCount(total)}` : ''}`;
  return `${printable(label)}${count} (${formatDuration(elapsed)})`;
}
