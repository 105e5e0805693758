import { describe, expect, test } from 'vitest';
import { systemClock } from '../../../lib/cluster/clock.ts';
import { EmbeddedCluster } from '../../../lib/local/embedded/cluster.ts';
import { blueGreen, rollout, service } from '../../support/builders.ts';
import { controlPlaneForFile } from '../../support/control-plane-suite.ts';
import { applyPromises, senderOf } from './applying.ts';
import { holdPromises } from './holding.ts';

const plane = await controlPlaneForFile({
  kubelet: false,
  controllerManager: false,
  users: [{ name: 'nobody' }],
});
const newEmbedded = () => new EmbeddedCluster({ clock: systemClock, controllers: false });

describe('on the embedded cluster', () => {
  const promise = (name, body) => test(name, () => body(senderOf(newEmbedded().connect(), 'shop')));
  applyPromises(promise);
  holdPromises(promise);

  test('an outage between two writes says what was applied, and sending again finishes', async () => {
    const embedded = newEmbedded();
    const { send, stored } = senderOf(embedded.connect(), 'shop');
    embedded.intercept = ({ method, path }) =>
      method === 'PATCH' && /rollouts/.test(path) && !/dryRun/.test(path)
        ? { status: 503, headers: {}, body: 'etcd is down' }
        : undefined;
    await expect(send(blueGreen())).rejects.toMatchObject({
      status: 503,
      message: expect.stringContaining(
        'Already applied: Service/web-active, Service/web-preview. Send the same',
      ),
    });
    embedded.intercept = undefined;
    await send(blueGreen());
    expect(await stored()).toHaveLength(3);
  });
});

describe.skipIf(!plane)('on kube-apiserver', () => {
  const promise = (name, body) =>
    test.concurrent(name, async () => body(senderOf(plane.cluster, await plane.namespace())));
  applyPromises(promise);
  holdPromises(promise);

  const withContainer = (fields) => {
    const object = rollout('canary');
    Object.assign(object.spec.template.spec.containers[0], fields);
    return object;
  };

  promise("the server's objections to every document are placed in the file", async ({ send, stored }) => {
    const misspelt = { ...service('a'), spec: { portz: [] } };
    const outOfRange = { ...service('b'), spec: { ports: [{ port: 70_000 }] } };
    const unmounted = withContainer({ volumeMounts: [{ name: 'none', mountPath: '/data' }] });
    await expect(send([service('web'), misspelt, outOfRange, unmounted])).rejects.toMatchObject({
      status: 422,
      problems: [
        { document: 2, line: 17, field: 'spec.portz' },
        { document: 3, line: 25, field: 'spec.ports[0].port' },
        { document: 4, line: 45, field: 'spec.template.spec.containers[0].volumeMounts[0].name' },
      ],
    });
    expect(await stored()).toEqual([]);
  });

  promise('a pod field of the wrong type is refused', async ({ send }) => {
    await expect(send([withContainer({ resources: { limits: { memory: '1GB' } } })])).rejects.toMatchObject({
      status: 422,
      message: expect.stringContaining('quantities must match'),
    });
  });

  promise('a pod field that the server does not know is stored, with a warning', async ({ send, get }) => {
    const { warnings } = await send([withContainer({ readynessProbe: { tcpSocket: { port: 80 } } })]);
    expect(warnings).toMatchObject([{ line: 18, field: 'spec.template.spec.containers[0].readynessProbe' }]);
    expect((await get('rollout')).spec.template.spec.containers[0]).toHaveProperty('readynessProbe');
  });

  test.concurrent('a missing namespace or permission is named', async () => {
    await expect(senderOf(plane.cluster, 'absent').send([service('web')])).rejects.toMatchObject({
      status: 422,
      message: expect.stringContaining('namespaces "absent" not found'),
    });
    await expect(senderOf(plane.clusterOf('nobody'), 'default').send([service('web')])).rejects.toMatchObject(
      {
        status: 403,
        message: expect.stringContaining('cannot get resource "services"'),
      },
    );
  });
});
