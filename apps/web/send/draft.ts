// From what has been typed so far to the request that is sent.

import { ABOUT_JSON_SCHEMA, aboutSchema } from '../../../protocol/about';
import type { Capabilities } from '../../../protocol/api';
import { withDefaults, withoutDefaults } from '../../../protocol/defaults';
import {
  type DocumentFacts,
  documentFacts,
  documentName,
  inReadersLanguage,
} from '../../../protocol/document-facts';
import { MINUTE } from '../../../protocol/duration';
import { safeFilename } from '../../../protocol/filename';
import {
  type FileSource,
  fieldOfFile,
  filesOf,
  findContent,
  MAX_ATTACHMENTS,
  sharedNameProblems,
  UPLOAD_TEMPLATE,
} from '../../../protocol/files';
import type { Problem } from '../../../protocol/problems';
import type { Draft, SavedRequest } from '../outbox/records';
import { readTime, toInstant } from '../ui/time-field';
import { humanised } from '../words/format';
import {
  cleaned,
  findQuestions,
  holdsAddresses,
  isBlank,
  isObject,
  readProperties,
  readSchema,
  type Schema,
  unparsedIn,
} from './schema';

/** What each part of the form is given. */
export interface DraftProps {
  capabilities: Capabilities;
  draft: Draft;
  /** Takes the draft as it then is, since an upload ends long after the render that began it. */
  onChange(change: (draft: Draft) => Partial<Draft>): void;
}

export const blankDraft = ({ templates }: Capabilities): Draft => ({
  document: { template: templates[0]?.name },
  deliveries: [],
});

function cleanedObject(schema: unknown, value: unknown): Record<string, unknown> {
  const result = cleaned(readSchema(schema), value) ?? {};
  // Anything else is the gateway's to refuse, in its own words.
  return result as Record<string, unknown>;
}

export type Template = Capabilities['templates'][number];

/** What is said about a file of one's own is typed, matched and worded like a template's data. */
export const templateNamed = (name: string | undefined, capabilities?: Capabilities): Template | undefined =>
  name === UPLOAD_TEMPLATE
    ? {
        name,
        digest: '',
        schema: ABOUT_JSON_SCHEMA,
        sample: undefined,
        messages: capabilities?.uploadMessages,
      }
    : capabilities?.templates.find((template) => template.name === name);

export const formatTemplate = ({ name, schema }: Template): string =>
  readSchema(schema).title ?? humanised(name);

export function computeFacts(source: FileSource, capabilities?: Capabilities): DocumentFacts | undefined {
  const { template, data } = findContent(source);
  const { schema, defaults } = templateNamed(template, capabilities) ?? {};
  return schema && documentFacts(schema, withDefaults(data ?? {}, defaults));
}

/** Such as "Rechnung 1042.pdf". Without one, the recipient would get a file named after the workflow. */
export function usualFilename(
  { document, uploadName }: Pick<Draft, 'document' | 'uploadName'>,
  capabilities?: Capabilities,
): string | undefined {
  const { template } = document;
  if (!template) return uploadName;
  const { defaults, titles } = templateNamed(template, capabilities) ?? {};
  const data = withDefaults(document.data ?? {}, defaults);
  const facts = inReadersLanguage(computeFacts(document, capabilities) ?? {}, data, titles);
  const name = documentName({ ...facts, title: facts.title ?? humanised(template) });
  return safeFilename(name, humanised(template));
}

/** The names of the messages that its mails can use. */
export function listMessages({ document, originalTemplate }: Draft, capabilities: Capabilities): string[] {
  const { template } = findContent({ template: document.template, about: buildAbout(document) });
  return templateNamed(document.from ? originalTemplate : template, capabilities)?.messages ?? [];
}

/** Nothing while all its fields are empty. */
function buildAbout({ about, template, from }: FileSource): FileSource['about'] {
  if (template || from) return undefined;
  const trimmed = Object.entries(about ?? {}).map(([name, text]) => [name, text?.trim()]);
  const built = cleanedObject(ABOUT_JSON_SCHEMA, Object.fromEntries(trimmed));
  return isBlank(built) ? undefined : (built as FileSource['about']);
}

export const DOCUMENT_ID = 'document';

function buildFile(source: FileSource, usual: string | undefined, capabilities: Capabilities): FileSource {
  const { template, data, upload, from, fromFile } = source;
  const filename = source.filename?.trim() || usual;
  const about = buildAbout(source);
  if (!template) return { upload, from, fromFile, filename, ...(about && { about }) };
  const { schema, defaults } = templateNamed(template, capabilities) ?? {};
  const whole = cleanedObject(schema, defaults ? withDefaults(data ?? {}, defaults) : data);
  return { template, data: withoutDefaults(whole, defaults), filename };
}

/** A template's message and one's own words exclude each other. What was typed for the other stays in the draft. */
function buildMailParams(
  { message, ...own }: Record<string, unknown>,
  messages: string[],
): Record<string, unknown> {
  const { subject, text, html, ...addresses } = own;
  return messages.includes(String(message)) ? { ...addresses, message } : own;
}

/** A time that was taken over keeps its seconds, which the field does not show. */
function readNotBefore({ schedule, notBefore }: Draft): string | undefined {
  const instant = toInstant(schedule);
  const gap = Date.parse(notBefore ?? '') - Date.parse(instant ?? '');
  return gap >= 0 && gap < MINUTE ? notBefore : instant;
}

export function buildRequest(draft: Draft, capabilities: Capabilities): SavedRequest {
  const { corrects, schedule, approval, attachments: drafted = [] } = draft;
  const document = buildFile(draft.document, usualFilename(draft, capabilities), capabilities);
  const attachments = drafted.map((each) =>
    buildFile(each, usualFilename({ document: each }, capabilities), capabilities),
  );
  const ids = [DOCUMENT_ID, ...drafted.map(({ id }) => id)];
  return {
    document: { ...document },
    ...(attachments.length > 0 && { attachments: attachments.map((each) => ({ ...each })) }),
    deliveries: draft.deliveries.map(({ fileIds, ...delivery }) => {
      const info = capabilities.destinations.find(({ name }) => name === delivery.destination);
      const params = cleanedObject(info?.params, delivery.params);
      const chosen = [document, ...attachments].filter((_, position) =>
        fileIds?.includes(ids[position] ?? ''),
      );
      return {
        ...delivery,
        params: info?.mail ? buildMailParams(params, listMessages(draft, capabilities)) : params,
        ...(fileIds && attachments.length > 0 && { files: chosen.map(({ filename = '' }) => filename) }),
      };
    }),
    corrects,
    ...(schedule && { notBefore: readNotBefore(draft) }),
    ...(approval && { approval }),
  };
}

/** The amounts that must be spelt out before anything is sent. */
export const questionsIn = (request: SavedRequest, capabilities: Capabilities): Problem[] =>
  filesOf(request).flatMap((source, position) => {
    const { template, data } = findContent(source);
    const { schema, defaults } = templateNamed(template, capabilities) ?? {};
    const whole = withDefaults(data, defaults);
    const field = `${fieldOfFile(position)}.${source.about ? 'about' : 'data'}`;
    return findQuestions(field, readSchema(schema), whole, whole?.locale);
  });

export function aboutProblems({ document: { about = {} } }: SavedRequest): Problem[] {
  const issues = aboutSchema.safeParse(about).error?.issues ?? [];
  const problems = issues.map(({ path, message }) => ({
    field: `document.about.${path.join('.')}`,
    message,
  }));
  // An earlier use of a number is found only under the same title.
  if (about.number && !about.title)
    problems.unshift({
      field: 'document.about.title',
      message: 'is needed with a number; type what it is, such as Invoice',
    });
  return problems;
}

/** A time that cannot be read must stop the form: without it, the document would go at once. */
export function scheduleProblems({ schedule }: Draft): Problem[] {
  const read = schedule && readTime(schedule);
  return read && 'problem' in read ? [{ field: 'notBefore', message: read.problem }] : [];
}

export const lacksFile = ({ template, upload, from }: FileSource): boolean => !template && !upload && !from;

/** A file that was chosen must go or be removed, also if the page was closed during its upload. */
export const uploadProblems = ({ attachments = [] }: Draft): Problem[] =>
  attachments.flatMap((attachment, index) =>
    lacksFile(attachment)
      ? {
          field: `attachments[${index}]`,
          message: `lacks its file “${attachment.filename}”; choose it again, or remove it`,
        }
      : [],
  );

/** Looser than the gateway's rule, so that it stops nothing which the gateway would take. */
const ADDRESS = /^(.*<\s*|\s*)[^\s<>@,;]+@(localhost|[^\s<>@,;.]+(\.[^\s<>@,;.]+)+)\s*>?$/i;

export const isAddress = (text: string): boolean => ADDRESS.test(text);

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
  const misspelt = readProperties(schema)
    .filter(([, child]) => holdsAddresses(child))
    .flatMap(([name]) =>
      [params[name] ?? []]
        .flat()
        .filter((address) => !isAddress(String(address)))
        .map((address) => ({
          field: `${field}.${name}`,
          message: `holds “${address}”, which is not one e-mail address, such as ana@example.com`,
        })),
    );
  return [...missing.map((name) => ({ field: `${field}.${name}`, message: 'is required' })), ...misspelt];
}

/** What is plain without asking the gateway, which may be out of reach. */
export function localProblems(
  { document, attachments = [], deliveries }: SavedRequest,
  { destinations }: Capabilities,
): Problem[] {
  const problems = deliveries.flatMap(({ destination, params, files }, index) => {
    const schema = readSchema(destinations.find(({ name }) => name === destination)?.params);
    const empty =
      files?.length === 0
        ? [{ field: `deliveries[${index}].files`, message: 'must name at least one file' }]
        : [];
    return [...paramProblems(`deliveries[${index}].params`, schema, params), ...empty];
  });
  const unnamed = attachments.flatMap(({ filename }, index) =>
    filename ? [] : { field: `attachments[${index}].filename`, message: 'is required' },
  );
  const shared = sharedNameProblems([document, ...attachments]).map(({ field }) => ({
    field,
    message: 'is also the name of another file; give each its own',
  }));
  problems.unshift(...(unnamed.length ? unnamed : shared));
  if (attachments.length > MAX_ATTACHMENTS)
    problems.unshift({
      field: 'attachments',
      message: `must be at most ${MAX_ATTACHMENTS} files; remove some`,
    });
  if (lacksFile(document))
    problems.unshift({ field: 'document.upload', message: 'is required; choose a file' });
  if (document.template && !isObject(document.data))
    problems.unshift({ field: 'document.data', message: 'must be a JSON object' });
  if (!deliveries.length)
    problems.push({ field: 'deliveries', message: 'must name at least one destination' });
  return [
    ...unparsedProblems('document', document),
    ...unparsedProblems('attachments', attachments),
    ...unparsedProblems('deliveries', deliveries),
    ...problems,
  ];
}
