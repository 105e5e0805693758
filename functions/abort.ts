import '../lib/lambda/aws/short-lived.ts';
import { abortHandler } from '../lib/lambda/abort.ts';
import { awsDeps } from '../lib/lambda/aws/deps.ts';

export const handler = abortHandler(awsDeps(process.env));
