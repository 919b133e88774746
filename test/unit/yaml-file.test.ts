import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readYamlFile } from '../../config/yaml-file';
import { scratchDirectory } from '../support/stand-ins/serving';

const directory = scratchDirectory();
afterAll(directory.remove);

function read(text: string) {
  writeFileSync(join(directory.path, 'file.yaml'), text);
  return readYamlFile('config', join(directory.path, 'file.yaml'));
}

test('a mapping may merge several others', () =>
  expect(read('a: &a { x: 1 }\nb: &b { y: 2 }\nc:\n  <<: *a\n  <<: *b\n')).toMatchObject({
    c: { x: 1, y: 2 },
  }));

test.each([
  ['a:\n  b: 1\n  b: 2\n', 'Map keys must be unique at line 3, column 3'],
  ['a: 1\nb: {{name}}\n', 'Put text that starts with a bracket in quotes at line 2, column 5'],
])('%j is refused with its place', (text, message) => expect(() => read(text)).toThrow(message));
