import { expect, onTestFinished, test } from 'vitest';
import { apiClient } from '../../lib/cli/client/api.ts';
import { listerOf } from '../../lib/dashboard/listing.ts';
import { sourcesOf } from '../../lib/dashboard/sources.ts';
import { EmbeddedCluster } from '../../lib/local/embedded/cluster.ts';
import { createRunner } from '../../lib/local/runner.ts';
import { serve } from '../../lib/local/server.ts';
import { VirtualClock } from '../../lib/local/virtual-clock.ts';
import { blueGreen } from '../support/builders.ts';

function given(count: number, namespaceOf = (_: number) => 'shop') {
  const clock = new VirtualClock();
  const cluster = new EmbeddedCluster({ clock });
  const text = JSON.stringify(blueGreen());
  for (let index = 0; index < count; index++)
    for (const object of JSON.parse(text.replace(/"web\b/g, `"app${index}`)))
      cluster.put({ ...object, metadata: { ...object.metadata, namespace: namespaceOf(index) } });
  const runner = createRunner({ clusters: [cluster.connect()], clock, watch: false, queue: false });
  const paths: string[] = [];
  cluster.intercept = ({ path }) => void paths.push(path);
  async function get(query: string, namespace = 'shop') {
    const path = `/clusters/default/namespaces/${namespace}/rollouts${query}`;
    const { statusCode, body } = await runner.request({ method: 'GET', path });
    return { statusCode, ...JSON.parse(body) };
  }
  return { runner, paths, get };
}

test('the pages of a list make up the whole, and the last has no token', async () => {
  const { get } = given(5);
  const first = await get('?limit=3');
  const last = await get(`?limit=3&continue=${first.continue}`);
  expect([first.rollouts.length, last.continue]).toEqual([3, undefined]);
  expect([...first.rollouts, ...last.rollouts]).toEqual((await get('')).rollouts);
});

test('a page of a longer list reads the pods of its own namespaces alone', async () => {
  const { get, paths } = given(8, (index) => `shop${index}`);
  await get('?limit=7', '-');
  expect(paths.filter((path) => path.includes('/pods')).map((path) => path.split('/')[4])).toEqual(
    Array.from({ length: 7 }, (_, index) => `shop${index}`),
  );
});

test.each([
  ['?limit=0', 'limit'],
  ['?limit=501', 'limit'],
  ['?limit=many', 'limit'],
  ['?continue=stale-1', 'start again without it'],
])('%s is refused', async (query, detail) => {
  expect(await given(1).get(query)).toMatchObject({
    statusCode: 400,
    detail: expect.stringContaining(detail),
  });
});

test('the dashboard lists 501 Rollouts through the API, with requests by the page', async () => {
  const { runner, paths } = given(501);
  const api = await serve(runner, { port: 0 });
  onTestFinished(api.close);
  const client = apiClient({ url: api.url, cluster: 'default', namespace: 'shop' });
  const { rows } = await listerOf(sourcesOf(client), 'shop')();
  expect(new Set(rows.map(({ rollout }) => rollout.name)).size).toBe(501);
  expect(paths.filter((path) => path.includes('/rollouts'))).toHaveLength(2);
  expect(paths.length).toBeLessThanOrEqual(24);
});
