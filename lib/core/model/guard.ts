import type { Window } from '../api/policy.ts';
import type { Instant } from '../kube/kube.ts';

/** A gate that a policy or an annotation puts before a whole release. No command and no edit to the steps passes one. */
export type Guard =
  /** Policies cannot be read, or one that matches is invalid. */
  | { kind: 'policy'; policy?: string; problem: string }
  | { kind: 'approval'; policy: string; count: number; approvers: readonly string[] }
  /** Its `approvers` may override it. */
  | { kind: 'freeze'; policy: string; reason: string; until?: Instant; approvers: readonly string[] }
  | { kind: 'window'; policy: string; windows: readonly Window[]; approvers: readonly string[] }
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
