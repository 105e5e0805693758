import { EventEmitter, once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { rollout } from '../support/builders.ts';
import type { Scene } from './scene.ts';

/**
 * Edits an empty Rollout again and again, and beats each time that the controller has answered, at most once a second.
 * Cases count their waits in beats, so a controller that is starved of the CPU is never taken to be at rest.
 */
export class Pulse extends EventEmitter {
  beats = 0;
  /** The last answer came within its second. */
  prompt = false;

  constructor(scene: Scene, signal: AbortSignal) {
    super();
    this.setMaxListeners(0);
    this.#beat(scene, signal).catch((error) => signal.aborted || this.emit('error', error));
  }

  next() {
    return once(this, 'beat');
  }

  async #beat(scene: Scene, signal: AbortSignal) {
    const isAnswered = ({ metadata, status }) => status?.observedGeneration === String(metadata.generation);
    await scene.create(rollout('canary', { replicas: 0 }));
    while (!signal.aborted) {
      const due = Date.now() + 1000;
      await scene.patch(scene.rollout, { spec: { revisionHistoryLimit: this.beats + 1 } });
      while (!isAnswered(scene.rollout)) await setTimeout(50, undefined, { signal });
      this.prompt = Date.now() < due;
      await setTimeout(Math.max(0, due - Date.now()));
      this.beats++;
      this.emit('beat');
    }
  }
}
