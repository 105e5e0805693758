/** The first page: applications that cross the fleet as waves, and the rest as a list. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { addressed } from '../../core/view/address.ts';
import { countText } from '../../core/view/explanation.ts';
import type { FleetRow } from '../../core/view/fleet/fleet.ts';
import { DATA_PATH, type Listing, type Located } from '../protocol.ts';
import { listAddressOf } from './address.ts';
import { type Application, applicationsOf } from './applications.ts';
import { Prose } from './parts.tsx';
import { usePlace } from './place.ts';
import { Row } from './row.tsx';
import { Search, type SieveProps } from './search.tsx';
import { usePolled } from './server.ts';
import { Sheet } from './sheet.tsx';
import { isIn, matches } from './sieve.ts';
import { Blank, Stale, Unread } from './states.tsx';
import { SilentTile } from './tile.tsx';
import { Waves } from './waves.tsx';

/** Among more applications than this, one at rest has small tiles. */
const FEW = 3;

const pollMsOf = (listing?: Listing): number =>
  listing?.clusters.some(({ state }) => state === 'pending') ? 700 : 3000;

const isAtRest = ({ rows }: Application): boolean =>
  rows.every(({ phase, version }) => phase === 'Healthy' && version === rows[0]?.version);

function Found({
  listing,
  onSteer,
  ...props
}: SieveProps & { listing: Listing; onSteer(rollout: Located): void }): VNode {
  const { sieve, onSieve } = props;
  usePlace(listAddressOf(sieve));
  const several = listing.clusters.length > 1;
  const found = listing.rows.filter((row) => matches(sieve.query, row, several));
  const shown = new Set(found.filter((row) => isIn(sieve.group, row)));
  const applications = applicationsOf(listing).filter(({ rows }) => rows.some((row) => shown.has(row)));
  const spread = applications.filter(({ members }) => members.length > 1);
  const single = applications.flatMap(({ members, rows }) => (members.length > 1 ? [] : rows));
  return (
    <>
      <Search {...props} found={found} />
      {spread.map((application) => {
        const small = spread.length > FEW && isAtRest(application);
        const isWanted = (row: FleetRow): boolean => !small && shown.has(row);
        return <Waves key={application.title} {...{ application, listing, isWanted, onSteer }} />;
      })}
      {single.length > 0 && (
        <ul class="card rows">
          {single.map((row) => (
            <li key={`${row.rollout.namespace}/${row.rollout.name}`}>
              <Row row={row} several={several} />
            </li>
          ))}
        </ul>
      )}
      {shown.size === 0 && (
        <Blank icon="search" title="No Rollout matches">
          <button type="button" class="button" onClick={(): void => onSieve({ query: '', group: 'All' })}>
            Show all
          </button>
        </Blank>
      )}
    </>
  );
}

function scopeOf({ namespace, clusters }: Listing): string {
  return `in ${namespace ?? 'every namespace'}${clusters.length > 1 ? `, on ${countText(clusters.length, 'cluster')}` : ''}`;
}

export function Rollouts(props: SieveProps): VNode {
  const polled = usePolled<Listing>(DATA_PATH, pollMsOf);
  const { data, failure, refresh } = polled;
  const [steered, setSteered] = useState<Located>();
  const silent = data?.clusters.filter(({ state }) => state !== 'read') ?? [];
  function closed(): void {
    setSteered(undefined);
    refresh();
  }
  return (
    <>
      <div class="title">
        <h1>Rollouts</h1>
        {data && <span class="muted">{scopeOf(data)}</span>}
      </div>
      {!data && <Unread polled={polled} what="Rollouts" />}
      {data && failure && <Stale failure={failure} />}
      {silent.length > 0 && (
        <ul class="unheard" aria-label="Clusters that have not answered">
          {silent.map((report) => (
            <li key={report.cluster}>
              <SilentTile report={report} />
            </li>
          ))}
        </ul>
      )}
      {data && data.rows.length > 0 && <Found {...props} listing={data} onSteer={setSteered} />}
      {data?.rows.length === 0 && silent.length === 0 && (
        <Blank icon="layers" title="No Rollouts yet">
          <p>
            <Prose
              text={addressed(
                'Apply one with `sluice apply -f rollout.yaml`, and it will appear here.',
                data.address ?? {},
              )}
            />
          </p>
        </Blank>
      )}
      {steered && <Sheet rollout={steered} onClosed={closed} />}
    </>
  );
}
