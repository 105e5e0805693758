import type { VNode } from 'preact';
import { imagesOf } from '../../core/view/explanation.ts';
import type { FleetRow } from '../../core/view/fleet/fleet.ts';
import { strategyOf } from '../../core/view/labels.ts';
import { addressOf } from './address.ts';
import { summaryOf } from './explanation.tsx';
import { Badge, Images } from './parts.tsx';
import { otherImagesOf } from './sieve.ts';
import { Shares, TrafficBar } from './traffic.tsx';

/** A Rollout that is in no wave. Its cluster is named where there are `several`. */
export function Row({ row, several }: { row: FleetRow; several: boolean }): VNode {
  const { rollout: view, phase } = row;
  const cluster = several ? row.cluster : undefined;
  const current = view.steps.findIndex(({ state }) => state === 'current');
  const others = otherImagesOf(view);
  return (
    <a class="row" href={addressOf({ ...view, cluster })}>
      <div>
        <strong>{view.name}</strong>
        <small>
          {[cluster, view.namespace, view.strategy && strategyOf(view)].filter(Boolean).join(' · ')}
        </small>
      </div>
      <div>
        <Badge phase={phase} />
        {current >= 0 && (
          <small>
            {current} of {view.steps.length} steps done
          </small>
        )}
      </div>
      <div>
        <Images images={imagesOf(view, view.revision)} />
        {others.length > 0 && <small>Serving {others.join(', ')}</small>}
        <small class="clipped">{summaryOf(view)}</small>
      </div>
      <div>
        <TrafficBar revisions={view.revisions} />
        <Shares revisions={view.revisions} />
      </div>
    </a>
  );
}
