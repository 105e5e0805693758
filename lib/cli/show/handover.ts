import type { Handover } from '../../operations/handover.ts';
import { warningOf } from '../failure.ts';
import { type Line, type Span, tableOf, toned } from '../terminal/text.ts';

function verdictOf({ outcome }: Handover, to: string): Span {
  if (outcome === 'refused') return toned('red', 'cannot move');
  if (outcome === 'there') return toned('dim', `already with ${to}`);
  return toned('green', `${outcome === 'moved' ? 'moved' : 'can move'} to ${to}`);
}

/** A row for each Rollout, and one more for each further obstacle and each need. */
export function handoverLines(handovers: readonly Handover[], to: string, target: string): Line[] {
  const rows = handovers.flatMap((handover) => {
    const [first = '', ...others] = [
      ...handover.obstacles,
      ...handover.needs.map((need) => `its next release will wait: ${need}`),
    ];
    return [
      [`${handover.namespace}/${handover.name}`, verdictOf(handover, to), first],
      ...others.map((obstacle) => ['', '', obstacle]),
    ];
  });
  return [toned('dim', `On ${target}:`), ...tableOf(rows)];
}

export function cautionLines(handovers: readonly Handover[]): Line[] {
  return handovers.flatMap(({ namespace, name, outcome, cautions }) =>
    outcome === 'refused' ? [] : cautions.map((caution) => warningOf(`${namespace}/${name}: ${caution}`)),
  );
}
