import { z } from 'zod';
import { nameTemplate, needsOverwriteCheck } from '../placeholders';
import { commonSettings, folderContract, lookupClause } from '../settings';

export const folderSettings = commonSettings
  .extend({
    path: z.string().min(1),
    name: nameTemplate
      .refine(
        (name) => name.split('/').every((part) => /^[^.\\][^\\]*$/.test(part)),
        'must have no leading slash, no backslash, and no part that is empty or begins with a dot',
      )
      .default('{filename}'),
    /** `rename` is for a share that has no hard links, and for a watcher that waits for a file to be moved in. */
    publish: z.enum(['link', 'rename']).default('link'),
    overwriteCheck: z.boolean().default(true),
    /** In place of the folder that `findStaging` makes. */
    temporaryPath: z.string().min(1).optional(),
    contract: folderContract
      .extend({
        // Finding the file is proof in any folder. Only the operator knows whether not finding it is.
        lookup: lookupClause
          .extend({ settle: lookupClause.shape.settle.unwrap().prefault('5s') })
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
