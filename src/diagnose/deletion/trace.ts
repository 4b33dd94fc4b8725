// From the requests on record to the one that began it all.
import { weakest } from '../../graph/confidence.ts';
import { type Address, GARBAGE_COLLECTOR, NAMESPACE_CONTROLLER, type RequestRecord } from '../../model/deletion.ts';
import { MINUTE, SECOND } from '../../model/duration.ts';
import { stringAt } from '../../model/fields.ts';
import { type KubeObject, ownersOf } from '../../model/object.ts';
import type { Confidence } from '../../model/report.ts';
import { pluralOf } from '../../model/wording.ts';
import { deletionRequestedAt } from '../case.ts';
import { reasonFor } from './controllers.ts';
import {
  among,
  beginningAt,
  beginningOf,
  type Choice,
  isBy,
  isByKubelet,
  isByProgram,
  isRemoval,
  isSameName,
  type Step,
} from './requests.ts';
import { isDefinitionOf, isNamespaceOf, isNear, type Sought, takesIn } from './sought.ts';

export interface Trace {
  /** From the request that began it, down to the one that took the object. */
  steps: [Step, ...Step[]];
  confidence: Confidence;
  /** Whether any record shows that the object ever existed. */
  hasExisted: boolean;
}

type Owners = NonNullable<RequestRecord['owners']>;
type Ties = Pick<RequestRecord, 'owners' | 'claim' | 'marks'>;

/** `deletionTimestamp` has whole seconds, admission takes time, and API servers' clocks differ. */
const TOLERANCE = { before: 30 * SECOND, after: 5 * SECOND };
/** The namespace controller waits this long before it starts. */
const NAMESPACE_GRACE = 5 * SECOND;
const CLEANUP = 30 * MINUTE;

/** `records` are in the order of time. `terminating` is the object, if it is still there. */
export function trace(records: readonly RequestRecord[], sought: Sought, terminating?: KubeObject): Trace | undefined {
  const history = records.filter(({ object }) => object.name && takesIn(object, sought));
  const own = terminating ? whileTerminating(records, sought, terminating) : onceGone(records, sought, history);
  if (!own) return undefined;
  const steps: Trace['steps'] = [own];
  const known = terminating ? tiesOf(terminating) : tiesIn(history, own.request);
  for (let ties = takesIn(own.request.object, sought) ? known : {}; isRemoval(steps[0].request); ties = {}) {
    const request = { ...ties, ...steps[0].request };
    const earlier = records.filter((it) => it.at <= request.at && !steps.some((step) => step.request === it));
    const cause = causeOf(records, earlier, request) ?? reasonFor(earlier, request, sought);
    if (!cause) break;
    steps.unshift(cause);
  }
  const hasExisted = terminating !== undefined || history.length > 0;
  const confidence = weakest(...steps.map((it) => it.confidence), hasExisted ? 'certain' : 'likely');
  return { steps, confidence, hasExisted };
}

function tiesOf(object: KubeObject): Ties {
  const [namespace, name, uid] = ['namespace', 'name', 'uid'].map((key) => stringAt(object, `spec.claimRef.${key}`));
  return { owners: [...ownersOf(object)], marks: object.metadata, ...(name && { claim: { namespace, name, uid } }) };
}

/** The answer to a delete is often a bare Status. The answers to earlier requests for the object say more. */
function tiesIn(history: readonly RequestRecord[], { at }: RequestRecord): Ties {
  const life = history.filter((it) => it.at <= at);
  const since = life.slice(
    Math.max(
      0,
      life.findLastIndex(({ verb }) => verb === 'create'),
    ),
  );
  const latest = <K extends keyof Ties>(key: K): Ties[K] => since.findLast((it) => it[key])?.[key];
  return { owners: latest('owners'), claim: latest('claim'), marks: latest('marks') };
}

function onceGone(records: readonly RequestRecord[], sought: Sought, history: RequestRecord[]): Step | undefined {
  const named = beginningOf(history);
  if (named) return named;
  const born = history.findLast(({ verb }) => verb === 'create');
  const finished = history.findLast((it) => isRemoval(it) && isByKubelet(it) && it.at >= (born?.at ?? 0));
  const lifetime = records.filter(({ at }) => at >= (born?.at ?? 0) && at <= (finished?.at ?? Number.MAX_VALUE));
  const collections = lifetime.filter((it) => isRemoval(it) && !it.object.name && takesIn(it.object, sought));
  const whole = collections.filter(({ doubt }) => doubt !== 'selector');
  // That some objects of the kind were deleted says nothing of one that may never have existed.
  const partial = history.length > 0 ? collections.filter(({ doubt }) => doubt === 'selector') : [];
  // If its creation is not on record, it is the latest object of the name that is meant.
  const choice = among(born ? whole : whole.slice(-1)) ?? containerOf(lifetime, sought);
  if (!choice) return among(partial) ?? among(finished ? [finished] : []);
  const sooner = partial.filter(({ at }) => at < choice.request.at);
  const confidence = weakest(choice.confidence, sooner.length > 0 ? 'possible' : 'likely');
  return { ...choice, confidence, rivals: [...choice.rivals, ...sooner] };
}

/** The object tells when its deletion began, which rules out dry runs, repeats and earlier objects. */
function whileTerminating(records: readonly RequestRecord[], sought: Sought, object: KubeObject): Step | undefined {
  const began = deletionRequestedAt(object);
  const born = Date.parse(object.metadata.creationTimestamp ?? '') || 0;
  const lifetime = records.filter(({ at }) => at >= born && at < began + TOLERANCE.after);
  const isIts = ({ uid = object.metadata.uid }: Address): boolean => uid === object.metadata.uid;
  const created = lifetime.findLastIndex((it) => it.verb === 'create' && takesIn(it.object, sought));
  const fitting = lifetime
    .slice(created + 1)
    .filter(
      (it) => isRemoval(it) && takesIn(it.object, sought) && isIts(it.object) && it.at >= began - TOLERANCE.before,
    );
  const inThatSecond = fitting.filter(({ at }) => at >= began && at < began + SECOND);
  const nearest = fitting.findLast(({ at }) => at < began) ?? fitting[0];
  const own = among(inThatSecond.length > 0 ? inThatSecond : nearest ? [nearest] : []);
  if (own) return own;
  const before = lifetime.filter(({ at }) => at < began + SECOND);
  const cause = ownerAmong(before, sought, [...ownersOf(object)]) ?? containerOf(before, sought);
  return cause && { ...cause, confidence: weakest(cause.confidence, 'likely') };
}

/** The API server removes a CRD's instances by itself, and no record shows that. */
function containerOf(records: readonly RequestRecord[], sought: Sought): Choice | undefined {
  return [isNamespaceOf, isDefinitionOf]
    .flatMap((holds) => beginningOf(records.filter(({ object }) => holds(object, sought))) ?? [])
    .sort((a, b) => a.request.at - b.request.at)[0];
}

function causeOf(
  records: readonly RequestRecord[],
  earlier: RequestRecord[],
  request: RequestRecord,
): Step | undefined {
  const { owners = [] } = request;
  if (isBy(request, NAMESPACE_CONTROLLER)) return namespaceDeletion(records, earlier, request);
  const isCollected = isBy(request, GARBAGE_COLLECTOR);
  if (isCollected && owners.length === 0) return guessOwner(earlier, request);
  const owner = isByProgram(request) ? ownerAmong(earlier, request.object, owners) : undefined;
  if (!owner || isCollected) return owner;
  // An operator's cleanup deletes what its object owns. So may a pipeline, days after the owner went.
  return request.at - owner.request.at < CLEANUP
    ? { ...owner, confidence: weakest(owner.confidence, 'likely') }
    : undefined;
}

function namespaceDeletion(
  records: readonly RequestRecord[],
  earlier: RequestRecord[],
  { object }: RequestRecord,
): Step | undefined {
  const choice = beginningOf(earlier.filter((it) => isNamespaceOf(it.object, object)));
  if (!choice || choice.rivals.length === 0) return choice;
  const asked = [choice.request, ...choice.rivals].sort((a, b) => a.at - b.at);
  const start = records.find((it) => it.at > choice.request.at && isBy(it, NAMESPACE_CONTROLLER))?.at ?? 0;
  const request = asked.findLast(({ at }) => at <= start - NAMESPACE_GRACE) ?? choice.request;
  return { ...choice, request, rivals: asked.filter((it) => it !== request) };
}

/** A dependent goes when the last of its owners does. */
function ownerAmong(earlier: RequestRecord[], dependent: Pick<Address, 'namespace'>, owners: Owners): Step | undefined {
  const isOwner = ({ plural, name, uid }: Address): boolean =>
    owners.some((owner) =>
      uid && owner.uid
        ? uid === owner.uid
        : (name ?? owner.name) === owner.name && plural === pluralOf(owner.kind).toLowerCase(),
    );
  const last = earlier.findLast((it) => isRemoval(it) && isNear(it.object, dependent) && isOwner(it.object));
  return last && beginningAt(earlier, last);
}

/** The level Metadata records no owners. Controllers name what they make after its owner, and the collector is quick. */
function guessOwner(earlier: RequestRecord[], { object, at }: RequestRecord): Step | undefined {
  const others = earlier.filter((it) => isRemoval(it) && isNear(it.object, object) && !isSameName(it.object, object));
  const stemOf = ({ object: { name } }: RequestRecord): number =>
    name && `${object.name}-`.startsWith(`${name}-`) ? name.length : 0;
  const recent = others.filter((it) => it.at > at - MINUTE);
  const isAsked = (it: RequestRecord): boolean => !isByKubelet(it) && !isBy(it, GARBAGE_COLLECTOR);
  const namesakes = (recent.some(stemOf) || recent.some(isAsked) ? recent : others).filter(stemOf);
  const longest = Math.max(...namesakes.map(stemOf));
  const suspects = namesakes.length > 0 ? namesakes.filter((it) => stemOf(it) === longest) : recent.filter(isAsked);
  const last = suspects.at(-1);
  const choice = last && beginningAt(earlier, last);
  if (!last || !choice) return undefined;
  const rivals = [
    ...choice.rivals,
    ...suspects.filter((it) => it.user !== last.user && !isSameName(it.object, last.object)),
  ];
  const guessedBy = namesakes.length > 0 ? 'name' : 'time';
  const isFair = guessedBy === 'name' && rivals.length === 0 && recent.includes(last);
  return { ...choice, rivals, guessedBy, confidence: weakest(choice.confidence, isFair ? 'likely' : 'possible') };
}
