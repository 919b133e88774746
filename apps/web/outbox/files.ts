// Chosen files. Each lies under a random name, since its digest would tell which file it is.
import { iso } from '../../../protocol/clock';
import { now } from '../api/clock';
import { requireVault, type Vault } from '../api/vault';
import { database, openRecord, type StoredRecord, type Writing, write } from './database';
import { fileSchema, randomId, type SavedFile } from './records';

export async function sealFile(vault: Vault, { content, ...file }: SavedFile): Promise<StoredRecord> {
  return {
    v: 2,
    digest: randomId(),
    caller: vault.owner,
    ...vault.seal({ ...file, caller: vault.owner, type: content.type }),
    content: new Blob([vault.encrypt(new Uint8Array(await content.arrayBuffer()))]),
  };
}

/** The person's own among the records. `content` is as it is stored. */
const ownFiles = (records: StoredRecord[]): (SavedFile & { stored: StoredRecord })[] =>
  records.flatMap((stored) => {
    const file = fileSchema.safeParse({ ...Object(openRecord(stored)), content: stored.content }).data;
    return file ? { ...file, stored } : [];
  });

export async function deleteFiles(writing: Writing, isUnwanted: (file: SavedFile) => boolean): Promise<void> {
  const files = writing.transaction.objectStore('files');
  for (const { stored } of ownFiles(await files.getAll()).filter(isUnwanted))
    await files.delete(stored.digest as string);
}

export async function saveFile(caller: string, digest: string, content: Blob): Promise<void> {
  const record = await sealFile(requireVault(), { v: 1, caller, digest, content, savedAt: iso(now()) });
  await write(async (writing) => {
    await deleteFiles(writing, (file) => file.digest === digest);
    await writing.transaction.objectStore('files').put(record);
  });
}

export async function readFile(digest: string): Promise<Blob | undefined> {
  const file = ownFiles(await (await database()).getAll('files')).find((each) => each.digest === digest);
  if (!file?.stored.sealed) return file?.content;
  const bytes = new Uint8Array(await file.content.arrayBuffer());
  return new Blob([requireVault().decrypt(bytes, file.stored.salt)], { type: file.type });
}
