/** What a person or a pipeline asks of a Rollout. */
export type Command = {
  /** Applies only while the Rollout is at this revision. */
  revision?: number;
  /** From a view. Applies only while the Rollout is at the same attempt and gate, under the same holds. */
  pin?: string;
  /** A command whose key the state remembers is not applied again. */
  key: string;
  sender: string;
  reason?: string;
  /** The Rollout was not aborted when this arrived, so its sender cannot have meant to lift an abort. */
  beforeAbort?: boolean;
} & (
  | { verb: 'promote'; full?: boolean /** As in `status.currentStepIndex`. */; step?: number }
  | { verb: 'undo' | 'rollback'; toRevision?: number }
  | { verb: 'abort' | 'retry' | 'pause' | 'resume' | 'restart' }
  /** It is kept as a ReleaseApproval, and the step that first sees that records it. `template` is from a view. */
  | { verb: 'approve'; override?: boolean; skipWaves?: boolean; template?: string }
  /** These record who made an edit, and why. They change nothing else. */
  | { verb: 'apply' | 'image' }
);

/** A change to a spec that is sent through Sluice. */
export type Edit = Pick<Command, 'key' | 'sender' | 'reason'> & { verb: 'apply' | 'image' };

/** As it is recorded. */
export function verbOf(command: Command): string {
  if (command.verb !== 'approve') return command.verb;
  if (command.skipWaves) return 'skip-waves';
  return command.override ? 'override' : 'approve';
}

export const MAX_REASON_LENGTH = 500;
/** The longest ARN. */
export const MAX_SENDER_LENGTH = 2048;
export const UNKNOWN_SENDER = 'unknown';
