import { SurtkitError } from '../core/errors.js';
import { compareWithDialect, type CheckOptions, type CheckResult, type KeysOf } from '../testing/runner.js';

/**
 * Like {@link checkFunction}, for a program that reads URLs and writes keys, one to a line. It rejects a URL by writing
 * an empty line. This function works only in Node.
 */
export function checkCommand([program, ...args]: readonly string[], options: CheckOptions = {}): Promise<CheckResult> {
  const { execFile } = process.getBuiltinModule('node:child_process');
  const keysOf: KeysOf = (urls) =>
    new Promise((resolve, reject) => {
      const child = execFile(program, args, { maxBuffer: 2 ** 29 - 64 }, (error, output, complaint) => {
        const keys = output.split(/\r?\n/).slice(0, output.endsWith('\n') || output === '' ? -1 : undefined);
        if (!error && keys.length === urls.length) return resolve(keys);
        const stop =
          keys.length < urls.length && keys.length > 0 ? `, stopping near ${JSON.stringify(urls[keys.length])}` : '';
        const reason = error
          ? `failed (${error.code}): ${complaint.trim().split('\n').at(-1)}`
          : `gave ${keys.length} lines for ${urls.length} URLs`;
        reject(new SurtkitError('unreadable', reason + stop, { file: program }));
      });
      child.stdin!.on('error', () => undefined).end(urls.map((url) => `${url}\n`).join(''));
    });
  return compareWithDialect(keysOf, options, fitsOneLine);
}

/** Whether every program will read a URL unchanged. Programs differ on what ends a line, and many trim their lines. */
function fitsOneLine(url: string): boolean {
  return url !== '' && url === url.trim() && url.isWellFormed() && !/[\0\n-\r\x1c-\x1e\x85\u2028\u2029]/.test(url);
}
