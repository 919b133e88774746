import type { Config } from '../config/config';
import type { Command } from '../protocol/command';
import { type Problem, parseInput, problemsOf } from '../protocol/problems';
import { destinationType } from './destinations';

/** What the config says is wrong with a command's steps. No secret is read. */
export function deliveryProblems(config: Config, { deliveries }: Command): Problem[] {
  return deliveries.flatMap(({ destination, params }, index) => {
    const type = destinationType(config, destination);
    if (type)
      return problemsOf(() => parseInput('params', type.params, params, ['deliveries', index, 'params']));
    const known = [...config.destinationTypes.keys()].join(', ') || 'none yet';
    const message = `"${destination}" is not in the config; add it there, or use one of: ${known}`;
    return [{ field: `deliveries[${index}].destination`, message }];
  });
}
