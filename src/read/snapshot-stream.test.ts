import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { afterAll, expect, test } from 'vitest';
import { bundledCatalogue } from '../catalogue/bundled.ts';
import { inspectFiles } from './offline.ts';
import { streamSnapshot } from './snapshot-stream.ts';
import { snapshotText } from './snapshot-writer.ts';

const folder = mkdtempSync(join(tmpdir(), 'unmoor-stream-'));
afterAll(() => rmSync(folder, { recursive: true }));

const SAMPLE = readFileSync(new URL('../../test/samples/snapshot-v1.json', import.meta.url), 'utf8');
const textOf = (snapshot) => [...snapshotText(snapshot)].join('');
const whole = async (text) => textOf((await inspectFiles(['-'], Readable.from([text]))).snapshot);
const WRITTEN = await whole(SAMPLE);
const LAST_ENTRY = WRITTEN.split('\n').length - 2;

function saved(content) {
  const file = join(folder, 'snapshot.json');
  writeFileSync(file, content);
  return file;
}

test.for([
  ['as written', WRITTEN],
  ['gzipped', gzipSync(WRITTEN)],
  ['with CRLF', WRITTEN.replaceAll('\n', '\r\n')],
  ['in UTF-16', Buffer.from(`\ufeff${WRITTEN}`, 'utf16le')],
])('a snapshot %s is read by lines, and gives what it gives whole', async ([, content]) => {
  expect(textOf(await streamSnapshot(saved(content), bundledCatalogue))).toBe(await whole(WRITTEN));
});

test('one that was reformatted is read whole', async () => {
  const file = saved(JSON.stringify(JSON.parse(WRITTEN), null, 2));
  expect(await streamSnapshot(file, bundledCatalogue)).toBeUndefined();
  expect(textOf((await inspectFiles([file])).snapshot)).toBe(await whole(WRITTEN));
});

test.for([
  ['is cut after a line', WRITTEN.slice(0, WRITTEN.lastIndexOf('\n]')), 'cut short'],
  ['is cut within a line', WRITTEN.slice(0, -40), 'cut short'],
  ['has lost its last entry', WRITTEN.replace(/\n.*\n\]\}\n$/, '\n]}\n'), 'not valid JSON'],
  [
    'has a damaged entry',
    WRITTEN.replace(/"seen":\d+\}\n\]/, '"seen":"x"}\n]'),
    `:${LAST_ENTRY}: this snapshot is damaged at seen`,
  ],
  [
    'has null for an entry',
    WRITTEN.replace(/\n.*\n\]\}\n$/, '\nnull\n]}\n'),
    `:${LAST_ENTRY}: this snapshot is damaged`,
  ],
  ['has a stray comma', WRITTEN.replace(/,(\n.*\n\]\}\n)$/, ',,$1'), `:${LAST_ENTRY - 1}: not valid JSON`],
  ['is joined to another', WRITTEN + WRITTEN, 'give it alone'],
  ['is of a later version', WRITTEN.replace('"version":1', '"version":2'), 'upgrade unmoor'],
])('one that %s is refused', async ([, content, message]) => {
  await expect(inspectFiles([saved(content)])).rejects.toThrow(message);
});
