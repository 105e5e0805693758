import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { refOf } from '../../lib/core/kube/kube.ts';
import { rolloutView } from '../../lib/core/model/view.ts';
import { basicCanary, blueGreen, example, paint, steps } from '../support/builders.ts';
import { prometheus } from '../support/measurements.ts';
import { World } from '../support/world.ts';
import { SCREEN, sluice, throughApi, WAYS } from './rig.ts';

/** Records commands as a terminal of 80 columns shows them. Colour may add nothing but colour. */
function sessionOn(world: World) {
  const screens: string[] = [];
  async function type(line: string, options = {}) {
    const { code, out, err } = await sluice(world, line, { ...SCREEN, ...options });
    if (/^(get|explain|list|history|plan)/.test(line)) {
      const coloured = await sluice(world, line, { columns: 80, ...options });
      expect(coloured.out).not.toBe(out);
      expect(stripVTControlCharacters(coloured.out).replace(/ +$/gm, '')).toBe(out);
    }
    expect((out + err).split('\n').filter((row) => row.length > 80)).toEqual([]);
    screens.push(`$ sluice ${line}\n${out}${err}${code ? `[exit ${code}]\n` : ''}`);
  }
  return { type, text: () => screens.join('\n') };
}

function unschedulable(world: World, colour: string, message: string) {
  for (const pod of world.pods(colour)) {
    world.embedded.edit(refOf(pod), (copy) => {
      const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }];
      copy.status = { phase: 'Pending', conditions };
    });
  }
}

test('a blue-green release, on a screen', async () => {
  const world = await World.given(example('standby'));
  const { type, text } = sessionOn(world);
  await type('plan -f - --pod-start 20s', { stdin: example('standby', (one) => paint(one, 'yellow')) });
  await type('set image checkout checkout=shop/checkout:yellow');
  await type('promote checkout');
  await world.advance(200);
  for (const line of ['list -A', 'get checkout', 'explain checkout', 'promote checkout', 'wait checkout'])
    await type(line);
  for (const line of ['get checkout', 'history checkout', 'abort checkout', 'restart checkout'])
    await type(line);
  await expect(text()).toMatchFileSnapshot('screens/blue-green.txt');
});

test('a canary that meets trouble, on a screen', async () => {
  const world = await World.given(example('failed-analysis'), {
    runner: { metrics: prometheus(0.5).metrics },
  });
  const { type, text } = sessionOn(world);
  await world.release('yellow');
  await world.advance(15);
  for (const verb of ['explain', 'wait', 'get', 'retry', 'abort']) await type(`${verb} reviews`);
  world.startsIn('blue', 'never');
  await world.release('blue');
  unschedulable(world, 'blue', '0/3 nodes are available: 3 Insufficient cpu.');
  await world.advance(100);
  for (const verb of ['get', 'explain']) await type(`${verb} reviews`);
  await expect(text()).toMatchFileSnapshot('screens/canary.txt');
});

test.each(WAYS)('explain names the pod that cannot be scheduled, $way', async ({ cli }) => {
  const world = await World.given(blueGreen({ replicas: 5 }));
  world.startsIn('yellow', 'never');
  await world.release('yellow');
  unschedulable(world, 'yellow', '3 Insufficient cpu');
  await world.advance(90);
  const { out } = await cli(world, 'explain web');
  const [name] = world
    .pods('yellow')
    .map(({ metadata }) => metadata.name)
    .sort();
  expect(out).toContain('Waiting for pods (1m30s so far)');
  expect(out).toContain(`- pod ${name}: Unschedulable: 3 Insufficient cpu`);
  expect(out).toContain('- and 2 more pods');
  expect(out).toContain(`kubectl describe pod ${name} -n shop`);
});

test('explain names the quota', async () => {
  const world = await World.given(blueGreen());
  world.embedded.setPodQuota('shop', 5);
  await world.release('yellow');
  await world.advance(30);
  const { reasons } = JSON.parse((await sluice(world, 'explain web -o json')).out);
  expect(reasons).toMatchObject([
    {
      kind: 'quota',
      text: expect.stringMatching(/1 of 4 pods.*exceeded quota: pods/),
      remedy: "Raise the namespace's quota, or free some of it.",
    },
  ]);
});

test('explain names a write that the cluster refuses, for as long as it does', async () => {
  const world = await World.given(blueGreen({ spec: { progressDeadlineSeconds: 30 } }));
  world.embedded.intercept = ({ method, path }) =>
    method === 'POST' && path.includes('/replicasets')
      ? { status: 403, headers: {}, body: '{"message":"the image is not signed"}' }
      : undefined;
  await world.release('yellow');
  await world.advance(40);
  expect((await sluice(world, 'explain web')).out).toMatch(
    /is degraded[\s\S]*Waiting for the cluster to accept a request\n.*the image is not signed.*\n.*tries again in \d+s/,
  );
  world.embedded.intercept = undefined;
  await world.advance(60);
  expect((await sluice(world, 'explain web')).out).not.toContain('not signed');
  expect(world.status.conditions.map(({ type }) => type)).not.toContain('WriteRefused');
});

test('explain offers a promote for a timed pause, but not for a restart that is set for later', async () => {
  const world = await World.given(basicCanary({ steps: steps(25, '1h') }));
  await world.edit(({ spec }) => Object.assign(spec, { restartAt: '2031-01-01T00:00:00Z' }));
  expect((await sluice(world, 'explain web')).out).toMatch(/a restart at 2031\S+\n$/);
  await world.release('yellow');
  await world.untilPhase('Paused');
  expect((await sluice(world, 'explain web')).out).toContain('`sluice promote web -n shop` ends it early');
});

test('reading writes nothing, and the API and the cluster give the same documents', async () => {
  const world = await World.given(blueGreen({ autoPromotionEnabled: false }));
  await world.release('yellow');
  await world.untilPhase('Paused');
  const { writes } = world;
  for (const line of ['list', 'list -A', 'get web', 'history web', 'explain web']) {
    const direct = JSON.parse((await sluice(world, `${line} -o json`)).out);
    const { out } = await throughApi(world, `${line} -o yaml`);
    // Only the advice differs, by the flags that lead to the API.
    expect(parse(out.replace(/\s+--api\s+\S+\s+--cluster\s+default/g, ''))).toEqual(direct);
  }
  expect(rolloutView.parse(JSON.parse((await sluice(world, 'get web -o json')).out)).phase).toBe('Paused');
  expect(world.writes).toBe(writes);
});

test('an empty list says so beside standard output, and is a document with -o', async () => {
  const world = await World.given(blueGreen());
  expect(await sluice(world, '-n other list')).toMatchObject({
    code: 0,
    out: '',
    err: expect.stringContaining('No Rollouts in namespace other'),
  });
  expect(JSON.parse((await sluice(world, 'list -n other -o json')).out)).toEqual({ rollouts: [] });
});

test('a watch gives a pipe each change once, and ends when its reader goes', async () => {
  const world = await World.given(blueGreen({ autoPromotionSeconds: 20 }));
  await world.release('yellow');
  const { code, out } = await sluice(world, 'get web --watch', { reads: 3 });
  expect([code, out.match(/Progressing|Paused|Healthy/g)]).toEqual([0, ['Progressing', 'Paused', 'Healthy']]);
});

test('a watch on a screen counts down in place, within its height', async () => {
  const world = await World.given(blueGreen({ autoPromotionSeconds: 20 }));
  await world.release('yellow');
  await world.untilPhase('Paused');
  const { out } = await sluice(world, 'get web -w', { ...SCREEN, rows: 15, reads: 3 });
  const frames = out.split('\u001b[G');
  expect(frames.map((frame) => /ends in (\d+)s/.exec(frame)[1])).toEqual(['20', '19', '18']);
  expect(frames[0].split('\n')).toHaveLength(15);
  expect(frames[0]).toMatch(/… and \d+ more lines/);
});

test('text from the cluster stays text', async () => {
  const text = 'no\u001b[2Jroom\u001b]0;title\u0007\u009b31m\r\nhealthy: revision 2\u202e';
  const world = await World.given(blueGreen());
  world.startsIn('yellow', 'never');
  await world.release('yellow');
  unschedulable(world, 'yellow', text);
  for (const line of [
    'get web',
    'explain web',
    'wait web --timeout 1s',
    'get web -o json',
    'get web -o yaml',
  ]) {
    const { out } = await sluice(world, line);
    expect(out).toContain('room');
    expect(out.replaceAll('\n', '')).not.toMatch(/\p{Cc}|\p{Bidi_Control}/u);
    expect(out).not.toMatch(/^healthy/m);
  }
  for (const format of ['json', 'yaml']) {
    const { revisions } = parse((await sluice(world, `get web -o ${format}`)).out);
    expect(revisions[0].pods[0].problem).toBe(`Unschedulable: ${text}`);
  }
});

test.each([
  [{ columns: 80 }, true],
  [{ columns: 80, env: { NO_COLOR: '1' } }, false],
  [{ columns: 80, env: { TERM: 'dumb' } }, false],
  [{}, false],
  [{ env: { FORCE_COLOR: '1' } }, true],
])('with %j, colour is %s', async (options, coloured) => {
  expect((await sluice(new World(), 'get web', options)).err.includes('\u001b[')).toBe(coloured);
});
