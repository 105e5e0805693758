import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { run, yamlOf } from '../cli/rig.ts';
import { rollout } from '../support/builders.ts';
import { fleetOf } from './fleet.ts';

function named(name: string, after?: string, namespace = 'shop') {
  const object = JSON.parse(JSON.stringify(rollout('canary')).replaceAll('"web"', `"${name}"`));
  return {
    ...object,
    metadata: { name, namespace: namespace || undefined, annotations: after && { 'sluice/after': after } },
  };
}

const FLEET = { SLUICE_CLUSTERS: 'staging, prod=arn:aws:eks:eu-west-1:123456789012:cluster/main' };
const LOOP = [named('a', 'prod/shop/b'), named('b', 'prod/shop/a for 1h')];

test.each([
  ['its own name in an earlier cluster', [named('web', 'staging/shop/web')], '', FLEET, ''],
  ['that with no cluster known', [named('web', 'staging/shop/web')], '', {}, ''],
  [
    'two that follow both in an earlier cluster',
    ['a', 'b'].map((name) => named(name, 'staging/shop/a, staging/shop/b')),
    '',
    {},
    '',
  ],
  ['a chain in its own cluster', [named('a', 'prod/shop/b'), named('b')], '--cluster prod', {}, ''],
  ['a loop in another cluster than its own', LOOP, '--cluster eu', {}, ''],
  ['its own name in default, from elsewhere', [named('web', 'default/shop/web')], '--cluster eu', {}, ''],
  ['its own name, in a namespace that may be another', [named('web', 'default/shop/web', '')], '', {}, ''],
  ['itself', [named('web', 'prod/shop/web')], '--cluster prod', {}, 'names this Rollout itself'],
  ['itself, by SLUICE_CLUSTER', [named('web', 'prod/shop/web')], '', { SLUICE_CLUSTER: 'prod' }, 'itself'],
  ['itself in the only cluster', [named('web', 'prod/shop/web')], '', { SLUICE_CLUSTERS: 'prod' }, 'itself'],
  ['itself in default', [named('web', 'default/shop/web')], '', {}, 'itself'],
  ['a loop', LOOP, '', {}, 'cycle: prod/shop/b waits for prod/shop/a waits for prod/shop/b'],
  [
    'a loop with no namespace',
    [named('a', 'prod/shop/b', ''), named('b', 'prod/shop/a', '')],
    '',
    {},
    'cycle',
  ],
  ['an unknown cluster', [named('web', 'stagign/shop/web')], '', FLEET, 'did you mean "staging"?'],
  ['a malformed entry', [named('web', 'staging/web')], '', FLEET, 'cannot have "staging/web"'],
])('lint and apply agree on %s', async (_, stdin, flags, env, fault) => {
  const { code, out } = await run(`lint - ${flags}`, { stdin, env });
  expect([code, out]).toEqual(
    fault ? [1, expect.stringContaining(fault)] : [0, expect.stringMatching(/^valid/)],
  );
  if (fault) expect(out).toContain('sluice/after');
  const open = () => Promise.reject(new Error('it was sent'));
  expect((await run(`apply -f - ${flags}`, { stdin, env, open })).err).toContain(fault || 'it was sent');
});

test("a cycle is found across files, but not between two clusters' files", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-lint-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const one of LOOP) writeFileSync(join(folder, `${one.metadata.name}.yaml`), yamlOf([one]));
  expect((await run(['lint', folder])).out).toMatch(/^valid: .*a\.yaml.*\nerror: .*b\.yaml:\d+: .*cycle/);
  writeFileSync(join(folder, 'a.yaml'), yamlOf([LOOP[0], named('b')]));
  expect((await run(['lint', folder])).code).toBe(0);
});

test('the API knows its clusters, and which one a file is sent to', async () => {
  const { prod } = await fleetOf({ staging: {}, prod: {} });
  const post = (after) =>
    prod.request(
      'POST',
      '/clusters/prod/namespaces/shop/manifests?dryRun=true',
      yamlOf([named('cart', after)]),
    );
  expect((await post('staging/shop/cart')).statusCode).toBe(200);
  expect(await post('prod/shop/cart')).toMatchObject({
    statusCode: 422,
    body: expect.stringContaining('itself'),
  });
  expect(await post('eu/shop/cart')).toMatchObject({
    statusCode: 422,
    body: expect.stringContaining('does not serve'),
  });
});
