import { z } from 'zod';
import { count } from '../../config/numbers';
import { DEFAULT_TEMPORAL_PORT } from '../../protocol/names';
import { parseInput } from '../../protocol/problems';

// These follow Temporal's port, so that one variable moves everything that `dev` runs.
export const GATEWAY_PORT_OFFSET = 1;
/** The sandbox's address is in journals, so it must not change between starts. */
export const SANDBOX_PORT_OFFSET = 2;

export const portFlag = (flag: string, value: string | number): number =>
  parseInput('usage', count.pipe(z.number().max(65_535)), value, [flag]);

export const temporalPort = (): number =>
  portFlag('TEMPORAL_PORT', process.env.TEMPORAL_PORT || DEFAULT_TEMPORAL_PORT);
