import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { mergePatch } from '../../../model/merge-patch.ts';
import { LAST_APPLIED } from '../../../model/object.ts';
import { diffObjects } from './diff.ts';
import { describePath, parseFieldSet } from './field-set.ts';
import { isDroppable, leftoversOf } from './leftovers.ts';
import { mergeLocally, withoutFields } from './merge.ts';
import { managersOf, shapeOf } from './ownership.ts';
import { predecessorsOf, retiredFields } from './takeover.ts';

const object = (rest, metadata = {}) => ({
  apiVersion: 'x/v1',
  kind: 'X',
  metadata: { name: 'x', ...metadata },
  ...rest,
});
const owns = (manager, operation, fieldsV1) => ({ manager, operation, fieldsV1 });
const applier = { fieldManager: 'unmoor', gitOpsTool: (manager) => (manager === 'argo' ? 'Argo' : undefined) };

const TCP = 'k:{"port":53,"protocol":"TCP"}';
const UDP = 'k:{"port":53,"protocol":"UDP"}';
const item = (...names) => Object.fromEntries([['.', {}], ...names.map((name) => [`f:${name}`, {}])]);

const live = object(
  {
    spec: {
      args: ['a', 'b'],
      selector: { app: 'x', tier: 'old' },
      ports: [
        { port: 53, protocol: 'UDP', name: 'udp' },
        { port: 53, protocol: 'TCP', name: 'tcp' },
      ],
      env: [{ name: 'A' }, { name: 'INJECTED', value: '1' }, { name: 'B' }],
      ref: { name: 'r', namespace: 'n' },
    },
    status: { ready: true },
  },
  {
    uid: 'u',
    labels: { 'app.kubernetes.io/name': 'x', 'unmoor.dev/protect': 'true' },
    finalizers: ['x.io/cleanup'],
    managedFields: [
      owns('unmoor', 'Apply', {
        'f:spec': {
          'f:args': {},
          'f:selector': {},
          'f:ports': { [TCP]: item('port', 'name'), [UDP]: item('port', 'protocol', 'name') },
          'f:env': { 'k:{"name":"A"}': item('name'), 'k:{"name":"B"}': item('name') },
        },
      }),
      owns('flux', 'Apply', {
        'f:spec': { 'f:ref': { 'f:name': {}, 'f:namespace': {} }, 'f:env': { 'k:{"name":"INJECTED"}': item('name') } },
      }),
    ],
  },
);
const shape = shapeOf(live);
const merged = (spec) => mergeLocally(live, object({ spec }), shape).spec;

describe('paths', () => {
  it('reads the keys that Go writes', () => {
    const [segment] = parseFieldSet({ 'k:{"z":1,"a":"\\u003c"}': {} }).keys();
    expect(describePath(['f:a', 'f:b.c/d', segment, 'v:"x"'])).toBe('a["b.c/d"][a=<,z=1][="x"]');
  });
});

describe('the local merge', () => {
  it('replaces atomic lists and maps, and keeps what the manifest leaves out', () => {
    const spec = merged({ args: ['c'], selector: { app: 'y' }, ref: null });
    expect(spec).toEqual({ ...live.spec, args: ['c'], selector: { app: 'y' } });
  });

  it('matches an item that leaves out a defaulted key', () => {
    const ports = [
      { port: 53, name: 'first' },
      { port: 53, protocol: 'UDP' },
    ];
    expect(merged({ ports }).ports).toEqual([
      { port: 53, protocol: 'TCP', name: 'first' },
      { port: 53, protocol: 'UDP', name: 'udp' },
    ]);
  });

  it("takes the manifest's order, and leaves another manager's item where it was", () => {
    const names = merged({ env: [{ name: 'B' }, { name: 'NEW' }, { name: 'A' }] }).env.map(({ name }) => name);
    expect(names).toEqual(['B', 'NEW', 'A', 'INJECTED']);
  });

  it('never loses a finalizer that no manager is recorded for', () => {
    const { metadata } = mergeLocally(live, object({}, { finalizers: ['y.io/other'] }), shape);
    expect(metadata.finalizers.toSorted()).toEqual(['x.io/cleanup', 'y.io/other']);
  });
});

describe('leftovers', () => {
  const { ref: _, ...rest } = live.spec;
  const manifest = object({ spec: { ...rest, env: [{ name: 'A' }, { name: 'B' }] } });
  const leftovers = leftoversOf(live, manifest, shape).filter(isDroppable);

  it('are fields and list items, but never status, finalizers or our own marks', () => {
    expect(leftovers.map(({ path }) => [describePath(path), managersOf(live, path)]).sort()).toEqual([
      ['metadata.labels["app.kubernetes.io/name"]', []],
      ['spec.env[name=INJECTED]', ['flux']],
      ['spec.ref', ['flux']],
    ]);
  });

  it('can be split, but not down to the key of an item', () => {
    const parts = leftovers.flatMap((each) => each.parts).map(({ path }) => describePath(path));
    expect(parts.sort()).toEqual(['spec.env[name=INJECTED].value', 'spec.ref.name', 'spec.ref.namespace']);
  });

  it('are removed without touching anything else', () => {
    const paths = leftovers.map(({ path }) => path);
    const labels = { 'unmoor.dev/protect': 'true' };
    const expected = { ...live, metadata: { ...live.metadata, labels }, spec: manifest.spec };
    expect(withoutFields(live, paths, shape)).toEqual(expected);
  });
});

describe('taking over from a client-side apply', () => {
  const applied = (manager, record) =>
    object(
      { spec: { kept: 1, dropped: 2, scaled: 9, defaulted: 4 } },
      {
        annotations: { [LAST_APPLIED]: typeof record === 'string' ? record : JSON.stringify(record) },
        managedFields: [
          owns(manager, 'Update', {
            'f:metadata': { 'f:annotations': item(LAST_APPLIED) },
            'f:spec': item('kept', 'dropped', 'defaulted'),
          }),
          owns('autoscaler', 'Update', { 'f:spec': { 'f:scaled': {} } }),
        ],
      },
    );
  const record = object({ spec: { kept: 1, dropped: 2, scaled: 3 } });
  const retired = (stored) =>
    retiredFields(stored, object({ spec: { kept: 1 } }), shapeOf(stored), applier).map(describePath);

  it('retires what it set, but neither defaults nor what another manager has claimed', () => {
    expect(retired(applied('kubectl-client-side-apply', record))).toEqual(['spec.dropped']);
    expect(retired(applied('kubectl-create', record))).toEqual(['spec.dropped']);
  });

  it("goes by kubectl's own manager when the record is lost", () => {
    expect(retired(applied('kubectl-client-side-apply', ''))).toEqual(['spec.dropped', 'spec.defaulted']);
  });

  it.each([
    ['a GitOps tool', applied('argo', record), 'argo'],
    ["a copy of another object's record", applied('operator', { ...record, kind: 'Parent' }), 'operator'],
    ['a record that does not parse', applied('operator', '{'), 'operator'],
  ])('does not take over from %s', (_name, stored, manager) => {
    expect(predecessorsOf(stored, applier).has(manager)).toBe(false);
    expect(retired(stored)).toEqual([]);
  });
});

describe('the diff', () => {
  it('names each field once, and ignores status and bookkeeping', () => {
    const { ref: _, ...spec } = merged({ env: [{ name: 'A', value: 'a' }], args: ['c'] });
    const after = { ...live, spec, status: {}, metadata: { ...live.metadata, resourceVersion: '9' } };
    expect(diffObjects(live, after)).toEqual([
      { op: 'change', path: 'spec.args', before: ['a', 'b'], after: ['c'] },
      { op: 'add', path: 'spec.env[name=A].value', after: 'a' },
      { op: 'remove', path: 'spec.ref', before: live.spec.ref },
    ]);
  });

  it('shows a list whose items only moved', () => {
    const after = { ...live, spec: { ...live.spec, env: live.spec.env.toReversed() } };
    expect(diffObjects(live, after).map(({ path }) => path)).toEqual(['spec.env']);
  });

  it('hides what is below the name of a credential, or in an embedded Secret, and shows the rest', () => {
    const version = (n) =>
      object({
        spec: {
          credentials: { json: `LEAK${n}`, secretName: `login-${n}` },
          tokens: [{ value: `LEAK${n}` }],
          env: { API_TOKEN_PROD: `LEAK${n}`, MODE: `mode-${n}` },
          manifest: { kind: 'Secret', data: { a: `EMBEDDED${n}` } },
        },
      });
    const shown = diffObjects(version(1), version(2)).map(({ after }) => after);
    expect(shown).toEqual(expect.arrayContaining(['login-2', 'mode-2']));
    expect(JSON.stringify(diffObjects(version(1), version(2)))).not.toMatch(/LEAK|EMBEDDED/);
  });

  it("shows none of a Secret's values, wherever they are kept", () => {
    const values = fc.dictionary(fc.constantFrom('a', 'b', LAST_APPLIED), fc.constantFrom('LEAK-1', 'LEAK-2'));
    const optional = fc.option(values, { nil: undefined });
    const secret = fc.tuple(optional, optional, optional).map(([data, stringData, annotations]) => ({
      ...object({ data, stringData }, { annotations }),
      apiVersion: 'v1',
      kind: 'Secret',
    }));
    const check = (before, after) => {
      const diff = diffObjects(before, after);
      expect(JSON.stringify(diff)).not.toContain('LEAK');
      expect(diff.some(({ path }) => path === 'data.a')).toBe(before.data?.a !== after.data?.a);
    };
    fc.assert(fc.property(secret, secret, check), { seed: 4 });
  });
});

describe('a merge patch', () => {
  it('holds only what changed, and a null for what went', () => {
    const from = { same: 1, list: [1, 2], nested: { gone: 1, same: 2 } };
    const to = { same: 1, list: [1], nested: { same: 2, added: { x: 1 } } };
    expect(mergePatch(from, to)).toEqual({ list: [1], nested: { gone: null, added: { x: 1 } } });
  });
});
