import {
  appendFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { builtin } from '../model/builtins.ts';
import { isSameCluster, JournalError } from './format.ts';
import { Journal, openJournal } from './journal.ts';

const here = { uid: 'here', server: 'https://127.0.0.1:1' };
const elsewhere = { uid: 'elsewhere', server: 'https://127.0.0.1:1' };
const secret = (name, metadata = {}, value = 'é') => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, namespace: 'shop', uid: `uid-${name}`, ...metadata },
  data: { value },
});
const names = ({ objects }) => objects.map(({ object }) => object.metadata.name);

let state = '';
let journal = new Journal('');
beforeEach(() => {
  state = mkdtempSync(join(tmpdir(), 'unmoor-journal-'));
  journal = openJournal({ XDG_STATE_HOME: state });
});
afterEach(() => rmSync(state, { recursive: true }));

async function record(objects, { cluster = here, at = new Date(), intent = 'delete' } = {}) {
  const writer = journal.startRun('sweep', cluster, at);
  await Promise.all(objects.map((object) => writer.save(intent, builtin.secret, object)));
  await writer.close();
  return writer.run;
}

describe('writing', () => {
  test('follows XDG_STATE_HOME, and ignores a relative one', () => {
    expect(journal.folder).toBe(join(state, 'unmoor'));
    expect(openJournal({ XDG_STATE_HOME: 'state', HOME: '/home/a' }).folder).toBe('/home/a/.local/state/unmoor');
    expect(() => openJournal({})).toThrow(/XDG_STATE_HOME/);
  });

  test.each([[['v1', 'v1alpha1']], [['v1alpha1', 'v1']]])(
    'of one state at versions %j, the fuller is read',
    async (versions) => {
      const writer = journal.startRun('apply', here);
      for (const version of versions) {
        const object = {
          ...secret('a', { resourceVersion: '7' }),
          apiVersion: version,
          ...(version === 'v1' && { x: 1 }),
        };
        await writer.save('delete', { ...builtin.secret, version }, object);
      }
      await writer.close();
      expect((await journal.read(writer.run)).objects).toMatchObject([{ object: { x: 1 } }]);
    },
  );

  test('a run that saves nothing leaves nothing', async () => {
    expect(await record([])).toBeUndefined();
    expect(existsSync(journal.folder)).toBe(false);
  });

  test('only the user can read it, even if the folder was open before', async () => {
    mkdirSync(journal.folder, { mode: 0o755 });
    const file = journal.fileOf(await record([secret('a')]));
    const modes = [journal.folder, dirname(file), file].map((path) => statSync(path).mode & 0o777);
    expect(modes).toEqual([0o700, 0o700, 0o600]);
  });

  test('each object is in the file by the time that its save resolves', async () => {
    const writer = journal.startRun('sweep', here);
    const saves = Array.from({ length: 100 }, async (_, index) => {
      await new Promise((resolve) => setTimeout(resolve, index % 7));
      await writer.save('delete', builtin.secret, secret(`s${index}`));
      return readFileSync(journal.fileOf(writer.run), 'utf8').includes(`"uid-s${index}"`);
    });
    expect(await Promise.all(saves)).not.toContain(false);
    await writer.close();
  });

  test('after one failure every save fails, even if the cause has gone', async () => {
    writeFileSync(journal.folder, 'in the way');
    const writer = journal.startRun('sweep', here);
    await expect(writer.save('delete', builtin.secret, secret('a'))).rejects.toThrow(/cannot write the journal/);
    rmSync(journal.folder);
    await expect(writer.save('delete', builtin.secret, secret('b'))).rejects.toThrow(JournalError);
    expect(writer.run).toBeUndefined();
  });

  test('a folder that cannot be made is an error that names it', async () => {
    const writer = openJournal({ XDG_STATE_HOME: '/proc/state' }).startRun('sweep', here);
    await expect(writer.save('delete', builtin.secret, secret('a'))).rejects.toThrow(/cannot write the journal .proc/);
  });
});

describe('reading', () => {
  test('gives objects back whole, also from their location', async () => {
    const objects = [secret('a'), secret('large', {}, 'é'.repeat(200_000)), secret('b')];
    const contents = await journal.read(await record(objects));
    expect(contents.objects.map(({ object }) => object)).toEqual(objects);
    expect(await Promise.all(contents.objects.map(({ location }) => journal.load(location)))).toEqual(objects);
  });

  test('a file cut at any byte gives the records before the cut', async () => {
    const run = await record([secret('a'), secret('b')]);
    const bytes = readFileSync(journal.fileOf(run));
    const ends = [...bytes.entries()].filter(([, byte]) => byte === 10).map(([index]) => index);
    for (let cut = 0; cut <= bytes.length; cut += 3) {
      writeFileSync(journal.fileOf(run), bytes.subarray(0, cut));
      const contents = await journal.read(run);
      expect(names(contents)).toEqual(['a', 'b'].filter((_, index) => ends[index + 1] <= cut));
      expect(contents.damagedLines).toEqual([]);
      expect((await journal.list()).unreadable).toEqual([]);
    }
  });

  test('a damaged line is named and costs only itself', async () => {
    const run = await record([secret('a'), secret('b'), secret('c')]);
    const file = journal.fileOf(run);
    writeFileSync(file, readFileSync(file, 'utf8').replace('"uid-b"', 'uid-b'));
    const contents = await journal.read(run);
    expect([names(contents), contents.damagedLines]).toEqual([['a', 'c'], [3]]);
  });

  test('opens a file that an editor saved with a BOM, CRLF and a blank line', async () => {
    const run = await record([secret('a')]);
    const file = journal.fileOf(run);
    writeFileSync(file, `\uFEFF${readFileSync(file, 'utf8').replaceAll('\n', '\r\n')}\r\n`);
    const { objects, damagedLines } = await journal.read(run);
    expect([await journal.load(objects[0].location), damagedLines]).toEqual([secret('a'), []]);
    expect((await journal.list()).runs).toHaveLength(1);
  });

  test('prefers the last state before the deletion began', async () => {
    const terminating = { deletionTimestamp: '2026-01-01T00:00:00Z' };
    const run = await record([secret('a', {}, 'old'), secret('a', {}, 'new'), secret('a', terminating, 'cleaned')]);
    expect((await journal.read(run)).objects.map(({ object }) => object.data.value)).toEqual(['new']);
  });

  test('a later format is refused by name, and hides no other run', async () => {
    const run = await record([secret('a')]);
    appendFileSync(journal.fileOf('future'), '{"type":"run","version":2}\n');
    const { runs, unreadable } = await journal.list();
    expect(runs.map((header) => header.run)).toEqual([run]);
    expect(unreadable).toEqual([{ run: 'future', reason: expect.stringMatching(/format 2; upgrade/) }]);
  });

  test('finds the latest removed copy on this cluster only', async () => {
    await record([secret('a', {}, 'first')], { at: new Date(1000) });
    await record([secret('a', {}, 'second'), secret('a', { namespace: 'other', uid: 'x' })], { at: new Date(2000) });
    await record([secret('a', {}, 'foreign')], { at: new Date(3000), cluster: elsewhere });
    await record([secret('a', {}, 'only edited')], { at: new Date(4000), intent: 'change' });
    const ref = { kind: 'Secret', namespace: 'shop', name: 'a' };
    expect((await journal.findRemoved(here, ref))?.object.data).toEqual({ value: 'second' });
    expect(await journal.findRemoved(here, { ...ref, apiVersion: 'example.com/v1' })).toBeUndefined();
  });

  test('opens the sample of format 1', async () => {
    const sample = new Journal(fileURLToPath(new URL('../../test/samples/journal-v1', import.meta.url)));
    const [header] = (await sample.list()).runs;
    const { objects } = await sample.read(header.run);
    expect(objects.map(({ intent, object }) => `${intent} ${object.metadata.name}`)).toEqual([
      'delete settings',
      'release held',
      'change edited',
    ]);
    expect(await sample.unfinished(header.cluster)).toMatchObject([
      {
        type: 'keep',
        object: { data: { colour: 'green' } },
        dependents: [{ object: { metadata: { name: 'child' } } }],
      },
    ]);
  });
});

test('an unfinished operation is found by the next run, and keeps its run from being pruned', async () => {
  const old = await record([secret('a')], { at: new Date(1000) });
  await record([secret('b')]);
  const writer = journal.startRun('fix', here, new Date(2000));
  const operation = { type: 'keep', resource: builtin.secret, object: secret('c'), dependents: [] };
  await journal.begin(writer, operation);
  await writer.close();
  const prunable = async () => (await journal.prunable(new Date(5000))).map(({ run }) => run);

  expect(await journal.unfinished(here)).toMatchObject([{ ...operation, run: writer.run }]);
  expect(await journal.unfinished(elsewhere)).toEqual([]);
  expect(await prunable()).toEqual([old]);
  await journal.finish(operation);
  expect(await journal.unfinished()).toEqual([]);
  expect(await prunable()).toEqual([writer.run, old]);
});

test('a cluster is known by its UID, and by its address only when a UID is missing', () => {
  expect(isSameCluster(here, { uid: 'here', server: 'https://127.0.0.1:2' })).toBe(true);
  expect(isSameCluster(here, elsewhere)).toBe(false);
  expect(isSameCluster(here, { server: here.server })).toBe(true);
  expect(isSameCluster(here, { server: 'https://127.0.0.1:2' })).toBe(false);
});
