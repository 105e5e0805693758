import { expect, test } from 'vitest';
import { connect } from '../../lib/cluster/client.ts';
import { handOvers } from '../../lib/lambda/wakes/chain.ts';
import { createRunner } from '../../lib/local/runner.ts';
import { VirtualClock } from '../../lib/local/virtual-clock.ts';

test('a slow API server is sent ten wakes at a time, and in the end all of them', async () => {
  const clock = new VirtualClock();
  const counts = { open: 0, most: 0, all: 0 };
  async function send() {
    counts.all++;
    counts.most = Math.max(counts.most, ++counts.open);
    await clock.sleep(1000);
    counts.open--;
    return { status: 404, headers: {}, body: '{}' };
  }
  const runner = createRunner({ clusters: [connect('default', { send }, clock)], clock, instanceId: 'test' });
  const subjects = Array.from({ length: 35 }, (_, index) => ({
    kind: 'Rollout',
    namespace: 'shop',
    name: `web${index}`,
  }));
  await runner.deps.queue.send(handOvers({ cluster: 'default', now: clock.now() }, subjects));
  await clock.advance(10_000);
  expect(counts).toEqual({ open: 0, most: 10, all: 35 });
});
