import type { Graph } from '../../graph/graph.ts';
import type { Located } from '../../graph/locate.ts';
import { isBinding } from '../../graph/traits.ts';
import { judgesContent, type Rejection } from '../../model/rejection.ts';
import type { ApplyDecision, ApplyItem, Replacement } from '../../plan/apply/decision.ts';
import { describePath } from '../../plan/apply/fields/field-set.ts';
import { inheritanceOf } from '../../plan/apply/fields/inheritance.ts';
import { isDroppable, type Leftover } from '../../plan/apply/fields/leftovers.ts';
import { ownedField } from '../../plan/apply/fields/ownership.ts';
import { withOwnersRepaired } from '../../plan/apply/owners.ts';
import { type Impasse, probed, quote, refuse, refuseFrozen, refuseImmutable } from '../../plan/apply/refusals.ts';
import { leaksOf, whyIrreplaceable } from '../../plan/apply/replacement.ts';
import { smallestRemoval } from '../../plan/apply/search.ts';
import { type Dependents, gatherDependents } from '../../plan/recreate.ts';
import type { UpdateCheck } from './object-check.ts';

export async function checkReplacement(check: UpdateCheck, impasse: Impasse): Promise<ApplyDecision> {
  const { resource, live, dryRuns, settings, preflight } = check;
  const { rejection, asNew } = impasse;
  if (asNew && (judgesContent(asNew) || 'name' in asNew)) {
    return refuse(check, asNew, [
      probed(check, 'the update was refused', rejection),
      probed(check, 'as a new object it was refused', asNew),
    ]);
  }
  // A freeze on all updates is no fault of this change, and a replacement would only get around it.
  const idle = 'name' in rejection ? await dryRuns.rewrite(live, live) : undefined;
  if (idle?.rejection?.message === rejection.message) return refuseFrozen(check, rejection);

  const obstacle = asNew ? `a dry-run create fails: ${quote(check, asNew.message)}` : await obstacleTo(check);
  if (obstacle || !settings.replaceImmutable) return refuseImmutable(check, impasse, obstacle);
  const gather = (graph: Graph): Dependents => gatherDependents(graph, { resource, object: live, dependents: [] });
  const { recreation } = await preflight.ask(gather, { mustKnow: true });
  return replacementFor(check, recreation.dependents, quote(check, rejection.message));
}

/** `check.live` is the journal's copy of the object that an earlier run deleted. */
export async function checkResumption(check: UpdateCheck, { unfinished }: ApplyItem): Promise<ApplyDecision> {
  const rejection = await check.dryRuns.create(check.manifest);
  return rejection ? refuse(check, rejection) : replacementFor(check, unfinished.at(-1)?.dependents ?? []);
}

async function obstacleTo(check: UpdateCheck): Promise<string | undefined> {
  const reason = (await check.preflight.ask((graph) => whyIrreplaceable(graph, check.live))) ?? (await lockout(check));
  if (reason) return reason;
  const rejection = await check.dryRuns.delete(check.live);
  return rejection && `a dry-run delete fails: ${quote(check, rejection.message)}`;
}

/** Without the binding that our own rights come from, neither the new one nor the old could be created. */
async function lockout({ live, dryRuns }: UpdateCheck): Promise<string | undefined> {
  if (!isBinding(live)) return undefined;
  const { name, namespace } = live.metadata;
  const grant = `allowed by ${live.kind} ${JSON.stringify(namespace ? `${name}/${namespace}` : name)}`;
  const isOurs = (await dryRuns.grantToCreate(live)).includes(grant);
  return isOurs ? 'your right to create it comes from this very binding, and would go with it' : undefined;
}

/** The manifest is known to pass as a new object. It inherits all that the server accepts beside it. */
async function replacementFor(check: UpdateCheck, dependents: Located[], objection?: string): Promise<ApplyDecision> {
  const { resource, live, manifest, repairs, settings, dryRuns } = check;
  const { fields, without } = inheritanceOf(withOwnersRepaired(live, repairs), manifest, settings);
  let interruption: Rejection | undefined;
  const objectionWithout = async (refused: readonly Leftover[]): Promise<string | undefined> => {
    const object = without(refused)?.object;
    const rejection = interruption ?? (object && (await dryRuns.create(object)));
    if (rejection && !judgesContent(rejection) && rejection.origin !== 'capacity') interruption = rejection;
    return rejection?.message;
  };
  const first = await objectionWithout([]);
  const refused = first ? ((await smallestRemoval(fields, first, objectionWithout)).fields ?? fields) : [];
  // A dry run that got no verdict is no reason to give up a field.
  if (interruption) return refuse(check, interruption);

  const inherited = without(refused);
  const lost = refused.map(({ path }) => ownedField(live, path));
  const kept = fields
    .filter((field) => !refused.includes(field) && isDroppable(field))
    .map(({ path }) => describePath(path));
  const result = await dryRuns.preview(inherited?.object ?? manifest);
  const step = { resource, object: live, manifest, fieldManager: settings.fieldManager, result, inherited };
  const replacement: Replacement = { action: 'replace', ...step, objection, dependents, kept };
  return { ...replacement, repairs, leaks: leaksOf(replacement, lost) };
}
