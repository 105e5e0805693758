import { describe, expect, test } from 'vitest';
import { systemClock } from '../../../lib/cluster/clock.ts';
import { EmbeddedCluster } from '../../../lib/local/embedded/cluster.ts';
import { run } from '../../cli/rig.ts';
import { blueGreen, rollout, service } from '../../support/builders.ts';
import { controlPlaneForFile } from '../../support/control-plane-suite.ts';
import { waitFor } from '../../support/processes.ts';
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

  test('a refusal that no dry run foresaw is placed, and does not advise sending the same again', async () => {
    const embedded = newEmbedded();
    embedded.intercept = ({ method, path }) =>
      method === 'PATCH' && /rollouts/.test(path) && !/dryRun/.test(path)
        ? { status: 422, headers: {}, body: 'a policy forbids it' }
        : undefined;
    await expect(senderOf(embedded.connect(), 'shop').send(blueGreen())).rejects.toMatchObject({
      status: 422,
      message: expect.stringMatching(
        /^document 3 \(Rollout\/web\).*a policy forbids it.*correct it, and apply again. Already applied: Service\/web-active, Service\/web-preview$/,
      ),
    });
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
    const neverPulled = withContainer({ imagePullPolicy: 'Seldom' });
    await expect(send([service('web'), misspelt, outOfRange, neverPulled])).rejects.toMatchObject({
      status: 422,
      problems: [
        { document: 2, line: 17, field: 'spec.portz', message: 'is not a known field' },
        { document: 3, line: 25, field: 'spec.ports[0].port', message: expect.not.stringContaining('HTTP') },
        { document: 4, line: 44, field: 'spec.template.spec.containers[0].imagePullPolicy' },
      ],
    });
    expect(await stored()).toEqual([]);
  });

  promise(
    'a node port out of range, which a dry run lets pass, leaves nothing applied',
    async ({ send, stored }) => {
      const exposed = {
        ...service('exposed'),
        spec: { type: 'NodePort', ports: [{ port: 80, nodePort: 2000 }] },
      };
      await expect(send([...blueGreen(), exposed])).rejects.toMatchObject({
        status: 422,
        problems: [
          { document: 4, field: 'spec.ports[0].nodePort', message: expect.stringMatching(/^Invalid value/) },
        ],
      });
      expect(await stored()).toEqual([]);
    },
  );

  promise('a pod field of the wrong type is refused', async ({ send }) => {
    await expect(send([withContainer({ stdin: 'please' })])).rejects.toMatchObject({
      status: 422,
      message: expect.stringContaining('cannot unmarshal string'),
    });
  });

  promise('a pod field that the server does not know is stored, with a warning', async ({ send, get }) => {
    const { warnings } = await send([withContainer({ readynessProbe: { tcpSocket: { port: 80 } } })]);
    expect(warnings).toMatchObject([{ line: 18, field: 'spec.template.spec.containers[0].readynessProbe' }]);
    expect((await get('rollout')).spec.template.spec.containers[0]).toHaveProperty('readynessProbe');
  });

  const OWN = { ownRights: true, anyNamespace: true };
  const core = (kind, metadata, fields = {}) => ({ apiVersion: 'v1', kind, metadata, ...fields });
  const rbac = (kind, name, fields) => ({
    ...core(kind, { name }, fields),
    apiVersion: 'rbac.authorization.k8s.io/v1',
  });

  promise(
    "with the caller's own rights, any kind is applied before the release",
    async ({ send, cluster, namespace }) => {
      const chart = [
        rollout('canary'),
        core('ConfigMap', { name: 'web' }, { data: { empty: '' } }),
        rbac('ClusterRole', namespace, { rules: [] }),
        core(
          'Pod',
          { name: 'hook' },
          { spec: { ...rollout('canary').spec.template.spec, serviceAccountName: 'web' } },
        ),
        core('ServiceAccount', { name: 'web' }),
      ];
      const { applied } = await send(chart, OWN);
      expect(applied.map(({ kind }) => kind).filter((kind) => kind !== 'Pod')).toEqual([
        'ConfigMap',
        'ClusterRole',
        'ServiceAccount',
        'Rollout',
      ]);
      expect(await cluster.get({ apiVersion: 'v1', kind: 'Pod', namespace, name: 'hook' })).toBeDefined();
      expect((await send(chart, OWN)).applied.map(({ action }) => action)).toEqual(
        Array(5).fill('unchanged'),
      );
    },
  );

  test.concurrent('a namespace that the file makes is made only if all that goes into it is valid', async () => {
    const { send, stored } = senderOf(plane.cluster, 'fresh');
    const home = core('Namespace', { name: 'fresh' });
    await expect(send([service('1st'), home], OWN)).rejects.toMatchObject({
      problems: [{ document: 1, field: 'metadata.name' }],
    });
    expect(await plane.cluster.get({ apiVersion: 'v1', kind: 'Namespace', name: 'fresh' })).toBeUndefined();
    await send([...blueGreen(), home], OWN);
    expect(await stored()).toHaveLength(3);
  });

  promise(
    'a kind that the caller may not write keeps the rest from being applied',
    async ({ send, stored, namespace }) => {
      const role = rbac('Role', 'team', {
        rules: [{ apiGroups: [''], resources: ['services'], verbs: ['*'] }],
      });
      const binding = rbac('RoleBinding', 'team', {
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'team' },
        subjects: [{ kind: 'User', name: 'nobody' }],
      });
      await send([binding, role], OWN);
      const team = senderOf(plane.clusterOf('nobody'), namespace);
      await waitFor('the grant', () => team.send([service('web')], { dryRun: true }).catch(() => undefined));
      await expect(team.send([service('web'), core('Secret', { name: 'key' })], OWN)).rejects.toMatchObject({
        status: 403,
        problems: [{ document: 2, object: 'Secret/key' }],
      });
      expect(await stored()).toEqual([]);
    },
  );

  promise('a kind that the cluster lacks is named, with the remedy', async ({ send, stored }) => {
    const monitor = {
      apiVersion: 'monitoring.coreos.com/v1',
      kind: 'ServiceMonitor',
      metadata: { name: 'web' },
    };
    await expect(send([service('web'), monitor], OWN)).rejects.toMatchObject({
      problems: [{ document: 2, field: 'apiVersion', remedy: expect.stringContaining('install its CRD') }],
    });
    expect(await stored()).toEqual([]);
  });

  promise('plan names a kind that the cluster lacks, in the words of apply', async ({ namespace }) => {
    const stdin = [
      rollout('canary'),
      { ...service('web'), apiVersion: 'networking.istio.io/v2', kind: 'VirtualService' },
    ];
    const flags = `-f - -n ${namespace} --kubeconfig ${plane.kubeconfig}`;
    const finding = /stdin:\d+: VirtualService\/web apiVersion: the cluster serves no VirtualService at/;
    expect((await run(`plan ${flags}`, { stdin })).err).toMatch(finding);
    expect(await run(`apply ${flags}`, { stdin })).toMatchObject({
      code: 1,
      err: expect.stringMatching(finding),
    });
  });

  promise("a Secret's value is in no refusal", async ({ send }) => {
    for (const fields of [
      { stringData: { pin: 73914628 } },
      { data: { pin: '73914628!' } },
      { data: '73914628' },
    ]) {
      const error = await send([core('Secret', { name: 'key' }, fields)], OWN).catch((error) => error);
      expect(error.problems, error.message).toMatchObject([{ object: 'Secret/key' }]);
      expect(JSON.stringify([error.message, error.problems])).not.toContain('73914628');
    }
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
