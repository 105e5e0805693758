import { countText, percentText } from '../../core/view/explanation.ts';
import { strategyOf } from '../../core/view/labels.ts';
import { durationText } from '../../core/view/time.ts';
import { explanationLines } from '../commands/get.ts';
import { warningOf } from '../failure.ts';
import { hanging, headingsOf, type Line, plain, type Tone, tableOf, toned } from '../terminal/text.ts';
import type { Forecast, Version } from './forecast.ts';
import type { Entry } from './timeline.ts';
import { WAVE_HEADINGS, WAVE_LEGEND, type WaveEntry, waveCellsOf } from './waves.ts';

export interface Report {
  rollouts: Forecast[];
  waves?: WaveEntry[];
  assumptions: string[];
}

const TONES: Record<Entry['kind'], Tone | undefined> = {
  size: undefined,
  route: 'cyan',
  gate: 'yellow',
  guard: 'yellow',
  workload: undefined,
  background: 'yellow',
  healthy: 'green',
};
const HEADINGS = ['Time', 'Traffic', 'Pods', 'What happens'];
const UNCHANGED = 'No pod or route would change.';
const STUCK = 'It would not finish.';
const NO_RELEASE =
  'The manifests hold no Rollout, nor anything that one refers to or tracks, so they start no release.';
const LEGEND = 'Traffic is the share of the revision being released; Pods counts every revision.';

function titleOf(forecast: Forecast): string {
  return `${strategyOf(forecast)}, ${countText(forecast.replicas, 'replica')}`;
}

function versionsOf({ from, to }: Forecast): string[][] {
  const text = ({ revision, images }: Version): string => `revision ${revision} (${images.join(', ')})`;
  if (!to) return [];
  if (from?.revision === to.revision) return [['At', text(to)]];
  return [
    ['From', from ? text(from) : 'nothing: this is its first release'],
    ['To', text(to)],
  ];
}

function totalsOf({ timeline, leastSeconds, peakExtraPods, replicas, alarms }: Forecast): string[][] {
  if (timeline.length === 0) return [];
  const gates = timeline.flatMap((entry) =>
    entry.kind === 'gate' ? [entry.gate === 'unpause' ? 'resume' : entry.gate] : [],
  );
  const tally = [...new Set(gates)].map((gate) => {
    const count = gates.filter((each) => each === gate).length;
    return gate === 'analysis' && count > 1 ? `${count} analyses` : countText(count, gate);
  });
  tally.unshift(...new Set(timeline.flatMap((entry) => (entry.kind === 'guard' ? entry.gate : []))));
  if (timeline.some(({ kind }) => kind === 'background')) tally.push('a background analysis');
  return [
    ...(leastSeconds === undefined ? [] : [['Least duration', durationText(leastSeconds * 1000)]]),
    ['Peak extra pods', `${peakExtraPods}, beside the ${countText(replicas, 'replica')}`],
    ['Gates', tally.join(', ') || 'none'],
    ...(alarms ? [['Alarms', `${alarms.join(', ')} (assumed not to fire)`]] : []),
  ];
}

function warningsOf({ capacityLoss: loss }: Forecast): string[] {
  return loss
    ? [`Capacity falls from ${loss.from} pods to ${loss.to}. Raise spec.replicas, unless that is meant.`]
    : [];
}

function cellsOf({ seconds, traffic, pods, text }: Entry): [string, string, string, string] {
  return [durationText(seconds * 1000), percentText(Math.round(traffic * 10) / 10), String(pods), text];
}

export function reportLines({ rollouts, waves, assumptions }: Report): Line[] {
  const facts = (rows: string[][]): Line[] =>
    tableOf(rows.map(([name = '', value = '']) => [toned('dim', name), value]));
  const sections = rollouts.flatMap((forecast) => {
    const rows = forecast.timeline.map((entry) => [
      ...cellsOf(entry).slice(0, -1),
      toned(TONES[entry.kind], entry.text),
    ]);
    const table = tableOf([headingsOf(...HEADINGS.map((heading) => heading.toUpperCase())), ...rows]);
    return [
      hanging([toned('bold', `${forecast.namespace}/${forecast.name}`), '  '], titleOf(forecast)),
      ...facts(versionsOf(forecast)),
      '',
      ...(rows.length > 0 ? [...table, '', ...facts(totalsOf(forecast))] : [UNCHANGED]),
      ...warningsOf(forecast).flatMap((text) => ['', warningOf(text)]),
      ...(forecast.stuck ? ['', toned('red', STUCK), ...explanationLines(forecast.stuck)] : []),
      '',
    ];
  });
  const legend = rollouts.some(({ timeline }) => timeline.length > 0) ? [LEGEND] : [];
  return [
    ...(rollouts.length > 0 ? sections : [NO_RELEASE, '']),
    ...(waves
      ? [
          ...tableOf([
            headingsOf(...WAVE_HEADINGS.map((heading) => heading.toUpperCase())),
            ...waves.map(waveCellsOf),
          ]),
          '',
        ]
      : []),
    ...[...legend, ...(waves ? [WAVE_LEGEND] : []), ...assumptions].map((text) => toned('dim', text)),
  ];
}

/** No markup, cell or mention can come out of it. */
function escaped(text: string): string {
  return plain(text)
    .replace(/[\\`*_[\]<>|~&#!$]/g, '\\$&')
    .replaceAll('@', '@&#8203;');
}

export function reportMarkdown({ rollouts, waves, assumptions }: Report): string {
  const row = (cells: readonly string[]): string => `| ${cells.map(escaped).join(' | ')} |`;
  const sections = rollouts.flatMap((forecast) => {
    const { namespace, name, timeline, stuck } = forecast;
    const facts = [...versionsOf(forecast), ...totalsOf(forecast)].map(
      ([key, value = '']) => `- **${key}:** ${escaped(value)}`,
    );
    const table = [row(HEADINGS), '| ---: | ---: | ---: | --- |', ...timeline.map(cellsOf).map(row)];
    const causes = stuck && [stuck.headline, ...stuck.reasons.map(({ text }) => text)].map(escaped).join(' ');
    return [
      `### ${escaped(`${namespace}/${name}`)}: ${titleOf(forecast)}`,
      ...(causes ? [`> **${STUCK}** ${causes}`] : []),
      ...warningsOf(forecast).map((text) => `> **Warning:** ${escaped(text)}`),
      facts.join('\n'),
      timeline.length > 0 ? table.join('\n') : UNCHANGED,
    ];
  });
  if (waves) {
    const table = [
      row(WAVE_HEADINGS),
      '| ---: | --- | ---: | ---: | --- |',
      ...waves.map(waveCellsOf).map(row),
    ];
    sections.push('### Waves', table.join('\n'), escaped(WAVE_LEGEND));
  }
  return `${[...(rollouts.length > 0 ? sections : [NO_RELEASE]), `<sub>${[LEGEND, ...assumptions].map(escaped).join(' ')}</sub>`].filter(Boolean).join('\n\n')}\n`;
}
