const TOKEN = /\\.|"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/gs;
const PYTHON_WORDS: Record<string, string> = { true: 'True', false: 'False', null: 'None' };

/** A number as Python prints it after reading it. */
function pythonNumber(token: string): string {
  if (!/[.eE]/.test(token)) return token === '-0' ? '0' : token;
  const size = Math.abs(Number(token));
  const sign = token.startsWith('-') ? '-' : '';
  if (size === Infinity) return `${sign}inf`;
  if (size !== 0 && (size < 1e-4 || size >= 1e16)) return sign + size.toExponential().replace(/(?<=e[+-])\d$/, '0$&');
  return sign + (Number.isInteger(size) ? size.toFixed(1) : String(size));
}

/**
 * Parses JSON with every scalar and name turned into a string that starts with `_`. `JSON.parse` would otherwise move
 * names that look like numbers to the front, and lose the difference between `44` and `44.0`.
 */
function parseMarked(text: string): unknown {
  let isInString = false;
  const marked = text.replace(TOKEN, (token) => {
    if (token === '"') isInString = !isInString;
    if (token === '"') return isInString ? '"_' : '"';
    return isInString || token.startsWith('\\') ? token : `"_${PYTHON_WORDS[token] ?? pythonNumber(token)}"`;
  });
  try {
    JSON.parse(text);
    return JSON.parse(marked);
  } catch {
    return undefined;
  }
}

/**
 * Flattens JSON or JSON lines into pairs of a scalar and its innermost property name. A repeated name becomes
 * `name.2_`.
 */
export function flattenJson(text: string): Map<string, string> | undefined {
  const whole = parseMarked(text.replace(/^\ufeff/, ''));
  const documents: unknown[] = [];
  for (const line of whole === undefined ? text.split('\n') : []) {
    const document = parseMarked(line);
    if (document === undefined) return undefined;
    documents.push(document);
  }

  const pairs = new Map<string, string>();
  const counts = new Map<string, number>();
  const pending: [string, unknown][] = [['', whole ?? documents]];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [name, value] = next;
    if (typeof value !== 'string') {
      for (const [key, member] of Object.entries(value as object).reverse())
        pending.push([Array.isArray(value) ? name : key.slice(1), member]);
    } else if (name !== '') {
      if (pairs.has(name)) counts.set(name, (counts.get(name) ?? 1) + 1);
      pairs.set(pairs.has(name) ? `${name}.${counts.get(name)}_` : name, value.slice(1));
    }
  }
  return pairs;
}
