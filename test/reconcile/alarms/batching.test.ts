import { expect, test } from 'vitest';
import { VirtualClock } from '../../../lib/local/virtual-clock.ts';
import { batched } from '../../../lib/reconcile/alarms/batching.ts';

function cloudWatch(answer = async (): Promise<unknown> => 'OK') {
  const clock = new VirtualClock();
  const calls: string[][] = [];
  const ask = batched(async (names) => {
    calls.push([...names]);
    const state = await answer();
    return new Map(names.map((name) => [name, { state }]));
  }, clock);
  return { clock, calls, ask };
}

test('releases that ask together share calls of at most 100 names, each name once', async () => {
  const { clock, calls, ask } = cloudWatch();
  const asks = Array.from({ length: 249 }, (_, index) => ask(['site-5xx', `app-${index}`]));
  const answers = await clock.run(Promise.all(asks));
  expect(calls.map(({ length }) => length)).toEqual([100, 100, 50]);
  expect(answers.every((alarms, index) => alarms.has('site-5xx') && alarms.has(`app-${index}`))).toBe(true);
});

test('a hundred asks a second make one call a second', async () => {
  const { clock, calls, ask } = cloudWatch();
  for (let index = 0; index < 1000; index++) {
    void ask([`app-${index % 50}`]);
    await clock.advance(10);
  }
  expect(calls).toHaveLength(10);
});

test('an ask is never answered by a call that began before it', async () => {
  let state = 'OK';
  const { clock, ask } = cloudWatch(async () => {
    const read = state;
    await clock.sleep(2000);
    return read;
  });
  const early = ask(['web-5xx']);
  await clock.advance(100);
  state = 'ALARM';
  const answers = await clock.run(Promise.all([early, ask(['web-5xx'])]));
  expect(answers.map((alarms) => alarms.get('web-5xx').state)).toEqual(['OK', 'ALARM']);
});

test('a name that no alarm can have is not sent, so it cannot spoil the batch', async () => {
  const { clock, calls, ask } = cloudWatch();
  await clock.run(Promise.all([ask(['x'.repeat(256), 'a\nb', '\ud800']), ask(['café 5xx/p99'])]));
  await clock.run(ask(['a\tb']));
  expect(calls).toEqual([['café 5xx/p99']]);
});

test('a silence is given up after 3 s, and for the next 10 s nobody waits for it', async () => {
  let silent = true;
  const { clock, calls, ask } = cloudWatch(() => (silent ? new Promise(() => {}) : Promise.resolve('OK')));
  const start = clock.now();
  await expect(clock.run(ask(['web-5xx']))).rejects.toThrow('CloudWatch did not answer in 3s');
  await expect(clock.run(ask(['web-5xx']))).rejects.toThrow('CloudWatch did not answer in 3s');
  expect([clock.now() - start, calls.length]).toEqual([3050, 1]);
  silent = false;
  await clock.advance(10_000);
  expect((await clock.run(ask(['web-5xx']))).size).toBe(1);
});
