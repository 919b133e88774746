import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { z } from 'zod';

/** Too many to guess, if they are random. */
export const MIN_TOKEN_CHARACTERS = 24;

export const tokenText = z
  .string()
  .regex(/^[\x21-\x7e]+$/, 'must be ASCII text with no spaces, and not empty');

export const bearerToken = ({ authorization = '' }: IncomingHttpHeaders): string | undefined =>
  /^Bearer +(\S+)$/i.exec(authorization)?.[1];

/** By their hashes, so that the time it takes tells nothing of either, not even its length. */
export const isSameSecret = (one: string, other: string): boolean =>
  timingSafeEqual(hash('sha256', one, 'buffer'), hash('sha256', other, 'buffer'));
