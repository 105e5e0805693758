import '../lib/lambda/aws/short-lived.ts';
import { awsDeps } from '../lib/lambda/aws/deps.ts';
import { promoteHandler } from '../lib/lambda/promote.ts';

export const handler = promoteHandler(awsDeps(process.env));
