// `npm run docs`: brings the generated pages of the manual up to date.
import { writeFileSync } from 'node:fs';
import { packageFile } from '../../config/package-file';
import { GENERATORS, generatePage } from './pages';

for (const path of Object.keys(GENERATORS)) writeFileSync(packageFile(path), generatePage(path));
