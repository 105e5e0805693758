import { expect, test } from 'vitest';
import { refOf } from '../../../lib/core/kube/kube.ts';
import { EmbeddedCluster } from '../../../lib/local/embedded/cluster.ts';
import { VirtualClock } from '../../../lib/local/virtual-clock.ts';

// The garbage collector would take all that the new object came to own.
test('the uid of a loaded object is not given out again once it is deleted', async () => {
  const [source, copy] = [0, 1].map(() => new EmbeddedCluster({ clock: new VirtualClock() }));
  const map = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'shop', name: 'settings' } };
  const loaded = await source.connect().create(map);
  copy.load([loaded]);
  await copy.connect().delete(refOf(loaded));
  expect((await copy.connect().create(map)).metadata.uid).not.toBe(loaded.metadata.uid);
});
