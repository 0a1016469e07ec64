import { appendFileSync } from 'node:fs';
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

/** Adds each failure to a file, from which `.ci/run` repeats them all at the end of its long output. */
export class FailureReporter implements Reporter {
  constructor(private readonly path: string) {}

  onTestRunEnd(modules: readonly TestModule[], unhandled: readonly { message: string }[]): void {
    const add = (name: string, errors: readonly { message: string }[] = []): void => {
      for (const { message } of errors) appendFileSync(this.path, `${name}: ${message.slice(0, 500)}\n`);
    };
    for (const module of modules) {
      for (const suite of [module, ...module.children.allSuites()])
        add(module.relativeModuleId, suite.errors());
      for (const test of module.children.allTests('failed'))
        add(`${module.relativeModuleId} > ${test.fullName}`, test.result().errors);
    }
    add('Outside any case', unhandled);
  }
}
