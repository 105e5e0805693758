/** Makes a failing history as small as it will go, and tells it as a transcript. */
import { type FleetHistory, playFleet } from './fleet.ts';
import type { History } from './history.ts';
import { play } from './play.ts';

/** Breaches of one kind differ only in their names and numbers. */
export const kindOf = (breach: string) =>
  breach
    .replace(/^(law \d)|\(at .*|\S*\/\S*|\b[b-z\d]{10}\b|\b(red|yellow|blue|green)\b|[\d.]+/g, '$1')
    .slice(0, 60);

export const played = (history: History | FleetHistory, traced = false) =>
  'members' in history ? playFleet(history, traced) : play(history, traced);

function* smaller(history: History): Generator<History> {
  const { actions, faults, cluster } = history;
  if (faults.length > 0) yield { ...history, faults: [] };
  for (const action of actions.toReversed())
    yield { ...history, actions: actions.filter((other) => other !== action) };
  for (const fault of faults) yield { ...history, faults: faults.filter((other) => other !== fault) };
  if (history.wayBack) yield { ...history, wayBack: undefined };
  if (history.guarding?.fires) yield { ...history, guarding: { ...history.guarding, fires: false } };
  for (const key of Object.keys(history.guarding?.annotations ?? {})) {
    const { [key]: _, ...annotations } = history.guarding.annotations;
    yield { ...history, guarding: { ...history.guarding, annotations } };
  }
  if (history.workloadRef) yield { ...history, workloadRef: undefined };
  for (const option of ['gates', 'verified'] as const)
    if (history.balancer?.[option]) yield { ...history, balancer: { ...history.balancer, [option]: false } };
  if (history.skewMs) yield { ...history, skewMs: 0 };
  if (history.prompt !== 'notices') yield { ...history, prompt: 'notices' };
  if (cluster?.statusLagMs > 0)
    yield { ...history, cluster: { ...cluster, statusLagMs: 0, controllerLagMs: 0 } };
}

export async function shrunk(history: History, breach: string): Promise<History> {
  for (const candidate of smaller(history)) {
    const [found] = (await played(candidate)).breaches;
    if (found && kindOf(found) === kindOf(breach)) return shrunk(candidate, breach);
  }
  return history;
}

export async function transcriptOf(history: History) {
  const sim = await played(history, true);
  const { seed, shape, members, actions: _, ...rest } = history;
  const from = sim.transcript.findIndex((line) => line.includes('  > '));
  const head = [
    `seed ${seed}: ${sim.breaches[0] ?? 'no breach'}`,
    JSON.stringify({ ...shape?.strategy, ...shape?.annotations, ...rest }),
    ...(members ?? []).map((member) => JSON.stringify({ ...member, shape: member.shape.strategy })),
  ];
  const text = [...head, ...sim.transcript.slice(Math.max(0, from))].join('\n');
  return sim.inColours?.(text) ?? text;
}
