import { randomUUID } from 'node:crypto';
import type { KubeObject, ObjectRef } from '../../core/kube/kube.ts';
import type { Finding } from '../../core/manifest/finding.ts';
import type { Manifest } from '../../core/manifest/manifest.ts';
import type { Edit } from '../../core/model/command.ts';
import type { RolloutView } from '../../core/model/view.ts';
import type { Caller } from '../../core/release/approving.ts';
import type { Address } from '../../core/view/address.ts';
import { approve } from '../../operations/approve.ts';
import { checksOf } from '../../operations/doctor/checkup.ts';
import type { Checkup } from '../../operations/doctor/diagnosis.ts';
import { snapshotFor } from '../../operations/export.ts';
import { type Identify, userOn } from '../../operations/identity.ts';
import { setImages } from '../../operations/image.ts';
import { contextFor, contextIn } from '../../operations/instance.ts';
import { unservedIn } from '../../operations/manifests/discovery.ts';
import { applyManifests } from '../../operations/manifests/manifests.ts';
import { recordReason } from '../../operations/reason.ts';
import { submit } from '../../operations/submit.ts';
import { viewOf, viewsOf } from '../../operations/view.ts';
import { guardedFromArgo } from '../../reconcile/argo-guard.ts';
import type { Context, Subject } from '../../reconcile/context.ts';
import { reconcile } from '../../reconcile/step/reconcile.ts';
import type { Applied, ApplyOptions, Client, Name, Request } from './client.ts';
import { rolloutStandIn } from './stand-in/rollout.ts';
import { runsStandIn } from './stand-in/runs.ts';

export interface DirectOptions {
  target?: string;
  address?: Address;
  sender?: () => Promise<string>;
  /** For an approval, which unlike any other command cannot do without the cluster's word. */
  identify?: Identify;
}

const STEP_MS = 20_000;

/** Runs the functions' own code in this process. */
export function directClient(context: Context, namespace: string, options: DirectOptions = {}): Client {
  const {
    target = `cluster ${context.cluster.name}`,
    address = {},
    sender = async (): Promise<string> => 'local',
    identify = async (): Promise<Caller> => ({ name: await userOn(context.cluster) }),
  } = options;
  const limit = (): { until: number } => ({ until: context.clock.now() + STEP_MS });
  const [stepRollout, stepRuns] = [rolloutStandIn(), runsStandIn()];
  const guardedFor = async (name: Name): Promise<Context> => guardedFromArgo(await contextFor(context, name));
  let measuring = false;

  const editOf = async (verb: Edit['verb'], reason?: string): Promise<Edit> => ({
    verb,
    reason,
    key: randomUUID(),
    sender: await sender(),
  });

  async function stepEdited(guarded: Context, subjects: readonly Subject[], edit: Edit): Promise<void> {
    if (edit.reason) await recordReason(guarded, subjects, edit, limit().until);
    for (const subject of subjects) await reconcile(guarded, subject, limit());
  }

  return {
    target,
    address,
    namespace,
    list: (namespace?: string): Promise<RolloutView[]> => viewsOf(context, namespace),
    view: (name: Name): Promise<RolloutView> => viewOf(context, name, identify),
    snapshot: (
      namespace: string,
      manifests: Uint8Array | undefined,
      config: readonly ObjectRef[] = [],
    ): Promise<KubeObject[]> => snapshotFor(context, namespace, manifests, { config }),
    objections: (_: string, manifests: readonly Manifest[]): Promise<Finding[]> =>
      unservedIn(context.cluster, manifests),
    checks: async (namespace: string): Promise<Checkup> => ({
      checks: await checksOf(await contextIn(context, namespace), namespace),
    }),

    async send(name: Name, request: Request): Promise<RolloutView> {
      if (request.verb === 'approve')
        return (await approve(await contextFor(context, name), name, await identify(), request, limit()))
          .view;
      const command = { ...request, key: randomUUID(), sender: await sender() };
      return (await submit(await guardedFor(name), name, command, limit())).view;
    },

    async apply(
      namespace: string,
      manifests: Uint8Array,
      { dryRun, anyNamespace, reason }: ApplyOptions,
    ): Promise<Applied> {
      const guarded = guardedFromArgo(await contextIn(context, namespace));
      const edit = dryRun ? undefined : await editOf('apply', reason);
      const { applied, warnings, subjects } = await applyManifests(guarded, namespace, manifests, {
        dryRun,
        anyNamespace,
        ownRights: true,
        edit,
      });
      if (edit) await stepEdited(guarded, subjects, edit);
      return { applied, warnings };
    },

    async setImages(name: Name, images: Record<string, string>, reason?: string): Promise<RolloutView> {
      const guarded = await guardedFor(name);
      const edit = await editOf('image', reason);
      await setImages(guarded, name, images, edit);
      await stepEdited(guarded, [{ kind: 'Rollout', ...name }], edit);
      return viewOf(context, name);
    },

    async step(name: Name): Promise<boolean> {
      const guarded = await guardedFor(name);
      // The Rollout goes first, so that an abort never waits for a metric provider.
      const left = await stepRollout(guarded, name, measuring);
      measuring = await stepRuns(guarded, name);
      return left;
    },
  };
}
