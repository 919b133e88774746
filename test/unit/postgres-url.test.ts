import { Config } from '../../config/config';
import { describeDatabase } from '../../config/postgres';
import { storeSettings } from '../../store/open-store';

const read = (url: string) => new Config({ store: { type: 'postgres', url } }).read(['store'], storeSettings);

test.each([
  ['postgres://z29c:hunter2@db.example/documents', 'postgres://db.example/documents'],
  ['postgresql://z29c:hun@ter2@[::1]:6432/documents?sslmode=verify-full', 'postgres://[::1]:6432/documents'],
  ['postgres://db.example/documents?user=z29c@example&password=hunter2', 'postgres://db.example/documents'],
  ['postgres://z29c:hunter2@/documents?host=/srv/sockets', 'postgres:///srv/sockets/documents'],
])('%s is taken, and named without its credentials', (url, name) => {
  expect(read(url)).toMatchObject({ url });
  expect(describeDatabase(url)).toBe(name);
});

test.each([
  '',
  'mysql://z29c:hunter2@db.example/documents',
  'host=db.example password=hunter2',
  'postgres://z29c:hunter2@db.example:port/documents',
  ...['/', '?', '#'].map((mark) => `postgres://z29c:1234${mark}hunter2@db.example/documents`),
])('"%s" is refused, and not quoted', (url) => {
  expect(() => read(url)).toThrow(/store\.url: must be like postgres:/);
  expect(() => read(url)).not.toThrow('hunter2');
});
