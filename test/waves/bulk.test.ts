import { describe, expect, test } from 'vitest';
import { apiClient } from '../../lib/cli/client/api.ts';
import { POLICY } from '../../lib/core/api/policy.ts';
import { apiOf, kubeconfigOf, run, sluice } from '../cli/rig.ts';
import { blueGreen } from '../support/builders.ts';
import { World } from '../support/world.ts';
import { fleetOf } from './fleet.ts';

const AUTO = { manifests: blueGreen({ replicas: 1 }) };
const MANUAL = { manifests: blueGreen({ replicas: 1, autoPromotionEnabled: false }) };
const membersOf = (fleet) => Object.values(fleet).filter((one) => one instanceof World);
const serving = (fleet) => membersOf(fleet).map((member) => Object.keys(member.traffic()).join());

/** Each has served red and then yellow, so a rollback too many would find somewhere to go. */
async function onYellow(clusters) {
  const fleet = await fleetOf(clusters);
  await fleet.release('yellow');
  while (serving(fleet).some((colour) => colour !== 'yellow')) await fleet.advance(60);
  await fleet.advance(120);
  return fleet;
}

async function releaseIn(fleet, colour: string, ...names: string[]) {
  for (const name of names) await fleet[name].release(colour);
  await fleet.advance(180);
}

/** The fleet's time passes only while a command sleeps between looks. */
async function cliOf(fleet, way = 'API') {
  const members = membersOf(fleet);
  const worlds = Object.fromEntries(members.map((member) => [member.clusterName, member]));
  const env = way === 'API' ? { SLUICE_API: await apiOf(fleet) } : { KUBECONFIG: await kubeconfigOf(worlds) };
  const { clock: time } = members[0];
  let passing: Promise<void>;
  const pass = () => (passing ??= fleet.advance(5).finally(() => (passing = undefined)));
  const clock = { now: () => time.now(), sleep: (ms, signal) => (signal ? time.sleep(ms, signal) : pass()) };
  return async (line: string, options = {}) => {
    const result = await run(line, { env, clock, ...options });
    const data = line.includes('-o json') && result.out ? JSON.parse(result.out) : undefined;
    const results = data?.results.map(({ cluster, result }) => `${cluster} ${result}`);
    return { ...result, data, results };
  };
}

/** Opens clients of the API, with some of their methods replaced. */
async function through(fleet, change: (client, cluster: string) => object) {
  const url = await apiOf(fleet);
  return async ({ cluster }) => {
    const client = apiClient({ url, cluster, namespace: 'shop' });
    return { ...client, ...change(client, cluster) };
  };
}

const ROLLBACK = 'rollback web -n shop --all-clusters --yes -o json';
const reasonsIn = async (member) =>
  (await member.view()).record.entries.flatMap(({ reason }) => reason ?? []);

describe('a rollback across a fleet', () => {
  test.each(['API', 'kubeconfig'])('takes out the bad version alone, and only once (%s)', async (way) => {
    const fleet = await onYellow({
      staging: AUTO,
      held: { ...AUTO, after: 'staging/shop/web' },
      behind: AUTO,
    });
    await fleet.held.annotate({ 'sluice/after': 'staging/shop/web for 2h' });
    await releaseIn(fleet, 'blue', 'staging', 'held');
    expect(serving(fleet)).toEqual(['blue', 'yellow', 'yellow']);
    const cli = await cliOf(fleet, way);

    const first = await cli(`${ROLLBACK} --reason INC-42`);
    expect([first.code, first.results], first.err).toEqual([
      0,
      ['staging done', 'held done', 'behind skipped'],
    ]);
    expect(serving(fleet)).toEqual(['yellow', 'yellow', 'yellow']);
    expect(await Promise.all(membersOf(fleet).map(reasonsIn))).toEqual([['INC-42'], ['INC-42'], []]);

    const again = await cli(ROLLBACK);
    expect([again.code, again.results]).toEqual([
      0,
      ['staging already done', 'held already done', 'behind skipped'],
    ]);
    expect(again.err.match(/^already done +\w+/gm)).toHaveLength(2);
    await fleet.advance(120);
    expect(serving(fleet)).toEqual(['yellow', 'yellow', 'yellow']);
  });

  test('is finished by a second run after an outage, though Git has been reverted meanwhile', async () => {
    const fleet = await onYellow({ eu: AUTO, us: AUTO });
    await releaseIn(fleet, 'blue', 'eu', 'us');
    const cli = await cliOf(fleet);
    fleet.us.tolerate.errors = true;
    fleet.us.down = 'refuses';
    const open = await through(
      fleet,
      (_, cluster) => cluster === 'us' && { view: () => Promise.reject(new Error('down')) },
    );
    const first = await cli('rollback web -n shop --all-clusters --yes', { open });
    expect([first.code, serving(fleet)]).toEqual([1, ['yellow', 'blue']]);
    expect(first.out).toMatch(
      /^failed +us +down$[\s\S]*with --bad shop\/web:blue\nfailed: 1 done, 1 failed/m,
    );

    await fleet.us.edit(({ spec }) =>
      Object.assign(spec.strategy.blueGreen, { autoPromotionEnabled: false }),
    );
    await fleet.release('yellow');
    fleet.us.down = undefined;
    await fleet.advance(180);
    expect(serving(fleet)).toEqual(['yellow', 'blue']);
    const second = await cli(ROLLBACK);
    expect([second.code, second.results]).toEqual([0, ['eu already done', 'us done']]);
    await fleet.advance(180);
    expect([(await cli(ROLLBACK)).results, serving(fleet)]).toEqual([
      ['eu already done', 'us already done'],
      ['yellow', 'yellow'],
    ]);
  });

  test('goes past a change of settings that came after the bad version, which it has to be told', async () => {
    const fleet = await onYellow({ eu: AUTO, us: AUTO });
    await releaseIn(fleet, 'blue', 'eu', 'us');
    await fleet.eu.edit(({ spec }) => Object.assign(spec.template.spec.containers[0], { args: ['-v'] }));
    await fleet.advance(180);
    const cli = await cliOf(fleet);
    const unsure = await cli(ROLLBACK);
    expect([unsure.code, unsure.data.results[0].message]).toEqual([1, expect.stringContaining('with --bad')]);
    expect(serving(fleet)).toEqual(['blue', 'blue']);
    expect((await cli(`${ROLLBACK} --bad shop/web:bleu`)).code).toBe(1);
    expect((await cli(`${ROLLBACK} --bad eu.example.com/shop/web:blue`)).code).toBe(0);
    expect(serving(fleet)).toEqual(['yellow', 'yellow']);
  });

  test('takes no good version from a cluster that is behind one whose settings changed last', async () => {
    const fleet = await onYellow({ staging: AUTO, prod: AUTO });
    await releaseIn(fleet, 'blue', 'staging');
    await fleet.staging.edit(({ spec }) => Object.assign(spec.template.spec.containers[0], { args: ['-v'] }));
    await fleet.advance(180);
    const { code, data } = await (await cliOf(fleet))(ROLLBACK);
    expect([code, data.results[0].message]).toEqual([1, expect.stringContaining('with --bad')]);
    expect(serving(fleet)).toEqual(['blue', 'yellow']);
  });

  test('takes back a change of settings that every cluster had, once', async () => {
    const fleet = await onYellow({ eu: AUTO, us: AUTO });
    for (const member of membersOf(fleet))
      await member.edit(({ spec }) => Object.assign(spec.template.spec.containers[0], { args: ['-v'] }));
    await fleet.advance(180);
    const cli = await cliOf(fleet);
    expect((await cli(ROLLBACK)).results).toEqual(['eu done', 'us done']);
    expect((await cli(ROLLBACK)).results).toEqual(['eu already done', 'us already done']);
    expect(serving(fleet)).toEqual(['yellow', 'yellow']);
  });

  test('takes a declared version, and returns to none that it is told is bad', async () => {
    const fleet = await onYellow({ eu: AUTO, us: AUTO });
    for (const [version, ...names] of [
      ['7', 'eu', 'us'],
      ['8', 'eu'],
    ]) {
      for (const name of names)
        await fleet[name].edit(({ spec: { template } }) => {
          template.metadata.annotations = { 'sluice/version': version };
          template.spec.containers[0].image = `shop/web:${name}${version}`;
        });
      await fleet.advance(180);
    }
    const cli = await cliOf(fleet);
    expect((await cli(ROLLBACK.replace('--yes', ''))).results).toEqual(['eu planned', 'us skipped']);
    expect([(await cli(`${ROLLBACK} --bad 8 --bad 7`)).code, serving(fleet)]).toEqual([
      0,
      ['yellow', 'yellow'],
    ]);
  });

  test('does not guess while the wave that has the version first is silent', async () => {
    const fleet = await onYellow({ staging: AUTO, eu: { ...AUTO, after: 'staging/shop/web' } });
    await releaseIn(fleet, 'blue', 'staging');
    const open = await through(
      fleet,
      (_, cluster) => cluster === 'staging' && { view: () => Promise.reject(new Error('down')) },
    );
    const { code, data } = await (await cliOf(fleet))(ROLLBACK, { open });
    expect([code, data.results[0].message]).toEqual([1, expect.stringContaining('may have a newer version')]);
    expect(serving(fleet)).toEqual(['blue', 'yellow']);
  });

  test('exits 6 if the traffic has yet to move, and a second run waits for it', async () => {
    const fleet = await onYellow({ eu: AUTO, us: AUTO });
    await releaseIn(fleet, 'blue', 'eu', 'us');
    const cli = await cliOf(fleet);
    for (const _ of ['first', 'second'])
      expect(await cli(`${ROLLBACK} --timeout 0s`)).toMatchObject({
        code: 6,
        results: ['eu timed out', 'us timed out'],
      });
    expect([(await cli(ROLLBACK)).code, serving(fleet)]).toEqual([0, ['yellow', 'yellow']]);
  });
});

describe('a bulk command', () => {
  async function previewing() {
    const fleet = await fleetOf({ eu: MANUAL, us: MANUAL });
    await releaseIn(fleet, 'yellow', 'eu', 'us');
    const aborted = () => membersOf(fleet).map(({ status }) => status.abort ?? false);
    return { fleet, cli: await cliOf(fleet), aborted };
  }
  const ABORT = 'abort web -n shop --cluster eu --cluster us';

  test('shows what it will touch, and changes nothing without a yes', async () => {
    const { cli, aborted } = await previewing();
    const script = await cli(ABORT, { stdin: 'y\n' });
    expect([script.code, script.out]).toEqual([
      1,
      expect.stringContaining('no terminal to ask in; add --yes'),
    ]);
    expect(script.out).toMatch(
      /^planned +us +shop\/web: abort revision 2 \(shop\/web:yellow\), and keep revision 1/m,
    );
    for (const stdin of ['', '\n', 'no\n', 'yesterday\n'])
      expect(await cli(ABORT, { attended: true, stdin })).toMatchObject({
        code: 1,
        err: expect.stringContaining('[y/N]'),
      });
    expect(aborted()).toEqual([false, false]);
    expect([(await cli(ABORT, { attended: true, stdin: 'y\n' })).code, aborted()]).toEqual([0, [true, true]]);
    expect((await cli(`${ABORT} -o json`)).results).toEqual(['eu already done', 'us already done']);
  });

  test('leaves an attempt that began after it was shown, and counts one that stopped meanwhile as done', async () => {
    const { fleet, cli, aborted } = await previewing();
    const open = await through(fleet, (client, cluster) => ({
      async send(...args) {
        await (cluster === 'eu' ? fleet.eu.abort().then(() => fleet.eu.command('retry')) : fleet.us.abort());
        return client.send(...args);
      },
    }));
    const { code, results, data } = await cli(ROLLBACK, { open });
    expect([code, results, aborted()]).toEqual([1, ['eu failed', 'us already done'], [false, true]]);
    expect(data.results[0].message).toContain('has moved on since it was shown');
  });

  test('acts on one cluster while another hangs', async () => {
    const { fleet, cli, aborted } = await previewing();
    let release: () => void;
    const sent = new Promise<void>((resolve) => (release = resolve));
    const open = await through(fleet, (client, cluster) =>
      cluster === 'eu'
        ? { view: (name) => sent.then(() => client.view(name)) }
        : { send: (...args) => client.send(...args).finally(release) },
    );
    const { code } = await cli(`${ABORT} --yes --bad shop/web:yellow --cluster-timeout 1m`, { open });
    expect([code, aborted()]).toEqual([0, [true, true]]);

    const never = await through(
      fleet,
      (_, cluster) => cluster === 'eu' && { view: () => new Promise(() => {}) },
    );
    const slow = await cli(`${ABORT} -o json --cluster-timeout 1s`, { open: never });
    expect([slow.code, slow.data.results.at(-1)]).toEqual([
      1,
      { cluster: 'eu', result: 'failed', message: 'no answer in 1s' },
    ]);
  });

  test('abort leaves a cluster that has finished with the version, or is on an earlier one', async () => {
    const fleet = await fleetOf({ done: AUTO, eu: MANUAL, behind: MANUAL });
    await releaseIn(fleet, 'yellow', 'done', 'eu', 'behind');
    await releaseIn(fleet, 'blue', 'done', 'eu');
    const { results, data } = await (await cliOf(fleet))('abort web -n shop --all-clusters -y -o json');
    expect(results).toEqual(['done skipped', 'eu done', 'behind skipped']);
    expect(data.results[0].message).toContain('use rollback');
  });

  test.each(['API', 'kubeconfig'])('pauses and resumes by label, in every namespace (%s)', async (way) => {
    const fleet = await fleetOf({ eu: AUTO, us: AUTO, ap: AUTO });
    for (const name of ['eu', 'us'])
      await fleet[name].edit(({ metadata }) => Object.assign(metadata, { labels: { tier: 'web' } }));
    const cli = await cliOf(fleet, way);
    const paused = () => membersOf(fleet).map(({ rollout }) => rollout.spec.paused ?? false);
    const flags = '-l tier=web,stage!=test -A --all-clusters -y -o json';
    await fleet.us.command('pause');
    expect((await cli(`pause ${flags} --reason sale`)).results).toEqual([
      'eu done',
      'us already done',
      'ap skipped',
    ]);
    expect([paused(), await reasonsIn(fleet.eu)]).toEqual([[true, true, false], ['sale']]);
    // An aborted release waits for nothing, but is paused all the same.
    await releaseIn(fleet, 'yellow', 'us');
    await fleet.us.abort();
    expect((await cli(`resume ${flags}`)).err).toMatch(/resume revision 1 .*, which \S+ paused: sale/);
    expect(paused()).toEqual([false, false, false]);
    expect(await cli(`resume ${flags} -l team=none`)).toMatchObject({
      code: 1,
      data: { message: 'no Rollout matches' },
    });
  });

  test('by label alone stays in the one cluster', async () => {
    const world = await World.given(AUTO.manifests);
    expect((await sluice(world, 'pause -l !legacy --yes')).last).toBe('done: 1 done');
    expect(world.rollout.spec.paused).toBe(true);
  });

  test.each([
    ['rollback --all-clusters', "missing required argument 'name'"],
    ['abort -A', "missing required argument 'name'"],
    ['abort --selector=', 'Write a selector'],
    ['abort -l a=b=c', 'Write a selector'],
    ['abort web --bad=', 'Give an image'],
    ['pause web -A -n shop', 'cannot be used with'],
    ['rollback web --all-clusters --to-revision 2', '--to-revision is for one Rollout'],
    ['resume -l a=b --pin x', '--pin is for one Rollout'],
  ])('`sluice %s` is a usage error', async (line, message) => {
    expect(await run(line)).toMatchObject({ code: 2, out: '', err: expect.stringContaining(message) });
  });
});

test('a freeze and a thaw reach every context, and a second thaw ends no other freeze', async () => {
  const fleet = await fleetOf({ eu: AUTO, us: AUTO });
  const cli = await cliOf(fleet, 'kubeconfig');
  const policies = () =>
    membersOf(fleet).map(({ embedded }) =>
      embedded
        .list(POLICY)
        .map(({ spec }) => spec.freeze.reason)
        .sort(),
    );
  expect([(await cli('freeze --all-clusters')).code, policies()]).toEqual([1, [[], []]]);
  expect((await (await cliOf(fleet))('freeze --all-clusters --yes')).err).toContain(
    'the API may not write policies',
  );

  await cli('freeze --context eu --reason INC-42');
  await cli('freeze --context eu -n other --reason theirs');
  const frozen = await cli('freeze --all-clusters --reason INC-42 -y -o json');
  expect([frozen.code, frozen.results]).toEqual([0, ['eu already done', 'us done']]);
  await releaseIn(fleet, 'yellow', 'eu', 'us');
  expect(serving(fleet)).toEqual(['red', 'red']);

  expect((await cli('thaw --all-clusters -y -o json')).results).toEqual(['eu done', 'us done']);
  for (const policy of ['', 'freeze']) {
    const again = await cli(`thaw ${policy} --all-clusters -y -o json`);
    expect([again.code, again.results, policies()]).toEqual([
      0,
      ['eu already done', 'us already done'],
      [['theirs'], []],
    ]);
  }
  await fleet.advance(180);
  expect(serving(fleet)).toEqual(['yellow', 'yellow']);
});
