const BOUNDARY = '----MultipartBoundary--a1----';

/** An MHTML file as RFC 2557 describes it. Each part is its header lines and its encoded body. */
export function mhtml(parts, headers = ['Date: Thu, 2 Jan 2020 04:04:05 +0100']) {
  const type = `Content-Type: multipart/related;\r\n\ttype="text/html";\r\n\tboundary="${BOUNDARY}"`;
  const head = ['From: <Saved by a test>', ...headers, 'MIME-Version: 1.0', type, ''];
  const body = parts.flatMap(([lines, encoded]) => [`--${BOUNDARY}`, ...lines, '', encoded]);
  return [...head, ...body, `--${BOUNDARY}--`, ''].join('\r\n');
}

export const part = (type, location, body, ...more) => [
  [`Content-Type: ${type}`, `Content-Location: ${location}`, ...more],
  body,
];
