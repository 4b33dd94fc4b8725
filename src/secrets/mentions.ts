// The names in a workload's arguments and environment. Those are hidden, so each word gets a fingerprint of its own.

import { recordsAt, stringsAt } from '../model/fields.ts';
import type { KubeObject } from '../model/object.ts';
import { isDnsName } from '../model/reference-fields.ts';
import { fingerprint, isFingerprint } from './fingerprint.ts';

/** Longer text is a script or a document. */
const LONGEST = 512;
const FLAG = /^--?[\w.-]+=?/;

/** Their fingerprints, whether the workload has been redacted or not. */
export function mentionsOf(workload: KubeObject): string[] {
  if (workload.mentions) return stringsAt(workload, 'mentions').filter(isFingerprint);
  const texts = ['containers', 'initContainers']
    .flatMap((key) => recordsAt(workload, `spec.template.spec.${key}`))
    .flatMap((container) => [
      ...stringsAt(container, 'command').slice(1),
      ...stringsAt(container, 'args'),
      ...recordsAt(container, 'env').flatMap(({ value }) => (typeof value === 'string' ? value : [])),
    ]);
  const words = texts
    .filter((text): boolean => !isFingerprint(text))
    .filter((text) => text.length <= LONGEST)
    .flatMap((text) => text.replace(FLAG, '').split(/[^\w.-]+/))
    // A host such as `store.ops.svc` begins with its Service.
    .flatMap((word) => [word, word.replace(/\..*/, '')]);
  return [...new Set(words.filter(isDnsName).map(fingerprint))].sort();
}

export function mentions(workload: KubeObject, { metadata }: KubeObject): boolean {
  return mentionsOf(workload).includes(fingerprint(metadata.name));
}
