import { weakest } from '../../graph/confidence.ts';
import type { Graph } from '../../graph/graph.ts';
import { type Need, needsOf } from '../../graph/needs.ts';
import { possibleSecretsOf, secretBehind } from '../../graph/references.ts';
import { isCustom } from '../../graph/traits.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { stringAt } from '../../model/fields.ts';
import type { KubeObject } from '../../model/object.ts';
import { describeRef, groupKindOf, type Ref, refTo } from '../../model/ref.ts';
import type { Confidence, Evidence } from '../../model/report.ts';
import { isFingerprint, shapeOf } from '../../secrets/fingerprint.ts';
import { isAboutDeletion, isTransportError, wordsOf } from '../classify-message.ts';
import { denialOf } from '../denials.ts';
import type { Advice, Verdict } from '../diagnosis.ts';
import { evidenceAbout } from '../evidence.ts';
import { controllerRef, type FinalizerContext, onFinalizer } from '../finalizer-context.ts';
import { releaseAdvice } from '../leaks.ts';
import { type NotFound, notFoundIn } from '../not-found.ts';
import { latestComplaints } from '../symptoms.ts';

interface Missing {
  ref: Ref;
  confidence: Confidence;
  evidence: Evidence[];
}

interface Dangling extends Missing, Pick<Need, 'via' | 'viaOwner'> {
  weight: (typeof WEIGHTS)[number];
}

/** By the words of the field that refers, and of the kind that it refers to. */
const CREDENTIALS = /\b(secrets?|credentials?|creds|account|identity|auth[a-z]*|provider|issuer|store|kubeconfig)\b/;
/** What the object was made from, or what its controller writes. A cleanup reads neither. */
const SOURCE_OR_OUTPUT =
  /\b((?<!credentials? )source|template|image|restore|clone|write|output|target secret|pull|bootstrap|user data)\b/;
/** How a failure reads when it comes of missing credentials. */
const OF_LOGGING_IN =
  /\b(secrets?|credentials?|creds|token|password|auth|authenticat[a-z]+|unauthenticated|unauthori[sz]ed|log ?in|401)\b/;
const NODE_ADVICE: Advice = {
  summary:
    'If the machine still exists, let it join the cluster again. If not, check that nothing is still attached to it.',
};
const WEIGHTS = ['credentials', 'other', 'source'] as const;

/** The controller says that it cannot find an object, and the object is not there. */
export function dependencyReportedMissing(context: FinalizerContext): Verdict | undefined {
  for (const { message, evidence, isExplicit } of latestComplaints(context.symptoms)) {
    const missing = notFoundIn(context.graph, message)
      .map((notFound) => confirm(context, notFound))
      .find(Boolean);
    if (!missing) continue;
    const confidence = weakest(missing.confidence, evidence.source === 'log' && !isExplicit ? 'likely' : 'certain');
    return verdict(context, { ...missing, confidence, evidence: [evidence, ...missing.evidence] });
  }
  return undefined;
}

/** The controller does not name what is missing, but its words fit: they are about logging in, or about a link on the way. */
export function dependencyImplied(context: FinalizerContext): Verdict | undefined {
  const { object, symptoms } = context;
  if (!isCleanedUpByReferences(object)) return undefined;
  const complaints = latestComplaints(symptoms);
  // One that waits for an object to go is not held up by its absence.
  const waits = symptoms.filter(
    (it) => it.messageClass === 'wait' && !it.isDeliberate && !isAboutDeletion(it.fullText),
  );
  for (const { message, evidence } of complaints.length > 0 ? complaints : waits.slice(0, 1)) {
    if (isTransportError(message) || denialOf(message)) continue;
    const missing = danglingReferences(context).find((dangling) => fits(message, dangling));
    if (missing) return verdict(context, { ...missing, evidence: [evidence, ...missing.evidence] });
  }
  return undefined;
}

/** The Secrets of an Ingress or a Pod are for running it. A volume names those that its driver deletes it with. */
function isCleanedUpByReferences(object: KubeObject): boolean {
  return isCustom(object) || isKind(object, builtin.volume);
}

function fits(message: string, { ref, weight, via, viaOwner }: Dangling): boolean {
  const words = wordsOf(message);
  if (weight === 'credentials' && !viaOwner && OF_LOGGING_IN.test(words)) return true;
  const isUnusable =
    /\b(not (yet )?(ready|available|found|initiali[sz]ed)|missing|(get|getting|fetch|load|resolve|retrieve))\b/.test(
      words,
    );
  return isUnusable && [ref, ...via].some(({ kind }) => ` ${words} `.includes(` ${wordsOf(kind)} `));
}

/** Nobody complains, but the object refers to one that is not there. In a deleted namespace nearly all do. */
export function dependencyFoundMissing(context: FinalizerContext): Verdict | undefined {
  const { object, health, hasLeader } = context;
  const isServed = health?.state === 'running' || hasLeader;
  // Most of what a built-in object refers to is for running it, not for cleaning up after it.
  if (!isCustom(object) && (!isServed || isKind(object, builtin.pod))) return undefined;
  const needed = missingKind(context);
  if (needed) return verdict(context, { ...needed, confidence: isServed ? 'likely' : 'possible' });
  const [dangling] = danglingReferences(context);
  return dangling && verdict(context, { ...dangling, confidence: 'possible' });
}

/** A field such as `webhookSecret` reads like a name, and no Secret has it. It may be a literal, so it is not shown. */
export function secretPossiblyMissing(context: FinalizerContext): Verdict | undefined {
  const { graph, object } = context;
  if (!isCustom(object)) return undefined;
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

/** The missing objects that a cleanup could need, the likeliest first. */
export function danglingReferences(context: FinalizerContext): Dangling[] {
  return missingReferences(context).filter(({ weight }) => weight !== 'source');
}

function missingReferences({ graph, object }: FinalizerContext): Dangling[] {
  const needs = [...needsOf(graph, object), ...nodeNeededBy(graph, object)];
  const missing = needs.flatMap(({ to, route, paths, via, viaOwner }): Dangling[] => {
    const found = graph.find(to);
    if (found.state !== 'absent') return [];
    const text = `${route} refers to ${describeRef(to)}, which does not exist`;
    const evidence: Evidence[] = [{ source: 'reference', text, object: to }];
    const confidence = weakest(found.trust, viaOwner ? 'possible' : 'likely');
    return [{ ref: to, confidence, evidence, via, viaOwner, weight: weightOf(to, paths) }];
  });
  return missing.sort((a, b) => WEIGHTS.indexOf(a.weight) - WEIGHTS.indexOf(b.weight));
}

/** What is attached to a Node is undone there, or in its name. A Pod on a Node that has gone is simply removed. */
function nodeNeededBy(graph: Graph, object: KubeObject): Need[] {
  const path = 'spec.nodeName';
  const name = isKind(object, builtin.pod) ? undefined : stringAt(graph.whole(object), path);
  if (!name || isFingerprint(name)) return [];
  return [{ to: refTo(builtin.node, name), route: path, paths: [path], via: [], viaOwner: false }];
}

function weightOf({ kind }: Ref, paths: readonly string[]): Dangling['weight'] {
  // The domain of an annotation says nothing of what it is for.
  const words = wordsOf(paths.map((path) => path.replace(/.*\//, '').replace(/[.-]/g, ' ')).join(' '));
  if (SOURCE_OR_OUTPUT.test(words)) return 'source';
  return CREDENTIALS.test(`${words} ${wordsOf(kind)}`) ? 'credentials' : 'other';
}

export function missingKind({ graph, object, attribution }: FinalizerContext): Missing | undefined {
  const { namespace } = object.metadata;
  for (const key of attribution.entry?.needs ?? []) {
    const resource = graph.kinds.get(key);
    const listing = resource && graph.list(resource, { namespace });
    if (!resource || !listing?.trust || listing.objects.length > 0) continue;
    const text = `its controller needs a ${resource.kind} in this namespace, and there is none`;
    return { ref: refTo(resource, '*', namespace), confidence: 'likely', evidence: [{ source: 'catalogue', text }] };
  }
  return undefined;
}

function confirm(
  context: FinalizerContext,
  { resource, name, namespace: statedNamespace, mayBeForeign }: NotFound,
): Missing | undefined {
  const { graph, object } = context;
  if (resource.kind === object.kind && name === object.metadata.name) return undefined;
  const isMeant = (ref: Ref): boolean => ref.name === name && ref.kind === resource.kind;
  const referred = missingReferences(context).find(({ ref }) => isMeant(ref));
  if (referred) return { ...referred, confidence: graph.isDump ? 'likely' : 'certain' };
  if (mayBeForeign) return undefined;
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
  const evidence = [evidenceAbout(ref, 'does not exist', 'object')];
  return { ref, confidence: first.trust === 'certain' ? 'certain' : 'likely', evidence };
}

function verdict(context: FinalizerContext, { ref, confidence, evidence }: Missing): Verdict {
  const { graph, object, finalizer } = context;
  const isNamed = ref.name !== '*';
  const missing = isNamed ? describeRef(ref) : `a ${groupKindOf(ref)}`;
  const restore: Advice = {
    summary: `Bring back ${missing} from a backup, and the controller will finish.${isNamed ? ' Only if unmoor deleted it does its journal have a copy.' : ''}`,
    repair: isNamed ? { type: 'restore', missing: ref } : undefined,
  };
  return onFinalizer(context, {
    cause: 'dependency-missing',
    confidence,
    summarise: (what) => `The cleanup behind finalizer ${finalizer} on ${what} needs ${missing}, which is gone`,
    culprit: ref,
    evidence,
    advice: [
      isKind(ref, builtin.node) ? NODE_ADVICE : restore,
      releaseAdvice(graph, object, finalizer, 'Or release the finalizer, and clean up by hand.'),
    ],
  });
}
