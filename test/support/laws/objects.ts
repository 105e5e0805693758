/** What anyone with kubectl can read off an object. */

export const HASH = 'rollouts-pod-template-hash';
export const PAIR = 'sluice/pair-';
export const DEADLINE = 'scale-down-deadline';
export const DRAIN_TO = 'sluice/drain-to';
export const STANDBY = 'sluice/standby-replicas';
export const SETTLE = 'sluice/settle-seconds';

/** Longer than any request is on its way. */
export const STALL_MS = 60_000;

export const noteOf = (object, key: string): string | undefined => object?.metadata.annotations?.[key];
export const hashOf = (object): string => object.metadata.labels?.[HASH];
/** The label by which a selector takes two revisions, if it has one in place of a hash. */
export const pairOf = ({ labels }: { labels: Record<string, string> }) =>
  labels[HASH] ? undefined : Object.keys(labels).find((key) => key.startsWith(PAIR));
export const sizeOf = (set): number => set?.spec.replicas ?? 0;
export const numberOf = (set) => Number(noteOf(set, 'rollout.argoproj.io/revision') ?? 0);
export const ownerOf = ({ metadata }) => metadata.ownerReferences?.find(({ controller }) => controller);

/** A version is known by its images, which match a spec to a ReplicaSet without Sluice's hash. */
export const versionOf = (template): string =>
  `${template?.spec?.containers?.map?.((container) => container?.image) ?? ''}`;

export const roundUp = (pods: number) => Math.max(0, Math.ceil(pods - 1e-6));
export const above = (a: number, b: number) => a > b + 1e-6;
export const percent = (share: number) => `${Math.round(share * 1000) / 10}%`;
