import type { Config } from '../config/config';
import { serves, subjectsSetting } from '../config/subjects';
import type { Command } from '../protocol/command';
import { type Problem, parseInput, problemsOf } from '../protocol/problems';
import { destinationType, takesSeveralFiles } from './destinations';
import { approvalSetting } from './settings';

export const ONE_FILE_ONLY =
  'names several files, and this destination takes one at a time; give each a step of its own';

/**
 * What the config says is wrong with a command's steps. No secret is read. Another subject's destination gets
 * the message of a missing one, so that it gives nothing away.
 */
export function deliveryProblems(config: Config, { subject, deliveries }: Command): Problem[] {
  const isOpen = (name: string): boolean =>
    serves({ subjects: config.read(['destinations', name, 'subjects'], subjectsSetting) }, subject);
  return deliveries.flatMap(({ destination, params, files = [] }, index) => {
    const type = destinationType(config, destination);
    if (type && isOpen(destination)) {
      const problems = problemsOf(() =>
        parseInput('params', type.params, params, ['deliveries', index, 'params']),
      );
      if (files.length > 1 && !takesSeveralFiles(config, destination, type))
        problems.push({ field: `deliveries[${index}].files`, message: ONE_FILE_ONLY });
      return problems;
    }
    const known = [...config.destinationTypes.keys()].filter(isOpen).join(', ') || 'none yet';
    const message = `"${destination}" is not in the config; add it there and restart, or use one of: ${known}`;
    return [{ field: `deliveries[${index}].destination`, message }];
  });
}

export const needsApproval = (config: Config, { approval, deliveries }: Command): boolean =>
  approval ||
  deliveries.some(({ destination }) =>
    config.read(['destinations', destination, 'approval'], approvalSetting),
  );
