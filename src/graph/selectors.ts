import { isRecord, recordsAt, stringAt, stringsAt, valueAt } from '../model/fields.ts';

type Labels = Record<string, string> | undefined;

export function hasLabels(labels: Labels, required: unknown): boolean {
  return Object.entries(isRecord(required) ? required : {}).every(([key, value]) => labels?.[key] === value);
}

/** The same requirement, as a request spells it. */
export function selectorFor(required: unknown): string {
  const pairs = Object.entries(isRecord(required) ? required : {});
  return pairs.map(([key, value]) => `${key}=${value}`).join(',');
}

/** A LabelSelector. An empty or missing one matches everything. */
export function matchesSelector(labels: Labels, selector: unknown): boolean {
  return (
    hasLabels(labels, valueAt(selector, 'matchLabels')) &&
    recordsAt(selector, 'matchExpressions').every((expression) => {
      const value = labels?.[stringAt(expression, 'key') ?? ''];
      const isListed = value !== undefined && stringsAt(expression, 'values').includes(value);
      const results: Record<string, boolean> = {
        In: isListed,
        NotIn: !isListed,
        Exists: value !== undefined,
        DoesNotExist: value === undefined,
      };
      return results[stringAt(expression, 'operator') ?? ''] ?? false;
    })
  );
}
