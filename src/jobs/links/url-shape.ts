/** Matches a scheme with something after it, or a host name that goes on like a URL. */
const URL_START =
  /^(?:[a-z][a-z\d+.-]*:(?:\/\/|[^\s,;"]+$)|(?:\/\/)?(?:[^\s/?#.,;|:"@]+\.)+(?:[^\s\d/?#.,;|:"@][^\s/?#.,;|:"@]+|(?<=(?:\d+\.){3})\d+)\.?(?::\d+)?(?:[/?#]|$))/i;

export const looksLikeUrl = (text: string): boolean => URL_START.test(text.length > 1024 ? text.slice(0, 1024) : text);

export const isFullUrl = (text: string): boolean => /^[a-z][a-z\d+.-]*:\/\//i.test(text);
