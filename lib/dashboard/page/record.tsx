import type { VNode } from 'preact';
import { droppedText, headlineOf } from '../../core/model/record-text.ts';
import type { RolloutView } from '../../core/model/view.ts';
import { Ago, Card } from './parts.tsx';

export function ReleaseRecord({ view: { record, observedAt } }: { view: RolloutView }): VNode | null {
  if (!record || record.entries.length + record.dropped === 0) return null;
  return (
    <Card title="Record" aside="newest first">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so a keyboard must be able to reach it */}
      <ol class="history record" tabIndex={0}>
        {record.entries.toReversed().map((entry, index) => (
          <li key={index}>
            <header>
              <b>{headlineOf(entry)}</b>
              <span class="muted">
                revision {entry.revision}
                {entry.sender && ` · ${entry.sender}`}
              </span>
              <Ago at={entry.at} now={observedAt} />
            </header>
            {entry.message && <small>{entry.message}</small>}
            {entry.reason && <q>{entry.reason}</q>}
          </li>
        ))}
      </ol>
      {record.dropped > 0 && <small>{droppedText(record.dropped)}</small>}
    </Card>
  );
}
