import { spawn, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { PassThrough } from 'node:stream';
import { afterAll } from 'vitest';

export const ROOT = resolve(import.meta.dirname, '../..');
export const CLI = join(ROOT, 'dist/cli.cjs');
export const awkward = (name) => join(ROOT, 'corpus/archives', name);

/** Test files of other projects, which cannot be kept here. */
export const external = (...path) => join(process.env.SURTKIT_EXTERNAL_DATA ?? 'absent', ...path);
export const lacksExternal = !existsSync(external('archives'));

/** More runs of a property, or fewer, in step with the effort that is asked for. */
export const runs = (count) => ({ numRuns: Math.ceil(count * Number(process.env.SURTKIT_EFFORT ?? 1)) });

const scratch = mkdtempSync(join(tmpdir(), 'surtkit-test-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

/** A new folder with some files in it. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(scratch, 'f'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export const fileWith = (name, content) => join(folderWith({ [name]: content }), name);

export const linesOf = (text) => text.split('\n').filter(Boolean);
export const textOf = (lines) => lines.map((line) => `${line}\n`).join('');
export const readLines = (path) => linesOf(readFileSync(path, 'utf8'));
export const readJsonLines = (path) => readLines(path).map((line) => JSON.parse(line));
export const inByteOrder = (lines) =>
  [...new Set(lines)].sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
export const filesBelow = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));

export async function toArray(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

/** What `write` sends to a stream. */
export async function written(write) {
  const chunks = [];
  await write(new PassThrough().on('data', (chunk) => chunks.push(chunk)));
  return Buffer.concat(chunks).toString();
}

export function surtkit(args, options = {}) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [CLI, ...args], {
    encoding: 'utf8',
    maxBuffer: 1 << 30,
    input: '',
    ...options,
  });
  return { status, stdout, stderr };
}

/** For a command that talks to a server in this process, or is to be stopped. */
export function start(args, options = {}) {
  const child = spawn(process.execPath, [CLI, ...args], options);
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].on('data', (chunk) => (output[name] += chunk));
  return { child, output, done: new Promise((end) => child.on('close', (status) => end({ status, ...output }))) };
}
