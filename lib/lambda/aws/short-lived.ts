/** Imported first, by a function that parses a few objects and replies. Zod would spend longer compiling its parsers. */
import * as z from 'zod';

z.config({ jitless: true });
