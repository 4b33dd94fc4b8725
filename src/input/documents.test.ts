import { mkdirSync, mkdtempSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { dump } from 'js-yaml';
import { afterAll, describe, expect, test } from 'vitest';
import { InputError } from '../model/errors.ts';
import { decodeText } from './decode.ts';
import { documentsIn } from './documents.ts';
import { dumpIn, readInput } from './input.ts';

const object = (name) => ({
  apiVersion: 'v1',
  data: { script: 'kind: Fake\n---\n```\nWarning: é\n{"a": 1}\n' },
  kind: 'ConfigMap',
  metadata: { finalizers: ['example.com/x'], name },
});
const [a, b] = [object('a'), object('b')];
const yaml = (value) => dump(value, { seqNoIndent: true });
const json = (value) => `${JSON.stringify(value, null, 4)}\n`;
const margin = (prefix, text) => text.replace(/^(?=.)/gm, prefix);
const both = `${yaml(a)}---\n${yaml(b)}`;
async function readDocuments(path, stdin?) {
  const input = await readInput(path, stdin);
  return input.type === 'text' ? dumpIn(input).documents : input.bundle.files.flatMap((file) => file.documents);
}
const read = (input) => readDocuments('-', Readable.from([Buffer.from(input)]));
const values = async (input) => (await read(input)).map(({ value }) => value);
const WARNINGS = `Warning: v1 Endpoints is deprecated: use EndpointSlice
E0102 03:04:05.678901   12345 memcache.go:287] couldn't get resource list for metrics.k8s.io/v1beta1: {"a": 1}
`;

describe('gives the same objects for', () => {
  test.each(
    Object.entries({
      'several documents': `---\n# first\n${yaml(a)}...\n--- # second\n${yaml(b)}---\n`,
      'concatenated JSON': json(a) + json(b),
      'JSON on one line': JSON.stringify(a) + JSON.stringify(b),
      'JSON among YAML': `${yaml(a)}${json(b)}`,
      'appended outputs': yaml(a) + yaml(b),
      CRLF: both.replaceAll('\n', '\r\n'),
      'files with BOMs, joined': `\ufeff${yaml(a)}\ufeff${json(b)}`,
      'UTF-16LE': Buffer.from(`\ufeff${both.replaceAll('\n', '\r\n')}`, 'utf16le'),
      'UTF-16BE': Buffer.from(`\ufeff${both}`, 'utf16le').swap16(),
      'gzipped UTF-16': gzipSync(Buffer.from(`\ufeff${both}`, 'utf16le')),
      prompts: `me@box:~$ kubectl get cm a -o yaml\n${yaml(a)}[me@box ~]$ k get cm b -o json\n${json(b)}PS C:\\> `,
      'prompts between YAML': `$ kubectl get cm a -o yaml\n${yaml(a)}$ kubectl get cm\nNAME  AGE\nb  1d\n$ k\n${yaml(b)}$`,
      'fences and prose': `Note: it hangs.\n- tried: this\n\n\`\`\`yaml\n${yaml(a)}\`\`\`\nand {this}:\n~~~\n${json(b)}~~~\nIdeas?`,
      'prose without fences': `Hello,\n\noutput:\n${margin('  ', yaml(a))}\nAlso:\n${yaml(b)}\nI tried:\n- waiting\nThanks`,
      'an indented paste': margin('    ', both),
      'a paste indented with a tab': margin('\t', yaml(a) + json(b)),
      'a quoted paste': margin('> ', both),
      'no-break spaces': both.replace(/^[ -]+|: /gm, (run) => run.replaceAll(' ', '\u00a0')),
      colours: both.replace(/^(\w+):/gm, '\x1b[36m$1\x1b[0m:'),
      warnings: WARNINGS + yaml(a).replace('\nkind', `\n${WARNINGS}kind`) + WARNINGS + json(b) + WARNINGS,
      'cluster-info dump': `${json(a)}==== START logs for container c of pod n/p ====\n{"level":"info"\nkind: X\n==== END logs for container c of pod n/p ====\n${json(b)}`,
    }),
  )('%s', async (_name, input) => {
    expect(await values(input)).toEqual([a, b]);
  });
});

test('keeps Lists, bare lists and metadata-only pastes as they are, each with its line', async () => {
  const list = { apiVersion: 'v1', items: [a, b], kind: 'List' };
  expect(await values(yaml(list) + yaml(list))).toEqual([list, list]);
  expect(await values(yaml([a, b]) + json([a]))).toEqual([[a, b], [a]]);
  expect(await read(`\nmetadata:\n  name: x\n${yaml(a)}`)).toEqual([
    { value: { metadata: { name: 'x' } }, position: { file: '<stdin>', line: 2 } },
    { value: a, position: { file: '<stdin>', line: 4 } },
  ]);
});

test('reads back any object that was written as YAML or JSON', () => {
  const text = fc.oneof(
    fc.string(),
    fc.array(fc.constantFrom('\n', '---', ' ', 'kind: a', '#', '"', '\\')).map((parts) => parts.join('')),
  );
  const spec = fc.oneof(text, fc.dictionary(text, text, { noNullPrototype: true }), fc.array(text));
  fc.assert(
    fc.property(fc.array(fc.tuple(spec, fc.constantFrom(yaml, json)), { minLength: 1 }), (parts) => {
      const objects = parts.map(([spec]) => ({ apiVersion: 'v1', kind: 'K', spec, status: {} }));
      const written = objects.map((value, index) => parts[index][1](value)).join('');
      expect([...documentsIn(written, 'f')].map(({ value }) => value)).toEqual(objects);
    }),
    { seed: 1 },
  );
});

test('answers any damage with documents or an InputError', () => {
  const whole = yaml(a) + json(b);
  fc.assert(
    fc.property(fc.nat(whole.length), fc.nat(20), fc.string({ maxLength: 3 }), (at, cut, added) => {
      try {
        [...documentsIn(whole.slice(0, at) + added + whole.slice(at + cut), 'f')];
      } catch (error) {
        expect(error).toBeInstanceOf(InputError);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});

describe('refuses, naming the line and quoting nothing,', () => {
  const secret = (value) => `kind: Secret\ndata:\n  password: ${value}\nmetadata:\n  name: s\n`;
  const bomb = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`).join('\n');
  test.each([
    ['an empty file', ' \n', '<stdin>: is empty'],
    ['a table', 'NAME   STATUS\nfoo    Terminating\n', 'run kubectl get with -o yaml'],
    ['a description', 'Name:   foo\nLabels:  <none>\n', 'run kubectl get with -o yaml'],
    ["kubectl's error", 'error: You must be logged in\n', 'holds an error from kubectl'],
    ['a wrapped line', secret('hunter2\nhunter2'), /<stdin>:[45]: not valid YAML/],
    [
      'a wrapped line in an indented paste',
      margin('  ', secret('hunter2')).replace('2', '\n2'),
      /:[45]: not valid YAML/,
    ],
    ['an open quote', secret('"hunter2'), /<stdin>:4: not valid YAML: .* close the quote or bracket above it/],
    ['a value like an alias', secret('*hunter2'), '<stdin>:3: not valid YAML'],
    ['a value like a tag', secret('!hunter2!x y'), '<stdin>:3: not valid YAML'],
    ['bare text in JSON', '\n{\n"a": [],\n"b": hunter2\n}', '<stdin>:4: not valid JSON'],
    ['a missing comma', '{\n"a": "hunter2"\n"b": 1\n}', '<stdin>:3: not valid JSON'],
    ['a trailing comma', '{"a": [\n"hunter2",\n]}', '<stdin>:3: not valid JSON'],
    ['a fault in a short text', '{"a":\nx}', '<stdin>:1: not valid JSON from here on'],
    ['a stray comma far down', `{"a": [${'\n"hunter2",'.repeat(9)},\n"hunter2"]}`, '<stdin>:10: not valid JSON'],
    ['bare text at the end', `{"a": [${'\n"hunter2",'.repeat(9)}\nx]}`, '<stdin>:11: not valid JSON'],
    ['cut JSON', '{\n"a": {\n"b": "hunter2', '<stdin>:3: the JSON ends early'],
    ['a cut dump', `${json({})}==== START logs for container c of pod n/p ====\n`, ':2: this log section never ends'],
    ['deep JSON', `{"a":\n${'['.repeat(100_000)}`, '<stdin>:2: nested more than 200'],
    ['deep YAML', `kind: K\nspec: ${'['.repeat(100_000)}`, '<stdin>:2: not valid YAML: nested more than 200'],
    [
      'depth through aliases',
      `kind: &a ${'['.repeat(150)}${']'.repeat(150)}\nb: ${'['.repeat(99)}*a${']'.repeat(99)}`,
      ':1: nested',
    ],
    ['an alias bomb', `kind: &a0 hunter2\n${bomb}`, 'aliases expand beyond the limit'],
    ['an alias of itself', 'kind: &a [*a]', ':1: nested'],
    ['cut gzip', gzipSync(both).subarray(0, 40), 'damaged gzip'],
    ['an archive of no known format', gzipSync(`${'a.yaml'.padEnd(512, '\0')}${both}`), 'is not text'],
    ['UTF-16LE without a BOM', Buffer.from(both, 'utf16le'), 'UTF-16 with a byte-order mark'],
    ['UTF-16BE without a BOM', Buffer.from(json(a), 'utf16le').swap16(), 'UTF-16 with a byte-order mark'],
    ['a merge bomb', `kind: &a {k: ${'x'.repeat(999)}}\nb: [${Array(5000).fill('{<<: *a}')}]`, 'aliases expand'],
    ['binary data', Buffer.from([1, 2, 0, 3, 4]), 'is not text'],
  ])('%s', async (_name, input, message) => {
    const error = await read(input).catch((error) => error);
    expect(() => {
      throw error;
    }).toThrow(message);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message + error.cause).not.toContain('hunter2');
  });

  test('a gzip bomb', () => {
    expect(() => decodeText(gzipSync(Buffer.alloc(3 << 20)), 'f', 2 << 20)).toThrow(
      'f: unpacks to more than the limit of 2 MB',
    );
  });
});

describe('on disk', () => {
  const root = mkdtempSync(join(tmpdir(), 'unmoor-input-'));
  afterAll(() => rmSync(root, { recursive: true }));
  const write = (path, content) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
    return join(root, path);
  };

  test('reads a dump folder to any depth, and leaves its logs and other files alone', async () => {
    const files = [write('dump/apps/pods.yaml.gz', gzipSync(yaml(a))), write('dump/nodes.json', json(b))];
    write('dump/apps/web/logs.txt', '{"broken');
    write('dump/apps/empty.json', '');
    symlinkSync(join(root, 'dump'), join(root, 'dump/loop'));
    const documents = await readDocuments(join(root, 'dump'));
    expect(documents).toEqual([a, b].map((value, index) => ({ value, position: { file: files[index], line: 1 } })));
  });

  test('names a path that is missing, holds nothing or is too large', async () => {
    await expect(readDocuments(join(root, 'no'))).rejects.toThrow('no: no such file or folder');
    await expect(readDocuments(dirname(write('bare/a.txt', '')))).rejects.toThrow('bare: holds no .json');
    const huge = write('huge.json', '');
    truncateSync(huge, 501 << 20);
    await expect(readDocuments(huge)).rejects.toThrow('larger than the limit of 500 MB');
  });

  test('refuses to read standard input twice', async () => {
    const stdin = Readable.from([both]);
    await readDocuments('-', stdin);
    await expect(readDocuments('-', stdin)).rejects.toThrow('only once');
  });
});
