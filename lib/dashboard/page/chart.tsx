import type { VNode } from 'preact';
import type { MetricView } from '../../core/model/view.ts';
import { conditionsOf, countText } from '../../core/view/explanation.ts';
import { Ago, Badge, markOf } from './parts.tsx';
import { numbersIn, numberText, ticksOf } from './series.ts';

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
function Plot({ name, measurements, thresholds = [] }: MetricView): VNode {
  const rows = measurements.map(({ value }) => numbersIn(value));
  const limits = rows.flat().some(Number.isFinite) ? thresholds : [];
  const ticks = ticksOf([...rows.flat(), ...limits]);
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
        {ticks.length > 0 &&
          limits.map((limit) => (
            <g key={limit} class="threshold">
              <line x2="100%" y1={y(limit)} y2={y(limit)} />
              <text x="100%" y={y(limit)} dy="-8">
                limit {numberText(limit)}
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

function valueText(value: string | undefined): string | undefined {
  const numbers = numbersIn(value);
  return numbers.some(Number.isNaN) ? value : numbers.map(numberText).join(', ');
}

interface ChartProps {
  metric: MetricView;
  now: string;
  /** It stopped the release, so the values at fault are spelt out. */
  decisive?: boolean;
}

export function Chart({ metric, now, decisive }: ChartProps): VNode {
  const { name, measurements, dryRun } = metric;
  const faults = measurements
    .filter(({ phase }) => markOf(phase)[0] === 'bad' || phase === 'Inconclusive')
    .map(({ value, message, phase }) => valueText(value) || message || phase);
  const passed = measurements.filter(({ phase }) => phase === 'Successful').length;
  const at = measurements.at(-1)?.at;
  return (
    <figure class="chart">
      <figcaption>
        <span>
          {name} {decisive && <Badge phase={metric.phase} />}
          {dryRun && <span class="tag old">dry run</span>}
        </span>{' '}
        <b class="clipped">{valueText(measurements.findLast(({ value }) => value)?.value)}</b>
      </figcaption>
      {conditionsOf(metric).map(([lead, condition]) => (
        <small key={lead}>
          {lead} <code>{condition}</code>
        </small>
      ))}
      {decisive && faults.length > 0 && <p class="fault">Did not pass: {[...new Set(faults)].join('; ')}</p>}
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
