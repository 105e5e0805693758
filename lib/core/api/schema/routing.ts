import * as z from 'zod';
import {
  labelSelector,
  nonEmpty,
  optionalCount,
  optionalFlag,
  optionalText,
  textMap,
  unsupported,
} from './fields.ts';

/** Gateway API and OpenShift are built in, under the keys that their Argo plugins use. */
export const GATEWAY_PLUGIN = 'argoproj-labs/gatewayAPI';
export const OPENSHIFT_PLUGIN = 'argoproj-labs/openshift';

const names = z.lazy(() => z.array(nonEmpty)).optional();

const virtualService = z.lazy(() =>
  z.strictObject({
    name: nonEmpty,
    routes: z.array(z.string()).optional(),
    tlsRoutes: z.array(z.strictObject({ port: optionalCount, sniHosts: names })).optional(),
    tcpRoutes: z.array(z.strictObject({ port: optionalCount })).optional(),
  }),
);

const istio = z.lazy(() =>
  z.strictObject({
    virtualService: virtualService.optional(),
    virtualServices: z.array(virtualService).optional(),
    destinationRule: z
      .strictObject({
        name: nonEmpty,
        canarySubsetName: nonEmpty,
        stableSubsetName: nonEmpty,
        additionalSubsetNames: names,
      })
      .optional(),
  }),
);

const alb = z.lazy(() =>
  z.strictObject({
    ingress: optionalText,
    ingresses: names,
    servicePort: z.int().min(1).max(65_535),
    rootService: optionalText,
    annotationPrefix: optionalText,
    stickinessConfig: z.strictObject({ enabled: z.boolean(), durationSeconds: z.int() }).optional(),
  }),
);

const nginx = z.lazy(() =>
  z.strictObject({
    stableIngress: optionalText,
    stableIngresses: names,
    annotationPrefix: optionalText,
    additionalIngressAnnotations: textMap.optional(),
    canaryIngressAnnotations: textMap.optional(),
  }),
);

const smi = z.lazy(() => z.strictObject({ rootService: optionalText, trafficSplitName: optionalText }));
const traefik = z.lazy(() => z.strictObject({ weightedTraefikServiceName: nonEmpty }));

const gatewayApi = z.lazy(() => {
  const routes = z.array(z.strictObject({ name: nonEmpty, useHeaderRoutes: optionalFlag })).optional();
  const selector = labelSelector.optional();
  return z.strictObject({
    namespace: optionalText,
    httpRoute: optionalText,
    httpRoutes: routes,
    httpRouteSelector: selector,
    grpcRoute: optionalText,
    grpcRoutes: routes,
    grpcRouteSelector: selector,
    tcpRoute: optionalText,
    tcpRoutes: routes,
    tcpRouteSelector: selector,
    tlsRoute: optionalText,
    tlsRoutes: routes,
    tlsRouteSelector: selector,
    configMap: optionalText,
    disableInProgressLabel: optionalFlag,
    inProgressLabelKey: optionalText,
    inProgressLabelValue: optionalText,
  });
});

const openShift = z.lazy(() => z.strictObject({ routes: names, namespace: optionalText }));

export const trafficRouting = z.lazy(() => {
  const refused = unsupported(
    `use istio, alb, nginx, traefik, smi, or the plugin ${GATEWAY_PLUGIN} or ${OPENSHIFT_PLUGIN}`,
  );
  return z.strictObject({
    istio: istio.optional(),
    alb: alb.optional(),
    nginx: nginx.optional(),
    smi: smi.optional(),
    traefik: traefik.optional(),
    plugins: z
      .object({ [GATEWAY_PLUGIN]: gatewayApi.optional(), [OPENSHIFT_PLUGIN]: openShift.optional() })
      .catchall(refused)
      .optional(),
    managedRoutes: z.array(z.strictObject({ name: nonEmpty })).optional(),
    maxTrafficWeight: z.int().min(1).optional(),
    ambassador: refused,
    apisix: refused,
    appMesh: refused,
  });
});

export type TrafficRouting = z.infer<typeof trafficRouting>;
export type NginxRouting = z.infer<typeof nginx>;
export type GatewayRouting = z.infer<typeof gatewayApi>;
