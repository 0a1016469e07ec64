import { Argument, type Command, Option } from 'commander';

import { completeLine } from '../completion/candidates.js';
import { SCRIPTS } from '../completion/scripts.js';
import { repeatable } from '../verb.js';

export function define(command: Command): void {
  command
    .description('Print a script with which a shell completes the verbs, options and values of hipx.')
    .addArgument(new Argument('<SHELL>', 'the shell').choices(Object.keys(SCRIPTS)))
    // The script asks with this for each word, so it need not be made anew when hipx gains an option.
    .addOption(new Option('--word <WORD>').argParser(repeatable(String)).hideHelp())
    .addHelpText(
      'after',
      `
  bash:  add to ~/.bashrc:                   eval "$(hipx completion bash)"
  zsh:   add to ~/.zshrc, after compinit:    eval "$(hipx completion zsh)"
  fish:  add to ~/.config/fish/config.fish:  hipx completion fish | source`,
    )
    .action(async (shell: keyof typeof SCRIPTS, { word }: { word?: string[] }) => {
      console.log(word ? (await completeLine(word)).join('\n') : SCRIPTS[shell].trim());
    });
}
