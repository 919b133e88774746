// An action as it is stored, in a journal or as a request. A worker stops at a name that it does not know.
import { z } from 'zod';
import type { Action } from '../action';
import { ACTIONS } from '../action-table';
import * as v1 from './v1';

const [anyAction] = v1.action.options;
const isOfVersion1 = (name: string): boolean =>
  v1.action.options.some(({ shape }) => shape.action.safeParse(name).success);

export const storedAction = z.discriminatedUnion('action', [
  ...v1.action.options,
  anyAction.extend({
    action: z.enum(ACTIONS.filter((name) => !isOfVersion1(name))),
    artifactDigest: z.string().optional(),
  }),
]) as z.ZodType<Action>;

export const actionRequest = z.object({ v: z.literal([1, 2]), at: z.string(), action: storedAction });
