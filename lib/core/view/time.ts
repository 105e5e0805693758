const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

/** The two largest units, such as `3m20s`. Never negative, as clocks disagree. */
export function durationText(ms: number): string {
  let seconds = Math.max(0, Math.round(ms / 1000));
  const largest = UNITS.findIndex(([, size]) => seconds >= size);
  if (largest < 0) return '0s';
  return UNITS.slice(largest, largest + 2)
    .map(([unit, size]) => {
      const count = Math.floor(seconds / size);
      seconds -= count * size;
      return count > 0 ? `${count}${unit}` : '';
    })
    .join('');
}

export const timeOf = (at: number | undefined): string | undefined =>
  at === undefined ? undefined : new Date(at).toISOString();

/** The time between two of a view's timestamps. */
export function spanText(from: string, to: string): string {
  return durationText(Date.parse(to) - Date.parse(from));
}
