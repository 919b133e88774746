// What commands work with, opened from the flags and the environment.

import { Z29cClient } from '../../client/client';
import { TemporalStoreRegistry } from '../../client/store-registry';
import { Config, findConfig, loadConfig } from '../../config/config';
import type { Documents } from '../../documents/documents';
import { positiveDuration } from '../../protocol/duration';
import { instant, workflowId as workflowIdField } from '../../protocol/fields';
import { workflowIdOf } from '../../protocol/identity';
import { InvalidInputError, parseInput } from '../../protocol/problems';
import { refuseUnlessFirst } from '../../store/identity';
import { openStore, storeSettings } from '../../store/open-store';
import type { Store } from '../../store/store';
import type { Finder } from '../service/finder';

async function checkFirstInstallation(): Promise<void> {
  const client = Z29cClient.fromEnvironment();
  await refuseUnlessFirst(new TemporalStoreRegistry(client.temporal)).finally(() => client.close());
}

export const storeOf = (config: Config): Promise<Store> =>
  openStore(config.read(['store'], storeSettings), config.directory, checkFirstInstallation);

/** Each part is loaded and opened when a command first asks for it, and closed when the command ends. */
export class Context {
  private readonly opened: {
    config?: Config;
    client?: Z29cClient;
    store?: Promise<Store>;
    finder?: Finder;
    documents?: Documents;
  } = {};

  constructor(private readonly configFile?: string) {}

  config(): Config {
    this.opened.config ??= loadConfig(this.configFile);
    return this.opened.config;
  }

  /** A service's host may have only a Temporal connection. */
  configIfAny(): Config | undefined {
    return findConfig(this.configFile) ? this.config() : undefined;
  }

  client(): Z29cClient {
    this.opened.client ??= Z29cClient.fromEnvironment();
    return this.opened.client;
  }

  async store(): Promise<Store> {
    this.opened.store ??= storeOf(this.config());
    return this.opened.store;
  }

  async finder(): Promise<Finder> {
    const { openFinder } = require('../service/finder') as typeof import('../service/finder');
    const store = await this.store();
    this.opened.finder ??= openFinder(this.config(), { client: this.client(), store });
    return this.opened.finder;
  }

  /** With no config, it has the built-in templates. */
  documents(): Documents {
    const { openDocuments } = require('../service/documents') as typeof import('../service/documents');
    this.opened.documents ??= openDocuments(this.configIfAny() ?? new Config({}));
    return this.opened.documents;
  }

  async close(): Promise<void> {
    const { documents, finder, client } = this.opened;
    await Promise.allSettled([documents?.close(), finder?.close()]);
    await client?.close();
  }
}

export function usageError(field: string, message: string): InvalidInputError {
  return new InvalidInputError('usage', [{ field, message }]);
}

export const durationFlag = (flag: string, text: string | undefined): number | undefined =>
  parseInput('usage', positiveDuration.optional(), text, [flag]);

/** A local time and its zone, such as `2026-12-31 09:00 Europe/Berlin`, or a time with its offset. */
export function timeFlag(flag: string, text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  const exact = [
    text,
    text.replace(
      /^(.{10})[T ](\d\d:\d\d)(:\d\d)? ?/,
      (_, day, time, seconds = ':00') => `${day}T${time}${seconds}`,
    ),
  ];
  const written = exact.find((each) => instant.safeParse(each).success);
  if (written) return new Date(written).toISOString();
  const [, local = '', zone] = /^(.*?\d)(?:[ []+([A-Za-z][\w/+-]*)]?)?$/.exec(text.trim()) ?? [];
  const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (!zone)
    throw usageError(
      flag,
      `must be a time and its zone, such as "2026-12-31 09:00 ${here}" or 2026-12-31T09:00+01:00`,
    );
  const found = (
    require('../../protocol/local-time') as typeof import('../../protocol/local-time')
  ).instantAt(local, zone);
  if ('problem' in found) throw usageError(flag, `${local} ${found.problem}`);
  return found.instant;
}

export const checkedId = (id: string | undefined): string => parseInput('usage', workflowIdField, id, ['ID']);

export interface Naming {
  subject?: string;
  key?: string;
}

/** From the argument, or from `--subject` and `--key`. */
export function namedId(id: string | undefined, { subject, key }: Naming): string {
  if (id && !subject && !key) return checkedId(id);
  if (!id && subject && key) return workflowIdOf(subject, key);
  throw usageError('ID', 'give either a workflow ID, or both --subject and --key');
}
