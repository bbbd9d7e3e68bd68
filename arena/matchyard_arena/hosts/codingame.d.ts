// The globals of a TypeScript bot: see codingame.cjs.
declare function readline(): string;
declare function print(...values: unknown[]): void;
declare function printErr(...values: unknown[]): void;
declare var console: any, process: any, require: any, performance: any;
