import {
  DescribeTagsCommand,
  DescribeTargetGroupsCommand,
  DescribeTargetHealthCommand,
  ElasticLoadBalancingV2Client,
  paginateDescribeListeners,
  paginateDescribeRules,
  type Rule,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import { CLIENT_LIMITS, callAws } from '../../cluster/aws-call.ts';
import { roleCredentials } from '../../cluster/eks/role.ts';
import type { AlbTarget } from '../../core/routers/alb/targets.ts';
import type { Elb, ForwardRule, Group } from './reads.ts';

/** An abort reads before it writes, so a silent AWS must not hold it for long. */
const PATIENCE_MS = 4000;
/** Where the controller, or EKS Auto Mode, notes what it made a target group for. */
const RESOURCE_TAGS = ['ingress.k8s.aws/resource', 'ingress.eks.amazonaws.com/resource'];

function forwardOf({ Actions = [], Conditions = [] }: Rule): ForwardRule {
  const groups = Actions.flatMap(
    ({ ForwardConfig, TargetGroupArn }) => ForwardConfig?.TargetGroups ?? [{ TargetGroupArn, Weight: 1 }],
  );
  return {
    weights: Object.fromEntries(
      groups.flatMap(({ TargetGroupArn, Weight = 1 }) => (TargetGroupArn ? [[TargetGroupArn, Weight]] : [])),
    ),
    headers: Conditions.flatMap(({ HttpHeaderConfig }) => HttpHeaderConfig ?? []),
  };
}

/** ELBv2 itself, in the region that each ARN names, and through the role of the cluster's account if it has one. */
export function awsElb(roleArn?: string): Elb {
  const clients = new Map<string | undefined, ElasticLoadBalancingV2Client>();

  function describe<T>(
    noun: string,
    arn: string,
    work: (client: ElasticLoadBalancingV2Client, options: { abortSignal: AbortSignal }) => Promise<T>,
  ): Promise<T> {
    const region = arn.split(':')[3];
    const credentials = roleArn ? roleCredentials(roleArn) : undefined;
    const client =
      clients.get(region) ?? new ElasticLoadBalancingV2Client({ ...CLIENT_LIMITS, region, credentials });
    clients.set(region, client);
    const call = {
      action: `read ${arn}`,
      permission: `elasticloadbalancing:Describe${noun}`,
      ifMissing: 'correct or delete the TargetGroupBinding that leads to it',
    };
    return callAws(call, () => work(client, { abortSignal: AbortSignal.timeout(PATIENCE_MS) }));
  }

  const rulesOn = (ListenerArn: string): Promise<ForwardRule[]> =>
    describe('Rules', ListenerArn, async (client, options) => {
      const rules: Rule[] = [];
      for await (const { Rules = [] } of paginateDescribeRules({ client }, { ListenerArn }, options)) {
        rules.push(...Rules);
      }
      return rules.map(forwardOf);
    });

  return {
    async group(arn: string): Promise<Group> {
      const [{ TargetGroups: [group] = [] }, { TagDescriptions: [tags] = [] }] = await Promise.all([
        describe('TargetGroups', arn, (client, options) =>
          client.send(new DescribeTargetGroupsCommand({ TargetGroupArns: [arn] }), options),
        ),
        describe('Tags', arn, (client, options) =>
          client.send(new DescribeTagsCommand({ ResourceArns: [arn] }), options),
        ),
      ]);
      return {
        arn,
        name: group?.TargetGroupName ?? arn,
        ofPods: group?.TargetType === 'ip',
        balancers: group?.LoadBalancerArns ?? [],
        resource: tags?.Tags?.find(({ Key = '' }) => RESOURCE_TAGS.includes(Key))?.Value,
      };
    },

    async targets(TargetGroupArn: string): Promise<AlbTarget[]> {
      const { TargetHealthDescriptions = [] } = await describe(
        'TargetHealth',
        TargetGroupArn,
        (client, options) => client.send(new DescribeTargetHealthCommand({ TargetGroupArn }), options),
      );
      return TargetHealthDescriptions.map(({ Target, TargetHealth }) => ({
        address: Target?.Id ?? '',
        state: TargetHealth?.State ?? '',
        description: TargetHealth?.Description,
      }));
    },

    async rules(LoadBalancerArn: string): Promise<ForwardRule[]> {
      const listeners = await describe('Listeners', LoadBalancerArn, async (client, options) => {
        const arns: string[] = [];
        for await (const { Listeners = [] } of paginateDescribeListeners(
          { client },
          { LoadBalancerArn },
          options,
        )) {
          arns.push(...Listeners.flatMap(({ ListenerArn }) => ListenerArn ?? []));
        }
        return arns;
      });
      return (await Promise.all(listeners.map(rulesOn))).flat();
    },
  };
}
