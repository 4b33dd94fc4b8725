import { InvalidArgumentError, Option } from 'commander';
import type { Report } from '../model/report.ts';
import type { TextOptions } from '../report/page.ts';
import { forPowerShell, isPowerShell } from './power-shell.ts';
import type { Output, Terminal } from './terminal.ts';

/** Those of every report. `wide` is the text with all its evidence. */
export const REPORT_FORMATS = ['text', 'wide', 'json', 'yaml', 'name'] as const;
export const OUTPUT_FORMATS = [...REPORT_FORMATS, 'html', 'mermaid'] as const;

export type OutputFormat = (typeof OUTPUT_FORMATS)[number];

/** Each is loaded only when it is asked for. */
const RENDERERS: Record<OutputFormat, () => Promise<(report: Report, options: TextOptions) => string>> = {
  text: async () => (await import('../report/text.ts')).renderText,
  wide: async () => (await import('../report/text.ts')).renderText,
  json: async () => (await import('../report/json.ts')).renderJson,
  yaml: async () => (await import('../report/yaml.ts')).renderYaml,
  name: async () => (await import('../report/names.ts')).renderNames,
  html: async () => (await import('../report/html/document.ts')).renderHtml,
  mermaid: async () => (await import('../report/mermaid.ts')).renderMermaid,
};

/** Longer lines of prose are hard to read, however wide the window is. */
const WIDEST_PROSE = 120;

/** `-o`, with the formats that a command offers. */
export function outputOption(formats: readonly OutputFormat[] = OUTPUT_FORMATS): Option {
  const parse = (text: string): OutputFormat => {
    const format = formats.find((one) => one === (text.toLowerCase() || 'text'));
    if (format) return format;
    const advice = /^(jsonpath|go-template|template|custom-columns)/.test(text)
      ? ' To pick fields, pipe -o json to jq.'
      : '';
    throw new InvalidArgumentError(`Allowed choices are ${formats.join(', ')}.${advice}`);
  };
  return new Option('-o, --output <format>', 'output format').choices(formats).argParser(parse).default('text');
}

export function isText(format: OutputFormat): boolean {
  return format === 'text' || format === 'wide';
}

/** Prints to standard output, or to `stream`, as when a plan is shown on standard error beside `-o json`. */
export async function printReport(
  report: Report,
  format: OutputFormat,
  terminal: Terminal,
  stream: Output = terminal.stdout,
  shown: readonly Report[] = [],
): Promise<void> {
  const { quiet, verbose } = terminal.verbosity ?? {};
  if (quiet && isText(format) && stream === terminal.stdout) return;
  const pasteable = isText(format) && isPowerShell(terminal.env) ? forPowerShell(report) : report;
  const render = await RENDERERS[format]();
  const text = render(pasteable, { ...textOptions(stream, terminal.env), verbose, shown });
  // A failed write means that the reader has left, which the terminal deals with.
  await new Promise((resolve) => stream.write(text, resolve));
}

/** Text that goes to a pipe is left unwrapped, so that `grep` finds whole sentences. */
function textOptions(stream: Output, env: Terminal['env']): TextOptions {
  if (!stream.isTTY) return {};
  return { colour: !env.NO_COLOR && env.TERM !== 'dumb', width: Math.min(stream.columns || 80, WIDEST_PROSE) };
}
