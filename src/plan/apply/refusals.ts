// The words for each kind of refusal. Whatever the server said passes through `quote`, which hides Secret values.

import type { Graph } from '../../graph/graph.ts';
import { webhooksOf } from '../../graph/webhooks.ts';
import { builtin } from '../../model/builtins.ts';
import { groupBy } from '../../model/collections.ts';
import { describePosition } from '../../model/errors.ts';
import type { KubeObject, Manifest } from '../../model/object.ts';
import { describeObject, groupOf, type Ref, refOf, refTo } from '../../model/ref.ts';
import { type FieldConflict, policyKindIn, type Rejection } from '../../model/rejection.ts';
import type { Evidence, Finding, OwnedField, Remedy } from '../../model/report.ts';
import { apiVersionOf, type Discovery, resourceName } from '../../model/resource.ts';
import { listed } from '../../model/wording.ts';
import { maskData } from '../../secrets/text.ts';
import { hideSecretValues } from '../../secrets/values.ts';
import type { ApplySettings, Refused } from './decision.ts';
import type { Applier } from './fields/takeover.ts';
import { droppedVersions, managedFieldsRemedy, storedVersionRemedies } from './stored-versions.ts';
import type { ApplyTarget } from './targets.ts';

const LONGEST_QUOTE = 800;

/** A validation error repeats the whole value that it objects to, be that a Pod template. */
const DUMPED_STRUCT = /(?<=Invalid value: )[\w.&]*\{(?:(?!\}: ).){200,}\}(?=: )/g;

const SAYS_IMMUTABLE = /immutable|may not change|cannot change|updates to .* are forbidden/i;

const MAKE_ROOM: Remedy = {
  summary:
    'The old object may itself hold what a new one needs. Replace it without its fixed node port and then apply that again, or raise the quota',
};

/** The object that is refused. */
export interface Applicant extends ApplyTarget {
  live?: KubeObject;
  settings: ApplySettings;
}

type Grounds = Pick<Finding, 'cause' | 'summary'> & Partial<Finding>;

export function findingOn(about: Manifest, grounds: Grounds): Finding {
  const object = refOf(about);
  return { confidence: 'certain', object, count: 1, objects: [object], evidence: [], remedies: [], ...grounds };
}

function refusal({ manifest, position, live }: Applicant, grounds: Grounds, rejection?: Rejection): Refused {
  const evidence: Evidence[] = [...(grounds.evidence ?? []), { source: 'manifest', text: describePosition(position) }];
  return { action: 'refuse', findings: [findingOn(live ?? manifest, { ...grounds, evidence })], rejection };
}

export function quote({ manifest, live }: Pick<Applicant, 'manifest' | 'live'>, message: string): string {
  const text = maskData(hideSecretValues(message, [manifest, live]).replace(DUMPED_STRUCT, '{…}'));
  // The reason comes at the end.
  return text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE / 2)} … ${text.slice(-LONGEST_QUOTE / 2)}` : text;
}

export function probed(about: Applicant, question: string, { origin, message }: Rejection): Evidence {
  return { source: origin === 'rights' ? 'rbac' : 'probe', text: `${question}: ${quote(about, message)}` };
}

/** A rejection that needs no more probing. */
export function refuse(
  subject: Applicant,
  rejection: Rejection,
  evidence = [probed(subject, 'the dry run was refused', rejection)],
): Refused {
  return refusal(subject, { ...groundsOf(subject, rejection), evidence }, rejection);
}

function groundsOf({ manifest, live, position, resource, settings }: Applicant, rejection: Rejection): Grounds {
  const name = describeObject(manifest);
  const rejected = (why: string, remedy: string): Grounds => ({
    cause: 'manifest-rejected',
    summary: `${name} ${why}`,
    remedies: [{ summary: remedy }],
  });
  const correct = `Correct the manifest at ${describePosition(position)}`;
  switch (rejection.origin) {
    case 'webhook':
    case 'policy':
      return rejected(`is refused by the ${rejection.origin} ${rejection.name}, as a new object too`, correct);
    case 'malformed':
      return rejected('does not fit the schema of its kind', correct);
    case 'validation':
      return rejected('is refused by the server, as a new object too', correct);
    case 'rights': {
      const { namespace } = manifest.metadata;
      return {
        cause: 'manifest-rejected',
        summary: `You lack the rights to apply ${resource ? resourceName(resource) : manifest.kind}${namespace ? ` in ${namespace}` : ''}, so the manifest was not judged`,
        remedies: [{ summary: 'Ask for the rights that the server names; an apply needs get, create and patch' }],
      };
    }
    case 'capacity':
      return rejected('needs a quota, port or address that is not available', 'Free or raise what the server names');
    case 'not-found':
      return rejected('needs something that is neither in the cluster nor in this set', 'Create that first');
    case 'stored-version':
      return {
        cause: 'manifest-rejected',
        summary: `${name} drops ${listed(droppedVersions(manifest, live ?? manifest)) || 'a version'}, still in status.storedVersions, so objects may be stored that way`,
        remedies: storedVersionRemedies(manifest, live ?? manifest, settings.argv),
      };
    case 'no-dry-run':
    case 'unreachable-webhook':
      return {
        cause: 'webhook-blocking',
        summary: `The webhook ${rejection.name} does not answer, so nothing that it checks can be applied`,
        remedies: [{ summary: "Bring the webhook's backend up, or remove its configuration if it was uninstalled" }],
      };
    case 'namespace-terminating':
    case 'definition-terminating':
      return {
        cause: 'target-terminating',
        summary: `${name} would go with its ${rejection.origin.replace('-terminating', '')}, which is being deleted`,
        remedies: [{ summary: 'Apply again once that deletion has finished', argv: settings.argv }],
      };
    case 'conversion':
      // The object itself was read, so what names the missing version is its managedFields.
      if (live && resource && /to an invalid group\/version/.test(rejection.message)) {
        const summary = `The managedFields of ${name} name a version that its CRD no longer has`;
        return { cause: 'conversion-failing', summary, remedies: [managedFieldsRemedy(resourceName(resource))] };
      }
      return { cause: 'conversion-failing', summary: `${name} cannot be read or stored: its conversion webhook fails` };
    case 'ownership':
    case 'name-taken':
    case 'unmergeable':
    case 'server':
      return { cause: 'unknown', confidence: 'possible', summary: `The server gave no verdict on ${name}` };
  }
}

/** The server names a webhook, but not the configuration that holds it. */
export function culpritOf(graph: Graph, rejection: Rejection | undefined): Ref | undefined {
  if (!rejection || !('name' in rejection)) return undefined;
  if (rejection.origin === 'policy') return refTo(policyKindIn(rejection), rejection.name);
  const webhook = webhooksOf(graph).webhooks.findLast(({ name }) => name === rejection.name);
  return webhook && refOf(webhook.configuration);
}

export function refuseUnserved(subject: Applicant, discovery: Discovery): Refused {
  const { apiVersion, kind } = subject.manifest;
  const outage = discovery.unavailable.find((each) => each.apiVersion === apiVersion);
  if (outage) {
    const culprit = refTo(builtin.apiService, apiVersion.split('/').reverse().join('.'));
    const evidence: Evidence[] = [{ source: 'discovery', text: outage.reason }];
    return refusal(subject, { cause: 'api-unavailable', summary: `${apiVersion} is down`, culprit, evidence });
  }
  const sameName = discovery.resources.filter((each) => each.kind.toLowerCase() === kind.toLowerCase());
  const inGroup = sameName.filter(({ group }) => group === groupOf(apiVersion));
  const offers = (inGroup.length > 0 ? inGroup : sameName).map((each) => `${each.kind} in ${apiVersionOf(each)}`);
  const remedy = offers.length > 0 ? `Use ${listed(offers)}` : 'Install its CRD first, or add the CRD to this set';
  const summary = `The cluster does not serve ${kind} in ${apiVersion}`;
  return refusal(subject, { cause: 'manifest-rejected', summary, remedies: [{ summary: remedy }] });
}

export function refuseUnexplained(subject: Applicant, rejection: Rejection): Refused {
  return refusal(subject, {
    cause: 'unknown',
    confidence: 'possible',
    summary: `${describeObject(subject.manifest)} is refused as an apply, though the same change passes as a patch`,
    evidence: [probed(subject, 'the dry run was refused', rejection)],
  });
}

export function refuseLeftovers(
  subject: Applicant,
  rejection: Rejection,
  fields: OwnedField[],
  isSmallest: boolean,
): Refused {
  const { settings, manifest } = subject;
  const paths = listed(fields.map(({ path }) => path));
  const them = fields.length === 1 ? 'it' : 'them';
  const caveat = isSmallest ? '' : ' (the search for fewer fields stopped at its limit)';
  const drop = {
    summary: `Remove ${them} and apply the manifest in one write; the object keeps its UID and its dependents`,
    argv: [...settings.argv, '--drop-stale-fields'],
  };
  const verdict: Grounds = {
    cause: 'merge-rejected',
    summary: `${describeObject(manifest)} is refused only because the live object still has ${describeFields(fields)}`,
    fields,
    evidence: [
      probed(subject, 'the dry run was refused', rejection),
      { source: 'probe', text: `the same dry run passes without ${paths}${caveat}` },
      ...fields.map(
        (field): Evidence => ({
          source: 'managed-fields',
          text: `the manifest does not set ${describeField(field)}`,
        }),
      ),
    ],
    remedies: [drop, ...sourceRemedies(fields, settings)],
  };
  return refusal(subject, verdict, rejection);
}

export function refuseConflicts(subject: Applicant, conflicts: readonly FieldConflict[]): Refused {
  const { settings, manifest } = subject;
  const fields = [...groupBy(conflicts, ({ path }) => path)].map(([path, owners]) => ({
    path,
    managers: [...new Set(owners.map(({ manager }) => manager))],
  }));
  return refusal(subject, {
    cause: 'field-conflict',
    summary: `${describeObject(manifest)} would change what another manager owns: ${describeFields(fields)}`,
    fields,
    evidence: fields.map((field) => ({
      source: 'managed-fields',
      text: `the manifest changes ${describeField(field)}`,
    })),
    remedies: [
      { summary: 'Leave those fields out of the manifest, if the other manager should keep them' },
      { summary: 'Take them over', argv: [...settings.argv, '--force-conflicts'] },
      ...sourceRemedies(fields, settings),
    ],
  });
}

/** What the dry runs found about an update that no removal of leftover fields gets through. */
export interface Impasse {
  rejection: Rejection;
  /** The answer to a dry-run create. */
  asNew: Rejection | undefined;
  /** Whether every choice of leftover fields was tried. */
  complete: boolean;
}

/** `obstacle` is why it cannot be replaced either. */
export function refuseImmutable(subject: Applicant, impasse: Impasse, obstacle: string | undefined): Refused {
  const { rejection, asNew, complete } = impasse;
  const { settings, manifest } = subject;
  const evidence: Evidence[] = [
    probed(subject, 'the dry run was refused', rejection),
    asNew
      ? probed(subject, 'it could not be tried as a new object', asNew)
      : { source: 'probe', text: 'the manifest passes as a new object, and dropping leftover fields does not help' },
  ];
  const replace: Remedy = obstacle
    ? { summary: `Create it under a new name, and move its users over. unmoor will not replace it: ${obstacle}` }
    : {
        summary: "Replace it, under a new UID; it keeps its dependents and other managers' fields",
        argv: [...settings.argv, '--replace-immutable'],
      };
  const makeRoom = asNew?.origin === 'capacity' ? [MAKE_ROOM] : [];
  const unproven = asNew ? 'possible' : complete ? 'certain' : 'likely';
  const nor = obstacle && settings.replaceImmutable ? `, and will not be replaced: ${obstacle}` : '';
  const grounds: Grounds = {
    cause: 'immutable-field',
    confidence: SAYS_IMMUTABLE.test(rejection.message) ? 'certain' : unproven,
    summary: `${describeObject(manifest)} cannot be changed in this way in place${nor}`,
    evidence,
    remedies: [{ summary: 'Keep the live value in the manifest' }, ...makeRoom, replace],
  };
  return refusal(subject, grounds, rejection);
}

export function refuseFrozen(subject: Applicant, rejection: Rejection): Refused {
  const summary = `${describeObject(subject.manifest)} is refused every update, even one that changes nothing`;
  const evidence = [probed(subject, 'an empty patch was refused', rejection)];
  return refusal(subject, { cause: 'webhook-blocking', summary, evidence }, rejection);
}

/** A GitOps tool sends its fields again at its next sync. */
export function sourceRemedies(fields: readonly OwnedField[], applier: Applier): Remedy[] {
  const claims = fields.flatMap(({ path, managers }) => managers.map((manager) => ({ path, manager })));
  return [...groupBy(claims, ({ manager }) => manager)].flatMap(([manager, own]) => {
    const tool = applier.gitOpsTool(manager);
    const paths = listed(own.map(({ path }) => path));
    const summary = `Change ${paths} in the source too (Git, for ${tool}), or ${manager} will send the old value again`;
    return tool ? [{ summary }] : [];
  });
}

export function describeFields(fields: readonly OwnedField[]): string {
  return listed(fields.map(describeField));
}

export function describeField({ path, managers }: OwnedField): string {
  return `${path} (${managers.length > 0 ? `set by ${listed(managers)}` : 'no manager: a default, or from admission'})`;
}
