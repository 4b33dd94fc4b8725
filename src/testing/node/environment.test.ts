import { expect, test } from 'vitest';
import { expand, fieldOf } from './environment.ts';
import { relocate } from './volumes.ts';

test.for([
  ['--to=$(A)/$(A)', '--to=1/1'],
  ['$(MISSING) $(constructor) $A $(A', '$(MISSING) $(constructor) $A $(A'],
  ['$$(A) $$$(A)', '$(A) $1'],
  ['$(NESTED)', '$(A)'],
])('%s expands to %s', ([text, expanded]) => {
  expect(expand(text, { A: '1', NESTED: '$(A)' })).toBe(expanded);
});

test.for([
  ['metadata.name', 'web'],
  ["metadata.labels['app.kubernetes.io/name']", 'shop'],
  ["metadata.labels['none']", ''],
  ['metadata.labels', 'app.kubernetes.io/name="shop"'],
])('the field %s is %j', ([path, value]) => {
  expect(fieldOf({ metadata: { name: 'web', labels: { 'app.kubernetes.io/name': 'shop' } } }, path)).toBe(value);
});

test.for([
  ['/csi', '/root/csi'],
  ['--socket=unix:///csi/csi.sock', '--socket=unix:///root/csi/csi.sock'],
  ['--files=/csi/a,/etc/b,/csi/c', '--files=/root/csi/a,/etc/b,/root/csi/c'],
  ['/csi-other', '/csi-other'],
  ['https://example.test/csi', 'https://example.test/csi'],
])('with a volume at /csi, %s becomes %s', ([text, moved]) => {
  expect(relocate(text, ['/csi'], '/root')).toBe(moved);
});
