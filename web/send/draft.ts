// A draft has the shape of a request, and holds whatever has been typed so far.
import type { Capabilities } from '../../protocol/api';
import type { Problem } from '../../protocol/problems';
import type { DraftDelivery, SavedRequest } from '../outbox/records';
import { humanised } from '../words/format';
import { cleaned, isObject, readSchema } from './schema';

export type Draft = SavedRequest;

export const blankDraft = ({ templates }: Capabilities): Draft => ({
  document: { template: templates[0]?.name },
  deliveries: [],
});

export const stepIdOf = ({ id, destination }: DraftDelivery): string => id ?? destination;

/** For a new intent that starts from an old one. The old one's time, deadline and batch are not carried over. */
export const draftFrom = ({ document, deliveries }: SavedRequest, corrects?: string): Draft => ({
  // A correction of an upload is another file.
  document: corrects ? { ...document, upload: undefined } : document,
  deliveries,
  corrects,
});

function cleanedObject(schema: unknown, value: unknown): Record<string, unknown> {
  const result = cleaned(readSchema(schema), value) ?? {};
  // Anything else is the gateway's to refuse, in its own words.
  return result as Record<string, unknown>;
}

/** Without one, the recipient would get a file named after the workflow. */
export const usualFilename = ({ template }: Draft['document']): string | undefined =>
  template && `${humanised(template)}.pdf`;

export function requestOf(
  { document, deliveries, corrects }: Draft,
  capabilities: Capabilities,
): SavedRequest {
  const { template, data, upload } = document;
  const filename = document.filename?.trim() || usualFilename(document);
  const schema = capabilities.templates.find(({ name }) => name === template)?.schema;
  return {
    document: template ? { template, data: cleanedObject(schema, data), filename } : { upload, filename },
    deliveries: deliveries.map((delivery) => {
      const info = capabilities.destinations.find(({ name }) => name === delivery.destination);
      return { ...delivery, params: cleanedObject(info?.params, delivery.params) };
    }),
    corrects,
  };
}

/** What is plain without asking the gateway, which may be out of reach. */
export function omissionsIn(
  { document, deliveries }: SavedRequest,
  { destinations }: Capabilities,
): Problem[] {
  const problems = deliveries.flatMap(({ destination, params }, index): Problem[] => {
    const field = `deliveries[${index}].params`;
    if (!isObject(params)) return [{ field, message: 'must be a JSON object' }];
    const { required = [] } = readSchema(destinations.find(({ name }) => name === destination)?.params);
    return required
      .filter((name) => params[name] === undefined)
      .map((name) => ({ field: `${field}.${name}`, message: 'is required' }));
  });
  if (!document.template && !document.upload)
    problems.unshift({ field: 'document.upload', message: 'is required; choose a PDF' });
  if (document.template && !isObject(document.data))
    problems.unshift({ field: 'document.data', message: 'must be a JSON object' });
  if (!deliveries.length)
    problems.push({ field: 'deliveries', message: 'must name at least one destination' });
  return problems;
}
