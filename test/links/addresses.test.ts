// No test here connects to anything but its own servers: names are resolved from a table.
import { afterEach, expect, test, vi } from 'vitest';
import { isLocalName, isPublicAddress } from '../../src/jobs/links/fetching/addresses.js';
import { checkLinks } from '../../src/node.js';
import { toArray } from '../support/files.js';
import { redirect, site } from '../support/sites.js';

vi.mock('node:dns', () => ({
  lookup(host, _, callback) {
    if (host === 'inner.example' || host === 'localhost') callback(null, [{ address: '127.0.0.1', family: 4 }]);
    else callback(Object.assign(new Error('no such name'), { code: 'ENOTFOUND' }));
  },
}));
afterEach(() => vi.unstubAllEnvs());

const check = (...urls) => toArray(checkLinks(urls, { pause: 0, retries: 0 }));
const REFUSED = { state: 'error', reason: expect.stringContaining('private') };

// The ranges are those of IANA's registries of special-purpose addresses.
test.each(
  `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.255.0.1 169.254.169.254 172.16.0.1 172.31.255.255 192.0.0.1 192.0.2.1
  192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::7f00:1 ::ffff:10.0.0.1 ::ffff:7f00:1 fc00::1
  fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff02::1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1 name`.split(
    /\s+/,
  ),
)('%s is not public', (address) => {
  expect(isPublicAddress(address)).toBe(false);
});

test.each('1.0.0.0 11.0.0.1 100.128.0.1 172.32.0.1 192.169.0.1 2600::1 ::ffff:11.0.0.1 64:ff9b::b00:1'.split(' '))(
  '%s is public',
  (address) => {
    expect(isPublicAddress(address)).toBe(true);
  },
);

test('local names are known by their form', () => {
  expect(['printer', 'a.localhost', 'a.internal.', 'a.local', 'a.example'].map(isLocalName)).toEqual([
    true,
    true,
    true,
    true,
    false,
  ]);
});

test('loopback is refused in every spelling, and through a name', async () => {
  const { origin, requests } = await site({ '/': 'secret' });
  const { port } = new URL(origin);
  const hosts = ['127.0.0.1', '127.1', '2130706433', '0x7f.0.0.1', '[::ffff:127.0.0.1]', 'localhost', 'inner.example'];
  expect(await check(...hosts.map((host) => `http://${host}:${port}/`))).toMatchObject(hosts.map(() => REFUSED));
  expect(requests).toEqual([]);
});

test('a name that does not exist is gone', async () => {
  vi.stubEnv('http_proxy', '');
  vi.stubEnv('HTTP_PROXY', '');
  expect(await check('http://absent.example/')).toMatchObject([{ state: 'gone' }]);
});

test('behind a proxy, neither a name nor a redirect leads to a private address', async () => {
  const inner = await site({ '/': 'secret' });
  const proxy = await site({ 'http://outer.example/': 'page', 'http://outer.example/away': redirect(inner.origin) });
  vi.stubEnv('http_proxy', proxy.origin);
  vi.stubEnv('no_proxy', 'none.example');
  const urls = ['outer.example/', 'outer.example/away', 'inner.example/', 'printer/'].map((rest) => `http://${rest}`);
  expect(await check(...urls)).toMatchObject([{ state: 'ok' }, REFUSED, REFUSED, REFUSED]);
  expect([inner.paths(), proxy.paths()]).toEqual([[], urls.slice(0, 2)]);
});
