import { EXCERPT_UID, UNKNOWN_API_VERSION } from '../../model/excerpt.ts';
import { groupOf, type Ref } from '../../model/ref.ts';
import type { Finding } from '../../model/report.ts';

const UNKNOWN_GROUP = `.${groupOf(UNKNOWN_API_VERSION)}`;

/** Without the UIDs and groups that were made up for the rules. */
export function withoutStandIns(finding: Finding): Finding {
  const { object, objects, culprit, chain, evidence, remedies } = finding;
  return {
    ...finding,
    object: plainRef(object),
    objects: objects.map(plainRef),
    ...(culprit && { culprit: plainRef(culprit) }),
    ...(chain && { chain: chain.map(plainRef) }),
    evidence: evidence.map((it) => (it.object ? { ...it, object: plainRef(it.object) } : it)),
    remedies: remedies.map(({ argv, impact, ...rest }) => ({
      ...rest,
      ...(argv && { argv: argv.map((word) => withoutUnknownGroup(word)) }),
      ...(impact && {
        impact: impact.map((it) => ({ ...it, object: plainRef(it.object), objects: it.objects.map(plainRef) })),
      }),
    })),
  };
}

export function plainRef(ref: Ref): Ref {
  const { apiVersion, uid, namespace, ...rest } = ref;
  if (apiVersion !== UNKNOWN_API_VERSION && !uid?.startsWith(EXCERPT_UID)) return ref;
  return {
    ...(apiVersion && apiVersion !== UNKNOWN_API_VERSION && { apiVersion }),
    ...rest,
    ...(namespace && { namespace }),
    ...(uid && !uid.startsWith(EXCERPT_UID) && { uid }),
  };
}

export function withoutUnknownGroup(word: string): string {
  return word.replace(UNKNOWN_GROUP, '');
}
