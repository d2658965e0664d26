import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { gzipped, pages } from '../support/archives.js';
import { awkward, CLI, fileWith, folderWith, linesOf, ROOT, surtkit } from '../support/files.js';
import { indexOf, line, manyLines } from '../support/indexes.js';

const COMMANDS = [
  'surt',
  'index',
  'lookup',
  'get',
  'merge',
  'audit',
  'rekey',
  'filter-urls',
  'stats',
  'sample',
  'links',
  'serve',
  'cluster',
  'conform',
];
const clean = awkward('clean.warc.gz');

test.each(COMMANDS)('%s has help with examples', (name) => {
  expect(surtkit([name, '--help'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining(`Examples:\n  surtkit ${name} `),
  });
});

test.each([
  [['indx'], /unknown command 'indx'.*index/],
  [['index'], /name an archive/],
  [['index', '-'], /ended before its first byte/],
  [['index', clean, '-o', 'same', '--report', 'same'], /a name each/],
  [((index) => ['lookup', index, 'a.com', '-o', index])(indexOf(manyLines(1))), /is an input/],
  [['index', clean, '--threads', '0'], /threads must be a whole number from 1/],
  [['index', clean, '--memory', 'lots'], /a size such as 512M/],
  [['index', clean, '--format', 'xml'], /unknown format "xml"/],
  [['index', clean, '--format', 'zipnum'], /summary needs a file name/],
  [['index', clean, '--records', 'respnse'], /no record type/],
  [['index', 'a\n\x1b[2Jb'], /a\\x0a\\x1b\[2Jb: no such file/],
  [['lookup', clean, 'a.com'], /this is an archive, not an index/],
  [['lookup', indexOf(manyLines(1)), 'a.com', '--from', '01/02/2024'], /must be a timestamp or ISO date/],
  [['stats', indexOf(manyLines(1)), '--by', 'colour'], /unknown dimension/],
])('%j is an error of one line', (args, message) => {
  const { status, stdout, stderr } = surtkit(args);
  expect([status, stdout, linesOf(stderr)]).toEqual([2, '', [expect.stringMatching(message)]]);
});

describe('surt', () => {
  test('gives one line for each line', () => {
    expect(surtkit(['surt'], { input: '\ufeffhttp://A.com/\r\n\r\nb.com' }).stdout).toBe('com,a)/\n-\ncom,b)/\n');
  });

  test('explains and compares', () => {
    expect(surtkit(['surt', '--explain', 'http://www.a.com/x/']).stdout).toMatch(
      /stripWww +com,a\)\/x\/\n +stripTrailingSlash +com,a\)\/x\n$/,
    );
    expect(surtkit(['surt', '--compare', 'http://bücher.test:81/x/']).stdout).toMatch(
      /outbackcdx +test,xn--bcher-kva\):81\/x\n +warcio +test,xn--bcher-kva:81\)\/x\/\n/,
    );
  });
});

describe('index', () => {
  test("takes cdxj-indexer's command lines", () => {
    const first = (...args) => linesOf(surtkit(['index', ...args, clean]).stdout)[0];
    expect([first('-11'), first('-9', '-s')]).toEqual([' CDX N b a m s k r M S V g', ' CDX N b a m s k r V g']);
    expect(first('-rf', 'offset,warc-type,http:status')).toBe(
      'com,example)/notes.txt 20170114141958 {"offset": "2698", "warc-type": "resource"}',
    );
    expect(first('-p', '--dir-root', awkward('..'), '-f', 'method', '--records', 'response')).toMatch(
      /"filename": "archives\/clean.warc.gz", "method": "GET"}$/,
    );
  });

  test('reads stdin and a list of inputs', () => {
    expect(surtkit(['index', '-'], { input: readFileSync(clean) }).stdout).toBe(
      surtkit(['index', clean]).stdout.replaceAll('clean.warc.gz', '-'),
    );
    expect(surtkit(['index', '--input-list', fileWith('list', `\ufeff# mine\r\n"${clean}"\r\n\r\n`)])).toEqual(
      surtkit(['index', clean]),
    );
  });

  test('goes on after damage, reports it as JSON and exits with 3, or with --strict stops', () => {
    const [report, damaged] = [join(folderWith(), 'report.json'), awkward('corrupt-member.warc.gz')];
    const { status, stdout } = surtkit(['index', damaged, clean, '--report', report]);
    expect([status, linesOf(stdout).length]).toEqual([3, 8]);
    expect(JSON.parse(readFileSync(report, 'utf8'))).toEqual([
      { file: damaged, offset: 687, length: 471, cause: expect.stringContaining('corrupt gzip member') },
    ]);
    expect(surtkit(['index', damaged, clean, '--strict'])).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining('offset 687'),
    });
  });

  test('gives the same in a hostile locale and time zone', () => {
    const env = { ...process.env, LC_ALL: 'tr_TR.UTF-8', TZ: 'Pacific/Kiritimati' };
    const args = ['index', awkward('date-forms.warc.gz'), awkward('non-ascii-headers.warc.gz')];
    expect(surtkit(args, { env })).toEqual(surtkit(args));
  });

  test.skipIf(process.platform === 'win32')('ends quietly at a closed pipe', () => {
    const script = '("$@"; echo $? >&2) | head -n 1';
    const { stdout, stderr } = spawnSync(
      'sh',
      ['-c', script, 'sh', process.execPath, CLI, 'index', fileWith('a', gzipped(pages(3000)))],
      { encoding: 'utf8' },
    );
    expect([linesOf(stdout).length, stderr]).toEqual([1, '0\n']);
  });
});

describe('lookup', () => {
  const lines = [
    line('http://a.com/', '20190101000000').replaceAll('": ', '":'),
    line('http://a.com/', '20200101000000'),
    line('http://b.com/'),
  ];
  const lookup = (args, input) => surtkit(['lookup', indexOf(lines), ...args], { input });

  test('prints lines as stored, and exits with 1 if there are none', () => {
    expect(lookup(['a.com'])).toEqual({ status: 0, stdout: `${lines[0]}\n${lines[1]}\n`, stderr: '' });
    expect(lookup(['c.com'])).toEqual({ status: 1, stdout: '', stderr: '' });
  });

  test('takes URLs on stdin, and chooses fields', () => {
    expect(lookup(['--limit', '1', '--fields', 'url,status', '--format', 'json'], 'b.com\na.com\n').stdout).toBe(
      '{"url":"http://b.com/","status":200}\n{"url":"http://a.com/","status":200}\n',
    );
  });

  test('goes on from a cursor', () => {
    const cursor = lookup(['a.com', '--limit', '1', '--show-cursor']).stderr.trim().split(' ').at(-1);
    expect(lookup(['a.com', '--cursor', cursor]).stdout).toBe(`${lines[1]}\n`);
  });
});

test('cluster says what to install if Spark is missing', () => {
  const { status, stderr } = surtkit(['cluster', fileWith('list', clean), '-o', folderWith()], {
    env: { PATH: folderWith() },
  });
  expect([status, stderr]).toEqual([2, expect.stringContaining('install Apache Spark')]);
});

test('the command runs alike when the bytecode of its bundle is from another Node', () => {
  const copy = folderWith({ 'package.json': readFileSync(join(ROOT, 'package.json')) });
  cpSync(join(ROOT, 'dist/cli.cjs'), join(copy, 'cli.cjs'));
  cpSync(join(ROOT, 'dist/cli-surt.cjs'), join(copy, 'cli-surt.cjs'));
  // V8's header holds a hash of its version in bytes 4 to 7.
  writeFileSync(
    join(copy, 'cli-surt.cjs.bytecode'),
    readFileSync(join(ROOT, 'dist/cli-surt.cjs.bytecode')).fill(1, 4, 8),
  );
  const { stdout } = spawnSync(process.execPath, [join(copy, 'cli.cjs'), 'surt', 'http://www.example.org/A']);
  expect(String(stdout)).toBe('org,example)/a\n');
});
