// What each source says of a deletion, and which of them to believe.
import { weakest } from '../../graph/confidence.ts';
import type { Graph } from '../../graph/graph.ts';
import {
  type Address,
  type Deletion,
  deedOf,
  deleterOf,
  GARBAGE_COLLECTOR,
  NAMESPACE_CONTROLLER,
  type RequestRecord,
} from '../../model/deletion.ts';
import { MINUTE, SECOND } from '../../model/duration.ts';
import { isTerminating, type KubeObject } from '../../model/object.ts';
import { describeRef, type Ref, refTo } from '../../model/ref.ts';
import { concerning, type Evidence, type Finding, type Remedy } from '../../model/report.ts';
import { listed } from '../../model/wording.ts';
import { quote } from '../advice.ts';
import { prunersBehind } from './controllers.ts';
import { isBy, isByKubelet, type Step } from './requests.ts';
import { isDefinitionOf, isNamespaceOf, type Sought, takesIn } from './sought.ts';
import { trace } from './trace.ts';

export interface Account {
  deletion: Deletion;
  /** The target, if the source names it. */
  named?: Ref;
  /** Whether the source shows that it ever existed. */
  hasExisted: boolean;
  /** The objects through which the cascade came, outermost first. */
  chain: Ref[];
  evidence: Evidence[];
}

const DOUBTS = {
  'dry-run': 'the log leaves out its options, so a dry run would look the same',
  selector: 'a selector chose which, and the log does not name them',
  unconfirmed: 'the guard admitted it, and does not watch the kind to see it succeed',
};
const DEEDS = { create: 'created', use: 'changed', evict: 'evicted', delete: 'deleted' };
const GUESSES = {
  name: 'taken for the owner by its name',
  time: 'taken for the cause only because it came just before',
};

export function accountFrom(
  graph: Graph,
  source: 'audit-log' | 'guard',
  records: readonly RequestRecord[],
  sought: Sought,
  terminating?: KubeObject,
): Account | undefined {
  const isContainer = ({ object }: RequestRecord): boolean =>
    isNamespaceOf(object, sought) || isDefinitionOf(object, sought);
  const traced = trace(
    records.filter((it) => !(isContainer(it) && hasOutlived(graph, it))),
    sought,
    terminating,
  );
  if (!traced) return undefined;
  const { steps, hasExisted } = traced;
  const { user, impersonated, userAgent, at, object, isEdit } = steps[0].request;
  const otherUsers = new Set(steps.flatMap(rivalsOf));
  otherUsers.delete(deleterOf(steps[0].request));
  const [pruner] = prunersBehind(steps[0].request, sought);
  const named = steps.map(({ request }) => request.object).filter(({ name }) => name);
  const own = named.find((it) => takesIn(it, sought));
  // An Event is no proof, since whoever may write one can put any name in it.
  const confidence = weakest(traced.confidence, source === 'guard' ? 'likely' : 'certain');
  const asked = refAt(graph, { ...object, name: object.name ?? sought.name });
  const isCutShort = [GARBAGE_COLLECTOR, NAMESPACE_CONTROLLER].some((it) => isBy(steps[0].request, it));
  return {
    deletion: {
      source,
      confidence,
      object: asked,
      at: new Date(at).toISOString(),
      user: quote(user),
      impersonated: impersonated && quote(impersonated),
      userAgent: userAgent && quote(userAgent),
      ...(otherUsers.size > 0 && { otherUsers: [...otherUsers].map((name) => quote(name)) }),
      ...(isEdit && { act: 'changed' }),
    },
    named: own && refAt(graph, own),
    hasExisted,
    chain: named.filter((it) => it !== own).map((it) => refAt(graph, it)),
    evidence: [
      ...(isCutShort
        ? ['the request that set this controller going is not on record; an earlier log may hold it']
        : []),
      ...(pruner
        ? [`${pruner.entry.name} removes what has left its source, so the history of that may name the person`]
        : []),
      ...steps.map((step) => describeStep(graph, step)),
    ].map((text) => ({ source, text })),
  };
}

/**
 * Given in the order of their authority. One that names the object beats an inference, and of two that are clearly
 * apart in time the later is about the later object of that name.
 */
export function bestOf(accounts: readonly Account[]): Account | undefined {
  const naming = accounts.filter(({ named }) => named);
  const timeOf = ({ deletion }: Account): number => Date.parse(deletion.at);
  const isSuperseded = (one: Account): boolean =>
    naming.some((other) =>
      one.named?.uid && other.named?.uid
        ? one.named.uid !== other.named.uid && timeOf(other) > timeOf(one)
        : timeOf(other) > timeOf(one) + 10 * MINUTE,
    );
  const current = (naming.length > 0 ? naming : accounts).filter((it) => !isSuperseded(it));
  return current.find(({ deletion }) => deletion.confidence !== 'possible') ?? current[0];
}

export function deletedFinding(target: Ref, account: Account, others: readonly Account[], remedies: Remedy[]): Finding {
  const { deletion, chain, hasExisted } = account;
  const isGuess = deletion.confidence === 'possible' && deletion.act !== 'finished';
  const went = `${isGuess ? 'may have gone' : 'went'} ${deletion.act === 'changed' ? 'because of' : 'with'}`;
  const lead =
    chain.length > 0 ? `${went} ${describeRef(deletion.object)}, which was` : isGuess ? 'may have been' : 'was';
  return {
    cause: 'deleted',
    confidence: deletion.confidence,
    summary: `${describeRef(target)}${hasExisted ? '' : ', if it existed,'} ${lead} ${deedOf(deletion)}`,
    ...concerning([target]),
    ...(chain.length > 0 && { culprit: deletion.object, chain }),
    evidence: [account, ...others].flatMap(({ evidence }) => evidence),
    remedies,
  };
}

/** What is older than the request, and not being deleted, was not deleted by it. */
function hasOutlived(graph: Graph, { object, at }: RequestRecord): boolean {
  const ref = refAt(graph, object);
  const live = graph.get(ref);
  if (!live || isTerminating(live) || graph.now < at) return false;
  return Date.parse(live.metadata.creationTimestamp ?? '') + SECOND <= at;
}

function rivalsOf({ rivals }: Step): string[] {
  return [...new Set(rivals.filter((it) => !isByKubelet(it)).map(deleterOf))];
}

function describeStep(graph: Graph, step: Step): string {
  const { request, guessedBy } = step;
  const rivals = rivalsOf(step);
  const { verb, object, at, userAgent, doubt } = request;
  const some = `${doubt === 'selector' ? 'some' : 'all'} ${object.plural}${object.namespace ? ` in ${object.namespace}` : ''}`;
  const what = object.name ? describeRef(refAt(graph, object)) : some;
  const program = userAgent ? ` with ${userAgent.split(' ')[0]}` : '';
  const isController = [GARBAGE_COLLECTOR, NAMESPACE_CONTROLLER].some((it) => isBy(request, it));
  return quote(
    [
      `${deleterOf(request)} ${DEEDS[verb]} ${what} at ${new Date(at).toISOString()}${program}`,
      rivals.length > 0 && `it may instead have been ${listed(rivals)}`,
      guessedBy && GUESSES[guessedBy],
      doubt && !isController && DOUBTS[doubt],
    ]
      .filter(Boolean)
      .join('; '),
  );
}

/** The kind may no longer be served, and then a path does not tell it. */
function refAt(graph: Graph, { group, plural, kind, namespace, name = '', uid }: Address): Ref {
  const resource = graph.kinds.named(plural).find((it) => it.group === group);
  const guess = { group, version: 'v1', kind: kind ?? plural, plural, namespaced: true };
  const ref = refTo(resource ?? guess, name, namespace);
  return uid ? { ...ref, uid } : ref;
}
