/** Draws the load balancer of a history. It has a stream of its own, so it changes nothing else that a seed draws. */
import { ALB, ingressTo } from '../support/balancer/fronts.ts';
import { Random } from '../support/random.ts';
import type { Shape } from './specs.ts';

export interface Fronting {
  /** Its controller gives pods readiness gates. */
  gates: boolean;
  /** Sluice may ask ELB. */
  verified: boolean;
}

/** The chance that a Service has an Ingress of its own. */
const BOUND = { 'web-active': 1, 'web-preview': 0.4, 'web-stable': 0.4, 'web-canary': 0.2, web: 0.3 };
const QUICK_CHECK = {
  [`${ALB}healthcheck-interval-seconds`]: '5',
  [`${ALB}healthcheck-timeout-seconds`]: '2',
};

/** The ALB router always has one. `front` adds the Ingresses to a shape, the first or a later one. */
export function frontingOf(seed: number, router: string, first: Shape) {
  const random = new Random(~seed);
  const chance = 'blueGreen' in first.strategy ? 0.35 : 0.08;
  if (!random.chance(chance) && !router.startsWith('alb')) return undefined;
  const balancer: Fronting = { gates: random.chance(0.4), verified: random.chance(0.5) };
  const check = random.chance(0.5) ? QUICK_CHECK : {};
  const bound = Object.keys(BOUND).filter((name) => random.chance(BOUND[name]));
  const front = (shape: Shape): Shape => {
    const ingresses = shape.objects
      .filter(({ kind, metadata }) => kind === 'Service' && bound.includes(metadata.name))
      .map(({ metadata: { name } }) => ingressTo(`to-${name}`, name, check));
    return { ...shape, objects: [...shape.objects, ...ingresses] };
  };
  return { balancer, front };
}
