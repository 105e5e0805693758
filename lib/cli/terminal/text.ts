import { stripVTControlCharacters } from 'node:util';
import stringWidth from 'string-width';

export type Tone = 'bold' | 'dim' | 'green' | 'yellow' | 'red' | 'cyan' | 'magenta';

/** Colour travels beside the text and never in it, so the terminal can strip every escape that it is given. */
export type Span = string | { text: string; tone?: Tone };

/** Its body wraps under itself, to the right of its lead. */
export interface Hanging {
  lead: readonly Span[];
  body: readonly Span[];
}

export type Line = Span | readonly Span[] | Hanging;

export const toned = (tone: Tone | undefined, text: string): Span => ({ text, tone });

export const hanging = (lead: readonly Span[], ...body: Span[]): Hanging => ({ lead, body });

/** Text that cannot move the cursor, start a line, set a title or reorder what is around it. */
export function plain(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/[\t\n\r\u2028\u2029]+/g, ' ')
    .replace(/[\p{Cc}\p{Bidi_Control}]/gu, '');
}

export const plainTextOf = (span: Span): string => plain(typeof span === 'string' ? span : span.text);

export function widthOf(span: Span): number {
  const text = plainTextOf(span);
  // The library splits even ASCII into graphemes, which is slow.
  return /^[ -~]*$/.test(text) ? text.length : stringWidth(text);
}

/** Rows with their columns lined up. The last column wraps. */
export function tableOf(rows: readonly (readonly Span[])[], indent = ''): Hanging[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, widthOf(cell));
  }
  return rows.map((row) => {
    const lead = row.slice(0, -1).flatMap((cell, column) => {
      const width = widths[column] ?? 0;
      return width === 0 ? [] : [cell, ' '.repeat(width - widthOf(cell) + 2)];
    });
    return hanging([indent, ...lead], ...row.slice(-1));
  });
}

export const headingsOf = (...names: string[]): Span[] => names.map((name) => toned('dim', name));
