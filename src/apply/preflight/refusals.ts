// The words for each kind of refusal. Whatever the server said passes through `quote`, which hides Secret values.
import { builtin } from '../../model/builtins.ts';
import { groupBy } from '../../model/collections.ts';
import { describeObject, groupOf, type Ref, refOf } from '../../model/ref.ts';
import type { Evidence, Finding, OwnedField, Remedy } from '../../model/report.ts';
import { apiVersionOf, type Resource, resourceName } from '../../model/resource.ts';
import { listed } from '../../model/wording.ts';
import { maskData } from '../../secrets/text.ts';
import { hideSecretValues } from '../../secrets/values.ts';
import type { Context } from '../context.ts';
import type { Refuse } from '../decision.ts';
import { describePosition, type Target } from '../targets.ts';
import type { Conflict, Rejection } from './rejection.ts';
import type { Subject } from './subject.ts';

const LONGEST_QUOTE = 800;

/** A validation error repeats the whole value that it objects to, be that a Pod template. */
const DUMPED_STRUCT = /(?<=Invalid value: )[\w.&]*\{(?:(?!\}: ).){200,}\}(?=: )/g;

type About = Pick<Subject, 'target' | 'live'>;
type Verdict = Pick<Finding, 'cause' | 'summary'> & Partial<Finding>;

export function refusal(about: About, verdict: Verdict, rejection?: Rejection): Refuse {
  return { action: 'refuse', findings: [finding(about, verdict)], rejection };
}

function finding({ target, live }: About, { evidence = [], ...verdict }: Verdict): Finding {
  const object = refOf(live ?? target.manifest);
  const source: Evidence = { source: 'manifest', text: describePosition(target.position) };
  return {
    confidence: 'certain',
    object,
    count: 1,
    objects: [object],
    remedies: [],
    ...verdict,
    evidence: [...evidence, source],
  };
}

export function quote({ target, live }: About, message: string): string {
  const text = maskData(hideSecretValues(message, [target.manifest, live]).replace(DUMPED_STRUCT, '{…}'));
  // The reason comes at the end.
  return text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE / 2)} … ${text.slice(-LONGEST_QUOTE / 2)}` : text;
}

export function probed(about: About, question: string, { origin, message }: Rejection): Evidence {
  return { source: origin === 'rights' ? 'rbac' : 'probe', text: `${question}: ${quote(about, message)}` };
}

/** A rejection that needs no more probing. */
export async function refuse(
  subject: Subject,
  rejection: Rejection,
  evidence = [probed(subject, 'the dry run was refused', rejection)],
): Promise<Refuse> {
  const culprit = await culpritOf(rejection, subject.context);
  return refusal(subject, { ...verdictOn(subject, rejection), evidence, culprit }, rejection);
}

function verdictOn({ target, resource, context }: Subject, rejection: Rejection): Verdict {
  const name = describeObject(target.manifest);
  const rejected = (why: string, remedy: string): Verdict => ({
    cause: 'manifest-rejected',
    summary: `${name} ${why}`,
    remedies: [{ summary: remedy }],
  });
  const correct = `Correct the manifest at ${describePosition(target.position)}`;
  switch (rejection.origin) {
    case 'webhook':
    case 'policy':
      return rejected(`is refused by the ${rejection.origin} ${rejection.name}, as a new object too`, correct);
    case 'malformed':
      return rejected('does not fit the schema of its kind', correct);
    case 'validation':
      return rejected('is refused by the server, as a new object too', correct);
    case 'rights': {
      const { namespace } = target.manifest.metadata;
      return {
        cause: 'manifest-rejected',
        summary: `You lack the rights to apply ${resourceName(resource)}${namespace ? ` in ${namespace}` : ''}, so the manifest was not judged`,
        remedies: [{ summary: 'Ask for the rights that the server names; an apply needs get, create and patch' }],
      };
    }
    case 'capacity':
      return rejected('needs a quota, port or address that is not available', 'Free or raise what the server names');
    case 'not-found':
      return rejected('needs something that is neither in the cluster nor in this set', 'Create that first');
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
        remedies: [
          { summary: 'Apply again once that deletion has finished', command: context.options.commands.again() },
        ],
      };
    case 'conversion':
      return { cause: 'conversion-failing', summary: `${name} cannot be read or stored: its conversion webhook fails` };
    case 'ownership':
    case 'name-taken':
    case 'server':
      return { cause: 'unknown', confidence: 'possible', summary: `The server gave no verdict on ${name}` };
  }
}

export async function culpritOf(rejection: Rejection, { lookups }: Context): Promise<Ref | undefined> {
  if (rejection.origin === 'policy') return named(builtin.admissionPolicy, rejection.name);
  return 'name' in rejection ? lookups.configurationOf(rejection.name) : undefined;
}

function named(resource: Resource, name: string): Ref {
  return { apiVersion: apiVersionOf(resource), kind: resource.kind, name };
}

export function refuseUnserved(target: Target, { lookups: { discovery } }: Context): Refuse {
  const { apiVersion, kind } = target.manifest;
  const outage = discovery.unavailable.find((each) => each.apiVersion === apiVersion);
  if (outage) {
    const culprit = named(builtin.apiService, apiVersion.split('/').reverse().join('.'));
    const evidence: Evidence[] = [{ source: 'discovery', text: outage.reason }];
    return refusal({ target }, { cause: 'api-unavailable', summary: `${apiVersion} is down`, culprit, evidence });
  }
  const sameName = discovery.resources.filter((each) => each.kind.toLowerCase() === kind.toLowerCase());
  const inGroup = sameName.filter(({ group }) => group === groupOf(apiVersion));
  const offers = (inGroup.length > 0 ? inGroup : sameName).map((each) => `${each.kind} in ${apiVersionOf(each)}`);
  const remedy = offers.length > 0 ? `Use ${listed(offers)}` : 'Install its CRD first, or add the CRD to this set';
  const summary = `The cluster does not serve ${kind} in ${apiVersion}`;
  return refusal({ target }, { cause: 'manifest-rejected', summary, remedies: [{ summary: remedy }] });
}

export function refuseUnexplained(subject: Subject, rejection: Rejection): Refuse {
  return refusal(subject, {
    cause: 'unknown',
    confidence: 'possible',
    summary: `${describeObject(subject.manifest)} is refused as an apply, though the same change passes as a patch`,
    evidence: [probed(subject, 'the dry run was refused', rejection)],
  });
}

export async function refuseLeftovers(
  subject: Subject,
  rejection: Rejection,
  fields: OwnedField[],
  isSmallest: boolean,
): Promise<Refuse> {
  const { context, manifest } = subject;
  const paths = listed(fields.map(({ path }) => path));
  const them = fields.length === 1 ? 'it' : 'them';
  const caveat = isSmallest ? '' : ' (the search for fewer fields stopped at its limit)';
  const drop = {
    summary: `Remove ${them} and apply the manifest in one write; the object keeps its UID and its dependents`,
    command: context.options.commands.again('--drop-stale-fields'),
  };
  const verdict: Verdict = {
    cause: 'merge-rejected',
    summary: `${describeObject(manifest)} is refused only because the live object still has ${describeFields(fields)}`,
    culprit: await culpritOf(rejection, context),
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
    remedies: [drop, ...sourceRemedies(fields, context)],
  };
  return refusal(subject, verdict, rejection);
}

export function conflictFinding(subject: Subject, conflicts: readonly Conflict[]): Finding {
  const { context, manifest } = subject;
  const fields = [...groupBy(conflicts, ({ path }) => path)].map(([path, owners]) => ({
    path,
    managers: [...new Set(owners.map(({ manager }) => manager))],
  }));
  return finding(subject, {
    cause: 'field-conflict',
    summary: `${describeObject(manifest)} would change what another manager owns: ${describeFields(fields)}`,
    fields,
    evidence: fields.map((field) => ({
      source: 'managed-fields',
      text: `the manifest changes ${describeField(field)}`,
    })),
    remedies: [
      { summary: 'Leave those fields out of the manifest, if the other manager should keep them' },
      { summary: 'Take them over', command: context.options.commands.again('--force-conflicts') },
      ...sourceRemedies(fields, context),
    ],
  });
}

/** A GitOps tool sends its fields again at its next sync. */
export function sourceRemedies(fields: readonly OwnedField[], { applier }: Context): Remedy[] {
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
