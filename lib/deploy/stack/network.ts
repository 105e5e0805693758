import type { Network } from './options.ts';
import { attribute, idOf, joined, type Resource, type Resources, ref } from './template.ts';

const HTTPS = { IpProtocol: 'tcp', FromPort: 443, ToPort: 443 };

export const FUNCTION_GROUP = attribute('FunctionSecurityGroup', 'GroupId');

function endpointOf({ vpcId, subnetIds, routeTableIds }: Network, service: string): Resource {
  const gateway = { VpcEndpointType: 'Gateway', RouteTableIds: routeTableIds };
  const privateLink = {
    VpcEndpointType: 'Interface',
    PrivateDnsEnabled: true,
    SubnetIds: subnetIds,
    SecurityGroupIds: [attribute('EndpointSecurityGroup', 'GroupId')],
  };
  const ServiceName = joined('com.amazonaws.', ref('AWS::Region'), `.${service}`);
  return {
    Type: 'AWS::EC2::VPCEndpoint',
    Properties: { VpcId: vpcId, ServiceName, ...(service === 's3' ? gateway : privateLink) },
  };
}

export function networkResources(network: Network): Resources {
  const { vpcId: VpcId, clusterGroupIds, endpoints } = network;
  const resources: Resources = {
    FunctionSecurityGroup: {
      Type: 'AWS::EC2::SecurityGroup',
      Properties: { VpcId, GroupDescription: 'The Sluice functions' },
    },
  };
  for (const GroupId of clusterGroupIds) {
    resources[`ClusterIngress${idOf(GroupId)}`] = {
      Type: 'AWS::EC2::SecurityGroupIngress',
      Properties: { GroupId, SourceSecurityGroupId: FUNCTION_GROUP, Description: 'Sluice', ...HTTPS },
    };
  }
  if (endpoints.some((service) => service !== 's3')) {
    // Private DNS sends the whole VPC to an endpoint, so admitting only the functions would cut off everyone else.
    const SecurityGroupIngress = [{ CidrIp: '0.0.0.0/0', ...HTTPS }];
    resources.EndpointSecurityGroup = {
      Type: 'AWS::EC2::SecurityGroup',
      Properties: { VpcId, GroupDescription: 'The VPC endpoints that Sluice made', SecurityGroupIngress },
    };
  }
  for (const service of endpoints) resources[`Endpoint${idOf(service)}`] = endpointOf(network, service);
  return resources;
}
