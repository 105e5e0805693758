/** Turns measurements into numbers that can be drawn. */

const MAX_SERIES = 8;

/** The numbers in `0.99` or in a vector such as `[0.99,0.97]`. NaN stands for whatever is not a finite number. */
export function numbersIn(value = ''): number[] {
  const text = value.trim();
  const items = /^\[.*\]$/.test(text) ? text.slice(1, -1).split(/, ?| /, MAX_SERIES) : [text];
  return items.map((item) => (item.trim() && Number.isFinite(Number(item)) ? Number(item) : Number.NaN));
}

export const numberText = (value: number): string => String(Number(value.toPrecision(6)));

/** Round values, lowest first, whose range holds all the numbers. None if there is nothing to draw. */
export function ticksOf(numbers: readonly number[]): number[] {
  const finite = numbers.filter(Number.isFinite);
  const [least, most] = [Math.min(...finite), Math.max(...finite)];
  // Differences too small for a label to show are drawn as none.
  const flat = most - least <= Math.abs(most) * 1e-4;
  const rough = (flat ? Math.abs(most) / 10 || 1 : most - least) / 3;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(least / step);
  const count = Math.max(1, Math.ceil(most / step) - first) + 1;
  if (!Number.isFinite(count * step)) return [];
  return Array.from({ length: count }, (_, index) => (first + index) * step);
}
