import { hash } from 'node:crypto';
import contentDisposition from 'content-disposition';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { z } from 'zod';
import type { Role } from '../../protocol/api';
import { mediaTypeOf, PDF } from '../../protocol/media-types';
import { InvalidInputError } from '../../protocol/problems';
import type { Caller } from './access';
import { invalidRequest, type ProblemCode } from './problems';
import type { Services } from './services';

export const MEDIA_TYPES = { pdf: PDF, csv: 'text/csv', zip: 'application/zip' } as const;
/** `file`: a PDF, or any other type that can be uploaded. */
export type FileType = keyof typeof MEDIA_TYPES | 'file';

/** One request, with all that its route works with. */
export interface Exchange extends Services {
  request: FastifyRequest<{ Params: Record<string, string> }>;
  reply: FastifyReply;
  caller: Caller;
}

/** One declaration serves the request and describes it in OpenAPI, so the two cannot drift apart. */
export interface Route {
  id: string;
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** With `{name}` for a parameter. */
  path: string;
  summary: string;
  /** By default any role will do. */
  role?: Role;
  /** It needs an `Idempotency-Key`. */
  keyed?: boolean;
  /** It has no caller, and gets its body as bytes, since a signature covers those. */
  authenticatesItself?: boolean;
  /** It is for operators alone, who may call it from the pages of Temporal's UI. */
  forTemporalUi?: boolean;
  query?: z.ZodObject;
  /** `sheet`: a form that carries one. The route reads it from the request's stream. */
  body?: z.ZodType | 'file' | 'sheet';
  answers: Record<number, [description: string, body?: z.ZodType | FileType]>;
  problems?: ProblemCode[];
  handle(exchange: Exchange): Promise<unknown>;
}

/** For a route that gets its body unparsed. */
export const bodyBytes = ({ body }: FastifyRequest): Buffer =>
  (body as Buffer | undefined) ?? Buffer.alloc(0);

/** The body, with the fields that the token and the key supply. A body that states one is refused. */
export function bodyWith({ body }: FastifyRequest, supplied: Record<string, string>): object {
  if (!body || typeof body !== 'object' || Array.isArray(body))
    throw invalidRequest('', 'the body must be a JSON object');
  const problems = Object.keys(supplied)
    .filter((field) => Object.hasOwn(body, field))
    .map((field) => ({
      field,
      message: `comes from ${field === 'key' ? 'the Idempotency-Key header' : 'the token'}; remove it`,
    }));
  if (problems.length) throw new InvalidInputError('request', problems);
  return { ...body, ...supplied };
}

/** Browsers misread a plain name that is not ASCII, which the library would leave in Latin-1. */
export const downloadAs = (filename: string): string =>
  contentDisposition(filename, { fallback: filename.replace(/[^\x20-\x7e]/gu, '_') });

/** Always as a download, and with no rights if a browser opens it all the same: it may be anyone's SVG or XML. */
export function sendFile(
  reply: FastifyReply,
  file: { filename: string; mediaType?: string },
  content: Uint8Array,
): FastifyReply {
  if (mediaTypeOf(file) !== PDF) reply.header('content-security-policy', "sandbox; default-src 'none'");
  return reply
    .type(mediaTypeOf(file))
    .header('content-disposition', downloadAs(file.filename))
    .header('content-digest', `sha-256=:${hash('sha256', content, 'base64')}:`)
    .send(content);
}
