// The questions of `why` that are not about the target's own blockage: who deleted it, and what is to become of it.

import { keepCommand } from '../diagnose/advice.ts';
import { checkedIn } from '../diagnose/checked.ts';
import { deletedFinding } from '../diagnose/deletion/account.ts';
import { prunersIn, type Sought } from '../diagnose/deletion/sought.ts';
import { explain } from '../diagnose/diagnose.ts';
import { toFindings } from '../diagnose/findings.ts';
import { dismissed, weighGaps } from '../diagnose/relevance.ts';
import { wouldReturn } from '../diagnose/rules/would-return.ts';
import { gapKey } from '../graph/gaps.ts';
import { whyNoPlaceFor } from '../graph/recreatable.ts';
import { doomOf } from '../impact/doom.ts';
import { builtin, isKind } from '../model/builtins.ts';
import { isProblem } from '../model/causes.ts';
import { uniqueBy } from '../model/collections.ts';
import { deedOf } from '../model/deletion.ts';
import { UnmoorError } from '../model/errors.ts';
import { isTerminating, type KubeObject } from '../model/object.ts';
import { describeObject, describeRef, groupKindOf, groupOf, type Ref, refOf } from '../model/ref.ts';
import type { Draft, Gap } from '../model/report.ts';
import { listed, pluralOf } from '../model/wording.ts';
import { type Inspector, NotFoundError } from '../read/inspector.ts';
import { pairsIn } from '../read/targets.ts';
import { draftOf, findingsOf } from './findings.ts';
import { type Inquest, type RecordsRequest, whoDeleted } from './who-deleted.ts';

export interface Inquiry extends RecordsRequest {
  inspector: Inspector;
  signal?: AbortSignal;
  stuckAfter?: number;
}

/** For a target that does not exist. If nothing is on record it throws, and says where it looked. */
export async function whyAbsent(inquiry: Inquiry, ref: Ref): Promise<Draft> {
  const inquest = await ask(inquiry, soughtAs(inquiry.inspector, ref));
  const draft = await deletedDraft(inquiry.inspector, ref, inquest);
  if (draft) return draft;
  const { code, message } = new NotFoundError(describeRef(ref), inquiry.inspector);
  throw new UnmoorError(code, [message, ...whyUnknown(inquest, inquiry)].join('\n'));
}

/** For a target whose kind is not served, as after the deletion of its CRD. Undefined for any other, or with no record. */
export async function whyKindless(
  inquiry: Inquiry,
  target: string[],
  namespace = 'default',
): Promise<Draft | undefined> {
  const [[type, name] = ['', ''], ...others] = pairsIn(target);
  const [word = '', ...qualifiers] = type.toLowerCase().split('.');
  const group = qualifiers.join('.').replace(/^v\d\w*(\.|$)|^core$/, '') || undefined;
  const isServed = inquiry.inspector.snapshot.kinds.named(word).some((it) => it.group === (group ?? it.group));
  if (isServed || others.length > 0) return undefined;
  const inquest = await ask(inquiry, { name, namespace, group, plurals: [word, pluralOf(word)] });
  const { named, chain = [] } = inquest.account ?? {};
  // That its namespace was deleted is no sign that such a kind ever existed.
  const isKnown = named ?? chain.some((ref) => isKind(ref, builtin.crd));
  return isKnown ? deletedDraft(inquiry.inspector, named ?? { kind: type, namespace, name }, inquest) : undefined;
}

/** Adds to a diagnosis who began the target's deletion or, if all is well with it, what will take it or make it again. */
export async function withOrigins(
  inquiry: Inquiry,
  draft: Draft,
  ref: Ref,
  live: KubeObject | undefined,
): Promise<Draft> {
  if (!live) return inquiry.auditLog?.length ? withDeleter(inquiry, draft, ref, live) : draft;
  if (isTerminating(live)) return withDeleter(inquiry, draft, ref, live);
  const warnings = [...(draft.warnings ?? []), ...(await earlierDeletion(inquiry, live))];
  if (draft.findings.some(isProblem)) return { ...draft, warnings };

  const { result, graph, gaps } = await inquiry.inspector.ask((graph) => ({
    ...wouldReturn(graph, live),
    doom: doomOf(graph, live),
  }));
  if (result.doom) return withDoom(inquiry, { ...draft, warnings }, live, result.doom);
  return {
    ...draft,
    findings: [...draft.findings, ...toFindings(graph, result.diagnosis ? [result.diagnosis] : [])],
    // To come back is no problem, so the all-clear does not rest on these. A file lacks most producers anyway.
    gaps: uniqueBy([...draft.gaps, ...(inquiry.inspector.isLive ? gaps.map(dismissed) : [])], gapKey),
    warnings: [...warnings, ...result.warnings],
    checked: gaps.length > 0 || result.diagnosis ? checkedIn(graph, ref) : checkedIn(graph, ref, 'producers'),
  };
}

/** What holds up that deletion is why the target is still there. */
async function withDoom(inquiry: Inquiry, draft: Draft, live: KubeObject, doom: KubeObject): Promise<Draft> {
  const { inspector, stuckAfter } = inquiry;
  const { result, graph, gaps } = await inspector.ask((graph) => explain(graph, [doom], stuckAfter));
  const text = `${describeObject(live)} goes with ${describeObject(doom)}, whose deletion has yet to reach it`;
  const argv = keepCommand(graph, refOf(live));
  return {
    ...draft,
    findings: await findingsOf(inspector, result),
    gaps: uniqueBy([...draft.gaps, ...weighGaps(graph, gaps, [refOf(doom)], result)], gapKey),
    warnings: [
      ...(draft.warnings ?? []),
      whyNoPlaceFor(graph, live) ? `${text}.` : { text: `${text}. To keep it, or at least its data and a copy`, argv },
    ],
  };
}

/** The diagnosis stands whoever asked, so a source that cannot be read is a warning here, and no gap. */
async function withDeleter(inquiry: Inquiry, draft: Draft, ref: Ref, live: KubeObject | undefined): Promise<Draft> {
  const inquest = await ask(inquiry, soughtAs(inquiry.inspector, ref), live);
  const { account, gaps } = inquest;
  // Few may read the Events of `default`, and most clusters have no guard.
  const unread = gaps.filter(({ type }) => type !== 'forbidden').map(describeGap);
  const notes = !account && inquiry.auditLog?.length ? whyUnknown(inquest, inquiry) : unread;
  const [first, ...rest] = draft.findings;
  return {
    ...draft,
    ...(account && { deletion: account.deletion }),
    findings: first ? [{ ...first, evidence: [...first.evidence, ...(account?.evidence ?? [])] }, ...rest] : [],
    warnings: [...(draft.warnings ?? []), ...notes],
  };
}

async function earlierDeletion(inquiry: Inquiry, live: KubeObject): Promise<string[]> {
  if (!inquiry.auditLog?.length) return [];
  const ref = refOf(live);
  const { account, gaps } = await ask({ ...inquiry, env: undefined }, soughtAs(inquiry.inspector, ref), live);
  const { deletion } = account?.named ? account : { deletion: undefined };
  const earlier = deletion && `An earlier ${describeRef(ref)} was ${deedOf(deletion)}.`;
  return [...(earlier ? [earlier] : []), ...gaps.map(describeGap)];
}

async function deletedDraft(inspector: Inspector, ref: Ref, inquest: Inquest): Promise<Draft | undefined> {
  const { account, corroboration, remedies, gaps } = inquest;
  if (!account) return undefined;
  const target = { ...ref, ...(account.named?.uid && { uid: account.named.uid }) };
  const findings = [deletedFinding(target, account, corroboration, remedies)];
  const { checked: _, ...draft } = await draftOf(await inspector.ask(() => []));
  return { ...draft, findings, gaps, target, deletion: account.deletion };
}

function ask({ inspector, signal, ...request }: Inquiry, sought: Sought, live?: KubeObject): Promise<Inquest> {
  return whoDeleted(inspector, { ...sought, pruners: prunersIn(inspector.catalogue) }, live, request, signal);
}

function soughtAs({ snapshot }: Inspector, ref: Ref): Sought {
  const resource = snapshot.kinds.get(groupKindOf(ref));
  return {
    name: ref.name,
    namespace: resource?.namespaced === false ? undefined : (ref.namespace ?? 'default'),
    group: groupOf(ref.apiVersion ?? ''),
    plurals: [resource?.plural || pluralOf(ref.kind).toLowerCase()],
  };
}

function whyUnknown({ searched, gaps, earlier }: Inquest, { inspector, auditLog = [] }: Inquiry): string[] {
  if (!inspector.isLive && auditLog.length === 0) return [];
  const hint = auditLog.length === 0 ? ' An audit log may say who deleted it: --audit-log FILE' : '';
  const sources = listed(searched, 4).replace(/ and (?!.* and )/, ' or ');
  return [
    ...(searched.length > 0 ? [`Its deletion is not recorded in ${sources}.${hint}`] : []),
    ...(earlier ? [earlier] : []),
    ...gaps.map(describeGap),
  ];
}

function describeGap({ resource, namespace, reason }: Gap): string {
  return `Could not search ${resource}${namespace ? ` in ${namespace}` : ''} for who deleted it: ${reason}`;
}
