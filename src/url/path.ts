const DOT_OR_EMPTY_SEGMENT = /\/(?:\/|\.\.?(?:\/|$))/;

const isResolved = (path: string): boolean => path.startsWith('/') && !DOT_OR_EMPTY_SEGMENT.test(path);

/**
 * Resolves dot segments as Wayback does: `..` also removes an empty segment or another `..`, and is kept at the root.
 */
export function resolveSegments(path: string): string {
  if (!DOT_OR_EMPTY_SEGMENT.test(path)) return path || '/';
  const kept: string[] = [];
  for (const segment of path.split('/').slice(1)) {
    if (segment === '..' && kept.length > 0) kept.pop();
    else if (segment !== '.') kept.push(segment);
  }
  return `/${kept.filter((segment, i) => segment !== '' || i === kept.length - 1).join('/')}`;
}

export const stripTrailingSlash = (path: string): string =>
  path.length > 1 && path.endsWith('/') ? path.slice(0, -1) : path;

/** Drops empty and `.` segments first, so that `..` removes a real segment or nothing. A final slash goes too. */
export function collapseSegments(path: string): string {
  if (isResolved(path)) return stripTrailingSlash(path);
  const kept: string[] = [];
  for (const segment of path.split('/')) {
    if (segment === '..') kept.pop();
    else if (segment !== '.' && segment !== '') kept.push(segment);
  }
  return `/${kept.join('/')}`;
}

/** As {@link collapseSegments}, but a final slash stays, and so do the two slashes of an embedded `http://`. */
export function collapseSegmentsGently(path: string): string {
  if (isResolved(path)) return path;
  const segments = path.split('/').slice(1);
  const kept: string[] = [];
  segments.forEach((segment, i) => {
    const isEmbeddedUrl = /^[a-z][a-z0-9+.-]*:$/i.test(segment) && segments[i + 1] === '' && i + 2 < segments.length;
    if (segment === '..') kept.pop();
    else if (segment !== '.' && segment !== '') kept.push(isEmbeddedUrl ? `${segment}//` : `${segment}/`);
  });
  const whole = `/${kept.join('')}`;
  return /^\.{0,2}$/.test(segments.at(-1) ?? '') ? whole : whole.slice(0, -1);
}

/** Removes dot segments by RFC 3986 section 5.2.4, in which empty segments count like any other. */
export function removeDotSegments(path: string): string {
  if (!path.includes('/.')) return path || '/';
  const segments = path.split('/').slice(1);
  const kept: string[] = [];
  segments.forEach((segment, i) => {
    if (segment === '..') kept.pop();
    if (segment !== '.' && segment !== '..') kept.push(segment);
    else if (i === segments.length - 1) kept.push('');
  });
  return `/${kept.join('/')}`;
}
