import { connect } from '../../../lib/cluster/client.ts';
import { systemClock } from '../../../lib/cluster/clock.ts';
import { httpsTransport } from '../../../lib/cluster/https.ts';
import { clusterFromKubeconfig } from '../../../lib/cluster/kubeconfig/kubeconfig.ts';
import { KINDS, refOf } from '../../../lib/core/kube/kube.ts';
import { EmbeddedCluster } from '../../../lib/local/embedded/cluster.ts';
import { serveEmbedded } from '../../../lib/local/embedded/serve.ts';
import { waitFor } from '../../support/processes.ts';

// The two clusters behind one face. Only the arranging that is not Sluice's business differs between them.

export const TERMINATE_MS = 100;

export async function embeddedSubject() {
  const embedded = new EmbeddedCluster({ clock: systemClock, startMs: 10, terminateMs: TERMINATE_MS });
  const served = await serveEmbedded(embedded);
  let count = 0;
  return {
    cluster: await clusterFromKubeconfig({ path: served.kubeconfig }, systemClock),
    stranger: connect('default', httpsTransport({ server: served.url }), systemClock),
    kubelet: embedded.kubelet,
    namespace: async () => `test-${++count}`,
    enforce: async (policy) => embedded.put(policy),
    async expiredVersion() {
      embedded.put({ ...KINDS.secret, metadata: { name: 'filler', namespace: 'filler' } });
      embedded.compact();
      return '1';
    },
    async close() {
      embedded.close();
      await served.close();
    },
  };
}

export const REAL_OPTIONS = {
  controllers: ['resourcequota-controller', 'disruption-controller'],
  kubelet: { terminateMs: TERMINATE_MS },
  users: [{ name: 'nobody' }],
};

export async function realSubject(plane) {
  const cluster = await clusterFromKubeconfig({ path: plane.kubeconfig }, systemClock);
  const headers = async () => ({ authorization: 'Bearer wrong' });
  return {
    cluster,
    stranger: connect(
      'default',
      httpsTransport({ server: plane.server, ca: plane.ca, headers }),
      systemClock,
    ),
    kubelet: plane.kubelet,
    namespace: () => plane.namespace(),
    // A quota or a budget binds only once its controller has counted.
    async enforce(policy) {
      const ref = refOf(await plane.cluster.create(policy));
      await waitFor(`the ${ref.kind} to be observed`, async () => {
        const { status } = await plane.cluster.get(ref);
        return status?.used || status?.observedGeneration;
      });
    },
    // The watch cache begins at the version where the server started, which is past 1 for a custom kind.
    expiredVersion: async () => '1',
  };
}
