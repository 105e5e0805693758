import { AWAITS_COPIES, TRACK_CONFIG } from '../../lib/core/kube/keys.ts';
import { Guarded } from '../gates/rig.ts';
import type { WorldOptions } from './world.ts';

/** The tag of an image whose colour is in the ConfigMap `settings`. */
const TINTED = 'tinted';

export const settings = (colour: string, name = 'settings') => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name },
  data: { colour },
});

export const secret = (password: string, name = 'db') => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name },
  data: { password: btoa(password) },
});

/** The manifests, with pods that read `settings` and whatever else is named, under `sluice/track-config`. */
export function tracking(manifests, ...envFrom: object[]) {
  const { metadata, spec } = manifests.at(-1);
  metadata.annotations = { [TRACK_CONFIG]: 'true', ...metadata.annotations };
  Object.assign(spec.template.spec.containers[0], {
    image: `shop/web:${TINTED}`,
    envFrom: [{ configMapRef: { name: 'settings' } }, ...envFrom],
  });
  return [settings('red'), ...manifests];
}

/**
 * Shows the laws and the journal a tinted image as the colour that it reads, so that a release of values is judged as one
 * of images is. Pods that read the source itself are `plain`. It fails if a pod is made that lacks something it requires.
 */
export class ConfigWorld extends Guarded {
  /** What each pod read as it started, and what each ReplicaSet's copy held, by uid. */
  readonly #tints = new Map<string, string>();
  #stored;

  constructor(options: WorldOptions = {}) {
    super({ drive: 'notices', ...options });
    // An empty ReplicaSet that only owns copies is no revision, so the laws judge it as made when its mark goes.
    const see = this.laws.see.bind(this.laws);
    this.laws.see = (change) => {
      const { metadata, spec } = change.object;
      if (!metadata.annotations?.[AWAITS_COPIES] || spec.replicas > 0) see(change);
    };
  }

  static override async given(manifests: object[], options?: WorldOptions) {
    const world = new ConfigWorld(options);
    await world.apply(manifests);
    await world.untilPhase('Healthy');
    await world.advance(60);
    world.begin();
    return world;
  }

  configure(colour: string) {
    return this.apply(settings(colour));
  }

  /** The names of the ConfigMaps and Secrets that have an owner, in colours. */
  get copies() {
    const owned = [...this.all('ConfigMap'), ...this.all('Secret')].filter(
      (one) => one.metadata.ownerReferences,
    );
    return owned.map(({ metadata }) => this.inColours(metadata.name)).sort();
  }

  protected override record(change, before?) {
    const { type, object, at, by } = change;
    if (object.kind === 'Rollout') this.#stored = type === 'DELETED' ? undefined : object;
    if (object.kind === 'Pod' && type === 'ADDED') this.#checkStart(object);
    super.record({ ...change, object: this.#painted(object) }, before && this.#painted(before));
    if (object.kind !== 'ConfigMap' && object.kind !== 'Secret') return;
    if (by === 'sluice')
      this.journal.push({ at, line: this.inColours(`create ${object.kind} ${object.metadata.name}`) });
    else if (object.metadata.name === 'settings' && this.#stored)
      super.record({ type: 'MODIFIED', object: this.#painted(this.#stored), at, by });
  }

  #checkStart({ spec }) {
    for (const { configMapRef, secretRef } of spec.containers[0].envFrom ?? []) {
      const { name, optional } = configMapRef ?? secretRef;
      if (!optional && !this.object(configMapRef ? 'ConfigMap' : 'Secret', name))
        this.laws.breaches.push(`a pod was made without ${name}`);
    }
  }

  #painted(object) {
    const podOf = ({ spec }) => spec?.template?.spec ?? spec;
    const { image, envFrom } = podOf(object)?.containers?.[0] ?? {};
    // A hook's Job has the image, and reads nothing.
    if (!image?.endsWith(TINTED) || !envFrom) return object;
    const painted = structuredClone(object);
    const [container] = podOf(painted).containers;
    container.image = container.image.replace(
      TINTED,
      this.#tintOf(object, container.envFrom[0].configMapRef.name),
    );
    return painted;
  }

  #tintOf({ kind, metadata: { uid, annotations } }, name: string) {
    const colourIn = (one: string) => this.object('ConfigMap', one)?.data.colour;
    const isRollout = kind === 'Rollout';
    if (isRollout ? annotations?.[TRACK_CONFIG] !== 'true' : name === 'settings') return 'plain';
    const last = this.#tints.get(uid);
    // A ReplicaSet is made before its copy.
    const tint = isRollout
      ? (colourIn('settings') ?? last)
      : (last ?? colourIn(name) ?? colourIn('settings'));
    this.#tints.set(uid, tint);
    return tint ?? 'nothing';
  }
}
