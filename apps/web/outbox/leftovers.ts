// Releases 0.1.0 and 0.2.0 stored everything in clear. The first person who signs in seals all of it, each record for its owner.
import { lockSchema } from '../../../protocol/api';
import { fetchJson } from '../api/http';
import { Vault } from '../api/vault';
import { choiceKey, rememberChoice } from './choices';
import { database, isInClear, readable, type StoredRecord, sealRecord, write } from './database';
import { sealFile } from './files';
import { fileSchema } from './records';

const STORES = ['outbox', 'forms'] as const;
const MAPPING = choiceKey('mapping', '');

export async function sealLeftovers(own: Vault): Promise<void> {
  const vaults = new Map([[own.owner, own]]);
  async function loadVault(owner: string): Promise<Vault> {
    const known = vaults.get(owner);
    if (known) return known;
    const call = { method: 'POST', caller: own.owner, body: { owner } } as const;
    const { key, salt } = await fetchJson(lockSchema, 'session/locks', call);
    const vault = new Vault(owner, key, salt);
    vaults.set(owner, vault);
    return vault;
  }

  const opened = await database();
  const records: StoredRecord[] = (await Promise.all(STORES.map((name) => opened.getAll(name))))
    .flat()
    .filter(isInClear);
  for (const file of readable(fileSchema, await opened.getAll('files'))) {
    // Two people who chose the same file had one record between them.
    const users = records.filter((record) => JSON.stringify(record).includes(file.digest));
    const copies: StoredRecord[] = [];
    for (const owner of new Set([file, ...users].map(({ caller }) => caller)))
      copies.push(await sealFile(await loadVault(owner), file));
    await write(async ({ transaction }) => {
      const files = transaction.objectStore('files');
      if (!(await files.getKey(file.digest))) return;
      for (const copy of copies) await files.put(copy);
      await files.delete(file.digest);
    });
  }

  for (const { caller } of records) await loadVault(caller);
  if (records.length)
    await write(async ({ transaction }) => {
      for (const name of STORES) {
        const store = transaction.objectStore(name);
        // Read again, since another tab may have changed them meanwhile.
        for (const record of (await store.getAll()).filter(isInClear)) {
          const vault = vaults.get(record.caller);
          if (vault) await store.put(sealRecord(vault, name, record));
        }
      }
    });

  for (const [key, text] of Object.entries<string>(localStorage)) {
    const mapping = key.startsWith(MAPPING) && JSON.parse(text);
    if (mapping && !mapping.sealed)
      rememberChoice('mapping', mapping, await loadVault(key.slice(MAPPING.length)));
  }
}
