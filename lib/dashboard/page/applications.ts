/** Sorts a fleet's Rollouts into applications: those of one name, and those that follow one another. */
import type { FleetRow } from '../../core/view/fleet/fleet.ts';
import type { Gap, Listing } from '../protocol.ts';
import { GROUPS } from './sieve.ts';

/** With no `row`, its cluster does not answer. */
export interface Member extends Gap {
  row?: FleetRow;
}

export interface Application {
  /** `namespace/name` of the member that comes last in the waves. */
  title: string;
  /** In wave order. */
  members: Member[];
  rows: FleetRow[];
}

export const nameOf = ({ namespace, name }: Member): string => `${namespace}/${name}`;

function memberOf(row: FleetRow): Member {
  const { namespace, name, passage } = row.rollout;
  const after = (passage?.after ?? []).map(({ upstream }) => upstream);
  return { cluster: row.cluster, namespace, name, wave: row.wave, after, row };
}

const rankOf = ({ rows }: Application): number =>
  Math.min(GROUPS.length, ...rows.map(({ rollout }) => GROUPS.indexOf(rollout.phase)));

/** Trouble first. */
export function applicationsOf({ rows, gaps, clusters }: Listing): Application[] {
  const all: Member[] = [...rows.map(memberOf), ...gaps];
  const links = new Map<string, string>();
  function rootOf(name: string): string {
    const next = links.get(name);
    return next === undefined ? name : rootOf(next);
  }
  for (const member of all) {
    for (const upstream of member.after) {
      const [from, to] = [rootOf(upstream.slice(upstream.indexOf('/') + 1)), rootOf(nameOf(member))];
      if (from !== to) links.set(from, to);
    }
  }
  const orderOf = ({ cluster }: Member): number => clusters.findIndex((one) => one.cluster === cluster);
  const applications = new Map<string, Application>();
  for (const member of all.sort((a, b) => a.wave - b.wave || orderOf(a) - orderOf(b))) {
    const root = rootOf(nameOf(member));
    const application = applications.get(root) ?? { title: '', members: [], rows: [] };
    application.title = nameOf(member);
    application.members.push(member);
    if (member.row) application.rows.push(member.row);
    applications.set(root, application);
  }
  return [...applications.values()].sort((a, b) => rankOf(a) - rankOf(b) || a.title.localeCompare(b.title));
}
