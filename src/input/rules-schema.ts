import * as z from 'zod';
import type { Catalogue } from '../catalogue/catalogue.ts';

const RULES_VERSION = 'unmoor/v1';

const text = z.string().min(1);
const texts = z.array(text);
const labels = z
  .record(z.string(), z.string())
  .refine((all) => Object.keys(all).length > 0, 'needs at least one label');
const kind = z.string().regex(/^[A-Z][A-Za-z0-9]*(\.[a-z0-9.-]+)?$/, 'expected Kind.group, such as Deployment.apps');
const kinds = z.array(kind).min(1);
const path = z.string().regex(/^[^.\s[\]]+(\.[^.\s[\]]+)*$/, 'expected a dotted path, such as spec.poolName');

const controller = z.strictObject({
  description: text.optional(),
  builtIn: z.boolean().optional(),
  hosted: z.boolean().optional(),
  workloads: texts.optional(),
  labels: labels.optional(),
  leases: texts.optional(),
});

const loss = z.enum(['none', 'cluster', 'external', 'data']);
const values = z
  .array(z.union([z.string(), z.boolean()], 'expected text, true or false; put a number in quotes'))
  .min(1);

const fieldTest = z
  .strictObject({
    path: path.optional(),
    annotation: text.optional(),
    label: text.optional(),
    in: values.optional(),
    notIn: values.optional(),
    contains: text.optional(),
  })
  .refine(
    (test) => [test.path, test.annotation, test.label].filter(Boolean).length === 1,
    'needs exactly one of path, annotation and label',
  )
  .refine(
    (test) => [test.in, test.notIn, test.contains].filter(Boolean).length <= 1,
    'takes only one of in, notIn and contains',
  );
const anyOf = z.array(z.union([fieldTest, z.array(fieldTest).min(1)], 'expected a test or a list of tests')).min(1);

const prune = z
  .strictObject({
    inventory: path.optional(),
    labels: z.strictObject({ name: text, namespace: text.optional() }).optional(),
    namespace: z.strictObject({ path, when: anyOf }).optional(),
    order: text.optional(),
    claimedBy: text.optional(),
    evenIfReleased: z.boolean().optional(),
    remote: anyOf.optional(),
    except: anyOf.optional(),
  })
  .refine(({ inventory, labels }) => inventory || labels, 'needs inventory or labels, to find what was deployed');

const awaited = z.union([kind, z.strictObject({ kind, while: anyOf })], 'expected Kind.group, or kind and while');

const finalizer = z.strictObject({
  finalizer: text,
  match: z.enum(['exact', 'prefix', 'suffix']).default('exact'),
  kinds: kinds.optional(),
  project: text.optional(),
  controller: controller.default({}),
  cleansUp: text.optional(),
  // Not knowing what a cleanup does is no reason to call it harmless.
  ifStripped: loss.default('external'),
  destroys: loss.optional(),
  prunes: prune.optional(),
  unless: anyOf.optional(),
  waitsFor: z.array(awaited).min(1).optional(),
  drains: z.boolean().optional(),
  needs: kinds.optional(),
  identifiers: z.array(path).optional(),
  identifierAnnotations: texts.optional(),
  source: text.optional(),
  cleanupSource: text.optional(),
});

const reference = z
  .strictObject({ from: kind, to: kind, path: path.optional(), label: text.optional() })
  .refine((entry) => !entry.path !== !entry.label, 'needs either path or label');

const drainer = z.strictObject({
  name: text,
  finalizer: text.optional(),
  machine: kind.optional(),
  marks: z.array(fieldTest).min(1).optional(),
  timedMark: text.optional(),
  skips: anyOf.optional(),
  taint: text.optional(),
});

const child = z.strictObject({ parent: kind, child: kind, nameLabel: text, namespaceLabel: text.optional() });
const history = z.strictObject({ kind, labels: labels.optional() });
const gitOps = z.strictObject({ name: text, managers: texts.default([]), markers: texts.default([]) });

const producer = z
  .strictObject({
    name: text,
    kind: kind.optional(),
    namedBy: z.array(z.union([z.strictObject({ label: text }), z.strictObject({ annotation: text })])).optional(),
    namespaceLabel: text.optional(),
    marks: anyOf.optional(),
    inventory: path.optional(),
    exceptItems: anyOf.optional(),
    except: anyOf.optional(),
    remote: anyOf.optional(),
    idle: z.array(z.strictObject({ when: anyOf, until: text })).optional(),
    stop: z
      .strictObject({
        summary: text,
        patch: z.record(z.string(), z.unknown()).optional(),
        inherited: z.boolean().optional(),
      })
      .optional(),
    source: text.optional(),
  })
  .refine(({ namedBy, marks }) => namedBy || marks, 'needs namedBy or marks, to know its products');

/** A heading with nothing under it is null in YAML. */
function section<Entry extends z.ZodType>(entry: Entry): z.ZodType<z.output<Entry>[]> {
  return z
    .array(entry)
    .nullish()
    .transform((entries) => entries ?? []);
}

export const rulesSchema: z.ZodType<Catalogue> = z.strictObject({
  apiVersion: z.literal(RULES_VERSION, `expected ${RULES_VERSION}, the only version that this release reads`),
  kind: z.literal('Rules', 'expected Rules'),
  finalizers: section(finalizer),
  drainers: section(drainer),
  references: section(reference),
  children: section(child),
  history: section(history),
  gitOps: section(gitOps),
  producers: section(producer),
});
