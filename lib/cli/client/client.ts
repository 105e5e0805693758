import type { Cluster } from '../../cluster/cluster.ts';
import type { KubeObject, ObjectRef } from '../../core/kube/kube.ts';
import type { Finding } from '../../core/manifest/finding.ts';
import type { Manifest } from '../../core/manifest/manifest.ts';
import type { Command } from '../../core/model/command.ts';
import type { RolloutView } from '../../core/model/view.ts';
import type { Address } from '../../core/view/address.ts';
import type { Checkup } from '../../operations/doctor/diagnosis.ts';

export interface Name {
  namespace: string;
  name: string;
}

type Unsigned<C> = C extends Command ? Omit<C, 'key' | 'sender'> : never;

/** The client adds the idempotency key, and the cluster or the API says who sent it. */
export type Request = Unsigned<Command>;

export interface ApplyOptions {
  dryRun?: boolean;
  /** On a kubeconfig, an object that names another namespace goes there. */
  anyNamespace?: boolean;
  reason?: string;
}

export interface Applied {
  applied: { kind: string; name: string; action: string }[];
  warnings: Finding[];
}

/** What the clients of one fleet share. */
export interface Membership {
  /** The only clusters that may be reached, as upstreams too. */
  names: readonly string[];
  /** Ends their requests. */
  signal: AbortSignal;
  /** Resolves for one caller in each turn of the event loop. */
  pace(): Promise<void>;
  /** By context, so that each credential plugin runs once. */
  opened: Map<string, Promise<Cluster & { namespace: string }>>;
}

/** Sluice on one cluster, through its API or straight on a kubeconfig. It throws `Refusal` or `ApiError`. */
export interface Client {
  /** Where it leads, fit to show. */
  readonly target: string;
  /** The flags that lead there from any shell. */
  readonly address: Address;
  /** From `-n`, or else the kubeconfig's context. */
  readonly namespace: string;

  /** Every namespace if none is given. */
  list(namespace?: string): Promise<RolloutView[]>;
  view(name: Name): Promise<RolloutView>;
  /** The live objects that a release of these manifests would read. `config` names the file's ConfigMaps and Secrets. */
  snapshot(
    namespace: string,
    manifests: Uint8Array | undefined,
    config?: readonly ObjectRef[],
  ): Promise<KubeObject[]>;
  /** What `apply` would refuse these for on this connection, as far as can be told with no write, even a dry one. */
  objections(namespace: string, manifests: readonly Manifest[]): Promise<Finding[]>;
  checks(namespace: string): Promise<Checkup>;

  send(name: Name, request: Request): Promise<RolloutView>;
  apply(namespace: string, manifests: Uint8Array, options: ApplyOptions): Promise<Applied>;
  setImages(name: Name, images: Record<string, string>, reason?: string): Promise<RolloutView>;
  /**
   * Does what the functions have left overdue. Returns whether work is due that it still leaves to them. Through the
   * API they are not down, and it does nothing.
   */
  step(name: Name): Promise<boolean>;
}
