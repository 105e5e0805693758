/** What is done to a Rollout under load. No play but the controls sets a delay, and no pod has a hook of its own. */
import { steps } from '../../support/builders.ts';
import { REPLICAS } from './storefront.ts';

export const SETTLE_SECONDS = 10;

async function pausedAt(shop, step?: number) {
  await shop.untilPhase('Paused', step);
  await shop.measure();
}

async function restsAt(shop, counts) {
  await shop.untilRunning(counts);
  await shop.measure(SETTLE_SECONDS);
}

async function pausedOn(shop, manifests) {
  await shop.open(manifests);
  await shop.release('yellow');
  await pausedAt(shop);
}

async function promoted(shop) {
  await shop.promote();
  await shop.untilPhase('Healthy');
}

async function restarted(shop) {
  const old = new Set(shop.running.map(({ metadata }) => metadata.uid));
  await shop.command('restart');
  await shop.until(() => shop.running.every(({ metadata }) => !old.has(metadata.uid)));
}

const at = (yellow: number) => ({ red: 100 - yellow, yellow });

/** The longest first. `shares` is what each of a play's measurements must find. Only the stop delay covers a play that `stopsServingPods`. */
export const PLAYS = {
  /** Stable shrinks while it serves, and must grow again for a third version. */
  'dynamic-stable': {
    stopsServingPods: true,
    shares: [at(80), { red: 20, blue: 80 }],
    async play(shop) {
      await shop.open(shop.canary({ dynamicStableScale: true, steps: steps(80, 'pause') }));
      await shop.release('yellow');
      await shop.untilPhase('Paused');
      await restsAt(shop, { red: 1, yellow: 4 });
      await shop.release('blue');
      await shop.untilPhase('Paused');
      await restsAt(shop, { red: 1, blue: 4 });
    },
  },

  release: {
    shares: [at(20), at(60), { yellow: 100 }],
    async play(shop) {
      await pausedOn(shop, shop.canary({ steps: steps(20, 'pause', 60, 'pause') }));
      await shop.promote();
      await pausedAt(shop, 3);
      await shop.promote();
      await restsAt(shop, { yellow: REPLICAS });
    },
  },

  /** The retry finds 4 pods still draining, and wants 1. */
  'abort-and-retry': {
    stopsServingPods: true,
    shares: [at(20), at(80), { red: 100 }, at(20)],
    async play(shop) {
      await pausedOn(shop, shop.canary({ steps: steps(20, 'pause', 80, 'pause') }));
      await shop.promote();
      await pausedAt(shop, 3);
      await shop.abort();
      await shop.measure(SETTLE_SECONDS);
      await shop.command('retry');
      await shop.untilPhase('Paused', 1);
      await restsAt(shop, { red: REPLICAS, yellow: 1 });
    },
  },

  undo: {
    stopsServingPods: true,
    shares: [at(20), at(80)],
    async play(shop) {
      await pausedOn(shop, shop.canary({ steps: steps(20, 'pause') }));
      await promoted(shop);
      await shop.command('undo');
      await shop.untilPhase('Paused', 1);
      await restsAt(shop, { red: 1, yellow: REPLICAS });
    },
  },

  'canary-rollback': {
    shares: [at(20), { red: 100 }],
    async play(shop) {
      await pausedOn(shop, shop.canary({ steps: steps(20, 'pause') }));
      await promoted(shop);
      await shop.command('rollback');
      await restsAt(shop, { red: REPLICAS });
    },
  },

  'blue-green-rollback': {
    shares: [{ red: 100 }, { yellow: 100 }, { red: 100 }],
    async play(shop) {
      await pausedOn(shop, shop.blueGreen({ autoPromotionEnabled: false }));
      await promoted(shop);
      await shop.measure();
      await shop.command('rollback');
      await restsAt(shop, { red: REPLICAS });
    },
  },

  'third-version': {
    shares: [at(80), { red: 20, blue: 80 }],
    async play(shop) {
      await pausedOn(shop, shop.canary({ steps: steps(80, 'pause') }));
      await shop.release('blue');
      await shop.untilPhase('Paused');
      await restsAt(shop, { red: REPLICAS, blue: 4 });
    },
  },

  'to-blue-green': {
    shares: [at(40), { yellow: 100 }],
    async play(shop) {
      await pausedOn(shop, shop.canary({ steps: steps(40, 'pause') }));
      await shop.apply(shop.blueGreen({ colour: 'yellow' }));
      await restsAt(shop, { yellow: REPLICAS });
    },
  },

  /** The preview has 5 pods, and the canary wants 2. */
  'to-canary': {
    stopsServingPods: true,
    shares: [{ red: 100 }, at(40)],
    async play(shop) {
      await pausedOn(shop, shop.blueGreen({ autoPromotionEnabled: false }));
      await shop.apply(shop.canary({ colour: 'yellow', steps: steps(40, 'pause') }));
      await shop.untilPhase('Paused', 1);
      await restsAt(shop, { red: REPLICAS, yellow: 2 });
    },
  },

  restart: {
    stopsServingPods: true,
    shares: [{ red: 100 }],
    async play(shop) {
      await shop.open(shop.canary());
      await restarted(shop);
      await restsAt(shop, { red: REPLICAS });
    },
  },
};

/** Nobody sends a command. Sluice and Traefik share the one settle time, so the crash waits until they are `idle`. */
export async function crash(shop, idle: Promise<unknown>) {
  await pausedOn(shop, shop.canary({ steps: steps(40, 'pause') }));
  await idle;
  await shop.crash('yellow');
  await shop.measure(SETTLE_SECONDS + 2);
}

/** Whether a failure shows depends on where in Traefik's 2 seconds a stop falls, so these take several rounds. */
const untilFailure = (manifestsOf, act) => async (shop) => {
  await shop.open(manifestsOf(shop));
  for (let round = 0; round < 30 && shop.report.failures.length === 0; round++) await act(shop, round);
};

/** Requests must fail in these, or the other plays prove nothing. */
export const CONTROLS = {
  'no-stop-delay': untilFailure(
    (shop) => shop.canary({ annotations: { 'sluice/stop-delay-seconds': '0' } }),
    async (shop) => {
      await restarted(shop);
      await shop.measure();
    },
  ),
  'no-drain': untilFailure(
    (shop) => shop.blueGreen({ annotations: { 'sluice/settle-seconds': '0' }, scaleDownDelaySeconds: 0 }),
    async (shop, round) => {
      await shop.release(`shade-${round}`);
      await shop.untilRunning({ [`shade-${round}`]: REPLICAS });
    },
  ),
};
