#pragma once

#define AMD_INTERNAL_BUILD  // or the header looks for the others in inc/
#include <hsa/hsa_api_trace.h>
