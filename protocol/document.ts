// Where a command's document and attachments come from.
import { z } from 'zod';
import { aboutSchema, textOrNumber } from './about';
import { digest, jsonObject, label, name, workflowId } from './fields';

const MAX_FILENAME_CHARACTERS = 255;

export const filename = z
  .string()
  .min(1, 'must not be empty; leave it out for a default name')
  .max(MAX_FILENAME_CHARACTERS, `must be at most ${MAX_FILENAME_CHARACTERS} characters`);

const source = z.strictObject({
  template: name.optional(),
  data: jsonObject.optional(),
  upload: digest.optional(),
  from: workflowId.optional(),
});

const hasOneSource = ({ template, data, upload, from }: z.output<typeof source>): boolean =>
  upload || from ? !template && !data && !(upload && from) : Boolean(template && data);
const ONE_SOURCE = 'needs either "template" and "data", or "upload" alone, or "from" alone';
const FOR_UPLOADS = 'is only for a file that is uploaded; remove it';

export const documentSchema = source
  .extend({
    filename: filename.optional(),
    about: aboutSchema.optional().describe('For an upload: what lists, totals and messages know of it.'),
    version: textOrNumber(label)
      .optional()
      .describe('For an upload: commands with the same version are equivalent, and the first bytes go.'),
  })
  .refine(hasOneSource, ONE_SOURCE)
  .refine(({ upload, about }) => upload || !about, { path: ['about'], error: FOR_UPLOADS })
  .refine(({ upload, version }) => upload || !version, { path: ['version'], error: FOR_UPLOADS });

export const attachmentSchema = source
  .extend({
    filename,
    fromFile: filename.optional().describe('With `from`: one of its attachments, in place of its document.'),
  })
  .refine(hasOneSource, ONE_SOURCE)
  .refine(({ from, fromFile }) => from || !fromFile, {
    path: ['fromFile'],
    error: 'has no use without "from"; remove it',
  });
