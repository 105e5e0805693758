import { lazily } from '../../cluster/aws-call.ts';
import { ApiError, type Cluster } from '../../cluster/cluster.ts';
import { type RouteId, serviceOf } from '../../core/model/route.ts';
import type { AlbRef } from '../../core/routers/alb/action.ts';
import { isAlb, isOfPods } from '../../core/routers/alb/balancers.ts';
import { type ListenerRule, listenerLag, servicesAt } from '../../core/routers/alb/listener.ts';
import type { AlbGroups } from '../../core/routers/alb/status.ts';
import { albGroupsIn, resourceOf } from '../../core/routers/alb/status.ts';
import { type Selection, targetLag } from '../../core/routers/alb/targets.ts';
import type { RouterInput } from '../../core/routers/router.ts';
import { nameOf } from '../../core/routers/split.ts';
import type { Inquiry, Verification, Verifier } from '../context.ts';
import { readLeads } from './leads.ts';
import { type Question, questionsOf } from './questions.ts';
import type { Elb } from './reads.ts';
import { Survey } from './survey.ts';

export type { Elb };

async function rulesAt(survey: Survey, routeRef: AlbRef, routerInput: RouterInput): Promise<ListenerRule[]> {
  const services = servicesAt(routeRef, routerInput);
  const groups = (await Promise.all(services.map((service) => survey.groupsAt(routeRef, service)))).flat();
  const balancers = [...new Set(groups.map(({ balancer }) => balancer))];
  const rules = await Promise.all(balancers.map((balancer) => survey.rules(balancer)));
  return rules.flat().flatMap(({ weights, headers }) => {
    const own = groups
      .filter(({ arn }) => arn in weights)
      .map(({ arn, service }) => [service, weights[arn] ?? 0]);
    return own.length > 0 ? [{ headers, weights: Object.fromEntries(own) }] : [];
  });
}

/** A new scheme or IngressGroup moves the target groups to another balancer, and the known one is gone or has none. */
async function rulesLag(
  survey: Survey,
  routeRef: AlbRef,
  routerInput: RouterInput,
): Promise<string | undefined> {
  const first = rulesAt(survey, routeRef, routerInput);
  const found = await first.then(
    (rules) => rules.length > 0,
    (error) => !(error instanceof ApiError && /NotFound/.test(error.message)),
  );
  if (!found) survey.doubt(routeRef);
  return listenerLag(routeRef, routerInput, await (found ? first : rulesAt(survey, routeRef, routerInput)));
}

async function selectorLag(
  survey: Survey,
  { routeRefs, pods }: Inquiry,
  id: RouteId,
  selection: Selection,
): Promise<string | undefined> {
  const service = serviceOf(id) ?? '';
  for (const alb of selection.urgent ? [] : routeRefs.filter(isAlb)) {
    if (alb.legs.includes(id) && (await survey.groupsAt(alb, service)).length === 0)
      return `Service "${service}" has no target group behind Ingress "${alb.ingress}" yet; if this lasts, see that Ingress's events`;
  }
  const bound = (await survey.bindingsOf(service)).filter(({ binding }) => isOfPods(binding));
  const lags = bound.map(async ({ arn, binding }): Promise<string | undefined> => {
    const targets = await survey.targets(arn);
    const lag = targetLag(selection, pods, targets);
    if (!lag) return undefined;
    // A group of nodes never has the pods, and one that no balancer uses never checks them.
    if (!binding.spec?.targetType || targets.some(({ state }) => state === 'unused')) {
      const { ofPods, balancers } = await survey.group(arn);
      if (!ofPods || balancers.length === 0) return undefined;
    }
    return `target group ${resourceOf(arn).name} of Service "${service}" ${lag}`;
  });
  return (await Promise.all(lags)).find(Boolean);
}

async function albGroupsOf(survey: Survey, split: AlbRef): Promise<AlbGroups[]> {
  const [first, second] = await Promise.all(
    split.legs.map(async (leg) => (await survey.groupsAt(split, nameOf(leg)))[0]),
  );
  const balancer = (first ?? second)?.balancer;
  return balancer ? [{ ingress: split.ingress, balancer, legs: [first?.arn, second?.arn] }] : [];
}

function causeOf(error: unknown): string {
  if (error instanceof ApiError) return `the load balancer cannot be verified: ${error.message}`;
  throw error;
}

/** Confirms ALB weights and header routes by the listeners' rules, and Services by the health of their targets. */
export function albVerifier(cluster: Cluster, elb: () => Promise<Elb>): Verifier {
  return async (inquiry: Inquiry): Promise<Verification> => {
    const { routeRefs, routerInput, leads, answers = new Map() } = inquiry;
    const {
      metadata: { namespace = '' },
      status,
    } = routerInput.rollout;
    const survey = new Survey(elb, {
      namespace,
      leads: leads ?? lazily(() => readLeads(cluster, namespace)),
      known: [...(inquiry.albs ?? []), ...albGroupsIn(status)],
      answers,
    });
    const unanswered: RouteId[] = [];
    async function lagOf(question: Question): Promise<string | undefined> {
      if ('rulesOf' in question) return rulesLag(survey, question.rulesOf, routerInput).catch(causeOf);
      return selectorLag(survey, inquiry, question.id, question.selection).catch((error) => {
        const cause = causeOf(error);
        if (!question.returning) return cause;
        // Trouble with AWS must not keep an abort or a rollback from returning traffic, so the clock takes over.
        unanswered.push(question.id);
        return undefined;
      });
    }
    const lags = await Promise.all(
      questionsOf(routeRefs, routerInput, inquiry.course).map(async (question) => [
        question.id,
        await lagOf(question),
      ]),
    );
    const splits = routeRefs.filter(isAlb).filter(({ kind }) => kind === 'split');
    const albs = await Promise.all(
      splits.map((split) =>
        albGroupsOf(survey, split).catch((error) => {
          if (error instanceof ApiError) return [];
          throw error;
        }),
      ),
    );
    return { unconfirmed: Object.fromEntries(lags.filter(([, lag]) => lag)), unanswered, albs: albs.flat() };
  };
}
