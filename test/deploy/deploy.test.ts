import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { VERSION } from '../../lib/operations/version.ts';
import { clientOf } from '../cli/rig.ts';
import { istioHosts, steps } from '../support/builders.ts';
import { ACCOUNT } from '../support/loopback-eks.ts';
import { World } from '../support/world.ts';
import { API, given, STACK_ROLE } from './account.ts';

const PROD = { SLUICE_CLUSTERS: 'prod' };
const EU = { SLUICE_CLUSTERS: `arn:aws:eks:eu-west-1:${ACCOUNT}:cluster/eu` };
const PRIVATE = { endpointPublicAccess: false, vpcId: 'vpc-1', clusterSecurityGroupId: 'sg-1' };
const DENIED = { EvalDecision: 'implicitDeny' };

const refusal = (pattern: RegExp) => ({
  code: 1,
  err: expect.stringMatching(new RegExp(`${pattern.source}.*Nothing was changed.\n$`, 's')),
});

describe('a deploy', () => {
  test('prepares the cluster before the stack, runs doctor until access works, and gives the next command', async () => {
    const { eks, account, installed, deploy } = await given({ prod: {} });
    const before = [];
    account.onWrite = () => before.push(...installed());
    const answers = [
      [{ name: 'access', state: 'failed', message: 'HTTP 401' }],
      [
        { name: 'access', state: 'ok', message: 'it answers' },
        { name: 'sweep', state: 'failed', message: 'no recent sweep is on record' },
      ],
    ];
    const open = async () => ({ checks: async () => ({ checks: answers.shift(), functions: VERSION }) });
    const { code, out, err, last } = await deploy('--yes', PROD, { open });
    expect([code, err, before]).toEqual([0, '', ['prod', 'prod']]);
    expect(out).toMatch(/^Create sluice-prod .*\+ +Lambda::Function.*UPDATE_COMPLETE.*✓ +Access.*\? +Sweep/s);
    expect(last).toBe(`Next: \`sluice list -A --api ${API} --cluster prod\``);
    expect(eks.entries.has(`prod ${STACK_ROLE}`), 'the stack makes this entry').toBe(false);
  });

  test('looks for a bare name in the region that it deploys to', async () => {
    const { eks, deploy } = await given({ prod: {} });
    const { out } = await deploy('--dry-run --region eu-west-1 --stage trial', PROD);
    expect(out).toMatch(/^Create sluice-trial .*\nIn eu-west-1/);
    expect(new Set(eks.calls.map((call) => call.split(' ')[0]))).toEqual(new Set(['eu-west-1']));
  });

  test('makes the access entry in another region, changes nothing a second time, and is removed whole', async () => {
    const { eks, account, deploy } = await given({ eu: {} });
    await deploy('--yes --no-install', EU);
    account.writes.length = 0;
    expect(await deploy('--yes --no-install', EU)).toMatchObject({
      code: 0,
      out: expect.stringContaining('No resource changes'),
    });
    expect([account.writes, eks.entries.get(`eu ${STACK_ROLE}`)]).toEqual([[], ['sluice']]);

    const { code, out } = await deploy('--remove --yes', {});
    expect(out).toMatch(/eu +Unknown +its Rollouts could not be read: the API did not answer/);
    expect([code, account.stack, eks.entries.has(`eu ${STACK_ROLE}`)]).toEqual([0, undefined, false]);
  });

  test('deletes the access entry of a cluster in another region that it drops, and no other', async () => {
    const { eks, account, deploy } = await given({ eu: {}, asia: {} });
    const asia = `arn:aws:eks:ap-south-1:${ACCOUNT}:cluster/asia`;
    const admitted = () => ['eu', 'asia'].filter((name) => eks.entries.has(`${name} ${STACK_ROLE}`));
    await deploy('--yes --no-install', { SLUICE_CLUSTERS: `${EU.SLUICE_CLUSTERS},${asia}` });
    const fewer = { SLUICE_CLUSTERS: `renamed=${EU.SLUICE_CLUSTERS}` };
    expect((await deploy('--dry-run --no-install', fewer)).out).toMatch(
      /asia +delete the access entry.*left in mid-release.*asia +Unknown/s,
    );
    account.verdicts['eks:DeleteAccessEntry'] = DENIED;
    expect(await deploy('--yes --no-install', fewer)).toMatchObject(refusal(/lacks eks:DeleteAccessEntry/));
    expect(admitted()).toEqual(['eu', 'asia']);

    const atUpdate = [];
    account.onWrite = () => atUpdate.push(...admitted());
    const { code } = await deploy('--yes --no-install --no-check-rights', fewer);
    expect([code, atUpdate, admitted()]).toEqual([0, ['eu'], ['eu']]);
  });

  test('drops a cluster whose entry cannot be deleted, and gives the command for it', async () => {
    const { eks, account, deploy } = await given({ eu: {}, prod: {} });
    await deploy('--yes --no-install', { SLUICE_CLUSTERS: `prod,${EU.SLUICE_CLUSTERS}` });
    // The API is first asked once the clusters have been checked.
    const open = async () => {
      eks.fault = { status: 403, type: 'AccessDeniedException' };
      throw new Error('the API did not answer');
    };
    const { code, err } = await deploy('--yes --no-install', PROD, { open });
    expect(err).toContain(
      `delete-access-entry --region eu-west-1 --cluster-name eu --principal-arn ${STACK_ROLE}`,
    );
    expect([code, account.stack.template.includes('cluster/eu')]).toEqual([0, false]);
  });

  test("names each of the stack's own settings that is left out, with the value that it had", async () => {
    const { deploy } = await given({ prod: {} });
    const settings = {
      SLUICE_BUCKET: 'true',
      SLUICE_ALARM_TOPIC: `arn:aws:sns:us-east-1:${ACCOUNT}:pager`,
      SLUICE_LOG_DAYS: '365',
      SLUICE_TICK_MEMORY: '2048',
      SLUICE_WAKE_CONCURRENCY: '50',
      SLUICE_ABORT_CONCURRENCY: '5',
      SLUICE_VPC: 'vpc-1',
      SLUICE_SUBNETS: 'subnet-1,subnet-2',
      SLUICE_CLUSTER_SECURITY_GROUPS: 'sg-1,sg-2',
      SLUICE_VPC_ENDPOINTS: 'eks,s3',
      SLUICE_ROUTE_TABLES: 'rtb-1,rtb-2',
    };
    await deploy('--yes --no-install', { ...PROD, ...settings });
    const { out } = await deploy('--dry-run --no-install', PROD);
    const rows = [...out.matchAll(/^ +[-~] +(SLUICE_\w+) +(?:was )?([^\s;]+)/gm)];
    expect(Object.fromEntries(rows.map(([, name, value]) => [name, value]))).toEqual(settings);
    const [documented] = /## The stack\n.*?\n## /s.exec(readFileSync('docs/settings.md', 'utf8'));
    expect(new Set(documented.match(/(?<=^\| `)\w+/gm))).toEqual(
      new Set([...Object.keys(settings), 'SLUICE_ACCESS_ENTRIES']),
    );
  });

  test('shows the days of logs that a forgotten setting would cost, and removes no part of a protected stack', async () => {
    const { account, deploy } = await given({ eu: {} });
    await deploy('--yes --no-install', { ...EU, SLUICE_LOG_DAYS: '365' });
    account.writes.length = 0;
    expect((await deploy('--dry-run --no-install', EU)).out).toMatch(/RetentionInDays\s+365\s+→\s+30/);
    account.stack.guarded = true;
    const { code, err } = await deploy('--remove --yes', {});
    expect([code, err, account.writes]).toEqual([1, expect.stringContaining('termination protection'), []]);
  });

  test('prints what to do in another account, and does nothing there', async () => {
    const { eks, deploy } = await given({});
    const role = 'arn:aws:iam::444455556666:role/far';
    const env = {
      SLUICE_CLUSTERS: 'arn:aws:eks:eu-west-1:444455556666:cluster/far',
      SLUICE_CLUSTER_ROLES: role,
    };
    const { code, out, err } = await deploy('--yes', env);
    expect(out).toContain(`let ${STACK_ROLE} assume ${role}`);
    expect(out).toContain(`--cluster-name far --principal-arn ${role} --kubernetes-groups sluice`);
    expect([code, err, eks.calls]).toEqual([
      0,
      'warning: the stack is deployed, but a check of far failed\n',
      [],
    ]);
  });

  test('shows the settings that change or are dropped, and no secret, even when AWS quotes one', async () => {
    const { account, deploy } = await given({ prod: {} });
    const hook = (word) => ({ ...PROD, SLUICE_SLACK_WEBHOOK_URL: `https://hooks.example.test/${word}` });
    await deploy('--yes --no-install', { ...hook('hush-1'), SLUICE_INSTANCE_ID: 'blue' });
    const uploaded = [...account.objects.keys()];

    const env = { ...hook('hush-2'), SLUICE_WATCH_SECONDS: '0' };
    account.failure = `too long: ${JSON.stringify(env)}`;
    const { code, out, err } = await deploy('--yes --no-install', env);
    expect(out).toMatch(/- +SLUICE_INSTANCE_ID +was blue; .* returns to its default/);
    expect(out).toMatch(/~ +SLUICE_WATCH_SECONDS +70 → 0/);
    expect(out).toMatch(/~ +SLUICE_SLACK_WEBHOOK_URL +\(hidden\)/);
    expect(err).toMatch(
      /ended as UPDATE_ROLLBACK_COMPLETE\n +TickLambdaFunction: too long.*\n +Fix the cause/,
    );
    expect([code, `${out}${err}`.includes('hush')]).toEqual([1, false]);
    expect([...account.objects.keys()], 'the stack has gone back to these').toEqual(
      expect.arrayContaining(uploaded),
    );

    account.failure = undefined;
    expect((await deploy('--yes --no-install', env)).code).toBe(0);
    expect([...account.objects.values()].join()).not.toContain('hush-1');
  });

  test.each([
    ['--dry-run --yes', {}, 0],
    ['', { stdin: 'yes\n' }, 1],
    ['', { columns: 80, stdin: '\n' }, 1],
    ['', { columns: 80, stdin: 'no\n' }, 1],
  ])('with flags "%s" and %j shows the changes, and makes none', async (flags, options, code) => {
    const { changed, deploy } = await given({ prod: {} });
    const result = await deploy(flags, PROD, options);
    expect(result.out + result.err).toMatch(/Create sluice-prod.*Nothing was changed.\n$/s);
    expect([result.code, changed()]).toEqual([code, []]);
  });

  test('goes ahead in a terminal on a yes', async () => {
    const { account, deploy } = await given({ prod: {} });
    const { out } = await deploy('--no-install', PROD, { columns: 80, stdin: 'y\n' });
    expect([out.includes('Deploy? [y/N]'), account.stack.status]).toEqual([true, 'UPDATE_COMPLETE']);
  });
});

describe('nothing is changed, and the remedy is named, for', () => {
  test.each([
    ['', {}, /set SLUICE_CLUSTERS/],
    ['', { ...PROD, SLUICE_VPC: 'vpc-1' }, /SLUICE_VPC needs SLUICE_SUBNETS/],
    [`--stage ${'x'.repeat(37)}`, PROD, /--stage is too long.* 36 characters/],
    ['--remove', {}, /there is no stack sluice-prod in us-east-1.*check --stage and --region/],
  ])('flags "%s" with %j', async (flags, env, message) => {
    const { changed, deploy } = await given({ prod: {} });
    expect(await deploy(`--yes ${flags}`, env)).toMatchObject(refusal(message));
    expect(changed()).toEqual([]);
  });

  test('every cluster that could not work', async () => {
    const { changed, deploy } = await given({
      good: {},
      old: { accessConfig: { authenticationMode: 'CONFIG_MAP' } },
      hidden: { resourcesVpcConfig: PRIVATE },
      listed: { resourcesVpcConfig: { endpointPublicAccess: true, publicAccessCidrs: ['192.0.2.0/24'] } },
    });
    const { err } = await deploy('--yes', { SLUICE_CLUSTERS: 'good,old,hidden,listed,typo' });
    expect(err.trim().split(/\n +/)).toEqual([
      expect.stringMatching(/^error: cluster old takes no access entries.*API_AND_CONFIG_MAP/),
      expect.stringMatching(/^cluster hidden .*SLUICE_VPC=vpc-1 SLUICE_CLUSTER_SECURITY_GROUPS=sg-1/),
      expect.stringMatching(/^cluster listed has a private or restricted endpoint/),
      expect.stringMatching(/^could not describe EKS cluster typo.*check SLUICE_CLUSTERS/),
      'Nothing was changed.',
    ]);
    expect(changed()).toEqual([]);
  });

  test('someone who may not install in one of the clusters', async () => {
    const { eks, forbidden, changed, deploy } = await given({ good: {}, shut: {} });
    eks.entries.delete([...eks.entries.keys()].at(-1));
    const env = { SLUICE_CLUSTERS: 'good,shut' };
    expect(await deploy('--yes', env)).toMatchObject(refusal(/shut.*HTTP 401.*--no-install/));
    forbidden.push('clusterroles');
    expect(await deploy('--yes', { SLUICE_CLUSTERS: 'good' })).toMatchObject(
      refusal(/may not escalate clusterroles/),
    );
    expect(changed()).toEqual([]);
    expect((await deploy('--yes --no-install', env)).code).toBe(0);
  });

  test('missing rights in AWS, of those that the changes need', async () => {
    const { account, changed, deploy } = await given({ prod: {} });
    for (const action of ['iam:CreateRole', 'sqs:CreateQueue', 'lambda:DeleteFunction'])
      account.verdicts[action] = DENIED;
    expect(await deploy('--yes', PROD)).toMatchObject(
      refusal(/session lacks iam:CreateRole, sqs:CreateQueue; allow/),
    );
    expect(changed()).toEqual([]);
    expect((await deploy('--yes --no-install --no-check-rights', PROD)).code).toBe(0);

    account.writes.length = 0;
    expect(await deploy('--remove --yes', {})).toMatchObject(refusal(/lacks lambda:DeleteFunction;/));
    account.refused.push('DescribeStacks');
    expect(await deploy('--yes', PROD)).toMatchObject(refusal(/allow cloudformation:DescribeStacks/));
    expect(changed()).toEqual([]);
  });

  test.each([
    ['UPDATE_IN_PROGRESS', 'ServerlessDeploymentBucket', /wait until CloudFormation has finished/],
    ['ROLLBACK_COMPLETE', 'ServerlessDeploymentBucket', /first run `sluice deploy --remove --stage prod/],
    ['UPDATE_ROLLBACK_FAILED', 'ServerlessDeploymentBucket', /continue-update-rollback/],
    ['CREATE_COMPLETE', 'Database', /not one of Sluice's; choose another name with --stage/],
  ])('a stack that is %s and holds a %s', async (status, id, message) => {
    const { account, changed, deploy } = await given({ prod: {} });
    account.stack = { status, template: JSON.stringify({ Resources: { [id]: {} } }) };
    expect(await deploy('--yes', PROD)).toMatchObject(refusal(message));
    expect(changed()).toEqual([]);
  });
});

test('what the policy simulator cannot judge does not stop a deploy', async () => {
  const { account, deploy } = await given({ prod: {} });
  account.verdicts['iam:PassRole'] = { ...DENIED, MissingContextValues: ['iam:PassedToService'] };
  account.verdicts['sqs:CreateQueue'] = {
    ...DENIED,
    OrganizationsDecisionDetail: { AllowedByOrganizations: false },
  };
  expect(await deploy('--dry-run', PROD)).toMatchObject({ code: 0, err: '' });
  account.refused.push('SimulatePrincipalPolicy');
  expect(await deploy('--dry-run', PROD)).toMatchObject({
    code: 0,
    err: expect.stringContaining('rights were not checked'),
  });
});

test('a removal says which Rollouts it would leave in mid-release, and that the bucket stays', async () => {
  const { account, deploy } = await given({ prod: {} });
  await deploy('--yes --no-install', { ...PROD, SLUICE_BUCKET: 'true' });
  const world = await World.given(
    istioHosts({ steps: steps(25, 'pause'), annotations: { 'sluice/bake': '30m' } }),
  );
  const preview = async () => (await deploy('--remove --dry-run', {}, { open: () => clientOf(world) })).out;
  expect(await preview()).toMatch(
    /ManifestBucket \(leaves the stack, and is not deleted\).*No Rollout is in mid-release/s,
  );

  await world.release('yellow');
  await world.untilPhase('Paused');
  expect(await preview()).toMatch(
    /left in mid-release.*\n +prod\/shop\/web +Paused +revision 2 has 25% of the traffic/,
  );
  await world.abort();
  await world.advance(120);
  expect(await preview()).toContain('No Rollout is in mid-release');

  await world.release('blue');
  await world.untilPhase('Paused');
  await world.promote();
  await world.untilPhase('Healthy');
  expect(await preview()).toMatch(/prod\/shop\/web +Baking/);
  expect(account.stack.status).toBe('UPDATE_COMPLETE');
});
