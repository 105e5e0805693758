/** Plays one history: deploy, act under faults, take the way back, then check that it settles and falls silent. */
import { secondsOf } from '../support/laws/gates.ts';
import { hashOf } from '../support/laws/objects.ts';
import { Random } from '../support/random.ts';
import { Actors } from './actors.ts';
import { SERVERS_WORDS } from './admission.ts';
import { deletionBreaches, endingBreaches } from './ending.ts';
import type { History } from './history.ts';
import { NAMESPACE, Simulation } from './simulation.ts';

/** Once faults stop, in the time of the virtual clock, and not counting a bake. */
const BOUND_MS = 20 * 60_000;
const MAX_COMMANDS = 8;
/** Enough for a stalled write, a back-off, new pods and a few settle times. */
const PATIENCE_SECONDS = 170;
/** What a balancer adds to each move of a selector. */
const WARM_SECONDS = 70;
/** In the last minute. An object may have several writes that back off apart, and each is sent twice after a 500. */
const MAX_TRIES = 30;

/** Where weight follows pod by pod, each pod may wait 120 s for its health checks, after the drain that makes its room. */
function podByPodMsOf({ replicas = 0, strategy: { canary = {} } = {} } = {}) {
  return canary.dynamicStableScale && canary.maxSurge !== undefined ? replicas * 120_000 : 0;
}

const TROUBLES = ['sicken', 'neverStart', 'quota', 'remove', 'relabel'];

/** Sweeps until one writes nothing and no clock is running. A step asked for by name must then write nothing. */
export async function quieten(sim: Simulation, began?: number) {
  const { wire, breaches, clock } = sim;
  for (let writes = -1; writes !== wire.writes && breaches.length === 0; ) {
    await sim.run();
    // From the first sweep. Until then only wakes have prompted it, and one may be 15 minutes off.
    began ??= clock.now();
    // Sluice counts a pod as available a second later than its ReplicaSet does.
    const minReadySeconds = sim.rollout?.spec.minReadySeconds;
    if (clock.now() < sim.readyAt + (minReadySeconds + 1) * 1000) await sim.run({ seconds: 1 });
    writes = wire.writes;
    sim.runner.tick().catch(() => undefined);
    await sim.run();
    const bakeMs = secondsOf(sim.rollout?.metadata.annotations?.['sluice/bake'] ?? 0) * 1000;
    if (clock.now() - began > BOUND_MS + bakeMs + podByPodMsOf(sim.rollout?.spec))
      breaches.push('it does not settle in time');
  }
  if (!sim.rollout || breaches.length > 0) return undefined;
  const writes = wire.writes;
  const reply = sim.send('/notice');
  await sim.run();
  if (wire.writes !== writes) breaches.push('law 3: a step writes where the sweep saw nothing to do');
  if (breaches.length > 0) return undefined;
  const view = JSON.parse((await reply).body);
  // Their wakes were lost, so the schedule has to end these.
  if (
    !(view.waitingFor.length > 0 && sim.balancer?.elb.isChecking) &&
    !view.waitingFor.some(
      ({ kind, until }) =>
        Date.parse(until) > clock.now() - 1000 || kind === 'analysis' || kind === 'experiment',
    )
  )
    return view;
  await sim.run({ seconds: 60 });
  return quieten(sim, began);
}

/** Law 8: "An abort or a rollback is recorded if the Rollout can be written". */
async function takeWayBack(sim: Simulation, actors: Actors, verb: string) {
  const { admission, breaches } = sim;
  let reply: { statusCode: number; body: string } | undefined;
  // Law 5: invocations "overlap". A command that is still on its way may be applied after this one, and lift it.
  const raced = sim.laws
    .courseOf(NAMESPACE, 'web')
    .pending(sim.clock.now() + 1)
    .some(({ verb, full }) => verb === 'retry' || full);
  actors.act({ verb, by: 'api' }).then((answer) => {
    reply = answer;
  });
  await sim.run({ seconds: PATIENCE_SECONDS });
  if (!admission.reads('rollout') || !admission.writes('rollout') || breaches.length > 0) return;
  const { abort, stableRS, currentPodHash, phase } = sim.rollout.status;
  // "Each ReplicaSet records its outcome", so without them no good revision is known to roll back to.
  if (verb === 'rollback' && !admission.reads('replicaset')) return;
  if (reply?.statusCode === 200) {
    if (admission.isHostile) sim.reach('the way back is taken under a lasting fault');
    if (!abort && stableRS !== currentPodHash && !raced)
      breaches.push(`law 8: ${verb} is taken, and status says ${phase}`);
  } else if (reply?.statusCode !== 409) breaches.push(`law 8: ${verb} is answered ${reply?.body}`);
}

/** An alarm that is firing "aborts [a release] that has" traffic, and a failure while baking "is a rollback". */
async function fireAlarm(sim: Simulation, actors: Actors) {
  // Whatever was on its way has landed by then.
  await sim.run({ seconds: 65 });
  const { laws, clock, admission, breaches } = sim;
  const stake = laws.stakeOf(NAMESPACE, 'web', clock.now());
  actors.act({ verb: 'alarm', state: 'ALARM' });
  await sim.run({ seconds: 65 });
  if (!stake || admission.isHostile || breaches.length > 0) return;
  sim.reach(`an alarm fires on ${stake}`);
  const { abort, phase } = sim.rollout.status;
  if (!abort) breaches.push(`law 7: an alarm fires on ${stake}, and status says ${phase}`);
}

/** Law 8: "Whatever cannot be done, status and `explain` say so, with the cause." */
function* silenceBreaches(sim: Simulation) {
  const { admission, clock, rollout } = sim;
  const since = (seconds: number) =>
    admission.thwarted.filter(({ at }) => at >= clock.now() - seconds * 1000);
  const [last] = since(PATIENCE_SECONDS).slice(-1);
  const tries = since(PATIENCE_SECONDS).filter(({ what }) => what === last.what);
  if (!last || !admission.reads('rollout') || !admission.writes('rollout')) return;
  const lately = since(60).filter(({ what }) => what === last.what).length;
  if (lately > MAX_TRIES) yield `law 3: ${last.what} is tried ${lately} times in a minute, with no effect`;
  if (last.at < clock.now() - 60_000 || last.at - tries[0].at < 60_000 || rollout.metadata.deletionTimestamp)
    return;
  sim.reach('status must name a refusal');
  const said = JSON.stringify([rollout.status.message, rollout.status.conditions]);
  if (!said.includes(JSON.stringify(SERVERS_WORDS).slice(1, -1)) && !/no effect/.test(said))
    yield `law 8: ${last.what} keeps failing, and status says ${rollout.status.phase}: ${rollout.status.message}`;
}

/** With passing faults over and lasting ones still there, Sluice does all that it can and says what it cannot. */
async function endure(sim: Simulation, actors: Actors, { wayBack, actions, guarding }: History) {
  const troubled = sim.admission.isHostile || guarding || actions.some(({ verb }) => TROUBLES.includes(verb));
  if (!sim.rollout || sim.rollout.metadata.deletionTimestamp || !(troubled || wayBack)) return;
  if (guarding?.fires && guarding.annotations['sluice/alarms']) await fireAlarm(sim, actors);
  if (wayBack) await takeWayBack(sim, actors, wayBack);
  else await sim.run({ seconds: PATIENCE_SECONDS });
  if (sim.breaches.length > 0) return;
  sim.breaches.push(...silenceBreaches(sim));
  const shortfall = () => sim.laws.shortfall(sim.clock.now(), sim.admission);
  // A pause or a deadline may have ended just now.
  for (let more = 0; more < 2 && shortfall().length > 0; more++) await sim.run({ seconds: 65 });
  sim.breaches.push(...shortfall());
  if (sim.admission.isHostile || sim.breaches.length > 0) return;
  // "Whatever cannot be done": a write that can be made, and only awaits the next sweep, is not that.
  if ((await unexplainedAt(sim, '')) && (await unexplainedAt(sim, '/notice')))
    sim.breaches.push(`law 8: it is ${sim.rollout.status.phase}, and does not say why`);
}

async function unexplainedAt(sim: Simulation, path: string) {
  const reply = sim.send(path);
  await sim.run({ seconds: path ? 1 : 0 });
  const { phase, aborted, waitingFor, message } = JSON.parse((await reply).body);
  return phase !== 'Healthy' && !aborted && waitingFor.length === 0 && !(phase === 'Degraded' && message);
}

/** What a person would do next, if anything. */
function remedyOf(sim: Simulation, view) {
  const waits = view.waitingFor.map(({ kind }) => kind);
  if (!sim.replicaSets.some((set) => hashOf(set) === sim.rollout.status.stableRS))
    return { verb: 'promote', how: 'full' };
  if (waits.includes('contested')) return { verb: 'retry' };
  return waits.includes('promote') ? { verb: 'promote', how: 'plain' } : undefined;
}

async function conclude(sim: Simulation, actors: Actors, history: History) {
  sim.note('> faults stop');
  sim.wire.faults.clear();
  sim.wire.ambush = undefined;
  sim.onOurWrite = undefined;
  sim.runner.deps.watchSeconds = 0;
  await endure(sim, actors, history);
  if (sim.breaches.length > 0) return;
  sim.schedule(Infinity);
  const hostile = sim.admission.thwarted.length > 0;
  actors.act({ verb: 'heal' });
  // A write that was refused is tried again within a minute.
  if (hostile) await sim.run({ seconds: 61 });
  for (let commands = 0; commands <= MAX_COMMANDS; commands++) {
    const view = await quieten(sim);
    if (sim.breaches.length > 0) return;
    if (!view || sim.rollout.metadata.deletionTimestamp)
      return void sim.breaches.push(...deletionBreaches(sim));
    sim.breaches.push(...sim.laws.shortfall(sim.clock.now(), sim.admission));
    const remedy = remedyOf(sim, view);
    if (!remedy || commands === MAX_COMMANDS) return void sim.breaches.push(...endingBreaches(sim, view));
    actors.act({ ...remedy, by: 'api' });
  }
}

/** A simulation in which the history's Rollout is deployed and Healthy. */
export async function deployed(history: Omit<History, 'actions' | 'faults'>, traced = false) {
  const sim = new Simulation({ ...history }, traced);
  const actors = new Actors(sim);
  sim.prompt = 'notices';
  actors.deploy(history);
  await sim.run({ seconds: (history.guarding ? 35 : 25) + (history.balancer ? 2 * WARM_SECONDS : 0) });
  sim.prompt = history.prompt;
  return { sim, actors };
}

export async function play(history: History, traced = false) {
  const { sim, actors } = await deployed(history, traced);
  sim.wire.faults = new Set(history.faults);
  sim.schedule(history.prompt === 'watch' ? 0 : (history.seed % 60) * 1000);
  for (const action of history.actions) {
    if (sim.breaches.length > 0) break;
    sim.wire.random = new Random(action.seed);
    actors.act(action);
    await sim.run(action.next, () => action.verb === 'waylay' && !sim.wire.ambush);
  }
  if (sim.breaches.length === 0) await conclude(sim, actors, history);
  return sim;
}
