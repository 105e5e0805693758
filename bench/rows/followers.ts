import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { systemClock } from '../../lib/cluster/clock.ts';
import type { Rollout } from '../../lib/core/api/rollout.ts';
import { AFTER, BAKE } from '../../lib/core/kube/keys.ts';
import { controllerOf, KINDS, type KubeObject } from '../../lib/core/kube/kube.ts';
import { storedIn } from '../../lib/core/model/state.ts';
import { standingOf } from '../../lib/core/waves/standing.ts';
import { EmbeddedCluster } from '../../lib/local/embedded/cluster.ts';
import { serveEmbedded } from '../../lib/local/embedded/serve.ts';
import { waitFor } from '../../test/support/processes.ts';
import { type Line, spreadOf } from '../figures.ts';
import { distPath } from '../lab.ts';
import type { Options } from '../options.ts';
import { envFor } from '../waves/kubeconfig.ts';
import { blueGreen, namesOf, rolloutRef, setImage } from '../workloads.ts';

const WAIT_SECONDS = 4;
/** Between samples. It is no divisor of a second, so they fall all over the second by which deadlines are stored. */
const GAP_MS = 370;

const OPENINGS = [
  { measure: 'upstream promoted', bake: 0, serve: 0 },
  { measure: "upstream's bake ended", bake: WAIT_SECONDS, serve: 0 },
  { measure: '`for` time reached', bake: 0, serve: WAIT_SECONDS },
];

const annotated = (objects: KubeObject[], annotations: Record<string, string>): KubeObject[] =>
  objects.map((one) =>
    one.kind === 'Rollout' ? { ...one, metadata: { ...one.metadata, annotations } } : one,
  );

/** From each gate's opening to the write that makes the follower's ReplicaSet. */
async function sample(
  first: EmbeddedCluster,
  second: EmbeddedCluster,
  index: number,
  samples: number,
): Promise<number[]> {
  const { bake = 0, serve = 0 } = OPENINGS[index] ?? {};
  const namespace = `shop${index}`;
  const names = namesOf(samples);
  const all = (cluster: EmbeddedCluster, test: (rollout: Rollout) => boolean): Promise<boolean> =>
    waitFor(`the Rollouts of ${namespace}`, () =>
      cluster.list<Rollout>(KINDS.rollout, namespace).every(test),
    );
  for (const name of names) {
    const objects = blueGreen(namespace, name, 1, 1);
    for (const object of annotated(objects, bake ? { [BAKE]: `${bake}s` } : {})) first.put(object);
    for (const object of annotated(objects, { [AFTER]: `first/${namespace}/${name} for ${serve}s` }))
      second.put(object);
  }
  await all(second, ({ status }) => status?.phase === 'Healthy');
  for (const name of names) await setImage(second.connect(), rolloutRef(namespace, name), 1);
  await all(
    second,
    (rollout) => rollout.status?.phase === 'Paused' && storedIn(rollout).state?.revision === 2,
  );

  const [openedAt, startedAt] = [new Map<string, number>(), new Map<string, number>()];
  const unhooks = [
    first.onWrite(({ after, at }) => {
      if (
        after?.kind !== 'Rollout' ||
        after.metadata.namespace !== namespace ||
        openedAt.has(after.metadata.name)
      )
        return;
      // The first write that tells of the promotion also tells when the bake or the time will be over.
      const standing = standingOf(after as Rollout, ['shop/web:1'], serve, at);
      if (standing.kind !== 'absent')
        openedAt.set(after.metadata.name, (standing.kind === 'serving' && standing.until) || at);
    }),
    second.onWrite(({ before, after, at }) => {
      if (!before && after?.kind === 'ReplicaSet') startedAt.set(controllerOf(after)?.name ?? '', at);
    }),
  ];
  for (const name of names) {
    await setImage(first.connect(), rolloutRef(namespace, name), 1);
    await sleep(GAP_MS);
  }
  await waitFor('every follower to start', () => startedAt.size === samples);
  for (const unhook of unhooks) unhook();
  // One that starts with its gate never opened counts as infinitely early.
  return names.map((name) => (startedAt.get(name) ?? 0) - (openedAt.get(name) ?? Infinity));
}

/** `sluice run` in a process of its own, on two embedded clusters and the real clock. */
export async function followers({ samples }: Options): Promise<Line[]> {
  const embedded = (): EmbeddedCluster => new EmbeddedCluster({ clock: systemClock, startMs: 0 });
  const [first, second] = [embedded(), embedded()];
  const servers = await Promise.all([serveEmbedded(first), serveEmbedded(second)]);
  const env = envFor(
    new Map([
      ['first', servers[0].kubeconfig],
      ['second', servers[1].kubeconfig],
    ]),
  );
  const args = [distPath('sluice.mjs'), 'run', '--port=0', '--context=first', '--context=second'];
  const runner = spawn(process.execPath, args, { env, stdio: ['ignore', 'ignore', 'inherit'] });
  const exited = once(runner, 'exit');
  const lines: Line[] = [];
  try {
    for (const [index, { measure }] of OPENINGS.entries()) {
      const lateMs = await sample(first, second, index, samples);
      lines.push({
        measure: `${measure} → follower's ReplicaSet made, on embedded clusters`,
        cells: { sluice: `${spreadOf(lateMs)}; earliest ${Math.min(...lateMs).toFixed(0)}` },
        target: 'never early; within 2 s',
        met: lateMs.every((ms) => ms >= 0 && ms <= 2000),
      });
    }
  } finally {
    runner.kill();
    await exited;
    await Promise.all(servers.map(({ close }) => close()));
    for (const cluster of [first, second]) cluster.close();
  }
  return lines;
}
