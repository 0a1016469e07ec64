// Starts Node for a program that has TypeScript tools but no launcher. cli/verbs/host.ts is the other end.
#pragma once

namespace hipx::startup {

// Returns once the host has loaded its tools, or has failed. Does nothing if none is needed, or there is one.
void ensureHost();

// A process that has a runtime may fork before its first call. Its children should still share one host.
void ensureHostBeforeFork();

}  // namespace hipx::startup
