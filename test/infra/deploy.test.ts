import { expect, test } from 'vitest';
import { deploy } from '../../infra/deploy/deploy.ts';
import { crds } from '../../lib/core/api/crds.ts';
import { clusterIn, eksForTest } from '../support/loopback-cluster.ts';
import { ACCOUNT, OWN_ROLE } from '../support/loopback-eks.ts';

const STACK_ROLE = `arn:aws:iam::${ACCOUNT}:role/sluice-prod-us-east-1-lambdaRole`;
const BINDING = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRoleBinding', name: 'sluice' };
const PRIVATE = { endpointPublicAccess: false, vpcId: 'vpc-1', clusterSecurityGroupId: 'sg-1' };

/** The person who deploys is an administrator of each cluster. Only osls is replaced. */
async function given(clusters: Record<string, object>) {
  const eks = await eksForTest();
  Object.assign(eks.outputs, { RoleArn: STACK_ROLE, HttpApiUrl: 'https://api.example.test' });
  const servers = {};
  for (const [name, fields] of Object.entries(clusters)) {
    servers[name] = (await clusterIn(eks, name, fields)).embedded;
    // The embedded cluster has no discovery.
    const served = { status: 200, headers: {}, body: JSON.stringify(crds().map(({ spec }) => spec.names)) };
    servers[name].intercept = ({ path }) => (path.endsWith('/v1alpha1') ? served : undefined);
    eks.entries.set(`${name} ${OWN_ROLE}`, ['system:masters']);
  }
  const installed = () => Object.keys(servers).filter((name) => servers[name].get(BINDING));
  const [runs, said] = [[], []];
  const osls = async (args) => void runs.push({ args: args.join(' '), installed: installed() });
  const run = (env, options = {}) =>
    deploy({ env, stage: 'prod', install: true, osls, say: (line) => said.push(line), ...options });
  return { eks, installed, runs, said, run };
}

test('a name is enough: the cluster is prepared, then the stack is deployed', async () => {
  const { eks, runs, said, run } = await given({ prod: {} });
  await run({ SLUICE_CLUSTERS: 'prod' });
  expect(runs).toEqual([{ args: 'deploy --stage prod --region us-east-1', installed: ['prod'] }]);
  expect(said.at(-1)).toContain('sluice doctor --api https://api.example.test --cluster prod');
  expect(eks.entries.has(`prod ${STACK_ROLE}`), 'the stack makes this entry').toBe(false);
});

test('a bare name is looked for in the region that is deployed to', async () => {
  const { eks, runs, run } = await given({ prod: {} });
  await run({ SLUICE_CLUSTERS: 'prod' }, { region: 'eu-west-1', stage: 'trial' });
  expect(runs[0].args).toBe('deploy --stage trial --region eu-west-1');
  expect(eks.calls.filter((call) => !call.startsWith('eu-west-1'))).toEqual([]);
});

test('a cluster in another region gets an access entry, and a second deploy finds it there', async () => {
  const { eks, runs, run } = await given({ eu: {} });
  const env = { SLUICE_CLUSTERS: `arn:aws:eks:eu-west-1:${ACCOUNT}:cluster/eu` };
  await run(env);
  await run(env);
  expect(eks.entries.get(`eu ${STACK_ROLE}`)).toEqual(['sluice']);
  expect(runs).toHaveLength(2);
});

test('for a cluster in another account, it prints what to do there', async () => {
  const { eks, said, run } = await given({});
  const role = 'arn:aws:iam::444455556666:role/far';
  await run({
    SLUICE_CLUSTERS: 'arn:aws:eks:eu-west-1:444455556666:cluster/far',
    SLUICE_CLUSTER_ROLES: role,
  });
  expect(said[0]).toContain(`let ${STACK_ROLE} assume ${role}`);
  expect(said[0]).toContain(`--cluster-name far --principal-arn ${role} --kubernetes-groups sluice`);
  expect(eks.calls).toEqual([`us-east-1 DescribeStacks as ${OWN_ROLE}`]);
});

test('every cluster that could not work is named, and nothing is changed', async () => {
  const { installed, runs, run } = await given({
    good: {},
    old: { accessConfig: { authenticationMode: 'CONFIG_MAP' } },
    hidden: { resourcesVpcConfig: PRIVATE },
    listed: { resourcesVpcConfig: { endpointPublicAccess: true, publicAccessCidrs: ['192.0.2.0/24'] } },
  });
  const { message } = await run({ SLUICE_CLUSTERS: 'good,old,hidden,listed,typo' }).catch((error) => error);
  expect(message.split('\n')).toEqual([
    expect.stringMatching(/^cluster old takes no access entries.*API_AND_CONFIG_MAP/),
    expect.stringMatching(/^cluster hidden .*SLUICE_VPC=vpc-1 SLUICE_CLUSTER_SECURITY_GROUPS=sg-1/),
    expect.stringMatching(/^cluster listed has a private or restricted endpoint/),
    expect.stringMatching(/^could not describe EKS cluster typo.*check SLUICE_CLUSTERS/),
    'Nothing was changed.',
  ]);
  expect([installed(), runs]).toEqual([[], []]);
});

test('someone who may not install is told so, and can deploy without', async () => {
  const { eks, runs, run } = await given({ prod: { resourcesVpcConfig: PRIVATE } });
  eks.entries.clear();
  const env = { SLUICE_CLUSTERS: 'prod', SLUICE_VPC: 'vpc-1', SLUICE_SUBNETS: 'subnet-1' };
  await expect(run(env)).rejects.toThrow(/HTTP 401.*The stack was not deployed.*--no-install/s);
  expect(runs).toEqual([]);
  await run(env, { install: false });
  expect(runs).toHaveLength(1);
});
