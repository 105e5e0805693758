/** Draws the gates that no promote opens: a Rollout's alarm, hook and bake, and what its operator and approvers do. */
import { Random } from '../support/random.ts';

export const ALARM = 'web-5xx';

export interface Guarding {
  annotations: Record<string, string>;
  /** Once passing faults have stopped, the alarm fires. */
  fires: boolean;
}

const VERBS = { freeze: 3, window: 2, askApproval: 2, approve: 2, thaw: 2, alarm: 4, refuse: 0.7 };

function detailsOf(verb: string, random: Random) {
  switch (verb) {
    case 'freeze':
      return { seconds: random.pick([undefined, undefined, 20, 70]) };
    case 'window':
      return { opensIn: random.pick([-5, 1, 2, 600]), lasts: random.pick([1, 6, 7]) };
    case 'askApproval':
      return { count: random.pick([0, 1, 1, 2]) };
    case 'approve':
      return {
        approver: random.pick(['admin', 'admin', 'second', 'unlisted']),
        override: random.chance(0.3),
      };
    case 'alarm':
      return { state: random.pick(['ALARM', 'ALARM', 'OK', 'missing', 'denied']) };
    case 'refuse':
      return { kind: random.pick(['ReleasePolicy', 'ReleaseApproval']), methods: ['GET'], status: 403 };
    default:
      return {};
  }
}

const FULL = { verb: 'promote', by: 'api', how: 'full' };

/** What follows a release that has had time to reach its first gate, in place of all else. */
const PLOTS: { verb: string }[][] = [
  [],
  [FULL],
  [FULL, { verb: 'badMetrics' }],
  [{ verb: 'freeze' }, FULL],
  [{ verb: 'askApproval' }, FULL, { verb: 'approve' }],
  [{ verb: 'window' }, FULL],
];

/** It has chance of its own, so that the other histories are the same with it or without. */
export function guardingOf(seed: number, drawn: { verb: string }[]) {
  const random = new Random(seed + 2 ** 29);
  if (!random.chance(0.3)) return { actions: drawn };
  const plot = random.chance(0.35) && random.pick(PLOTS);
  const watched = Boolean(plot) || random.chance(0.6);
  const annotations = {
    ...(watched && { 'sluice/alarms': ALARM }),
    ...(random.chance(0.35) && { 'sluice/before-release': 'success-rate' }),
    ...(random.chance(plot ? 0.8 : 0.4) && { 'sluice/bake': random.pick(['40s', '8m', '8m']) }),
  };
  const actionOf = ({ verb, ...given }, next: object) => ({
    verb,
    ...detailsOf(verb, random),
    ...given,
    next,
    seed: random.int(0, 2 ** 30),
  });
  const opening = plot && [{ verb: 'release', colour: 'yellow' }, ...plot];
  const actions = opening ? opening.map((one) => actionOf(one, { seconds: 35 })) : [...drawn];
  for (let left = plot ? 0 : random.int(1, 4); left > 0; left--) {
    const verb = random.weighted({ ...VERBS, alarm: watched ? VERBS.alarm : 0 });
    const next = random.chance(0.3)
      ? { requests: random.int(0, 25) }
      : { seconds: random.pick([0, 5, 25, 65]) };
    const last = actions.length - Number(actions.at(-1).verb === 'deleteRollout');
    actions.splice(random.int(0, last), 0, actionOf({ verb }, next));
  }
  return { guarding: { annotations, fires: watched && random.chance(plot ? 0.8 : 0.4) }, actions };
}
