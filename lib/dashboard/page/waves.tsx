/** One application across the fleet, a column for each wave. */
import type { VNode } from 'preact';
import { countText } from '../../core/view/explanation.ts';
import type { FleetRow } from '../../core/view/fleet/fleet.ts';
import type { Listing } from '../protocol.ts';
import { addressOf } from './address.ts';
import { type Application, type Member, nameOf } from './applications.ts';
import { Icon } from './icons.tsx';
import { SilentTile, Tile } from './tile.tsx';

interface WavesProps {
  application: Application;
  listing: Listing;
  /** Whether a tile is drawn in full. */
  isWanted(row: FleetRow): boolean;
  onSteer(member: Member): void;
}

export function Waves({ application, listing, isWanted, onSteer }: WavesProps): VNode {
  const { title, members, rows } = application;
  const waves = [...new Set(members.map(({ wave }) => wave))];
  const versions = [...new Set(rows.map(({ version }) => version))];
  const done = rows.filter(({ phase }) => phase === 'Healthy').length;

  function tileOf(member: Member): VNode | undefined {
    const { row, cluster } = member;
    const name = nameOf(member) === title ? undefined : nameOf(member);
    const report = listing.clusters.find((one) => one.cluster === cluster);
    if (!row) return report && <SilentTile report={report} name={name} />;
    const shown = { member, row, name, now: listing.observedAt, small: !isWanted(row) };
    return <Tile {...shown} onSteer={(): void => onSteer(member)} />;
  }

  return (
    <section class="card application" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="mono muted">
          {versions.length > 1 ? countText(versions.length, 'version') : versions[0]}
        </span>
        <span class="muted">
          {done} of {members.length} done
        </span>
      </header>
      <ol class="waves">
        {waves.map((wave, index) => (
          <li key={wave}>
            {waves.at(-1) !== 1 && (
              <h3>
                Wave {wave} {index < waves.length - 1 && <Icon name="arrow" />}
              </h3>
            )}
            <ul class="tiles">
              {members
                .filter((member) => member.wave === wave)
                .map((member) => (
                  <li key={addressOf(member)}>{tileOf(member)}</li>
                ))}
            </ul>
          </li>
        ))}
      </ol>
    </section>
  );
}
