import { createCipheriv, createHash } from 'node:crypto';

const SUFFIXES = ['com', 'com', 'com', 'org', 'net', 'de', 'co.uk', 'ac.uk', 'jp'];

/** A seeded supply of URLs, dates and payloads. */
export class Web {
  #cipher;
  #pool = Buffer.alloc(0);
  #at = 0;

  constructor(seed, letters = 'aeioubcdfghklmnprst') {
    const key = createHash('md5').update(String(seed)).digest();
    this.#cipher = createCipheriv('aes-128-ctr', key, key);
    this.words = Array.from({ length: 8000 }, () =>
      Array.from({ length: 3 + this.below(7) }, () => this.pick(letters)).join(''),
    );
    this.hosts = Array.from(
      { length: 20_000 },
      () => `${this.pick(['www.', 'www.', '', 'blog.'])}${this.pick(this.words)}.${this.pick(SUFFIXES)}`,
    );
  }

  bytes(length) {
    return this.#cipher.update(Buffer.alloc(length));
  }

  random() {
    if (this.#at === this.#pool.length) [this.#pool, this.#at] = [this.bytes(1 << 16), 0];
    return this.#pool.readUInt32LE((this.#at += 4) - 4) / 2 ** 32;
  }

  below(limit) {
    return Math.floor(this.random() * limit);
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  /** The first items are by far the likeliest. */
  popular(items) {
    return items[Math.floor(items.length * this.random() ** 3)];
  }

  url() {
    const some = (most, make) => Array.from({ length: 1 + this.below(most) }, make);
    const path =
      some(4, () => this.pick(this.words)).join('/') +
      this.pick(['', '/', '.html', '.html', `/${this.below(1e6)}`, '/A%20b']);
    const query =
      this.random() < 0.3 ? `?${some(4, () => `${this.pick(this.words)}=${this.below(1e5)}`).join('&')}` : '';
    return `${this.pick(['http', 'https'])}://${this.popular(this.hosts)}/${path}${query}`;
  }

  date() {
    return new Date(1.2e12 + 1000 * this.below(5e8)).toISOString().replace('.000', '');
  }

  html(length) {
    let text = '<!doctype html>';
    while (text.length < length)
      text += `<li class="item"><a class="link" href="/${this.popular(this.words)}">${this.popular(this.words)}</a></li>\n`;
    return Buffer.from(text);
  }
}
