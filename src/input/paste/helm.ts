// What Helm prints about releases.
import type { ShownRelease } from '../../model/excerpt.ts';
import { stringAt } from '../../model/fields.ts';
import type { Command } from './command.ts';

const STATUS =
  'deployed|failed|superseded|unknown|uninstall(?:ed|ing)|delet(?:ed|ing)|pending[-_](?:install|upgrade|rollback)';
const IS_STATUS = new RegExp(`^(${STATUS})$`, 'i');
const LIST_ROW = new RegExp(
  String.raw`^([a-z\d][\w.-]*)\s+([a-z\d-]+)\s+\d+\s+\d{4}-\d\d-\d\d .{8,50}?\s(${STATUS})(\s|$)`,
);
/** With a name before it, it is a row of Helm 2's list. */
const HISTORY_ROW = new RegExp(
  String.raw`^(?:([a-z][\w.-]*)\s+)?\d+\s+\w{3} \w{3} +\d+ [\d:]{8} \d{4}\s+(${STATUS})(\s|$)`,
  'i',
);
const STATUS_FIELD = /^\s*(NAME|LAST DEPLOYED|NAMESPACE|STATUS|REVISION): +(.*?)\s*$/;

/** The release in a row of `helm list` or `helm history`. A later row of a history replaces an earlier one. */
export function releaseInRow(line: string, command: Command | undefined): ShownRelease | undefined {
  const [, name, namespace, status] = LIST_ROW.exec(line.trim()) ?? [];
  if (status) return { name, namespace, status };
  const [, listed, state] = HISTORY_ROW.exec(line.trim()) ?? [];
  return state ? { ...releaseOf(command), ...(listed && { name: listed }), status: normal(state) } : undefined;
}

/** The release whose `STATUS:` is on this line of `helm status`. */
export function releaseInStatus(
  lines: readonly string[],
  at: number,
  command: Command | undefined,
): ShownRelease | undefined {
  const [, key, status = ''] = STATUS_FIELD.exec(lines[at] ?? '') ?? [];
  if (key !== 'STATUS' || !IS_STATUS.test(status)) return undefined;
  const above = lines.slice(Math.max(0, at - 6), at).map((line) => STATUS_FIELD.exec(line) ?? []);
  const field = (name: string): string | undefined => above.findLast(([, it]) => it === name)?.[2];
  const { name, namespace } = releaseOf(command);
  if (command?.tool !== 'helm' && !field('LAST DEPLOYED') && !field('NAMESPACE') && !/^(pending|unin)/.test(status))
    return undefined;
  return { name: field('NAME') ?? name, namespace: field('NAMESPACE') ?? namespace, status: normal(status) };
}

/** The releases in the JSON or YAML of those three commands. */
export function releasesInValue(value: unknown, command: Command | undefined): ShownRelease[] {
  return [value].flat().flatMap((item) => {
    const status = stringAt(item, 'info.status') ?? (stringAt(item, 'chart') && stringAt(item, 'status'));
    const { name, namespace } = releaseOf(command);
    if (!status || !IS_STATUS.test(status)) return [];
    return { name: stringAt(item, 'name') ?? name, namespace: stringAt(item, 'namespace') ?? namespace, status };
  });
}

export function releaseOf(command: Command | undefined): ShownRelease {
  return command?.tool === 'helm' ? { name: command.name, namespace: command.namespace } : {};
}

/** Helm 2 wrote `PENDING_INSTALL`. */
function normal(status: string): string {
  return status.toLowerCase().replace('_', '-').replace('delet', 'uninstall');
}
