/** The HTTP API, under the names that osls gives its parts. */
import { type HttpRoute, PREFIX, ROUTES } from '../../lambda/http/routes.ts';
import { functionIdOf } from './functions.ts';
import { arnOf, capitalised, localArn, permissionOf, type Resources, ref } from './template.ts';

const ApiId = ref('HttpApi');

/** A route that changed its id would be made again, and API Gateway refuses two with one key. */
function routeIdOf(key: string): string {
  const words = key.toLowerCase().replaceAll('-', 'Dash').replaceAll('}', 'Var').split('/');
  return `HttpApiRoute${words.map((word) => capitalised(word.replace(/[^0-9A-Za-z]/g, ''))).join('')}`;
}

function routeOf({ method, path, function: name }: HttpRoute): Resources {
  const [target, integration] = [functionIdOf(name), `HttpApiIntegration${capitalised(name)}`];
  const RouteKey = `${method} ${PREFIX}${path}`;
  return {
    [`${capitalised(name)}LambdaPermissionHttpApi`]: permissionOf(
      target,
      'apigateway',
      localArn('execute-api', ApiId, '/*'),
    ),
    [integration]: {
      Type: 'AWS::ApiGatewayV2::Integration',
      Properties: {
        ApiId,
        IntegrationType: 'AWS_PROXY',
        IntegrationUri: arnOf(target),
        PayloadFormatVersion: '2.0',
        TimeoutInMillis: 30_000,
      },
    },
    [routeIdOf(RouteKey)]: {
      Type: 'AWS::ApiGatewayV2::Route',
      DependsOn: integration,
      Properties: {
        ApiId,
        RouteKey,
        Target: { 'Fn::Join': ['/', ['integrations', ref(integration)]] },
        AuthorizationType: 'AWS_IAM',
      },
    },
  };
}

export function apiOf(stage: string): Resources {
  const api: Resources = {
    HttpApi: {
      Type: 'AWS::ApiGatewayV2::Api',
      Properties: { Name: `${stage}-sluice`, ProtocolType: 'HTTP' },
    },
    HttpApiStage: {
      Type: 'AWS::ApiGatewayV2::Stage',
      Properties: {
        ApiId,
        StageName: '$default',
        AutoDeploy: true,
        DefaultRouteSettings: { DetailedMetricsEnabled: false },
      },
    },
  };
  return Object.assign(api, ...Object.values(ROUTES).map(routeOf));
}
