import type { Reporter, TestModule } from 'vitest/node';

/** Lists each skipped case with its reason, where vitest gives only their number. */
export class SkipReporter implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]): void {
    for (const test of modules.flatMap((module) => [...module.children.allTests('skipped')])) {
      const result = test.result();
      if (result.state === 'skipped' && result.note) {
        console.log(`skipped: ${test.module.relativeModuleId} > ${test.fullName} (${result.note})`);
      }
    }
  }
}
