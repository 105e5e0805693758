import { parse } from 'yaml';
import { Guarded, migrate } from '../gates/rig.ts';
import { alarmEvent } from '../lambda/events.ts';
import { alb, basicCanary, blueGreen, istioHosts, istioSubsets, steps } from './builders.ts';
import { ConfigWorld, tracking } from './config-world.ts';
import { APPROVAL_COMMANDS } from './transcript-approvals.ts';
import { POLICY_COMMANDS } from './transcript-policies.ts';

/**
 * A transcript is a list of blocks: comments, a command, `----`, then every write and wait that it caused.
 * Pods become ready only when told to. A line that starts `+12s` happened that long into an `advance`.
 */

const BUILDERS = {
  'blue-green': blueGreen,
  canary: basicCanary,
  istio: istioHosts,
  'istio-subsets': istioSubsets,
  alb,
};

const NOTICES = { drive: 'notices' } as const;
const NEVER_BY_ITSELF_MS = 1e9;

function manifestsOf(text: string) {
  const [, builder, yaml] = text.match(/^(\S+)\s*(.*)$/s);
  const options = parse(yaml) ?? {};
  return BUILDERS[builder]({ ...options, ...(options.steps && { steps: steps(...options.steps) }) });
}

function worldOf(text: string) {
  if (text === 'nothing') return new Guarded(NOTICES);
  const [, tracked] = text.match(/^tracking (.*)$/s) ?? [];
  return tracked
    ? ConfigWorld.given(tracking(manifestsOf(tracked)))
    : Guarded.serving(manifestsOf(text), NOTICES);
}

function merge(target, patch) {
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete target[key];
    else if (value.constructor === Object && target[key]) merge(target[key], value);
    else target[key] = value;
  }
}

const secondsOf = (text: string) => Number.parseInt(text, 10) * ({ m: 60, h: 3600 }[text.at(-1)] ?? 1);

const setReady = (ready: boolean) => (world: Guarded, text: string) => {
  const [colour, count] = text.split(' ');
  world.tolerate.gaps ||= !ready;
  return world.setReady(colour, ready, count ? Number(count) : undefined);
};

/** Any other word is a route of the API, with YAML for its body. */
const COMMANDS: Record<string, (world: Guarded, text: string) => unknown> = {
  apply: (world, text) =>
    text.split(/\s/)[0] in BUILDERS ? world.apply(manifestsOf(text)) : world.release(text),
  edit: (world, text) => world.edit((rollout) => merge(rollout.spec, parse(text))),
  scale: (world, text) => {
    // Coming up from nothing, there is no pod to serve.
    world.tolerate.gaps ||= text === '0';
    return world.scale(Number(text));
  },
  'patch-status': (world, text) => world.patchStatus(parse(text)),
  ready: setReady(true),
  unready: setReady(false),
  advance: (world, text) => world.advance(secondsOf(text)),
  configure: (world: ConfigWorld, text) => world.configure(text),
  ...POLICY_COMMANDS,
  ...APPROVAL_COMMANDS,
  step: (world) => world.step(),
  annotate: (world, text) => world.annotate(parse(text)),
  // With the event that EventBridge would send.
  alarm: async (world, text) => {
    const [alarmName, state] = text.split(' ');
    world.alarms[alarmName] = state;
    await world.clock.run(world.runner.handlers.tick(alarmEvent(alarmName)));
    await world.settle();
  },
  'add-migration': (world) => world.apply(migrate),
  'end-jobs': (world, text) => world.endJobs(text),
};

async function run(world: Guarded, verb: string, text: string, withEvents: boolean) {
  const start = world.clock.now();
  const lines = [];
  world.journal.length = 0;
  if (verb in COMMANDS) await COMMANDS[verb](world, text);
  else {
    await world.command(verb, parse(text) ?? undefined).catch((error) => {
      const [, status, problem] = error.message.match(/^[a-z/]+: (4\d\d) (.*)/) ?? [];
      if (!status) throw error;
      lines.push(`refused ${status}: ${JSON.parse(problem).detail}`);
    });
  }
  for (const { at, line } of world.journal) {
    if (withEvents || !line.startsWith('event '))
      lines.push(at > start ? `+${(at - start) / 1000}s ${line}` : line);
  }
  for (const { message } of (await world.view()).waitingFor) lines.push(`waiting: ${message}`);
  return lines.map((line) => world.inColours(line));
}

/** Runs the commands of a transcript, with the laws checked after every write, and returns it as it now reads. */
export async function replay(transcript: string) {
  const blocks = [];
  let world: Guarded;
  let withEvents = false;
  for (const block of transcript.trim().split(/\n\n+/)) {
    const [head] = block.split('\n----');
    const [, verb, text] = head.replace(/^#.*\n/gm, '').match(/^(\S+)\s*(.*)$/s);
    let lines = [];
    if (verb === 'given') {
      world = await worldOf(text);
      world.embedded.settings.startMs = NEVER_BY_ITSELF_MS;
    } else if (verb === 'show-events') withEvents = true;
    else lines = await run(world, verb, text, withEvents);
    blocks.push([head, '----', ...lines].join('\n'));
  }
  return `${blocks.join('\n\n')}\n`;
}
