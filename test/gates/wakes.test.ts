/** What prompts a step when a policy changes or its time comes, and what that costs. */
import { describe, expect, test } from 'vitest';
import { POLICY } from '../../lib/core/api/policy.ts';
import { STATE } from '../../lib/core/kube/keys.ts';
import { KINDS, timestampOf } from '../../lib/core/kube/kube.ts';
import { Rig, refuse } from '../reconcile/sweep/rig.ts';
import { blueGreen } from '../support/builders.ts';
import { Guarded, policy } from './rig.ts';

const manifests = blueGreen({ autoPromotionEnabled: false });
const freeze = { reason: 'INC-42' };
const NAMESPACES = ['shop', 'blog', 'mail'];

const rolloutIn = (rig, namespace?) => rig.get(KINDS.rollout, 'web', namespace);
const about = (rig, words: RegExp) => rig.requests.filter((line) => words.test(line));
const steppedIn = (rig) => [
  ...new Set(about(rig, /\/pods\b/).map((line) => /namespaces\/(\w+)/.exec(line)[1])),
];

async function rest(rig) {
  await rig.sweepUntil(({ steps }) => steps === 0);
  rig.requests.length = 0;
}

/** The releases in `shop` and `blog` wait for a promote, and `mail` has none. */
async function paused(...policies: object[]) {
  const rig = await new Rig().given(manifests, NAMESPACES);
  for (const namespace of ['shop', 'blog']) rig.release('yellow', namespace);
  for (const one of policies) rig.embedded.put(one);
  await rest(rig);
  return rig;
}

describe('a sweep', () => {
  test('at rest lists policies once, steps nothing and writes nothing', async () => {
    const open = policy({ windows: [{ from: '00:00', to: '24:00' }] });
    const rig = await paused(open, policy({ match: { namespaces: ['mail'] }, freeze }, 'frozen'));
    expect(await rig.sweep()).toMatchObject({ steps: 0, writes: 0 });
    expect(about(rig, /sluice\.dev/)).toEqual(['GET /apis/sluice.dev/v1alpha1/releasepolicies?limit=500']);
  });

  test('steps only what a new policy matches, and a held release then makes no write', async () => {
    const rig = await paused();
    rig.embedded.put(policy({ match: { namespaces: ['shop'] }, freeze }));
    await rig.sweep();
    expect([steppedIn(rig), rolloutIn(rig).status.message]).toEqual([
      ['shop'],
      expect.stringContaining('INC-42'),
    ]);
    await rig.clock.advance(3_600_000);
    expect(await rig.sweep()).toMatchObject({ steps: 1, writes: 0 });
  });

  test('sees a label bring a paused release under a policy', async () => {
    const rig = await paused(policy({ match: { labels: { tier: 'web' } }, freeze }));
    rig.edit(({ metadata }) => Object.assign(metadata, { labels: { tier: 'web' } }));
    await rig.sweep();
    expect(rolloutIn(rig).status.message).toContain('INC-42');
  });

  test('sees a window close on a paused release', async () => {
    const rig = await paused(policy({ windows: [{ from: '00:00', to: '02:00' }] }));
    await rig.clock.advance(7_200_000);
    await rig.sweep();
    expect([steppedIn(rig).sort(), rolloutIn(rig).status.message]).toEqual([
      ['blog', 'shop'],
      expect.stringContaining('the next release window'),
    ]);
  });

  test("changes the state's format when an idle Rollout gets its first policy and loses its last", async () => {
    const rig = await new Rig().given(manifests);
    const outcomeOf = async (spec) => {
      rig.embedded.put(policy(spec));
      const { steps } = await rig.sweep();
      return [steps, JSON.parse(rolloutIn(rig).metadata.annotations[STATE]).v];
    };
    expect(await outcomeOf({ freeze })).toEqual([1, 2]);
    expect(await outcomeOf({ freeze: { reason: 'another' } })).toEqual([0, 2]);
    expect(await outcomeOf({})).toEqual([1, 1]);
    expect(await outcomeOf({})).toEqual([0, 1]);
  });

  test('that cannot list policies holds the releases, and leaves the rest alone', async () => {
    const rig = await paused();
    rig.embedded.intercept = ({ path }) => (path.includes('releasepolicies') ? refuse(500) : undefined);
    expect(await rig.sweep()).toMatchObject({ steps: 2, failed: 1 });
    expect(rolloutIn(rig).status.message).toContain('release policies cannot be read');
    rig.embedded.intercept = undefined;
    await rest(rig);
    expect(rolloutIn(rig).status.message).toBe('BlueGreenPause');
  });
});

describe('a watch', () => {
  test('wakes what a policy matches, what it matched before, and what it matched when it went', async () => {
    const rig = await paused();
    // A step that plans from the watch's memory reads no pods.
    const stepped = new Set<string>();
    rig.context.stepped = ({ namespace }) => stepped.add(namespace);
    const watch = await rig.watch();
    const outcomeOf = async (change) => {
      rig.requests.length = 0;
      stepped.clear();
      await change();
      await rig.clock.advance(0);
      const frozen = NAMESPACES.filter((name) => rolloutIn(rig, name).status.message?.includes('INC-42'));
      return { stepped: [...stepped].sort(), frozen };
    };
    const freezing = (namespace) => () =>
      rig.embedded.put(policy({ match: { namespaces: [namespace] }, freeze }));
    expect(await outcomeOf(freezing('shop'))).toEqual({ stepped: ['shop'], frozen: ['shop'] });
    expect(await outcomeOf(freezing('blog'))).toEqual({ stepped: ['blog', 'shop'], frozen: ['blog'] });
    const remove = () => rig.context.cluster.delete({ ...POLICY, name: 'production' });
    expect(await outcomeOf(remove)).toEqual({ stepped: ['blog'], frozen: [] });
    expect(about(rig, /releaseapprovals/)).toEqual([]);
    await watch.end();
  });

  test.each([
    ['before it began', 60],
    ['since it began', 0],
  ])('wakes a release at its approval, under a policy made %s', async (_, seconds) => {
    const world = await Guarded.serving(manifests, { drive: 'watch' });
    await world.advance(20);
    await world.apply(policy({ approvals: { approvers: ['admin'] } }));
    await world.release('yellow');
    await world.advance(seconds + 1);
    expect(world.sizes.yellow).toBeUndefined();
    await world.sign('admin');
    expect(world.sizes.yellow).toBe(4);
  });

  test('on a cluster from before policies logs no error and opens no stream for them', async () => {
    const rig = await new Rig().given(manifests);
    rig.embedded.intercept = ({ path }) =>
      path.includes('sluice.dev') ? refuse(path.endsWith('v1alpha1') ? 404 : 403) : undefined;
    expect(await (await rig.watch(60)).end()).toMatchObject({ steps: 0, failed: 0 });
    expect([rig.errors, about(rig, /WATCH.*sluice\.dev/)]).toEqual([[], []]);
  });
});

// The virtual clock starts at midnight. Both times are further off than a queue can delay a message.
describe.each([
  ["a freeze's end", (at) => ({ freeze: { ...freeze, until: timestampOf(at) } })],
  ["a window's opening", (at) => ({ windows: [{ from: timestampOf(at).slice(11, 16), to: '23:00' }] })],
])('%s', (_, specOf) => {
  test.each([
    ['notices', 0],
    ['watch', 0],
    ['sweep', 60],
  ] as const)(
    'wakes a release that %s drive within %d s, with no write meanwhile',
    async (drive, seconds) => {
      // No sweep falls on the time itself.
      const world = new Guarded({ drive, runner: { tickSeconds: 59 } });
      const at = world.clock.now() + 25 * 60_000;
      await world.apply(policy(specOf(at)), manifests);
      await world.advance(120);
      const { writes } = world;
      await world.advance((at - world.clock.now()) / 1000 - 1);
      expect([world.sizes, world.writes]).toEqual([{}, writes]);
      await world.advance(1 + seconds);
      expect(world.sizes).toEqual({ red: 4 });
    },
  );
});
