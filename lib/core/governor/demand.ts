import type { Hash } from '../kube/kube.ts';
import type { Intent } from '../model/intent.ts';
import { withHash } from '../model/revision.ts';
import { exceeds, podsFor, podsToReturn, targetOf } from '../model/route.ts';
import type { Demand, Observed } from './observed.ts';
import { isOnTarget, parkedWeights } from './parking.ts';
import { LIVE, loadOf, mainShareOf, wantedBy } from './shares.ts';

function isBroken({ revisions, now, patienceSeconds }: Observed, { stable, replicas }: Intent): boolean {
  const revision = withHash(revisions, stable);
  if (!revision || revision.available >= podsToReturn(replicas)) return false;
  const overdue = now - (revision.unreadySince ?? now) > patienceSeconds * 1000;
  return revision.available === 0 || revision.failing || overdue;
}

/** Stable's share on the way to the intent, which may be more than the intent gives it. */
function stableShareAhead(observed: Observed, intent: Intent): number {
  const routes = { ...intent.routes };
  let brought = 0;
  for (const split of observed.routes.values()) {
    if (!split.legs || !routes[split.id]) continue;
    routes[split.id] = { kind: 'split', weights: parkedWeights(observed, intent, split) };
    // Replicas 10, a dynamic stable, step 80: the stable selector is on another revision and still carries 100%. When
    // it returns, that weight comes with it, so stable needs 10 pods first and not the 2 that the step leaves it.
    const id = split.legs.stableLeg;
    const returns = targetOf(routes[id]) === intent.stable && !isOnTarget(observed, intent, id);
    if (returns) brought = Math.max(brought, loadOf(split, { id }));
  }
  return Math.max(brought, mainShareOf(observed, intent.stable, wantedBy(routes)));
}

function yieldingOf(
  observed: Observed,
  intent: Intent,
  short: readonly Hash[],
  regaining: boolean,
): Set<Hash> {
  const stableFirst = regaining && short.includes(intent.stable);
  const yields = (hash: Hash): boolean => {
    if (hash === intent.stable || mainShareOf(observed, hash, LIVE) > 0) return false;
    if (stableFirst) return true;
    // A kept revision that alone is short would give up its pods for nobody.
    if (short.every((other) => other === hash)) return false;
    const due = hash === intent.candidate && !short.includes(intent.stable);
    return !due && mainShareOf(observed, hash, wantedBy(intent.routes)) === 0;
  };
  const applies = short.length > 0 && intent.pace.kind === 'drain';
  return new Set(applies ? observed.revisions.map(({ hash }) => hash).filter(yields) : []);
}

/** Law 3: the one place where each revision's wanted size is computed. */
export function demandOf(observed: Observed, intent: Intent): Demand {
  const { stable, replicas } = intent;
  const targets = { ...intent.sizes };

  const broken = isBroken(observed, intent);
  const shareNow = mainShareOf(observed, stable, LIVE);
  const shareAhead = stableShareAhead(observed, intent);
  targets[stable] = Math.max(targets[stable] ?? 0, podsFor(Math.max(shareNow, shareAhead), replicas));

  const regaining = exceeds(shareAhead, shareNow);
  const short = observed.revisions
    .filter(({ hash, failure, created }) => failure?.quota && created < (targets[hash] ?? 0))
    .map(({ hash }) => hash);
  const yielding = yieldingOf(observed, intent, short, regaining);
  for (const hash of yielding) targets[hash] = 0;
  return { ...observed, intent, targets, broken, regaining, quotaBlocked: short.length > 0, yielding };
}
