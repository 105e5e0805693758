/** What a bulk command has to do, and how that is shown. */
import type { Fleet } from '../client/fleet.ts';
import { EXIT } from '../exit.ts';
import type { Shell } from '../shell.ts';
import { resultLine } from '../show/result.ts';
import { type Output, show } from '../terminal/data.ts';
import { hanging, type Line, type Tone, toned } from '../terminal/text.ts';

const TONES = {
  planned: 'cyan',
  done: 'green',
  'already done': 'green',
  skipped: 'dim',
  'timed out': 'yellow',
  failed: 'red',
} as const satisfies Record<string, Tone>;

export interface Outcome {
  result: keyof typeof TONES;
  message: string;
}

/** One Rollout, or a whole cluster. */
export interface Item extends Outcome {
  cluster: string;
  namespace?: string;
  name?: string;
  /** The one that was shown. */
  revision?: number;
  /** Makes the change that was shown, or none. */
  send?(): Promise<Outcome>;
  /** Waits for it to take effect. */
  follow?(): Promise<Outcome>;
}

const widthOf = (words: readonly string[]): number => Math.max(...words.map(({ length }) => length)) + 2;

/** The columns are as wide as they could need to be, because rows are printed as they come. */
export function itemLines(items: readonly Item[], clusters: readonly string[]): Line[] {
  return items.map(({ cluster, namespace, name, result, message }) =>
    hanging(
      [toned(TONES[result], result.padEnd(widthOf(Object.keys(TONES)))), cluster.padEnd(widthOf(clusters))],
      `${name ? `${namespace}/${name}: ` : ''}${message}`,
    ),
  );
}

function endingOf(items: readonly Item[]): Outcome['result'] {
  const has = (result: Outcome['result']): boolean => items.some((item) => item.result === result);
  return (['failed', 'timed out', 'done', 'already done'] as const).find(has) ?? 'skipped';
}

/** Prints the last word, and returns the exit code. `refusal` is why nothing was sent. */
export function summarize(
  { terminal }: Shell,
  fleet: Pick<Fleet, 'target'>,
  output: Output,
  items: readonly Item[],
  refusal?: string,
  advice = 'Once the cause is mended, run it again. Nothing is done twice.',
): number {
  const counts = Object.keys(TONES).flatMap((result) => {
    const count = items.filter((item) => item.result === result).length;
    return count > 0 ? `${count} ${result}` : [];
  });
  const idle = items.some(({ name }) => name) ? 'it applies to none of them' : 'no Rollout matches';
  const problem = refusal ?? (endingOf(items) === 'skipped' ? idle : undefined);
  const result = problem ? 'unchanged' : endingOf(items);
  const message = problem ?? counts.join(', ');
  const unfinished = result === 'failed' || result === 'timed out';
  const results = items.map(({ send: _, follow: __, ...item }) => item);
  show(terminal, output, { result, message, target: fleet.target, results }, [
    '',
    ...(unfinished ? [advice] : []),
    resultLine(fleet, result, message, result === 'unchanged' ? 'red' : TONES[result]),
  ]);
  if (result === 'timed out') return EXIT.timedOut;
  return problem || unfinished ? EXIT.failed : EXIT.ok;
}
