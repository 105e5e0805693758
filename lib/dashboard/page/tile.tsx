/** One cluster's part in an application. */
import type { VNode } from 'preact';
import { percentText } from '../../core/view/explanation.ts';
import type { FleetRow, FleetView, Forecast, Report } from '../../core/view/fleet/fleet.ts';
import { spanText } from '../../core/view/time.ts';
import { addressOf } from './address.ts';
import type { Member } from './applications.ts';
import { summaryOf } from './explanation.tsx';
import { Icon } from './icons.tsx';
import { Badge, markOf } from './parts.tsx';
import { otherImagesOf } from './sieve.ts';

const STATES: Record<Report['state'], string> = {
  read: 'Read',
  absent: 'Not there',
  pending: 'Asking',
  slow: 'Slow',
  down: 'Down',
  forbidden: 'Forbidden',
  failed: 'Failed',
};

/** `name` is that of the Rollout, where the application's does not say it. */
export function SilentTile({
  report,
  name,
}: {
  report: FleetView['clusters'][number];
  name?: string;
}): VNode {
  const { cluster, state, problem } = report;
  return (
    <article class={`tile silent ${markOf(STATES[state])[0]}`} aria-label={cluster}>
      <header>
        <h4>{cluster}</h4>
        <Badge phase={STATES[state]} />
      </header>
      {name && <small>{name}</small>}
      <small class="brief" title={problem}>
        {problem ?? 'It has yet to answer.'}
      </small>
    </article>
  );
}

const OBSTACLES = { person: 'needs a person', unknown: 'not known', stopped: 'stopped' };

function When({ lead, forecast, now }: { lead: string; forecast?: Forecast; now: string }): VNode | null {
  if (!forecast) return null;
  const { earliest, obstacle } = forecast;
  const unless = obstacle && OBSTACLES[obstacle.kind];
  const ahead = earliest !== undefined && Date.parse(earliest) - Date.parse(now) >= 500;
  return (
    <div>
      <dt>{lead}</dt>
      <dd>
        {ahead ? (
          <time dateTime={earliest} title={new Date(earliest).toLocaleString()}>
            in {spanText(now, earliest)}
            {unless && ' at best'}
          </time>
        ) : (
          (unless ?? (earliest ? 'now' : 'never'))
        )}
        {ahead && unless && <small>{unless}</small>}
      </dd>
    </div>
  );
}

/** What holds it here, and then what holds it further up. */
function waitsOf({ cluster, waitingFor, go, rollout }: FleetRow): string[] {
  if (rollout.aborted || waitingFor.length === 0) return [summaryOf(rollout)];
  const { place, text } = go?.obstacle ?? {};
  const upstream = place !== undefined && place !== `${cluster}/${rollout.namespace}/${rollout.name}`;
  // The tile counts down to these times.
  const waits = waitingFor.map((text) => text.replace(/ until [\d-]+T[\d:]+Z$/, ''));
  return [`Waiting: ${waits.join('; ')}`, ...(upstream ? [`Held at ${place}: ${text}`] : [])];
}

interface TileProps {
  member: Member;
  row: FleetRow;
  name?: string;
  now: string;
  /** Only its cluster and phase. */
  small: boolean;
  onSteer(): void;
}

export function Tile({ member, row, name, now, small, onSteer }: TileProps): VNode {
  const { cluster, phase, version, share, go, done, rollout } = row;
  const others = otherImagesOf(rollout);
  return (
    <article class={`tile ${markOf(phase)[0]}`} aria-label={cluster}>
      <header>
        <h4>
          <a href={addressOf(member)}>{cluster}</a>
        </h4>
        <Badge phase={phase} />
        <button
          type="button"
          class="button quiet"
          aria-label={`Commands and record of ${member.name} in ${cluster}`}
          title="Commands and record"
          onClick={onSteer}
        >
          <Icon name="more" />
        </button>
      </header>
      {name && <small>{name}</small>}
      {!small && (
        <>
          <p class="version">
            <span class="mono">{version}</span> <b>{percentText(share)}</b>
          </p>
          <div class="bar" aria-hidden="true">
            <span style={{ width: `${share}%` }} />
          </div>
          {others.length > 0 && <small>Serving {others.join(', ')}</small>}
          {waitsOf(row).map((text) => (
            <p key={text} class={rollout.aborted ? 'brief fault' : 'brief'} title={text}>
              {text}
            </p>
          ))}
          {(go || done) && (
            <dl>
              <When lead="Can go" forecast={go} now={now} />
              <When lead="Done" forecast={done} now={now} />
            </dl>
          )}
        </>
      )}
    </article>
  );
}
