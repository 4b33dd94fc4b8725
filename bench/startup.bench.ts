import { execFileSync, spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { UNMOOR } from './support/command.ts';
import { median, printFigures, sizeFlags } from './support/results.ts';

const SNAPSHOT = fileURLToPath(new URL('../demo/dead-controller.json.gz', import.meta.url));
const BINARY = fileURLToPath(new URL('../dist/bin/unmoor', import.meta.url));
const WHY = ['why', 'ns/kubeprod', '--from', SNAPSHOT];

export async function run(args: string[]): Promise<void> {
  const { runs } = sizeFlags(args, { runs: 41 });
  execFileSync(process.execPath, ['scripts/binary.js'], { stdio: 'ignore' });
  // Taking turns spreads any disturbance over all.
  const rounds = Array.from({ length: runs }, () => ({
    bare: time([process.execPath, '-e', ''], 0),
    why: time([...UNMOOR, ...WHY], 1),
    binary: time([BINARY, ...WHY], 1),
  }));
  const bare = median(rounds.map((round) => round.bare));
  const why = median(rounds.map((round) => round.why));
  const binary = median(rounds.map((round) => round.binary));
  printFigures(`start-up, median of ${runs}`, [
    { name: 'bare Node', value: bare, unit: ' ms' },
    { name: 'why --from a small snapshot', value: why, unit: ' ms' },
    { name: '  against bare Node', value: why / bare, unit: 'x' },
    { name: 'the same with the binary', value: binary, unit: ' ms' },
    { name: '  against bare Node', value: binary / bare, unit: 'x' },
  ]);
}

function time([program = '', ...args]: string[], exitCode: number): number {
  const started = performance.now();
  // Extra certificates slow every Node process, which would flatter the ratio.
  const { status, stdout, stderr } = spawnSync(program, args, {
    env: { ...process.env, NODE_EXTRA_CA_CERTS: undefined },
  });
  const elapsed = performance.now() - started;
  // A crash also exits with 1, and must not look fast.
  if (status !== exitCode || stderr.length > 0) throw new Error(`exit code ${status}: ${stdout}${stderr}`);
  return elapsed;
}
