import type { VNode } from 'preact';
import type { RolloutView } from '../../core/model/view.ts';
import { Chart } from './chart.tsx';
import { Ago } from './parts.tsx';

/** The server's account of why a release stopped: who stopped it, or the metrics that did. */
export function Stop({ view: { stop, rolledBack, observedAt } }: { view: RolloutView }): VNode | null {
  if (!stop) return null;
  const { by, sender = 'a person', reason, at, runs, cause } = stop;
  return (
    <section class="cause" aria-label="Why it stopped">
      <p>
        {rolledBack ? 'Rolled back' : 'Aborted'} by {by === 'person' ? sender : 'Sluice'},{' '}
        <Ago at={at} now={observedAt} />
        {reason && (
          <>
            : <q>{reason}</q>
          </>
        )}
      </p>
      <div class="charts">
        {runs.flatMap(({ name, metrics }) =>
          metrics.map((metric) => (
            <Chart key={`${name}/${metric.name}`} metric={metric} now={observedAt} decisive />
          )),
        )}
      </div>
      {runs.some(({ metrics }) => metrics.length > 0) && <small>{cause}</small>}
    </section>
  );
}
