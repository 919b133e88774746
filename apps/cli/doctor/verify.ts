// `z29c doctor --verify`. It needs no Temporal, so that it can check a backup too.
import { existsSync } from 'node:fs';
import type { Config } from '../../../config/config';
import { openIndex, type SearchIndex } from '../../../store/index/search-index';
import { openStore, storeSettings } from '../../../store/open-store';
import { VERIFY_STEPS, verifyRecords } from '../../../store/verify/verify';
import { withProgress } from '../batch/progress';
import { EXIT, lines, oneLine, type Result } from '../result';

/** A backup has no index, and must not be given one. */
const answers = async (index: SearchIndex): Promise<boolean> =>
  (index.settings.type !== 'sqlite' || existsSync(index.settings.path)) &&
  !(await index.isOfEarlierRelease()) &&
  index.unread().then(
    ({ length }) => !length,
    () => false,
  );

export async function verify(config: Config): Promise<Result> {
  const store = await openStore(config.read(['store'], storeSettings), config.directory);
  const opened = openIndex(config, store);
  try {
    const index = opened && (await answers(opened)) ? opened : undefined;
    const { records, bytes, faults } = await withProgress('Verifying', VERIFY_STEPS, (step) =>
      verifyRecords(store, index, step),
    );
    const ok = !faults.length;
    const text = lines(
      faults.map(({ problem, key, detail }) => oneLine(`${problem}  ${key}: ${detail}`)).join('\n'),
      `Records read: ${records} (${(bytes / 1e6).toFixed(1)} MB). Damaged or missing: ${faults.length || 'none'}.`,
      !index &&
        "No index was there to compare with, so the loss of a whole delivery, or of a journal's last entries, would not show.",
      !ok &&
        'Put those back from a backup, as docs/guides/backup.md describes. Deleting a damaged record can cause a second send.',
    );
    return {
      json: { ok, records, bytes, comparedWithIndex: Boolean(index), faults },
      text,
      exit: ok ? EXIT.done : EXIT.refused,
    };
  } finally {
    await opened?.close();
  }
}
