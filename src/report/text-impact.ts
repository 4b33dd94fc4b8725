import type { Impact } from '../model/report.ts';
import type { Tone } from './headline.ts';
import { impactLines, wayBack } from './impact.ts';
import { type Page, type Style, styled } from './page.ts';

export const TONE_STYLES: Record<Tone, Style[]> = { good: ['green'], bad: ['red'], unsure: ['yellow'], neutral: [] };

export function writeImpact(page: Page, impact: readonly Impact[]): void {
  if (impact.length === 0) return;
  page.gap();
  page.line(styled('Impact', 'bold'));
  writeImpactLines(page, '  ', impact);
  const remark = wayBack(impact);
  if (remark) page.prose(['  '], remark, 'dim');
}

export function writeImpactLines(page: Page, indent: string, impact: readonly Impact[]): void {
  const lines = impactLines(impact);
  const width = lines.reduce((most, { label }) => Math.max(most, label.length + 2), 0);
  for (const { label, text, tone } of lines)
    page.prose([indent, styled(label.padEnd(width), ...TONE_STYLES[tone])], text);
}
