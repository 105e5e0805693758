/** Draws and plays the history of one application in several clusters, each under the same faults and laws as one alone. */
import { VirtualClock } from '../../lib/local/virtual-clock.ts';
import { Waves } from '../support/laws/waves.ts';
import { Random } from '../support/random.ts';
import { colourOf } from '../support/shop.ts';
import { Actors } from './actors.ts';
import { ALARM } from './guarding.ts';
import { type Action, actionOf, FAULTS, type Fault, type History } from './history.ts';
import { Simulation } from './simulation.ts';
import { routingOf, shapeOf } from './specs.ts';

type Member = Pick<History, 'shape' | 'replicas' | 'guarding'> & { name: string };

export interface FleetHistory extends Pick<History, 'seed' | 'prompt' | 'faults' | 'settleSeconds'> {
  members: Member[];
  /** One with no `cluster` is done in all. */
  actions: (Action & { cluster?: string })[];
}

/** Whom each cluster follows. */
const LAYOUTS = [
  { staging: [], eu: ['staging'] },
  { staging: [], eu: ['staging'], us: ['eu'] },
  { staging: [], eu: ['staging'], us: ['staging', 'eu'] },
  { staging: [], eu: [], us: ['staging', 'eu'] },
];

const VERBS = {
  everywhere: 2,
  release: 2,
  promote: 6,
  abort: 1.5,
  rollback: 2,
  retry: 1,
  alarm: 1.5,
  scale: 1,
  outage: 1.5,
  relent: 1,
  wipeState: 0.7,
  restoreState: 0.5,
  skipWaves: 0.5,
};

/** As the verbs of one cluster's histories. */
const MEANINGS = {
  everywhere: { verb: 'release', cluster: undefined },
  alarm: { verb: 'alarm', state: 'ALARM' },
  outage: { verb: 'refuse', kind: 'Rollout', methods: ['GET', 'PUT', 'PATCH'], status: 500 },
  skipWaves: { verb: 'approve', approver: 'admin', override: true, skipWaves: true },
};

export const FLEET_SITUATIONS = {
  'a version is awaited': /has not served/,
  'a follower waits out a time': /must serve/,
  'a follower waits out a bake': /is baking shop/,
  'a rejection holds a follower': /^upstream.*rejected/,
  'a rejection ends a release or a bake': /^RolloutAborted.*upstream.*rejected/,
  'an upstream cannot be read': /upstream.*cannot be read/,
};

export function fleetHistoryOf(seed: number): FleetHistory {
  const random = new Random(seed);
  const routing = routingOf(random);
  const members = Object.entries(random.pick(LAYOUTS)).map(([name, upstreams]): Member => {
    const after = upstreams
      .map((one) => `${one}/shop/web${random.pick(['', ' for 20s', ' for 100s'])}`)
      .join();
    const annotations = {
      'sluice/alarms': ALARM,
      ...(after && { 'sluice/after': after }),
      ...(random.chance(0.6) && { 'sluice/bake': random.pick(['30s', '150s']) }),
    };
    return {
      name,
      shape: shapeOf(random, routing),
      replicas: random.int(1, 3),
      guarding: { annotations, fires: false },
    };
  });
  const draw = (verb: string, details = {}) => {
    const { name, shape } = random.pick([members[0], ...members]);
    const meant = MEANINGS[verb] ?? { verb };
    const drawn = actionOf(verb === 'everywhere' ? 'release' : verb, random, routing, shape);
    const unhurried = random.chance(0.5) && { next: { seconds: random.pick([45, 120]) } };
    return { ...drawn, ...unhurried, cluster: name, ...meant, ...details };
  };
  // Often the first waves are let through at once, so that the later ones have something to lose.
  const hastened = random.chance(0.6)
    ? members.filter(({ guarding }) => !guarding.annotations['sluice/after'] || random.chance(0.5))
    : [];
  return {
    seed,
    members,
    settleSeconds: random.pick([0, 3]),
    prompt: random.weighted({ notices: 3, watch: 1, nothing: 1 }) as History['prompt'],
    faults: (Object.keys(FAULTS) as Fault[]).filter(() => random.chance(0.4)),
    actions: [
      draw('everywhere', { colour: 'yellow' }),
      ...hastened.map(({ name }) =>
        draw('promote', { cluster: name, by: 'api', how: 'full', next: { seconds: 75 } }),
      ),
      ...(hastened.length > 0 && random.chance(0.5)
        ? [draw('relent', { next: { seconds: 120 } }), draw('rollback', { cluster: 'staging' })]
        : []),
      ...Array.from({ length: random.int(1, 6) }, () => draw(random.weighted(VERBS))),
    ],
  };
}

/** Far more than three waves' times, bakes and steps. */
const PATIENCE_MINUTES = 40;

/** Promotes every pause, until each cluster is Healthy on the colour. */
async function cross(fleet: Map<Simulation, Actors>, colour: string) {
  const [lead] = fleet.keys();
  const isDone = ({ rollout }: Simulation) =>
    colourOf(rollout) === colour &&
    rollout.status?.phase === 'Healthy' &&
    rollout.status.observedGeneration === `${rollout.metadata.generation}`;
  for (let seconds = 0; seconds < PATIENCE_MINUTES * 60 && !lead.hasBreach; seconds += 20) {
    await lead.run({ seconds: 20 });
    if ([...fleet.keys()].every(isDone)) return;
    for (const [{ rollout }, actors] of fleet)
      if (rollout.status?.pauseConditions) actors.act({ verb: 'promote', by: 'api', how: 'plain' });
  }
  const stuck = [...fleet.keys()].find((sim) => !isDone(sim));
  if (!lead.hasBreach)
    stuck.breaches.push(`${colour} never crosses the fleet: ${stuck.rollout.status?.message}`);
}

export async function playFleet(history: FleetHistory, traced = false) {
  const shared = {
    clock: new VirtualClock(),
    waves: new Waves(),
    members: [],
    transcript: traced ? [] : undefined,
  };
  const reached = new Set<string>();
  const fleet = new Map<Simulation, Actors>();
  for (const member of history.members) {
    const cluster = { startMs: 1000, statusLagMs: 0, controllerLagMs: 0 };
    const sim = new Simulation({ ...history, cluster, skewMs: 0 }, traced, { ...shared, name: member.name });
    fleet.set(sim, new Actors(sim));
    fleet.get(sim).deploy({ ...member, terms: {} });
    sim.embedded.onWrite(({ after }) => {
      for (const [situation, words] of after?.kind === 'Rollout' ? Object.entries(FLEET_SITUATIONS) : [])
        if (words.test(after.status?.message) && colourOf(after) !== 'red') reached.add(situation);
    });
  }
  const sims = [...fleet.keys()];
  const [lead] = sims;
  lead.schedule(0);
  await cross(fleet, 'red');

  for (const sim of sims) sim.wire.faults = new Set(history.faults);
  for (const { cluster, ...action } of history.actions) {
    for (const [sim, actors] of lead.hasBreach ? [] : fleet) {
      sim.wire.random = new Random(action.seed + sims.indexOf(sim));
      if ((cluster ?? sim.name) === sim.name) actors.act(action);
    }
    await lead.run(action.next);
  }
  // Whatever has happened, a good version then crosses the whole fleet, once nothing is on its way any more.
  for (const [sim, actors] of fleet) {
    sim.wire.faults.clear();
    actors.act({ verb: 'heal' });
    // An upstream with no replicas serves no version, and rightly holds its followers.
    if (sim.rollout.spec.replicas === 0) actors.act({ verb: 'scale', replicas: 1 });
  }
  await lead.run({ seconds: 65 });
  for (const actors of fleet.values()) actors.act({ verb: 'release', colour: 'purple' });
  await cross(fleet, 'purple');
  return {
    breaches: sims.flatMap(({ name, breaches }) => breaches.map((breach) => `${breach} in ${name}`)),
    requests: lead.requests,
    laws: { judged: sims.reduce((sum, { laws }) => sum + laws.judged, 0) },
    reached,
    transcript: shared.transcript?.map((line) => sims.reduce((text, sim) => sim.inColours(text), line)),
  };
}
