import { weakest } from '../../graph/confidence.ts';
import { refTo } from '../../graph/contents.ts';
import type { Graph } from '../../graph/graph.ts';
import { needsOf } from '../../graph/needs.ts';
import { possibleSecretsOf, secretBehind } from '../../graph/references.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { describeRef, groupKindOf, groupOf, type Ref } from '../../model/ref.ts';
import type { Confidence, Evidence } from '../../model/report.ts';
import type { Resource } from '../../model/resource.ts';
import { shapeOf } from '../../secrets/fingerprint.ts';
import { isBuiltInGroup, splitKind } from '../../snapshot/kinds.ts';
import type { Verdict } from '../diagnosis.ts';
import { controllerEvidence, controllerRef, type FinalizerContext } from '../finalizer-context.ts';
import { releaseAdvice } from '../leaks.ts';
import { isComplaint } from '../symptoms.ts';

interface Missing {
  ref: Ref;
  confidence: Confidence;
  evidence: Evidence[];
}

/** `Kind.group "name" not found`, as the API machinery words it, or `kind namespace/name not found`. */
const NOT_FOUND =
  /([A-Za-z][\w.-]*) (?:\\*["']([\w.:/-]+)\\*["']|([\w.-]+\/[\w.-]+)) (?:was |is )?(?:not found|does not exist)/g;

/** The controller says that it cannot find an object, and the object is not there. */
export function dependencyReportedMissing(context: FinalizerContext): Verdict | undefined {
  const complaints = context.symptoms.filter(isComplaint);
  // Each source's latest word counts. An earlier complaint has been overtaken.
  const latest = complaints.filter(
    ({ evidence }, index) => index === complaints.findIndex((other) => other.evidence.source === evidence.source),
  );
  for (const { message, evidence } of latest) {
    const missing = [...message.matchAll(NOT_FOUND)]
      .map(([, kind = '', quoted, path]) => confirm(context, kind, quoted ?? path ?? ''))
      .find(Boolean);
    if (missing) return verdict(context, { ...missing, evidence: [evidence, ...missing.evidence] });
  }
  return undefined;
}

/** Nobody complains, but the object refers to one that is not there. */
export function dependencyFoundMissing(context: FinalizerContext): Verdict | undefined {
  const { object, health, hasLeader } = context;
  const isServed = health?.state === 'running' || hasLeader;
  // Most of what a built-in object refers to is for running it, not for cleaning up after it.
  if (isBuiltInGroup(groupOf(object.apiVersion)) && (!isServed || isKind(object, builtin.pod))) return undefined;
  const missing = missingReferences(context)[0] ?? missingKind(context);
  return (
    missing &&
    verdict(context, { ...missing, confidence: weakest(missing.confidence, isServed ? 'likely' : 'possible') })
  );
}

/** A field such as `webhookSecret` reads like a name, and no Secret has it. It may be a literal, so it is not shown. */
export function secretPossiblyMissing(context: FinalizerContext): Verdict | undefined {
  const { graph, object } = context;
  if (isBuiltInGroup(groupOf(object.apiVersion))) return undefined;
  const { namespace } = object.metadata;
  const field = possibleSecretsOf(graph.whole(object) ?? object).find(
    ({ path, hidden }) =>
      path.startsWith('spec.') && shapeOf(hidden) === 'name' && !secretBehind(graph, object, hidden),
  );
  if (!field || !graph.list(builtin.secret, { namespace }).trust) return undefined;
  const text = `no Secret has the name in ${field.path}; the value is not shown, because it may be a secret itself`;
  const ref = refTo(builtin.secret, '*', namespace);
  return verdict(context, { ref, confidence: 'possible', evidence: [{ source: 'reference', text }] });
}

export function missingReferences({ graph, object }: FinalizerContext): Missing[] {
  return needsOf(graph, object).flatMap(({ to, route, viaOwner }) => {
    const found = graph.find(to);
    if (found.state !== 'absent') return [];
    const evidence: Evidence[] = [
      { source: 'reference', text: `${route} refers to ${describeRef(to)}, which does not exist`, object: to },
    ];
    return [{ ref: to, confidence: weakest(found.trust, viaOwner ? 'possible' : 'likely'), evidence }];
  });
}

export function missingKind({ graph, object, attribution }: FinalizerContext): Missing | undefined {
  const { namespace } = object.metadata;
  for (const key of attribution.entry?.needs ?? []) {
    const resource = graph.kinds.get(key);
    const listing = resource && graph.list(resource, { namespace });
    if (!resource || !listing?.trust || listing.objects.length > 0) continue;
    const evidence: Evidence[] = [
      { source: 'catalogue', text: `its controller needs a ${resource.kind} in this namespace, and there is none` },
    ];
    return { ref: refTo(resource, '*', namespace), confidence: 'likely', evidence };
  }
  return undefined;
}

function confirm(context: FinalizerContext, kindName: string, path: string): Missing | undefined {
  const { graph, object } = context;
  const resource = resourceCalled(graph, kindName);
  const [name = '', statedNamespace] = path.split('/').reverse();
  if (!resource || (resource.kind === object.kind && name === object.metadata.name)) return undefined;
  const isMeant = (ref: Ref): boolean => ref.name === name && ref.kind === resource.kind;
  const referred = missingReferences(context).find(({ ref }) => isMeant(ref));
  if (referred) return { ...referred, confidence: graph.snapshot.origin.source === 'cluster' ? 'certain' : 'likely' };
  if (needsOf(graph, object).some(({ to }) => isMeant(to) && graph.find(to).state === 'present')) return undefined;

  // The message rarely tells the namespace. It is the object's own, or the controller's.
  const namespaces = statedNamespace
    ? [statedNamespace]
    : [object.metadata.namespace, controllerRef(context)?.namespace].filter(Boolean);
  const refs = (namespaces.length > 0 ? namespaces : [undefined]).map((namespace) => refTo(resource, name, namespace));
  const states = refs.map((ref) => graph.find(ref));
  const [ref] = refs;
  if (!ref || states.some(({ state }) => state === 'present')) return undefined;
  const [first] = states;
  if (first?.state !== 'absent') return { ref, confidence: 'likely', evidence: [] };
  const evidence: Evidence[] = [{ source: 'object', text: `${describeRef(ref)} does not exist`, object: ref }];
  return { ref, confidence: first.trust === 'certain' ? 'certain' : 'likely', evidence };
}

/** A cloud's `ResourceGroup "x" not found` reads the same, so the kind must be a cluster's. */
function resourceCalled(graph: Graph, name: string): Resource | undefined {
  const { kind, group } = splitKind(name);
  const served = graph.kinds.named(kind).filter((resource) => !group || resource.group === group);
  if (served.length > 0) return served.find((resource) => isBuiltInGroup(resource.group)) ?? served[0];
  return group.includes('.') ? { group, version: '', kind, plural: '', namespaced: true } : undefined;
}

function verdict(context: FinalizerContext, { ref, confidence, evidence }: Missing): Verdict {
  const { graph, object, finalizer } = context;
  const isNamed = ref.name !== '*';
  const missing = isNamed ? describeRef(ref) : `a ${groupKindOf(ref)}`;
  return {
    cause: 'dependency-missing',
    confidence,
    summarise: (what) => `The cleanup behind finalizer ${finalizer} on ${what} needs ${missing}, which is gone`,
    objects: [object],
    culprit: ref,
    finalizer,
    evidence: [...evidence, ...controllerEvidence(context)],
    advice: [
      {
        summary: `Bring back ${missing} from a backup, and the controller will finish.${isNamed ? ' Only if unmoor deleted it does its journal have a copy:' : ''}`,
        repair: isNamed ? { type: 'restore', missing: ref } : undefined,
      },
      releaseAdvice(graph, object, finalizer, 'Or release the finalizer, and clean up by hand.'),
    ],
  };
}
