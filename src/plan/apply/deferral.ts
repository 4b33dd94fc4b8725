// Which objects cannot be judged until others of their set have been written.

import { isDeepStrictEqual } from 'node:util';
import { isContainer } from '../../graph/traits.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { groupBy } from '../../model/collections.ts';
import { SECOND } from '../../model/duration.ts';
import type { Rejection } from '../../model/rejection.ts';
import { resourceName } from '../../model/resource.ts';
import { type ApplyDecision, type ApplyItem, isOpen } from './decision.ts';

const SAYS_MISSING = /not found|was found|does not exist|status unknown for quota/;

/** How long the server's caches and controllers may take to act on what we have just written. */
const LAG = { missing: 10 * SECOND, schema: 2 * SECOND };

export function isDefinition({ manifest }: ApplyItem): boolean {
  return isContainer(manifest);
}

/** Gives the namespace and CRD of an item, where the set is about to create them or change the schema. */
export function pendingDefinitions(set: readonly ApplyItem[]): (item: ApplyItem) => ApplyItem[] {
  const isPending = ({ decision, manifest }: ApplyItem): boolean =>
    decision.action === 'configure'
      ? isKind(manifest, builtin.crd) && !isDeepStrictEqual(decision.object.spec, decision.result.spec)
      : decision.action === 'apply';
  const pending = set.filter((item) => isOpen(item) && isDefinition(item) && isPending(item));
  const byName = groupBy(pending, ({ manifest }) => `${manifest.kind}/${manifest.metadata.name}`);
  return ({ resource, manifest }) =>
    resource
      ? [`Namespace/${manifest.metadata.namespace ?? ''}`, `${builtin.crd.kind}/${resourceName(resource)}`].flatMap(
          (name) => byName.get(name) ?? [],
        )
      : [];
}

/** Only the schema is about to change, so any other objection stands, and stops the CRD from being written. */
export function underNewSchema(forecast: ApplyDecision, needs: ApplyItem[]): ApplyDecision {
  const stands = forecast.action === 'refuse' ? !isBySchema(forecast.rejection) : forecast.action === 'wait';
  return stands || needs.length === 0 ? forecast : { action: 'defer', needs, forecast };
}

/** What the server missed and the set will create, such as a Pod's ServiceAccount or a binding's Role. */
export function missingFromSet(own: ApplyItem, set: readonly ApplyItem[]): ApplyItem[] {
  const { decision } = own;
  if (decision.action !== 'refuse' || !saysMissing(decision.rejection)) return [];
  const message = decision.rejection.message.toLowerCase();
  const words = new Set(message.split(/[\s"'/,]+/));
  const isNamed = ({ manifest: { kind, metadata } }: ApplyItem): boolean =>
    words.has(metadata.name.toLowerCase()) && message.includes(kind.toLowerCase());
  return set.filter((item) => item !== own && isOpen(item) && item.decision.action !== 'configure' && isNamed(item));
}

/** For how long after a write a refusal may only mean that we were too quick. */
export function recheckPeriodFor(decision: ApplyDecision, hadNewSchema: boolean): number {
  const rejection = decision.action === 'refuse' ? decision.rejection : undefined;
  if (hadNewSchema && isBySchema(rejection) && !saysMissing(rejection)) return LAG.schema;
  return saysMissing(rejection) ? LAG.missing : 0;
}

function isBySchema(rejection: Rejection | undefined): boolean {
  return ['malformed', 'validation', 'not-found', 'conversion'].includes(rejection?.origin ?? '');
}

function saysMissing(rejection: Rejection | undefined): rejection is Rejection {
  if (!rejection || rejection.origin === 'unreachable-webhook') return false;
  return rejection.origin === 'not-found' || SAYS_MISSING.test(rejection.message);
}
