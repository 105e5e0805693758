import type { Sight } from './play.ts';
import type { Case } from './script.ts';
import { type Seen, viewsOf } from './view.ts';

export interface Difference {
  /** The case and its resting point, such as `canary: promote @ 2 promote`. */
  where: string;
  /** The object and its field, such as `Rollout/web status.phase`. */
  path: string;
  argo: unknown;
  sluice: unknown;
}

type Found = Omit<Difference, 'where'>;

/** An object that only one side has is one difference, not one for each field. */
function ofFields({ fields: argo }: Seen, { fields: sluice }: Seen): Found[] {
  return [...new Set([...argo.keys(), ...sluice.keys()])]
    .filter((path) => {
      const [object] = path.split(' ');
      return (
        argo.get(path) !== sluice.get(path) && (object === path || argo.has(object) === sluice.has(object))
      );
    })
    .map((path) => ({ path, argo: argo.get(path), sluice: sluice.get(path) }));
}

/** Which of an Experiment's templates gets somewhere first depends on their pods. */
const areRacing = (first: string, second: string) =>
  first.includes(' Template') && first.split(':')[0] === second.split(':')[0];

/** Events that only one side has, and pairs that the two tell in opposite orders. */
function ofEvents(argo: Seen, sluice: Seen): Found[] {
  const shared = (about: string) => argo.fields.has(about) === sluice.fields.has(about);
  return [...new Set([...argo.events.keys(), ...sluice.events.keys()])].filter(shared).flatMap((about) => {
    const [theirs, ours] = [argo, sluice].map(({ events }) => events.get(about) ?? []);
    const path = `${about} event`;
    const both = theirs.filter((event) => ours.includes(event));
    const swapped = both.flatMap((first, index) =>
      both
        .slice(index + 1)
        .filter((second) => ours.indexOf(second) < ours.indexOf(first) && !areRacing(first, second))
        .map((second) => ({ path: `${about} first event`, argo: first, sluice: second })),
    );
    return [
      ...theirs
        .filter((event) => !both.includes(event))
        .map((event) => ({ path, argo: event, sluice: undefined })),
      ...ours
        .filter((event) => !both.includes(event))
        .map((event) => ({ path, argo: undefined, sluice: event })),
      ...swapped,
    ];
  });
}

export function differencesOf(
  { name, hasty }: Case,
  argo: readonly Sight[],
  sluice: readonly Sight[],
): Difference[] {
  const [theirs, ours] = [viewsOf(argo), viewsOf(sluice)];
  function foundAt(index: number): Found[] {
    const fields = ofFields(theirs[index], ours[index]);
    if (argo[index].outcome === 'restless')
      return [{ path: 'outcome', argo: 'restless', sluice: sluice[index].outcome }];
    // What a controller had time to tell or count before the next command is a race.
    return hasty
      ? fields.filter(({ path }) => !path.endsWith('.totalManualPauseDurationSeconds'))
      : [...fields, ...ofEvents(theirs[index], ours[index])];
  }
  return argo.flatMap(({ point }, index) =>
    foundAt(index).map((found) => ({ where: `${name} @ ${point}`, ...found })),
  );
}

export const lineOf = ({ where, path, argo, sluice }: Difference) =>
  `${where}: ${path} is ${JSON.stringify(argo)} under Argo, ${JSON.stringify(sluice)} under Sluice`;
