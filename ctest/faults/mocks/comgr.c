/* The list of GPUs that lies beside a mock hiprtc. */
#include <stddef.h>

#ifndef BUILD
#define BUILD 0
#endif

static const char* const NAMES[] = {"amdgcn-amd-amdhsa--gfx90a", "amdgcn-amd-amdhsa--gfx942",
                                    "amdgcn-amd-amdhsa--gfx1030"};

/* Two builds differ only in this. */
const int build = BUILD;

int amd_comgr_get_isa_count(size_t* count) { return *count = sizeof NAMES / sizeof *NAMES, 0; }
int amd_comgr_get_isa_name(size_t k, const char** name) { return *name = NAMES[k], 0; }
