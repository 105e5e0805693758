/** Manifests that put a Service behind a load balancer with pod targets. */

export const ALB = 'alb.ingress.kubernetes.io/';

export const pathTo = (name: string, path = '/') => ({
  path,
  pathType: 'Prefix',
  backend: { service: { name, port: { number: 80 } } },
});

export const ingressTo = (name: string, service: string, annotations = {}) => ({
  apiVersion: 'networking.k8s.io/v1',
  kind: 'Ingress',
  metadata: { name, annotations: { [`${ALB}target-type`]: 'ip', ...annotations } },
  spec: { ingressClassName: 'alb', rules: [{ http: { paths: [pathTo(service)] } }] },
});

/** The same Service, with a Network Load Balancer of its own. */
export const withNlb = ({ metadata, spec, ...service }) => ({
  ...service,
  metadata: {
    ...metadata,
    annotations: {
      'service.beta.kubernetes.io/aws-load-balancer-type': 'external',
      'service.beta.kubernetes.io/aws-load-balancer-nlb-target-type': 'ip',
    },
  },
  spec: { ...spec, type: 'LoadBalancer' },
});
