// What a person chose last time, sealed in localStorage. Pages work without it, so a failure is passed over.
import { requireVault, type Vault } from '../api/vault';

export const choiceKey = (name: string, owner: string): string => `z29c ${name} ${owner}`;

export function rememberChoice(name: string, value: object, vault?: Vault): void {
  try {
    const sealer = vault ?? requireVault();
    localStorage.setItem(choiceKey(name, sealer.owner), JSON.stringify(sealer.seal(value)));
  } catch {}
}

export function recallChoice(name: string): unknown {
  try {
    const vault = requireVault();
    const stored = JSON.parse(localStorage.getItem(choiceKey(name, vault.owner)) ?? '');
    return stored.sealed ? vault.open(stored) : stored;
  } catch {
    return undefined;
  }
}
