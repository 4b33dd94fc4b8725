import { kindArg } from '../../diagnose/advice.ts';
import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { namespaceState } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { builtin } from '../../model/builtins.ts';
import { CAP_PREFIX } from '../../model/conventions.ts';
import { valueAt } from '../../model/fields.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { quantityAt } from '../../model/quantity.ts';
import { describeObject, refOf } from '../../model/ref.ts';
import type { Note } from '../../model/report.ts';
import { resourceName } from '../../model/resource.ts';
import type { Step } from '../../model/step.ts';
import { counted, pluralOf } from '../../model/wording.ts';
import type { Contribution } from './situation.ts';

/** The kind of a runaway's copies, in their namespace. */
interface Usage {
  namespace: string;
  /** As a quota names it. */
  key: string;
  count: number;
  /** Those with no scope, which count every object. */
  quotas: KubeObject[];
}

/**
 * A quota with room for the other objects of the kind and for one copy. That is far below what is in use, so nothing
 * more is created now, and the copies cannot pile up again after a sweep.
 */
export function cap(graph: Graph, runaway: Diagnosis): Contribution {
  const usage = usageOf(graph, runaway);
  if (!usage || namespaceState(graph, usage.namespace) === 'terminating') return {};
  if (enforcer(usage)) return {};
  const { namespace, key, count, quotas } = usage;
  const { kind } = runaway.objects[0];
  const limit = count - runaway.objects.length + 1;
  const resource = builtin.resourceQuota;
  const name = CAP_PREFIX + key.slice('count/'.length);
  const spec = { hard: { [key]: String(limit) } };
  const object: Manifest = { apiVersion: 'v1', kind: resource.kind, metadata: { namespace, name }, spec };
  const earlier = quotas.find(({ metadata }) => metadata.name === name);
  const about = {
    resource,
    reason: `allows ${counted(limit, kind)}: those that are not copies, and one more`,
    leaks: runaway.advice.find(({ repair }) => repair?.type === 'cap')?.leaks,
  };
  const write: Step = earlier
    ? { action: 'patch', ...about, object: earlier, patch: { spec }, purpose: 'lower its limit' }
    : { action: 'create', ...about, object };
  // Admission goes by the status, and lets everything through until the limit is there.
  const test = (live: KubeObject): boolean => quantityAt(live, 'status.hard', key) <= count;
  return {
    steps: [write],
    checks: [{ action: 'wait', resource, object, until: { type: 'holds', goal: 'take effect', test } }],
  };
}

/** What is left for the user to do about a runaway that a quota has stopped. Undefined while it can still grow. */
export function cappedNotes(graph: Graph, runaway: Diagnosis): Note[] | undefined {
  // A full quota does not settle a pile-up, which no sweep would remove.
  const usage = runaway.advice.some(({ repair }) => repair?.type === 'cap') ? usageOf(graph, runaway) : undefined;
  const quota = usage && enforcer(usage);
  if (!usage || !quota) return undefined;
  const [copy] = runaway.objects;
  const inNamespace = (...words: string[]): string[] => [...words, '-n', usage.namespace];
  const isCounted = !Number.isNaN(quantityAt(quota, 'status.used', usage.key));
  return [
    {
      text: `${describeObject(quota)} stops the growth at ${counted(usage.count, copy.kind)}. Remove the copies with`,
      argv: inNamespace('unmoor', 'sweep', '--duplicates', kindArg(graph, refOf(copy))),
    },
    {
      text: 'Once the producer is fixed, lift the limit with',
      argv: inNamespace('kubectl', 'delete', `quota/${quota.metadata.name}`),
    },
    ...(isCounted
      ? []
      : [`The quota has not counted the ${pluralOf(copy.kind)} yet. Until it has, it refuses even the one that fits.`]),
  ];
}

function usageOf(graph: Graph, { objects: [copy] }: Diagnosis): Usage | undefined {
  const { namespace } = copy.metadata;
  const resource = graph.resourceOf(copy);
  if (!namespace || !resource) return undefined;
  const quotas = graph
    .list(builtin.resourceQuota, { namespace, whole: true })
    .objects.filter((quota) => !valueAt(quota, 'spec.scopes') && !valueAt(quota, 'spec.scopeSelector'));
  const count = graph.list(resource, { namespace }).objects.length;
  return { namespace, key: `count/${resourceName(resource)}`, count, quotas };
}

function enforcer({ quotas, key, count }: Usage): KubeObject | undefined {
  return quotas.find((quota) => ['spec.hard', 'status.hard'].every((path) => quantityAt(quota, path, key) <= count));
}
