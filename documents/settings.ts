import { resolve } from 'node:path';
import { z } from 'zod';
import type { Config } from '../config/config';
import { count, timeoutSetting } from '../config/numbers';
import type { DocumentSettings } from './documents';

const renderSettings = z
  .strictObject({ timeout: timeoutSetting.prefault('60s'), memoryMb: count.default(2048) })
  .prefault({});

export function documentSettings(config: Config): DocumentSettings {
  const path = z
    .string()
    .min(1)
    .transform((relative) => resolve(config.directory, relative));
  const { timeout, memoryMb } = config.read(['render'], renderSettings);
  return {
    templates: config.read(['templates'], path.optional()),
    fonts: config.read(['fonts'], z.array(path).default([])),
    render: { timeoutMs: timeout, memoryMb },
  };
}
