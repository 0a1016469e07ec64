// Kernels with every kind of parameter, for the readers of SPIR-V. It needs no header, so that clang alone
// compiles it. What chipStar's own passes would add is written out.
#define KERNEL extern "C" __attribute__((global)) void
#define VARIABLE extern "C" __attribute__((device))

struct Padded {
  char tag;
  double weight;
  short count;
};
struct __attribute__((packed)) Packed {
  char tag;
  int count;
  short more;
};
struct alignas(32) Aligned {
  int count;
};
struct Empty {};
struct Nested {
  Packed first;
  Padded rest[3];
  Nested* next;
};
using Triple = float __attribute__((ext_vector_type(3)));
static_assert(sizeof(Padded) == 24 && sizeof(Packed) == 7 && sizeof(Nested) == 88 && sizeof(Triple) == 16);

KERNEL none() {}
KERNEL scalars(bool, char, short, int, long, float, double) {}
KERNEL pointers(float* out, const float* in) { *out = *in; }
KERNEL structs(Padded, Packed, Aligned, Empty, Nested) {}
KERNEL vectors(char, Triple) {}

template <class T>
__attribute__((global)) void scale(T* values, T factor) {
  *values *= factor;
}
template __attribute__((global)) void scale<float>(float*, float);

KERNEL dynamicShared(int, __attribute__((address_space(3))) char*) {}

KERNEL spilled(int, char*, int*) {}
VARIABLE unsigned __chip_spilled_args_spilled[] = {1600 << 16 | 1};

KERNEL withGlobals(int, int*, int*) {}
VARIABLE char __chip_gvararg_withGlobals[] = "first\0second";

KERNEL __chip_var_init_counter() {}

struct Huge {
  char bytes[1 << 21];
};
KERNEL tooLarge(Huge) {}
