import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stuckNamespace } from '../../test/support/reports.ts';
import { parseYaml } from '../input/yaml.ts';
import { LargeInteger } from '../model/exact-json.ts';
import { renderYaml } from './yaml.ts';

const throughYaml = (value) => parseYaml(renderYaml(value), 'report');

test('holds what the JSON holds, as kubectl would read it', () => {
  expect(throughYaml(stuckNamespace)).toEqual(stuckNamespace);
  const text = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.constantFrom('yes', 'N', 'Off', 'null', '1e3', '.inf', 'a: b'),
  );
  const value = fc.anything({
    key: text.filter((key) => key !== '__proto__'),
    values: [text, fc.integer(), fc.boolean()],
  });
  const isKept = (after) => void expect(throughYaml({ after })).toEqual({ after });
  fc.assert(fc.property(value, isKept), { seed: 1 });
});

test('keeps every digit, and lets no control character through', () => {
  expect(renderYaml({ size: new LargeInteger('9007199254740993'), text: '\u001b[2J\u202e', none: undefined })).toBe(
    'size: 9007199254740993\ntext: "\\u001b[2J\\u202e"\n',
  );
});
