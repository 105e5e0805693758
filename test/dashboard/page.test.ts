import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { apiClient } from '../../lib/cli/client/api.ts';
import { dashboardOn } from '../../lib/dashboard/dashboard.ts';
import { serve } from '../../lib/local/server.ts';
import { ANN, asking, BOB, clientAs, FREEZE, held, untilPreviewed } from '../gates/approvals/rig.ts';
import { Guarded, policy } from '../gates/rig.ts';
import { blueGreen, example, istioHosts, steps } from '../support/builders.ts';
import { World } from '../support/world.ts';
import { findChromium, launch, leastContrast } from './browser.ts';
import { fleet } from './fleet.ts';
import { waves } from './waves.ts';

const PATIENCE_MS = 60_000;
const chromium = findChromium();
let browser: Browser;

async function served(runner, source, namespace?) {
  const server = await serve(runner, { port: 0, extra: source && dashboardOn(source, namespace) });
  onTestFinished(() => server.close());
  return server;
}

/** Fails the test if the page throws, breaks its policy, or asks for anything but its own server. */
async function open({ url }, hash = '', options = {}) {
  const page = await browser.newPage({ reducedMotion: 'reduce', ...options });
  const faults = [];
  page.setDefaultTimeout(PATIENCE_MS);
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (line) => line.text().startsWith('Failed to load resource') || faults.push(line.text()));
  page.on('request', (request) => request.url().startsWith(`${url}/`) || faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${url}/#${hash}`);
  return page;
}

/** A paused release of yellow, on a dashboard that goes through the API. */
async function paused(manifests) {
  const world = await World.given(manifests);
  await world.release('yellow');
  await world.untilPhase('Paused');
  const { url } = await served(world.runner, undefined);
  const client = apiClient({ url, cluster: 'default', namespace: 'shop' });
  return { world, page: await open(await served(world.runner, client), `/shop/${world.name}`) };
}

const button = (within, name) => within.getByRole('button', { name, exact: true });
const part = (page, name) => page.getByLabel(name, { exact: true });
const eventually = (read) => expect.poll(read, { timeout: PATIENCE_MS });
const textOf = (locator) =>
  eventually(async () => (await locator.allInnerTexts()).join(' ').replace(/\s+/g, ' '));

describe.skipIf(!chromium)('the dashboard in Chromium', () => {
  let stopped: Awaited<ReturnType<typeof fleet>>;
  beforeAll(async () => {
    [browser, stopped] = await Promise.all([launch(chromium), fleet()]);
  });
  afterAll(() => Promise.all([browser?.close(), stopped?.runner.stop()]));

  test('a promote from the page switches traffic, drains and leaves a standby, to which it rolls back', async () => {
    const { world, page } = await paused(example('standby'));
    await textOf(part(page, 'Traffic')).toContain('100% revision 1');
    await button(page, 'Promote').click();
    const dialog = page.getByRole('dialog');
    await textOf(dialog).toMatch(/Promote revision 2\?.*shop\/checkout:yellow/);
    expect((await world.view()).lastCommand).toBeUndefined();

    await button(dialog, 'Promote').click();
    await dialog.waitFor({ state: 'detached' });
    await world.advance(15);
    await textOf(part(page, 'Traffic')).toContain('100% revision 2');
    await textOf(part(page, 'Revision 1')).toMatch(/shrinks in 1\ds.*3 of 3 pods/);

    await world.advance(60);
    await textOf(part(page, 'Revision 1')).toBe('Revision 1 standby shop/checkout:red 2 of 2 pods available');
    await textOf(part(page, 'Traffic')).toContain('service/checkout-preview revision 1');
    expect([world.behind('checkout-active'), world.behind('checkout-preview')]).toEqual([
      'yellow/3',
      'red/2',
    ]);
    await textOf(page.getByRole('main').getByRole('button')).toBe('Roll back');

    const reason = '<b id=made>errors</b>';
    await button(page, 'Roll back').click();
    await textOf(dialog).toMatch(/Roll back to revision 1\?.*returns to revision 1 \(shop\/checkout:red\)/);
    await dialog.getByLabel('Reason').fill(reason);
    await button(dialog, 'Roll back').click();
    await dialog.waitFor({ state: 'detached' });
    await world.advance(15);
    await textOf(part(page, 'Traffic')).toContain('100% revision 1');
    await textOf(part(page, 'History')).toMatch(/Revision 2 .*rolled back.*Revision 1 stable promoted/);
    await textOf(part(page, 'Explanation')).toContain(reason);
  });

  test('an approver is offered Approve and Override, the second only with a reason, and the sender neither', async () => {
    const world = await held({ ...asking(1, ANN, BOB), ...FREEZE }, BOB);
    const pageOf = async (name) => open(await served(world.runner, await clientAs(world, name)), '/shop/web');
    const buttonsOn = (page) => textOf(page.getByRole('main').getByRole('button'));
    await buttonsOn(await pageOf(BOB)).toBe('Abort Promote in full');

    const page = await pageOf(ANN);
    const dialog = page.getByRole('dialog');
    await button(page, 'Approve').click();
    await textOf(dialog).toMatch(/Approve revision 2\?.*ReleaseManager\/ann.*shop\/web:yellow/);
    await button(dialog, 'Approve').click();
    await buttonsOn(page).toBe('Abort Promote in full Override');

    await button(page, 'Override').click();
    expect(await button(dialog, 'Override').isDisabled()).toBe(true);
    await dialog.getByLabel('Reason').fill('fixes INC-42');
    await button(dialog, 'Override').click();
    await dialog.waitFor({ state: 'detached' });
    await untilPreviewed(world);
    await buttonsOn(page).toBe('Abort Promote in full Promote');
    expect(world.signings).toContain(`override of revision 2, sent by ${ANN}: fixes INC-42`);
  });

  test('a pause set by hand is resumed, which passes no gate, and the advice leads to this cluster', async () => {
    const { world, page } = await paused(example('standby'));
    await world.command('pause');
    await textOf(page.getByRole('main').getByRole('button')).toBe('Abort Promote in full Resume');
    await textOf(part(page, 'Explanation')).toMatch(
      /sluice resume checkout -n shop --api \S+ --cluster default/,
    );
    await button(page, 'Resume').click();
    await button(page.getByRole('dialog'), 'Resume').click();
    await textOf(page.getByRole('main').getByRole('button')).toBe('Abort Promote in full Promote');
    expect(world.traffic()).toEqual({ red: 100 });
  });

  test.each([
    [
      'another revision',
      example('standby'),
      (world) => world.release('blue'),
      'is at revision 3, not 2',
      'checkout:blue',
    ],
    [
      'another step',
      istioHosts({ steps: steps(25, 'pause', 50, 'pause') }),
      (world) => world.promote(),
      'has moved on',
      '3 of 4 done',
    ],
  ])(
    'a promote that is confirmed once the release is at %s is refused',
    async (_, manifests, move, why, shown) => {
      const { world, page } = await paused(manifests);
      await button(page, 'Promote').click();
      await move(world);
      await world.advance(60);
      // The page behind the dialog has caught up. What is confirmed must not.
      await textOf(page.locator('main')).toContain(shown);
      const before = world.rollout.metadata.resourceVersion;

      const dialog = page.getByRole('dialog');
      await button(dialog, 'Promote').click();
      await textOf(dialog.getByRole('alert')).toMatch(new RegExp(`^Refused; nothing was changed.*${why}`));
      await world.advance(60);
      expect([world.status.phase, world.rollout.metadata.resourceVersion]).toEqual(['Paused', before]);
    },
  );

  test('a gate is shown from its answer, as text, and so is the cause of a rollback while baking', async () => {
    const world = await Guarded.serving(blueGreen());
    await world.annotate({ 'sluice/alarms': 'orders-5xx', 'sluice/bake': '10m' });
    const { url } = await served(world.runner, undefined);
    const client = apiClient({ url, cluster: 'default', namespace: 'shop' });
    await world.apply(policy({ freeze: { reason: '<b>INC-42</b>' } }));
    await world.release('yellow');
    await world.advance(60);
    const page = await open(await served(world.runner, client), '/shop/web');
    const explanation = () => textOf(part(page, 'Explanation'));
    await explanation().toMatch(
      /Waiting for a freeze to end: .*<b>INC-42<\/b>.*Waiting for an alarm: alarm orders-5xx does not exist/,
    );

    world.alarms['orders-5xx'] = 'OK';
    await world.apply(policy({}));
    await world.untilPhase('Healthy');
    await explanation().toMatch(/Waiting for a bake to end: revision 2 is baking until \S+ ends in \d+m/);

    world.alarms['orders-5xx'] = 'ALARM';
    await world.advance(60);
    await explanation().toContain(
      'rolled back from revision 2 to 1, for it failed while baking: alarm orders-5xx fired',
    );
  });

  test('the keyboard alone cancels, aborts and retries', async () => {
    const { world, page } = await paused(example('standby'));
    async function answer(name, ...keys) {
      await button(page, name).press('Enter');
      await page.getByRole('dialog').waitFor();
      for (const key of keys) await page.keyboard.press(key);
      await page.locator('dialog').waitFor({ state: 'detached' });
      return (await world.view()).lastCommand?.verb;
    }
    expect(await answer('Abort', 'Escape')).toBeUndefined();
    // A second Enter lands on Cancel.
    expect(await answer('Abort', 'Enter')).toBeUndefined();
    expect(await answer('Abort', 'Tab', 'Enter')).toBe('abort');
    expect(await answer('Retry', 'Tab', 'Enter')).toBe('retry');
  });

  test('the list puts trouble first, and is searched and filtered', async () => {
    const page = await open(await served(stopped.runner, stopped.client));
    const names = textOf(page.locator('.row strong'));
    await names.toBe('reviews storefront invoices ledger checkout');
    await page.keyboard.press('/');
    await page.keyboard.type('BILLING 2.4');
    await names.toBe('invoices');
    await page.getByRole('button', { name: /^Healthy/ }).click();
    await textOf(page.getByRole('status')).toContain('No Rollout matches');
    await button(page, 'Show all').click();
    await page.getByRole('link', { name: /invoices/ }).press('Enter');
    await textOf(part(page, 'Explanation')).toMatch(/Waiting for pods.*ImagePullBackOff/);
  });

  test('an aborted release opens on the metric that failed, with its values, its condition and its limit', async () => {
    const page = await open(await served(stopped.runner, stopped.client), '/shop/reviews');
    const cause = part(page, 'Why it stopped');
    const chart = part(cause, 'Chart of success-rate');
    await chart.waitFor();
    const points = await chart
      .locator('.point')
      .evaluateAll((all) =>
        all.map((one) => [one.lastChild.tagName, Math.round(one.y.baseVal.valueInSpecifiedUnits)]),
      );
    // 0.991, 0.987, 0.962, 0.921 and 0.874, in percent down from 1 to 0.85.
    expect(points).toEqual([
      ['circle', 6],
      ['circle', 9],
      ['circle', 25],
      ['path', 53],
      ['path', 84],
    ]);
    const limit = await chart.locator('.threshold line').getAttribute('y1');
    expect(Math.round(Number.parseFloat(limit))).toBe(33);
    await textOf(cause).toMatch(
      /success-rate Failed 0.874 passes if result\[0\] >= 0.95 Did not pass: 0.921; 0.874/,
    );
    const { y, height } = await cause.boundingBox();
    expect(y + height).toBeLessThan(page.viewportSize().height);
    await textOf(part(page, 'Steps')).toContain('setWeight: 40 pause stopped here');
  });

  test("the cluster's text stays text, and a long one fits a phone", async () => {
    const markup = `"><img id=made src=x>${'long'.repeat(40)}`;
    const FREE_TEXT = ['message', 'text', 'value', 'problem', 'id', 'remedy', 'successCondition'];
    const marked = (data) =>
      JSON.parse(JSON.stringify(data), (key, value) => {
        if (key === 'images') return [markup];
        if (key === 'entries') return value.map((entry) => ({ ...entry, sender: markup, reason: markup }));
        return FREE_TEXT.includes(key) ? markup : value;
      });
    const { client, runner } = stopped;
    const source = {
      target: markup,
      list: () => client.list().then(marked),
      view: (name) => client.view(name).then(marked),
    };
    const server = await served(runner, source);
    const page = await open(server, '', { viewport: { width: 360, height: 700 } });
    for (const [hash, drawn] of [
      ['', '.rows'],
      ['/shop/reviews', '.chart'],
      ['/billing/invoices', '.failing'],
    ]) {
      await page.goto(`${server.url}/#${hash}`);
      await page.locator(drawn).first().waitFor();
      expect(await page.locator('main').innerText()).toContain(markup);
      expect(await page.locator('#made').count()).toBe(0);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    }
    expect(await page.locator('.target').textContent()).toBe(markup);
    expect(await part(page, 'Record').locator('q').first().textContent()).toBe(markup);
  });

  test('it says when there is nothing, when it cannot read, and when what it shows is old', async () => {
    const { client, runner } = stopped;
    const empty = await open(await served(runner, client, 'elsewhere'));
    await textOf(empty.getByRole('status')).toContain('No Rollouts yet');
    await empty.goto(`${empty.url()}/elsewhere/web`);
    await textOf(empty.getByRole('alert')).toContain('has no Rollout elsewhere/web');

    let expired = false;
    const view = (name) => (expired ? Promise.reject(new Error('the login expired')) : client.view(name));
    const page = await open(await served(runner, { ...client, view }), '/shop/storefront');
    await part(page, 'Traffic').waitFor();
    expired = true;
    await textOf(page.getByRole('alert')).toMatch(/^Out of date.*the login expired/);
    await textOf(part(page, 'Traffic')).toContain('40% revision 2');
    expired = false;
    await textOf(page.getByRole('alert')).toBe('');
  });

  test('a hang is told within seconds, and a command that hangs can be left', async () => {
    const { client, runner } = stopped;
    let reject: (error: Error) => void;
    const hang = new Promise((_, fail) => {
      reject = fail;
    });
    let hanging = false;
    const source = { ...client, view: (name) => (hanging ? hang : client.view(name)), send: () => hang };
    const page = await open(await served(runner, source), '/shop/storefront');
    await button(page, 'Abort').waitFor();
    hanging = true;
    // Only a request that has not timed out is spoken of so.
    await textOf(page.getByRole('alert')).toMatch(/^Out of date.*no answer yet/);
    await button(page, 'Abort').click();
    await button(page.getByRole('dialog'), 'Abort').click();
    await textOf(page.getByRole('dialog')).toContain('not yet answered');
    await page.keyboard.press('Escape');
    await page.locator('dialog').waitFor({ state: 'detached' });
    reject(new Error('the gateway timed out'));
    await textOf(page.getByRole('alert')).toContain('It may not have gone through. the gateway timed out');
  });

  test('steps that were skipped, or that an invalid spec hides, say so', async () => {
    const { world, page } = await paused(istioHosts({ steps: steps(25, 'pause', 50, 'pause') }));
    const naming = (canaryService) =>
      world.edit(({ spec }) => Object.assign(spec.strategy.canary, { canaryService }));
    await naming('none');
    await textOf(part(page, 'Steps')).toContain('until the spec is valid');
    await textOf(page.getByRole('main').getByRole('button')).toBe('Abort');
    await naming('web-canary');
    await world.advance(60);
    await world.promote({ full: true });
    await textOf(part(page, 'Steps')).toMatch(
      /2 of 4 done, 2 skipped.*pause setWeight: 50 skipped pause skipped/,
    );
  });

  test('among 300 Rollouts, a search agrees with the list, and outlasts going back and a reload with the place', async () => {
    const { client, runner } = stopped;
    const few = await client.list();
    const many = Array.from({ length: 300 }, (_, n) => ({ ...few[n % 5], name: `${few[n % 5].name}-${n}` }));
    const source = {
      ...client,
      list: async () => many,
      view: async ({ name }) => many.find((one) => one.name === name),
    };
    const page = await open(await served(runner, source));
    const [rows, search] = [page.locator('.row'), part(page, 'Search Rollouts')];
    await search.fill('degraded');
    await textOf(page.locator('.groups')).toBe('All 60 Degraded 60 Paused 0 Progressing 0 Healthy 0');
    // It serves in four of the five, and the spec asks for it in only one.
    await search.fill(':2.3.1');
    await eventually(() => rows.count()).toBe(240);
    expect((await rows.allInnerTexts()).filter((text) => !text.includes(':2.3.1'))).toEqual([]);

    const row = rows.nth(120);
    await row.scrollIntoViewIfNeeded();
    const { y } = await row.boundingBox();
    // A browser tells of a scroll in its next frame, which may come after the click.
    await page.evaluate(() => addEventListener('click', () => dispatchEvent(new Event('scroll'))));
    for (const back of [() => page.goBack(), () => page.getByRole('link', { name: 'Rollouts' }).click()]) {
      await row.press('Enter');
      await part(page, 'Traffic').waitFor();
      await back();
      await eventually(() => row.evaluate((link) => link === document.activeElement)).toBe(true);
      expect([(await row.boundingBox()).y, await search.inputValue()]).toEqual([y, ':2.3.1']);
    }
    await page.reload();
    expect([(await row.boundingBox()).y, await search.inputValue()]).toEqual([y, ':2.3.1']);
  });

  test('a fleet is drawn as waves, at either width and in either theme, and a silent cluster keeps its place', async () => {
    const { runner, sources, trouble } = await waves();
    const page = await open(await served(runner, sources));
    const web = part(page, 'shop/web');
    const order = () => textOf(web.locator('h3, h4')).toBe('Wave 1 staging Wave 2 eu us Wave 3 ap');
    await order();
    await textOf(part(web, 'staging')).toMatch(/Baking shop\/web:yellow 100%.*Done in [23]\dm/);
    await textOf(part(web, 'eu')).toMatch(
      /shop\/web:yellow 0%.*Waiting: .*staging\/shop\/web.*Can go in [23]\dm/,
    );
    await textOf(part(web, 'ap')).toMatch(
      /Held at us\/shop\/web: a promote Can go in 1h\d+m at best needs a person/,
    );

    Object.assign(trouble, { eu: 'down', us: 'hangs' });
    await textOf(part(web, 'eu')).toMatch(/^eu Down .*ECONNREFUSED/);
    await order();
    for (const [width, axis] of [
      [1280, 'x'],
      [360, 'y'],
    ]) {
      await page.setViewportSize({ width, height: 800 });
      const boxes = await Promise.all(['staging', 'eu', 'ap'].map((name) => part(web, name).boundingBox()));
      expect(boxes[0][axis] < boxes[1][axis] && boxes[1][axis] < boxes[2][axis]).toBe(true);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
      for (const colorScheme of ['light', 'dark']) {
        await page.emulateMedia({ colorScheme });
        expect(await page.evaluate(leastContrast)).toBeGreaterThanOrEqual(4.5);
      }
    }
    await textOf(part(web, 'us')).toBe('us Slow no answer in 8s');
    await textOf(part(web, 'staging')).toContain('Baking');
  });

  test('by keyboard, on a phone, one cluster skips its waves and another is rolled back, and the record has both', async () => {
    const { runner, sources, staging, eu, us, advance } = await waves();
    const page = await open(await served(runner, sources), '', { viewport: { width: 360, height: 700 } });
    const reason = `<img id=made src=x>${'long'.repeat(40)}`;
    const focused = () =>
      page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
    async function tabTo(name) {
      for (let presses = 0; (await focused()) !== name; presses++) {
        expect(presses).toBeLessThan(25);
        await page.keyboard.press('Tab');
      }
      await page.keyboard.press('Enter');
    }
    async function steer(cluster, label) {
      await tabTo(`Commands and record of web in ${cluster}`);
      await button(page, label).waitFor();
      await tabTo(label);
      await textOf(page.locator('.confirmation')).toContain(`Cluster ${cluster}`);
      await page.keyboard.press('Shift+Tab');
      await page.keyboard.insertText(reason);
      await tabTo(label);
      await page.locator('.confirmation').waitFor({ state: 'detached' });
      await textOf(part(page, 'Record').locator('q')).toBe(reason);
      expect(await page.locator('.sheet').evaluate((sheet) => sheet.scrollWidth - sheet.clientWidth)).toBe(0);
      expect(await page.evaluate(leastContrast)).toBeGreaterThanOrEqual(4.5);
      await page.keyboard.press('Escape');
      await eventually(focused).toBe(`Commands and record of web in ${cluster}`);
    }
    await part(page, 'ap').getByRole('link').waitFor();
    await steer('staging', 'Roll back');
    await page.emulateMedia({ colorScheme: 'dark' });
    await steer('us', 'Skip waves');
    await advance(125);
    expect([staging, eu, us].map((one) => one.traffic())).toEqual([
      { red: 100 },
      { red: 100 },
      { red: 75, yellow: 25 },
    ]);
    await textOf(part(page, 'staging')).toContain(`Rolled back by ann: ${reason}`);
    await textOf(part(page, 'eu')).toContain('Can go stopped');
    expect(
      await page.evaluate(() => [document.documentElement.scrollWidth, document.querySelector('#made')]),
    ).toEqual([360, null]);
    await tabTo('ap');
    await textOf(page.locator('.title')).toMatch(/^web Paused ap · shop/);
  });

  test('the theme follows the system until it is switched, and is then remembered', async () => {
    const page = await open(await served(stopped.runner, stopped.client), '', { colorScheme: 'dark' });
    const isDark = eventually(() =>
      page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]) < 128),
    );
    await isDark.toBe(true);
    await button(page, 'Switch between light and dark').click();
    await isDark.toBe(false);
    await page.reload();
    await isDark.toBe(false);
  });
});
