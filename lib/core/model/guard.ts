import type { Window } from '../api/policy.ts';
import { secondsOf } from '../kube/duration.ts';
import { BAKE } from '../kube/keys.ts';
import type { Instant, KubeObject } from '../kube/kube.ts';
import type { Wave } from './upstream.ts';

/** A gate that a policy or an annotation puts before a whole release. No command and no edit to the steps passes one. */
export type Guard =
  /** Policies cannot be read, or one that matches is invalid. */
  | { kind: 'policy'; policy?: string; problem: string }
  | { kind: 'approval'; policy: string; count: number; approvers: readonly string[] }
  /** Its `approvers` may override it. */
  | { kind: 'freeze'; policy: string; reason: string; until?: Instant; approvers: readonly string[] }
  | { kind: 'window'; policy: string; windows: readonly Window[]; approvers: readonly string[] }
  /** Where no policy lists approvers, it is `open` to anyone to skip it, the release's author too. */
  | ({ kind: 'wave'; policy?: undefined; approvers: readonly string[]; open: boolean } & Wave)
  | { kind: 'alarm'; alarm: string }
  | { kind: 'before-release'; template: string };

/** An outside fact, or why it could not be read. That holds its own gate, and nothing else. */
export type Asked<T> = { value: T; failure?: undefined } | { value?: undefined; failure: string };

export interface Alarm {
  state: 'OK' | 'ALARM' | 'INSUFFICIENT_DATA';
  /** In CloudWatch's words. */
  reason?: string;
}

/** By name. One that does not exist is left out. */
export type Alarms = ReadonlyMap<string, Alarm>;

/** The names in a `sluice/alarms`. */
export const alarmsIn = (list = ''): string[] => list.split(',').flatMap((name) => name.trim() || []);

/** A duration that cannot be understood makes the spec invalid, and must not end a bake meanwhile. */
export const bakeSecondsOf = ({ metadata }: KubeObject): number =>
  secondsOf(metadata.annotations?.[BAKE] ?? 0) ?? Infinity;
