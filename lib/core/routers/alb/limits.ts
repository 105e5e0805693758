/** What ELB refuses. The controller then stops short for every Ingress of the balancer, so it must not be asked. */
import { parsed } from '../../kube/fields.ts';
import { listOf } from '../../kube/metadata.ts';
import { type Ingress, type IngressPath, pathsOf } from '../ingress.ts';
import { type AlbRef, callsAction, capitalised, settingOf } from './action.ts';

/** Fixed quotas: of one rule's conditions, and of one action. */
export const ALB_MOST = { values: 5, wildcards: 6, targetGroups: 5, weight: 999 };
/** AWS raises this one on request, which the Ingress then has to say. */
const RULE_QUOTA = { annotation: 'sluice.dev/alb-rule-quota', usual: 100 };

interface Config {
  Values?: unknown[];
  RegexValues?: unknown[];
}

/** A prefix other than `/` takes two patterns: `/cart` and `/cart/*`. */
function patternsOf({ path, pathType }: IngressPath): string[] {
  if (!path) return [];
  if (pathType !== 'Prefix') return [path];
  return path === '/' ? ['/*'] : [path, `${path}/*`];
}

/** Why a twin with these conditions would be refused. Completes "the header route ...". */
export function conditionExcessOf(
  ingress: Ingress,
  routeRef: AlbRef,
  conditions: readonly object[],
): string | undefined {
  const configs: Config[] = listOf(capitalised(conditions) as object[]).flatMap((one) =>
    listOf(Object.values(one)),
  );
  const values = configs.flatMap(({ Values = [] }) => Values);
  const regexes = configs.flatMap(({ RegexValues = [] }) => RegexValues);
  for (const { host, http } of listOf(ingress.spec?.rules)) {
    for (const path of listOf(http?.paths).filter(({ backend }) => callsAction(backend, routeRef.action))) {
      const all = [...(host ? [host] : []), ...patternsOf(path), ...values];
      const count = all.length + regexes.length;
      const wildcards = JSON.stringify(all).replace(/[^*?]/g, '').length;
      const where = `for ${host ?? ''}${path.path ?? ''}, counting host and path`;
      if (count > ALB_MOST.values)
        return `needs ${count} condition values ${where}, and an ALB allows ${ALB_MOST.values}; divide its values among several header routes`;
      if (wildcards > ALB_MOST.wildcards)
        return `needs ${wildcards} wildcards ${where}, and an ALB allows ${ALB_MOST.wildcards}; use fewer`;
    }
  }
  return undefined;
}

/** Each has a rule for every path, but one that only redirects to HTTPS has none. */
function listenersOf({ metadata: { annotations = {} } }: Ingress, routeRef: AlbRef): number {
  const ports = listOf(parsed(annotations[settingOf(routeRef, 'listen-ports')]) as object[]).flatMap(
    Object.keys,
  );
  const redirects = settingOf(routeRef, 'ssl-redirect') in annotations;
  return Math.max(1, ports.filter((protocol) => !redirects || protocol !== 'HTTP').length);
}

/** Why the balancer has no room for `count` header routes at once, of which some may be there under `managed` names. */
export function ruleExcessOf(
  ingress: Ingress,
  routeRef: AlbRef,
  count: number,
  managed: readonly string[],
): string | undefined {
  const paths = pathsOf(ingress).filter(({ backend }) => !managed.some((name) => callsAction(backend, name)));
  const twins = count * paths.filter(({ backend }) => callsAction(backend, routeRef.action)).length;
  const listeners = listenersOf(ingress, routeRef);
  const rules = (paths.length + twins) * listeners;
  const quota = Number(ingress.metadata.annotations?.[RULE_QUOTA.annotation]) || RULE_QUOTA.usual;
  // An Ingress that is over it already must have a higher one.
  if (rules <= quota || paths.length * listeners > quota) return undefined;
  return `would bring its balancer to ${rules} rules, and the quota is ${quota}; have AWS raise it, and give the new one in the annotation ${RULE_QUOTA.annotation}`;
}
