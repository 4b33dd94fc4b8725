import * as z from 'zod';
import { CAUSES, type Cause } from '../model/causes.ts';
import type { Position } from '../model/errors.ts';
import { lineOf, parseStrictly } from './strict-file.ts';

const text = z.string().trim().min(1, 'must not be empty');
const MATCHED = ['cause', 'kind', 'namespace', 'name', 'finalizer'] as const;

const entry = z
  .strictObject({
    cause: z.enum(Object.keys(CAUSES) as Cause[], 'is not a cause that unmoor reports').optional(),
    kind: text.optional(),
    namespace: text.optional(),
    name: text.optional(),
    finalizer: text.optional(),
    context: text.optional(),
    reason: text,
    until: z.iso.date('must be a date such as 2027-03-31').optional(),
  })
  .refine((it) => MATCHED.some((key) => /[^*]/.test(it[key] ?? '')), {
    error: `would ignore everything; give one of ${MATCHED.join(', ')}`,
  });

const schema = z.strictObject({
  apiVersion: z.literal('unmoor/v1', 'must be unmoor/v1; a later version needs a later unmoor'),
  kind: z.literal('Ignore', 'must be Ignore'),
  findings: z.array(entry).nullable(),
});

export type IgnoreEntry = z.infer<typeof entry> & { position: Position };

export function parseIgnoreFile(text: string, file: string): IgnoreEntry[] {
  const { findings } = parseStrictly(schema, text, file);
  return (findings ?? []).map((it, index) => ({ ...it, position: { file, line: lineOf(text, ['findings', index]) } }));
}
