/** Plays one history: deploy, act under faults, then check that it settles or says why not, and falls silent. */
import { HASH_LABEL } from '../../lib/core/kube/keys.ts';
import { Random } from '../support/random.ts';
import { colourOf } from '../support/shop.ts';
import { Actors } from './actors.ts';
import type { History } from './history.ts';
import { Simulation } from './simulation.ts';

/** Once faults stop, in the time of the virtual clock. */
const BOUND_MS = 20 * 60_000;
const MAX_COMMANDS = 8;

/** Sweeps until one writes nothing and no clock is running. A step asked for by name must then write nothing. */
export async function quieten(sim: Simulation, began = sim.clock.now()) {
  const { wire, judge, clock } = sim;
  for (let writes = -1; writes !== wire.writes && judge.breaches.length === 0; ) {
    await sim.run();
    // Sluice counts a pod as available a second later than its ReplicaSet does.
    const { minReadySeconds } = sim.rollout.spec;
    if (clock.now() < judge.readyAt + (minReadySeconds + 1) * 1000) await sim.run({ seconds: 1 });
    writes = wire.writes;
    sim.runner.tick().catch(() => undefined);
    await sim.run();
    if (clock.now() - began > BOUND_MS) judge.breaches.push('it does not settle in time');
  }
  const writes = wire.writes;
  const reply = sim.send('/notice');
  await sim.run();
  if (wire.writes !== writes) judge.breaches.push('law 3: a step writes where the sweep saw nothing to do');
  if (judge.breaches.length > 0) return undefined;
  const view = JSON.parse((await reply).body);
  // Their wakes were lost, so the schedule has to end these.
  if (!view.waitingFor.some(({ kind, until }) => until || kind === 'analysis' || kind === 'experiment'))
    return view;
  await sim.run({ seconds: 60 });
  return quieten(sim, began);
}

function* endingBreaches(sim: Simulation, view) {
  const { spec, status, metadata } = sim.rollout;
  const { abortScaleDownDelaySeconds } = spec.strategy.blueGreen ?? spec.strategy.canary;
  const stable = sim.replicaSets.find((set) => set.metadata.labels[HASH_LABEL] === status.stableRS);
  if (view.waitingFor.length > 0)
    yield `it still waits: ${view.waitingFor.map(({ message }) => message).join('; ')}`;
  if (!status.abort && (status.phase !== 'Healthy' || colourOf(stable) !== colourOf(sim.rollout))) {
    yield `it ends ${status.phase} on ${colourOf(stable)}: ${status.message}`;
  }
  if (stable.spec.replicas !== spec.replicas)
    yield `stable ends with ${stable.spec.replicas} of ${spec.replicas} pods`;
  const others = sim.replicaSets.filter((set) => set !== stable && set.spec.replicas > 0);
  const spared =
    Number('sluice/standby-replicas' in metadata.annotations) +
    Number(status.abort === true && abortScaleDownDelaySeconds === 0);
  if (others.length > spared) yield `${others.map(colourOf)} keep their pods for good`;
  const { blueGreen, canary } = spec.strategy;
  const kept =
    status.abort && others.find((set) => set.metadata.labels[HASH_LABEL] === status.currentPodHash);
  const selected = [...sim.judge.laws.network.routing.selectors.values()].map(
    ({ labels }) => labels[HASH_LABEL],
  );
  if (
    kept &&
    (blueGreen?.previewService || canary?.trafficRouting) &&
    !selected.includes(status.currentPodHash)
  )
    yield `law 4: kept ${colourOf(kept)} ends behind no Service`;
  const share = view.revisions.find(({ hash }) => hash === status.stableRS).traffic;
  if (spec.replicas > 0 && share !== 100) yield `stable ends with ${share}% of the traffic`;
}

async function conclude(sim: Simulation, actors: Actors, history: History) {
  const { judge } = sim;
  sim.note('> faults stop');
  sim.wire.faults.clear();
  sim.onOurWrite = undefined;
  sim.schedule(Infinity);
  sim.runner.deps.watchSeconds = 0;
  if (history.actions.some(({ verb }) => ['sicken', 'neverStart', 'quota'].includes(verb))) {
    const view = await quieten(sim);
    if (view && view.phase !== 'Healthy' && !view.aborted && view.waitingFor.length === 0)
      judge.breaches.push(`it is ${view.phase}, and does not say why`);
  }
  actors.act({ verb: 'heal' });
  for (let commands = 0; commands <= MAX_COMMANDS; commands++) {
    const view = await quieten(sim);
    if (!view) return;
    const waits = view.waitingFor.map(({ kind }) => kind);
    const verb = waits.includes('contested') ? 'retry' : waits.includes('promote') && 'promote';
    if (!verb || commands === MAX_COMMANDS) return void judge.breaches.push(...endingBreaches(sim, view));
    actors.act({ verb, by: 'api', how: 'plain' });
  }
}

/** A simulation in which the history's Rollout is deployed and Healthy. */
export async function deployed(history: Omit<History, 'actions' | 'faults'>, traced = false) {
  const sim = new Simulation({ ...history }, traced);
  const actors = new Actors(sim);
  sim.prompt = 'notices';
  actors.deploy(history);
  await sim.run({ seconds: 25 });
  sim.prompt = history.prompt;
  sim.judge.serving = true;
  return { sim, actors };
}

export async function play(history: History, traced = false) {
  const { sim, actors } = await deployed(history, traced);
  sim.wire.faults = new Set(history.faults);
  sim.schedule(history.prompt === 'watch' ? 0 : (history.seed % 60) * 1000);
  for (const action of history.actions) {
    if (sim.judge.breaches.length > 0) break;
    sim.wire.random = new Random(action.seed);
    actors.act(action);
    await sim.run(action.next);
  }
  if (sim.judge.breaches.length === 0) await conclude(sim, actors, history);
  return sim;
}
