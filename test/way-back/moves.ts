import { expect } from 'vitest';
import { bySuccessRate, prometheus, successRate } from '../support/measurements.ts';
import { World, type WorldOptions } from '../support/world.ts';

/** The template `success-rate`, with other fields for its metric. By default it measures until it is stopped. */
export const watching = (fields = {}) => ({
  ...successRate,
  spec: { metrics: [{ ...successRate.spec.metrics[0], count: undefined, ...fields }] },
});

export const inBackground = { analysis: bySuccessRate };

/** A Healthy world, and the metric that its analyses read. */
export async function measured(manifests: object[], options: WorldOptions = {}) {
  const metric = prometheus();
  const runner = { metrics: metric.metrics, ...options.runner };
  return { world: await World.given(manifests, { ...options, runner }), metric };
}

/** Releases a colour as far as its first pause. */
export async function pausedOn(world, colour: string) {
  await world.release(colour);
  await world.untilPhase('Paused');
}

/** Releases a colour through its one pause. */
export async function promoted(world, colour: string) {
  await pausedOn(world, colour);
  await world.promote();
  await world.untilPhase('Healthy');
}

/** Releases a colour, and aborts it at its first pause. */
export async function rejected(world, colour: string) {
  await pausedOn(world, colour);
  await world.abort();
  await world.untilPhase('Degraded');
}

/** The reply to a command, whatever its status. */
export async function send(world, verb: string, body?: object) {
  const path = `/clusters/${world.clusterName}/namespaces/${world.namespace}/rollouts/${world.name}/${verb}`;
  const reply = await world.request('POST', path, body && JSON.stringify(body));
  await world.settle();
  return { status: reply.statusCode, detail: JSON.parse(reply.body).detail as string | undefined };
}

/** Sends a command that must get a 409 and change nothing, and returns the reason given. */
export async function refusalOf(world, verb: string, body?: object) {
  const stored = () => JSON.stringify([world.rollout, world.replicaSets, world.all('Service')]);
  const before = stored();
  const { status, detail } = await send(world, verb, body);
  expect(status, detail).toBe(409);
  expect(stored()).toBe(before);
  return detail;
}

const colourIn = ({ images }) => images[0].split(':').at(-1);

/** The view's revision of a colour. */
export const revisionIn = (view, colour: string) => view.revisions.find((one) => colourIn(one) === colour);

/** Such as `{red: 'promoted', yellow: 'aborted'}`. */
export async function outcomesOf(world) {
  const { revisions } = await world.view();
  return Object.fromEntries(revisions.map((one) => [colourIn(one), one.outcome]));
}

/** All that a view says of what is wrong or awaited, which is what `explain` prints. */
export const wordsIn = ({ message, waitingFor }) =>
  [message, ...waitingFor.flatMap((wait) => [wait.message, wait.remedy])].filter(Boolean).join('\n');

export const servesAlone = (world, colour: string) => world.traffic()[colour] === 100;

/** From now on, and after every write, the colour has no more than this percent of the traffic. */
export function neverAbove(world, colour: string, percent: number) {
  world.always(() =>
    expect(world.traffic()[colour] ?? 0, `the share of ${colour}`).toBeLessThanOrEqual(percent),
  );
}
