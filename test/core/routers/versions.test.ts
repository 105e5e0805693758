import { expect, test } from 'vitest';
import { connect } from '../../../lib/cluster/client.ts';
import { refOf } from '../../../lib/core/kube/kube.ts';
import { ROUTE_KINDS } from '../../../lib/core/routers/kinds.ts';
import { steps } from '../../support/builders.ts';
import { World } from '../../support/world.ts';
import { routed } from './routed.ts';

/** Answers as kube-apiserver does for the other versions of a group, and lists every request to that group. */
function serveOnly({ embedded }, apiVersion) {
  const paths = [];
  embedded.intercept = ({ path, body }) => {
    if (!path.startsWith(`/apis/${apiVersion.split('/')[0]}/`)) return undefined;
    paths.push(path);
    if (!path.startsWith(`/apis/${apiVersion}/`))
      return { status: 404, headers: {}, body: '404 page not found\n' };
    const sent = (body && JSON.parse(body).apiVersion) ?? apiVersion;
    return sent === apiVersion
      ? undefined
      : { status: 400, headers: {}, body: 'the API version does not match' };
  };
  return paths;
}

async function servedAt(router, apiVersion, options) {
  const world = new World(options);
  const paths = serveOnly(world, apiVersion);
  const manifests = routed(router, { steps: steps(25, 'pause') });
  for (const object of manifests)
    if (object.apiVersion.startsWith(apiVersion.split('/')[0])) object.apiVersion = apiVersion;
  await world.apply(manifests);
  await world.untilPhase('Healthy');
  await world.advance(60);
  return { world, paths };
}

test.each([
  ['gateway-tcp', 'gateway.networking.k8s.io/v1', 1],
  ['gateway-tls', 'gateway.networking.k8s.io/v1', 1],
  ['gateway-http', 'gateway.networking.k8s.io/v1beta1', 1],
  ['gateway-grpc', 'gateway.networking.k8s.io/v1alpha2', 1],
  ['istio-subsets', 'networking.istio.io/v1', 2],
  ['smi', 'split.smi-spec.io/v1alpha3', 2],
  ['gateway-http', 'gateway.networking.k8s.io/v1', 0],
])('%s is weighted where only %s is served, for %d requests more', async (router, apiVersion, wasted) => {
  const { world, paths } = await servedAt(router, apiVersion);
  await world.release('yellow');
  await world.untilPhase('Paused');
  expect(world.traffic()).toEqual({ red: 75, yellow: 25 });
  expect(paths.filter((path) => !path.includes(`${apiVersion}/`))).toHaveLength(wasted);
});

test.each([
  ['sweep', 65],
  ['watch', 0],
])('the %s sees a route drift at the version that is served', async (drive, seconds) => {
  const { world, paths } = await servedAt('gateway-tcp', 'gateway.networking.k8s.io/v1', { drive });
  await world.advance(150);
  paths.length = 0;
  await world.advance(60);
  // A list that came back empty would get the Rollout stepped each minute.
  expect(paths.filter((path) => path.includes('/tcproutes/web'))).toEqual([]);

  world.embedded.edit(refOf(world.object('TCPRoute')), ({ spec }) => {
    spec.rules[0].backendRefs[1].weight = 100;
  });
  await world.advance(seconds);
  expect(world.object('TCPRoute').spec.rules[0].backendRefs[1].weight).toBe(0);
});

test('a missing route costs one request, and a client follows an upgrade of the CRDs', async () => {
  const world = new World();
  const cluster = connect('default', world.embedded, world.clock);
  const ref = { ...ROUTE_KINDS.tlsRoute, namespace: 'shop', name: 'web' };
  const paths = serveOnly(world, ref.apiVersion);
  expect([await cluster.get(ref), paths.length]).toEqual([undefined, 1]);

  world.embedded.put({ ...ROUTE_KINDS.tlsRoute, metadata: { namespace: 'shop', name: 'web' }, spec: {} });
  for (const version of ['v1alpha3', 'v1']) {
    const apiVersion = `gateway.networking.k8s.io/${version}`;
    serveOnly(world, apiVersion);
    expect(await cluster.list(ROUTE_KINDS.tlsRoute)).toMatchObject([{ apiVersion }]);
    expect(await cluster.get(ref)).toMatchObject({ apiVersion });
  }
});
