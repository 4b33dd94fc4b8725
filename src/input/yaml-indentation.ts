import { YAMLException } from 'js-yaml';

export const UNDER_INDENTED = /^deficient indentation/;
const MOST_PARSED_AGAIN = 64_000_000;

/**
 * kubectl and Helm let a line within brackets or quotes start at any column, and nobody can edit the manifest of an
 * installed release. Leading space means nothing there, so adding some gives the same value on the same lines.
 */
export function withAnyIndentation<T>(text: string, parse: (source: string) => T): T {
  let first: YAMLException | undefined;
  for (let source = text, parsed = 0; ; parsed += source.length) {
    try {
      return parse(source);
    } catch (error) {
      const isIndentation = error instanceof YAMLException && UNDER_INDENTED.test(error.reason);
      if (!isIndentation || parsed > MOST_PARSED_AGAIN) throw first ?? error;
      first ??= error;
      const start = source.lastIndexOf('\n', (error.mark?.position ?? 0) - 1) + 1;
      source = `${source.slice(0, start)}${' '.repeat(64)}${source.slice(start)}`;
    }
  }
}
