// Functions that programs call although no installed header need declare them.
extern "C" {

/// Hands the runtime the GPU code of one translation unit. The compiler calls it before main.
void** __hipRegisterFatBinary(const void* data);
/// Withdraws what __hipRegisterFatBinary registered. The compiler calls it at exit.
void __hipUnregisterFatBinary(void** modules);
/// Ties a kernel's host stub to its name in a fat binary.
void __hipRegisterFunction(void** modules, const void* hostFunction, char* deviceFunction,
                           const char* deviceName, unsigned int threadLimit, void* tid, void* bid,
                           dim3* blockDim, dim3* gridDim, int* wSize);
/// Ties a __device__ or __constant__ variable to its host shadow.
void __hipRegisterVar(void** modules, void* var, char* hostVar, char* deviceVar, int ext, size_t size,
                      int constant, int global);
/// Registers a __managed__ variable.
void __hipRegisterManagedVar(void* hipModule, void** pointer, void* init_value, const char* name, size_t size,
                             unsigned align);
/// Registers a surface reference.
void __hipRegisterSurface(void** modules, void* var, char* hostVar, char* deviceVar, int type, int ext);
/// Registers a texture reference.
void __hipRegisterTexture(void** modules, void* var, char* hostVar, char* deviceVar, int type, int norm,
                          int ext);

// A program can bring its own ROCTx, so these are wrapped even where roctx.h is not installed.

/// Marks an instant.
void roctxMarkA(const char* message);
/// Opens a nested range on this thread, and returns its depth.
int roctxRangePushA(const char* message);
/// Closes this thread's innermost range, and returns its depth.
int roctxRangePop();
/// Opens a range that any thread may close.
uint64_t roctxRangeStartA(const char* message);
/// Closes a range that roctxRangeStartA opened.
void roctxRangeStop(uint64_t id);
/// Asks a profiler to stop collecting, on that thread, or on all if it is 0.
int roctxProfilerPause(uint64_t tid);
/// Asks a profiler to go on collecting, on that thread, or on all if it is 0.
int roctxProfilerResume(uint64_t tid);
/// Gives this thread a name in a profiler's output.
int roctxNameOsThread(const char* name);
}
