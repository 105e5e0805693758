import { Fault } from '../fault.ts';

export class Duration {
  readonly ms: number;

  constructor(ms: number) {
    this.ms = ms;
  }
}

export type Dictionary = { [key: string]: Value };
export type Value = null | boolean | number | string | Date | Duration | Value[] | Dictionary;

const MAX_STEPS = 3_000_000;
const MAX_DEPTH = 100;
const CHARACTERS_PER_STEP = 8;

/** Bounds an evaluation in time and memory. It counts work, not time, so a verdict never depends on load. */
export class Budget {
  #left = MAX_STEPS;

  spend(steps: number): void {
    this.#left -= steps;
    if (!(this.#left >= 0)) throw new Fault('it takes too much work; simplify it or narrow the query');
  }

  spendOnText(length: number): void {
    this.spend(1 + length / CHARACTERS_PER_STEP);
  }

  /** Pays for a walk over the whole value. After that, recursion over it is safe. */
  weigh(value: Value, depth = 0): void {
    if (depth > MAX_DEPTH) throw new Fault(`a value is nested more than ${MAX_DEPTH} deep`);
    this.spendOnText(typeof value === 'string' ? value.length : 0);
    if (Array.isArray(value)) for (const item of value) this.weigh(item, depth + 1);
    else if (isDictionary(value)) for (const entry of Object.entries(value)) this.weigh(entry, depth);
  }
}

export function isDictionary(value: Value): value is Dictionary {
  return typeof value === 'object' && typeOf(value) === 'map';
}

export function typeOf(value: Value): string {
  if (value === null) return 'nil';
  if (typeof value !== 'object') return typeof value === 'boolean' ? 'bool' : typeof value;
  if (Array.isArray(value)) return 'array';
  if (value instanceof Date) return 'time';
  return value instanceof Duration ? 'duration' : 'map';
}

export function wrongType(wanted: string, value: Value): Fault {
  const hint = wanted === 'a number' && Array.isArray(value) ? '; pick an element, as in result[0]' : '';
  return new Fault(`expected ${wanted}, but got ${typeOf(value)}${hint}`);
}

export function asBool(value: Value = null): boolean {
  if (typeof value === 'boolean') return value;
  throw wrongType('bool', value);
}

export function asNumber(value: Value = null): number {
  if (typeof value === 'number') return value;
  throw wrongType('a number', value);
}

export function asWhole(value: Value = null): number {
  if (Number.isInteger(asNumber(value))) return asNumber(value);
  throw new Fault(`expected a whole number, but got ${value}`);
}

export function asText(value: Value = null): string {
  if (typeof value === 'string') return value;
  throw wrongType('a string', value);
}

export function asList(value: Value = null): Value[] {
  if (Array.isArray(value)) return value;
  throw wrongType('an array', value);
}

export function asDictionary(value: Value = null): Dictionary {
  if (isDictionary(value)) return value;
  throw wrongType('a map', value);
}

export function timeAt(ms: number): Date {
  const time = new Date(ms);
  if (Number.isNaN(time.getTime())) throw new Fault('not a valid time');
  return time;
}

/** Own fields only: nothing leads from a value to JavaScript's prototypes. */
export function fieldOf(dictionary: Dictionary, key: string): Value {
  return Object.hasOwn(dictionary, key) ? (dictionary[key] ?? null) : null;
}

/** Both must have been weighed, unless one is not a collection. */
export function equal(a: Value, b: Value): boolean {
  if (typeof a !== 'object' || a === null) return a === b;
  if (Array.isArray(a))
    return Array.isArray(b) && a.length === b.length && a.every((item, at) => equal(item, b[at] ?? null));
  if (a instanceof Date) return b instanceof Date && a.getTime() === b.getTime();
  if (a instanceof Duration) return b instanceof Duration && a.ms === b.ms;
  if (!isDictionary(b) || Object.keys(a).length !== Object.keys(b).length) return false;
  return Object.entries(a).every(([key, item]) => Object.hasOwn(b, key) && equal(item, fieldOf(b, key)));
}

/** Negative, zero or positive, and NaN if either is. */
export function order(a: Value, b: Value): number {
  if (a instanceof Date && b instanceof Date) return a.getTime() - b.getTime();
  if (a instanceof Duration && b instanceof Duration) return a.ms - b.ms;
  if (typeof a === 'string' && typeof b === 'string') return Number(a > b) - Number(a < b);
  return asNumber(a) === asNumber(b) ? 0 : asNumber(a) - asNumber(b);
}

/** As Go prints it, which is what Argo's clients read in a measurement. */
export function formatValue(value: Value): string {
  if (typeof value === 'number')
    return String(value)
      .replace(/^Infinity/, '+Inf')
      .replace('Infinity', 'Inf');
  if (Array.isArray(value)) return `[${value.map(formatValue).join(',')}]`;
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Duration) return `${value.ms / 1000}s`;
  if (value === null) return '<nil>';
  return isDictionary(value) ? JSON.stringify(value) : String(value);
}

/** Reads a number as Go does. */
export function numberOf(text: string): number {
  if (/^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.test(text)) return Number(text);
  if (/^[+-]?inf(?:inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  if (/^nan$/i.test(text)) return Number.NaN;
  throw new Fault('a string does not hold a number');
}
