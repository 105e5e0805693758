/** What the demo says around its tables. */
import { DEFAULT_SETTLE_SECONDS } from '../../lambda/settings.ts';
import { markOf } from '../show/marks.ts';
import { hanging, type Line, tableOf, toned } from '../terminal/text.ts';
import { FLEET_APP } from './fleet-play.ts';
import { FLEET_SCENARIOS } from './fleet-scenarios.ts';
import { REQUESTS_PER_SECOND } from './play.ts';
import { NAMESPACE } from './sandbox.ts';
import { type Finding, SCENARIOS, STANDBY, type Titled } from './scenarios.ts';
import { type Counts, numberText, WIDTH } from './table.ts';

const ALL: readonly Titled[] = [...SCENARIOS, ...FLEET_SCENARIOS];

export function introOf(lagSeconds: number): Line[] {
  return [
    [toned('bold', 'Sluice'), ': blue-green and canary releases that drop no request'],
    '',
    "Sluice's real functions run these releases on clusters inside this process.",
    `Pods, metrics, alarms and time are simulated, and so are ${REQUESTS_PER_SECOND} requests a second,`,
    `through a proxy that hears of route changes ${lagSeconds} s late. A request fails if it`,
    'finds no ready pod; one that the app answers with an error counts as served.',
    '',
    toned('dim', '80% share of the traffic    ● available pod    ○ starting pod    ▸ what you do'),
  ];
}

function ruleOf(title: string, aside: string): Line[] {
  const rule = '─'.repeat(Math.max(1, WIDTH - title.length - aside.length - 2));
  return ['', [toned('bold', title), toned('dim', ` ${rule} ${aside}`)]];
}

export function titleOf(scenario: Titled): Line[] {
  return ruleOf(`${ALL.indexOf(scenario) + 1}. ${scenario.title}`, `examples/${scenario.example}.yaml`);
}

export function findingOf({ text, holds }: Finding): Line {
  return holds
    ? hanging([' ', markOf('Successful'), ' '], text)
    : hanging([' ', markOf('Failed', 'Not as it should be: ')], text);
}

export function totalOf({ served, failed }: Counts, lagSeconds: number): Line[] {
  const text = `${ALL.length} scenarios: ${numberText(served)} requests served, ${numberText(failed)} failed`;
  const advice = [
    `Sluice allows proxies ${DEFAULT_SETTLE_SECONDS} s by default. For a slower one, raise the annotation`,
    'sluice/settle-seconds, and scaleDownDelaySeconds with it.',
  ];
  return [
    '',
    markOf(failed > 0 ? 'Failed' : 'Successful', text),
    ...(failed > 0 && lagSeconds > DEFAULT_SETTLE_SECONDS ? advice : []),
  ];
}

export function invitationOf(url: string, env: NodeJS.ProcessEnv): Line[] {
  // After `npm start` in a clone, there is no `sluice` on the PATH.
  const sluice = env.npm_lifecycle_event === 'start' ? 'node dist/sluice.mjs' : 'sluice';
  const target = `${STANDBY.name} -n ${NAMESPACE}`;
  return [
    ...ruleOf('Your turn', 'Ctrl-C to stop'),
    `Time now runs at its real speed, and ${STANDBY.name} is paused, ready to promote.`,
    `A new version of ${FLEET_APP} has set out across the fleet.`,
    '',
    ...tableOf([
      [toned('dim', 'Dashboard'), toned('cyan', `${url}/`)],
      [toned('dim', 'API'), `curl ${url}/clusters/default/namespaces/${NAMESPACE}/rollouts`],
      [toned('dim', 'CLI'), `export SLUICE_API=${url}`],
      ['', `${sluice} get ${target}`],
      ['', `${sluice} promote ${target}`],
      ['', `${sluice} get ${FLEET_APP} -n ${NAMESPACE} --all-clusters`],
      ['', `${sluice} rollback ${FLEET_APP} -n ${NAMESPACE} --all-clusters`],
    ]),
    '',
  ];
}
