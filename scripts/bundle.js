// Bundles the command line. Commands load their engines lazily, and splitting keeps those off the start-up path.
import { chmodSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

const PROGRAMS = ['main', 'kubectl-complete'];

/** The MCP SDK takes all of zod, whose fifty translations would then be parsed by each command that reads a snapshot. */
const englishOnly = {
  name: 'english-only',
  setup: ({ onLoad }) =>
    onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: "export { default as en } from './en.js';" })),
};

rmSync('dist/cli', { recursive: true, force: true });
await build({
  entryPoints: PROGRAMS.map((name) => `src/cli/${name}.ts`),
  outdir: 'dist/cli',
  bundle: true,
  splitting: true,
  minifyWhitespace: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  logLevel: 'warning',
  plugins: [englishOnly],
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
});
for (const name of PROGRAMS) chmodSync(`dist/cli/${name}.js`, 0o755);
