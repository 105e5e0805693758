import type { VNode } from 'preact';
import type { RolloutView } from '../../core/model/view.ts';
import { countText } from '../../core/view/explanation.ts';
import { isRejected, outcomeOf } from '../../core/view/labels.ts';
import { spanText } from '../../core/view/time.ts';
import { Icon } from './icons.tsx';
import { Ago, Card, Images } from './parts.tsx';

type RevisionView = RolloutView['revisions'][number];

/** Past this, squares say no more than the count beside them. */
const PODS_DRAWN = 120;

function Pods({ revision: { pods, size, available }, now }: { revision: RevisionView; now: string }): VNode {
  const sorted = pods.toSorted((a, b) => a.state.localeCompare(b.state) || a.name.localeCompare(b.name));
  const missing = Math.max(0, size - pods.filter(({ state }) => state !== 'terminating').length);
  const squares = [
    ...sorted.map(({ name, state, problem }) => ({
      look: problem ? 'failing' : state,
      title: `${name}: ${problem ?? state}`,
    })),
    ...Array.from({ length: Math.min(missing, PODS_DRAWN) }, () => ({
      look: 'missing',
      title: 'not created yet',
    })),
  ];
  return (
    <details class="pods">
      <summary>
        <span class="squares" aria-hidden="true">
          {squares.slice(-PODS_DRAWN).map(({ look, title }, index) => (
            <i key={index} class={look} title={title} />
          ))}
        </span>
        <span class="more">
          {available} of {countText(size, 'pod')} available
        </span>
      </summary>
      <ul class="names">
        {sorted.map(({ name, state, problem, createdAt }) => (
          <li key={name}>
            <span class="mono">{name}</span>
            <span class={problem ? 'fault' : 'muted'}>
              {problem ?? state}
              {createdAt && ` · ${spanText(createdAt, now)} old`}
            </span>
          </li>
        ))}
      </ul>
    </details>
  );
}

export function Revisions({ view: { revisions, observedAt } }: { view: RolloutView }): VNode {
  const live = revisions.filter(({ role, size, pods }) => role !== 'old' || size > 0 || pods.length > 0);
  return (
    <Card title="Revisions">
      {live.length === 0 && <p class="muted">No revision has been created.</p>}
      <div class="revisions">
        {live.toReversed().map((one) => (
          <article key={one.hash} class={one.role} aria-label={`Revision ${one.revision}`}>
            <header>
              <h3>Revision {one.revision}</h3>
              <span class="tag">{one.role}</span>
              {one.deadline && one.size > 0 && one.deadline > observedAt && (
                <span class="timer held">
                  <Icon name="clock" />
                  shrinks in {spanText(observedAt, one.deadline)}
                </span>
              )}
            </header>
            <Images images={one.images} />
            {one.size + one.pods.length > 0 ? (
              <Pods revision={one} now={observedAt} />
            ) : (
              <small>No pods</small>
            )}
          </article>
        ))}
      </div>
    </Card>
  );
}

function Outcome({ revision }: { revision: RevisionView }): VNode | null {
  const text = outcomeOf(revision);
  const tone = isRejected(revision) ? 'bad' : revision.good ? 'good' : 'old';
  return text ? <span class={`tag ${tone}`}>{text}</span> : null;
}

export function History({ view: { revisions, observedAt } }: { view: RolloutView }): VNode {
  return (
    <Card title="History" aside={`${revisions.length} kept`}>
      <ol class="history">
        {revisions.map((one) => (
          <li key={one.hash}>
            <header>
              <b>Revision {one.revision}</b>
              {one.role !== 'old' && <span class={`tag ${one.role}`}>{one.role}</span>}
              <Outcome revision={one} />
              {one.createdAt && <Ago at={one.createdAt} now={observedAt} />}
            </header>
            <Images images={one.images} />
          </li>
        ))}
      </ol>
    </Card>
  );
}
