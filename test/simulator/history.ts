/** A history is plain data made from one seed, so it can be replayed, shrunk and printed. */

import { Random } from '../support/random.ts';
import { type Fronting, frontingOf } from './fronting.ts';
import { type Guarding, guardingOf } from './guarding.ts';
import { refusalOf, webhookOf } from './hindrances.ts';
import { replicasOf, routingOf, type Shape, shapeOf, surgeBounded, termsOf } from './specs.ts';

export const COLOURS = ['red', 'yellow', 'blue', 'green'];

/** The chance of each, for a request, a message or a watch's event. */
export const FAULTS = {
  crashBefore: 0.03,
  crashAfter: 0.03,
  lostReply: 0.02,
  stalledWrite: 0.06,
  stalledRead: 0.01,
  errorReply: 0.015,
  overlap: 0.3,
  lostMessage: 0.2,
  repeatedMessage: 0.15,
  lateMessage: 0.15,
  lateEvent: 0.08,
  lostEvents: 0.02,
};

export type Fault = keyof typeof FAULTS;

export interface Action {
  verb: string;
  /** What follows before the next action: so many requests, or so many seconds. */
  next: { requests: number } | { seconds: number };
  /** For the faults and the order of requests meanwhile, so that dropping one action changes few others. */
  seed: number;
  [detail: string]: unknown;
}

export interface History {
  seed: number;
  shape: Shape;
  replicas: number;
  terms: object;
  /** The template is a Deployment's, which goes in this way. */
  workloadRef?: 'never' | 'onsuccess' | 'progressively';
  /** A load balancer with pod targets follows the Services that its Ingresses name. */
  balancer?: Fronting;
  guarding?: Guarding;
  settleSeconds: number;
  /** What prompts a step, beside the schedule and the queue. */
  prompt: 'notices' | 'watch' | 'nothing';
  cluster: { startMs: number; statusLagMs: number; controllerLagMs: number };
  /** How far the functions' clock is from the API server's. */
  skewMs: number;
  faults: Fault[];
  actions: Action[];
  /** Done once passing faults have stopped, but not the lasting ones. */
  wayBack?: 'abort' | 'rollback';
}

const VERBS = {
  release: 5,
  promote: 6,
  abort: 2.5,
  retry: 1.5,
  scale: 2.5,
  reshape: 1,
  resend: 1,
  pause: 0.6,
  killPods: 1,
  sicken: 0.5,
  neverStart: 0.7,
  badMetrics: 0.3,
  quota: 0.5,
  wipeState: 0.7,
  restoreState: 0.5,
  revertRoutes: 0.6,
  expireWatch: 0.2,
  rollback: 1.5,
  undo: 1,
  resume: 0.4,
  restart: 0.8,
  goodMetrics: 0.2,
  refuse: 2,
  webhook: 0.6,
  relent: 0.5,
  resize: 0.4,
  relabel: 0.2,
  waylay: 1.5,
  remove: 0.8,
};

/** Openings that chance alone would seldom draw. Each follows the release of yellow, and gives every action its time. */
const PLOTS: [verb: string, details?: object][][] = [
  [
    ['abort'],
    ['release', { colour: 'blue' }],
    ['promote', { how: 'full' }],
    ['release', { colour: 'yellow' }],
  ],
  [['promote', { how: 'full' }], ['rollback'], ['retry']],
  [
    ['promote', { how: 'full' }],
    ['rollback'],
    ['release', { colour: 'blue' }],
    ['promote', { how: 'full' }],
    ['release', { colour: 'yellow' }],
  ],
  [['promote', { how: 'full' }], ['undo']],
  [['pause'], ['promote', { how: 'plain' }]],
  [['pause'], ['resume']],
  [['refuse']],
  [['refuse'], ['scale']],
];

function detailsOf(verb: string, random: Random, routing, shape: Shape) {
  const by = random.pick(['api', 'plugin']);
  const colour = random.pick(COLOURS.slice(0, 3));
  switch (verb) {
    case 'release':
      return { colour: random.chance(0.1) ? 'green' : colour };
    case 'promote':
      return { by, how: random.weighted({ plain: 3, pinned: 2, full: 1 }) };
    case 'abort':
    case 'retry':
      return { by };
    case 'scale':
      return { replicas: replicasOf(random) };
    case 'reshape':
      return { shape: shapeOf(random, routing) };
    case 'killPods':
    case 'sicken':
      return { colour, count: random.pick([1, 1, 10]) };
    case 'neverStart':
      return { colour };
    case 'quota':
      return { room: random.int(0, 1) };
    case 'refuse':
      return refusalOf(random, shape, colour);
    case 'webhook':
      return webhookOf(random, shape, colour);
    case 'waylay':
      return {
        what: random.pick(['route', 'route', 'size']),
        after: random.int(0, 2),
        seconds: random.pick([2, 15, 40]),
      };
    case 'resize':
      return { colour, size: random.pick([0, 1, 6]) };
    case 'relabel':
      return { name: random.pick(shape.objects.filter(({ kind }) => kind === 'Service')).metadata.name };
    case 'remove':
      return random.pick([
        { kind: 'ReplicaSet', name: colour },
        { kind: 'AnalysisTemplate' },
        { kind: 'AnalysisRun' },
        ...[random.pick(shape.objects)].map(({ kind, metadata }) => ({ kind, name: metadata.name })),
      ]);
    case 'revertRoutes':
      return { rounds: random.pick([1, 1, 2, 5]) };
    default:
      return {};
  }
}

export function actionOf(verb: string, random: Random, routing, shape: Shape): Action {
  const next =
    verb === 'waylay'
      ? { seconds: 50 }
      : random.chance(0.3)
        ? { requests: random.int(0, 25) }
        : { seconds: random.pick([0, 1, 2, 5, 12, 15, 25, 35, 50]) };
  return { verb, ...detailsOf(verb, random, routing, shape), next, seed: random.int(0, 2 ** 30) };
}

export function historyOf(seed: number): History {
  const random = new Random(seed);
  const routing = routingOf(random);
  const shape = shapeOf(random, routing);
  const draw = (verb: string) => actionOf(verb, random, routing, shape);
  const plot = random.chance(0.25) ? random.pick(PLOTS) : [];
  const unhurried = plot.length > 0 && { next: { seconds: random.pick([12, 50, 50]) } };
  // A write of the release stalls, and lands after the release has turned.
  const race = plot.length === 0 && random.chance(0.25);
  const turn = () => ({
    ...draw(random.pick(['abort', 'abort', 'rollback', 'release'])),
    next: { seconds: 50 },
  });
  const analysed = /analysis/i.test(JSON.stringify(shape.strategy));
  const actions = [
    ...(analysed && random.chance(0.4) ? [{ ...draw('badMetrics'), next: { seconds: 0 } }] : []),
    { ...draw('release'), colour: 'yellow', ...unhurried, ...(race && { next: { requests: 0 } }) },
    ...(race ? [draw('waylay'), turn()] : []),
    ...plot.map(([verb, details]) => ({ ...draw(verb), ...details, ...unhurried })),
    ...Array.from({ length: plot.length > 0 || race ? random.int(0, 2) : random.int(1, 7) }, () =>
      draw(random.weighted(VERBS)),
    ),
    ...(random.chance(0.05) ? [draw('deleteRollout')] : []),
  ];
  const hindered = actions.some(({ verb }) => verb === 'refuse' || verb === 'webhook');
  const late = random.chance(0.3);
  const { balancer, front = (one: Shape) => one } = frontingOf(seed, routing.router, shape) ?? {};
  const bounds = new Random(seed + 2 ** 30);
  const finished = (one: Shape) => front(surgeBounded(bounds, one));
  return {
    seed,
    shape: finished(shape),
    balancer,
    replicas: replicasOf(random),
    terms: termsOf(random, plot.length > 0),
    workloadRef: random.chance(0.1)
      ? random.pick(['never', 'onsuccess', 'progressively'] as const)
      : undefined,
    settleSeconds: random.pick([0, 3, 10, 10]),
    prompt: random.weighted({ notices: 6, watch: 3, nothing: 1 }) as History['prompt'],
    cluster: {
      startMs: random.pick([0, 1000, 1000, 8000]),
      statusLagMs: late ? 3000 : 0,
      controllerLagMs: late ? random.pick([0, 1500]) : 0,
    },
    skewMs: random.pick([0, 0, 400, -90_000, 90_000]),
    faults: (Object.keys(FAULTS) as Fault[]).filter(() => random.chance(0.5)),
    ...guardingOf(
      seed,
      actions.map((action) => (action.shape ? { ...action, shape: finished(action.shape) } : action)),
    ),
    wayBack: random.chance(hindered ? 0.7 : 0.1)
      ? random.pick(['abort', 'abort', 'rollback'] as const)
      : undefined,
  };
}
