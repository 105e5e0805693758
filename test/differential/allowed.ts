import type { Difference } from './compare.ts';

/** A pattern is searched for in the value's text. `NONE` is a field, an object or an Event that is not there. */
type Value = RegExp | string | number | boolean | typeof NONE;
const NONE = null;

/** What is left out may be anything. */
type Allowance = [path: RegExp, argo?: Value, sluice?: Value, where?: RegExp];
const ANY = undefined;

/** By the first words of a row in the table of docs/compatibility.md. */
export const ALLOWED: Record<string, Allowance[]> = {
  'Has its conditions alone': [[/^Rollout\S+ status\.conditions\.SluiceState$/, NONE]],
  'Keeps its state in status': [[/ annotations\.sluice\//, NONE]],
  'Leaves pods as they are written': [
    [/^ReplicaSet\S+ spec\.template\.spec\.containers\.0\.lifecycle\.preStop\.sleep\.seconds$/, NONE, 1],
    [/^ReplicaSet\S+ spec\.template\.spec\.terminationGracePeriodSeconds$/, 30, 31],
  ],
  'Has no finalizer': [[/^Rollout\S+ finalizers\.0$/, NONE, 'argoproj.io/sluice-release']],
  "Reports all of a canary's pods": [[/ status\.HPAReplicas$/]],
};

function fits(wanted: Value | undefined, value: unknown) {
  if (wanted instanceof RegExp) return value !== undefined && wanted.test(String(value));
  return wanted === ANY || wanted === (value ?? NONE);
}

export const allows = ([path, argo, sluice, where]: Allowance, found: Difference) =>
  path.test(found.path) && fits(argo, found.argo) && fits(sluice, found.sluice) && fits(where, found.where);

export const isAllowed = (found: Difference) =>
  Object.values(ALLOWED).some((allowances) => allowances.some((one) => allows(one, found)));
