/** A webhook or a policy that refuses a ConfigMap or a Secret may quote its values, and a refusal goes to status and the log. */
import { ApiError } from '../../cluster/cluster.ts';
import { titleOf } from '../../core/kube/metadata.ts';
import type { Write } from '../../core/kube/write.ts';
import { isConfig } from '../../core/model/config.ts';
import { configGrantOf } from '../../core/snapshot/config.ts';

/** The parts of Kubernetes' own refusals that hold only names. */
const HARMLESS = [
  /admission webhook "[\w.-]+" denied the request/,
  /ValidatingAdmissionPolicy '[\w.-]+' with binding '[\w.-]+' denied request/,
  /failed calling webhook "[\w.-]+"/,
  /exceeded quota: [\w.-]+/,
];

function causeOf({ ref }: Write, { message, status }: ApiError): string {
  if (status === 409) return 'another object has that name';
  const [known] = HARMLESS.flatMap((words) => words.exec(message)?.[0] ?? []);
  if (!known && / cannot create resource /.test(message)) return `Sluice may not; ${configGrantOf(ref)}`;
  return `${known ?? 'it was refused'} (HTTP ${status}); the server's other words are left out, as they may quote a value`;
}

export function discreetly(write: Write, error: unknown): unknown {
  if (!isConfig(write.ref) || !(error instanceof ApiError) || error.status === 0) return error;
  const message = `could not create ${titleOf(write.ref)}, ${write.reason}: ${causeOf(write, error)}`;
  return new ApiError(message, error.status, error.conflict);
}
