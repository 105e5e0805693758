/** Embedded clusters behind loopback servers, in a process of their own so that their CPU is not the client's. */
import { setTimeout as sleep } from 'node:timers/promises';
import { systemClock } from '../../lib/cluster/clock.ts';
import type { ApiReply, ApiRequest } from '../../lib/cluster/transport.ts';
import { AFTER } from '../../lib/core/kube/keys.ts';
import { KINDS, type KubeObject } from '../../lib/core/kube/kube.ts';
import { ROUTE_KINDS } from '../../lib/core/routers/kinds.ts';
import { EmbeddedCluster } from '../../lib/local/embedded/cluster.ts';
import { serveEmbedded } from '../../lib/local/embedded/serve.ts';
import { createRunner } from '../../lib/local/runner.ts';
import { VirtualClock } from '../../lib/local/virtual-clock.ts';
import { istioCanary, namesOf, rolloutRef, setImage } from '../workloads.ts';

export interface Member {
  name: string;
  /** Before each reply. */
  delayMs: number;
  /** The clusters that its Rollouts follow. */
  after: string[];
}

export interface Order {
  members: Member[];
  rollouts: number;
}

/** The first message has a kubeconfig for each member. Every message is answered with the requests since the last. */
export interface Tally {
  kubeconfigs: string[];
  requests: number;
}

const { members, rollouts }: Order = JSON.parse(process.argv[2] ?? '');
const names = namesOf(rollouts);
const clock = new VirtualClock(systemClock.now());

const KINDS_USED = [KINDS.rollout, KINDS.replicaSet, KINDS.pod, KINDS.service, ROUTE_KINDS.virtualService];

/** The objects of a cluster once Sluice has brought it to rest. */
async function atRest(fill: (cluster: EmbeddedCluster) => void): Promise<KubeObject[]> {
  const cluster = new EmbeddedCluster({ clock });
  fill(cluster);
  const runner = createRunner({
    clusters: [cluster.connect()],
    clock,
    settleSeconds: 0,
    watch: false,
    queue: false,
  });
  for (let sweeps = 0; sweeps < 3; sweeps++) {
    await clock.run(runner.tick());
    await clock.advance(60_000);
  }
  return KINDS_USED.flatMap((kind) => cluster.list(kind));
}

const STEPS = [{ setWeight: 25 }, { pause: { duration: '10m' } }];
const first = await atRest((cluster) => {
  for (const object of names.flatMap((name) => istioCanary('shop', name, 3, STEPS))) cluster.put(object);
});

function follow(cluster: EmbeddedCluster, after: readonly string[]): void {
  cluster.load(first);
  for (const name of names) {
    const list = after.map((one) => `${one}/shop/${name} for 1h`).join(', ');
    cluster.edit(rolloutRef('shop', name), ({ metadata }) => {
      metadata.annotations = { ...metadata.annotations, [AFTER]: list };
    });
  }
}

/** The clusters of one wave are copies. */
const models = new Map([['', first]]);
for (const { after } of members)
  if (!models.has(after.join())) models.set(after.join(), await atRest((cluster) => follow(cluster, after)));

let requests = 0;
const served = await Promise.all(
  members.map(async ({ delayMs, after }) => {
    const cluster = new EmbeddedCluster({ clock });
    cluster.load(models.get(after.join()) ?? []);
    // A tenth of them have a new version, so their views read their upstreams.
    for (const name of names.filter((_, index) => index % 10 === 0))
      await setImage(cluster.connect(), rolloutRef('shop', name), 1);
    async function send(request: ApiRequest): Promise<ApiReply> {
      requests++;
      await sleep(delayMs);
      return cluster.send(request);
    }
    return serveEmbedded({ send, lines: (request) => cluster.lines(request) });
  }),
);

function tell(): void {
  process.send?.({ kubeconfigs: served.map(({ kubeconfig }) => kubeconfig), requests } satisfies Tally);
  requests = 0;
}
process.on('message', tell);
process.on('disconnect', () => Promise.all(served.map(({ close }) => close())).then(() => process.exit()));
tell();
