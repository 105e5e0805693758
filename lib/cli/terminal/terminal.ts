import { createLogUpdate } from 'log-update';
import colors from 'picocolors';
import wrapAnsi from 'wrap-ansi';
import { type Hanging, hanging, type Line, plainTextOf, type Span, widthOf } from './text.ts';

export type Stream = NodeJS.WritableStream & { isTTY?: boolean; columns?: number; rows?: number };

/** The only way to the screen. Whatever it is given stays text. */
export interface Terminal {
  /** Standard output is a screen, so it can be redrawn. */
  readonly interactive: boolean;
  /** Nothing reads standard output any more. */
  readonly closed: boolean;
  print(lines: readonly Line[]): void;
  /** To standard error, which keeps standard output fit for a pipe. */
  note(lines: readonly Line[]): void;
  /** Replaces what the last call drew. */
  redraw(lines: readonly Line[]): void;
  /** Removes what `redraw` drew. */
  erase(): void;
  /** A document for another program, which the caller has escaped by that format's rules. */
  emit(document: string): void;
}

/** With less room than this, a body goes under its lead and not beside it. */
const NARROWEST_BODY = 18;
/** Kept on one line where it fits: a command to copy, a short aside, and a number with the word it belongs to. */
const PHRASES = /`[^`]+`|\([^()]{1,32}\)|\d% |\b(?:revision|step) (?=\d)/g;
/** Never broken, even if it runs past the edge: the first half of a pasted command would run without its flags. */
const COMMAND = /`(sluice|kubectl) /;
const GLUE = '\u00a0';

export function terminalOn(stdout: Stream, stderr: Stream, env: NodeJS.ProcessEnv): Terminal {
  const draw = createLogUpdate(stdout, { showCursor: true });
  const write = (stream: Stream, lines: readonly Line[]): void => {
    if (lines.length > 0) stream.write(`${render(lines, stream, env)}\n`);
  };
  let closed = false;
  // A reader such as `head` may stop early. That must not end a command that is steering a release.
  for (const stream of [stdout, stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') throw error;
      closed ||= stream === stdout;
    });
  }
  return {
    interactive: isScreen(stdout, env),
    get closed(): boolean {
      return closed;
    },
    print: (lines: readonly Line[]): void => write(stdout, lines),
    note: (lines: readonly Line[]): void => write(stderr, lines),
    redraw: (lines: readonly Line[]): void => draw(clipped(render(lines, stdout, env), stdout.rows)),
    erase: (): void => draw.clear(),
    emit: (document: string): void => void stdout.write(document),
  };
}

/** The cursor cannot go back above the top of the screen, so a taller picture would be drawn again and again. */
function clipped(picture: string, height = 0): string {
  const rows = picture.split('\n');
  if (height < 3 || rows.length < height) return picture;
  return [...rows.slice(0, height - 2), `… and ${rows.length - height + 2} more lines`].join('\n');
}

function isScreen(stream: Stream, env: NodeJS.ProcessEnv): boolean {
  return stream.isTTY === true && env.TERM !== 'dumb';
}

function hasColour(stream: Stream, env: NodeJS.ProcessEnv): boolean {
  if (env.NO_COLOR) return false;
  return env.FORCE_COLOR ? env.FORCE_COLOR !== '0' : isScreen(stream, env);
}

function render(lines: readonly Line[], stream: Stream, env: NodeJS.ProcessEnv): string {
  const palette = colors.createColors(hasColour(stream, env));
  const paint = (spans: readonly Span[]): string =>
    spans
      .map((span) => (typeof span !== 'string' && span.tone ? palette[span.tone] : String)(plainTextOf(span)))
      .join('');
  // A pipe gets whole lines, so that grep finds them.
  const columns = (stream.isTTY && stream.columns) || Number.POSITIVE_INFINITY;
  return lines
    .flatMap((line) => rowsOf(hangingOf(line), columns, paint))
    .map((row) => row.trimEnd())
    .join('\n');
}

function hangingOf(line: Line): Hanging {
  if (typeof line === 'string' || 'text' in line) return hanging([], line);
  return 'lead' in line ? line : hanging([], ...line);
}

function rowsOf(
  { lead, body }: Hanging,
  columns: number,
  paint: (spans: readonly Span[]) => string,
): string[] {
  const width = (spans: readonly Span[]): number => spans.reduce((sum, span) => sum + widthOf(span), 0);
  if (width(lead) + width(body) <= columns || body.length === 0) return [paint([...lead, ...body])];
  const branches = lead.map(plainTextOf).join('').replaceAll('├', '│').replace(/[^│]/g, ' ');
  const beside = columns - width(lead) >= NARROWEST_BODY;
  const indent = beside ? branches : branches.slice(0, 4);
  const room = Math.max(1, columns - indent.length);
  const text = paint(body);
  const glued = text.replace(PHRASES, (phrase) =>
    phrase.length < room || COMMAND.test(phrase) ? phrase.replaceAll(' ', GLUE) : phrase,
  );
  const rows = wrapAnsi(glued, room, { hard: !COMMAND.test(text) })
    .replaceAll(GLUE, ' ')
    .split('\n');
  const under = (row: string): string => paint([{ text: indent, tone: 'dim' }]) + row;
  return beside
    ? rows.map((row, index) => (index ? under(row) : paint(lead) + row))
    : [paint(lead), ...rows.map(under)];
}
