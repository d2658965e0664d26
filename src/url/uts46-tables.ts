// `tr46` is re-exported from a module of its own, so that the build includes it once and a bundle can load it lazily.
export { toASCII } from 'tr46';
