/** A deploy is planned, which only reads, and then carried out. It is safe to run again. */
import { isDeepStrictEqual } from 'node:util';
import type { EksAddress } from '../cluster/eks/address.ts';
import { messageOf } from '../cluster/failures.ts';
import type { Env } from '../lambda/env.ts';
import { type Change, changesOf } from './changes.ts';
import { type LiveStack, Stacks } from './cloudformation.ts';
import {
  admit,
  checkCluster,
  checkInstaller,
  dismiss,
  elsewhereOf,
  forEach,
  installInto,
  ownOf,
} from './clusters.ts';
import { CodeBucket, type CodeFile, fileOf, zipsOf } from './code.ts';
import { callerAt, checkRights, type Need, needsOf, onStack, toDismiss } from './rights.ts';
import { clustersIn } from './settings.ts';
import type { Site } from './site.ts';
import { type Options, optionsOf } from './stack/options.ts';
import type { Template } from './stack/template.ts';
import { BUCKET_OUTPUT, bucketTemplateOf, templateOf } from './stack/whole.ts';

export interface Deployment {
  caller: string;
  options: Options;
  live?: LiveStack;
  template: Template;
  zips: CodeFile[];
  changes: Change[];
  /** The clusters that get the CRDs and roles. */
  installs: EksAddress[];
  /** Those in other regions, whose access entries the stack cannot make. */
  admissions: EksAddress[];
  /** Those that the stack has, and is to have no longer. */
  dropped: EksAddress[];
  /** Those in other regions that lose their access entries. */
  dismissals: EksAddress[];
  warnings: string[];
}

const AS_ADMINISTRATOR =
  'Your own AWS identity must reach each cluster and be its administrator; ' +
  'or run `sluice install` as someone who is, and deploy with --no-install.';

function refuseStuck({ stack, stage, region }: Site, status: string): void {
  if (/^(CREATE|UPDATE|IMPORT)_(ROLLBACK_)?COMPLETE$/.test(status)) return;
  const remedy = status.startsWith('UPDATE_')
    ? `aws cloudformation ${status === 'UPDATE_FAILED' ? 'rollback-stack' : 'continue-update-rollback'} --stack-name ${stack}`
    : `sluice deploy --remove --stage ${stage}`;
  throw new Error(`${stack} is ${status}, and cannot be updated; first run \`${remedy} --region ${region}\``);
}

function rightsFor(
  site: Site,
  {
    live,
    changes,
    admissions,
    dismissals,
  }: Pick<Deployment, 'live' | 'changes' | 'admissions' | 'dismissals'>,
): Need[] {
  const entries = admissions.map(({ arn = '' }) => ({
    actions: ['eks:CreateAccessEntry'],
    on: arn.replace(/^arn:[^:]+:/, ''),
  }));
  if (changes.length === 0) return entries;
  const bucket = live?.outputs[BUCKET_OUTPUT] ?? `${site.stack}-serverlessdeploymentbucket-0`.toLowerCase();
  return [
    onStack(site, ...(live ? [] : ['CreateStack']), 'UpdateStack', 'DescribeStackEvents'),
    { actions: ['s3:PutObject', 's3:GetObject'], on: `s3:::${bucket}/serverless/sluice/${site.stage}/0` },
    ...needsOf(site, changes),
    ...entries,
    ...dismissals.map((address) => toDismiss(site, address)),
  ];
}

/** Another alias makes no other cluster. */
function without(clusters: readonly EksAddress[], others: readonly EksAddress[], home: string): EksAddress[] {
  const placeOf = ({ name, region = home, roleArn = '' }: EksAddress): string =>
    [roleArn.split(':')[4], region, name].join();
  return clusters.filter((address) => !others.map(placeOf).includes(placeOf(address)));
}

export async function planDeployment(
  site: Site,
  env: Env,
  asked: { install: boolean; checkRights: boolean },
): Promise<Deployment> {
  const { stage, region } = site;
  const options = optionsOf(env);
  const zips = await zipsOf(site);
  const template = templateOf({ env, stage, region, keyOf: (name) => zips[name].key });
  const caller = await callerAt(site);
  const own = ownOf(options.eks, region);
  await forEach(own, (address) => checkCluster(address, options));
  const installs = asked.install ? own : [];
  await forEach(installs, checkInstaller, AS_ADMINISTRATOR);

  const live = await new Stacks(site).find();
  if (live) refuseStuck(site, live.status);
  const changes = changesOf(live?.template, template);
  const dropped = without(clustersIn(live?.template), options.eks, region);
  const [admissions = [], dismissals = []] = options.accessEntries
    ? [options.eks, dropped].map((clusters) => elsewhereOf(clusters, region))
    : [];
  const warnings = asked.checkRights
    ? await checkRights(caller, site, rightsFor(site, { live, changes, admissions, dismissals }))
    : [];
  return {
    caller,
    options,
    live,
    template,
    zips: Object.values(zips),
    changes,
    installs,
    admissions,
    dropped,
    dismissals,
    warnings,
  };
}

async function putStack(site: Site, { live: found, template, zips }: Deployment): Promise<LiveStack> {
  if (found && isDeepStrictEqual(found.template, template)) return found;
  const stacks = new Stacks(site);
  site.say(
    'Deploying the stack. If this command is stopped, CloudFormation goes on; run it again to finish.',
  );
  const live = found ?? (await stacks.create(bucketTemplateOf(site.stage)));
  const bucket = new CodeBucket(site, live.outputs[BUCKET_OUTPUT] ?? '');
  const earlier = await bucket.keys();
  const document = fileOf(site, 'template.json', JSON.stringify(template));
  const files = [...zips, document];
  site.say('Uploading the functions.');
  await bucket.put(files);
  const updated = await stacks.update(live, template, bucket.urlOf(document));
  // Only now: a failed update goes back to the old zips. Old templates hold old secrets, and osls would take its own
  // last upload for what is deployed.
  await bucket
    .delete(earlier.filter((key) => key.startsWith('serverless/') && !files.some((file) => file.key === key)))
    .catch((error) => site.say(`Earlier uploads were left: ${messageOf(error)}`));
  return updated;
}

/**
 * It comes before the stack's update, after which no later deploy would know of these clusters. A region that is down
 * must not keep its cluster in the stack, so a failure is only a warning.
 */
async function dismissDropped({ say, warn }: Site, { live, dismissals }: Deployment): Promise<void> {
  const role = live?.outputs.RoleArn ?? '';
  await forEach(dismissals, async (address) => {
    const { alias, name, region } = address;
    const byHand = `aws eks delete-access-entry --region ${region} --cluster-name ${name} --principal-arn ${role}`;
    await dismiss(address, role).then(
      () => say(`Deleted the access entry in ${alias}.`),
      (error) => warn(`${messageOf(error)}\nThe deploy goes on. Finish with \`${byHand}\`.`),
    );
  });
}

/** Returns the stack's outputs. */
export async function carryOut(site: Site, deployment: Deployment): Promise<Env> {
  // Before the stack, so that new code never runs under an older ClusterRole.
  await forEach(
    deployment.installs,
    (address) =>
      installInto(address).then(() => site.say(`Installed the CRDs and roles in ${address.alias}.`)),
    `The stack was not deployed. ${AS_ADMINISTRATOR}`,
  );
  await dismissDropped(site, deployment);
  const { outputs } = await putStack(site, deployment);
  await forEach(
    deployment.admissions,
    (address) => admit(address, outputs.RoleArn ?? ''),
    'The stack is deployed, but cannot sign in to the clusters above. Deploy again to finish.',
  );
  return outputs;
}
