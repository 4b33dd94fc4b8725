import type { core, ZodType } from 'zod';
import { InputError } from '../model/errors.ts';
import { parseYaml } from './yaml.ts';
import { entriesNamed, outlineOf } from './yaml-outline.ts';

/** A file that people write, checked against its schema. JSON goes through the YAML parser too, which knows the line of every key. */
export function parseStrictly<T>(schema: ZodType<T>, text: string, file: string): T {
  const document = parseYaml(text, file, { uniqueKeys: true });
  if (document === null) throw new InputError({ file }, 'is empty');
  const { data, error } = schema.safeParse(document, { reportInput: true });
  if (!error) return data;

  const issues = error.issues.flatMap(causesOf);
  // A misspelt key also makes the right one seem missing, and the misspelling is the cause.
  const header = issues.find(({ path }) => path[0] === 'apiVersion' || path[0] === 'kind');
  const issue = header ?? issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  const unknownKey = issue?.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [];
  const path = [...(issue?.path ?? []), ...unknownKey];
  const exists = issue?.input !== undefined;
  const message = issue?.message.replace(/^Invalid \w+: /, '');
  const problem = unknownKey.length > 0 ? 'not a known key' : exists || header ? message : 'missing';
  throw new InputError({ file, line: lineOf(text, path) }, `${describePath(path)}: ${problem}`);
}

/** Where a value may take several forms, the faults of the form that it does have. */
function causesOf(issue: core.$ZodIssue): core.$ZodIssue[] {
  if (issue.code !== 'invalid_union') return [issue];
  const meant = issue.errors.find((form) => !form.some(({ code, path }) => code === 'invalid_type' && !path.length));
  return meant?.flatMap((inner) => causesOf({ ...inner, path: [...issue.path, ...inner.path] })) ?? [issue];
}

/** The line of the deepest part of the path that is written out. */
export function lineOf(text: string, path: PropertyKey[]): number {
  let node = outlineOf(text).find(({ children }) => children.length > 0);
  let line = 1;
  for (const key of path) {
    node = node && (typeof key === 'number' ? node.children[key] : entriesNamed(node, String(key))[0]);
    line = node?.line ?? line;
  }
  return line;
}

function describePath(path: PropertyKey[]): string {
  const steps = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`));
  return steps.join('').slice(1) || 'the file';
}
