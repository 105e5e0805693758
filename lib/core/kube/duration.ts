const SECONDS_PER: Record<string, number> = {
  ns: 1e-9,
  us: 1e-6,
  µs: 1e-6,
  μs: 1e-6,
  ms: 1e-3,
  s: 1,
  m: 60,
  h: 3600,
};

/** Go counts nanoseconds in 63 bits, and refuses a longer duration. */
const LONGEST_SECONDS = 9_223_372_036;

/**
 * Reads whole seconds (`30`, `"30"`) or a Go duration (`1h30m`, `1.5h`, `250ms`), keeping fractions of a second.
 * Undefined if it is neither, or is negative.
 */
export function secondsOf(value: string | number): number | undefined {
  const text = String(value).replace(/^\+/, '');
  const seconds = /^\d+$/.test(text) ? Number(text) : sumOfTerms(text);
  return seconds !== undefined && seconds <= LONGEST_SECONDS ? seconds : undefined;
}

function sumOfTerms(text: string): number | undefined {
  const term = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/y;
  let seconds = 0;
  do {
    const [, amount, unit] = term.exec(text) ?? [];
    if (!unit) return undefined;
    seconds += Number(amount) * (SECONDS_PER[unit] ?? 0);
  } while (term.lastIndex < text.length);
  // Rounded, so that truncating 4.1m does not lose a second to binary fractions.
  return Math.round(seconds * 1e6) / 1e6;
}
