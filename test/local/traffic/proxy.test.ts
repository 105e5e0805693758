import { expect, test } from 'vitest';
import { LateProxy } from '../../../lib/local/traffic/proxy.ts';
import { pinned, pod, weighted } from '../../support/sketch.ts';

const ENTRY_POINT = 'virtualservice/shop/web/primary';

/** Red is stable and yellow has 20%, since long ago. */
function midRelease(weightsMs, selectorsMs) {
  const proxy = new LateProxy({ weightsMs, selectorsMs });
  const write = (at, object, type = 'MODIFIED') => proxy.see({ type, object, at });
  for (const object of [
    pod('red', 0),
    pod('yellow', 0),
    pinned('web-stable', 'red'),
    pinned('web-canary', 'yellow'),
    weighted(20),
  ]) {
    write(-60_000, object);
  }
  return { proxy, write };
}

test('requests follow the weights exactly, and a change only after its lag', () => {
  const { proxy, write } = midRelease(3000, 0);
  write(0, weighted(60));
  expect(proxy.send(ENTRY_POINT, 100, 2999)).toEqual({
    served: { red: 80, yellow: 20 },
    failed: 0,
    unrouted: 0,
  });
  expect(proxy.send(ENTRY_POINT, 100, 3000).served).toEqual({ red: 40, yellow: 60 });
  expect(proxy.tally.served).toEqual({ red: 120, yellow: 80 });
});

test('requests fail when pods stop before the proxy hears that their weight left', () => {
  const { proxy, write } = midRelease(3000, 0);
  write(0, weighted(0));
  write(0, pod('yellow', 0, { metadata: { deletionTimestamp: 'now' } }));
  expect(proxy.send(ENTRY_POINT, 100, 1000).failed).toBe(20);
  expect(proxy.send(ENTRY_POINT, 100, 3000).failed).toBe(0);
});

test.each([
  [3000, 1000, 20],
  [1000, 3000, 0],
])(
  'with weights %i ms late and selectors %i, moving both at once to an empty revision fails %i%%',
  (weightsMs, selectorsMs, failed) => {
    const { proxy, write } = midRelease(weightsMs, selectorsMs);
    write(0, weighted(0));
    write(0, pinned('web-canary', 'blue'));
    expect(proxy.send(ENTRY_POINT, 100, 2000).failed).toBe(failed);
  },
);

test('gaps are found in every mix within the lags, and only until the lags have passed', () => {
  const { proxy, write } = midRelease(3000, 3000);
  expect(proxy.gaps(0)).toEqual([]);
  write(0, weighted(0));
  write(0, pinned('web-canary', 'red'));
  write(1000, pod('yellow', 0), 'DELETED');
  const selector = 'service/shop/web-canary';
  expect(proxy.gaps(2999)).toEqual([
    { entryPoint: ENTRY_POINT, selector, revision: 'yellow' },
    { entryPoint: selector, selector, revision: 'yellow' },
  ]);
  expect(proxy.gaps(3000)).toEqual([]);
});

test('a request for a Service that is gone is unrouted, not failed', () => {
  const { proxy, write } = midRelease(0, 0);
  write(0, pinned('web-canary'), 'DELETED');
  expect(proxy.send(ENTRY_POINT, 10, 0)).toEqual({ served: { red: 8 }, failed: 0, unrouted: 2 });
  expect(proxy.gaps(0)).toEqual([{ entryPoint: ENTRY_POINT, selector: 'service/shop/web-canary' }]);
});
