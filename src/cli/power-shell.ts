import { printable } from '../model/printable.ts';
import type { Remedy, Report } from '../model/report.ts';
import type { Terminal } from './terminal.ts';

/** A leading `@` splats, a comma makes a list, and a word with one dash ends at its first dot or colon. */
const PLAIN = /^(?!-\w.*[.:])[\w%+=:./\\-]+$/;

/** Git Bash and Cygwin set SHELL. */
export function isPowerShell(env: Terminal['env'], platform = process.platform): boolean {
  return platform === 'win32' && !env.SHELL;
}

/** The report with its remedies quoted for PowerShell, in which a POSIX quote could end early. */
export function forPowerShell(report: Report): Report {
  const requoted = (remedy: Remedy): Remedy =>
    remedy.argv ? { ...remedy, command: remedy.argv.map(quote).join(' ') } : remedy;
  return { ...report, findings: report.findings.map((it) => ({ ...it, remedies: it.remedies.map(requoted) })) };
}

function quote(word: string): string {
  if (PLAIN.test(word)) return word;
  // PowerShell takes typographic quotes for quotes too.
  if (printable(word) === word) return `'${word.replace(/['‘’‚‛]/g, '$&$&')}'`;
  return `"${word.replace(/[^\w ./=:-]/g, (unit) => `$([char]${unit.charCodeAt(0)})`)}"`;
}
