#!/usr/bin/env node
import { runProgram } from './program.ts';
import { processTerminal } from './terminal.ts';

// V8 lets a heap grow to four times what is alive. To change that at once would cost each start Node's code cache.
if (!process.execArgv.some((flag) => /^--heap.growing.percent/.test(flag)))
  setTimeout(
    () => void import('node:v8').then((v8) => v8.setFlagsFromString('--heap-growing-percent=60')),
    2000,
  ).unref();

// No top-level await: Node's single executable runs this as CommonJS.
void runProgram(process.argv.slice(2), processTerminal()).then((code) => {
  process.exitCode = code;
});
