// What the HTTP API adds to batches. The gateway and the web app share it.
import { z } from 'zod';
import { batchStatusSchema, planSchema, STANDINGS } from './batch';
import { documentFactsSchema } from './document-facts';
import { instant, jsonObject, label } from './fields';
import { openEnum } from './snapshot';
import { allowedSchema, STOP_KINDS } from './stops';

export const MAX_SHEET_BYTES = 25 * 2 ** 20;
/** A month's end of 5,000 invoices at 20 KB, or of 500 scans. One process reads it, well within its time. */
export const ZIP_LIMITS = { bytes: 100 * 2 ** 20, unpackedBytes: 250 * 2 ** 20, files: 5000 };
export const MAX_FORM_BYTES = MAX_SHEET_BYTES + ZIP_LIMITS.bytes;
export const MAX_FIXES = 10_000;

const fixSchema = z.strictObject({
  row: z.int(),
  column: z.string().optional().describe('Without one, the document that the row belongs to is left out.'),
  value: z.string().optional(),
  only: z.boolean().optional().describe('Leaves out just this row, and sends the rest of its document.'),
});
export type Fix = z.output<typeof fixSchema>;

const json = z.string().transform((text, context): unknown => {
  try {
    return JSON.parse(text);
  } catch {
    context.addIssue({ code: 'custom', message: 'must be JSON' });
    return z.NEVER;
  }
});

const wholeNumber = z
  .string()
  .regex(/^\d{1,9}$/, 'must be a whole number')
  .transform(Number);

export const runQuery = z.object({
  run: wholeNumber.optional().describe('One run of the batch, from 1. By default the latest.'),
});

/** The fields of a form that carries a file. Each but `files` is as its flag of `z29c batch`. */
export const sheetFormSchema = z.strictObject({
  file: z.file('must be a file: CSV, TSV or XLSX with a spec, or JSON Lines of commands'),
  spec: z.union([z.file(), z.string()]).optional().describe('YAML or JSON. Its subject is the token’s.'),
  files: z.file('must be a ZIP file').optional().describe('A ZIP of the files that the rows name in `file`.'),
  name: label.optional().describe("By default, the file's name."),
  locale: z.string().optional(),
  encoding: z.string().optional(),
  sheet: z.string().optional(),
  fixes: json
    .pipe(z.array(fixSchema).max(MAX_FIXES))
    .optional()
    .describe('JSON: cells to replace, each as `{ row, column, value }`.'),
  allow: allowedSchema
    .optional()
    .describe(`The kinds of stop that may pass, with commas between them: ${STOP_KINDS.join(', ')}.`),
  retryFailed: z.stringbool().optional(),
  retryCancelled: z
    .stringbool()
    .optional()
    .describe('With `retryFailed`: also what a cancellation of the batch stopped.'),
  hold: z.stringbool().optional(),
  express: z.stringbool().optional(),
  notBefore: instant.optional(),
  from: wholeNumber.default(0).describe('For a check: the first document to list, from 0.'),
  standing: z.enum(STANDINGS).optional().describe('For a check: list only these documents.'),
});
export type SheetForm = z.output<typeof sheetFormSchema>;

export const columnsSchema = z.object({
  columns: z.array(z.object({ name: z.string(), samples: z.array(z.string()) })),
  sheet: z.string().optional(),
  sheets: z.array(z.string()).optional(),
  files: z.array(z.string()).optional().describe('The names in the ZIP, if the form has one.'),
});
export type Columns = z.output<typeof columnsSchema>;

const rowProblemSchema = z.object({
  row: z.int().optional(),
  column: z.string().optional(),
  file: z.string().optional().describe('One that no row names.'),
  message: z.string(),
  hint: z.string().optional().describe('For whoever wrote the spec.'),
});
const findingsSchema = z.object({ count: z.int(), first: z.array(rowProblemSchema) });
export type Findings = z.output<typeof findingsSchema>;

const stopsSchema = z.object({
  kind: openEnum(STOP_KINDS),
  count: z.int(),
  first: z.array(rowProblemSchema.extend({ key: z.string() })),
});
export type StopsOfKind = z.output<typeof stopsSchema>;

const fileSchema = z.object({
  template: z.string().optional(),
  data: jsonObject.optional(),
  upload: z.string().optional(),
  from: z.string().optional(),
  fromFile: z.string().optional(),
  about: z.record(z.string(), z.string().optional()).optional(),
  version: z.string().optional(),
  filename: z.string().optional(),
});

const rowSchema = z.object({
  position: z.int(),
  rows: z.array(z.int()).describe('Its rows in the file.'),
  key: z.string(),
  workflowId: z.string(),
  standing: openEnum(STANDINGS).optional(),
  note: z.string().optional(),
  facts: documentFactsSchema,
  definition: z.int().optional().describe('Of a stored row: the version of the rules that accepted it.'),
  document: fileSchema,
  attachments: z.array(fileSchema).optional(),
  deliveries: z.array(
    z.object({
      id: z.string(),
      destination: z.string(),
      params: jsonObject,
      files: z.array(z.string()).optional(),
      fallbackFor: z.string().optional(),
    }),
  ),
});
export type BatchRow = z.output<typeof rowSchema>;

export const ROWS_PER_PAGE = 20;

export const rowPageSchema = z.object({ total: z.int(), rows: z.array(rowSchema), warnings: findingsSchema });
export type RowPage = z.output<typeof rowPageSchema>;

/** While there are problems, it has no plan and no rows. */
export const checkSchema = rowPageSchema.extend({
  name: z.string(),
  problems: findingsSchema,
  stops: z
    .array(stopsSchema)
    .optional()
    .describe('Likely slips, by kind. The rows are added only if `allow` names each of these kinds.'),
  unusedColumns: z.array(z.string()).optional().describe('The headings that the spec does not use.'),
  missingFiles: z
    .array(z.string())
    .optional()
    .describe('What rows name and the ZIP lacks. Each is a problem.'),
  unusedFiles: z
    .array(z.string())
    .optional()
    .describe('What the ZIP holds and no row names. Each is a warning.'),
  plan: planSchema.optional(),
  again: findingsSchema.optional().describe('What would be sent again, and to whom.'),
  paused: z.boolean().optional(),
  digest: z.string().optional().describe('Of a retry: what its POST must name.'),
});
export type Check = z.output<typeof checkSchema>;

export const addedSchema = z.object({
  status: z.enum(['added', 'already-added', 'nothing-to-add']),
  batch: batchStatusSchema,
});
export type Added = z.output<typeof addedSchema>;

export const batchListSchema = z.object({ batches: z.array(batchStatusSchema) });
