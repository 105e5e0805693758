import type { KubeObject } from '../../core/kube/kube.ts';
import type { Interceptor } from '../intercept.ts';

/** One version of one object. */
export interface Sighting {
  uid: string;
  /** NaN from a server whose versions are not numbers: then every comparison fails, and nothing is skipped. */
  version: number;
}

export function sightingOf({ metadata }: KubeObject): Sighting {
  return { uid: metadata.uid ?? '', version: Number(metadata.resourceVersion) };
}

/** What one step read and wrote, to tell which events have nothing new for its subject. */
export class Echoes implements Interceptor {
  readonly #read = new Map<string, number>();
  readonly #written = new Map<string, number[]>();

  read(object: KubeObject): void {
    const { uid, version } = sightingOf(object);
    this.#read.set(uid, Math.max(version, this.#read.get(uid) ?? 0));
  }

  sending(): (object: KubeObject) => void {
    return (object) => {
      const { uid, version } = sightingOf(object);
      this.#written.set(uid, [...(this.#written.get(uid) ?? []), version]);
    };
  }

  /**
   * A read covers every version up to its own. A write covers only itself: a patch may land on top of someone
   * else's change, which the step has not planned from.
   */
  covers({ uid, version }: Sighting): boolean {
    return (
      version <= (this.#read.get(uid) ?? 0) || (this.#written.get(uid) ?? []).some((each) => each === version)
    );
  }

  /** Whether the step saw no later version. Planning from an older one would only end in a conflict. */
  isLatest({ uid, version }: Sighting): boolean {
    return version >= Math.max(this.#read.get(uid) ?? 0, ...(this.#written.get(uid) ?? []));
  }
}
