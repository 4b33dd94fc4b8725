// Runs the manual: every `unmoor` command in the docs and in the help, and every TypeScript block.

import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { eventually, startControlPlane } from 'unmoor/testing';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { CAUSES } from '../../src/model/causes.ts';
import { findProgram } from '../../src/testing/programs/find.ts';
import { unmoor } from '../support/cli.ts';
import { configMap, crd, namespace } from '../support/manifests.ts';

const ROOT = join(import.meta.dirname, '../..');
const PAGES = [
  'README.md',
  'CHANGELOG.md',
  'examples/README.md',
  ...readdirSync(join(ROOT, 'docs')).map((page) => `docs/${page}`),
];
const COMMANDS = [
  'why',
  'scan',
  'snapshot',
  'delete',
  'fix',
  'sweep',
  'restore',
  'apply',
  'guard',
  'guard policies',
  'guard run',
  'mcp',
  'completion',
];
const run = promisify(execFile);
const read = (page) => readFileSync(join(ROOT, page), 'utf8');

function blocks(language) {
  const fence = new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms');
  return PAGES.flatMap((page) => [...read(page).matchAll(fence)].map(([, code]) => ({ page, code })));
}

/** The words that reach unmoor, out of a line with pipes, redirections and comments. */
function argumentsIn(line) {
  const [, words] = /(?:^|\| |<\()(?:kubectl )?unmoor ([^|>#)]*)/.exec(line.trim()) ?? [];
  return words
    ? [
        words
          .trim()
          .split(/\s+/)
          .map((word) => word.replace(/^(['"])(.*)\1$/, '$2')),
      ]
    : [];
}

let plane;
let env;
let folder;
const MANIFEST = JSON.stringify(configMap({ namespace: 'shop', name: 'web' }));

function save(path, content) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), content);
}

/** The cluster and the files that the manual speaks of. */
beforeAll(async () => {
  plane = await startControlPlane({ controllerManager: false });
  folder = join(plane.directory, 'work');
  env = { KUBECONFIG: join(folder, 'prod.yaml'), XDG_STATE_HOME: join(folder, 'state'), HOME: folder };
  const cluster = (name, metadata) => ({
    apiVersion: 'cluster.x-k8s.io/v1',
    kind: 'Cluster',
    metadata: { namespace: 'fleet', name, ...metadata },
  });
  await plane.create(
    ...['shop', 'fleet', 'fleet-default', 'cert-manager'].map(namespace),
    ...[
      ['cluster.x-k8s.io', 'Cluster'],
      ['infrastructure.cluster.x-k8s.io', 'AWSCluster'],
      ['fleet.cattle.io', 'GitRepo'],
      ['example.com', 'Website'],
    ].map(([group, kind]) => crd(group, kind)),
    { apiVersion: 'fleet.cattle.io/v1', kind: 'GitRepo', metadata: { namespace: 'fleet-default', name: 'shop' } },
    ...['web', 'settings'].map((name) => configMap({ namespace: 'shop', name })),
  );
  await plane.delete(...(await plane.create(cluster('prod', { finalizers: ['example.com/network'] }))));

  save('prod.yaml', readFileSync(plane.kubeconfig));
  const config = JSON.parse((await plane.kubectl(['config', 'view', '-o', 'json'])).stdout).contexts[0].context;
  for (const name of ['staging', 'prod']) {
    await plane.kubectl(['config', 'set-context', name, `--cluster=${config.cluster}`, `--user=${config.user}`], {
      kubeconfig: env.KUBECONFIG,
    });
  }
  const dump = (await plane.kubectl(['get', 'ns,cm', '-A', '-o', 'json'])).stdout;
  for (const path of ['dump.yaml', 'cluster-dump/all.json']) save(path, dump);
  for (const path of ['deploy/web.yaml', 'manifests/web.yaml', 'job.yaml', 'chart/templates/web.yaml'])
    save(path, MANIFEST.replace('web', path.startsWith('chart') ? 'released' : 'web'));
  save('extra.json.gz', gzipSync(dump));
  save(
    'cluster.yaml',
    ['prod', 'blue'].map((name) => JSON.stringify(cluster(name, { namespace: 'shop' }))).join('\n---\n'),
  );
  save('operator.log', 'level=error msg="Cleanup failed" name=prod\n');
  const audited = {
    kind: 'Event',
    apiVersion: 'audit.k8s.io/v1',
    stage: 'ResponseComplete',
    verb: 'delete',
    user: { username: 'jane' },
    objectRef: { apiGroup: 'apps', resource: 'deployments', namespace: 'shop', name: 'web' },
    responseStatus: { code: 200 },
    requestReceivedTimestamp: new Date().toISOString(),
  };
  save('audit.log.gz', gzipSync(JSON.stringify(audited)));
  await run('tar', ['-czf', 'support-bundle.tar.gz', 'cluster-dump'], { cwd: folder });
  save('operators.yaml', read('test/samples/rules-v1.yaml'));
  save('chart/Chart.yaml', 'apiVersion: v2\nname: shop\nversion: 1.0.0\n');
  cpSync(join(ROOT, 'demo'), join(folder, 'demo'), { recursive: true });
  await run(await findProgram('helm'), ['install', 'shop', join(folder, 'chart'), '-n', 'shop'], { env });
  process.chdir(folder);
  await unmoor(['snapshot', 'incident.json.gz'], { env });
});

afterAll(async () => {
  process.chdir(ROOT);
  await plane?.stop();
});

async function removeSomething() {
  await plane.create(configMap({ namespace: 'shop', name: 'old' }));
  return (await unmoor(['delete', 'cm/old', '-n', 'shop', '--yes', '-o', 'json'], { env })).json().run;
}

const tried = new Set();

/** With no terminal, a command that writes plans in full and then stops, so the state lasts for the next one. */
async function expectToWork(words) {
  // Many of the help's examples are in the docs too.
  if (tried.has(words.join(' '))) return;
  tried.add(words.join(' '));
  const latest = words[0] === 'restore' && (await removeSomething());
  const args = words.map((word) => (/^\d{8}-\d{6}-/.test(word) ? latest : word));
  // A service is told to stop as soon as it has started, and listens on loopback only.
  const isService = args.slice(0, 2).join(' ') === 'guard run';
  const local = isService ? ['--bind-address', '127.0.0.1', '--metrics-port', '0'] : [];
  const signal = isService ? AbortSignal.timeout(500) : undefined;
  const { code, stdout, stderr } = await unmoor([...args, ...local], {
    env,
    stdin: args[0] === 'mcp' ? '' : MANIFEST,
    signal,
  });
  expect.soft(stderr, `unmoor ${args.join(' ')}`).not.toMatch(/^error:/m);
  // A target that is gone gives 2 even when the answer says who deleted it.
  const isAnswered = stderr.includes('no terminal') || stdout.includes('was deleted by jane');
  expect.soft(code !== 2 || isAnswered, `unmoor ${args.join(' ')}: ${stderr}`).toBe(true);
}

describe('commands', () => {
  it('in the docs work', async () => {
    const commands = blocks('sh').flatMap(({ code }) => code.split('\n').flatMap(argumentsIn));
    expect(commands.length).toBeGreaterThan(30);
    for (const words of commands) await expectToWork(words);
  });

  it.each(COMMANDS)('in the help of %s work', async (command) => {
    const { stdout } = await unmoor([...command.split(' '), '--help']);
    const examples = (stdout.split('\nExamples:\n')[1] ?? '').split('\n').flatMap(argumentsIn);
    expect(examples).not.toEqual([]);
    for (const words of examples) await expectToWork(words);
  });
});

it('code in the docs compiles against the built package, and runs', async () => {
  const programs = blocks('ts').map((block, index) => ({ ...block, name: `block-${index}` }));
  for (const { name, code } of programs) save(`${name}.mts`, code);
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(ROOT, join(folder, 'node_modules/unmoor'));
  const flags = [
    '--strict',
    '--skipLibCheck',
    '--module',
    'nodenext',
    '--types',
    'node',
    '--typeRoots',
    join(ROOT, 'node_modules/@types'),
  ];
  const compiler = join(ROOT, 'node_modules/typescript/bin/tsc');
  await run(process.execPath, [compiler, ...flags, ...programs.map(({ name }) => `${name}.mts`)]).catch(({ stdout }) =>
    expect.fail(stdout),
  );

  // A block that declares something is a fragment, which stands for the reader's own code.
  const options = { env: { ...process.env, KUBECONFIG: env.KUBECONFIG, XDG_STATE_HOME: env.XDG_STATE_HOME } };
  for (const { name, code } of programs.filter(({ code }) => !/^declare /m.test(code))) {
    if (code.includes('runCommand(')) await expectWebsiteOperator(name, options);
    else await run(process.execPath, [`${name}.mjs`], options);
  }
}, 300_000);

async function expectWebsiteOperator(name, options) {
  const operator = spawn(process.execPath, [`${name}.mjs`], { ...options, stdio: 'ignore' });
  try {
    await plane.create({ apiVersion: 'example.com/v1', kind: 'Website', metadata: { name }, spec: { html: 'hello' } });
    await eventually(async () =>
      expect((await plane.get(configMap({ name }))).data).toEqual({ 'index.html': 'hello' }),
    );
  } finally {
    operator.kill();
  }
  expect(await once(operator, 'exit')).toEqual([0, null]);
}

/** A terminal wraps lines, and a pipe does not. */
const unwrapped = (text) => text.trim().replace(/\s+/g, ' ');
const REPLAYS = blocks('text').filter(({ code }) => /^\$ .* --from demo\//.test(code));

it('the README and the symptoms show outputs that can be replayed', () => {
  expect(new Set(REPLAYS.map(({ page }) => page))).toEqual(new Set(['README.md', 'docs/symptoms.md']));
});

it.each(REPLAYS.map(({ code }) => code.split(/\n(.*)/s, 2)))('%s prints what is shown', async (prompt, shown) => {
  const [words] = argumentsIn(prompt.slice('$ '.length));
  const { stdout } = await unmoor(words, { env });
  for (const part of shown.split(/^…$/m)) expect(unwrapped(stdout)).toContain(unwrapped(part));
});

/** As GitHub makes them. */
const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

it('every link between pages leads somewhere, and the README lists every page', () => {
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)]
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
  expect(PAGES.slice(2).filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
});

it('every cause has a heading', () => {
  expect(anchorsOf('docs/causes.md')).toEqual(expect.arrayContaining(Object.keys(CAUSES)));
});
