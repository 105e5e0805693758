import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { TRACK_CONFIG, UNTRACKED_CONFIG } from '../../lib/core/kube/keys.ts';
import { contextOf } from '../../lib/lambda/context.ts';
import { failureReply } from '../../lib/local/embedded/rejection.ts';
import { release } from '../../lib/operations/handover.ts';
import { run, sluice, throughApi, yamlOf } from '../cli/rig.ts';
import { blueGreen } from '../support/builders.ts';
import { ConfigWorld, secret, settings, tracking } from '../support/config-world.ts';
import { scratchFolder } from '../support/processes.ts';

const PASSWORD = 'hunter2-hunter2';
const app = (options?) => tracking(blueGreen(options), { secretRef: { name: 'db' } }).slice(1);
const files = (colour = 'red', password = PASSWORD) => [settings(colour), secret(password), ...app()];

describe('lint', () => {
  const many = Array.from({ length: 50 }, (_, index) => ({ secretRef: { name: `db-${index}` } }));

  test.each([
    [1, app({ annotations: { [TRACK_CONFIG]: 'yes' } }), 'cannot be "yes"'],
    [1, app({ annotations: { 'sluice/track-configs': 'true' } }), `did you mean "${TRACK_CONFIG}"`],
    [1, app({ annotations: { [UNTRACKED_CONFIG]: 'db' } }), 'cannot hold "db"'],
    [1, tracking(blueGreen(), ...many), 'would track 51'],
    [
      0,
      app({ annotations: { [UNTRACKED_CONFIG]: 'Secret/db,\n Secret/bd' } }),
      'Secret/bd, which the pods do not use',
    ],
    [0, blueGreen({ annotations: { [UNTRACKED_CONFIG]: 'Secret/db' } }), 'has no effect'],
  ])('exits %i: %#', async (code, stdin, words) => {
    const result = await run('lint -', { stdin });
    expect([result.code, result.out + result.err]).toEqual([code, expect.stringContaining(words)]);
  });
});

describe('plan', () => {
  const revisionsIn = ({ code, out, err }) => {
    expect([code, err]).toEqual([0, expect.not.stringContaining('rror')]);
    return JSON.parse(out).rollouts.map(({ from, to }) => [from?.revision, to.revision]);
  };

  test.each([
    ['the same files', files(), 1],
    ['the Rollout alone', app(), 1],
    ['new values', files('yellow'), 2],
    ['a Secret alone', [{ ...secret(''), data: undefined, stringData: { password: 'new' } }], 2],
  ])('on a kubeconfig compares %s with the cluster', async (_, stdin, to) => {
    const world = await ConfigWorld.given(files());
    expect(revisionsIn(await sluice(world, 'plan -f - -o json', { stdin }))).toEqual([[1, to]]);
  });

  test('says what it could not compare', async () => {
    const world = await ConfigWorld.given(files());
    const stdin = files('red', 'new');
    const api = await throughApi(world, 'plan -f - -o json', { stdin });
    world.embedded.intercept = ({ path }) =>
      path.includes('/secrets/') ? failureReply(403, 'no') : undefined;
    const direct = await sluice(world, 'plan -f - -o json', { stdin });
    expect([api, direct].map(revisionsIn)).toEqual([[[1, 1]], [[1, 1]]]);
    expect(api.out).toContain('It takes ConfigMap/settings, Secret/db to be unchanged');
    expect(direct.out).toContain('It takes Secret/db to be unchanged');
  });

  test('gets no value from the API', async () => {
    const world = await ConfigWorld.given(files('mauve'));
    const { body } = await world.request('POST', '/clusters/default/namespaces/shop/snapshot', yamlOf(app()));
    expect(JSON.parse(body).items.filter(({ kind }) => kind === 'Secret')).toHaveLength(2);
    for (const value of [btoa(PASSWORD), 'mauve']) expect(body).not.toContain(value);
  });

  test.each([
    ['new values', files(), files('yellow'), 2],
    ['sources that neither file holds', app(), app(), 1],
    ['sources that only the new file holds', app(), files(), 1],
  ])('with no cluster plays %s', async (_, before, stdin, to) => {
    const folder = scratchFolder('plan');
    onTestFinished(folder.remove);
    const path = join(folder.path, 'before.yaml');
    writeFileSync(path, yamlOf(before));
    expect(revisionsIn(await run(`plan -f - --from ${path} -o json`, { stdin }))).toEqual([[1, to]]);
  });
});

test('a Rollout goes back to Argo only once no pod runs on copies, and leaves none behind', async () => {
  const world = await ConfigWorld.given(files());
  const { deps } = world.runner;
  const context = contextOf(deps, await deps.clusters.open('default'));
  const handBack = () =>
    world.clock.run(release(context, { namespace: 'shop', name: 'web' }, { argoId: 'argo' }));
  expect((await handBack()).obstacles).toEqual([
    expect.stringContaining(`remove the annotation ${TRACK_CONFIG}`),
  ]);

  await world.edit(({ metadata }) => delete metadata.annotations[TRACK_CONFIG]);
  await world.advance(300);
  const pods = world.uids('plain');
  expect((await handBack()).outcome).toBe('moved');
  expect([world.sizes, world.copies, world.uids('plain')]).toEqual([{ plain: 4 }, [], pods]);
});
