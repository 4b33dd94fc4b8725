import { UsageError } from './errors.ts';

const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

/** The server answers "not found" for a name that no namespace can have, which would pass for a job well done. */
export function checkNamespace(name: string): string {
  if (DNS_LABEL.test(name)) return name;
  throw new UsageError(
    `"${name}" cannot be a namespace: a name has up to 63 lower-case letters, digits and inner hyphens`,
  );
}
