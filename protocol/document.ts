// Where a command's document and attachments come from.
import { z } from 'zod';
import { digest, jsonObject, name, workflowId } from './fields';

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

export const documentSchema = source
  .extend({ filename: filename.optional() })
  .refine(hasOneSource, ONE_SOURCE);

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
