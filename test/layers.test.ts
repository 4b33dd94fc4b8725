import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';

const CONFIG = fileURLToPath(new URL('../.dependency-cruiser.cjs', import.meta.url));
const DEPCRUISE = fileURLToPath(new URL('../node_modules/.bin/depcruise', import.meta.url));

/** A rule, and a file of src/ with an import that breaks it. */
const BREACHES = [
  ['model-imports', 'model/a.ts', 'catalogue/leaf.ts'],
  ['catalogue-imports', 'catalogue/a.ts', 'snapshot/leaf.ts'],
  ['snapshot-imports', 'snapshot/a.ts', 'graph/leaf.ts'],
  ['secrets-imports', 'secrets/a.ts', 'graph/leaf.ts'],
  ['graph-imports', 'graph/a.ts', 'impact/leaf.ts'],
  ['impact-imports', 'impact/a.ts', 'diagnose/leaf.ts'],
  ['diagnose-imports', 'diagnose/a.ts', 'plan/leaf.ts'],
  ['plan-imports', 'plan/a.ts', 'kube/leaf.ts'],
  ['report-imports', 'report/a.ts', 'cli/leaf.ts'],
  ['input-imports', 'input/a.ts', 'kube/leaf.ts'],
  ['kube-imports', 'kube/a.ts', 'graph/leaf.ts'],
  ['read-imports', 'read/a.ts', 'plan/leaf.ts'],
  ['journal-imports', 'journal/a.ts', 'kube/leaf.ts'],
  ['execute-imports', 'execute/a.ts', 'commands/leaf.ts'],
  ['commands-imports', 'commands/a.ts', 'cli/leaf.ts'],
  ['library-imports', 'library/a.ts', 'plan/leaf.ts'],
  ['controller-imports', 'controller/a.ts', 'graph/leaf.ts'],
  ['guard-imports', 'guard/a.ts', 'cli/leaf.ts'],
  ['pki-imports', 'pki/a.ts', 'model/leaf.ts'],
  ['testing-imports', 'testing/a.ts', 'guard/leaf.ts'],
  ['cli-imports', 'cli/a.ts', 'kube/leaf.ts'],
  ['cli-imports', 'cli/b.ts', 'plan/leaf.ts'],
  ['cli-imports', 'cli/c.ts', 'execute/leaf.ts'],
  ['mcp-imports', 'mcp/a.ts', 'plan/leaf.ts'],
  ['unlisted-folder', 'utils/a.ts', 'model/leaf.ts'],
  ['core-is-pure', 'plan/b.ts', 'node:fs'],
  ['index-is-thin', 'index.ts', 'kube/leaf.ts'],
  ['only-kube-speaks-http', 'commands/b.ts', 'node:https'],
  ['no-way-around-the-gate', 'commands/c.ts', 'execute/executor.ts'],
  ['no-way-around-the-gate', 'commands/d.ts', 'execute/steps/delete.ts'],
];

test('each rule of the layer check can fail, also on an import of types alone', async () => {
  const root = await mkdtemp(join(tmpdir(), 'unmoor-layers-'));
  onTestFinished(() => rm(root, { recursive: true }));
  const write = async (file, imported) => {
    const path = imported?.startsWith('node:') ? imported : `./${relative(dirname(file), imported ?? file)}`;
    await mkdir(join(root, 'src', dirname(file)), { recursive: true });
    const text = imported ? `import type { T as U } from '${path}';\nexport type T = U[];` : 'export type T = 1;';
    await writeFile(join(root, 'src', file), text);
  };
  for (const [, file, imported] of BREACHES) {
    await write(file, imported);
    if (!imported.startsWith('node:')) await write(imported);
  }
  await write('model/egg.ts', 'model/hen.ts');
  await write('model/hen.ts', 'model/egg.ts');

  const args = [DEPCRUISE, 'src', '--config', CONFIG, '--output-type', 'json'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: root });
  const found = JSON.parse(stdout).summary.violations.map(({ rule, from }) => `${rule.name} ${from}`);

  const expected = [...BREACHES, ['no-cycles', 'model/egg.ts']];
  expect(found.sort()).toEqual(expected.map(([rule, file]) => `${rule} src/${file}`).sort());
  const { forbidden } = createRequire(import.meta.url)(CONFIG);
  expect(new Set(expected.map(([rule]) => rule))).toEqual(new Set(forbidden.map(({ name }) => name)));
});
