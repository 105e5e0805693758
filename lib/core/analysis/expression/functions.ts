import { secondsOf } from '../../kube/duration.ts';
import type { Instant } from '../../kube/kube.ts';
import { Fault } from '../fault.ts';
import {
  asDictionary,
  asList,
  asNumber,
  asText,
  asWhole,
  type Budget,
  Duration,
  equal,
  fieldOf,
  formatValue,
  isDictionary,
  numberOf,
  order,
  timeAt,
  typeOf,
  type Value,
  wrongType,
} from './value.ts';

export interface Surroundings {
  budget: Budget;
  now: Instant;
}

export interface Builtin {
  /** The fewest and the most arguments. */
  takes: readonly [number, number];
  /** It does not look inside collections, so they need not be weighed. */
  shallow?: boolean;
  call(args: Value[], surroundings: Surroundings): Value;
}

function ofOne(call: (value: Value) => Value): Builtin {
  return { takes: [1, 1], call: ([value = null]) => call(value) };
}

function ofTexts(call: (a: string, b: string) => Value): Builtin {
  return { takes: [2, 2], call: ([a, b]) => call(asText(a), asText(b)) };
}

function flattened(values: Value[]): Value[] {
  return values.flatMap((value) => (Array.isArray(value) ? flattened(value) : value));
}

function ofNumbers(call: (numbers: number[]) => Value): Builtin {
  return { takes: [1, Infinity], call: (args) => call(flattened(args).map((each) => asNumber(each))) };
}

function meanOf(numbers: number[]): number {
  return numbers.length > 0 ? numbers.reduce((a, b) => a + b) / numbers.length : 0;
}

function medianOf(numbers: number[]): number {
  const sorted = Float64Array.from(numbers).sort();
  return meanOf([...sorted.slice(Math.ceil(sorted.length / 2) - 1, Math.floor(sorted.length / 2) + 1)]);
}

function floatOf(value: Value): number {
  return typeof value === 'string' ? numberOf(value) : asNumber(value);
}

function intOf(value: Value): number {
  return asWhole(typeof value === 'string' ? numberOf(value) : Math.trunc(asNumber(value)));
}

function lengthOf([value = null]: Value[], { budget }: Surroundings): number {
  if (Array.isArray(value)) return value.length;
  budget.weigh(value);
  if (isDictionary(value)) return Object.keys(value).length;
  if (typeof value === 'string') return Array.from(value).length;
  throw wrongType('an array, map or string', value);
}

function durationOf(value: Value): Duration {
  const text = asText(value);
  const seconds = /^-?\d+$/.test(text) && Number(text) !== 0 ? undefined : secondsOf(text.replace(/^-/, ''));
  if (seconds === undefined) throw new Fault('not a duration; write one such as "5m" or "1h30m"');
  return new Duration(seconds * (text.startsWith('-') ? -1000 : 1000));
}

/** With no zone a time is UTC, wherever this runs. */
function dateOf(value: Value): Date {
  const [, day, time = '00:00:00', zone = 'Z'] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d(?:\.\d+)?)(Z|[+-]\d\d:\d\d)?)?$/.exec(asText(value)) ?? [];
  return timeAt(Date.parse(day ? `${day}T${time}${zone}` : ''));
}

function parsedJson(value: Value): Value {
  const text = asText(value);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Fault('a string does not hold JSON', { cause: error });
  }
}

function joined(parts: string[], glue: string, budget: Budget): string {
  budget.spendOnText(parts.length * glue.length);
  return parts.join(glue);
}

function split(text: Value | undefined, separator: Value | undefined, budget: Budget): string[] {
  budget.spend(asText(text).length / Math.max(1, asText(separator).length));
  return asText(text).split(asText(separator));
}

function trimmed(text: string, characters: string | undefined): string {
  if (characters === undefined) return text.trim();
  const cut = new Set(characters);
  const kept = Array.from(text, (char) => !cut.has(char));
  return Array.from(text)
    .slice(Math.max(0, kept.indexOf(true)), kept.lastIndexOf(true) + 1)
    .join('');
}

export function sortedBy(list: Value[], keys: Value[], direction: Value = 'asc', budget: Budget): Value[] {
  if (direction !== 'asc' && direction !== 'desc') throw new Fault('the order must be "asc" or "desc"');
  budget.spend(list.length * Math.log2(list.length + 1));
  const sign = direction === 'asc' ? 1 : -1;
  return list
    .map((item, at) => ({ item, key: keys[at] ?? null }))
    .sort((a, b) => sign * order(a.key, b.key))
    .map(({ item }) => item);
}

function unique([list]: Value[], { budget }: Surroundings): Value[] {
  const kept: Value[] = [];
  for (const item of asList(list)) {
    budget.weigh(kept);
    if (!kept.some((each) => equal(each, item))) kept.push(item);
  }
  return kept;
}

function elementOf([owner = null, key]: Value[]): Value {
  if (owner === null) return null;
  return isDictionary(owner) ? fieldOf(owner, asText(key)) : (asList(owner).at(asWhole(key)) ?? null);
}

function typeNameOf(value: Value): string {
  if (typeof value !== 'number') return typeOf(value);
  return Number.isInteger(value) ? 'int' : 'float';
}

export const FUNCTIONS = new Map(
  Object.entries<Builtin>({
    asInt: ofOne(intOf),
    asFloat: ofOne(floatOf),
    isNaN: ofOne((value) => Number.isNaN(asNumber(value))),
    isInf: ofOne((value) => Math.abs(asNumber(value)) === Infinity),
    isNil: { ...ofOne((value) => value === null), shallow: true },
    default: { takes: [2, 2], shallow: true, call: ([value, fallback = null]) => value ?? fallback },

    int: ofOne(intOf),
    float: ofOne(floatOf),
    string: ofOne(formatValue),
    type: ofOne(typeNameOf),
    toJSON: ofOne((value) => JSON.stringify(value)),
    fromJSON: ofOne(parsedJson),

    abs: ofOne((value) => Math.abs(asNumber(value))),
    ceil: ofOne((value) => Math.ceil(asNumber(value))),
    floor: ofOne((value) => Math.floor(asNumber(value))),
    round: ofOne((value) => Math.sign(asNumber(value)) * Math.round(Math.abs(asNumber(value)))),
    max: ofNumbers((all) => (all.length > 0 ? all.reduce((a, b) => Math.max(a, b)) : null)),
    min: ofNumbers((all) => (all.length > 0 ? all.reduce((a, b) => Math.min(a, b)) : null)),
    mean: ofNumbers(meanOf),
    median: ofNumbers(medianOf),

    len: { takes: [1, 1], shallow: true, call: lengthOf },
    first: { ...ofOne((list) => asList(list).at(0) ?? null), shallow: true },
    last: { ...ofOne((list) => asList(list).at(-1) ?? null), shallow: true },
    get: { takes: [2, 2], shallow: true, call: elementOf },
    take: { takes: [2, 2], call: ([list, count]) => asList(list).slice(0, Math.max(0, asWhole(count))) },
    reverse: ofOne((list) => asList(list).toReversed()),
    flatten: ofOne((list) => flattened(asList(list))),
    concat: { takes: [1, Infinity], call: (lists) => lists.flatMap((list) => asList(list)) },
    uniq: { takes: [1, 1], call: unique },
    sort: {
      takes: [1, 2],
      call: ([list, way], { budget }) => sortedBy(asList(list), asList(list), way, budget),
    },
    keys: ofOne((map) => Object.keys(asDictionary(map))),
    values: ofOne((map) => Object.values(asDictionary(map))),

    upper: ofOne((text) => asText(text).toUpperCase()),
    lower: ofOne((text) => asText(text).toLowerCase()),
    trim: {
      takes: [1, 2],
      call: ([text, cut]) => trimmed(asText(text), cut === undefined ? cut : asText(cut)),
    },
    trimPrefix: ofTexts((text, part) => (text.startsWith(part) ? text.slice(part.length) : text)),
    trimSuffix: ofTexts((text, part) =>
      text.endsWith(part) ? text.slice(0, text.length - part.length) : text,
    ),
    hasPrefix: ofTexts((text, part) => text.startsWith(part)),
    hasSuffix: ofTexts((text, part) => text.endsWith(part)),
    indexOf: ofTexts((text, part) => text.indexOf(part)),
    split: { takes: [2, 2], call: ([text, separator], { budget }) => split(text, separator, budget) },
    join: {
      takes: [1, 2],
      call: ([list, glue = ''], { budget }) =>
        joined(
          asList(list).map((each) => asText(each)),
          asText(glue),
          budget,
        ),
    },
    replace: {
      takes: [3, 3],
      call: ([text, old, fresh], { budget }) => joined(split(text, old, budget), asText(fresh), budget),
    },

    now: { takes: [0, 0], call: (_, { now }) => timeAt(now) },
    duration: ofOne(durationOf),
    date: ofOne(dateOf),
  }),
);

function asTime(value: Value = null): number {
  if (value instanceof Date) return value.getTime();
  throw wrongType('a time', value);
}

function asMs(value: Value = null): number {
  if (value instanceof Duration) return value.ms;
  throw wrongType('a duration', value);
}

/** Go's methods of times and durations. The receiver is the first argument. */
export const METHODS = new Map(
  Object.entries<Builtin>({
    Add: { takes: [2, 2], call: ([time, span]) => timeAt(asTime(time) + asMs(span)) },
    Sub: { takes: [2, 2], call: ([a, b]) => new Duration(asTime(a) - asTime(b)) },
    Before: { takes: [2, 2], call: ([a, b]) => asTime(a) < asTime(b) },
    After: { takes: [2, 2], call: ([a, b]) => asTime(a) > asTime(b) },
    Truncate: {
      takes: [2, 2],
      call: ([time, span]) => timeAt(asTime(time) - (asTime(time) % asMs(span) || 0)),
    },
    UTC: ofOne((time) => timeAt(asTime(time))),
    Unix: ofOne((time) => Math.floor(asTime(time) / 1000)),
    Seconds: ofOne((span) => asMs(span) / 1000),
    Minutes: ofOne((span) => asMs(span) / 60_000),
    Hours: ofOne((span) => asMs(span) / 3_600_000),
  }),
);
