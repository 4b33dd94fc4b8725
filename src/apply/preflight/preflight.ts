import { isDeepStrictEqual } from 'node:util';
import { inParallel } from '../../kube/parallel.ts';
import { pause } from '../../kube/pause.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { SECOND } from '../../model/duration.ts';
import { resourceName } from '../../model/resource.ts';
import { CONCURRENCY, type Context } from '../context.ts';
import type { Decision } from '../decision.ts';
import { decide, type Entry } from '../entry.ts';
import type { Target } from '../targets.ts';
import { assess } from './assess.ts';
import type { Rejection } from './rejection.ts';
import { type Sighting, survey } from './survey.ts';

const SAYS_MISSING = /not found|was found|does not exist|status unknown for quota/;

/** How long the server's caches and controllers may take to act on what we have just written. */
const PATIENCE = { missing: 10 * SECOND, schema: 2 * SECOND, pause: 200 };

/** Decides on some entries of a set, without a write. What needs another entry to be written first is deferred. */
export async function preflight(entries: readonly Entry[], set: readonly Entry[], context: Context): Promise<void> {
  context.lookups.forget();
  let done = 0;
  const decideAll = (some: Entry[], judge: (target: Target) => Promise<Decision>): Promise<void> =>
    inParallel(some, CONCURRENCY, async (entry) => {
      context.signal.throwIfAborted();
      decide(entry, await judge(entry.target));
      context.onProgress({ label: 'Checking', done: ++done, total: entries.length });
    });

  await decideAll(entries.filter(isDefinition), (target) => assess(target, context));
  const definitions = new Map(set.filter(isUnwrittenDefinition).map((entry) => [definitionKey(entry), entry]));
  const others = entries.filter((entry) => !isDefinition(entry));
  const sightings = await survey(
    others.map(({ target }) => target),
    context,
  );
  await decideAll(others, (target) => assessUnder(definitions, target, context, sightings.get(target)));
  for (const entry of entries) {
    const needs = missingFromSet(entry, set);
    if (needs.length > 0) decide(entry, { action: 'defer', needs });
  }
}

/** The same, just after what the entries needed was written, when a refusal may only mean that we were too quick. */
export async function preflightAgain(
  entries: readonly Entry[],
  set: readonly Entry[],
  context: Context,
): Promise<void> {
  const hadNewSchema = new Set(entries.filter(({ decision }) => decision.action === 'defer' && decision.forecast));
  const patience = (entry: Entry): number => {
    const rejection = entry.decision.action === 'refuse' ? entry.decision.rejection : undefined;
    if (rejection && saysMissing(rejection)) return PATIENCE.missing;
    return rejection && hadNewSchema.has(entry) && isBySchema(rejection) ? PATIENCE.schema : 0;
  };
  const started = performance.now();
  for (let open = entries; open.length > 0; ) {
    const waited = performance.now() - started;
    await preflight(open, set, context);
    open = open.filter((entry) => waited < Math.min(patience(entry), context.options.timeout));
    if (open.length > 0) await pause(PATIENCE.pause, context.signal);
  }
}

function isDefinition({ target: { manifest } }: Entry): boolean {
  return isKind(manifest, builtin.namespace) || isKind(manifest, builtin.crd);
}

function isUnwrittenDefinition(entry: Entry): boolean {
  const { decision, status, target } = entry;
  if (status !== 'planned' || !isDefinition(entry)) return false;
  if (decision.action !== 'configure') return decision.action === 'create';
  return isKind(target.manifest, builtin.crd) && !isDeepStrictEqual(decision.live.spec, decision.preview.spec);
}

function definitionKey({ target: { manifest } }: Entry): string {
  return `${manifest.kind}/${manifest.metadata.name}`;
}

async function assessUnder(
  definitions: Map<string, Entry>,
  target: Target,
  context: Context,
  sighting?: Sighting,
): Promise<Decision> {
  const { resource, manifest } = target;
  if (!resource) return assess(target, context);
  const needed = [
    definitions.get(`${builtin.namespace.kind}/${manifest.metadata.namespace ?? ''}`),
    definitions.get(`${builtin.crd.kind}/${resourceName(resource)}`),
  ].filter((entry) => entry !== undefined);
  const needs = needed.map((entry) => entry.target);
  if (needed.some(({ decision }) => decision.action === 'create')) return { action: 'defer', needs };

  const forecast = await assess(target, context, sighting);
  if (needs.length === 0 || forecast.action === 'wait') return forecast;
  // Only the schema is about to change, so any other objection stands, and stops the CRD from being written.
  const stands = forecast.action === 'refuse' && !(forecast.rejection && isBySchema(forecast.rejection));
  return stands ? forecast : { action: 'defer', needs, forecast };
}

function isBySchema({ origin }: Rejection): boolean {
  return origin === 'malformed' || origin === 'validation' || origin === 'not-found' || origin === 'conversion';
}

function saysMissing({ origin, message }: Rejection): boolean {
  return origin === 'not-found' || (origin !== 'unreachable-webhook' && SAYS_MISSING.test(message));
}

/** What the server missed and the set will create, such as a Pod's ServiceAccount or a binding's Role. */
function missingFromSet({ decision, target: own }: Entry, set: readonly Entry[]): Target[] {
  if (decision.action !== 'refuse' || !decision.rejection || !saysMissing(decision.rejection)) return [];
  const message = decision.rejection.message.toLowerCase();
  const words = new Set(message.split(/[\s"'/,]+/));
  const isNamed = ({ manifest: { kind, metadata } }: Target): boolean =>
    words.has(metadata.name.toLowerCase()) && message.includes(kind.toLowerCase());
  const isComing = (entry: Entry): boolean => entry.status === 'planned' && entry.decision.action !== 'configure';
  return set.flatMap((entry) => (entry.target !== own && isComing(entry) && isNamed(entry.target) ? entry.target : []));
}
