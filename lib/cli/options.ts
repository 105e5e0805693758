import { type Command, InvalidArgumentError, Option } from 'commander';
import { secondsOf } from '../core/kube/duration.ts';
import { MAX_REASON_LENGTH } from '../core/model/command.ts';

export interface Kubeconfig {
  kubeconfig?: string;
  context?: string;
  /** Every `--context` that was given. `context` is the last. */
  contexts?: string[];
}

export interface Connection extends Kubeconfig {
  namespace?: string;
  api?: string;
  cluster?: string;
  instanceId?: string;
  /** Every `--cluster` that was given. `cluster` is the last. */
  clusters?: string[];
  allClusters?: boolean;
}

/** For a command that takes `--all-clusters`. Naming several clusters says the same of those alone. */
export const isFleet = ({ allClusters, contexts = [], clusters = [] }: Connection): boolean =>
  Boolean(allClusters) || contexts.length > 1 || clusters.length > 1;

export function allClustersOption(): Option {
  return new Option(
    '--all-clusters',
    'every cluster of the API, or context of the kubeconfig; repeat --cluster or --context for only some',
  );
}

/** Keeps each value of `--context` in `contexts`, and of `--cluster` in `clusters`. */
function keepingEach(command: Command, flag: 'context' | 'cluster'): Command {
  return command.on(`option:${flag}`, (name: string) =>
    command.setOptionValue(`${flag}s`, [...new Set(repeated(name, command.getOptionValue(`${flag}s`)))]),
  );
}

export function withKubeconfig(command: Command): Command {
  return keepingEach(command, 'context')
    .optionsGroup('Connection:')
    .option('--kubeconfig <file>', 'use this kubeconfig (else KUBECONFIG, then ~/.kube/config)', filled)
    .option('--context <name>', 'use this context of the kubeconfig', filled)
    .optionsGroup('Options:');
}

export function withConnection(command: Command): Command {
  const direct = ['kubeconfig', 'context', 'instanceId'];
  keepingEach(command, 'cluster')
    .optionsGroup('Connection:')
    .option('-n, --namespace <name>', "the namespace (else the context's, or default)", objectName);
  return withKubeconfig(command)
    .optionsGroup('Connection:')
    .addOption(instanceOption())
    .addOption(new Option('--api <url>', 'go through this Sluice API (else SLUICE_API)').conflicts(direct))
    .addOption(
      new Option('--cluster <name>', "the API's cluster (else SLUICE_CLUSTER, or default)")
        .argParser(filled)
        .conflicts(direct),
    )
    .optionsGroup('Options:');
}

export function instanceOption(): Option {
  return new Option(
    '--instance-id <id>',
    'act on Rollouts with this controller instance id (else SLUICE_INSTANCE_ID)',
  );
}

export function outputOption(...others: string[]): Option {
  return new Option('-o, --output <format>', 'print as').choices(['json', 'yaml', ...others]);
}

/** What every command to a Rollout takes. */
export interface Steering extends Connection {
  revision?: number;
  pin?: string;
  reason?: string;
}

export function withSteering(command: Command): Command {
  return command
    .addOption(reasonOption())
    .option('--revision <n>', 'act only if the Rollout is at this revision', wholeNumber(1))
    .option('--pin <pin>', 'act only at this attempt and gate, from get -o json', filled);
}

export function reasonOption(help = 'say why; history keeps it'): Option {
  return new Option('--reason <text>', help).argParser(reasonText);
}

function reasonText(text: string): string {
  if (text.length <= MAX_REASON_LENGTH) return text;
  throw new InvalidArgumentError(`A reason has at most ${MAX_REASON_LENGTH} characters.`);
}

/** `--context "$UNSET"` must not come to mean the current context. */
function filled(text: string): string {
  if (text.trim() !== '') return text;
  throw new InvalidArgumentError('It is empty; give a value, or leave the flag out.');
}

export function timeoutOption(fallback: string): Option {
  return new Option('--timeout <duration>', 'give up after this long')
    .argParser(durationMs)
    .default(durationMs(fallback), fallback);
}

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
    throw new InvalidArgumentError(`Give a whole number ${range}.`);
  };
}

export function durationMs(text: string): number {
  const seconds = secondsOf(text);
  if (seconds === undefined) throw new InvalidArgumentError('Give a duration such as 90s, 10m or 1h30m.');
  return seconds * 1000;
}

/** Names go into request paths, where `..` or a slash would address something else. */
export function objectName(text: string): string {
  if (/^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError('A name has only lower-case letters, digits, "-" and ".".');
}

/** Also takes kubectl's `rollout/web`. */
export function rolloutName(text: string): string {
  return objectName(text.replace(/^(ro|rollouts?)(\.argoproj\.io)?\//, ''));
}

export function repeated(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text];
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}
