import type { Readable } from 'node:stream';
import { bundledCatalogue } from '../catalogue/bundled.ts';
import type { Catalogue } from '../catalogue/catalogue.ts';
import { nameOf, readText } from './files.ts';

/** The bundled catalogue with the entries of the user's rules files in front, those of the last file first. */
export async function loadCatalogue(ruleFiles: string[], stdin?: Readable): Promise<Catalogue> {
  let catalogue = bundledCatalogue;
  for (const file of ruleFiles) {
    // Imported here because loading the schema library takes longer than a whole short command.
    const { parseRules } = await import('./rules-file.ts');
    const rules = parseRules(await readText(file, stdin), nameOf(file));
    catalogue = {
      finalizers: [...rules.finalizers.map((entry) => ({ ...entry, fromUser: true })), ...catalogue.finalizers],
      drainers: [...rules.drainers, ...catalogue.drainers],
      references: [...rules.references, ...catalogue.references],
      children: [...rules.children, ...catalogue.children],
      history: [...rules.history.map((entry) => ({ ...entry, fromUser: true })), ...catalogue.history],
      gitOps: [...rules.gitOps, ...catalogue.gitOps],
      producers: [...rules.producers, ...catalogue.producers],
    };
  }
  return catalogue;
}
