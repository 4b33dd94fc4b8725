import type { Catalogue } from '../catalogue/catalogue.ts';
import { rulesSchema } from './rules-schema.ts';
import { parseStrictly } from './strict-file.ts';

/** The entries of one rules file. */
export function parseRules(text: string, file: string): Catalogue {
  return parseStrictly(rulesSchema, text, file);
}
