import { expect, test } from 'vitest';
import { parseSelector } from './selector-text.ts';
import { matchesSelector } from './selectors.ts';

const labels = { app: 'shop', env: 'dev' };
const where = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] });

test.each([
  [undefined, true],
  [{}, true],
  [{ matchLabels: { app: 'shop' } }, true],
  [{ matchLabels: { app: 'shop', tier: 'db' } }, false],
  [where('env', 'In', 'dev', 'test'), true],
  [where('tier', 'In', 'db'), false],
  [where('env', 'NotIn', 'dev'), false],
  [where('tier', 'NotIn', 'db'), true],
  [where('env', 'Exists'), true],
  [where('env', 'DoesNotExist'), false],
  [where('env', 'Like', 'dev'), false],
  [{ matchLabels: { app: 'web' }, ...where('env', 'Exists') }, false],
])('%j matches: %s', (selector, expected) => {
  expect(matchesSelector(labels, selector)).toBe(expected);
});

test.each([
  ['app=shop', true],
  ['app==shop,tier!=db', true],
  ['env in (dev, test),!tier', true],
  ['app', true],
  ['app=web', false],
  ['env notin (dev)', false],
  ['!app', false],
  ['tier', false],
])('-l "%s" matches: %s', (text, expected) => {
  expect(parseSelector(text)({ metadata: { labels } })).toBe(expected);
});

test('a broken selector is an error', () => {
  expect(() => parseSelector('app=(shop')).toThrow('not a label selector');
});
