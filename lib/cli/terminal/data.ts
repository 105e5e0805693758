import { Document, type Scalar, visit } from 'yaml';
import type { Terminal } from './terminal.ts';
import type { Line } from './text.ts';

export interface Output {
  output?: 'json' | 'yaml';
}

/** Controls that both formats leave unescaped, even between double quotes. */
const UNESCAPED = /[\u007f-\u009f\p{Bidi_Control}]/gu;

export function documentOf(data: unknown, format: 'json' | 'yaml'): string {
  const text = format === 'json' ? `${JSON.stringify(data, null, 2)}\n` : yamlOf(data);
  return text.replace(UNESCAPED, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function yamlOf(data: unknown): string {
  const document = new Document(data, { version: '1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_: unknown, scalar: Scalar): void {
      // An escape means something only between double quotes.
      if (String(scalar.value).search(UNESCAPED) >= 0) scalar.type = 'QUOTE_DOUBLE';
    },
  });
  return document.toString({ directives: false });
}

/** The data if `-o` asks for it, and otherwise the lines. */
export function show(terminal: Terminal, { output }: Output, data: unknown, lines: readonly Line[]): void {
  if (output) terminal.emit(documentOf(data, output));
  else terminal.print(lines);
}

/** For `--watch`. A screen is redrawn. A log or a pipe gets each new `content` once, and no countdown. */
export function changesOn(
  terminal: Terminal,
  { output }: Output,
): (content: string, data: unknown, lines: readonly Line[]) => void {
  let shown = '';
  return (content: string, data: unknown, lines: readonly Line[]): void => {
    if (terminal.interactive && !output) terminal.redraw(lines);
    else if (content === shown) return;
    else if (output) terminal.emit(`${output === 'yaml' ? '---\n' : ''}${documentOf(data, output)}`);
    else terminal.print([...lines, '']);
    shown = content;
  };
}

/** Progress goes to standard error when standard output is to hold one document. */
export function tell(terminal: Terminal, { output }: Output, lines: readonly Line[]): void {
  if (output) terminal.note(lines);
  else terminal.print(lines);
}
