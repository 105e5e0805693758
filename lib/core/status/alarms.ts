/** Status keeps which alarms hold a release, so that whoever only looks need not ask CloudWatch again. */

import type { RolloutStatus } from '../api/rollout.ts';
import { listOf } from '../kube/metadata.ts';
import { oneLine } from '../kube/problem.ts';
import type { Alarm, Alarms, Asked } from '../model/guard.ts';
import type { Facts } from '../snapshot/facts.ts';
import type { Claim } from './conditions.ts';

const HOLDING = 'AlarmHolding';
const UNREADABLE = 'Unreadable';

const lineOf = (name: string, state: 'firing' | 'missing'): string => `${state}: ${oneLine(name)}`;

/** One line for each alarm that is firing or missing, or else why none could be read. */
export function alarmClaims({ guards, alarms }: Facts): Claim[] {
  if (!alarms) return [];
  if (!alarms.value) return [{ type: HOLDING, status: true, reason: UNREADABLE, message: alarms.failure }];
  const lines = guards.flatMap((guard) => {
    if (guard.kind !== 'alarm') return [];
    const { state } = alarms.value.get(guard.alarm) ?? {};
    if (!state) return lineOf(guard.alarm, 'missing');
    return state === 'ALARM' ? lineOf(guard.alarm, 'firing') : [];
  });
  return lines.length > 0
    ? [{ type: HOLDING, status: true, reason: 'FiringOrMissing', message: lines.join('\n') }]
    : [];
}

export function lastAlarmsIn(status: RolloutStatus | undefined, names: readonly string[]): Asked<Alarms> {
  const { reason, message = '' } = listOf(status?.conditions).find(({ type }) => type === HOLDING) ?? {};
  if (reason === UNREADABLE) return { failure: message };
  const lines = new Set(message.split('\n'));
  const existing = names.filter((name) => !lines.has(lineOf(name, 'missing')));
  const alarmOf = (name: string): Alarm => ({ state: lines.has(lineOf(name, 'firing')) ? 'ALARM' : 'OK' });
  return { value: new Map(existing.map((name) => [name, alarmOf(name)])) };
}
