import { canonical } from '../kube/digest.ts';
import type { FieldPath } from '../kube/problem.ts';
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

/** The reverse of `fieldOf`. A key that it had to shorten or escape ends the way there. */
export function pathOfField(field = ''): FieldPath {
  return [...field.matchAll(/\["(.*?)"\]|\[(\d+)\]|([\w-]+)/g)].map(
    ([, key, index, word]) => key ?? word ?? Number(index),
  );
}

/** Each once, though two checks may have found it. */
export function distinct<T extends Finding>(findings: readonly T[]): T[] {
  return [...new Map(findings.map((finding) => [canonical(finding), finding])).values()];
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
  /** Where in its document, if that much could be read. */
  field?: string;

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
