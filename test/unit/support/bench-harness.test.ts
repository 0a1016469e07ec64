import { describe, expect, it } from 'vitest';
import { type Aim, formatTable } from '../../bench/harness/table.js';
import { interleavedMedians, median } from '../../bench/harness/timing.js';

describe('the benchmark table', () => {
  const peer = { name: 'theirs', value: 1200 };

  it('lines up each figure with its peer, ratio and aim', () => {
    const rows = [
      { figure: 'A call', unit: 'ns', ours: 400, peer, aim: { ratioAtMost: 0.5 } },
      { figure: 'a|b', unit: 's', ours: 1.2345 },
    ];
    expect(formatTable(rows).split('\n')).toEqual([
      '| Figure | Ours   | Peer              | Ratio | Aim                    |',
      '| ------ | ------ | ----------------- | ----- | ---------------------- |',
      '| A call | 400 ns | 1,200 ns (theirs) | 0.333 | ratio at most 0.5: met |',
      '| a\\|b   | 1.23 s |                   |       |                        |',
    ]);
  });

  it.each<[Aim, string]>([
    [{ ratioAtMost: 0.3 }, 'MISSED'],
    [{ ratioAtLeast: 0.3 }, 'met'],
    [{ ratioAtLeast: 1 }, 'MISSED'],
    [{ atMost: 400 }, 'met'],
    [{ atMost: 399 }, 'MISSED'],
    [{ atLeast: 401 }, 'MISSED'],
  ])('judges 400 against 1200 with the aim %o: %s', (aim, verdict) => {
    expect(formatTable([{ figure: 'A', unit: 'ns', ours: 400, peer, aim }])).toContain(`: ${verdict}`);
  });

  it('meets no ratio to a peer that noise has made negative', () => {
    const row = { figure: 'A', unit: 'ns', ours: 4, peer: { name: 'p', value: -1 }, aim: { ratioAtMost: 2 } };
    expect(formatTable([row])).toContain('MISSED');
  });
});

describe('repeated timing', () => {
  it('takes the middle value', () => {
    expect([median([100, 2, 9]), median([10, 1, 3, 4])]).toEqual([9, 3.5]);
  });

  it('rotates the contenders, and leaves out the warm-up', async () => {
    let order = '';
    const contender = (name: string, samples: number[]) => (): Promise<number> => {
      order += name;
      return Promise.resolve(samples.shift() ?? NaN);
    };
    const contenders = { a: contender('a', [900, 1, 2, 3]), b: contender('b', [900, 30, 10, 20]) };
    expect(await interleavedMedians(contenders, { rounds: 3 })).toEqual({ a: 2, b: 20 });
    expect(order).toBe('abbaabba');
  });
});
