/** What a deploy or a removal will change. */
import type { EksAddress } from '../../cluster/eks/address.ts';
import { type Change, type SettingChange, settingChangesOf } from '../../deploy/changes.ts';
import type { LiveStack } from '../../deploy/cloudformation.ts';
import type { Deployment } from '../../deploy/deploy.ts';
import type { Removal } from '../../deploy/remove.ts';
import type { Site } from '../../deploy/site.ts';
import { FIRST_VERSION, isNewer, VERSION } from '../../operations/version.ts';
import { type Line, type Span, tableOf, toned } from '../terminal/text.ts';

const SIGNS: Record<Change['action'], Span> = {
  add: toned('green', '+'),
  change: toned('yellow', '~'),
  remove: toned('red', '-'),
  keep: toned('dim', '='),
};

/** More than this many of one kind are counted, and not named. */
const NAMED = 4;

/** A stack whose first deploy failed has only its bucket, and no version. */
const versionOf = (live: LiveStack | undefined): string | undefined =>
  live?.outputs.HttpApiUrl && (live.outputs.Version ?? FIRST_VERSION);

function nameOf({ action, id, resource, properties }: Change): string {
  const { RouteKey } = resource.Properties ?? {};
  const name = typeof RouteKey === 'string' ? RouteKey.replace(/\/.*\{namespace\}/, '…') : id;
  if (action === 'keep') return `${name} (leaves the stack, and is not deleted)`;
  return properties.length > 0 ? `${name} (${properties.join(', ')})` : name;
}

/** A row for each change to what exists, and one for each kind of resource that comes or goes. */
function resourceLines(changes: readonly Change[]): Line[] {
  const groups = new Map<string, Change[]>();
  for (const change of changes) {
    const key = change.action === 'change' ? change.id : `${change.action} ${change.resource.Type}`;
    groups.set(key, [...(groups.get(key) ?? []), change]);
  }
  const rows = [...groups.values()].flatMap((group) =>
    group
      .slice(0, 1)
      .map(({ action, resource }) => [
        SIGNS[action],
        resource.Type.replace('AWS::', ''),
        group.length > NAMED ? `${group.length} of them` : group.map(nameOf).join(', '),
      ]),
  );
  return rows.length > 0 ? ['', 'Resources:', ...tableOf(rows, '  ')] : ['', 'No resource changes.'];
}

function settingRow({ name, from, to }: SettingChange): Span[] {
  if (to === undefined)
    return [SIGNS.remove, name, `was ${from}; it is not set here, so it returns to its default`];
  return from === undefined ? [SIGNS.add, name, to] : [SIGNS.change, name, `${from} → ${to}`];
}

function titleOf(from: string | undefined, stack: string): string {
  if (from === undefined) return `Create ${stack} with Sluice ${VERSION}`;
  if (from === VERSION) return `Update ${stack}, which has Sluice ${VERSION}`;
  return `${isNewer(from, VERSION) ? 'Downgrade' : 'Upgrade'} ${stack} from Sluice ${from} to ${VERSION}`;
}

const headOf = (title: string, { region }: Site, caller: string): Line[] => [
  toned('bold', title),
  `In ${region}, as ${caller}`,
];

export function deploymentLines(
  site: Site,
  { caller, live, template, changes, installs, admissions, dropped, dismissals }: Deployment,
): Line[] {
  const settings = settingChangesOf(live?.template, template).map(settingRow);
  const inEach = (clusters: readonly EksAddress[], work: string): Span[][] =>
    clusters.map(({ alias }) => [alias, work]);
  const clusters = [
    ...inEach(installs, 'install the CRDs and roles, or bring them up to date'),
    ...inEach(admissions, 'make the access entry, unless it is there'),
    ...inEach(dropped, 'stop managing its Rollouts'),
    ...inEach(dismissals, 'delete the access entry'),
  ];
  return [
    ...headOf(titleOf(versionOf(live), site.stack), site, caller),
    ...resourceLines(changes),
    ...(settings.length > 0 ? ['', 'Settings:', ...tableOf(settings, '  ')] : []),
    ...(clusters.length > 0 ? ['', 'Clusters:', ...tableOf(clusters, '  ')] : []),
  ];
}

export function removalLines(site: Site, { caller, changes }: Removal): Line[] {
  return [
    ...headOf(`Remove ${site.stack}, with its logs and its access entries`, site, caller),
    ...resourceLines(changes),
  ];
}
