import { CONTENDERS, type ContenderName } from './options.ts';

export type Each<T> = Partial<Record<ContenderName, T>>;

/** One line of the table. */
export interface Line {
  measure: string;
  cells: Each<string>;
  target?: string;
  /** Undefined if there is no target, or what it compares with was not measured. */
  met?: boolean;
  /** Sluice's figure over the one that its target names. */
  ratio?: string;
}

/** By nearest rank, so with fewer than 100 samples the p99 is the worst one. */
export function quantileOf(samples: readonly number[], share: number): number {
  const sorted = samples.toSorted((a, b) => a - b);
  return sorted[Math.max(0, Math.ceil(share * sorted.length) - 1)] ?? Number.NaN;
}

export const medianOf = (samples: readonly number[]): number => quantileOf(samples, 0.5);

export const sumOf = (samples: readonly number[]): number => samples.reduce((sum, each) => sum + each, 0);

export const seconds = (ms: number): string => `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;

export const megabytes = (bytes: number): string =>
  `${(bytes / 2 ** 20).toFixed(bytes < 2 ** 25 ? 1 : 0)} MB`;

export function millis(ms: number): string {
  return ms < 1000 ? `${ms.toFixed(ms < 20 ? 1 : 0)} ms` : seconds(ms);
}

/** The median of the repeats, then the least and the most. */
export function spreadOf(repeats: readonly number[], show: (value: number) => string = millis): string {
  const [median, least, most] = [medianOf(repeats), Math.min(...repeats), Math.max(...repeats)].map(show);
  if (least === most) return `${median}`;
  const unit = / \S+$/.exec(median ?? '')?.[0] ?? '';
  return `${median} (${[least, most].map((text) => text?.replace(unit, '')).join('–')})`;
}

/** Of several samples in each repeat: the median of the repeats' medians. */
export const typicalOf = (repeats: readonly number[][]): number => medianOf(repeats.map(medianOf));

export const p99Of = (repeats: readonly number[][]): number => quantileOf(repeats.flat(), 0.99);

export const latencyOf = (repeats: readonly number[][]): string =>
  `${spreadOf(repeats.map(medianOf))}; p99 ${millis(p99Of(repeats))}`;

/** Rounded up, so that a target that is missed never reads as met. */
export const times = (ratio: number): string => `${(Math.ceil(ratio * 100) / 100).toFixed(2)}×`;

export function cellsOf<T>(results: Each<T>, show: (result: T) => string): Each<string> {
  return Object.fromEntries(Object.entries(results).map(([name, result]) => [name, show(result)]));
}

export function tableOf(lines: readonly Line[]): string {
  const verdictOf = (met?: boolean): string => (met === undefined ? '' : met ? 'yes' : '**no**');
  const head = ['measure', 'Sluice', 'Argo', 'Argo, unthrottled', 'target', 'ratio', 'met'];
  const body = lines.map(({ measure, cells, target = '', ratio = '', met }) => [
    measure,
    ...CONTENDERS.map((name) => cells[name] ?? ''),
    target,
    ratio,
    verdictOf(met),
  ]);
  return [head, head.map(() => '---'), ...body].map((row) => `| ${row.join(' | ')} |`).join('\n');
}
