/* The running kernel's code and debug information. Workers only. */
#pragma once

#include "src/base/util.h"
#include "symbols/search.h"

/*
 * A descriptor of the vmlinux that has the running kernel's build id, or -1: the one at `path` or, if that is empty,
 * in a usual place. `text_start` is where its code lies now, and `shift` gets how far that is from where it was linked.
 */
int kernel_open_vmlinux(const struct search_paths *search, uint64_t text_start, uint64_t *shift);

/* From /proc/kcore, so with whatever the kernel has patched. */
bool kernel_read_code(uint64_t address, void *bytes, size_t size);

/* Whether a function of a module or of BPF still starts there, or just after the stub that is counted with it. */
bool kernel_still_has(const char *name, uint64_t address);

/* Of the one that runs. */
struct build_id kernel_build_id(void);
