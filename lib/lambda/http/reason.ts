import * as z from 'zod';
import { MAX_REASON_LENGTH } from '../../core/model/command.ts';

export const reason = z
  .string()
  .max(MAX_REASON_LENGTH, `has more than ${MAX_REASON_LENGTH} characters; shorten it`)
  .optional()
  .describe('Why. It is kept in the record.');
