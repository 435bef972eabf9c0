/* Gets at the kernel's code and debug information, through /proc/kcore and vmlinux. Workers only. */
#pragma once

#include "src/base/file_identity.h"
#include "symbols/helpers/held_file.h"
#include "symbols/search.h"

/*
 * Opens the vmlinux with this build id: the one that the user has named, or else one at a usual path. Returns NULL if
 * there is none. `text_start` is where the kernel's code lay, and `load_bias` gets that minus its link address.
 */
struct held_file *kernel_open_vmlinux(const struct search_paths *search, const struct build_id *id, uint64_t text_start,
                                      uint64_t *load_bias);

/* Reads code from /proc/kcore, and so with whatever the kernel has patched. Any thread may call it. */
bool kernel_read_code(uint64_t address, void *bytes, size_t size);

/* Whether a function of a module or of BPF still starts there, or just after the stub that is counted with it. */
bool kernel_still_has(const char *name, uint64_t address);

/* Returns the build id of the running kernel. */
struct build_id kernel_build_id(void);
