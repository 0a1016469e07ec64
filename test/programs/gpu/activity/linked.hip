// Uses the C++ SDK on itself.
#include "activity_cases.h"
#include "counter_cases.h"

int main(int, char** argv) {
  const Case cases[] = {
      {"flood", flood},
      {"missing", countsWhatIsMissing},
      {"slow-at-exit", isSlowAtExit},
      {"hung-at-exit", hangsAtExit},
      {"annotations", nestsAnnotations},
      {"event-times", keepsEventTimes},
      {"cooperative", seesCooperativeLaunches},
      {"hidden", hidesWorkOfHooks},
      {"packets", rewritesAndAddsPackets},
      {"change-set", changesTheSet},
      {"refusals", keepsTheOldSet},
      {"print", printsCounters},
      {"launch-hooks", selectsInLaunchHooks},
      {"on-launch", selectsInOnLaunch},
      {"readiness", grantsInOrderOfReadiness},
      {"backlog", countsALongBacklog},
      {"graph", countsGraphKernels},
      {"stopped", overlapsOnceStopped},
  };
  return RUN_CASE(cases, argv);
}
