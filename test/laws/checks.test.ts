import { describe, expect, test } from 'vitest';
import { DEADLINE, DRAIN_TO, HASH_LABEL, REVISION } from '../../lib/core/kube/keys.ts';
import { ownedBy } from '../../lib/core/kube/kube.ts';
import { basicCanary, blueGreen, istioHosts, steps } from '../support/builders.ts';
import { Laws } from '../support/laws.ts';
import { pinned, placed, pod, weighted } from '../support/sketch.ts';

const COLOURS = ['red', 'yellow', 'blue'];

const templateOf = (colour) => ({ spec: { containers: [{ image: `shop/web:${colour}` }] } });
const PAIRED = { 'sluice/pair-red-yellow': 'true' };
const OPEN = { reads: () => true, writes: () => true };

/** Plays a controller by hand, from a start at which red is stable and yellow is wanted. Each method returns what its write broke. */
function play(manifests, sizes, routes) {
  const laws = new Laws({ hearsCommands: true });
  let rollout = placed(manifests.at(-1));
  let [at, by] = [0, 'owner'];
  const write = (object, extra?) => {
    laws.see({ type: 'MODIFIED', object, at, by, ...extra });
    return laws.breaches
      .splice(0)
      .map((breach) => breach.replace(/ \(at .*/, ''))
      .join('\n');
  };
  const sets = {};
  const scale = (hash, replicas, annotations?, minReadySeconds?, extra?) => {
    const labels = { app: 'web', [HASH_LABEL]: hash };
    const spec = { replicas, minReadySeconds, template: { ...templateOf(hash), metadata: { labels } } };
    const metadata = {
      labels,
      annotations: { [REVISION]: `${COLOURS.indexOf(hash) + 1}`, ...annotations },
      ownerReferences: [ownedBy(rollout)],
    };
    sets[hash] = placed({ kind: 'ReplicaSet', metadata: { name: hash }, spec }, metadata);
    return write(sets[hash], extra);
  };
  const pods = (hash, count, options?) => {
    for (let index = 0; index < count; index++) write(pod(hash, index, options), { by: 'kubelet' });
  };
  write(rollout);
  for (const [hash, size] of Object.entries(sizes)) {
    scale(hash, size);
    pods(hash, size);
  }
  for (const route of routes) write(route);
  const edit = (fields, writer = 'owner') => {
    rollout = {
      ...rollout,
      spec: { ...rollout.spec, ...fields.spec },
      status: { ...rollout.status, ...fields.status },
    };
    return write(rollout, { by: writer });
  };
  const release = (colour) => edit({ spec: { template: templateOf(colour) } });
  edit({ status: { stableRS: 'red', currentPodHash: 'red' } }, 'sluice');
  at = 95_000;
  release('yellow');
  [at, by] = [100_000, 'sluice'];
  return {
    write,
    scale,
    pods,
    select: (name, hash) => write(pinned(name, hash)),
    /** Gives the label of an overlap to a revision's template, and to so many of its pods. */
    pair: (hash, count) => {
      Object.assign(sets[hash].spec.template.metadata.labels, PAIRED);
      for (let index = 0; index < count; index++) {
        const one = pod(hash, index);
        Object.assign(one.metadata, { labels: { ...one.metadata.labels, ...PAIRED } });
        write(one);
      }
    },
    overlap: (name) => write({ ...pinned(name), spec: { selector: { app: 'web', ...PAIRED } } }),
    weigh: (canary) => write(weighted(canary)),
    edit,
    refusePods: (hash) =>
      write({ ...sets[hash], status: { conditions: [{ type: 'ReplicaFailure' }] } }, { by: 'kube' }),
    release,
    status: (status) => edit({ status }, 'sluice'),
    send: (verb, fields?) => laws.hear('shop', 'web', { verb, ...fields, at, until: at }),
    analyse: (slot, phase) => {
      const labels = { [HASH_LABEL]: 'yellow', 'rollout-type': slot };
      const run = { kind: 'AnalysisRun', metadata: { name: slot }, status: { phase } };
      write(placed(run, { labels, ownerReferences: [ownedBy(rollout)] }));
    },
    shortfall: (access = OPEN) => laws.shortfall(at, access).join('\n'),
    wait: (seconds) => {
      at += seconds * 1000;
    },
  };
}

const canary = (sizes, weight, options?) =>
  play(istioHosts({ replicas: 10, ...options }), sizes, [
    pinned('web-stable', 'red'),
    pinned('web-canary', 'yellow'),
    weighted(weight),
  ]);

const previewing = (sizes, options?) =>
  play(blueGreen(options), sizes, [pinned('web-active', 'red'), pinned('web-preview', 'yellow')]);

describe('law 1 is broken by', () => {
  test('a weight that outruns the pods', () => {
    const { weigh } = canary({ red: 10, yellow: 2 }, 0);
    expect(weigh(20)).toBe('');
    expect(weigh(21)).toMatch(/law 1: yellow gets 21% .* with 2 of 3 pods/);
  });

  test.each([
    ['unready', { ready: false }],
    ['terminating', { metadata: { deletionTimestamp: 'now' } }],
  ])('a switch to a revision with a pod that is %s', (_, state) => {
    const { pods, select } = previewing({ red: 4, yellow: 4 });
    pods('yellow', 1, state);
    expect(select('web-active', 'yellow')).toMatch(/law 1: .* 3 of 4 pods/);
  });

  test('a switch inside minReadySeconds', () => {
    const { pods, scale, select } = previewing({ red: 4, yellow: 0 });
    scale('yellow', 4, {}, 5);
    pods('yellow', 4, { since: 96_000 });
    expect(select('web-active', 'yellow')).toMatch(/0 of 4 pods/);
  });

  test('a preview on a revision with no pod', () => {
    const { select } = previewing({ red: 4, yellow: 1, blue: 0 });
    expect(select('web-preview', 'blue')).toMatch(/law 1: .* 0 of 1 pods/);
  });

  test.each([
    [9, /law 1: blue gets 80% .* late with 1 of 8 pods/],
    [10, /^$/],
  ])('moving a selector before the weight has settled (%is)', (seconds, verdict) => {
    const { weigh, wait, select } = canary({ red: 10, yellow: 8, blue: 1 }, 80);
    weigh(0);
    wait(seconds);
    expect(select('web-canary', 'blue')).toMatch(verdict);
  });

  test('returning to a stable that has under three quarters, unless the canary is dead', () => {
    const aborted = (red) => {
      const { send, weigh } = canary({ red, yellow: 8 }, 80);
      send('abort');
      return weigh(0);
    };
    expect(aborted(8)).toBe('');
    expect(aborted(7)).toMatch(/7 of 8 pods/);
    const dead = canary({ red: 2, yellow: 8 }, 80);
    dead.pods('yellow', 8, { ready: false });
    expect(dead.weigh(0)).toBe('');
  });

  test('returning to three quarters with no abort, unless stable cannot get its pods', () => {
    expect(canary({ red: 8, yellow: 8 }, 80).weigh(0)).toMatch(/8 of 10 pods/);
    const refused = canary({ red: 8, yellow: 8 }, 80);
    refused.refusePods('red');
    expect(refused.weigh(0)).toBe('');
  });

  test('an overlap that drops a pod which has no label, or that ends before the new pods are there', () => {
    const { pair, overlap, select } = previewing({ red: 4, yellow: 2 });
    pair('yellow', 2);
    pair('red', 3);
    expect(overlap('web-active')).toMatch(/law 1: .*web-active drops a pod of red/);
    expect(select('web-active', 'yellow')).toMatch(/law 1: yellow gets 100% .* 2 of 4 pods/);
  });

  test('gaining traffic only to shrink under it', () => {
    const { weigh, wait, scale } = canary({ red: 10, yellow: 8 }, 0);
    weigh(20);
    wait(11);
    expect(scale('yellow', 2)).toMatch(/law 1: yellow gained traffic with 8 pods/);
  });

  test('leaving a share on a candidate with no pod', () => {
    const { pods, shortfall } = canary({ red: 10, yellow: 2 }, 20);
    expect(shortfall()).toBe('');
    pods('yellow', 2, { ready: false });
    expect(shortfall()).toMatch(/law 1: with no pod, yellow keeps 20%/);
  });

  test('nothing that the writer could not have seen', () => {
    const { pods, write } = canary({ red: 10, yellow: 2 }, 0);
    pods('yellow', 1, { ready: false });
    expect(write(weighted(20), { plannedAt: 99_000 })).toBe('');
  });
});

describe('law 2 is broken by', () => {
  test.each([
    [29, /law 2: red shrinks to 0 within 30s/],
    [30, /^$/],
  ])('going to zero inside the delay (%is)', (seconds, verdict) => {
    const { select, wait, scale } = previewing({ red: 4, yellow: 4 });
    select('web-active', 'yellow');
    wait(seconds);
    expect(scale('red', 0)).toMatch(verdict);
  });

  test('going to standby inside the delay', () => {
    const { select, wait, scale } = previewing({ red: 4, yellow: 4 });
    select('web-active', 'yellow');
    wait(20);
    expect(scale('red', 2)).toMatch(/law 2: red shrinks to 2/);
  });

  test.each([
    [9, undefined, /law 2: red shrinks to 5/],
    [10, undefined, /^$/],
    [10, 60, /law 2: red shrinks to 5/],
  ])('a partial shrink too early (%is, delay %s)', (seconds, scaleDownDelaySeconds, verdict) => {
    const { weigh, wait, scale } = canary({ red: 10, yellow: 5 }, 0, {
      dynamicStableScale: true,
      scaleDownDelaySeconds,
    });
    weigh(50);
    wait(seconds);
    expect(scale('red', 5)).toMatch(verdict);
  });

  test.each([
    [99_000, /^$/],
    [100_001, /law 2: blue shrinks to 0/],
  ])(
    'emptying a revision that another writer gave traffic, unless it was planned before (%i)',
    (plannedAt, verdict) => {
      const { write, scale } = previewing({ red: 4, yellow: 4, blue: 4 });
      write(pinned('web-active'), { by: 'argocd' });
      expect(scale('blue', 0, {}, 0, { plannedAt })).toMatch(verdict);
    },
  );

  test('emptying a revision in an overlap, or taking the label from one of its pods', () => {
    const { pair, overlap, wait, scale, write } = previewing({ red: 4, yellow: 4 });
    for (const colour of ['red', 'yellow']) pair(colour, 4);
    expect(overlap('web-active')).toBe('');
    wait(60);
    expect(write(pod('red', 0))).toMatch(/law 2: a pod of red loses the label/);
    expect(scale('red', 0)).toMatch(/law 2: red shrinks to 0 within 30s/);
  });

  test.each([
    [9, /law 2: yellow goes to 0 while a proxy may have .*web-preview/],
    [10, /^$/],
  ])('emptying an aborted preview before its Service has settled elsewhere (%is)', (seconds, verdict) => {
    const { send, select, wait, scale } = previewing({ red: 4, yellow: 4 });
    send('abort');
    select('web-preview', 'red');
    wait(seconds);
    expect(scale('yellow', 0)).toMatch(verdict);
  });

  test('emptying a revision that a Service selects', () => {
    expect(canary({ red: 10, yellow: 1 }, 0).scale('yellow', 0)).toMatch(/law 2: .*web-canary on it/);
  });

  test('restarting a deadline, shrinking before it, or leaving it on a revision that regains traffic', () => {
    const { scale, select } = previewing({ red: 4, yellow: 4, blue: 4 });
    const until = (minute) => ({ [DEADLINE]: `1970-01-01T00:0${minute}:00Z`, [DRAIN_TO]: '0' });
    expect(scale('blue', 4, until(3))).toBe('');
    expect(scale('blue', 4, until(4))).toMatch(/restarted/);
    expect(scale('blue', 0)).toMatch(/before its deadline/);
    scale('yellow', 4, until(3));
    expect(select('web-active', 'yellow')).toMatch(/law 2: yellow regains/);
  });

  test("passing maxSurge by more than a former strategy's route needs", () => {
    const { edit, scale } = previewing({ red: 4, yellow: 0 });
    edit({ spec: { strategy: { canary: {} } } });
    expect(scale('yellow', 4)).toBe('');
    expect(scale('yellow', 40)).toMatch(/44 pods where maxSurge allows 14/);
  });

  test.each([
    ['yellow', /^$/],
    ['red', /law 2: red shrinks to 0 within 30s/],
  ])('cutting a drain short, but not when a quota holds back another (%s)', (short, verdict) => {
    const { select, wait, scale, refusePods } = previewing({ red: 4, yellow: 4 });
    select('web-active', 'yellow');
    wait(11);
    refusePods(short);
    expect(scale('red', 0)).toMatch(verdict);
  });

  test('passing maxSurge or maxUnavailable', () => {
    const { scale } = play(basicCanary(), { red: 4, yellow: 0 }, [pinned('web')]);
    expect(scale('yellow', 1) + scale('red', 3)).toBe('');
    expect(scale('yellow', 3)).toMatch(/6 pods where maxSurge allows 5/);
    expect(scale('red', 2)).toMatch(/2 available where maxUnavailable asks for 3/);
  });
});

test('law 3 is broken by making removed pods again', () => {
  const { scale } = canary({ red: 10, yellow: 5 }, 0);
  expect(scale('yellow', 1)).toBe('');
  expect(scale('yellow', 2)).toMatch(/law 3: yellow went from 5 pods to 1/);
});

test('law 4 is broken by shrinking a kept canary, or moving its Service', () => {
  const { send, status, scale, select } = canary({ red: 10, yellow: 5 }, 0, {
    abortScaleDownDelaySeconds: 0,
  });
  send('abort');
  status({ abort: true, currentPodHash: 'yellow' });
  expect(scale('yellow', 1)).toMatch(/law 4: kept yellow shrinks/);
  expect(select('web-canary', 'red')).toMatch(/law 4: .* no longer be reached/);
});

describe('law 5 is broken by', () => {
  test('a ReplicaSet created with pods', () => {
    const { scale } = canary({ red: 10, yellow: 1 }, 0);
    expect(scale('blue', 1)).toMatch(/law 5: blue is created at size 1/);
  });

  test.each([
    ['PUT', { metadata: {} }, { metadata: { resourceVersion: '1' } }],
    ['PATCH', [{ op: 'add' }], [{ op: 'test' }, { op: 'add' }]],
    ['DELETE', {}, { preconditions: { uid: 'a' } }],
  ])('a %s with no condition', async (method, blind, conditional) => {
    const laws = new Laws();
    const transport = laws.guard({ send: async () => ({ status: 200 }) });
    await transport.send({ method, path: '/right', body: JSON.stringify(conditional) });
    await transport.send({ method, path: '/wrong', body: JSON.stringify(blind) });
    expect(laws.breaches).toEqual([expect.stringContaining('/wrong')]);
  });
});

const gated = (...items) => canary({ red: 10, yellow: 10 }, 0, { steps: steps(20, ...items, 50, 'pause') });
const PAST_THE_GATE = /law 7: yellow gets 50% .* gates allow 20%/;

describe('law 6 is broken by', () => {
  test('one promote that ends two pauses', () => {
    const { send, weigh } = gated('pause', 'pause');
    send('promote');
    expect(weigh(50)).toMatch(PAST_THE_GATE);
  });

  test.each([
    [{ step: 1, revision: 2 }, /^$/],
    [{ step: 3 }, PAST_THE_GATE],
    [{ revision: 1 }, PAST_THE_GATE],
  ])('a promote that applies where it does not say (%j)', (pin, verdict) => {
    const { send, weigh } = gated('pause');
    send('promote', pin);
    expect(weigh(50)).toMatch(verdict);
  });

  test('an abort that nobody asked for', () => {
    expect(gated().status({ abort: true, currentPodHash: 'yellow' })).toMatch(
      /law 6: yellow is aborted, unasked/,
    );
  });
});

describe('law 7 is broken by', () => {
  test('more weight than the step has', () => {
    expect(gated('pause').weigh(20)).toBe('');
    expect(gated('pause').weigh(21)).toMatch(/law 7: yellow gets 21%/);
  });

  test('an overlap before the promotion, though the candidate has no pod yet', () => {
    const { pair, overlap } = previewing({ red: 4, yellow: 0 }, { autoPromotionEnabled: false });
    pair('red', 4);
    pair('yellow', 0);
    expect(overlap('web-active')).toMatch(/law 7: yellow gets 100% .* gates allow 0%/);
  });

  test('more pods than the step has, without a router', () => {
    const { scale } = play(basicCanary({ steps: steps(25, 'pause') }), { red: 3, yellow: 0 }, [
      pinned('web'),
    ]);
    expect(scale('yellow', 1)).toBe('');
    expect(scale('yellow', 2)).toMatch(/law 7: yellow grows to 2 of 4 pods/);
  });

  test.each([
    [54, PAST_THE_GATE],
    [55, /^$/],
  ])('ending a timed pause early (%is)', (seconds, verdict) => {
    const { wait, weigh } = gated('1m');
    wait(seconds);
    expect(weigh(50)).toMatch(verdict);
  });

  test.each([
    ['Successful', /^$/],
    ['Running', PAST_THE_GATE],
    ['Failed', PAST_THE_GATE],
  ])('passing an analysis that has not succeeded (%s)', (phase, verdict) => {
    const { analyse, send, weigh } = gated({ analysis: {} });
    analyse('Step', phase);
    send('promote');
    expect(weigh(50)).toMatch(verdict);
  });

  test('going on, or staying, after the background analysis has failed', () => {
    const { analyse, wait, weigh, shortfall } = gated();
    analyse('Background', 'Failed');
    wait(1);
    expect(weigh(20)).toMatch(/gates allow 0%/);
    expect(shortfall()).toMatch(/law 7: past a closed gate, yellow keeps 20%/);
  });

  test('one promote that lifts spec.paused and a gate', () => {
    const { edit, send, weigh } = gated('pause');
    edit({ spec: { paused: true } });
    send('promote');
    edit({ spec: { paused: false } }, 'sluice');
    expect(weigh(50)).toMatch(PAST_THE_GATE);
  });

  test.each([
    [false, /^$/],
    [true, PAST_THE_GATE],
  ])(
    'skipping gates for a revision that was stable, if it has been rejected since (%s)',
    (rejected, verdict) => {
      const { send, status, release, wait, weigh } = gated('pause');
      send('promote', { full: true });
      expect(status({ stableRS: 'yellow', currentPodHash: 'yellow' })).toBe('');
      send('rollback');
      if (rejected) status({ stableRS: 'red', abort: true });
      release('red');
      status({ stableRS: 'red', currentPodHash: 'red', abort: false });
      wait(1);
      release('yellow');
      expect(weigh(50)).toMatch(verdict);
    },
  );

  test('calling a revision stable before its gates have opened', () => {
    expect(gated().status({ stableRS: 'yellow' })).toMatch(/law 7: yellow is made stable/);
  });
});

describe('law 8 is broken by', () => {
  test.each([
    ['virtualservice', /^$/],
    ['service', /law 8: after an abort, yellow keeps 50%/],
    ['replicaset', /law 8: after an abort, yellow keeps 50%/],
  ])(
    'an abort that moves no traffic, unless the route cannot be written (%s refused)',
    (refused, verdict) => {
      const { send, status, shortfall } = canary({ red: 10, yellow: 5 }, 50);
      send('abort');
      status({ abort: true, currentPodHash: 'yellow' });
      expect(shortfall({ ...OPEN, writes: (kind?) => kind !== refused })).toMatch(verdict);
    },
  );

  test('a stable that does not follow replicas', () => {
    const { edit, shortfall } = canary({ red: 10, yellow: 0 }, 0);
    edit({ spec: { replicas: 12 } });
    expect(shortfall()).toMatch(/law 8: stable has size 10 where replicas is 12/);
  });
});
