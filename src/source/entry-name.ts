/** How an entry of a package is named, in messages and in the `filename` field. */
export const entryName = (packageName: string, path: string): string => `${packageName}#${path}`;
