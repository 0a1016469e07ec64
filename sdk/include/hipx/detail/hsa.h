// HSA's types. A build for chipStar has a file of its own in the place of this one.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
