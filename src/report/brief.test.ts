import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { finding, ref, report, step, stuckNamespace } from '../../test/support/reports.ts';
import { renderText } from './text.ts';

const widget = ref('Widget', 'one', 'shop');
const volume = ref('PersistentVolume', 'disk');
const [, gone] = stuckNamespace.findings;
const linesOf = (text) => text.trimEnd().split('\n');
const effect = (effect, object, reason) => ({ effect, object, objects: [object], count: 1, reason, restorable: true });

describe('a diagnosis', () => {
  test('gives the verdict, the chain, one piece of evidence, and the next command with its cost', () => {
    expect(renderText({ ...stuckNamespace, findings: [gone], gaps: [] }, { width: 100 })).toMatchInlineSnapshot(`
      "Namespace shop is stuck: controller-gone (likely).

      Namespace shop
      └─ 5,000 Records, such as shop/www  ← controller-gone, deleting for 3d3h

      Cause     The controller that serves dns.example.com/record lived in this namespace, and was deleted
                with it.
      Evidence  rbac: ClusterRoleBinding dns names ServiceAccount shop/dns, which is gone
      Next      Install the controller in another namespace.
      Or        Release the finalizer.
          unmoor fix namespace/shop --finalizer dns.example.com/record '--context=production (europe)'
      Cost      the DNS record www.example.com
      -v shows all the evidence, and every remedy.
      "
    `);
  });

  test('of one cause fits in 15 lines, however long its chain and its quotations', () => {
    const words = (most) =>
      fc
        .array(fc.stringMatching(/^[a-z]{1,12}$/), { minLength: 1, maxLength: most, size: 'max' })
        .map((it) => it.join(' '));
    fc.assert(
      fc.property(words(90), words(90), words(30), fc.nat(50), (summary, text, leak, depth) => {
        const chain = Array.from({ length: depth }, (_, index) => ref('Link', `l${index}`));
        const remedies = [{ summary: leak, command: 'unmoor fix link/l0 --force', leaks: [leak, leak] }];
        const one = finding({ summary, chain, evidence: [{ source: 'log', text }], remedies });
        const lines = linesOf(renderText(report({ target: chain[0], findings: [one] }), { width: 80 }));
        expect(lines.length).toBeLessThanOrEqual(15);
        expect(lines).toContain('    unmoor fix link/l0 --force');
      }),
      { seed: 1, numRuns: 50 },
    );
  });

  test('keeps the end of an error that it has to shorten', () => {
    const summary = `${'failed to reconcile: '.repeat(60)}access denied`;
    expect(renderText(report({ findings: [finding({ summary })] }), { width: 60 })).toMatch(/… .*access denied\n/);
  });

  test('does not quote a log line twice', () => {
    const evidence = [{ source: 'log', text: 'no such zone', object: ref('Pod', 'dns', 'infra') }];
    const text = renderText(report({ findings: [finding({ summary: 'It fails: "no such zone"', evidence })] }));
    expect(text).toContain('Evidence  log of Pod infra/dns, as quoted\n');
  });

  test('puts destroyed data first in a cost, and leaves out what was going anyway', () => {
    const shop = ref('Namespace', 'shop');
    const impact = [effect('deleted', shop), effect('deleted', ref('Secret', 'key')), effect('data-destroyed', volume)];
    const remedies = [{ summary: 'Release it.', command: 'unmoor fix', leaks: ['a zone', 'its ID'], impact }];
    expect(renderText(report({ findings: [finding({ chain: [shop], remedies })] }))).toContain(
      'Cost      DESTROYS THE DATA of PersistentVolume disk; a zone; deletes Secret key\n',
    );
  });
});

describe('a plan', () => {
  const release = step('release', widget, { wave: 1, reason: 'its controller is gone', leaks: ['a zone'] });
  const impact = [effect('deleted', widget, 'once no finalizer is left')];
  const plan = report({ target: widget, impact, steps: [release], warnings: ['Flux may undo this.'] });

  test('gives the impact, the steps, and the findings that it will not solve', () => {
    const findings = [finding({ summary: 'Solved.', planned: true }), { ...gone, planned: false }];
    expect(renderText({ ...plan, findings }, { width: 100 })).toMatchInlineSnapshot(`
      "Found 2 problems in 5,001 objects. 1 change planned; none made.
      Impact
        deleted  Widget shop/one: once no finalizer is left
        restore can bring back 1 object.
      Steps
        release Widget one (its controller is gone)
          Leaks: a zone
      This plan will not solve: controller-gone (likely, not proven)
      Cause     The controller that serves dns.example.com/record lived in this namespace, and was deleted
                with it.
      Next      Install the controller in another namespace.
      Or        Release the finalizer.
          unmoor fix namespace/shop --finalizer dns.example.com/record '--context=production (europe)'
      Cost      the DNS record www.example.com
      Warning: Flux may undo this.
      -v shows all the evidence, and every remedy.
      "
    `);
  });

  test('for many kinds joins them by wave, and never hides a volume', () => {
    const steps = Array.from({ length: 60 }, (_, index) =>
      step('delete', ref(`Kind${index}`, 'x', 'shop'), { wave: 1 + (index % 6), reason: 'in its turn' }),
    );
    const volumes = ['a', 'b', 'c', 'd', 'e'].map((name) => ref('PersistentVolume', name));
    const text = renderText(report({ steps, impact: volumes.map((it) => effect('data-destroyed', it, '1Gi')) }), {
      width: 80,
    });
    expect(linesOf(text).length).toBeLessThanOrEqual(40);
    for (const { name } of volumes) expect(text).toContain(`data destroyed  PersistentVolume ${name}: 1Gi`);
  });

  const several = ['ConfigMap', 'Secret'].map((kind) => ['a', 'b', 'c'].map((name) => ref(kind, name, 'shop')));

  test('says once what it does to several kinds, and what it says of each object', () => {
    const saying = (text, objects) => objects.map(({ kind, name }) => `${kind} shop/${name}${text}`);
    const steps = several.map((objects) =>
      step('release', objects[0], {
        summary: `Release it on 3 ${objects[0].kind}s in shop`,
        objects,
        count: 3,
        wave: 1,
        leaks: ['a zone', ...saying(': no ID', objects)],
      }),
    );
    const warnings = [...saying(' gets a new UID.', several.flat()), ...saying(' is odd.', several[0].slice(1))];
    const long = report({ target: widget, impact, steps, warnings: [...warnings, ...'wxyz'] });
    const text = renderText(long);
    expect(text).toContain('Release it on 3 ConfigMaps and 3 Secrets\n');
    expect(text).toContain('Leaks: a zone; ConfigMap shop/a (and 5 more): no ID\n');
    expect(text.match(/Warning: [A-Z].*/g)).toEqual([
      'Warning: ConfigMap shop/a (and 5 more) gets a new UID.',
      'Warning: ConfigMap shop/b is odd.',
      'Warning: ConfigMap shop/c is odd.',
    ]);
    for (const warning of warnings) expect(renderText(long, { verbose: true })).toContain(warning);
  });

  test('counts the claims whose volumes stay, and names one that cannot be restored', () => {
    const claims = [...'abcde'].map((name) => effect('deleted', ref('Claim', name), `volume ${name} is retained`));
    const lost = { ...effect('deleted', ref('Claim', 'f'), 'for good'), restorable: false };
    expect(renderText({ ...plan, impact: [...claims, lost] }).match(/deleted {2}.*/g)).toEqual([
      'deleted  5 Claims: -v has each; for a, volume a is retained',
      'deleted  Claim f: for good',
    ]);
  });

  test('is not printed again once it has been carried out', () => {
    const done = { ...plan, steps: [{ ...release, status: 'done' }], run: 'r1', finished: true };
    expect(linesOf(renderText(done, { shown: [plan] }))).toEqual([
      'Changes: 1 done.',
      '  done  release Widget shop/one',
      '',
      'Journalled as run r1.',
    ]);
  });

  test('is followed by all that went otherwise', () => {
    const steps = [{ ...release, status: 'failed', reason: 'a webhook refused' }];
    const text = renderText(
      { ...plan, steps, impact: [...impact, effect('deleted', volume, 'unforeseen')], warnings: ['It came back.'] },
      { shown: [plan] },
    );
    expect(text).toMatch(
      /PersistentVolume disk: unforeseen.*failed {2}release Widget one: a webhook refused.*came back/s,
    );
    expect(text).not.toContain('once no finalizer is left');
  });
});
