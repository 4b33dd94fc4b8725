import { leavesOf, valuesAt } from '../model/fields.ts';
import type { Manifest } from '../model/object.ts';
import { hideSecretValues, hideValues } from './values.ts';

/** A shorter value is a switch or a count, and hiding it would blot out plain words. */
const SHORTEST_PRIVATE_VALUE = 8;

const VARIABLES = ['spec', 'spec.template.spec'].flatMap((spec) =>
  ['containers', 'initContainers'].map((containers) => `${spec}.${containers}.env.value`),
);

/** A hook's script may echo what the chart gave it: a Secret, a variable, or any of the release's `values`. */
export function hideChartValues(text: string, manifests: readonly Manifest[], values?: unknown): string {
  const variables = manifests.flatMap((manifest) => VARIABLES.flatMap((path) => valuesAt(manifest, path)));
  const leaves = leavesOf(values).map(({ value }) => value ?? '');
  const held = [...variables, ...leaves].filter((value) => String(value).length >= SHORTEST_PRIVATE_VALUE);
  return hideValues(hideSecretValues(text, manifests), held);
}
