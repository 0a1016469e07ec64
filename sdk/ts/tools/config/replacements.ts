// [[code-object-replace]] and [[kernel-replace]]
import { readFileSync } from 'node:fs';

import { addTo } from '../../base/group.js';
import type { Code, CodeKernel, CodeObject } from '../../core.js';
import { type Load, titleOf } from './code-log.js';
import type { ProcessContext } from './process-context.js';
import type { Rule } from './read-config.js';

/** Of all processes. */
export const matchedRules = new Set<Rule>();

/** The replacements whose GPU the init command ran for last. The files on disk are made for them. */
let latest: { replacements: Replacements; gpu: number } | undefined;

function fitsLoad({ condition }: Rule, load: Load): boolean {
  return (condition.crc ?? load.crc32) === load.crc32 && (condition.loadId ?? load.loadId) === load.loadId;
}

export class Replacements {
  /** By GPU, then by rule: files as they were before the init command ran again. */
  private readonly keptFiles = new Map<number, Map<Rule, Buffer>>();
  /** By load and mangled name. */
  private readonly candidates = new Map<string, Rule[]>();

  constructor(private readonly context: ProcessContext) {}

  /** The command is about to overwrite its files with ones that hold this GPU's addresses. */
  beforeInitCommand(gpu: number): void {
    latest?.replacements.keepFiles(latest.gpu);
    latest = { replacements: this, gpu };
    this.keptFiles.delete(gpu);
  }

  applyTo(codeObject: CodeObject, load: Load): void {
    const { config, agentLog } = this.context;
    const swap = config.codeObjectRules.find((rule) => fitsLoad(rule, load));
    if (swap) {
      agentLog.info(`Substituting code object ${titleOf(load)} with ${this.context.expand(swap.path)}`);
      this.attempt(swap, load, (code) => codeObject.replace(code));
    }
    for (const rule of config.kernelRules.filter((each) => fitsLoad(each, load))) {
      const { kernelName } = rule.condition;
      const kernels = kernelName === undefined ? codeObject.kernels : codeObject.kernelsNamed(kernelName);
      for (const kernel of kernels) {
        addTo(this.candidates, `${load.id} ${kernel.mangledName}`, rule);
        this.applyIfFirst(rule, kernel, load, undefined);
      }
    }
  }

  /** A kernel that is asked about in the query with a rule's kernel-get-id is replaced from then on. */
  applyToQuery(getId: number, kernel: CodeKernel, load: Load): void {
    for (const rule of this.candidates.get(`${load.id} ${kernel.mangledName}`) ?? []) {
      this.applyIfFirst(rule, kernel, load, getId);
    }
  }

  private applyIfFirst(rule: Rule, kernel: CodeKernel, load: Load, getId: number | undefined): void {
    const rules = this.candidates.get(`${load.id} ${kernel.mangledName}`) ?? [];
    const first = rules.find(({ condition }) => condition.getId === undefined || condition.getId === getId);
    if (rule !== first || rule.condition.getId !== getId) return;
    this.attempt(rule, load, (code) => {
      kernel.replace(code, { name: rule.newName });
      const path = this.context.expand(rule.path);
      this.context.agentLog.info(
        `Substituting kernel ${kernel.mangledName} of CO ${titleOf(load)} with ${rule.newName} from ${path}`,
      );
    });
  }

  /** If it fails, the original runs. */
  private attempt(rule: Rule, { gpu }: Load, replace: (code: Code) => void): void {
    matchedRules.add(rule);
    try {
      replace(this.keptFiles.get(gpu)?.get(rule) ?? this.context.locate(rule.path));
    } catch (error) {
      const path = this.context.expand(rule.path);
      this.context.agentLog.error(
        `Unable to load replacement code object from ${path}: ${(error as Error).message}`,
      );
    }
  }

  private keepFiles(gpu: number): void {
    const { codeObjectRules, kernelRules } = this.context.config;
    const files = new Map<Rule, Buffer>();
    for (const rule of [...codeObjectRules, ...kernelRules]) {
      try {
        files.set(rule, readFileSync(this.context.locate(rule.path)));
      } catch {
        // It is looked for again when the rule matches.
      }
    }
    this.keptFiles.set(gpu, files);
  }
}
