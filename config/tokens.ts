import type { IncomingHttpHeaders } from 'node:http';
import { z } from 'zod';

/** Too many to guess, if they are random. */
export const MIN_TOKEN_CHARACTERS = 24;

export const tokenText = z
  .string()
  .regex(/^[\x21-\x7e]+$/, 'must be ASCII text with no spaces, and not empty');

export const bearerToken = ({ authorization = '' }: IncomingHttpHeaders): string | undefined =>
  /^Bearer +(\S+)$/i.exec(authorization)?.[1];
