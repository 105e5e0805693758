import type { VNode } from 'preact';
import type { RolloutView } from '../../core/model/view.ts';
import { countText } from '../../core/view/explanation.ts';
import { Chart } from './chart.tsx';
import { Badge, Card } from './parts.tsx';

function Run({ run, now }: { run: RolloutView['runs'][number]; now: string }): VNode {
  return (
    <article class="run" aria-label={run.name}>
      <header>
        <Badge phase={run.phase} />
        <h3>{run.name}</h3>
        <span class="muted">
          {run.kind === 'Experiment' && 'experiment, '}revision {run.revision}
        </span>
      </header>
      {run.message && <p class="muted">{run.message}</p>}
      <div class="charts">
        {run.metrics.map((metric) => (
          <Chart key={metric.name} metric={metric} now={now} />
        ))}
      </div>
    </article>
  );
}

export function Analysis({ view: { runs, observedAt } }: { view: RolloutView }): VNode {
  const drawn = (current: boolean): VNode[] =>
    runs
      .filter((run) => (run.current === true) === current)
      .map((run) => <Run key={`${run.kind}/${run.name}`} run={run} now={observedAt} />);
  const earlier = drawn(false);
  return (
    <Card title="Analysis">
      {drawn(true)}
      {earlier.length > 0 && (
        <details class="earlier">
          <summary>
            <span class="more">{countText(earlier.length, 'earlier run')}</span>
          </summary>
          {earlier}
        </details>
      )}
    </Card>
  );
}
