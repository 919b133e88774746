import type { z } from 'zod';
import type { Config } from '../config/config';
import { redactor } from '../config/redactor';
import { formatDuration } from '../protocol/duration';
import { digestOfJson } from '../protocol/identity';
import { InvalidInputError, messageOf, parseInput } from '../protocol/problems';
import type { Contract, RetryPolicy } from '../protocol/rules/contract';
import { SEND_ALLOWANCE_MS } from '../protocol/rules/doubt';
import type { Adapter, DestinationType, Vault, WrittenDestination } from './adapter';
import type { CommonSettings } from './settings';
import { DESTINATION_TYPES } from './types';

/** A destination of the config, with today's secrets. */
export interface Destination {
  name: string;
  type: string;
  adapter: Adapter;
  endpoint: string;
  /** The digest of all that the settings put into a request. */
  fingerprint: string;
  contract: Contract;
  withdrawal?: { contract: Contract; limits?: string };
  notes?: string;
  /** Those that may use it. Missing when every subject may. */
  subjects?: string[];
  needsApproval?: boolean;
  isMail?: boolean;
  takesSeveralFiles?: boolean;
  retry: RetryPolicy;
  timeoutMs: number;
  concurrency?: number;
  ratePerSecond?: number;
  /** What the operator should hear at start: the config works, but probably not as meant. */
  warnings: string[];
  /** Set when a secret cannot be read now. The other fields are then as they last were. */
  trouble?: string;
  /** Throws an `InvalidInputError`. */
  parseParams(params: unknown): unknown;
  redact(text: string): string;
}

export interface Destinations {
  names: readonly string[];
  /** Nothing when the config has no such destination. */
  get(name: string): Promise<Destination | undefined>;
}

/** A batch asks once for each row, and building a schema costs far more than using it. */
const paramsByConfig = new WeakMap<Config, Map<string, z.ZodType>>();

function readWritten(config: Config, name: string, recorded = false): WrittenDestination {
  const path = ['destinations', name];
  return {
    name,
    directory: config.directory,
    written: config.written(path) as Record<string, unknown>,
    recorded,
    read: (setting, schema) => config.read([...path, setting], schema),
  };
}

export const takesSeveralFiles = (config: Config, name: string, type: DestinationType): boolean =>
  Boolean(type.isMail || type.takesSeveralFiles?.(readWritten(config, name)));

function cachedParams(config: Config, name: string, type: DestinationType): z.ZodType {
  const known = paramsByConfig.get(config) ?? new Map();
  const params = known.get(name) ?? type.paramsFor(readWritten(config, name));
  paramsByConfig.set(config, known.set(name, params));
  return params;
}

/** Its `params` are those of this destination. No secret is read. */
export function destinationType(
  config: Config,
  name: string,
): (DestinationType & { params: z.ZodType }) | undefined {
  const type = config.destinationTypes.get(name);
  if (type === undefined) return undefined;
  const known = Object.hasOwn(DESTINATION_TYPES, type) ? DESTINATION_TYPES[type]?.() : undefined;
  if (known) return { ...known, params: cachedParams(config, name, known) };
  const message = `"${type}" is not a type of destination; use one of: ${Object.keys(DESTINATION_TYPES).join(', ')}`;
  throw new InvalidInputError('config', [{ field: `destinations.${name}.type`, message }]);
}

function buildContracts(
  { contract: stated }: CommonSettings,
  { reportWaitMs }: Adapter,
): Pick<Destination, 'contract' | 'withdrawal' | 'notes'> {
  const base = { version: stated?.version ?? 'none', clockSkewMs: stated?.clockSkew ?? 0 };
  const { settle = 0, provesAbsence = false, ...source } = stated?.lookup ?? {};
  const lookup = stated?.lookup && { settleMs: settle, provesAbsence, source: digestOfJson(source) };
  return {
    contract: {
      ...base,
      dedupeWindowMs: stated?.dedupe?.window,
      lookup,
      ...(reportWaitMs !== undefined && { reportWaitMs }),
    },
    withdrawal: stated?.withdraw && {
      contract: { ...base, dedupeWindowMs: stated.withdraw.dedupe?.window },
      limits: stated.withdraw.limits,
    },
    notes: stated?.notes,
  };
}

function windowWarnings({ timeout, contract }: CommonSettings): string[] {
  const neededMs = timeout + SEND_ALLOWANCE_MS + (contract?.clockSkew ?? 0);
  return Object.entries({ dedupe: contract?.dedupe, 'withdraw.dedupe': contract?.withdraw?.dedupe })
    .filter(([, clause]) => clause && clause.window <= neededMs)
    .map(
      ([field]) =>
        `contract.${field}.window: is too short for any repeat, so a lost reply is never sent again; ` +
        `it must be longer than ${formatDuration(neededMs)}, or "timeout" must be shorter`,
    );
}

async function open(
  config: Config,
  name: string,
  type: DestinationType,
  filled: unknown,
  secrets: Set<string>,
  vault?: Vault,
): Promise<Destination> {
  const path = ['destinations', name];
  const settings = parseInput('config', type.settings, filled, path);
  const adapter = await type.open(settings, {
    name,
    directory: config.directory,
    rotates: (...below) => /\$\{file:/.test(String(config.written([...path, ...below]))),
    secrets: [...secrets],
    vault,
  });
  for (const clause of ['lookup', 'withdraw'] as const) {
    if (!settings.contract?.[clause] || adapter[clause]) continue;
    const field = `destinations.${name}.contract.${clause}`;
    throw new InvalidInputError('config', [
      { field, message: 'is more than this destination can do; remove it' },
    ]);
  }
  const redact = redactor([...secrets, ...(adapter.secrets ?? [])]);
  const shown = redact(adapter.endpoint);
  const recordedParams = type.paramsFor(readWritten(config, name, true));
  const { attempts, initial, max, giveUpAfter } = settings.retry;
  return {
    name,
    type: settings.type,
    adapter,
    // Two endpoints must not become equal by being redacted.
    endpoint: shown === adapter.endpoint ? shown : `${shown} #${digestOfJson(adapter.endpoint).slice(-12)}`,
    fingerprint: digestOfJson([settings.type, adapter.fingerprint]),
    ...buildContracts(settings, adapter),
    retry: { attempts, initialMs: initial, maxMs: max, giveUpMs: giveUpAfter },
    subjects: settings.subjects,
    needsApproval: settings.approval === 'required',
    isMail: type.isMail,
    takesSeveralFiles: takesSeveralFiles(config, name, type),
    timeoutMs: settings.timeout,
    concurrency: settings.concurrency,
    ratePerSecond: settings.rate,
    warnings: windowWarnings(settings).map((warning) => `destinations.${name}.${warning}`),
    parseParams: (params) => parseInput('params', recordedParams, params, ['params']),
    redact,
  };
}

/** One destination, with no need for the secrets of the others. Nothing when the config has no such name. */
export async function openDestination(
  config: Config,
  name: string,
  vault?: Vault,
): Promise<Destination | undefined> {
  const type = destinationType(config, name);
  const secrets = new Set<string>();
  return type && open(config, name, type, config.filled(['destinations', name], secrets), secrets, vault);
}

/** Checks every destination now, and reads its secrets again at each use. */
export async function openDestinations(config: Config, vault?: Vault): Promise<Destinations> {
  const latest = new Map<string, { settings: string; destination: Destination }>();

  const load = async (name: string): Promise<Destination | undefined> => {
    const type = destinationType(config, name);
    if (!type) return undefined;
    const secrets = new Set<string>();
    const filled = config.filled(['destinations', name], secrets);
    const settings = JSON.stringify(filled);
    const known = latest.get(name);
    if (known?.settings === settings) return known.destination;
    const destination = await open(config, name, type, filled, secrets, vault);
    latest.set(name, { settings, destination });
    return destination;
  };

  const names = [...config.destinationTypes.keys()];
  for (const name of names) await load(name);
  return {
    names,
    get: (name) =>
      load(name).catch((error: unknown) => {
        const known = latest.get(name);
        if (!known) throw error;
        return { ...known.destination, trouble: messageOf(error) };
      }),
  };
}
