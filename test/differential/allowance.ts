/** The words in which a listed difference is described. */
import type { Difference } from './compare.ts';

/** A field, an object or an Event that is not there. */
export const NONE = null;
export const ANY = undefined;

/** A pattern is searched for in the value's text. */
type Value = RegExp | string | number | boolean | typeof NONE;

/** What is left out may be anything. `where` is the case and its resting point. */
export type Allowance = [path: RegExp, argo?: Value, sluice?: Value, where?: RegExp];

export const EVENT = /^\S+ event$/;
/** Each side's value is the Event of a pair that it tells first. */
export const ORDER = / first event$/;

/** At this point the two are meant to go different ways, so any field or Event may differ. */
export const partingAt = (where: RegExp): Allowance => [/^(?!outcome)/, ANY, ANY, where];

export const eitherTells = (event: RegExp, where?: RegExp): Allowance[] => [
  [EVENT, event, NONE, where],
  [EVENT, NONE, event, where],
];

function fits(wanted: Value | undefined, value: unknown) {
  if (wanted instanceof RegExp) return value !== undefined && wanted.test(String(value));
  return wanted === ANY || wanted === (value ?? NONE);
}

export const allows = ([path, argo, sluice, where]: Allowance, found: Difference) =>
  path.test(found.path) && fits(argo, found.argo) && fits(sluice, found.sluice) && fits(where, found.where);
