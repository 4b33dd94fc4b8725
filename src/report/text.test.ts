import { stripVTControlCharacters } from 'node:util';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  finding,
  large,
  ref,
  report,
  reportSaying,
  step,
  stuckNamespace,
  teardown,
} from '../../test/support/reports.ts';
import { renderJson } from './json.ts';
import { renderText } from './text.ts';

const widget = ref('Widget', 'one', 'shop');
const gaps = [{ resource: 'secrets', reason: 'forbidden' }];
const steps = (...statuses) => statuses.map((status) => step('delete', widget, { status }));

test('gives the headline, the tree, and then each finding with its evidence and remedies', () => {
  expect(renderText(stuckNamespace, { width: 80, verbose: true })).toMatchInlineSnapshot(`
    "Namespace shop is stuck. Clear these 2 problems in order.

    Namespace shop
    ├─ PersistentVolumeClaim shop/data
    │  └─ Pod shop/db-0  [1] node-unreachable
    └─ 5,000 Records, such as shop/www  [2] controller-gone

    [1] node-unreachable (certain)
      No kubelet confirms that Pod shop/db-0 has stopped.

      Object     Pod shop/db-0
      Look at    Node worker-1

      Evidence
        condition  Node worker-1: Ready=Unknown

      What you can do
        • Once the machine is off, delete its Node.
            kubectl delete node worker-1

    [2] controller-gone (likely, not proven)
      The controller that serves dns.example.com/record lived in this namespace, and
      was deleted with it.

      Object     5,000 Records, such as shop/www (deleting for 3d3h)
      Finalizer  dns.example.com/record

      Evidence
        rbac   ClusterRoleBinding dns names ServiceAccount shop/dns, which is gone
        lease  no leader Lease was found

      What you can do
        • Install the controller in another namespace.
        • Release the finalizer.
            unmoor fix namespace/shop --finalizer dns.example.com/record '--context=production (europe)'
          Leaks: the DNS record www.example.com

    Not read: secrets and configmaps in shop: forbidden
    "
  `);
});

test('gives steps by wave, then warnings and the run', () => {
  expect(renderText(teardown, { verbose: true })).toMatchInlineSnapshot(`
    "Did not finish: 5 done, 1 failed, 1 not started.

    Wave 1
      done     delete 4 Records
      done     release Zone main
                 Leaks: the zone example.com

    Wave 2
      failed   delete Deployment dns
                 a webhook refused

    Wave 3
      planned  delete Namespace shop

    Warning: Flux manages these objects, and will put them back.

    Journalled as run 20260304-120000-abcdef.
    "
  `);
});

describe('the first line', () => {
  test.each([
    [{}, 'No problem found.'],
    [{ target: widget }, 'No problem found with Widget shop/one.'],
    [{ gaps }, 'No problem found in what was read. Not everything could be read, so there may be more.'],
    [{ target: widget, findings: [finding()] }, 'Widget shop/one is stuck: unknown (possible).'],
    [{ target: widget, findings: [finding({ cause: 'orphan' })] }, 'Widget shop/one has a problem: orphan (possible).'],
    [
      { target: widget, findings: [finding({ cause: 'in-progress' })] },
      'Widget shop/one is being deleted, and nothing was found stuck.',
    ],
    [
      { findings: [finding({ count: 25_000 }), finding(), finding({ cause: 'in-progress' })] },
      'Found 2 problems in 25,001 objects.',
    ],
    [{ steps: [] }, 'Nothing to change.'],
    [{ steps: steps('planned', 'planned', 'unchanged') }, '2 changes planned, 1 unchanged; none made.'],
    [{ steps: steps('done', 'skipped') }, 'Changes: 1 done, 1 skipped.'],
    [{ steps: steps('done', 'failed'), finished: true }, 'Changes: 1 done, 1 failed.'],
    [{ steps: steps('done'), finished: false }, 'Did not finish: 1 done.'],
    [
      { steps: steps('done'), finished: false, gaps },
      'Not verified: 1 done. Not everything could be read, so there may be more.',
    ],
    [{ steps: steps('done', 'planned') }, 'Did not finish: 1 done, 1 not started.'],
    [
      { steps: [], findings: [finding({ cause: 'protected' })] },
      'Found 1 problem: protected (possible). Nothing was changed.',
    ],
  ])('%#', (parts, headline) => {
    expect(renderText(report(parts)).split('\n')[0]).toBe(headline);
  });
});

test('keeps apart chains that only look alike', () => {
  const chain = [ref('Namespace', 'shop')];
  const findings = [
    finding({ chain, context: 'east' }),
    finding({ chain, context: 'west' }),
    finding({ chain, context: 'east', cause: 'in-use' }),
    finding({ chain, context: 'east', count: 3 }),
  ];
  expect(renderText(report({ findings })).split('\n\n')[1].split('\n')).toEqual([
    '[east] Namespace shop',
    '├─ Widget shop/one  [1] unknown  [3] in-use',
    '└─ 3 Widgets, such as shop/one  [4] unknown',
    '[west] Namespace shop',
    '└─ Widget shop/one  [2] unknown',
  ]);
});

test('folds thousands of like steps, but never one that has a leak of its own', () => {
  const leaky = step('delete', ref('Kind0', 'special'), { leaks: ['a disk'] });
  const text = renderText(report({ steps: [...large.steps, leaky] }), { verbose: true });
  expect(text).toContain('planned  delete 1,250 Kind0s, such as shop/item-0\n');
  expect(text).toMatch(/delete Kind0 special\n +Leaks: a disk/);
  expect(text.split('\n').length).toBeLessThan(40);
});

test('puts what a plan leaves alone after its waves', () => {
  const text = renderText(report({ steps: [...steps('skipped'), step('delete', widget, { wave: 4 })] }), {
    verbose: true,
  });
  expect(text).toMatch(/\nWave 1\n +planned .*\n\nLeft alone\n +skipped /);
});

test('shows what a step changes, and of a long text only the lines that differ', () => {
  const diff = [
    { op: 'add', path: 'spec.a', after: { b: 1 } },
    { op: 'remove', path: 'spec.c', before: 'x' },
    { op: 'change', path: 'spec.d', before: 1, after: '1' },
    { op: 'change', path: 'data.conf', before: 'a\nb\nc', after: 'a\nB\nc' },
  ];
  const all = [step('configure', widget, { diff }), ...steps(...Array(5).fill('unchanged'))];
  const lines = renderText(report({ steps: all }), { verbose: true })
    .trim()
    .split(/\n */);
  expect(lines.slice(3)).toEqual([
    '+ spec.a: {"b":1}',
    '- spec.c: "x"',
    '~ spec.d: 1 -> "1"',
    '~ data.conf:',
    '- b',
    '+ B',
    'unchanged  5 objects',
  ]);
});

test('folds gaps by reason', () => {
  const many = Array.from({ length: 200 }, (_, index) => ({ resource: `r${index}`, reason: 'forbidden' }));
  const text = renderText(report({ gaps: [...many, { resource: 'metrics', reason: 'unavailable', context: 'east' }] }));
  expect(text).toContain('Not read: r0, r1, r2, r3 and 196 more: forbidden\nNot read: [east] metrics: unavailable\n');
});

test('colour changes nothing but colour', () => {
  const coloured = renderText(stuckNamespace, { colour: true, width: 60 });
  expect(coloured).toContain('\x1b[31m');
  expect(stripVTControlCharacters(coloured)).toBe(renderText(stuckNamespace, { width: 60 }));
});

test('cluster text cannot forge a line or steer the terminal, in text or JSON', () => {
  const unit = fc.constantFrom('\n', '\r', '\x1b[2J', '\x9b', '\x07', '\u202e', '\u2028', '\u{e0041}', 'a', ' ');
  fc.assert(
    fc.property(fc.string({ unit }), (text) => {
      const hostile = reportSaying(`${text}FORGED`);
      const printed = renderText(hostile, { width: 40 }) + renderText(hostile, { verbose: true }) + renderJson(hostile);
      expect(printed).not.toMatch(/(?!\n)[\p{Cc}\p{Cf}\p{Zl}]/u);
      expect(renderText(reportSaying(`x${text}FORGED`))).not.toMatch(/^FORGED/m);
      expect(JSON.parse(renderJson(hostile))).toEqual(hostile);
    }),
    { seed: 1 },
  );
});

test('does not wrap a command inside a warning', () => {
  const command = 'unmoor sweep --duplicates awsclusters.infrastructure.example.com -n shop --context=prod';
  const warnings = [`Remove the copies with: ${command}`, `Later, \`${command}\` removes them.`];
  expect(renderText(report({ warnings }), { width: 60 }).split('\n').slice(2, -1)).toEqual([
    'Warning: Remove the copies with:',
    `         ${command}`,
    'Warning: Later,',
    `         \`${command}\``,
    '         removes them.',
  ]);
});
