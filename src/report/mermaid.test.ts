import { expect, test } from 'vitest';
import { large, report, reportSaying, stuckNamespace, teardown } from '../../test/support/reports.ts';
import { renderMermaid } from './mermaid.ts';

test('draws chains down to their causes, and waves in order', () => {
  expect(renderMermaid({ ...stuckNamespace, steps: teardown.steps })).toMatchInlineSnapshot(`
    "flowchart TB
      headline["Found 2 problems in 5,001 objects. Did not finish#58; 5 done, 1 failed, 1 not started."]:::note
      subgraph chains["From object to cause"]
        direction LR
        chains_n0["Namespace<br>shop"]
        chains_n1["PersistentVolumeClaim<br>shop/data"]
        chains_n2["Pod<br>shop/db-0"]
        chains_n3["#91;1#93; node-unreachable (certain)<br>look at Node worker-1"]:::bad
        chains_n4["5,000 Records<br>such as shop/www"]
        chains_n5["#91;2#93; controller-gone (likely)<br>dns.example.com/record"]:::bad
        chains_n0 --> chains_n1
        chains_n1 --> chains_n2
        chains_n2 --> chains_n3
        chains_n0 --> chains_n4
        chains_n4 --> chains_n5
      end
      subgraph waves["Order of the changes"]
        direction TB
        waves_n0["Wave 1<br>done#58; delete 4 Records<br>done#58; release Zone shop/main"]:::good
        waves_n1["Wave 2<br>failed#58; delete Deployment shop/dns"]:::bad
        waves_n2["Wave 3<br>delete Namespace shop"]
        waves_n0 --> waves_n1
        waves_n1 --> waves_n2
      end
      classDef bad stroke:#d1242f,stroke-width:2px
      classDef unsure stroke:#bf8700,stroke-width:2px
      classDef good stroke:#1a7f37,stroke-width:2px
      classDef note fill:none,stroke:none
      headline ~~~ chains ~~~ waves
    "
  `);
});

test('draws the headline when there is nothing else', () => {
  expect(renderMermaid(report())).toMatch(/^flowchart TB\n {2}headline\["No problem found."\]/);
});

test('cluster text stays inside its label', () => {
  const drawn = renderMermaid(reportSaying('"]\nclick a<b>`$$%%{direction TB'));
  const withoutLabels = (text) => text.replace(/\["([A-Za-z\d .,/()-]|#\d+;|<br>)*"\]/g, '');
  expect(withoutLabels(drawn)).toBe(withoutLabels(renderMermaid(reportSaying('plain'))));
  expect(drawn.match(/direction\s+TB/g)).toHaveLength(1);
});

test("stays within Mermaid's default limits, and says what it leaves out", () => {
  const drawn = renderMermaid(large);
  expect(drawn.length).toBeLessThan(50_000);
  expect(drawn.match(/-->/g).length).toBeLessThan(500);
  expect(drawn).toContain('Not drawn#58; 77 orphan');
});
