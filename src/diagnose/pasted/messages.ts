// What an error says by itself, with no cluster to check it against.
import { builtin } from '../../model/builtins.ts';
import type { Cause } from '../../model/causes.ts';
import { type Ref, refTo } from '../../model/ref.ts';
import { rejectionOf } from '../../model/rejection.ts';
import type { Confidence } from '../../model/report.ts';
import { pluralOf } from '../../model/wording.ts';
import type { Advice } from '../diagnosis.ts';

export interface Reading {
  cause: Cause;
  confidence: Confidence;
  summary: string;
  /** What the message itself says that it is about. */
  subject?: Ref;
  culprit?: Ref;
  /** Left out: to look at the object will settle it. */
  settle?: Advice;
}

type Reader = (text: string, isOfDeletion: boolean) => Reading | undefined;

const get = (summary: string, ...args: string[]): Advice => ({ summary, argv: ['kubectl', 'get', ...args] });

const apiDown: Reader = (text) => {
  const [, group, version] =
    /(?:complete list of server APIs:|get resource list for) ([\w.-]+)\/(\w+):/.exec(text) ?? [];
  if (!group) return undefined;
  const culprit = refTo(builtin.apiService, `${version}.${group}`);
  return {
    cause: 'api-unavailable',
    confidence: 'likely',
    summary: `APIService ${culprit.name} did not answer, and no namespace can be deleted while that lasts`,
    culprit,
    settle: get('See whether it is still down, and why.', `apiservice/${culprit.name}`, '-o', 'yaml'),
  };
};

const conversion: Reader = (text) => {
  const [, group, kind = ''] = /conversion webhook for ([\w.-]+)\/\w+, Kind=(\w+) failed/.exec(text) ?? [];
  if (!group) return undefined;
  const culprit = refTo(builtin.crd, `${pluralOf(kind.replace(/List$/, '')).toLowerCase()}.${group}`);
  return {
    cause: 'conversion-failing',
    confidence: 'likely',
    summary: `Stored ${culprit.name} cannot be converted, which blocks their use and their deletion`,
    culprit,
    settle: get('See which Service should convert them.', `crd/${culprit.name}`, '-o', 'jsonpath={.spec.conversion}'),
  };
};

const admission: Reader = (text, isOfDeletion) => {
  const rejection = rejectionOf(text);
  if (!('name' in rejection) || rejection.origin === 'no-dry-run') return undefined;
  const { origin, name } = rejection;
  const isDown = origin === 'unreachable-webhook';
  const what = isOfDeletion ? 'a deletion' : 'a write';
  const culprit = origin === 'policy' ? refTo(builtin.admissionPolicy, name) : undefined;
  return {
    cause: isDown || isOfDeletion ? 'webhook-blocking' : 'manifest-rejected',
    confidence: 'likely',
    summary: isDown
      ? `Webhook ${name} does not answer, which blocked ${what}`
      : `${culprit ? 'Policy' : 'Webhook'} ${name} denied ${what}`,
    culprit,
    settle: culprit
      ? get('See what the policy asks for.', `validatingadmissionpolicy/${name}`, '-o', 'yaml')
      : get(
          'See what it covers, and which Service is behind it.',
          'validatingwebhookconfigurations,mutatingwebhookconfigurations',
          '-o',
          'yaml',
        ),
  };
};

const terminatingTarget: Reader = (text) => {
  const namespace = /unable to create new content in namespace (\S+) because it is being terminated/.exec(text)?.[1];
  const [, type, name = ''] = /object is being deleted: ([\w.-]+) \\*"([^"\\]+)\\*" already exists/.exec(text) ?? [];
  const isDefinition = rejectionOf(text).origin === 'definition-terminating';
  if (!namespace && !type && !isDefinition) return undefined;
  const what = namespace ? `Namespace ${namespace}` : type ? `the old ${type}/${name}` : 'its CRD';
  const summary = 'See what its deletion waits for.';
  return {
    cause: 'target-terminating',
    confidence: 'likely',
    summary: `An object could not be created, because ${what} is being deleted`,
    culprit: namespace ? refTo(builtin.namespace, namespace) : undefined,
    settle: namespace
      ? get(summary, `namespace/${namespace}`, '-o', 'yaml')
      : type
        ? get(summary, type, '-A', `--field-selector=metadata.name=${name}`, '-o', DELETIONS)
        : get(summary, 'crd', '-o', DELETIONS),
  };
};

const drain: Reader = (text) => {
  const [, pod, namespace] = /evicting pods?\/"([^"]+)" -n "([^"]+)"/.exec(text) ?? [];
  const node = /unable to drain node "([^"]+)"/.exec(text)?.[1];
  const subject = node ? refTo(builtin.node, node) : undefined;
  const blocked = { cause: 'drain-blocked', confidence: 'likely', subject } as const;
  if (/Cannot evict pod as it would violate the pod's disruption budget/.test(text)) {
    return {
      ...blocked,
      summary: `A PodDisruptionBudget does not allow the eviction of ${pod ? `Pod ${namespace}/${pod}` : 'a Pod'}`,
      culprit: pod ? refTo(builtin.pod, pod, namespace) : undefined,
      settle: get('See which budget allows no disruption.', 'pdb', ...(namespace ? ['-n', namespace] : ['-A'])),
    };
  }
  if (!node) return undefined;
  const settle = get('See what is left on it.', 'pods', '-A', `--field-selector=spec.nodeName=${node}`);
  return { ...blocked, summary: `kubectl gave up the drain of Node ${node}`, settle };
};

const rejectedWrite: Reader = (text) => {
  const manager = /Apply failed with \d+ conflicts?: conflicts? with \\*"([^"\\]+)/.exec(text)?.[1];
  if (manager)
    return {
      cause: 'field-conflict',
      confidence: 'likely',
      summary: `An apply would change fields that "${manager}" manages`,
    };
  const [, kind, group, name = ''] =
    /\b([A-Z]\w+)(?:\.([a-z][\w.-]*))? \\*"([^"\\]+)\\*" is invalid: /.exec(text) ?? [];
  if (!kind) return undefined;
  const rejected = { confidence: 'likely', subject: { kind, name, apiVersion: group && `${group}/v1` } } as const;
  if (rejectionOf(text).origin === 'stored-version') {
    return {
      ...rejected,
      cause: 'manifest-rejected',
      summary: `The new ${kind} ${name} drops a version that is still in status.storedVersions, so objects may be stored in it`,
      settle: get(
        'See the stored versions. Migrate the objects before you drop one.',
        `crd/${name}`,
        '-o',
        'jsonpath={.status.storedVersions}',
      ),
    };
  }
  if (/no new finalizers can be added if the object is being deleted/.test(text))
    return {
      ...rejected,
      cause: 'target-terminating',
      summary: `${kind} ${name} is being deleted, and can get no new finalizer`,
    };
  return /immutable|updates to \w+ spec .*forbidden|may not change/.test(text)
    ? {
        ...rejected,
        cause: 'immutable-field',
        summary: `A write to ${kind} ${name} changes a field that cannot be changed`,
      }
    : { ...rejected, cause: 'manifest-rejected', summary: `The server rejected ${kind} ${name} as invalid` };
};

/** Shows of any kind, Secrets included, only whether its objects are being deleted and what holds them. */
export const DELETIONS =
  'custom-columns=NAMESPACE:.metadata.namespace,NAME:.metadata.name,DELETED:.metadata.deletionTimestamp,FINALIZERS:.metadata.finalizers';

/** The cause that the exact words of Kubernetes or kubectl name, if the text has any. */
export function readMessage(text: string, isOfDeletion: boolean): Reading | undefined {
  for (const reader of [conversion, admission, apiDown, terminatingTarget, drain, rejectedWrite]) {
    const reading = reader(text, isOfDeletion);
    if (reading) return reading;
  }
  return undefined;
}
