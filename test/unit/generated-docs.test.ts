import { readFileSync } from 'node:fs';
import { outline } from '../../config/config';
import { packageFile } from '../../config/package-file';
import { SECTIONS } from '../docs/config-page';
import { GENERATORS, generatePage } from '../docs/pages';

// Generating also fails on a setting or a flag that has no description.
test.each(Object.keys(GENERATORS))('%s is what "npm run docs" makes', (path) => {
  expect(readFileSync(packageFile(path), 'utf8')).toBe(generatePage(path));
});

test('the reference has every section of the config', () => {
  expect(Object.keys(SECTIONS).sort()).toEqual(Object.keys(outline.shape).sort());
});
