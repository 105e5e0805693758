/** A removal takes its settings from the stack, and writes to no Kubernetes object. */
import type { EksAddress } from '../cluster/eks/address.ts';
import { type Change, changesOf } from './changes.ts';
import { type LiveStack, Stacks } from './cloudformation.ts';
import { dismiss, elsewhereOf, forEach } from './clusters.ts';
import { CodeBucket } from './code.ts';
import { callerAt, checkRights, needsOf, onStack, toDismiss } from './rights.ts';
import { clustersIn } from './settings.ts';
import type { Site } from './site.ts';
import { BUCKET_OUTPUT } from './stack/whole.ts';

export interface Removal {
  caller: string;
  live: LiveStack;
  clusters: EksAddress[];
  changes: Change[];
  warnings: string[];
}

export async function planRemoval(site: Site, asked: { checkRights: boolean }): Promise<Removal> {
  const caller = await callerAt(site);
  const live = await new Stacks(site).find();
  if (!live)
    throw new Error(
      `there is no stack ${site.stack} in ${site.region} for ${caller}; check --stage and --region`,
    );
  // CloudFormation would refuse only after the functions' zips had been deleted.
  if (live.guarded) {
    const lift = `aws cloudformation update-termination-protection --no-enable-termination-protection --stack-name ${site.stack}`;
    throw new Error(
      `${site.stack} has termination protection; first run \`${lift} --region ${site.region}\``,
    );
  }
  const clusters = clustersIn(live.template);
  const changes = changesOf(live.template, undefined);
  const needs = [
    onStack(site, 'DeleteStack', 'DescribeStackEvents'),
    ...needsOf(site, changes),
    ...elsewhereOf(clusters, site.region).map((address) => toDismiss(site, address)),
  ];
  const warnings = asked.checkRights ? await checkRights(caller, site, needs) : [];
  return { caller, live, clusters, changes, warnings };
}

export async function remove(site: Site, { live, clusters }: Removal): Promise<void> {
  const { [BUCKET_OUTPUT]: name, RoleArn } = live.outputs;
  // CloudFormation deletes only an empty bucket.
  const bucket = name ? new CodeBucket(site, name) : undefined;
  await bucket?.delete(await bucket.keys());
  await new Stacks(site).delete(live);
  if (!RoleArn) return;
  // Last, so that functions which could not be removed still reach their clusters.
  await forEach(
    elsewhereOf(clusters, site.region),
    (address) => dismiss(address, RoleArn),
    `The stack is removed. In each cluster above, finish with \`aws eks delete-access-entry --principal-arn ${RoleArn}\`.`,
  );
}
