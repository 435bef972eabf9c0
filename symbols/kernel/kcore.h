/* The running kernel's code and debug information. Workers only. */
#pragma once

#include "src/base/file_identity.h"
#include "symbols/search.h"

/*
 * Opens the vmlinux that has this build id: the one that the user has named, or else one in a usual place. -1 if there
 * is none. `text_start` is where the kernel's code lay, and `shift` gets how far that is from where it was linked.
 */
int kernel_open_vmlinux(const struct search_paths *search, const struct build_id *id, uint64_t text_start,
                        uint64_t *shift);

/* From /proc/kcore, so with whatever the kernel has patched. */
bool kernel_read_code(uint64_t address, void *bytes, size_t size);

/* Whether a function of a module or of BPF still starts there, or just after the stub that is counted with it. */
bool kernel_still_has(const char *name, uint64_t address);

/* Of the one that runs. */
struct build_id kernel_build_id(void);
