import { expect } from 'vitest';
import { pathOf } from '../../../lib/cluster/paths.ts';
import { KINDS, refOf } from '../../../lib/core/kube/kube.ts';
import { replicaSet, route, VIRTUAL_SERVICE } from './objects.ts';

const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);

async function eventsOf(watch, count) {
  const events = [];
  for await (const event of watch) {
    if (event.type !== 'BOOKMARK' && events.push(event) === count) break;
  }
  return events;
}

async function versionOf(cluster, query) {
  for await (const page of cluster.pages(query)) return page.resourceVersion;
}

export function readPromises(promise) {
  promise('listed objects carry their kind', async ({ cluster, namespace }) => {
    await cluster.create(replicaSet(namespace));
    expect(await cluster.list({ ...KINDS.replicaSet, namespace })).toMatchObject([KINDS.replicaSet]);
  });

  promise('lists are in order of name, and obey selectors', async ({ cluster, namespace }) => {
    await cluster.create(route(namespace, { name: 'c' }));
    await cluster.create(route(namespace, { name: 'a', labels: { tier: 'x', 'example.test/on': '' } }));
    await cluster.create(route(namespace, { name: 'b', labels: { tier: 'y' } }));
    const found = async (query) =>
      namesOf(await cluster.list({ ...VIRTUAL_SERVICE, namespace, ...query })).join('');
    const selectors = [
      ['', 'abc'],
      ['tier', 'ab'],
      ['!tier', 'c'],
      ['tier=x', 'a'],
      ['tier!=x', 'bc'],
      ['tier in (x,y),!example.test/on', 'b'],
      ['tier notin (y)', 'ac'],
      ['example.test/on=', 'a'],
    ];
    for (const [labelSelector, names] of selectors)
      expect(await found({ labelSelector }), labelSelector).toBe(names);
    expect(
      await found({
        namespace: undefined,
        fieldSelector: `metadata.namespace=${namespace},metadata.name!=b`,
      }),
    ).toBe('ac');
    await expect(found({ fieldSelector: 'spec.hosts=web' })).rejects.toMatchObject({ status: 400 });
    await expect(found({ labelSelector: 'tier in x' })).rejects.toMatchObject({ status: 400 });
  });

  promise('later pages show the list as it was at the first', async ({ cluster, namespace }) => {
    for (const name of ['a', 'b', 'c']) await cluster.create(route(namespace, { name }));
    const page = async (query) => {
      const path = `${pathOf({ ...VIRTUAL_SERVICE, namespace })}?limit=2${query}`;
      return JSON.parse((await cluster.send({ method: 'GET', path })).body);
    };
    const first = await page('');
    await cluster.delete(refOf(route(namespace, { name: 'c' })));
    await cluster.create(route(namespace, { name: 'd' }));
    const second = await page(`&continue=${first.metadata.continue}`);
    expect([namesOf(first.items), namesOf(second.items)]).toEqual([['a', 'b'], ['c']]);
    expect(second.metadata.resourceVersion).toBe(first.metadata.resourceVersion);
    expect(second.metadata.continue).toBeFalsy();
  });

  promise('a list too large to send plain arrives whole', async ({ cluster, namespace }) => {
    const spec = { text: 'é'.repeat(200_000) };
    await cluster.create(route(namespace, {}, spec));
    expect((await cluster.list({ ...VIRTUAL_SERVICE, namespace }))[0].spec).toEqual(spec);
  });

  promise(
    "a watch from a list's version misses nothing, and follows its selector",
    async ({ cluster, namespace }) => {
      const query = { ...VIRTUAL_SERVICE, namespace, labelSelector: 'on' };
      await cluster.create(route(namespace, { name: 'earlier', labels: { on: 'yes' } }));
      const version = await versionOf(cluster, query);
      const ref = refOf(await cluster.create(route(namespace, { labels: { on: 'yes' } })));
      const watching = eventsOf(cluster.watch(query, version), 5);
      await cluster.patch(ref, { spec: { hosts: ['new'] } });
      await cluster.patch(ref, { metadata: { labels: null } });
      await cluster.patch(ref, { metadata: { labels: { on: 'yes' } } });
      await cluster.delete(ref);
      const events = await watching;
      expect(events.map(({ type }) => type)).toEqual(['ADDED', 'MODIFIED', 'DELETED', 'ADDED', 'DELETED']);
      expect(events[0].object).toMatchObject({ ...VIRTUAL_SERVICE, metadata: { name: 'web' } });
      expect(new Set(events.map(({ object }) => object.metadata.resourceVersion)).size).toBe(5);
    },
  );

  promise(
    'a watch from no version starts with what exists, and ends quietly on abort',
    async ({ cluster, namespace }) => {
      await cluster.create(route(namespace));
      const stop = new AbortController();
      const types = [];
      for await (const { type } of cluster.until(stop.signal).watch({ ...VIRTUAL_SERVICE, namespace }, '')) {
        types.push(type);
        stop.abort();
      }
      expect(types).toEqual(['ADDED']);
    },
  );

  promise(
    'the time of a reply is known to the millisecond',
    async ({ cluster, namespace }) => {
      const before = Date.now();
      const { metadata } = await cluster.create(route(namespace));
      expect(cluster.serverTime()).toBeGreaterThanOrEqual(Date.parse(metadata.creationTimestamp));
      expect(cluster.serverTime()).toBeGreaterThanOrEqual(before);
      expect(cluster.serverTime()).toBeLessThanOrEqual(Date.now());
    },
    'alone',
  );

  promise(
    'a watch from a forgotten version says to list again',
    async ({ cluster, namespace, expiredVersion }) => {
      const events = await eventsOf(
        cluster.watch({ ...VIRTUAL_SERVICE, namespace }, await expiredVersion()),
        2,
      );
      expect(events).toEqual([{ type: 'ERROR', message: expect.stringMatching(/too old.*410/) }]);
    },
    'alone',
  );

  promise('wrong credentials get a 401 with a remedy', async ({ stranger }) => {
    const refused = { status: 401, message: expect.stringContaining('renew them') };
    await expect(stranger.list(KINDS.pod)).rejects.toMatchObject(refused);
    await expect(eventsOf(stranger.watch(KINDS.pod, '1'), 1)).rejects.toMatchObject(refused);
  });
}
