import { expect, test } from 'vitest';
import { why } from '../../test/support/graph.ts';
import { stuck } from '../../test/support/world.ts';

const leaks = async (finalizer, body?) => (await why(stuck({ finalizers: [finalizer], ...body })))[0].leaks;

test('an unconfirmed entry reads as an unknown finalizer, unless it warns of data', async () => {
  expect(await leaks('example.org/unheard-of')).toEqual([expect.stringContaining('not in the catalogue')]);
  expect(await leaks('kopf.zalando.org/KopfFinalizerMarker')).toEqual(await leaks('example.org/unheard-of'));
  expect(await leaks('longhorn.io')).toEqual(['DATA MAY BE LOST']);
  expect(await leaks('strimzi.io/topic-operator')).toEqual([expect.stringContaining('deletes the topic')]);
});

test.each([
  ['an ARN', { bucketArn: 'arn:aws:s3:::kites' }, 'oak: spec.bucketArn = arn:aws:s3:::kites'],
  [
    'a URL, without its password',
    { databaseUrl: 'postgres://app:hunter2@db/shop' },
    'oak: spec.databaseUrl = postgres://db',
  ],
])('an identifier that would be lost is named: %s', async (_, spec, leak) => {
  const findings = await why(stuck({ spec }));
  expect(findings[0].leaks).toContain(leak);
  expect(JSON.stringify(findings)).not.toContain('hunter2');
});
