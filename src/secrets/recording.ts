// What differs between a snapshot in memory and the file that someone may share.
import { groupBy } from '../model/collections.ts';
import { isRecord, valueAt } from '../model/fields.ts';
import type { LogRecord } from '../model/log.ts';
import type { KubeObject } from '../model/object.ts';
import { isAmbiguousSecretKey } from '../model/reference-fields.ts';
import { fingerprint } from './fingerprint.ts';
import { isCredentialKey } from './pairs.ts';
import { scrub } from './text.ts';
import { isSecret } from './values.ts';

/**
 * The fields of a log entry that say which object it is about, by controller-runtime's names. The others are those of its
 * older releases, the Operator SDK, cert-manager's logger and Kopf.
 */
const SUBJECT_FIELDS = {
  name: ['name', 'Request.Name', 'resource_name', 'object.name'],
  namespace: ['namespace', 'Request.Namespace', 'resource_namespace', 'object.namespace'],
  controllerKind: ['controllerKind', 'reconciler kind', 'resource_kind', 'object.kind'],
  controller: ['controller'],
};

/** Its `line` is still as it was written: rules search that for names, and never quote it. */
export function scrubRecord({ message, error, fields, ...rest }: LogRecord): LogRecord {
  // controller-runtime also logs the object under its kind, where no later `name` of a child can overwrite it.
  const own = fields[String(fields.controllerKind)];
  const stated = isRecord(own) ? { ...fields, ...own } : fields;
  const reason = [fields.reason, fields.cause].find(
    (it) => typeof it === 'string' && it !== '' && !message.includes(it),
  );
  const subject = Object.entries(SUBJECT_FIELDS).flatMap(([key, spellings]) => {
    const value = spellings.map((it) => stated[it] ?? valueAt(stated, it)).find((it) => typeof it === 'string');
    // cert-manager's logger leaves the kind empty when it cannot tell.
    return value === undefined || (value === '' && key !== 'namespace') ? [] : [[key, value]];
  });
  return {
    ...rest,
    message: scrub(reason ? `${message}: ${reason}` : message),
    error: error && scrub(error),
    fields: Object.fromEntries(subject),
  };
}

/**
 * A rule finds a hidden mention of an object by the fingerprint of its name, which a replay cannot compute. So where a
 * value is the name of an object in the same namespace, or under a key like `nodeName` in none, the file has the name.
 */
export function nameRevealer(objects: readonly KubeObject[]): (object: KubeObject) => unknown {
  const byName = groupBy(objects, ({ metadata }) => `${metadata.namespace} ${fingerprint(metadata.name)}`);
  return (object) => {
    const reveal = (value: unknown, key: string): unknown => {
      if (Array.isArray(value)) return value.map((item) => reveal(item, key));
      if (isRecord(value))
        return Object.fromEntries(Object.entries(value).map(([inner, item]) => [inner, reveal(item, inner)]));
      if (typeof value !== 'string' || !value.startsWith('redacted:')) return value;
      const homes = [object.metadata.namespace, ...(/Names?$/.test(key) ? [undefined] : [])];
      const named = homes.flatMap((namespace) => byName.get(`${namespace} ${value}`) ?? []);
      // A weak password may happen to be a name too.
      const isMention = isAmbiguousSecretKey(key) ? named.some(isSecret) : key !== 'value' && !isCredentialKey(key);
      return (isMention && named[0]?.metadata.name) || value;
    };
    return reveal(object, '');
  };
}
