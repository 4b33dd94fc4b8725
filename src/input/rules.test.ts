import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { bundledCatalogue } from '../catalogue/bundled.ts';
import { finalizerEntry } from '../catalogue/lookup.ts';
import { loadCatalogue } from './rules.ts';
import { parseRules } from './rules-file.ts';

const SAMPLE = 'test/samples/rules-v1.yaml';
const HEADER = 'apiVersion: unmoor/v1\nkind: Rules\n';
const ENTRY = `${HEADER}finalizers:\n- finalizer: a\n  `;

test('the bundled catalogue is a valid rules file that leaves nothing to defaults', () => {
  const file = { apiVersion: 'unmoor/v1', kind: 'Rules', ...bundledCatalogue };
  expect(parseRules(JSON.stringify(file, null, '\t'), 'bundled')).toEqual(file);
});

test('opens the first version of the format, and keeps the bundled entries', async () => {
  const catalogue = await loadCatalogue([SAMPLE]);
  expect(finalizerEntry(catalogue, 'db.example.com/drop', 'Database')).toMatchObject({
    controller: { workloads: ['db-operator*'] },
    identifiers: ['status.databaseId'],
  });
  expect(finalizerEntry(catalogue, 'db.example.com/drop', 'Database.other.io')).toBeUndefined();
  const added = Object.keys(catalogue).map((key) => catalogue[key].length - bundledCatalogue[key].length);
  expect(added).toEqual([2, 0, 2, 1, 1, 1, 0]);
});

test("a user's entry wins over a bundled one, and a later file over an earlier", async () => {
  expect(finalizerEntry(await loadCatalogue([SAMPLE]), 'longhorn.io', 'Volume')).toMatchObject({
    controller: { hosted: true },
    ifStripped: 'external',
  });
  const later = Readable.from([
    `${HEADER}history:\nfinalizers: [{finalizer: longhorn, match: prefix, project: Later}]`,
  ]);
  expect(finalizerEntry(await loadCatalogue([SAMPLE, '-'], later), 'longhorn.io', 'Volume').project).toBe('Later');
});

test.each([
  ['# nothing\n', 'r: is empty'],
  ['- a\n', 'r:1: the file: expected object, received array'],
  ['finalizers: []', 'r:1: apiVersion: expected unmoor/v1'],
  ['kind: Rules\napiVersion: unmoor/v2\nnew: 1', 'r:2: apiVersion: expected unmoor/v1'],
  [`${HEADER}finalizers:\n- match: exact\n  finaliser: a`, 'r:5: finalizers[0].finaliser: not a known key'],
  [`${HEADER}finalizers:\n- finalizer: a\n- match: exact`, 'r:5: finalizers[1].finalizer: missing'],
  [`${HEADER}finalizers:\n- finalizer: a\n  ifStripped: all`, 'r:5: finalizers[0].ifStripped: expected one of "none"'],
  [`${ENTRY}destroys: everything`, 'r:5: finalizers[0].destroys: expected one of "none"'],
  [`${ENTRY}prunes: true`, 'r:5: finalizers[0].prunes: expected object'],
  [`${ENTRY}prunes:\n    remote: [{path: a}]`, 'r:5: finalizers[0].prunes: needs inventory or labels'],
  [`${ENTRY}prunes:\n    inventory: a[*].id`, 'r:6: finalizers[0].prunes.inventory: expected a dotted path'],
  [`${ENTRY}prunes:\n    labels: {namespace: a}`, 'r:6: finalizers[0].prunes.labels.name: missing'],
  [`${ENTRY}unless:\n    path: a`, 'r:5: finalizers[0].unless: expected array, received object'],
  [`${ENTRY}unless:\n  - spec.retain`, 'r:6: finalizers[0].unless[0]: expected a test or a list of tests'],
  [`${ENTRY}unless:\n  - []`, 'r:6: finalizers[0].unless[0]: Too small'],
  [`${ENTRY}unless:\n  - in: [a]`, 'r:6: finalizers[0].unless[0]: needs exactly one of path, annotation and label'],
  [`${ENTRY}unless:\n  - {path: a, in: [b], notIn: [c]}`, 'r:6: finalizers[0].unless[0]: takes only one of in,'],
  [`${ENTRY}unless:\n  - path: a\n    equals: b`, 'r:7: finalizers[0].unless[0].equals: not a known key'],
  [`${ENTRY}unless:\n  - path: a\n    in: b`, 'r:7: finalizers[0].unless[0].in: expected array, received string'],
  [`${ENTRY}unless:\n  - - path: a\n    - {path: b, in: [0]}`, 'r:7: finalizers[0].unless[0][1].in[0]: expected text'],
  [`${HEADER}history:\n- kind: deployments.apps`, 'r:4: history[0].kind: expected Kind.group'],
  [`${HEADER}references:\n- {from: A, to: B}`, 'r:4: references[0]: needs either path or label'],
  [`${HEADER}history: []\nhistory: []`, 'r:4: not valid YAML: duplicated mapping key'],
  [`${HEADER}---\n${HEADER}`, 'r:4: a second document'],
  [
    '{\n"apiVersion": "unmoor/v1",\n"kind": "Rules",\n"history": [\n{"kind": 1}\n]}',
    'r:5: history[0].kind: expected string',
  ],
])('names the line and the cause in %j', (text, message) => {
  expect(() => parseRules(text, 'r')).toThrow(message);
});
