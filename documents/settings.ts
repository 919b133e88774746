import { resolve } from 'node:path';
import { z } from 'zod';
import type { Config } from '../config/config';
import { count, timeoutSetting } from '../config/numbers';
import { subjectsSetting } from '../config/subjects';
import { jsonObject, label, name } from '../protocol/fields';
import { normaliseJson } from '../protocol/json';
import { fieldName, InvalidInputError, messageOf, parseInput } from '../protocol/problems';
import { normaliseText } from '../protocol/unicode';
import type { DocumentSettings } from './documents';
import { readImage } from './images';

export const renderSettings = z
  .strictObject({
    timeout: timeoutSetting.prefault('60s').describe('The time limit of one render, at most `30m`.'),
    memoryMb: count.default(2048).describe('The memory limit of one render, in megabytes.'),
    browser: z
      .string()
      .min(1)
      .optional()
      .describe('The Chromium or Chrome that prints HTML templates, if it is not on PATH.'),
  })
  .prefault({});

const filePath = z.string().min(1);

export const templatesSettings = z
  .array(
    z.strictObject({
      path: filePath.describe('The folder that holds the templates.'),
      subjects: subjectsSetting,
      trusted: z
        .boolean()
        .optional()
        .describe(
          "Lets a folder that lists its `subjects` run a `main.js`, which could read every subject's documents.",
        ),
    }),
    { error: 'must be a path, or a list of { path, subjects }' },
  )
  .default([]);

export const fontsSettings = z.array(filePath).default([]);

export const defaultsSettings = z.record(label, z.record(name, jsonObject)).default({});

/** A `logo` that is a path is read now, so that the lineage keeps the image itself. */
function withLogo(config: Config, path: string[]): Record<string, unknown> {
  const defaults = normaliseJson('defaults', config.filled(path)) as Record<string, unknown>;
  if (typeof defaults.logo !== 'string' || !/^\.{0,2}\//.test(defaults.logo)) return defaults;
  try {
    return { ...defaults, logo: readImage(resolve(config.directory, defaults.logo)) };
  } catch (error) {
    throw new InvalidInputError('config', [
      { field: fieldName([...path, 'logo']), message: `cannot be read (${messageOf(error)})` },
    ]);
  }
}

function readDefaults(config: Config): DocumentSettings['defaults'] {
  const written = parseInput('config', defaultsSettings, config.written(['defaults']), ['defaults']);
  const all = new Map<string, Record<string, unknown>>();
  for (const [subject, templates] of Object.entries(written))
    for (const template of Object.keys(templates))
      all.set(`${template} ${normaliseText(subject)}`, withLogo(config, ['defaults', subject, template]));
  return (subject, template) => all.get(`${template} ${subject}`);
}

export function documentSettings(config: Config): DocumentSettings {
  const locate = (relative: string): string => resolve(config.directory, relative);
  const isOnePath = typeof config.written(['templates']) === 'string';
  const { timeout, memoryMb, browser } = config.read(['render'], renderSettings);
  return {
    templates: isOnePath
      ? [{ path: locate(config.read(['templates'], filePath)) }]
      : config
          .read(['templates'], templatesSettings)
          .map((folder) => ({ ...folder, path: locate(folder.path) })),
    fonts: config.read(['fonts'], fontsSettings).map(locate),
    render: {
      timeoutMs: timeout,
      memoryMb,
      browser: browser?.includes('/') ? locate(browser) : browser,
    },
    defaults: readDefaults(config),
  };
}
