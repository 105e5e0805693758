/** The words in which cases are written. Commands are the patches that Argo's kubectl plugin sends. */
import { setTimeout } from 'node:timers/promises';
import { HASH_LABEL, INSTANCE_LABEL, REVISION } from '../../lib/core/kube/keys.ts';
import { timestampOf } from '../../lib/core/kube/kube.ts';
import { waitFor } from '../support/processes.ts';
import type { Scene } from './scene.ts';

export interface Action {
  text: string;
  run(scene: Scene): Promise<unknown>;
  /** The part of an object that it writes, which counts towards the fields that the cases cover. */
  writes?: { kind: string; spec: object };
}

/** A resting point. Actions with none between them are sent at once. */
export interface Point {
  text: string;
  holds(scene: Scene): unknown;
  /** How long nothing may seem to happen first, where a controller's own timer is longer than a rest. */
  patienceSeconds?: number;
}

export interface Case {
  name: string;
  manifests: object[];
  /** What follows the apply. */
  script: (Action | Point)[];
  /** Each action is sent the moment that the point before it shows, and only the last point is compared. */
  hasty?: boolean;
  /** For what Argo's controller does only with a flag. */
  argoFlags?: string[];
}

/** Whether a client would take the status as an answer to what it last sent. */
const isCurrent = ({ metadata, status }) =>
  status?.observedGeneration === String(metadata.generation) &&
  !(status.controllerPause && !status.pauseConditions?.length);

export const at = (phase: string, step?: number): Point => ({
  text: step === undefined ? phase : `${phase} at ${step}`,
  holds: ({ rollout }) =>
    isCurrent(rollout) &&
    rollout.status.phase === phase &&
    (step === undefined || rollout.status.currentStepIndex === step),
});

export const [healthy, paused, degraded] = [at('Healthy'), at('Paused'), at('Degraded')];

/** For where the two controllers are meant to differ. */
export const rest: Point = { text: 'rest', holds: () => true };

export const allAre = (kind: string, ...phases: string[]): Point => ({
  text: `${kind} ${phases.join(' or ')}`,
  holds: (scene) =>
    scene.all(kind).length > 0 && scene.all(kind).every(({ status }) => phases.includes(status?.phase)),
});

export const gone = (kind: string): Point => ({
  text: `no ${kind}`,
  holds: (scene) => scene.all(kind).length === 0,
});

export const slowly = (point: Point, patienceSeconds: number): Point => ({ ...point, patienceSeconds });

/** A case that starts from a Healthy first deploy. */
export const given = (name: string, manifests: object[], ...script: Case['script']): Case => ({
  name,
  manifests,
  script: [healthy, ...script],
});

export const alsoAtOnce = (patient: Case): Case[] => [
  patient,
  { ...patient, name: `${patient.name}, at once`, hasty: true },
];

/** A merge patch to the spec of each object of a kind. */
export const edit = (text: string, spec: object, kind = 'Rollout'): Action => ({
  text,
  writes: { kind, spec },
  run: (scene) => Promise.all(scene.all(kind).map((object) => scene.patch(object, { spec }))),
});

export const editCanary = (text: string, canary: object) => edit(text, { strategy: { canary } });

export const release = (colour: string, kind = 'Rollout'): Action => ({
  text: `release ${colour}`,
  run: (scene) =>
    scene.patch(scene.all(kind)[0], [
      { op: 'replace', path: '/spec/template/spec/containers/0/image', value: `shop/web:${colour}` },
    ]),
});

const editStatus = (text: string, status: object): Action => ({
  text,
  run: (scene) => scene.patch(scene.rollout, { status }, 'status'),
});

export const abort = editStatus('abort', { abort: true });
export const retry = editStatus('retry', { abort: false });
export const promoteFull = editStatus('promote in full', { promoteFull: true });
export const skipTo = (step: number) =>
  editStatus(`skip to ${step}`, { currentStepIndex: step, pauseConditions: null });
export const pause = edit('pause', { paused: true });
export const resume = edit('resume', { paused: false });
export const scale = (replicas: number) => edit(`scale to ${replicas}`, { replicas });
export const terminate = (kind: string) => edit('terminate', { terminate: true }, kind);

export const restart: Action = {
  ...edit('restart', { restartAt: '' }),
  run: (scene) => scene.patch(scene.rollout, { spec: { restartAt: timestampOf(Date.now()) } }),
};

export const promote: Action = {
  text: 'promote',
  async run(scene) {
    const { spec, status } = scene.rollout;
    const count = spec.strategy.canary?.steps?.length;
    const next = count && { currentStepIndex: Math.min(count, status.currentStepIndex + 1) };
    const waiting = status.pauseConditions?.length > 0;
    const doubtful = waiting && status.canary?.currentStepAnalysisRunStatus?.status === 'Inconclusive';
    const change = doubtful ? { ...next, controllerPause: false } : !waiting && next;
    await scene.patch(scene.rollout, { status: { pauseConditions: null, ...change } }, 'status');
    if (spec.paused) await resume.run(scene);
  },
};

export const undo: Action = {
  text: 'undo',
  run(scene) {
    const numberOf = ({ metadata }) => Number(metadata.annotations[REVISION]);
    const [, previous] = scene.all('ReplicaSet').sort((a, b) => numberOf(b) - numberOf(a));
    const value = structuredClone(previous.spec.template);
    delete value.metadata.labels[HASH_LABEL];
    return scene.patch(scene.rollout, [{ op: 'replace', path: '/spec/template', value }]);
  },
};

/** The controller is kept from seeing the Rollout meanwhile. Otherwise a race would decide which of these it saw alone. */
export const together = (...actions: Action[]): Action => ({
  text: actions.map(({ text }) => text).join(' and '),
  async run(scene) {
    const giveTo = (id: string) =>
      scene.patch(scene.rollout, { metadata: { labels: { [INSTANCE_LABEL]: id } } });
    await giveTo('nobody');
    await setTimeout(1000);
    for (const action of actions) await action.run(scene);
    await giveTo(scene.side.instanceId);
  },
});

/** Acts the moment that a point shows. Nothing rests or is compared there. */
export const once = (point: Point, action: Action): Action => ({
  ...action,
  async run(scene) {
    // Without the action this case fails at its next point, where an error would end every case.
    if (await waitFor(point.text, () => point.holds(scene)).catch(() => false)) await action.run(scene);
  },
});

/** Argo orders ReplicaSets by their creation times, which are in whole seconds. */
export const aSecondLater = (action: Action): Action => ({
  ...action,
  run: (scene) => setTimeout(1000).then(() => action.run(scene)),
});

export const create = (object): Action => ({
  text: `create ${object.kind}`,
  writes: object,
  run: (scene) => scene.create(object),
});

export const remove = (kind: string): Action => ({
  text: `delete ${kind}`,
  run: (scene) => scene.remove(kind),
});

/** Says what the Job controller would, which the control plane does not run. */
export const finishJobs = (outcome: 'Complete' | 'Failed'): Action => ({
  text: `Job ${outcome}`,
  run(scene) {
    const now = timestampOf(Date.now());
    const types = [outcome === 'Complete' ? 'SuccessCriteriaMet' : 'FailureTarget', outcome];
    const status = {
      startTime: now,
      completionTime: outcome === 'Complete' ? now : undefined,
      conditions: types.map((type) => ({ type, status: 'True', lastTransitionTime: now })),
    };
    const open = scene.all('Job').filter((job) => !job.status?.conditions);
    return Promise.all(open.map((job) => scene.patch(job, { status }, 'status')));
  },
});
