/** What people did in one step: edits to the spec, edits to status, approvals and commands. */
import { digestOf, sameData } from '../kube/digest.ts';
import { isFields } from '../kube/fields.ts';
import type { KubeObject } from '../kube/kube.ts';
import type { Command } from '../model/command.ts';
import { editsIn } from '../model/projection.ts';
import type { Sent } from '../model/sent.ts';
import type { State } from '../model/state.ts';
import type { Facts } from '../snapshot/facts.ts';
import type { Draft } from './entry.ts';

/** A command's flags, as the CLI takes them. */
function flagsOf(command: Command): string {
  const { full, step, toRevision } = command as { full?: boolean; step?: number; toRevision?: number };
  const flags = [
    full && '--full',
    step !== undefined && `--step ${step}`,
    toRevision && `--to-revision ${toRevision}`,
  ];
  return flags.filter(Boolean).join(' ');
}

export function commandDraft(command: Command, revision: number): Draft {
  const { verb, sender, reason, key } = command;
  if (verb === 'approve') {
    const kind = command.override || command.skipWaves ? 'override' : 'approval';
    return {
      revision,
      kind,
      sender,
      reason,
      message: command.skipWaves ? '--skip-waves' : '',
      id: digestOf(key),
    };
  }
  const id = verb === 'apply' || verb === 'image' ? digestOf(key) : undefined;
  return { revision, kind: 'command', verb, sender, reason, message: flagsOf(command), id };
}

/** One that changed the template belongs to the release that it began, and any other to the release that it found. */
export function editDraft(
  { id, verb, sender, reason, at, origin }: Sent,
  before: State,
  after: State,
): Draft {
  const { revision } = origin?.id === id || before.revision === 0 ? after : before;
  return { at, revision, kind: 'command', verb, sender, reason, id };
}

/** Kubernetes keeps the name of the program that set a field, and nothing of who ran it, or of who cleared one. */
function managerOf({ metadata }: KubeObject, field: string): string | undefined {
  return metadata.managedFields?.findLast(({ fieldsV1 }) => {
    const status = fieldsV1?.['f:status'];
    return isFields(status) && `f:${field}` in status;
  })?.manager;
}

/** The command that the kubectl plugin or Argo CD sent by editing status, if it took effect. */
export function statusEditDrafts({ rollout }: Facts, before: State, after: State): Draft[] {
  const edits = editsIn(rollout.status, before);
  if (!edits || sameData({ ...before, seen: after.seen, turn: after.turn }, after)) return [];
  const { abort, retry, full, index } = edits;
  const verb = abort ? 'abort' : retry && !full ? 'retry' : 'promote';
  const field = abort || verb === 'retry' ? 'abort' : full ? 'promoteFull' : index && 'currentStepIndex';
  const manager = field && managerOf(rollout, field);
  const message = `${field === 'promoteFull' ? '--full, ' : ''}an edit to status${manager ? ` with ${manager}` : ''}`;
  return [{ revision: before.revision, kind: 'command', verb, message }];
}
