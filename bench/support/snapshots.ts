import { readFile, writeFile } from 'node:fs/promises';

const UID = /(?<="uid":")[0-9a-f]{8}/g;

/** Repeats each namespace whose name has this prefix, and all that is in it, under new names and UIDs. */
export async function multiplySnapshot(from: string, to: string, prefix: string, times: number): Promise<void> {
  const [head = '', rest = ''] = (await readFile(from, 'utf8')).split(/(?<="entries":\[\n)/);
  const repeated = rest.split('\n').filter((line) => line.includes(`"${prefix}`));
  const text = repeated.map((line) => `${line.replace(/,$/, '')},\n`).join('');
  function* pieces(): Generator<string> {
    yield head;
    for (let copy = 1; copy < times; copy++)
      yield text.replaceAll(`"${prefix}`, `"${prefix}${copy}-`).replace(UID, String(copy).padStart(8, '0'));
    yield rest;
  }
  await writeFile(to, pieces());
}
