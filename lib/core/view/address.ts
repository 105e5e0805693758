/** Where a command leads. Advice that is pasted into another shell must lead to the same cluster. */

export interface Address {
  api?: string;
  cluster?: string;
  kubeconfig?: string;
  context?: string;
  instanceId?: string;
}

const FLAGS: Record<keyof Address, string> = {
  api: '--api',
  cluster: '--cluster',
  kubeconfig: '--kubeconfig',
  context: '--context',
  instanceId: '--instance-id',
};

const COMMANDS = /`((sluice \w+|kubectl)[^`]*)`/g;
/** These cannot go through an API. */
const ON_KUBECONFIG = [
  'kubectl',
  'sluice install',
  'sluice run',
  'sluice adopt',
  'sluice release',
  'sluice thaw',
];

/** Such as `context production`. */
export function targetText({ api, cluster, context }: Address): string {
  return api === undefined ? `context ${context}` : `cluster ${cluster} through ${new URL(api).origin}`;
}

export const quoted = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

function addressFor(program: string, address: Address): Address {
  if (program === 'sluice lint' || program === 'sluice deploy') return {};
  if (!ON_KUBECONFIG.includes(program)) return address;
  // Which context is the API's cluster is not known here. A placeholder fails, where no flag would act on another.
  if (address.api !== undefined) return { context: 'CONTEXT' };
  const takesId = !['kubectl', 'sluice install', 'sluice thaw'].includes(program);
  return takesId ? address : { ...address, instanceId: undefined };
}

/** Adds the connection flags to each command that the text has between backticks. */
export function addressed(text: string, address: Address): string {
  return text.replace(COMMANDS, (_, command: string, program: string) => {
    const values = addressFor(program, address);
    const flags = (Object.keys(FLAGS) as (keyof Address)[]).flatMap((key) => {
      const value = values[key];
      return value === undefined ? [] : [FLAGS[key], quoted(value)];
    });
    return `\`${[command, ...flags].join(' ')}\``;
  });
}
