import { stringifyExactly } from '../model/exact-json.ts';
import type { Report } from '../model/report.ts';

/** `JSON.stringify` leaves these as they are, though a terminal would act on them. */
const INVISIBLE = /[\u007f-\u009f\p{Cf}\p{Zl}\p{Zp}]/gu;

export function renderJson(report: Report): string {
  return `${escapeInvisible(stringifyExactly(report, { indent: 2 }))}\n`;
}

export function escapeInvisible(json: string): string {
  const escaped = (character: string): string =>
    character.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return json.replace(INVISIBLE, escaped);
}
