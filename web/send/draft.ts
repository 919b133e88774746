// From what has been typed so far to the request that is sent.

import type { Capabilities } from '../../protocol/api';
import { documentFacts, documentName } from '../../protocol/document-facts';
import { safeFilename } from '../../protocol/filename';
import type { Problem } from '../../protocol/problems';
import type { Draft, DraftDelivery, SavedRequest } from '../outbox/records';
import { instantOf, readTime } from '../ui/time-field';
import { humanised } from '../words/format';
import {
  cleaned,
  holdsAddresses,
  isObject,
  propertiesOf,
  readSchema,
  type Schema,
  unparsedIn,
} from './schema';

export const blankDraft = ({ templates }: Capabilities): Draft => ({
  document: { template: templates[0]?.name },
  deliveries: [],
});

export const stepIdOf = ({ id, destination }: DraftDelivery): string => id ?? destination;

function cleanedObject(schema: unknown, value: unknown): Record<string, unknown> {
  const result = cleaned(readSchema(schema), value) ?? {};
  // Anything else is the gateway's to refuse, in its own words.
  return result as Record<string, unknown>;
}

export const schemaOf = (
  { template }: Draft['document'],
  capabilities?: Capabilities,
): Record<string, unknown> | undefined =>
  capabilities?.templates.find(({ name }) => name === template)?.schema;

/** Such as "Invoice 1042.pdf". Without one, the recipient would get a file named after the workflow. */
export function usualFilename(
  { document, uploadName }: Draft,
  capabilities?: Capabilities,
): string | undefined {
  const { template, data } = document;
  if (!template) return uploadName;
  const facts = documentFacts(schemaOf(document, capabilities) ?? {}, data);
  const name = documentName({ ...facts, title: facts.title ?? humanised(template) });
  return safeFilename(name, humanised(template));
}

/** The old file name may hold the old number, and a corrected upload is another file. */
export const correctionOf = ({ document, deliveries, approval }: SavedRequest, corrects: string): Draft => ({
  approval,
  document: { ...document, upload: undefined, filename: undefined },
  deliveries,
  corrects,
});

/** For a new intent that says the same. Like a correction, it takes over no time, deadline or batch. */
export function copyOf(request: SavedRequest, capabilities?: Capabilities): Draft {
  const { document, deliveries, corrects, approval } = request;
  // A name that nobody typed goes on following the document.
  const isUsual = document.filename === usualFilename(request, capabilities);
  return {
    document: isUsual ? { ...document, filename: undefined } : document,
    deliveries,
    corrects,
    approval,
  };
}

export function requestOf(draft: Draft, capabilities: Capabilities): SavedRequest {
  const { document, deliveries, corrects, schedule, approval } = draft;
  const { template, data, upload } = document;
  const filename = document.filename?.trim() || usualFilename(draft, capabilities);
  const schema = schemaOf(document, capabilities);
  return {
    document: template ? { template, data: cleanedObject(schema, data), filename } : { upload, filename },
    deliveries: deliveries.map((delivery) => {
      const info = capabilities.destinations.find(({ name }) => name === delivery.destination);
      return { ...delivery, params: cleanedObject(info?.params, delivery.params) };
    }),
    corrects,
    ...(schedule && { notBefore: instantOf(schedule) }),
    ...(approval && { approval }),
  };
}

/** A time that cannot be read must stop the form: without it, the document would go at once. */
export function scheduleProblems({ schedule }: Draft): Problem[] {
  const read = schedule && readTime(schedule);
  return read && 'problem' in read ? [{ field: 'notBefore', message: read.problem }] : [];
}

/** Looser than the gateway's rule, so that it stops nothing which the gateway would take. */
const ADDRESS = /^(.*<\s*|\s*)[^\s<>@,;]+@(localhost|[^\s<>@,;.]+(\.[^\s<>@,;.]+)+)\s*>?$/i;

/** Also in a field that is folded away, where the browser does not look. */
function unparsedProblems(field: string, value: unknown): Problem[] {
  if (unparsedIn(value)) return [{ field, message: 'is not valid JSON' }];
  if (Array.isArray(value))
    return value.flatMap((item, index) => unparsedProblems(`${field}[${index}]`, item));
  return isObject(value)
    ? Object.entries(value).flatMap(([name, item]) => unparsedProblems(`${field}.${name}`, item))
    : [];
}

function paramProblems(field: string, schema: Schema, params: unknown): Problem[] {
  if (!isObject(params)) return [{ field, message: 'must be a JSON object' }];
  const missing = (schema.required ?? []).filter((name) => params[name] === undefined);
  const misspelt = propertiesOf(schema)
    .filter(([, child]) => holdsAddresses(child))
    .flatMap(([name]) =>
      [params[name] ?? []]
        .flat()
        .filter((address) => !ADDRESS.test(String(address)))
        .map((address) => ({
          field: `${field}.${name}`,
          message: `holds “${address}”, which is not one e-mail address, such as ana@example.com`,
        })),
    );
  return [...missing.map((name) => ({ field: `${field}.${name}`, message: 'is required' })), ...misspelt];
}

/** What is plain without asking the gateway, which may be out of reach. */
export function localProblems(
  { document, deliveries }: SavedRequest,
  { destinations }: Capabilities,
): Problem[] {
  const problems = deliveries.flatMap(({ destination, params }, index) => {
    const schema = readSchema(destinations.find(({ name }) => name === destination)?.params);
    return paramProblems(`deliveries[${index}].params`, schema, params);
  });
  if (!document.template && !document.upload)
    problems.unshift({ field: 'document.upload', message: 'is required; choose a PDF' });
  if (document.template && !isObject(document.data))
    problems.unshift({ field: 'document.data', message: 'must be a JSON object' });
  if (!deliveries.length)
    problems.push({ field: 'deliveries', message: 'must name at least one destination' });
  return [
    ...unparsedProblems('document', document),
    ...unparsedProblems('deliveries', deliveries),
    ...problems,
  ];
}
