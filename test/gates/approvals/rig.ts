import { directClient } from '../../../lib/cli/client/direct.ts';
import { contextOf } from '../../../lib/lambda/context.ts';
import { blueGreen } from '../../support/builders.ts';
import { Guarded, policy } from '../rig.ts';

export const session = (name: string, role = 'ReleaseManager') =>
  `arn:aws:sts::111122223333:assumed-role/${role}/${name}`;

export const [ANN, BOB, MANAGERS] = [session('ann'), session('bob'), session('*')];
export const FREEZE = { freeze: { reason: 'INC-42' } };
export const asking = (count: number, ...approvers: string[]) => ({
  approvals: { count, approvers: approvers.length > 0 ? approvers : [MANAGERS] },
});

/** Red serves, under a policy. `signings` are the approvals and overrides that receivers have been told of. */
export async function governed(spec: object) {
  const signings: string[] = [];
  const send = async (events) =>
    void signings.push(
      ...events.map(({ message }) => message).filter((text) => /^(approve|override) /.test(text)),
    );
  const runner = { sinks: [{ name: 'test', send }] };
  const world = await Guarded.serving(blueGreen({ autoPromotionEnabled: false }), { runner });
  await world.apply(policy(spec));
  return Object.assign(world, { signings });
}

/** A request as API Gateway passes it on, once IAM has vouched for `sender`. */
export async function call(world: Guarded, sender: string, method: string, route: string, body?: object) {
  const path = `/clusters/default/namespaces/shop/${route}`;
  const reply = await world.clock.run(
    world.runner.request({ method, path, body: JSON.stringify(body), sender }),
  );
  await world.settle();
  return { status: reply.statusCode, ...JSON.parse(reply.body) };
}

export const sendAs = (world: Guarded, sender: string, colour: string) =>
  call(world, sender, 'POST', 'rollouts/web/image', { images: { '*': `shop/web:${colour}` } });

export const approveAs = (world: Guarded, sender: string, body?: object) =>
  call(world, sender, 'POST', 'rollouts/web/approve', body);

/** Yellow has been sent through the API, and the policy holds it. */
export async function held(spec: object, sender = session('ci', 'Deployer')) {
  const world = await governed(spec);
  await sendAs(world, sender, 'yellow');
  return world;
}

/** As on a kubeconfig whose user has this name. The embedded cluster has no users. */
export async function clientAs({ runner: { deps } }: Guarded, name: string) {
  const context = { ...contextOf(deps, await deps.clusters.open('default')), guest: {} };
  return directClient(context, 'shop', { identify: async () => ({ name }) });
}

/** A release that a guard holds is Paused too, so the phase cannot tell. */
export const untilPreviewed = (world: Guarded) =>
  world.until(
    () =>
      world.status.pauseConditions?.some(({ reason }) => reason === 'BlueGreenPause') && world.sizes.yellow,
  );
