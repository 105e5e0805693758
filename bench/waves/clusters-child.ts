/** Embedded clusters behind loopback servers, in a process of their own so that their CPU is not the client's. */
import { setTimeout as sleep } from 'node:timers/promises';
import { systemClock } from '../../lib/cluster/clock.ts';
import type { ApiReply, ApiRequest } from '../../lib/cluster/transport.ts';
import type { Rollout } from '../../lib/core/api/rollout.ts';
import { AFTER } from '../../lib/core/kube/keys.ts';
import { KINDS } from '../../lib/core/kube/kube.ts';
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

/** One cluster is brought to rest, and the others are copies of it. */
async function modelOf(): Promise<EmbeddedCluster> {
  const model = new EmbeddedCluster({ clock });
  const runner = createRunner({
    clusters: [model.connect()],
    clock,
    settleSeconds: 0,
    watch: false,
    queue: false,
  });
  for (const name of names)
    for (const object of istioCanary('shop', name, 3, [{ setWeight: 25 }, { pause: { duration: '10m' } }]))
      model.put(object);
  for (let sweeps = 0; sweeps < 3; sweeps++) {
    await clock.run(runner.tick());
    await clock.advance(60_000);
  }
  return model;
}

const model = await modelOf();
const kinds = [KINDS.rollout, KINDS.replicaSet, KINDS.pod, KINDS.service, ROUTE_KINDS.virtualService];
const objects = kinds.flatMap((kind) => model.list(kind));
let requests = 0;
const served = await Promise.all(
  members.map(async ({ delayMs, after }) => {
    const cluster = new EmbeddedCluster({ clock });
    cluster.load(objects);
    for (const name of after.length > 0 ? names : []) {
      cluster.edit<Rollout>(rolloutRef('shop', name), ({ metadata }) => {
        metadata.annotations = {
          ...metadata.annotations,
          [AFTER]: after.map((one) => `${one}/shop/${name} for 1h`).join(', '),
        };
      });
    }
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
