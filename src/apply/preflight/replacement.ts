import { finalizerEntry } from '../../catalogue/lookup.ts';
import { builtin, isKind } from '../../model/builtins.ts';
import { isProtected, PROTECT_LABEL } from '../../model/conventions.ts';
import { finalizersOf, type KubeObject } from '../../model/object.ts';
import { describeObject, groupKindOf } from '../../model/ref.ts';
import type { Evidence, OwnedField, Remedy } from '../../model/report.ts';
import type { Decision, Replace } from '../decision.ts';
import { findDependents, whyOnlyAView } from '../inspect.ts';
import { culpritOf, describeField, probed, quote, refusal, refuse } from './refusals.ts';
import { isVerdict, type Rejection } from './rejection.ts';
import type { LiveSubject } from './subject.ts';

/** What the probes found about an update that no removal of leftover fields gets through. */
export interface Impasse {
  rejection: Rejection;
  /** The answer to a dry-run create. */
  asNew: Rejection | undefined;
  /** The object as a replacement would leave it, but for the server's defaults. */
  preview: KubeObject;
  /** The leftover fields that have a manager. */
  lost: OwnedField[];
  /** Whether every choice of leftover fields was tried. */
  complete: boolean;
}

const IRREPLACEABLE = [
  [builtin.namespace, 'deleting a Namespace deletes everything in it'],
  [builtin.crd, 'deleting a CRD deletes every object of its kind'],
  [builtin.claim, "deleting a claim can delete its volume's data"],
  [builtin.volume, 'deleting a volume can delete its data'],
] as const;

/** The collector's own, which only choose what happens to the dependents. Our delete overrides that choice. */
const PROPAGATION_FINALIZERS = ['orphan', 'foregroundDeletion'];

const SAYS_IMMUTABLE = /immutable|may not change|cannot change|updates to .* are forbidden/i;

const MAKE_ROOM: Remedy = {
  summary:
    'The old object may itself hold what a new one needs. Replace it without its fixed node port and then apply that again, or raise the quota',
};

export async function assessReplacement(subject: LiveSubject, impasse: Impasse): Promise<Decision> {
  const { live, probes, context } = subject;
  const { rejection, asNew } = impasse;
  if (asNew && (isVerdict(asNew) || asNew.origin === 'unreachable-webhook')) {
    return refuse(subject, asNew, [
      probed(subject, 'the update was refused', rejection),
      probed(subject, 'as a new object it was refused', asNew),
    ]);
  }
  // A freeze on all updates is no fault of this change, and a replacement would only get around it.
  const idle = 'name' in rejection ? await probes.rewrite(live, live) : undefined;
  if (idle?.rejection?.message === rejection.message) return refuseFrozen(subject, rejection);

  const obstacle = asNew ? `a dry-run create fails: ${quote(subject, asNew.message)}` : await obstacleTo(subject);
  if (obstacle || !context.options.replaceImmutable) return refuseImmutable(subject, impasse, obstacle);
  return replacementFor(subject, impasse);
}

/** Why this object must never be replaced, whatever the manifest. */
function reasonToKeep({ live, context }: LiveSubject): string | undefined {
  const kind = IRREPLACEABLE.find(([resource]) => isKind(live, resource));
  if (kind) return kind[1];
  if (isProtected(live)) return `it is labelled ${PROTECT_LABEL}=true`;
  const finalizer = finalizersOf(live).find((name) => !PROPAGATION_FINALIZERS.includes(name));
  if (!finalizer) return undefined;
  const cleanup = finalizerEntry(context.catalogue, finalizer, groupKindOf(live))?.cleansUp;
  return `its finalizer ${finalizer} would run a cleanup, or block the deletion${cleanup ? ` (${cleanup})` : ''}`;
}

async function obstacleTo(subject: LiveSubject): Promise<string | undefined> {
  const reason =
    reasonToKeep(subject) ?? (await whyOnlyAView(subject.live, subject.context)) ?? (await lockout(subject));
  if (reason) return reason;
  const rejection = await subject.probes.delete(subject.live);
  return rejection && `a dry-run delete fails: ${quote(subject, rejection.message)}`;
}

/** Without the binding that our own rights come from, neither the new one nor the old could be created. */
async function lockout({ live, probes }: LiveSubject): Promise<string | undefined> {
  if (!isKind(live, builtin.roleBinding) && !isKind(live, builtin.clusterRoleBinding)) return undefined;
  const { name, namespace } = live.metadata;
  const grant = `allowed by ${live.kind} ${JSON.stringify(namespace ? `${name}/${namespace}` : name)}`;
  const isOurs = (await probes.grantToCreate(live)).includes(grant);
  return isOurs ? 'your right to create it comes from this very binding, and would go with it' : undefined;
}

async function replacementFor(subject: LiveSubject, { rejection, preview, lost }: Impasse): Promise<Replace> {
  const { resource, live, manifest, repairs, context } = subject;
  const { dependents } = await findDependents(live, context);
  const objection = quote(subject, rejection.message);
  return { action: 'replace', resource, live, manifest, repairs, preview, objection, dependents, lost };
}

async function refuseImmutable(subject: LiveSubject, impasse: Impasse, obstacle?: string): Promise<Decision> {
  const { rejection, asNew, complete, lost } = impasse;
  const { context, manifest } = subject;
  const evidence: Evidence[] = [
    probed(subject, 'the dry run was refused', rejection),
    asNew
      ? probed(subject, 'it could not be tried as a new object', asNew)
      : { source: 'probe', text: 'the manifest passes as a new object, and dropping leftover fields does not help' },
  ];
  const replace: Remedy = obstacle
    ? { summary: `Create it under a new name, and move its users over. unmoor will not replace it: ${obstacle}` }
    : {
        summary: 'Replace it, under a new UID; its dependents stay alive and are re-attached',
        command: context.options.commands.again('--replace-immutable'),
        ...(lost.length > 0 && { leaks: lost.map(describeField) }),
      };
  const isPlain = SAYS_IMMUTABLE.test(rejection.message);
  const unproven = asNew ? 'possible' : complete ? 'certain' : 'likely';
  const nor = obstacle && context.options.replaceImmutable ? `, and will not be replaced: ${obstacle}` : '';
  const verdict = {
    cause: 'immutable-field',
    confidence: isPlain ? 'certain' : unproven,
    summary: `${describeObject(manifest)} cannot be changed in this way in place${nor}`,
    culprit: await culpritOf(rejection, context),
  } as const;
  const remedies = [
    { summary: 'Keep the live value in the manifest' },
    ...(asNew?.origin === 'capacity' ? [MAKE_ROOM] : []),
    replace,
  ];
  return refusal(subject, { ...verdict, evidence, remedies }, rejection);
}

async function refuseFrozen(subject: LiveSubject, rejection: Rejection): Promise<Decision> {
  const verdict = {
    cause: 'webhook-blocking',
    summary: `${describeObject(subject.manifest)} is refused every update, even one that changes nothing`,
    culprit: await culpritOf(rejection, subject.context),
  } as const;
  return refusal(
    subject,
    { ...verdict, evidence: [probed(subject, 'an empty patch was refused', rejection)] },
    rejection,
  );
}
