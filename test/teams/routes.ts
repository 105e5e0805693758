/** Routes in one namespace whose rules lead to several, and the ways in which a Rollout can name them. */

const SIDES = [
  ['web-stable', 100],
  ['web-canary', 0],
] as const;

/** In a rule, `to` is the namespace that its backends name, if they name one. */
export const SHAPES = {
  istio: {
    rule: (to?: string) => ({
      name: 'primary',
      route: SIDES.map(([name, weight]) => ({
        destination: { host: to ? `${name}.${to}.svc.cluster.local` : name },
        weight,
      })),
    }),
    route: (namespace: string, http: object[]) => ({
      apiVersion: 'networking.istio.io/v1alpha3',
      kind: 'VirtualService',
      metadata: { name: 'pay', namespace },
      spec: { hosts: ['pay'], http },
    }),
    routing: (namespace: string) => ({
      istio: { virtualService: { name: `pay.${namespace}`, routes: ['primary'] } },
    }),
    backends: 'route',
  },
  gateway: {
    rule: (to?: string) => ({
      backendRefs: SIDES.map(([name, weight]) => ({ name, ...(to && { namespace: to }), port: 80, weight })),
    }),
    route: (namespace: string, rules: object[]) => ({
      apiVersion: 'gateway.networking.k8s.io/v1',
      kind: 'HTTPRoute',
      metadata: { name: 'pay', namespace, labels: { app: 'pay' } },
      spec: { parentRefs: [{ name: 'edge' }], rules },
    }),
    routing: (namespace: string, more: object = { httpRoute: 'pay' }) => ({
      plugins: { 'argoproj-labs/gatewayAPI': { namespace, ...more } },
    }),
    backends: 'backendRefs',
  },
};

export const rulesOf = ({ spec }) => spec.http ?? spec.rules;

/** Such as `['100/0', '10/90']`. */
export const weightsOf = (route) =>
  rulesOf(route).map((rule) => (rule.route ?? rule.backendRefs).map(({ weight }) => weight).join('/'));
