import type { Instant } from '../../core/kube/kube.ts';
import { Refusal } from '../../core/kube/refusal.ts';
import { refuseBesideArgo } from '../../reconcile/argo-guard.ts';
import type { Context } from '../../reconcile/context.ts';
import { approvalsOf } from './approvals.ts';
import { accessOf, crdsOf, rbacOf, shortfallsOf } from './cluster.ts';
import { trackingOf } from './config.ts';
import type { Diagnosis, Result } from './diagnosis.ts';
import { policiesOf } from './policies.ts';
import { providersOf } from './providers.ts';
import { sweepOf } from './sweeps.ts';

export interface CheckupOptions {
  /** Sluice writes nothing at rest, so only whoever runs the schedule knows this. */
  lastSweep?: () => Promise<Instant | undefined>;
}

/** For a failure that brings no remedy of its own. */
const REMEDIES: Partial<Record<Diagnosis['name'], string>> = {
  metrics:
    "check the template's address and Secret, and that the provider can be reached from where Sluice runs",
};

/** Whether Sluice can work from here, as this identity. It changes nothing. */
export async function checksOf(
  context: Context,
  namespace: string,
  { lastSweep }: CheckupOptions = {},
): Promise<Diagnosis[]> {
  const { cluster } = context;
  const access = await checked('access', () => accessOf(cluster));
  if (access.some(({ state }) => state === 'failed')) return access;
  const crds = await checked('crds', () => crdsOf(cluster));
  const served = crds.every(({ state }) => state === 'ok');
  const unserved = async (): Promise<Result> => ({
    state: 'unknown',
    message: 'not checked without the CRDs',
  });
  const others = await Promise.all([
    checked('version', () => shortfallsOf(cluster)),
    checked('rbac', () => rbacOf(context, namespace)),
    checked('policies', () => policiesOf(cluster, namespace)),
    checked('policies', () => approvalsOf(cluster)),
    checked('argo', () => argoOf(context)),
    checked('sweep', served ? () => sweepOf(context, namespace, lastSweep) : unserved),
    checked('metrics', served ? () => providersOf(context, namespace) : unserved),
    served ? checked('config', () => trackingOf(context, namespace)) : [],
  ]);
  return [...access, ...crds, ...others.flat()];
}

/** One check that cannot be made does not hide the others. */
async function checked(
  name: Diagnosis['name'],
  check: () => Promise<Result | Result[]>,
): Promise<Diagnosis[]> {
  try {
    return [await check()].flat().map((result) => ({
      name,
      ...result,
      remedy: result.remedy ?? (result.state === 'failed' ? REMEDIES[name] : undefined),
    }));
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    return [{ name, state: 'failed', message: error.message }];
  }
}

async function argoOf(context: Context): Promise<Result> {
  if (context.instanceId)
    return { state: 'ok', message: `only Rollouts with instance id "${context.instanceId}" are stepped` };
  const doubts: string[] = [];
  const log = { ...context.log, warn: (message: string): void => void doubts.push(message) };
  try {
    await refuseBesideArgo({ ...context, log });
  } catch (error) {
    if (error instanceof Refusal) return { state: 'failed', message: error.message };
    throw error;
  }
  const [doubt] = doubts;
  return doubt
    ? { state: 'unknown', message: doubt }
    : { state: 'ok', message: 'no Argo Rollouts controller competes for the Rollouts' };
}
