// Stands for a Python extension: it needs the kernel library, and calls both runtimes itself.
#include <hip/hip_runtime_api.h>
#include <hsa/hsa.h>

int runKernel(void);

int extensionRun(void) {
  const int result = runKernel();
  const char* text = NULL;
  hsa_status_string(HSA_STATUS_SUCCESS, &text);  // one that HIP does not call
  return result;
}

int extensionPeek(void) { return hipPeekAtLastError(); }

void* extensionsHipMalloc(void) { return (void*)hipMalloc; }
