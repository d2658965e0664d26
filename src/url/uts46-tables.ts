// The package is in a module of its own, so that the build holds it once and a bundle can load it late.
export { toASCII } from 'tr46';
