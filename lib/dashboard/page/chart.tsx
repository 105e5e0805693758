import type { VNode } from 'preact';
import type { RolloutView } from '../../core/model/view.ts';
import { countText } from '../../core/view/explanation.ts';
import { Ago, Badge, markOf } from './parts.tsx';
import { numbersIn, numberText, ticksOf } from './series.ts';

type MetricView = RolloutView['runs'][number]['metrics'][number];

/** A pass is a dot and anything else a cross, so that they differ without colour. */
function Point({ x, y, phase, title }: { x: string; y: string; phase: string; title: string }): VNode {
  const [tone] = markOf(phase);
  return (
    <svg x={x} y={y} class={`point ${tone}`}>
      <title>{title}</title>
      {tone === 'good' || tone === 'busy' ? <circle r="4" /> : <path d="M-4-4l8 8M4-4l-8 8" />}
    </svg>
  );
}

/** Positions are percentages, so the plot fits any width and its text is never stretched. */
function Plot({ name, measurements }: MetricView): VNode {
  const rows = measurements.map(({ value }) => numbersIn(value));
  const ticks = ticksOf(rows.flat());
  const [low = 0, high = 1] = [ticks[0], ticks.at(-1)];
  const x = (index: number): string => `${((index + 0.5) / rows.length) * 100}%`;
  // A measurement without a number sits on the floor.
  const y = (value: number): string =>
    `${Number.isNaN(value) ? 100 : ((high - value) / (high - low)) * 100}%`;
  const labelWidth = Math.max(0, ...ticks.map((tick) => numberText(tick).length + 1));
  return (
    <div class={ticks.length > 0 ? 'plot' : 'plot flat'} style={{ paddingLeft: `${labelWidth}ch` }}>
      <svg role="img" aria-label={`Chart of ${name}`}>
        {ticks.length === 0 && <line class="rule" x2="100%" y1="100%" y2="100%" />}
        {ticks.map((tick) => (
          <g key={tick}>
            <line class="rule" x2="100%" y1={y(tick)} y2={y(tick)} />
            <text x="-6" y={y(tick)}>
              {numberText(tick)}
            </text>
          </g>
        ))}
        {rows.flatMap((row, index) =>
          row.map((value, series) => {
            const next = rows[index + 1]?.[series] ?? Number.NaN;
            if (Number.isNaN(value + next)) return null;
            const ends = { x1: x(index), y1: y(value), x2: x(index + 1), y2: y(next) };
            return <line key={`${index}/${series}`} class="trace" {...ends} />;
          }),
        )}
        {measurements.flatMap(({ phase, value, message }, index) =>
          rows[index]?.map((number, series) => (
            <Point
              key={`${index}/${series}`}
              x={x(index)}
              y={y(number)}
              phase={phase}
              title={[phase, value, message].filter(Boolean).join(': ')}
            />
          )),
        )}
      </svg>
    </div>
  );
}

function latestOf({ measurements }: MetricView): string | undefined {
  const value = measurements.findLast((one) => one.value)?.value;
  const numbers = numbersIn(value);
  return numbers.some(Number.isNaN) ? value : numbers.map(numberText).join(', ');
}

export function Chart({ metric, now }: { metric: MetricView; now: string }): VNode {
  const { name, measurements } = metric;
  const passed = measurements.filter(({ phase }) => phase === 'Successful').length;
  const at = measurements.at(-1)?.at;
  return (
    <figure class="chart">
      <figcaption>
        <span>{name}</span> <b class="clipped">{latestOf(metric)}</b>
      </figcaption>
      <Plot {...metric} />
      <details>
        <summary>
          <span class="more">
            {passed} of {countText(measurements.length, 'measurement')} passed
          </span>
          {at && <Ago at={at} now={now} />}
        </summary>
        <ul>
          {measurements.toReversed().map(({ phase, value, message, at }, index) => (
            <li key={index}>
              <Badge phase={phase} />
              <span class="mono">{[value, message].filter(Boolean).join(' ')}</span>
              {at && <Ago at={at} now={now} />}
            </li>
          ))}
        </ul>
      </details>
    </figure>
  );
}
