import { httpEventOf } from '../../lib/lambda/http/event.ts';
import { empty } from '../arena.ts';
import { type Line, medianOf, seconds, spreadOf, sumOf } from '../figures.ts';
import { Host, withHost } from '../host.ts';
import type { Invoked } from '../host-child.ts';
import type { Lab } from '../lab.ts';
import { Observer } from '../observer.ts';
import { billedMsOf, dollarsOf, MONTH, stackSettings } from '../prices.ts';
import { startQueue } from '../queue.ts';
import type { RestingRollouts } from '../resting.ts';
import { createAll, FIVE_STEPS, istioCanary, rolloutRef, setImage } from '../workloads.ts';

export async function cost(lab: Lab, resting: RestingRollouts): Promise<Line[]> {
  const count = await resting.growTo(lab.options.count ?? 300);
  const sweeps = await withHost(new Host(lab, 'tick'), async (host) => {
    const invoked: Invoked[] = [];
    while (invoked.length <= lab.options.repeats) invoked.push(await host.invoke({}));
    return invoked.slice(1);
  });
  const { notice, wakes } = await release(lab);
  const { memoryMb, watchSeconds } = stackSettings();
  const sweepsMs = sweeps.map((each) => billedMsOf(each, memoryMb.tick));
  const sweepMs = medianOf(sweepsMs);
  const noticeMs = billedMsOf(notice, memoryMb.onManifestChange);
  const wakesMs = sumOf(wakes.map((each) => billedMsOf(each, memoryMb.tick)));
  const monthOf = (tickMs: number): number =>
    dollarsOf({
      megabyteMs:
        MONTH.ticks * tickMs * memoryMb.tick +
        MONTH.releases * (noticeMs * memoryMb.onManifestChange + wakesMs * memoryMb.tick),
      invocations: MONTH.ticks + MONTH.releases * (1 + wakes.length),
      messages: MONTH.releases * wakes.length,
      httpRequests: MONTH.releases,
    });
  const line = (measure: string, dollars: number, most: number): Line => ({
    measure,
    cells: { sluice: `$${dollars.toFixed(2)}` },
    target: `at most $${most}`,
    met: dollars <= most,
  });
  const measure = `a month of ${count} Rollouts and 100 releases a day`;
  return [
    line(`${measure}, with the watch`, monthOf(Math.max(sweepMs, watchSeconds * 1000)), 15),
    line('… without the watch', monthOf(sweepMs), 3),
    { measure: `… one sweep, as billed at ${memoryMb.tick} MB`, cells: { sluice: spreadOf(sweepsMs) } },
    {
      measure: `… one five-step canary, with pods that take ${lab.options.podSeconds} s`,
      cells: { sluice: `${1 + wakes.length} invocations, ${seconds(noticeMs + wakesMs)} as billed` },
    },
  ];
}

/** A release by the bundles and a queue, with no watch and the default settle time. Only warm invocations count. */
async function release(lab: Lab): Promise<{ notice: Invoked; wakes: Invoked[] }> {
  const { cluster, kubelet } = lab.plane;
  const namespace = await lab.plane.namespace('cost');
  const observer = await Observer.of(cluster, namespace);
  let wakes: Invoked[] = [];
  let turn: Promise<unknown> = Promise.resolve();
  function invokeTick(event: object, count: (invoked: Invoked) => unknown): void {
    turn = turn.then(() => tick.invoke(event)).then(count, (error) => observer.fail(error));
  }
  const queue = await startQueue((body) =>
    invokeTick({ Records: [{ messageId: '1', body }] }, (invoked) => wakes.push(invoked)),
  );
  const env = { ...queue.env, SLUICE_SETTLE_SECONDS: '10' };
  const [tick, api] = [new Host(lab, 'tick', env), new Host(lab, 'onManifestChange', env)];
  const schedule = setInterval(() => invokeTick({}, () => undefined), 60_000);
  const path = `/clusters/default/namespaces/${namespace}/rollouts/web/notice`;
  try {
    await createAll(cluster, istioCanary(namespace, 'web', 5, FIVE_STEPS));
    await api.invoke(httpEventOf({ method: 'POST', path }));
    await observer.healthy(new Map([['web', 1]]));
    kubelet.setStart('shop/web:cost', lab.options.podSeconds * 1000);
    wakes = [];
    await setImage(cluster, rolloutRef(namespace, 'web'), 'cost');
    const notice = await api.invoke(httpEventOf({ method: 'POST', path }));
    await observer.healthy(new Map([['web', 2]]));
    await observer.drained(1);
    await observer.quiet(2000);
    return { notice, wakes };
  } finally {
    clearInterval(schedule);
    queue.close();
    observer.stop();
    await turn;
    await Promise.all([tick.stop(), api.stop()]);
    await empty(cluster, namespace);
  }
}
