// The generated part of docs/reference/config.md: every setting, from its schema's description and default.
import type { z } from 'zod';
import { notificationSettings } from '../../activities/notify';
import { accessSchema } from '../../apps/gateway/access';
import { gatewaySettings } from '../../apps/gateway/settings';
import { metricsSettings } from '../../config/metrics-access';
import { nexusSettings } from '../../config/nexus';
import { commonSettings } from '../../destinations/settings';
import { DESTINATION_TYPES } from '../../destinations/types';
import { defaultsSettings, fontsSettings, renderSettings, templatesSettings } from '../../documents/settings';
import { indexSettings } from '../../store/index/search-index';
import { storeSettings } from '../../store/open-store';

/** Each section of the config, with the sentence that opens it. */
export const SECTIONS: Record<string, [schema: z.ZodType, opening: string]> = {
  store: [
    storeSettings,
    'The [store](../guides/storage.md) is required. Its `type` is `directory`, `s3` or `postgres`.',
  ],
  index: [
    indexSettings,
    'Set this only to move the search index, or to give the S3 store one. Its `type` is `sqlite`, `postgres` or `none`.',
  ],
  destinations: [
    commonSettings,
    'Each [destination](../guides/destinations.md) stands under its name. All types take these settings. A name or a URL may hold [placeholders](../guides/destinations.md#placeholders).',
  ],
  templates: [
    templatesSettings,
    'This is the path of your [templates](../guides/templates.md), or a list of folders with these settings.',
  ],
  fonts: [fontsSettings, 'This is a list of folders with more fonts.'],
  render: [renderSettings, ''],
  defaults: [
    defaultsSettings,
    'This holds [data that every document gets](../guides/invoices.md#defaults), by subject and then by template.',
  ],
  access: [
    accessSchema,
    'This is a list of rules, one for each token of the [HTTP API](http-api.md) and the web app.',
  ],
  gateway: [gatewaySettings, ''],
  notifications: [
    notificationSettings,
    'Z29C can post to a [webhook](../guides/production.md#notifications) when something happens.',
  ],
  nexus: [
    nexusSettings,
    'This is a list of the ways in for [workflows of other namespaces](../guides/workflows.md).',
  ],
  metrics: [metricsSettings, ''],
};

/** Every type inherits these, so they would otherwise come before its own. */
const LATE_FIELDS = ['contract', 'lookup', 'withdraw'];

interface Setting {
  path: string;
  /** Its default, or that it is required. */
  note: string;
  description: string;
  /** Such as `type: s3`, if only one kind has it. */
  only: string;
  isRefused: boolean;
  /** Only the settings inside it need a description. */
  isGroup: boolean;
}

/** A schema and those that it wraps, from the outside in. */
function unwrap(schema: any): any[] {
  const { type, innerType, element, in: input, out } = schema.def;
  const inner = type === 'pipe' ? (input.def.type === 'transform' ? out : input) : (innerType ?? element);
  return [schema, ...(inner ? unwrap(inner) : [])];
}

const code = (text: unknown) => `\`${text}\``;
const listOf = (items: string[], type: Intl.ListFormatType = 'conjunction') =>
  new Intl.ListFormat('en-GB', { type }).format(items);

function readSetting(path: string, schema: z.ZodType, only: string): Setting {
  const layers = unwrap(schema);
  const { def } = layers.at(-1);
  const usual = layers.find((layer) => layer.def.defaultValue !== undefined)?.def.defaultValue;
  const isShown = typeof usual !== 'object' && usual !== undefined && usual !== '';
  const stated: string = layers.find((layer) => layer.description)?.description ?? '';
  const choices = Object.keys(
    layers.find((layer) => layer.def.out?.def.entries)?.def.out.def.entries ?? def.entries ?? {},
  ).map(code);
  const areUnnamed = stated && !choices.every((choice) => stated.includes(choice));
  const isList = layers.some((layer) => layer.def.type === 'array');
  const offer = isList ? `List any of ${listOf(choices)}.` : `Use ${listOf(choices, 'disjunction')}.`;
  return {
    path,
    note: isShown ? code(usual) : schema.safeParse(undefined).success ? '' : 'required',
    description: areUnnamed ? `${stated} ${offer}` : stated,
    only,
    isRefused: def.type === 'never',
    isGroup: Boolean(def.shape ?? def.discriminator),
  };
}

/** An object that stands in two places is spelled out in the first. */
function listSettings(schema: z.ZodType, prefix = '', only = '', seen = new Set<unknown>()): Setting[] {
  const { def } = unwrap(schema).at(-1);
  if (def.discriminator) {
    const kinds: Setting[][] = def.options.map((option: any) => {
      const [value] = option.shape[def.discriminator].def.values;
      return listSettings(option, prefix, `${prefix}${def.discriminator}: ${value}`).filter(
        ({ path }) => path !== prefix + def.discriminator,
      );
    });
    const isShared = (setting: Setting) =>
      kinds.every((kind) => kind.some((other) => isSame(setting, other)));
    const shared = kinds[0].filter(isShared).map((setting) => ({ ...setting, only: '' }));
    return [...shared, ...kinds.flat().filter((setting) => !isShared(setting))];
  }
  if (!def.shape || seen.has(def.shape)) return [];
  seen.add(def.shape);
  const isLate = ([name]: [string, unknown]) => Number(LATE_FIELDS.includes(name));
  const fields = Object.entries<z.ZodType>(def.shape).sort((one, other) => isLate(one) - isLate(other));
  return fields.flatMap(([name, field]) => {
    const setting = readSetting(prefix + name, field, only);
    const inner = listSettings(field, `${prefix}${name}.`, only, seen);
    // A group with no description is not shown, and nothing in it is needed unless it is used.
    const fieldsOfHidden = setting.description
      ? []
      : inner.filter(({ path }) => path.lastIndexOf('.') === setting.path.length);
    for (const each of fieldsOfHidden) if (each.note === 'required') each.note = '';
    return [setting, ...inner];
  });
}

const isSame = (one: Setting, other: Setting) =>
  one.path === other.path && one.note === other.note && one.description === other.description;

function formatSetting({ path, note, description, only }: Setting, index: number, all: Setting[]): string {
  if (!description) throw new Error(`The setting ${path} needs a .describe() in its schema.`);
  const line = `- ${code(path)}${note && ` (${note})`}: ${description}`;
  if (!only) return line;
  return only === all[index - 1]?.only ? `  ${line}` : `- With ${code(only)}:\n  ${line}`;
}

export function generateConfigPage(): string {
  const listed: [setting: Setting, under: string][] = [];

  /** A setting that an earlier part has in the same words is only named. */
  function formatPart(level: string, name: string, opening: string, settings: Setting[]): string {
    const shown = settings.filter(
      ({ isRefused, isGroup, description }) => !isRefused && (description || !isGroup),
    );
    const findHome = (setting: Setting) => listed.find(([other]) => isSame(setting, other))?.[1];
    const own = shown.filter((setting) => !findHome(setting));
    const homes = [...new Set(shown.map(findHome))].filter(
      (home) => home && (home !== 'destinations' || level === '##'),
    );
    const borrowed = homes.map((home) => {
      const paths = shown.filter((setting) => findHome(setting) === home).map(({ path }) => code(path));
      return `${listOf(paths)} as under [${home}](#${home})`;
    });
    const refused = settings.filter(({ isRefused }) => isRefused).map(({ path }) => code(path));
    listed.push(...own.map((setting): [Setting, string] => [setting, name]));
    const closing = [
      borrowed.length ? `It also takes ${borrowed.join('; ')}.` : '',
      refused.length ? `It cannot promise ${listOf(refused, 'disjunction')}.` : '',
    ];
    return [`${level} ${name}`, opening, own.map(formatSetting).join('\n'), closing.join(' ').trim()]
      .filter(Boolean)
      .join('\n\n');
  }

  const formatType = ([type, load]: [string, () => { settings: z.ZodType }]) =>
    formatPart('###', type, '', listSettings(load().settings));

  return Object.entries(SECTIONS)
    .flatMap(([name, [schema, opening]]) => [
      formatPart('##', name, opening, listSettings(schema)),
      ...(name === 'destinations' ? Object.entries(DESTINATION_TYPES).map(formatType) : []),
    ])
    .join('\n\n');
}
