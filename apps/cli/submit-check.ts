import type { SubmitOptions } from '../../client/submit';
import { createPreflight } from '../../delivery/preflight';
import type { LocalFiles } from '../../protocol/files';
import { uploadingOnce } from '../../store/uploads';
import type { Context } from './context';

/** Gives the check of a command that has these files. The check also puts them into the store. */
export type CheckWith = (files: LocalFiles) => SubmitOptions['check'];

/** With no config here, the worker is the first to see the template's data and the destinations. */
export async function prepareChecks(context: Context, hasFiles: boolean): Promise<CheckWith> {
  // A file goes into the store, which only a config can name.
  const config = hasFiles ? context.config() : context.configIfAny();
  if (!config) return () => undefined;
  const store = await context.store();
  const preflight = createPreflight(config, {
    store,
    documents: context.documents(),
    runs: context.client(),
  });
  const upload = uploadingOnce(store, Date.now);
  return (files) => (command) =>
    preflight(command, () =>
      Promise.all(
        [...files].map(([digest, content]) => upload(command.subject, digest, async () => content)),
      ),
    );
}
