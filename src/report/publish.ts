import type { Draft, Note, Remedy, Report } from '../model/report.ts';
import { shellCommand } from '../model/shell.ts';

/** The report as it leaves a command. `connectionArgs` go into each suggested command, so that it reaches the same cluster. */
export function publish({ findings, warnings = [], ...rest }: Draft, connectionArgs: readonly string[] = []): Report {
  const remedyOf = (remedy: Remedy): Remedy => {
    const argv = remedy.argv && connected(remedy.argv, connectionArgs);
    return argv ? { ...remedy, argv, command: shellCommand(argv) } : remedy;
  };
  return {
    apiVersion: 'unmoor/v1',
    findings: findings.map((finding) => ({ ...finding, remedies: finding.remedies.map(remedyOf) })),
    ...rest,
    ...(warnings.length > 0 && { warnings: [...new Set(warnings.map((note) => noteText(note, connectionArgs)))] }),
  };
}

export function noteText(note: Note, connectionArgs: readonly string[] = []): string {
  return typeof note === 'string' ? note : `${note.text}: ${shellCommand(connected(note.argv, connectionArgs))}`;
}

function connected(argv: readonly string[], connectionArgs: readonly string[]): string[] {
  // Two `--as` flags would contradict each other.
  const impersonates = argv.some((word) => word.startsWith('--as='));
  return [...argv, ...connectionArgs.filter((flag) => !(impersonates && flag.startsWith('--as')))];
}
