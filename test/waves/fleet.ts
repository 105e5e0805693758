import { VirtualClock } from '../../lib/local/virtual-clock.ts';
import { istioHosts, steps } from '../support/builders.ts';
import { Waves } from '../support/laws/waves.ts';
import { runnerOf, World, type WorldOptions } from '../support/world.ts';

export const CANARY = istioHosts({ steps: steps(25, 'pause') });
export const UNATTENDED = istioHosts({ steps: steps(25) });

/** A cluster of the fleet, which can be cut off from the functions. */
class Member extends World {
  down?: 'refuses' | 'hangs';
  /** Every request that Sluice has sent it. */
  readonly requests: string[] = [];

  constructor(options: WorldOptions) {
    super(options);
    const send = this.embedded.send.bind(this.embedded);
    this.embedded.send = (request) => {
      if (!this.isSluiceSending) return send(request);
      this.requests.push(`${request.method} ${request.path}`);
      if (this.down === 'refuses')
        return Promise.reject(Object.assign(new Error('connect ECONNREFUSED'), { code: 'ECONNREFUSED' }));
      if (!this.down) return send(request);
      return new Promise((_, reject) =>
        request.signal?.addEventListener('abort', () => reject(request.signal.reason)),
      );
    };
  }

  annotate(annotations: object) {
    return this.edit(({ metadata }) =>
      Object.assign(metadata, { annotations: { ...metadata.annotations, ...annotations } }),
    );
  }
}

/** Embedded clusters on one clock, served by one set of functions. Each is Healthy on red, and then has its annotations. */
export async function fleetOf<Name extends string>(
  clusters: Record<Name, { manifests?: object[]; after?: string; bake?: string; alarms?: string }>,
  options: WorldOptions = {},
) {
  const [clock, waves] = [new VirtualClock(), new Waves()];
  const drive = options.drive ?? 'sweep';
  const members = Object.keys(clusters).map(
    (name) => new Member({ ...options, drive, fleet: { name, clock, waves } }),
  );
  const runner = runnerOf(members, { ...options, drive });
  for (const member of members) member.serveBy(runner);
  runner.start();
  for (const member of members) await member.apply(clusters[member.clusterName].manifests ?? CANARY);
  for (const member of members) await member.untilPhase('Healthy');
  for (const member of members) {
    const { manifests: _, ...settings } = clusters[member.clusterName];
    await member.annotate(
      Object.fromEntries(Object.entries(settings).map(([key, value]) => [`sluice/${key}`, value])),
    );
  }
  const fleet = {
    ...(Object.fromEntries(members.map((member) => [member.clusterName, member])) as Record<Name, Member>),
    runner,
    /** As Git does. */
    async release(colour: string) {
      for (const member of members) await member.release(colour);
    },
    async advance(seconds: number) {
      await members[0].advance(seconds);
      for (const member of members) await member.settle();
    },
  };
  await fleet.advance(65);
  for (const member of members) member.begin();
  return fleet;
}
