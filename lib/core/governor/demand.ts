import type { Hash } from '../kube/kube.ts';
import type { Intent } from '../model/intent.ts';
import { exceeds, podsFor } from '../model/route.ts';
import { goalsOf } from './goals.ts';
import { type Demand, healthOf, type Observed } from './observed.ts';
import { LAGGING, LIVE, mainShareOf, wantedBy } from './shares.ts';

/** Law 3: the one place where each revision's wanted size is computed. */
export function demandOf(observed: Observed, intent: Intent): Demand {
  const { stable, candidate, replicas, pace } = intent;
  const goals = goalsOf(observed, intent);
  const share = (hash: Hash, routes: Intent['routes']): number =>
    mainShareOf(observed, hash, wantedBy(routes));
  // Replicas 10, a dynamic stable, step 80: the stable selector is on another revision and still carries 100%. When
  // it returns, that weight comes with it, so stable needs 10 pods first and not the 2 that the step leaves it.
  const legs = Object.entries(goals).filter(([id]) => observed.routes.get(id)?.role === 'stable');
  const brought = mainShareOf(observed, stable, wantedBy(Object.fromEntries(legs), LAGGING));
  const has = mainShareOf(observed, stable, LIVE);
  const ahead = Math.max(
    share(stable, goals),
    exceeds(brought, mainShareOf(observed, stable, LAGGING)) ? brought : 0,
  );
  const targets = {
    ...intent.sizes,
    [stable]: Math.max(intent.sizes[stable] ?? 0, podsFor(Math.max(has, ahead), replicas)),
  };
  const demand = {
    ...observed,
    intent,
    goals,
    targets,
    health: healthOf(observed, intent),
    regaining: exceeds(ahead, has),
  };

  const short = observed.revisions
    .filter(({ hash, failure, created }) => failure?.quota && created < (targets[hash] ?? 0))
    .map(({ hash }) => hash);
  if (short.length === 0 || pace.kind !== 'drain') return demand;
  function yields(hash: Hash): boolean {
    // A kept revision that alone is short would give up its pods for nobody.
    if (hash === stable || share(hash, {}) > 0 || short.every((other) => other === hash)) return false;
    if (!short.includes(stable)) return hash !== candidate && share(hash, intent.routes) === 0;
    return demand.regaining || share(hash, intent.routes) === 0;
  }
  const yielding = new Set(observed.revisions.map(({ hash }) => hash).filter(yields));
  for (const hash of yielding) targets[hash] = 0;
  return { ...demand, yielding };
}
