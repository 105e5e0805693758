import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe, expect, test } from 'vitest';
import { waitFor } from '../../support/processes.ts';
import { CLI, cli } from '../../support/real-sluice.ts';

const numberOf = (text: string) => Number(text.replaceAll(',', ''));

function totalsOf(stdout: string) {
  const [, served, failed] = /9 scenarios: ([\d,]+) requests served, ([\d,]+) failed/.exec(stdout);
  return { served: numberOf(served), failed: numberOf(failed) };
}

describe.concurrent('the built demo', () => {
  test('plays every scenario in 80 columns, fails no request, and exits 0 outside a terminal', async ({
    expect,
  }) => {
    const { stdout, stderr } = await cli(['demo'], { NO_COLOR: '1' });
    expect(stderr).toBe('');
    expect(stdout.split('\n').filter((line) => line.length > 80)).toEqual([]);
    expect(totalsOf(stdout).failed).toBe(0);
    expect(stdout).toMatch(
      /goes bad while baking[\s\S]*Rolled back +100% ●●●● +– +[\d,]+ +0\n ✓ It rolled itself back/,
    );
    const reached = (colour: string) =>
      new RegExp(`^([\\d, ]+)went to ${colour}$`, 'm').exec(stdout)[1].trim().split(/ +/).map(numberOf);
    expect(reached('yellow').map(Math.sign)).toEqual([1, 1, 1, 1]);
    expect(reached('blue').map(Math.sign)).toEqual([1, 0, 0, 0]);
    await expect(stdout).toMatchFileSnapshot('demo.txt');
  });

  test('counts the requests that fail behind a proxy later than every delay, and exits 1', async () => {
    const { code, stdout } = await cli(['demo', '--proxy-lag', '45'], { NO_COLOR: '1' }).catch(
      (error) => error,
    );
    expect(code).toBe(1);
    expect(totalsOf(stdout).failed).toBeGreaterThan(0);
    expect(stdout).toContain('sluice/settle-seconds');
  });

  test('stays up at real speed, with the first scenario ready to promote', async ({ onTestFinished }) => {
    const demo = spawn(process.execPath, [CLI, 'demo', '--serve'], {
      env: { ...process.env, NO_COLOR: '1' },
    });
    const exited = once(demo, 'exit');
    onTestFinished(() => void demo.kill('SIGKILL'));
    let output = '';
    for (const stream of [demo.stdout, demo.stderr]) stream.on('data', (chunk) => (output += chunk));
    const url = await waitFor('the address', () => {
      if (demo.exitCode !== null) throw new Error(output);
      return /SLUICE_API=(http:\/\/127\.0\.0\.1:\d+)\n/.exec(output)?.[1];
    });
    const get = (path: string) => fetch(url + path, { headers: { connection: 'close' } });
    const view = async () => (await get('/clusters/default/namespaces/shop/rollouts/checkout')).json();
    const pods = ({ revisions }) => revisions.map((one) => [one.images[0], one.available, one.traffic]);

    const paused = await view();
    expect([paused.phase, pods(paused)]).toEqual([
      'Paused',
      [
        ['shop/checkout:yellow', 2, 0],
        ['shop/checkout:red', 3, 100],
      ],
    ]);
    const fleet = await cli(['get', 'web', '-n', 'shop', '--all-clusters', '-o', 'json'], {
      SLUICE_API: url,
    });
    expect(
      JSON.parse(fleet.stdout).rows.map(({ wave, cluster, version }) => [wave, cluster, version]),
    ).toEqual([
      [1, 'staging', 'shop/web:green'],
      [2, 'eu', 'shop/web:green'],
      [3, 'us', 'shop/web:green'],
      [3, 'ap', 'shop/web:green'],
    ]);
    const inEu = await (await get('/dashboard/rollouts/shop/web?cluster=eu')).json();
    expect(inEu).toMatchObject({ images: ['shop/web:green'], address: { api: url, cluster: 'eu' } });
    const page = await get('/');
    expect([page.status, page.headers.get('content-type')]).toEqual([
      200,
      expect.stringContaining('text/html'),
    ]);

    await cli(['promote', 'checkout', '-n', 'shop'], { SLUICE_API: url });
    await waitFor('the switch to be shown', () =>
      /Your turn[\s\S]*Healthy +0% ●●● +100% ●●● +[\d,]+ +0\n/.test(output),
    );
    const switched = await view();
    expect(pods(switched)[0]).toEqual(['shop/checkout:yellow', 3, 100]);
    // A loaded machine may hold its clock back, but nothing may make it run ahead.
    expect(Date.parse(switched.observedAt)).toBeLessThanOrEqual(Date.now() + 1000);

    demo.kill('SIGINT');
    expect(await exited).toEqual([0, null]);
    expect(output).not.toMatch(/warning|error:/);
  });

  test('says that its port is in use before it plays', async ({ onTestFinished }) => {
    const taken = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => void taken.close());
    await once(taken, 'listening');
    await expect(cli(['demo', '--serve', '--port', `${taken.address().port}`])).rejects.toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('it is in use; choose another with --port'),
    });
  });
});
