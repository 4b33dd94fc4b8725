// Writes dist/bin/unmoor: the Node that runs this script, with the command line inside it.
import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { inject } from 'postject';

const FUSE = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';
const BINARY = join('dist/bin', process.platform === 'win32' ? 'unmoor.exe' : 'unmoor');
const run = (program, ...args) => execFileSync(program, args, { stdio: ['ignore', 2, 2] });

if (Object.entries(process.config.variables).some(([name, isSet]) => name.startsWith('node_shared') && isSet)) {
  console.error(`${process.execPath} needs shared libraries that users will not have. Use a Node from nodejs.org.`);
  process.exit(1);
}

const scratch = mkdtempSync(join(tmpdir(), 'unmoor-binary-'));
const [main, config, output] = ['unmoor.cjs', 'sea.json', 'unmoor.blob'].map((name) => join(scratch, name));
try {
  await build({
    entryPoints: ['src/cli/main.ts'],
    outfile: main,
    bundle: true,
    minifyWhitespace: true,
    format: 'cjs',
    platform: 'node',
    target: 'node20.19',
    // The code cache, which spares each start the parsing of all commands, does not go with import().
    supported: { 'dynamic-import': false },
    logLevel: 'warning',
  });
  writeFileSync(config, JSON.stringify({ main, output, useCodeCache: true, disableExperimentalSEAWarning: true }));
  run(process.execPath, '--experimental-sea-config', config);

  mkdirSync('dist/bin', { recursive: true });
  rmSync(BINARY, { force: true });
  copyFileSync(process.execPath, BINARY);
  chmodSync(BINARY, 0o755);
  if (process.platform === 'darwin') run('codesign', '--remove-signature', BINARY);
  await inject(BINARY, 'NODE_SEA_BLOB', readFileSync(output), { sentinelFuse: FUSE, machoSegmentName: 'NODE_SEA' });
  if (process.platform === 'darwin') run('codesign', '--sign', '-', BINARY);
  console.log(BINARY);
} finally {
  rmSync(scratch, { recursive: true });
}
