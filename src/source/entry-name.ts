/** Builds the name `package#path` by which messages and the `filename` field refer to a file in a WACZ. */
export const entryName = (packageName: string, path: string): string => `${packageName}#${path}`;
