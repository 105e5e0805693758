/** Runs inside the test's network namespace: PROGRAM REPORT_FILE. The plays overlap, through every provider. */
import { writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { CONTROLS, crash, PLAYS } from './plays.ts';
import { PROVIDERS } from './providers.ts';
import { startStage } from './stage.ts';
import { Storefront } from './storefront.ts';

/** Two hundred pods at one moment would keep two cores busy for longer than the settle time. */
const STAGGER_MS = 1000;

if (Object.keys(networkInterfaces()).some((name) => name !== 'lo'))
  throw new Error('this needs a network namespace of its own; run traefik.test.ts');

const [traefikProgram, reportFile] = process.argv.slice(2);
const stage = await startStage(traefikProgram);
let started = 0;

async function run(provider: string, name: string, play) {
  await setTimeout(started++ * STAGGER_MS);
  const shop = new Storefront(stage, PROVIDERS[provider], await stage.plane.namespace(`${provider}-${name}`));
  const error = await play(shop).catch(({ message }) => `${message}: ${shop.status.message}`);
  await shop.close();
  return [`${provider} ${name}`, { ...shop.report, error }];
}

const throughEach = (name: string, play) =>
  Object.keys(PROVIDERS).map((provider) => run(provider, name, play));
const runs = [
  ...Object.entries(PLAYS).flatMap(([name, { play }]) => throughEach(name, play)),
  ...throughEach('no-stop-delay', CONTROLS['no-stop-delay']),
  run('crd', 'no-drain', CONTROLS['no-drain']),
];
const reports = await Promise.all([
  ...runs,
  ...throughEach('crash', (shop) => crash(shop, Promise.all(runs))),
]);
writeFileSync(reportFile, JSON.stringify(Object.fromEntries(reports)));
await stage.stop();
process.exit();
