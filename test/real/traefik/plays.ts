/** Runs inside the test's network namespace: PROGRAM REPORT_FILE. Every play runs at once. */
import { writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { routed } from '../../core/routers/routed.ts';
import { rollout, steps } from '../../support/builders.ts';
import { startStage } from './stage.ts';
import { Storefront } from './storefront.ts';

/** Traefik takes up a change within 2 seconds. The rest is room for a loaded machine. */
const SECONDS = 5;
const LAG = 3;

const timed = (seconds) => ({
  replicas: 5,
  annotations: { 'sluice/settle-seconds': `${seconds}` },
  scaleDownDelaySeconds: seconds,
  // An abort delay of 0 means "keep the pods", so the least delay is 1.
  abortScaleDownDelaySeconds: Math.max(1, seconds),
});

const canary = (options, seconds = SECONDS) => routed('traefik', { ...timed(seconds), ...options });

/** On the canary's Services, so that Traefik's route stays as it is. */
const blueGreen = (options, seconds = SECONDS) => [
  ...canary().slice(0, -1),
  rollout('blueGreen', {
    ...timed(seconds),
    activeService: 'web-stable',
    previewService: 'web-canary',
    ...options,
  }),
];

async function pausedOn(shop, colour) {
  await shop.release(colour);
  await shop.untilPhase('Paused');
  await shop.measure(LAG);
}

const isAlone = (shop, colour) =>
  Object.entries(shop.sizes).every(([one, size]) => size === (one === colour ? 5 : 0));

/** Goes on long enough after the last pod of the others has stopped for a stale route to show. */
async function restsOn(shop, colour) {
  await shop.until(() => isAlone(shop, colour));
  await shop.measure(1);
}

const thirdVersion = (dynamicStableScale) => async (shop) => {
  const manifests = canary({ dynamicStableScale, steps: steps(80, 'pause') });
  manifests.at(-1).spec.template.spec.containers[0].lifecycle = dynamicStableScale
    ? { preStop: { sleep: { seconds: SECONDS } } }
    : undefined;
  await shop.open(manifests);
  await pausedOn(shop, 'yellow');
  await shop.until(() => shop.sizes.red === (dynamicStableScale ? 1 : 5));
  await pausedOn(shop, 'blue');
  await shop.until(() => shop.sizes.yellow === 0);
  await shop.measure(1);
};

/** Whether a failure shows depends on where in Traefik's 2 seconds a switch falls, so this takes several. */
const hasty = (manifests) => async (shop) => {
  await shop.open(manifests);
  for (let round = 0; round < 30 && shop.report.failures.length === 0; round++) {
    await shop.release(`shade-${round}`);
    await shop.untilPhase('Healthy');
    await shop.until(() => isAlone(shop, `shade-${round}`));
  }
};

const PLAYS = {
  async canary(shop) {
    await shop.open(canary({ steps: steps(20, 'pause', 60, 'pause') }));
    await pausedOn(shop, 'yellow');
    await shop.promote();
    await shop.untilPhase('Paused', 3);
    await shop.measure(LAG);
    await shop.promote();
    await restsOn(shop, 'yellow');
  },

  async abort(shop) {
    await shop.open(canary({ steps: steps(40, 'pause') }));
    await pausedOn(shop, 'yellow');
    await shop.abort();
    await restsOn(shop, 'red');
  },

  /** Requests fail while the crash is news. Only those after that are reported. */
  async crash(shop) {
    await shop.open(canary({ steps: steps(20, 'pause'), abortScaleDownDelaySeconds: 0 }));
    await pausedOn(shop, 'yellow');
    await shop.crash('yellow');
    await shop.until(() => shop.status.canary.weights.canary.weight === 0);
    await shop.abort();
    await shop.measure(SECONDS);
    shop.report.failures.length = 0;
    await shop.measure(0);
  },

  'third-version': thirdVersion(false),
  'third-version-dynamic': thirdVersion(true),

  async 'blue-green'(shop) {
    // The window lets the rollback skip its pause even on a machine so slow that the delay has run out.
    const spec = { rollbackWindow: { revisions: 2 } };
    await shop.open(blueGreen({ autoPromotionEnabled: false, scaleDownDelaySeconds: 3 * SECONDS, spec }));
    await pausedOn(shop, 'yellow');
    await shop.promote();
    await shop.untilPhase('Healthy');
    await shop.measure(LAG);
    await shop.release('red');
    await restsOn(shop, 'red');
  },

  async 'change-of-strategy'(shop) {
    await shop.open(canary({ steps: steps(40, 'pause') }));
    await pausedOn(shop, 'yellow');
    await shop.apply(blueGreen({ colour: 'yellow' }));
    await restsOn(shop, 'yellow');
    await shop.apply(canary({ colour: 'blue', steps: steps(40, 'pause') }));
    await shop.untilPhase('Paused');
    await shop.measure(LAG);
  },

  'hasty-canary': hasty(canary({}, 0)),
  'hasty-blue-green': hasty(blueGreen({}, 0)),
};

if (Object.keys(networkInterfaces()).some((name) => name !== 'lo'))
  throw new Error('this needs a network namespace of its own; run traefik.test.ts');

const [traefikProgram, reportFile] = process.argv.slice(2);
const stage = await startStage(traefikProgram);
const reports = await Promise.all(
  Object.entries(PLAYS).map(async ([name, play]) => {
    const shop = new Storefront(stage, await stage.plane.namespace(name));
    const error = await play(shop).catch(({ message }) => `${message}: ${shop.status.message}`);
    await shop.close();
    return [name, { ...shop.report, error }];
  }),
);
writeFileSync(reportFile, JSON.stringify(Object.fromEntries(reports)));
await stage.stop();
process.exit();
