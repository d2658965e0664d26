import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { createHandler } from '../../src/node.js';
import { runs } from '../support/files.js';
import { listening } from '../support/http.js';
import { indexOf, line, manyLines } from '../support/indexes.js';
import { get } from '../support/server.js';

const HEADERS = ['content-type', 'link', 'x-content-type-options', 'access-control-allow-origin'];
const URLS = ['host1.example/*', '*.example', 'a.com/%C3%A9', 'a.com/"<x>\'', 'a.com/x#y', 'a.com/a+b', 'none.org', ''];
const EXTRAS = [
  'limit=2',
  'limit=x',
  'output=json',
  'sort=reverse',
  'closest=2010',
  'fl=url',
  'showNumPages=1',
  'to=2005',
];

test('a query that is answered straight on its connection gets what fetch gives', async () => {
  const lines = [...manyLines(1500), ...URLS.slice(2, 6).map((url) => line(`http://${url}`, '2020', { title: 'é' }))];
  const handler = await createHandler(indexOf(lines), { cors: '*', maxResults: 1000, hosts: ['localhost'] });
  onTestFinished(() => handler.close());
  const base = await listening(handler.listener);
  const property = fc.asyncProperty(
    fc.constantFrom('/cdx', '/cdx/search/cdx'),
    fc.constantFrom(...URLS),
    fc.subarray(EXTRAS, { maxLength: 2 }),
    fc.constantFrom('localhost', 'localhost:81', 'LOCALHOST', 'other.example'),
    async (path, url, extras, host) => {
      const target = `${path}?${[...extras, `url=${url}`].join('&')}`;
      const direct = await get(base, target, { host });
      const general = await handler.fetch(new Request(`http://${host}${target}`));
      if (general.status !== 403)
        expect(HEADERS.map((name) => direct.headers[name] ?? null)).toEqual(
          HEADERS.map((name) => general.headers.get(name)),
        );
      expect(direct).toMatchObject({ status: general.status, body: await general.text() });
    },
  );
  await fc.assert(property, runs(150));
});
