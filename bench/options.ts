import { Command, InvalidArgumentError, Option } from 'commander';

/** In the order they run. The last two leave their Rollouts behind. */
export const ROWS = [
  'fleet-view',
  'followers',
  'latency',
  'fleet',
  'writes',
  'deadline',
  'cold-start',
  'memory',
  'cost',
  'sweep',
] as const;
export type RowName = (typeof ROWS)[number];

export const CONTENDERS = ['sluice', 'argo', 'argo-unthrottled'] as const;
export type ContenderName = (typeof CONTENDERS)[number];

export interface Options {
  rows: RowName[];
  contenders: ContenderName[];
  samples: number;
  canaries: number;
  releases: number;
  rollouts: number;
  costRollouts: number;
  clusters: number;
  viewRollouts: number;
  podSeconds: number;
  argoSeconds: number;
  argoController?: string;
  argoCrds?: string;
  profile?: string;
}

function count(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError('give a whole number from 1 to 999999');
  return Number(text);
}

export function optionsOf(argv: readonly string[]): Options {
  const { env } = process;
  const options = new Command('npm run bench --')
    .description("Measures Sluice's bundles and Argo's controller in turn, on one real control plane.")
    .addOption(new Option('--rows <names...>', 'what to measure').choices(ROWS).default(ROWS))
    .addOption(
      new Option('--contenders <names...>', 'whom to measure').choices(CONTENDERS).default(CONTENDERS),
    )
    .option('--samples <n>', 'latency, deadline, followers and cold-start: samples of each figure', count, 20)
    .option('--canaries <n>', 'fleet: canaries released at once', count, 200)
    .option('--clusters <n>', 'fleet-view: clusters', count, 20)
    .option('--view-rollouts <n>', 'fleet-view: Rollouts in each', count, 100)
    .option('--releases <n>', 'memory: releases through one process', count, 1000)
    .option('--rollouts <n>', 'sweep: Rollouts at rest; a tenth of them are measured too', count, 10_000)
    .option('--argo-seconds <n>', "sweep: how long Argo's memory is observed", count, 30)
    .option('--cost-rollouts <n>', 'cost: Rollouts at rest', count, 300)
    .option('--pod-seconds <n>', 'cost: how long a pod takes to start', count, 10)
    .option('--argo-controller <path>', "Argo's controller (ARGO_CONTROLLER)", env.ARGO_CONTROLLER)
    .option('--argo-crds <folder>', "Argo's CRDs, in place of Sluice's (ARGO_CRDS)", env.ARGO_CRDS)
    .option('--profile <folder>', "write CPU profiles of Sluice's processes there; it slows them")
    .parse(argv, { from: 'user' })
    .opts<Options>();
  const contenders = options.contenders.filter((name) => name === 'sluice' || options.argoController);
  return { ...options, contenders, rows: ROWS.filter((row) => options.rows.includes(row)) };
}
