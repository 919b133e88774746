// What commands work with, opened from the flags and the environment.

import { Z29cClient } from '../../client/client';
import { DeliveryNotFoundError, isUnanswered } from '../../client/errors';
import { TemporalStoreRegistry } from '../../client/store-registry';
import { type Config, findConfig, loadConfig } from '../../config/config';
import { positiveDuration } from '../../protocol/duration';
import { instant, workflowId as workflowIdField } from '../../protocol/fields';
import { workflowIdOf } from '../../protocol/identity';
import { InvalidInputError, parseInput } from '../../protocol/problems';
import type { Status } from '../../protocol/status';
import { refuseUnlessFirst } from '../../store/identity';
import { openStore, storeSettings } from '../../store/open-store';
import type { Store } from '../../store/store';
import type { Finder } from '../service/finder';
import type { CommonOptions } from './result';

export async function withClient<Value>(use: (client: Z29cClient) => Promise<Value>): Promise<Value> {
  const client = Z29cClient.fromEnvironment();
  try {
    return await use(client);
  } finally {
    await client.close();
  }
}

/** A service's host may have only a Temporal connection. */
export const configIfAny = ({ config }: CommonOptions): Config | undefined =>
  findConfig(config) ? loadConfig(config) : undefined;

const checkFirstInstallation = (): Promise<void> =>
  withClient(({ temporal }) => refuseUnlessFirst(new TemporalStoreRegistry(temporal)));

export const storeOf = (config: Config): Promise<Store> =>
  openStore(config.read(['store'], storeSettings), config.directory, checkFirstInstallation);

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

export async function usingFinder<Value>(
  config: Config,
  client: Z29cClient,
  use: (finder: Finder) => Promise<Value>,
): Promise<Value> {
  const { openFinder } = require('../service/finder') as typeof import('../service/finder');
  const finder = openFinder(config, { client, store: await storeOf(config) });
  return use(finder).finally(() => finder.close());
}

export function withFinder<Value>(
  options: CommonOptions,
  use: (finder: Finder, client: Z29cClient) => Promise<Value>,
): Promise<Value> {
  const config = loadConfig(options.config);
  return withClient((client) => usingFinder(config, client, (finder) => use(finder, client)));
}

/** From Temporal, and with a config also from the store and the index. */
export async function statusOf(
  client: Z29cClient,
  workflowId: string,
  options: CommonOptions,
): Promise<Status> {
  const ask = async (): Promise<Status | undefined> => {
    const config = configIfAny(options);
    if (!config) throw new DeliveryNotFoundError(workflowId);
    return usingFinder(config, client, (finder) => finder.status(workflowId));
  };
  // A host that lacks a config, or the store's secrets, can still show what Temporal has.
  const status = await ask().catch(async (error: unknown) => {
    if (isUnanswered(error)) throw error;
    return (await client.status(workflowId)) ?? Promise.reject(error);
  });
  if (!status) throw new DeliveryNotFoundError(workflowId, true);
  return status;
}
