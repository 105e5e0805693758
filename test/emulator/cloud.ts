import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import {
  CloudFormationClient,
  DescribeStackResourcesCommand,
  DescribeStacksCommand,
} from '@aws-sdk/client-cloudformation';
import { DisableRuleCommand, EnableRuleCommand, EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { ListBucketsCommand, S3Client } from '@aws-sdk/client-s3';
import { GetQueueAttributesCommand, ListQueuesCommand, SQSClient } from '@aws-sdk/client-sqs';
import { startControlPlane } from '../support/control-plane.ts';
import { ACCOUNT, LoopbackEks, OWN_ROLE } from '../support/loopback-eks.ts';
import { startMinistack } from '../support/ministack.ts';

export const STACK_ROLE = `arn:aws:iam::${ACCOUNT}:role/sluice-prod-us-east-1-lambdaRole`;

/** The emulator turns the functions' https to 127.0.0.1 into http. */
const CLUSTER_HOST = '127.0.0.2';

/** A real control plane that EKS describes, and that lets in only who has an access entry. */
async function startCluster(eks: LoopbackEks, folder: string) {
  const plane = await startControlPlane({
    advertiseAddress: CLUSTER_HOST,
    apiServerFlags: [eks.webhookFlag('prod', folder), '--authentication-token-webhook-cache-ttl=0s'],
  });
  const { hostname, port } = new URL(plane.server);
  const relay = createServer((socket) => pipeline(socket, connect(Number(port), hostname), socket, () => {}));
  await once(relay.listen(0, CLUSTER_HOST).unref(), 'listening');
  eks.add('prod', `https://${CLUSTER_HOST}:${relay.address().port}`, plane.ca);
  eks.entries.set(`prod ${OWN_ROLE}`, ['system:masters']);
  // The emulator gives its functions the account's number as their key.
  eks.addKey(ACCOUNT, STACK_ROLE);
  return plane;
}

/** An emulated account with one cluster, and the handles that a test needs on the stack `sluice-prod`. */
export async function startCloud(folder: string) {
  const eks = await LoopbackEks.start();
  const [plane, ministack] = await Promise.all([
    startCluster(eks, folder),
    startMinistack({ AWS_ENDPOINT_URL_EKS: eks.url }),
  ]);
  const config = { endpoint: ministack.url };
  const [stacks, events, sqs] = [
    new CloudFormationClient(config),
    new EventBridgeClient(config),
    new SQSClient(config),
  ];
  const stack = { StackName: 'sluice-prod' };
  const lambda = async (path: string, init?) =>
    (await fetch(`${ministack.url}/2015-03-31/${path}`, init)).json();

  /** The physical id of each resource. */
  async function resources() {
    const { StackResources } = await stacks.send(new DescribeStackResourcesCommand(stack));
    return Object.fromEntries(StackResources.map((one) => [one.LogicalResourceId, one.PhysicalResourceId]));
  }

  return {
    eks,
    plane,
    logFile: ministack.logFile,
    env: { AWS_ENDPOINT_URL: ministack.url, AWS_ENDPOINT_URL_EKS: eks.url },
    resources,
    async api() {
      const { Stacks } = await stacks.send(new DescribeStacksCommand(stack));
      return Stacks[0].Outputs.find(({ OutputKey }) => OutputKey === 'HttpApiUrl').OutputValue;
    },
    async schedule(on: boolean) {
      const Name = (await resources()).TickEventsRuleSchedule1;
      await events.send(on ? new EnableRuleCommand({ Name }) : new DisableRuleCommand({ Name }));
    },
    /** Whether the queue's messages are given to `tick`. */
    async delivery(Enabled: boolean) {
      const id = (await resources()).TickEventSourceMappingSQSWakeQueue;
      await lambda(`event-source-mappings/${id}`, { method: 'PUT', body: JSON.stringify({ Enabled }) });
    },
    /** Due, delayed or being worked on. */
    async messagesIn(queue: string) {
      const request = { QueueUrl: (await resources())[queue], AttributeNames: ['All'] };
      const { Attributes } = await sqs.send(new GetQueueAttributesCommand(request));
      return ['', 'Delayed', 'NotVisible'].reduce(
        (sum, kind) => sum + Number(Attributes[`ApproximateNumberOfMessages${kind}`]),
        0,
      );
    },
    /** The stacks, functions, queues and buckets that the account has. */
    async inventory() {
      return [
        ...(await stacks.send(new DescribeStacksCommand({}))).Stacks.map(({ StackName }) => StackName),
        ...(await lambda('functions/')).Functions.map(({ FunctionName }) => FunctionName),
        ...((await sqs.send(new ListQueuesCommand({}))).QueueUrls ?? []),
        ...(await new S3Client(config).send(new ListBucketsCommand({}))).Buckets.map(({ Name }) => Name),
      ];
    },
    async stop() {
      await Promise.all([ministack.stop(), plane.stop()]);
      eks.close();
    },
  };
}
