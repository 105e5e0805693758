import * as z from 'zod';
import { MAX_REASON_LENGTH } from '../../core/model/command.ts';

export const reason = z
  .string()
  .max(MAX_REASON_LENGTH)
  .optional()
  .describe('Why. It is kept with the last command.');
