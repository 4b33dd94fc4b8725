import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { readManifests } from '../../src/input/manifests.ts';
import { stringifyExactly } from '../../src/model/exact-json.ts';
import { runCommand } from '../../src/testing/process.ts';
import { findProgram } from '../../src/testing/programs/find.ts';

const root = mkdtempSync(join(tmpdir(), 'unmoor-manifests-'));
afterAll(() => rmSync(root, { recursive: true }));
let files = 0;

const RUN_TOGETHER = `{"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "a"},
\t"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "b"}}`;

function write(content, name = `${files++}.yaml`) {
  mkdirSync(dirname(join(root, name)), { recursive: true });
  writeFileSync(join(root, name), content);
  return join(root, name);
}

const head = (name = 'a') => `apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: ${name}}\n`;
const json = (name) => JSON.stringify({ apiVersion: 'example.com/v1', kind: 'Thing', metadata: { name } }, null, '\t');
const read = (path, recursive) => readManifests([path], { stdin: Readable.from([]), recursive });

/** Removing a label that is not there makes kubectl print what it read, without a server. */
async function kubectlReads(path, ...flags) {
  const argv = [await findProgram('kubectl'), 'label', '--local', '-f', path, ...flags, 'absent-', '-o', 'json'];
  const { code, stdout } = await runCommand(argv);
  if (code !== 0) return undefined;
  return stdout.match(/^\{\n[\s\S]*?^\}/gm).map((text) => withoutEmptyLabels(JSON.parse(text)));
}

function withoutEmptyLabels({ metadata: { labels, ...metadata }, ...object }) {
  return { ...object, metadata: Object.keys(labels ?? {}).length > 0 ? { ...metadata, labels } : metadata };
}

async function expectSameAsKubectl(path, recursive) {
  const ours = await read(path, recursive);
  expect(ours.map(({ manifest }) => manifest)).toEqual(await kubectlReads(path, ...(recursive ? ['-R'] : [])));
}

describe('reads as kubectl does:', () => {
  test.each(
    Object.entries({
      words: `${head()}spec: [y, Y, yes, yEs, n, on, OFF, ~, Null, "yes", 12:30, 2001-01-01, 2001-01-01T00:00:00Z, =, <<]`,
      numbers: `${head()}spec: [0755, 0o17, 089, -0b11, 0X1f, 1_000, _1, 1e3, 1., -.5, ._5, .5_0, 1e999, -0, 0x, 1e30]`,
      tags: `${head()}spec: [!!binary aGk=, !!str 1, !other 1, !!float 1, !!int "1", ! 1, !!set {a}, !list [1]]`,
      keys: `${head()}spec: {y: 1, 1.50: 2, 0755: 3, twice: 1, twice: 2, __proto__: 3, "<<": 4}`,
      'repeats that drop no object': `${head()}metadata: {name: a}\n---\napiVersion: v1\nkind: List\nitems: []\nitems: [${json('b')}]`,
      merges: `${head()}b: &b {x: 1}\nc: &c {x: 2, z: 2}\nspec: [{x: 0, <<: *b}, {<<: *b, x: 0}, {<<: [*b, *c]}, {!!merge <<: *c}, *c]`,
      'lines that start too far left': `${head()}spec:\n  args: [\n  "a",\nb\n  ]\n  text: "a\n  b\n\nc"\n  map: {\n a: 1\n}`,
      'block text': `${head()}a: >-\n  one\n  two\n\n  three\nb: |+\n  x\n\n---\n${head('b')}c: |\n  ---\n  end`,
      'empty documents': `---\n# Source: chart\n---\n\n--- # note\n${head()}...\n---\nnull\n---\n${head('b')}---`,
      'CRLF and a BOM': `\ufeff${head()}text: |\n  a\n  b\n---\n${head('b')}`.replaceAll('\n', '\r\n'),
      'UTF-16': Buffer.from(`\ufeff${head()}text: é\n`, 'utf16le'),
      'joined JSON': `${json('a')}${json('b')}\n${json('c')}`,
      Lists: `apiVersion: v1\nkind: List\nitems: [${json('a')}]\n---\napiVersion: v1\nkind: List\nitems:\n---\napiVersion: example.com/v1\nkind: ThingList\nitems:\n- metadata: {name: b}`,
    }),
  )('%s', (_name, content) => expectSameAsKubectl(write(content)));

  test.each([
    ['JSON and YAML', `${json('a')}\n---\n${head('b')}---\n${json('c')}`, ['a', 'b', 'c']],
    ['YAML in braces', '{apiVersion: example.com/v1, kind: Thing, metadata: {name: a},}', ['a']],
  ])('%s, which an older kubectl refuses', async (_name, content, names) => {
    const path = write(content);
    const expected = names.map((name) => JSON.parse(json(name)));
    expect((await read(path)).map(({ manifest }) => manifest)).toEqual(expected);
    expect([expected, undefined]).toContainEqual(await kubectlReads(path));
  });

  test('thousands of scalars that look like numbers', async () => {
    const unit = fc.constantFrom(...'00001789_.-+eExXobaf:');
    const scalars = fc.sample(fc.string({ unit, minLength: 1, maxLength: 5 }), { seed: 1, numRuns: 8000 });
    const plain = [...new Set(scalars)].filter((text) => !/^-$|:$|[eE]\+?\d\d/.test(text));
    await expectSameAsKubectl(write(`${head()}spec:\n${plain.map((text) => `- ${text}\n`).join('')}`));
  });

  test('folders, with and without -R', async () => {
    for (const name of ['b.yml', 'B.yaml', 'a/c.json', 'a.yaml', 'notes.txt', 'd.YAML'])
      write(json(name.replace('/', '-')), `app/${name}`);
    await expectSameAsKubectl(join(root, 'app'), false);
    await expectSameAsKubectl(join(root, 'app'), true);
  });
});

test.each([
  [`${head()}---\n\n# note\nmetadata: {name: b}\napiVersion: v1`, ':7: kind is missing'],
  [`${head()}--- more`, ':4: only a comment may follow ---'],
  [`${head()}---\njust words`, ':5: expected an object'],
  [`[${json('a')}]`, ':1: expected an object'],
  [`${head()}spec:\n\t- a`, ':5: not valid YAML'],
  [`${head()}spec: .inf`, ':4: not valid YAML: JSON has no infinity'],
  [`${head()}spec: {{ .Values.spec }}`, ':1: not valid YAML: a key from here on is not text; look for an unfilled'],
  [`${json('a')}\n{\n"kind": }`, ':8: not valid JSON'],
  [`\`\`\`yaml\n${head()}\`\`\``, ':1: not valid YAML: remove the code fence'],
])('refuses %j, as kubectl does', async (content, message) => {
  const path = write(content);
  await expect(read(path)).rejects.toThrow(path + message);
  expect(await kubectlReads(path)).toBeUndefined();
});

test.each([
  [
    `apiVersion: v1\nkind: List\nitems:\n- ${json('a').replace(/\s/g, '')}\n- {apiVersion: v1, kind: Pod}`,
    ':5: metadata.name is missing',
  ],
  [
    '{"apiVersion": "v1", "kind": "PodList", "items": [\n{"metadata": {"name": "a"}},\n{}]}',
    ':3: metadata.name is missing',
  ],
  ['apiVersion: v1\nkind: Pod\nmetadata: {generateName: a-}', ':1: metadata.name is missing; generateName'],
  ['kind: Thing\nmetadata: {name: b}', ':1: apiVersion is missing'],
  [head('123'), ':1: metadata.name must be text; put it in quotes'],
  [head('a, namespace: no'), ':1: metadata.namespace must be text'],
  [head('a, labels: {version: 1.10}'), ':1: metadata.labels.version must be text'],
  [head() + head('b'), ':5: a second object starts without ---'],
  [`apiVersion: v1\nkind: List\nitems: []\n${head()}`, ':5: a second object starts without ---'],
  [`${head()}apiVersion: v1\nkind: List\nitems: []`, ':5: a second object starts without ---'],
  ['apiVersion: v1\nkind: List\nitems: []\n'.repeat(2), ':5: a second object starts without ---'],
  [
    `apiVersion: v1\nkind: List\nitems:\n- ${(head() + head('b')).replaceAll('\n', '\n  ')}`,
    ':8: a second item starts without -',
  ],
  [`apiVersion: v1\nkind: List\nitems: [${json('a')}]\nitems: []`, ':10: a second object starts without ---'],
  [`${head()}metadata: {name: b}`, ':4: a second object starts without ---'],
  [`${json('a')}\n${RUN_TOGETHER}`, ':9: a second object starts within the braces of the first'],
  [`{"apiVersion": "v1", "kind": "List", "items": [${RUN_TOGETHER}]}`, ':2: a second object starts within the braces'],
  [RUN_TOGETHER, ':2: a second object starts within the braces'],
  [`${head()}items: []`, ':1: a Thing cannot have items'],
  [`${head()}...\n${head('b')}`, ':5: a second document starts here'],
  [head('9007199254740993'), ':1: metadata.name must be text; put it in quotes'],
  [Buffer.from(head(), 'utf16le'), ': is not text in UTF-8'],
  ['# nothing\n---\n', ': holds no objects'],
])('refuses %j before anything is sent or lost', async (content, message) => {
  const path = write(content);
  await expect(read(path)).rejects.toThrow(path + message);
});

test.each([
  ['9007199254740993', '9007199254740993'],
  ['-9223372036854775808', '-9223372036854775808'],
  ['+9_007_199_254_740_993', '9007199254740993'],
  ['0x7fffffffffffffff', '9223372036854775807'],
  ['!!int 9007199254740993', '9007199254740993'],
  ['!!float 9007199254740993', '9007199254740992'],
  ['{9007199254740993: &n 9007199254740995, b: *n}', '{"9007199254740993":9007199254740995,"b":9007199254740995}'],
])('keeps every digit of %s', async (yaml, json) => {
  const asJson = `{"apiVersion":"v1","kind":"Thing","metadata":{"name":"b"},"spec":${json}}`;
  const manifests = await read(write(`${head()}spec: ${yaml}\n---\n${asJson}`));
  expect(manifests.map(({ manifest }) => stringifyExactly(manifest.spec))).toEqual([json, json]);
});

test('gives each object the line on which it starts, and values of its own', async () => {
  const [first, second] = await read(write(`# one\n${head()}a: &a {x: 1}\nb: *a\n---\n\n${head('b')}`));
  expect([first.position.line, second.position.line]).toEqual([2, 9]);
  expect(first.manifest.b).not.toBe(first.manifest.a);
});
