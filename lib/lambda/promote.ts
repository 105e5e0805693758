import type { Deps } from './deps.ts';
import { type Handler, lambdaOf } from './handler.ts';
import { answer } from './http/answer.ts';
import { approval } from './http/approve.ts';
import { command, sharedCommands } from './http/commands.ts';
import { reads } from './http/reads.ts';
import type { HttpReply } from './http/reply.ts';

const operations = { ...reads, ...sharedCommands, promote: command('promote'), approve: approval };

export function promoteHandler(deps: Deps): Handler<HttpReply> {
  return lambdaOf(deps, (event, deps, invocation) => answer(operations, event, deps, invocation));
}
