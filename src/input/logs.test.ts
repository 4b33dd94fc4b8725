import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseLog, readLogFile } from './logs.ts';

const ISO = '2023-01-02T03:04:05.678Z';
const TIME = Date.parse(ISO);
const ERROR = 'Pool.example.com "blue" not found';
const QUOTED = JSON.stringify(ERROR);
const FIELDS = `{"name": "blue", "error": ${QUOTED}}`;
const STACK = `example.com/op/controllers.(*Reconciler).Reconcile
\t/workspace/controllers/pool.go:88
sigs.k8s.io/controller-runtime/pkg/internal/controller.(*Controller[...]).Start.func2.2
    /go/pkg/mod/sigs.k8s.io/controller-runtime@v0.13.0/pkg/internal/controller/controller.go:234 +0x1f`;

const TIMED = {
  'zap console': `1.672628645678e+09\tERROR\tCleanup failed\t${FIELDS}\n${STACK}`,
  'zap console with a logger': `${ISO}\tERROR\tpools\tpools/pool.go:88\tCleanup failed\t${FIELDS}`,
  'zap console with a zone': `2023-01-02T04:04:05.678+0100\terror\tCleanup failed\t${FIELDS}`,
  'zap console pasted in columns': `    1.672628645678e+09    ERROR    pools    Cleanup failed  ${FIELDS}\n${STACK}`,
  'zap console pasted with single spaces': `${ISO} ERROR controller.pool Cleanup failed ${FIELDS}`,
  'zap console in colour': `${ISO}\t\x1b[31mERROR\x1b[0m\tCleanup failed\t${FIELDS}\r\n`,
  'zap console from a web page': `${ISO} ERROR Cleanup failed ${FIELDS}`.replaceAll(' ', '\u00a0'),
  'zap JSON': `{"level":"error","ts":1672628645.678,"msg":"Cleanup failed","name":"blue","error":${QUOTED},"stacktrace":"x"}`,
  pino: `{"level":50,"time":${TIME},"name":"blue","err":{"type":"Error","message":${QUOTED}},"msg":"Cleanup failed"}`,
  'logrus JSON': `{"error":${QUOTED},"level":"error","msg":"Cleanup failed","name":"blue","time":"${ISO}"}`,
  logfmt: `time="${ISO}" level=error msg="Cleanup failed" error=${QUOTED} name=blue`,
};
const KLOG = 'E0102 03:04:05.678000       1 pool.go:88]';
const UNTIMED = {
  'structured klog': `${KLOG} "Cleanup failed" err=${QUOTED} pool={"name":"a b"} name="blue"`,
  klogr: `${KLOG} controller/pools "msg"="Cleanup failed" "error"=${QUOTED} "name"="blue"`,
  'klog with a value of several lines': `${KLOG} "Cleanup failed" err=<\n\t${ERROR}\n > name="blue"`,
};
const FAILURE = { level: 'error', message: 'Cleanup failed', error: ERROR, fields: { name: 'blue' } };

describe.each(Object.entries({ ...TIMED, ...UNTIMED }))('%s', (name, text) => {
  test('gives one record', () => {
    expect(parseLog(text)).toMatchObject([{ ...FAILURE, time: name in TIMED ? TIME : undefined }]);
  });

  test("gives the same behind kubectl's prefixes, whose time fills in for a missing one", () => {
    const prefixed = text.replace(/^(?=.)/gm, '[pod/op-1/manager] 2023-01-02T03:04:06.000000000Z ');
    const [plain] = parseLog(text);
    expect(parseLog(prefixed)).toEqual([{ ...plain, time: plain.time ?? Date.parse('2023-01-02T03:04:06Z') }]);
  });
});

test('keeps an error that has no level, and gives it none', () => {
  const line = `{"ts":${TIME}.25,"msg":"Reconciler error","Pool":{"name":"blue"},"err":"not supported"}`;
  expect(parseLog(line)).toEqual([
    { time: TIME, message: 'Reconciler error', error: 'not supported', fields: { Pool: { name: 'blue' } }, line },
  ]);
});

test.each([
  [`W${KLOG.slice(1)} "blue" is still in use`, { level: 'warning', message: '"blue" is still in use' }],
  [`${ISO}\tINFO\tGot {"a": 1} back\t{"b": 2}`, { level: 'info', message: 'Got {"a": 1} back', fields: { b: 2 } }],
  [`${ISO}\tLEVEL(-2)\tpools\tTick`, { level: 'info', message: 'Tick', fields: { logger: 'pools' } }],
  [`ts=${TIME}000000 level=warn msg=slow err=<nil>`, { time: TIME, level: 'warning', error: undefined }],
  ['level=error msg="bad \\x00 \\"byte\\""', { message: 'bad x00 "byte"' }],
  [`${ISO}\tERROR\tFailed\t{"error": "cu`, { message: 'Failed {"error": "cu' }],
  ['Error deleting a=b', { level: undefined, message: 'Error deleting a=b', fields: {} }],
  ['{"level":"error","msg":"cut', { level: undefined, message: '{"level":"error","msg":"cut' }],
])('reads %s', (line, expected) => {
  expect(parseLog(`\n${line}\n`)).toMatchObject([{ ...expected, line }]);
});

test('survives any damage to a line, and any depth', () => {
  const lines = fc.constantFrom(...Object.values({ ...TIMED, ...UNTIMED }));
  fc.assert(
    fc.property(lines, fc.nat(120), fc.nat(9), fc.string({ maxLength: 3 }), (line, at, cut, added) => {
      const records = parseLog(line.slice(0, at) + added + line.slice(at + cut));
      expect(records[0].message).toBeTypeOf('string');
      expect(records[0].time ?? 0).not.toBeNaN();
    }),
    { seed: 1, numRuns: 2000 },
  );
  expect(parseLog(`{"err":${'['.repeat(50_000)}${']'.repeat(50_000)}}`)).toMatchObject([{ error: undefined }]);
});

test('reads a log file however it was saved, and refuses a binary one', async () => {
  const read = (bytes) => readLogFile('-', { stdin: Readable.from([bytes]) });
  expect(await read(gzipSync(Buffer.from('\ufeffone\r\ntwo', 'utf16le')))).toBe('one\ntwo');
  await expect(read(Buffer.from('\x02\0\x01'.repeat(50)))).rejects.toThrow('<stdin>: is not text');
});

describe('a Python traceback belongs to the entry above it', () => {
  const entry = (text) => `[2023-01-02 03:04:05,678] kopf.objects [ERROR   ] [shop/blue] ${text}`;
  const traceback = (exception) =>
    `Traceback (most recent call last):\n  File "a.py", line 1, in f\n    g()\n${exception}`;

  test.each([
    ['alone', traceback('TimeoutError: too slow'), 'TimeoutError: too slow'],
    [
      'after its cause',
      `${traceback('OSError: 5')}\n\nThe above exception was the direct cause of the following exception:\n\n${traceback('app.Failed: no disk')}`,
      'app.Failed: no disk',
    ],
    [
      "with a server's answer",
      traceback(
        'ApiException: (404)\nReason: Not Found\nHTTP response headers: {}\nHTTP response body: {"code":404}\n',
      ),
      'ApiException: (404) HTTP response body: {"code":404}',
    ],
    ['cut short', 'Traceback (most recent call last):\n  File "a.py", line 1, in f', undefined],
  ])('%s', (_, text, error) => {
    const records = parseLog([entry('Handler failed.'), text, entry('Next.')].join('\n'));
    expect(records.map((record) => record.error)).toEqual([error, undefined]);
  });
});
