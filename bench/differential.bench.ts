import { execFile } from 'node:child_process';
import { counted } from '../src/model/wording.ts';
import { runWorlds, type Trial, type Unmoor } from '../test/differential/differential.ts';
import { UNMOOR } from './support/command.ts';
import { announce, type Figure, printFigures, sizeFlags } from './support/results.ts';

/** Random worlds and writes, as in the test suite, but by the thousand. Each batch has a control plane of its own. */
export async function run(args: string[]): Promise<void> {
  const { worlds, first, batch } = sizeFlags(args, { worlds: 2000, first: 1000, batch: 50 });
  const trials: Trial[] = [];
  while (trials.length < worlds) {
    const seeds = Array.from(
      { length: Math.min(batch, worlds - trials.length) },
      (_, index) => first + trials.length + index,
    );
    announce(`worlds ${seeds[0]} to ${seeds.at(-1)}`);
    for (const trial of await runWorlds(seeds, unmoor)) {
      trials.push(trial);
      if (trial.faults.length > 0 || trial.outcome === 'failed') console.log(JSON.stringify(trial));
    }
  }
  const count = (name: string, of: (trial: Trial) => number | boolean): Figure => ({
    name,
    value: trials.reduce((sum, trial) => sum + Number(of(trial)), 0),
    unit: '',
  });
  printFigures(`${counted(worlds, 'random world')}, from seed ${first}`, [
    count('writes that finished', ({ outcome }) => outcome === 'done'),
    count('writes that were refused', ({ outcome }) => outcome === 'refused'),
    count('writes that did not finish', ({ outcome }) => outcome === 'failed'),
    count('objects that vanished', ({ vanished }) => vanished),
    count('objects that the impact named, and that stayed', ({ survived }) => survived),
    { ...count('worlds with a broken promise', ({ faults }) => faults.length > 0), atMost: 0 },
  ]);
}

const unmoor: Unmoor = (args, { env, stdin }) =>
  new Promise((resolve) => {
    const [program = '', ...main] = UNMOOR;
    const child = execFile(program, [...main, ...args], { env }, (_, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
    child.stdin?.end(stdin);
  });
