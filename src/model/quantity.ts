import { isRecord, valueAt } from './fields.ts';

const DECIMAL = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];

/** The value of a Kubernetes quantity, such as `1k` or `1.5Gi`. NaN for anything else, so that no comparison holds. */
export function quantityOf(quantity: unknown): number {
  const [, digits, suffix = ''] = /^([+-]?[\d.]+(?:[eE][+-]?\d+)?)([a-zA-Z]*)$/.exec(String(quantity)) ?? [];
  if (BINARY.includes(suffix)) return Number(digits) * 1024 ** BINARY.indexOf(suffix);
  return DECIMAL.includes(suffix) ? Number(`${digits}e${3 * (DECIMAL.indexOf(suffix) - 3)}`) : Number.NaN;
}

/** From a map of quantities, whose keys may have dots. */
export function quantityAt(root: unknown, path: string, key: string): number {
  const quantities = valueAt(root, path);
  return quantityOf(isRecord(quantities) ? quantities[key] : undefined);
}
