// Takes the place of Node's types in tsconfig.portable.json, since the types of some libraries would bring them back in.
export {};
