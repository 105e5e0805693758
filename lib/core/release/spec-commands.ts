/** The commands that edit a spec. The edit and the command's key are one write, wherever they are on one object. */

import type { RolloutSpec } from '../api/rollout.ts';
import { after } from '../governor/observed.ts';
import { type PodTemplate, timestampOf } from '../kube/kube.ts';
import { patchOf, setting } from '../kube/patch.ts';
import type { Write } from '../kube/write.ts';
import type { Command } from '../model/command.ts';
import type { State } from '../model/state.ts';
import { templateOf } from '../model/template.ts';
import { unversioned } from '../model/template-config.ts';
import type { Facts } from '../snapshot/facts.ts';
import { podProblems } from '../validate/pods.ts';
import { describeProblem } from '../validate/validate.ts';
import { refusalOf } from './commands.ts';
import { undoTargetOf } from './rollback.ts';

export interface SpecEdit {
  fields: Partial<RolloutSpec>;
  /** To the workload that lends the template. */
  write?: Write;
}

function earlierTemplate(facts: Facts, state: State, toRevision: number | undefined): PodTemplate {
  // An unread ReplicaSet has only a stand-in, with no template.
  const earlier = facts.unread.get('replicaSets') ?? undoTargetOf(facts, state, toRevision);
  if (typeof earlier === 'string') throw refusalOf(facts, earlier);
  const template = unversioned(templateOf(earlier.replicaSet));
  const [problem] = facts.resolved.spec ? podProblems(facts.resolved.spec.selector, template) : [];
  if (problem)
    throw refusalOf(facts, `cannot return to revision ${earlier.number}: its ${describeProblem(problem)}`);
  return template;
}

function undoing(facts: Facts, template: PodTemplate): SpecEdit {
  const { rollout, workload } = facts;
  if (!rollout.spec.workloadRef) return { fields: { template: template as RolloutSpec['template'] } };
  if (!workload) throw refusalOf(facts, 'has a workloadRef that names nothing');
  return {
    fields: {},
    write: patchOf(workload, [setting(workload.spec ? '/spec/template' : '/template', template)], 'undo'),
  };
}

export function specEditOf(facts: Facts, state: State, command: Command): SpecEdit | undefined {
  const paused = facts.rollout.spec?.paused === true;
  switch (command.verb) {
    case 'promote':
    case 'resume':
      return paused ? { fields: { paused: false } } : undefined;
    case 'pause':
      return paused ? undefined : { fields: { paused: true } };
    case 'restart':
      // Creation times are in whole seconds, and a pod made in this one must count as older.
      return { fields: { restartAt: timestampOf(after(facts.now, 0)) } };
    case 'undo':
      return undoing(facts, earlierTemplate(facts, state, command.toRevision));
    default:
      return undefined;
  }
}
