import { Refusal } from '../kube/refusal.ts';

/** A problem or a warning, placed in the file that it came from. */
export interface Finding {
  /** From 1, counting only documents that hold something. */
  document: number;
  /** From 1, in the whole file. */
  line: number;
  /** Such as `Rollout/web`. */
  object?: string;
  field?: string;
  message: string;
  remedy?: string;
}

export function describeFinding({ document, line, object, field, message, remedy }: Finding): string {
  const place = `document ${document}${object ? ` (${object})` : ''}, line ${line}`;
  return `${place}: ${field ? `${field}: ` : ''}${message}${remedy ? `; ${remedy}` : ''}`;
}

const IN_MESSAGE = 5;
export const MOST_FINDINGS = 100;

export class ManifestRefusal extends Refusal {
  readonly problems: Finding[];

  constructor(status: number, problems: readonly Finding[], options?: ErrorOptions) {
    const more = problems.length > IN_MESSAGE ? [`and ${problems.length - IN_MESSAGE} more`] : [];
    super(status, [...problems.slice(0, IN_MESSAGE).map(describeFinding), ...more].join('\n'), options);
    this.problems = problems.slice(0, MOST_FINDINGS);
  }
}

/** Input that cannot be read any further. The reader turns the offset into a document and a line. */
export class Unreadable extends Error {
  readonly offset: number;
  readonly remedy: string;
  readonly status: number;

  constructor(offset: number, message: string, remedy: string, status = 400) {
    super(message);
    this.offset = offset;
    this.remedy = remedy;
    this.status = status;
  }
}

export function overLimit(offset: number, limit: string, remedy = 'split it into smaller files'): Unreadable {
  return new Unreadable(offset, `the input is over the limit of ${limit}`, remedy, 413);
}
