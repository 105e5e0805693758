/** Law 7 for the gates that no promote opens: what policies, approvals and alarms said, and when. */

import type { Course } from './course.ts';
import type { Waves } from './waves.ts';

/** Sluice tells the time by the API server's `Date` header, which has whole seconds. */
const CLOCK_MS = 2000;

interface Rules {
  from: number;
  policies: Map<string, { spec }>;
  /** The state of each alarm that can be read. */
  alarms?: Record<string, string>;
}

function isWithin({ days, from, to, timeZone = 'UTC' }, at: number) {
  const time = new Date(at).toLocaleTimeString('en-GB', { timeZone }).slice(0, 5);
  const openedAt = time < from ? at - 24 * 3600_000 : at;
  const day = new Date(openedAt).toLocaleDateString('en-GB', { timeZone, weekday: 'short' });
  return (from < to ? from <= time && time < to : from <= time || time < to) && (days?.includes(day) ?? true);
}

const isListed = (patterns: string[], name: string) =>
  patterns.some((pattern) =>
    new RegExp(`^${pattern.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*')}$`).test(name),
  );

export class Guards {
  waves?: Waves;
  /** Oldest first. */
  readonly #past: Rules[] = [{ from: -Infinity, policies: new Map() }];
  readonly #signed: { version: string; approver: string; override?: boolean; skipWaves?: boolean }[] = [];

  #change(at: number, fields: Partial<Rules>) {
    this.#past.push({ ...this.#past.at(-1), ...fields, from: at });
  }

  seePolicy(name: string, policy, at: number) {
    const policies = new Map(this.#past.at(-1).policies);
    if (policy) policies.set(name, policy);
    else policies.delete(name);
    this.#change(at, { policies });
  }

  /** "An approval is for one template": the one that its approver saw. */
  seeApproval({ spec }, version: string) {
    this.#signed.push({ ...spec, version });
  }

  seeAlarms(alarms: Record<string, string>, at: number) {
    if (JSON.stringify(alarms) !== JSON.stringify(this.#past.at(-1).alarms))
      this.#change(at, { alarms: { ...alarms } });
  }

  /** A freeze may have ended by itself, or a window have opened or closed, or an alarm have changed. */
  mayHaveChangedSince(at: number) {
    const { from, policies } = this.#past.at(-1);
    return (
      this.waves !== undefined ||
      from >= at ||
      [...policies.values()].some(({ spec }) => spec.freeze?.until || spec.windows)
    );
  }

  *#closedAt({ policies, alarms }: Rules, course: Course, version: string, at: number) {
    const { annotations } = course.specs.at(-1);
    const signed = this.#signed.filter((one) => one.version === version);
    const specs = [...policies.values()]
      .map(({ spec }) => spec)
      .filter(({ match }) => !match?.labels && (match?.namespaces?.includes(course.namespace) ?? true));
    const listed = specs.flatMap(({ approvals }) => approvals?.approvers ?? []);
    // "A listed approver may override for one revision"
    const overridden = signed.some(
      ({ override, skipWaves, approver }) => override && !skipWaves && isListed(listed, approver),
    );
    for (const { freeze, windows, approvals } of specs) {
      if (freeze && !(Date.parse(freeze.until) <= at) && !overridden) yield 'a freeze';
      if (windows && !windows.some((window) => isWithin(window, at)) && !overridden) yield 'a window';
      const given = signed.filter(
        ({ override, approver }) => !override && isListed(approvals?.approvers ?? [], approver),
      );
      if (approvals && new Set(given.map(({ approver }) => approver)).size < (approvals.count ?? 1))
        yield 'an approval';
    }
    const own = annotations['sluice/alarms']?.trim().split(/\s*,\s*/) ?? [];
    for (const name of [...own, ...specs.flatMap((spec) => spec.alarms ?? [])])
      if (alarms && !['OK', 'INSUFFICIENT_DATA'].includes(alarms[name])) yield `alarm ${name}`;
  }

  /** One that was closed to this version all the time from `since`, when the writer began to read, to `now`. */
  closedOf(course: Course, version: string, since: number, now: number) {
    const skipped = this.#signed.some((one) => one.version === version && one.skipWaves);
    const upstream = !skipped && this.waves?.closedOf(course, version, since, now);
    if (upstream) return `the wave of ${upstream}`;
    const moments = [now + CLOCK_MS];
    for (let at = since - CLOCK_MS; at < now; at += 30_000) moments.push(at);
    const [first, ...rest] = this.#past
      .filter((_, index) => !(this.#past[index + 1]?.from < Math.floor(since)))
      .flatMap((rules) => moments.map((at) => [...this.#closedAt(rules, course, version, at)]));
    return first.find((gate) => rest.every((closed) => closed.includes(gate)));
  }
}
