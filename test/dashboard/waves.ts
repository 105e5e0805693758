import { directClient } from '../../lib/cli/client/direct.ts';
import { ApiError } from '../../lib/cluster/cluster.ts';
import { contextOf } from '../../lib/lambda/context.ts';
import { fleetOf, UNATTENDED } from '../waves/fleet.ts';

/** Yellow is baking in staging, and eu, us and then ap wait for it. A cluster in `trouble` is so for the dashboard alone. */
export async function waves() {
  const after = 'staging/shop/web';
  const fleet = await fleetOf({
    ap: { after: 'eu/shop/web for 1h, us/shop/web for 1h', manifests: UNATTENDED },
    eu: { after, bake: '10m', manifests: UNATTENDED },
    us: { after },
    staging: { bake: '30m', manifests: UNATTENDED },
  });
  await fleet.release('yellow');
  await fleet.advance(365);
  const trouble: Record<string, 'down' | 'hangs'> = {};
  async function client(name: string) {
    if (trouble[name] === 'hangs') await new Promise(() => {});
    if (trouble[name]) throw new ApiError(`cluster "${name}": connect ECONNREFUSED`, 0);
    const { deps } = fleet[name].runner;
    const context = contextOf(deps, await deps.clusters.open(name));
    const ann = async () => 'ann';
    return directClient(context, 'shop', {
      address: { context: name },
      sender: ann,
      identify: async () => ({ name: 'ann' }),
    });
  }
  const names = ['ap', 'eu', 'us', 'staging'];
  return { ...fleet, trouble, sources: { target: `contexts ${names.join(', ')}`, names, client } };
}
