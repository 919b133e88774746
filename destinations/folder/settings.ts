import { z } from 'zod';
import { nameTemplate, needsOverwriteCheck } from '../placeholders';
import { commonSettings, folderContract, lookupClause } from '../settings';

export const folderSettings = commonSettings
  .extend({
    path: z.string().min(1).describe('The folder, which every worker must reach under this path.'),
    name: nameTemplate
      .refine(
        (name) => name.split('/').every((part) => /^[^.\\][^\\]*$/.test(part)),
        'must have no leading slash, no backslash, and no part that is empty or begins with a dot',
      )
      .default('{filename}'),
    publish: z
      .enum(['link', 'rename'])
      .default('link')
      .describe(
        '`link` never replaces a file. Use `rename` for a share with no hard links, or a watcher that waits for files to be moved in.',
      ),
    overwriteCheck: z
      .boolean()
      .default(true)
      .describe('With `publish: rename`, requires a `name` that no two documents can share.'),
    temporaryPath: z
      .string()
      .min(1)
      .optional()
      .describe('Where files wait until they are whole, on the same file system.'),
    contract: folderContract
      .extend({
        // Finding the file is proof in any folder. Only the operator knows whether not finding it is.
        lookup: lookupClause
          .extend({
            settle: lookupClause.shape.settle
              .unwrap()
              .prefault('5s')
              .describe('A folder is looked up by default, after this long.'),
          })
          .prefault({}),
      })
      .prefault({}),
  })
  .refine((settings) => settings.publish === 'link' || !needsOverwriteCheck(settings), {
    path: ['name'],
    error:
      'must hold {effectKey} with "publish: rename", which could replace a file of the same name; or set "overwriteCheck: false" if no two documents can share a name',
  });
export type FolderSettings = z.output<typeof folderSettings>;
