import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { RolloutView } from '../../core/model/view.ts';
import { addressed } from '../../core/view/address.ts';
import { phaseOf, strategyOf } from '../../core/view/labels.ts';
import { DATA_PATH, type Listing } from '../protocol.ts';
import { addressOf } from './address.ts';
import { summaryOf } from './explanation.tsx';
import { Icon } from './icons.tsx';
import { Badge, Images, Prose } from './parts.tsx';
import { CONNECTION, usePolled } from './server.ts';
import { Blank, Stale, Unread } from './states.tsx';
import { Shares, TrafficBar } from './traffic.tsx';

const POLL_MS = 3000;

/** In the order that they are listed: whatever may need a person comes first. */
const GROUPS = ['All', 'Degraded', 'Paused', 'Progressing', 'Healthy'] as const;

export interface Sieve {
  query: string;
  group: (typeof GROUPS)[number];
}

interface SieveProps {
  sieve: Sieve;
  onSieve(sieve: Sieve): void;
}

const isIn = (group: Sieve['group'], { phase }: RolloutView): boolean => group === 'All' || group === phase;
const imagesOf = ({ revisions, revision }: RolloutView): string[] =>
  revisions.find((one) => one.revision === revision)?.images ?? [];

function matches(query: string, view: RolloutView): boolean {
  const words = [`${view.namespace}/${view.name}`, phaseOf(view), strategyOf(view), ...imagesOf(view)];
  const text = words.join(' ').toLowerCase();
  return query
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

function Search({ sieve, onSieve }: SieveProps): VNode {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    function onKey(event: KeyboardEvent): void {
      if (event.key !== '/' || event.target === input.current) return;
      event.preventDefault();
      input.current?.focus();
    }
    addEventListener('keydown', onKey);
    return (): void => removeEventListener('keydown', onKey);
  }, []);
  return (
    <label class="search">
      <Icon name="search" />
      <input
        ref={input}
        type="search"
        aria-label="Search Rollouts"
        placeholder="Name, namespace or image"
        value={sieve.query}
        onInput={({ currentTarget }): void => onSieve({ ...sieve, query: currentTarget.value })}
      />
      <kbd>/</kbd>
    </label>
  );
}

function Row({ view }: { view: RolloutView }): VNode {
  const current = view.steps.findIndex(({ state }) => state === 'current');
  return (
    <a class="row" href={addressOf(view)}>
      <div>
        <strong>{view.name}</strong>
        <small>
          {view.namespace}
          {view.strategy && ` · ${strategyOf(view)}`}
        </small>
      </div>
      <div>
        <Badge phase={phaseOf(view)} />
        {current >= 0 && (
          <small>
            {current} of {view.steps.length} steps done
          </small>
        )}
      </div>
      <div>
        <Images images={imagesOf(view)} />
        <small class="clipped">{summaryOf(view)}</small>
      </div>
      <div>
        <TrafficBar revisions={view.revisions} />
        <Shares revisions={view.revisions} />
      </div>
    </a>
  );
}

function Rollouts({ rollouts, sieve, onSieve }: SieveProps & Listing): VNode {
  const found = rollouts.filter((view) => matches(sieve.query, view));
  const shown = found
    .filter((view) => isIn(sieve.group, view))
    .sort(
      (a, b) => GROUPS.indexOf(a.phase) - GROUPS.indexOf(b.phase) || addressOf(a).localeCompare(addressOf(b)),
    );
  return (
    <>
      <div class="sieve">
        <Search sieve={sieve} onSieve={onSieve} />
        <div class="groups">
          {GROUPS.map((group) => (
            <button
              key={group}
              type="button"
              aria-pressed={group === sieve.group}
              onClick={(): void => onSieve({ ...sieve, group })}
            >
              {group} <span>{found.filter((view) => isIn(group, view)).length}</span>
            </button>
          ))}
        </div>
      </div>
      {shown.length > 0 ? (
        <ul class="card rows">
          {shown.map((view) => (
            <li key={addressOf(view)}>
              <Row view={view} />
            </li>
          ))}
        </ul>
      ) : (
        <Blank icon="search" title="No Rollout matches">
          <button type="button" class="button" onClick={(): void => onSieve({ query: '', group: 'All' })}>
            Show all
          </button>
        </Blank>
      )}
    </>
  );
}

export function Fleet(props: SieveProps): VNode {
  const polled = usePolled<Listing>(DATA_PATH, POLL_MS);
  const { data, failure } = polled;
  return (
    <>
      <div class="title">
        <h1>Rollouts</h1>
        {data && <span class="muted">{data.namespace ? `in ${data.namespace}` : 'in every namespace'}</span>}
      </div>
      {!data && <Unread polled={polled} what="Rollouts" />}
      {data && failure && <Stale failure={failure} />}
      {data && data.rollouts.length > 0 && <Rollouts {...props} rollouts={data.rollouts} />}
      {data?.rollouts.length === 0 && (
        <Blank icon="layers" title="No Rollouts yet">
          <p>
            <Prose
              text={addressed(
                'Apply one with `sluice apply -f rollout.yaml`, and it will appear here.',
                CONNECTION,
              )}
            />
          </p>
        </Blank>
      )}
    </>
  );
}
