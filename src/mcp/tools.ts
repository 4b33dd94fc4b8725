import { z } from 'zod';
import type { ChangeRequest } from '../commands/change.ts';
import { deleteObjects } from '../commands/delete/delete.ts';
import { fix } from '../commands/fix/fix.ts';
import type { Host } from '../commands/host.ts';
import { scan } from '../commands/scan/scan.ts';
import { why } from '../commands/why.ts';
import { SECOND } from '../model/duration.ts';
import { checkNamespace } from '../model/namespace.ts';
import type { Report } from '../model/report.ts';
import { shellCommand } from '../model/shell.ts';

export interface Tool<Input extends z.ZodObject = z.ZodObject> {
  description: string;
  input: Input;
  run(input: z.infer<Input>, request: ChangeRequest, host: Host): Promise<Report & { command?: string }>;
}

const place = {
  namespace: z.string().min(1).optional().describe("Default: the context's"),
  context: z.string().min(1).optional().describe('A kubeconfig context. Default: the current one'),
};
const target = z
  .string()
  .regex(/^[^-\s]\S*\/.+$/, 'write it as TYPE/NAME')
  .describe('TYPE/NAME as in kubectl, such as ns/shop or clusters.cluster.x-k8s.io/prod');
const PLAN = 'Changes nothing. Show the person the impact and the command, which asks them before it acts.';

export const TOOLS: Record<string, Tool> = {
  why: tool({
    description:
      'Explains why a Kubernetes object will not go away: stuck in Terminating, blocking a drain, or coming back. ' +
      'Gives the root cause, its evidence, and remedies with what each would cost. Call it before touching a finalizer.',
    input: z.strictObject({ target, ...place }),
    run: ({ target, namespace }, request, host) => why({ ...request, target: [target], namespace }, host),
  }),
  scan: tool({
    description: 'Finds all that is stuck, orphaned or piling up in a cluster, the most important first.',
    input: z.strictObject({
      ...place,
      namespace: place.namespace.describe('Default: the whole cluster'),
      stuckAfterSeconds: z.number().min(0).optional().describe('Younger deletions are passed over. Default: 300'),
    }),
    run: ({ namespace, stuckAfterSeconds: seconds }, request, host) =>
      scan({ ...request, namespace, stuckAfter: seconds && seconds * SECOND }, host),
  }),
  plan_delete: tool({
    description: `Plans a deletion in an order in which nothing gets stuck, with all that it would take along. ${PLAN}`,
    input: z.strictObject({ target, ...place }),
    async run({ target, namespace }, request, host) {
      const { report } = await deleteObjects({ ...request, targets: [target], namespace }, host);
      return withCommand(report, ['delete', target], namespace, request);
    },
  }),
  plan_fix: tool({
    description: `Plans the least damaging repair of what why finds. ${PLAN}`,
    input: z.strictObject({
      target,
      ...place,
      force: z.boolean().optional().describe('Also release finalizers whose controller is proven gone'),
      keep: z.boolean().optional().describe('Rescue an object that was deleted by mistake'),
    }),
    async run({ target, namespace, force, keep }, request, host) {
      const { report } = await fix({ ...request, target: [target], namespace, force, keep }, host);
      const flags = [...(force ? ['--force'] : []), ...(keep ? ['--keep'] : [])];
      return withCommand(report, ['fix', target, ...flags], namespace, request);
    },
  }),
};

function tool<Input extends z.ZodObject>({ run, ...rest }: Tool<Input>): Tool {
  return {
    ...rest,
    run(input, request, host): Promise<Report> {
      if (typeof input.namespace === 'string') checkNamespace(input.namespace);
      return run(input as z.infer<Input>, request, host);
    },
  };
}

/** A plan that was refused, or has nothing to do, has no command. */
function withCommand(
  report: Report,
  words: string[],
  namespace: string | undefined,
  { connectionArgs = [], rules = [] }: ChangeRequest,
): Report & { command?: string } {
  if (!report.steps?.some(({ status }) => status === 'planned')) return report;
  const flags = [...(namespace ? ['-n', namespace] : []), ...rules.map((file) => `--rules=${file}`), ...connectionArgs];
  return { command: shellCommand(['unmoor', ...words, ...flags]), ...report };
}
