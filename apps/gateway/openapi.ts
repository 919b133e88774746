import { z } from 'zod';
import { problemSchema } from '../../protocol/api';
import { sheetFormSchema } from '../../protocol/batch-api';
import { statusSchema } from '../../protocol/status';
import { SESSION_COOKIE } from './authenticate';
import { PROBLEMS, type ProblemCode } from './problems';
import { type FileType, MEDIA_TYPES, type Route } from './route';

/** Stated once, under these names, so that a generated client has one type for each. */
const SHARED: Record<string, z.ZodType> = { Status: statusSchema, Problem: problemSchema };

function jsonSchema(schema: z.ZodType, io: 'input' | 'output'): Record<string, unknown> {
  const { $schema, ...rest } = z.toJSONSchema(schema, { io, unrepresentable: 'any' });
  return rest;
}

function content(body: z.ZodType | FileType | 'sheet', io: 'input' | 'output'): object {
  if (body === 'sheet') return { 'multipart/form-data': { schema: jsonSchema(sheetFormSchema, io) } };
  if (body === 'file') return { [MEDIA_TYPES.pdf]: {}, '*/*': {} };
  if (typeof body === 'string') return { [MEDIA_TYPES[body]]: {} };
  const name = Object.keys(SHARED).find((key) => SHARED[key] === body);
  const schema = name ? { $ref: `#/components/schemas/${name}` } : jsonSchema(body, io);
  return { [body === problemSchema ? 'application/problem+json' : 'application/json']: { schema } };
}

function describeParameters({ path, keyed, query }: Route): object[] {
  const text = { required: true, schema: { type: 'string' } };
  const description = 'Made once for each intent, and saved before it is first sent. Bare or quoted.';
  return [
    ...[...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({ name, in: 'path', ...text })),
    ...(keyed ? [{ name: 'Idempotency-Key', in: 'header', description, ...text }] : []),
    ...Object.entries(query?.shape ?? {}).map(([name, field]) => ({
      name,
      in: 'query',
      schema: jsonSchema(field, 'input'),
    })),
  ];
}

function describeResponses({ answers, problems = [], role, body, query }: Route): object {
  const codes: ProblemCode[] = ['unauthenticated', 'rate-limited', ...problems];
  if (role) codes.push('forbidden');
  if (body || query) codes.push('invalid');
  if (body) codes.push('too-large', 'media-type');
  return Object.fromEntries([
    ...codes.map((code) => {
      const [status, title] = PROBLEMS[code];
      return [status, { description: `${title} (\`${code}\`).`, content: content(problemSchema, 'output') }];
    }),
    ...Object.entries(answers).map(([status, [description, answer]]) => [
      status,
      { description, content: answer && content(answer, 'output') },
    ]),
  ]);
}

export function openApi(routes: Route[]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const { id, path, method, summary, role, body } = route;
    paths[path] = {
      ...paths[path],
      [method.toLowerCase()]: {
        operationId: id,
        summary,
        description: role && `Needs the role ${role}.`,
        security: route.authenticatesItself && [],
        parameters: describeParameters(route),
        requestBody: body && { required: true, content: content(body, 'input') },
        responses: describeResponses(route),
      },
    };
  }
  const { version, description } = require('z29c/package.json');
  return {
    openapi: '3.1.0',
    info: { title: 'Z29C', version, description },
    security: [{ token: [] }, { session: [] }],
    paths,
    components: {
      schemas: Object.fromEntries(
        Object.entries(SHARED).map(([name, schema]) => [name, jsonSchema(schema, 'output')]),
      ),
      securitySchemes: {
        token: { type: 'http', scheme: 'bearer' },
        session: { type: 'apiKey', in: 'cookie', name: SESSION_COOKIE },
      },
    },
  };
}
