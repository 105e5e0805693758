import { Command, InvalidArgumentError, Option } from 'commander';

/** In the order they run. The last three leave their Rollouts behind. */
export const ROWS = [
  'fleet-view',
  'followers',
  'commands',
  'scale',
  'canary',
  'cold-start',
  'list',
  'deadline',
  'memory',
  'crowd',
  'cost',
  'growth',
  'sweep',
] as const;
export type RowName = (typeof ROWS)[number];

const ON_REQUEST: readonly RowName[] = ['fleet-view', 'followers', 'scale', 'deadline', 'memory', 'growth'];

export const CONTENDERS = ['sluice', 'argo', 'argo-unthrottled'] as const;
export type ContenderName = (typeof CONTENDERS)[number];

export interface Options {
  rows: RowName[];
  contenders: ContenderName[];
  /** Each row has a default of its own. */
  count?: number;
  repeats: number;
  samples: number;
  delays: number[];
  settleSeconds: number;
  podSeconds: number;
  argoSeconds: number;
  clusters: number;
  argoController?: string;
  argoCrds?: string;
  out: string;
  profile?: string;
  trace?: boolean;
}

function whole(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError('give a whole number from 1 to 999999');
  return Number(text);
}

function delays(text: string): number[] {
  if (!/^\d{1,3}(,\d{1,3})*$/.test(text)) throw new InvalidArgumentError('give milliseconds, such as 0,2,20');
  return text.split(',').map(Number);
}

export function optionsOf(argv: readonly string[]): Options {
  const { env } = process;
  const usual = ROWS.filter((row) => !ON_REQUEST.includes(row));
  const options = new Command('npm run bench --')
    .description("Measures Sluice's bundles and Argo's controller in turn, on one real control plane.")
    .addOption(new Option('--rows <names...>', 'what to measure').choices(ROWS).default(usual))
    .addOption(
      new Option('--contenders <names...>', 'whom to measure').choices(CONTENDERS).default(CONTENDERS),
    )
    .option(
      '--count <n>',
      'Rollouts in crowd (200), list and cost (300), sweep and growth (10000) and each cluster of fleet-view (100); releases in memory (1000)',
      whole,
    )
    .option('--repeats <n>', 'runs of each figure', whole, 3)
    .option('--samples <n>', 'samples in each run, of a figure that takes under a second', whole, 10)
    .option(
      '--delays <ms,...>',
      "commands: what is added to each of the contender's round trips",
      delays,
      [0, 2, 20],
    )
    .option('--settle-seconds <n>', "canary: Sluice's settle time", whole, 10)
    .option('--pod-seconds <n>', 'cost: how long a pod takes to start', whole, 10)
    .option(
      '--argo-seconds <n>',
      "sweep: how long Argo's memory is observed, once its caches are full",
      whole,
      10,
    )
    .option('--clusters <n>', 'fleet-view: clusters', whole, 20)
    .option('--argo-controller <path>', "Argo's controller (ARGO_CONTROLLER)", env.ARGO_CONTROLLER)
    .option('--argo-crds <folder>', "Argo's CRDs, in place of Sluice's (ARGO_CRDS)", env.ARGO_CRDS)
    .option('--out <file>', 'where the table is kept, from its first row on', 'dist/bench.md')
    .option('--profile <folder>', "write CPU profiles of Sluice's processes there; it slows them")
    .option('--trace', 'print the requests behind a figure, and when the server had each')
    .parse(argv, { from: 'user' })
    .opts<Options>();
  const contenders = options.contenders.filter((name) => name === 'sluice' || options.argoController);
  return { ...options, contenders, rows: ROWS.filter((row) => options.rows.includes(row)) };
}
