/** What is the same of a release in every cluster: the template's `sluice/version`, or else its new images. */
import * as z from 'zod';
import type { PodTemplate } from '../kube/kube.ts';

/** On the pod template. */
export const VERSION = 'sluice/version';

/** Each region may pull from a registry of its own. As in Docker, a host has a dot or a port, or is `localhost`. */
export const withoutHost = (image: string): string =>
  image.replace(/^(localhost|[^/]*[.:][^/]*)\//, '').replace(/^library\//, '');

/** No image has a space in its name. */
const declaredIn = ({ metadata }: PodTemplate): string[] => {
  const declared = metadata?.annotations?.[VERSION];
  return declared ? [`version ${declared}`] : [];
};

const imagesIn = ({ spec }: PodTemplate): string[] =>
  [...(spec?.containers ?? []), ...(spec?.initContainers ?? [])].flatMap(({ image }) =>
    image ? withoutHost(image) : [],
  );

/** All that a follower's version may be made of. */
export const partsIn = (template: PodTemplate): string[] =>
  [...new Set([...declaredIn(template), ...imagesIn(template)])].sort();

/** The parts that a release brings. With none, it changes only this cluster's own settings. */
export function versionOf(template: PodTemplate, replaced: PodTemplate | undefined): string[] {
  const declared = declaredIn(template);
  const old = replaced ? partsIn(replaced) : [];
  return [...new Set(declared.length > 0 ? declared : imagesIn(template))].filter(
    (part) => !old.includes(part),
  );
}

/** Digests of a template's parts. */
const digests = z.array(z.string());

/** One line of what a Rollout has done with versions, for its followers to read. */
export const milestone = z.discriminatedUnion('kind', [
  /** It became stable, and was until the next of these. With `baking`, no bake of it has run to its end. */
  z.object({
    kind: z.literal('stable'),
    of: digests,
    hash: z.string(),
    at: z.number(),
    baking: z.literal(true).optional(),
    /** When its bake began, while the candidate that cut that short has had no traffic. */
    cutBake: z.number().optional(),
  }),
  /** It was aborted or rolled back. `lost` are the parts that stable then lacked. */
  z.object({ kind: z.literal('rejected'), of: digests, lost: digests }),
]);

export type Milestone = z.infer<typeof milestone>;
export type Tenure = Extract<Milestone, { kind: 'stable' }>;

export const isTenure = (one: Milestone): one is Tenure => one.kind === 'stable';
