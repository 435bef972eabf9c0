#include "symbols/dso/kind.h"

#include <stddef.h>

#define KERNEL_LINES                                                                                                   \
	"Install the kernel's debug package (linux-image-*-dbg, kernel-debuginfo), or name its vmlinux with -k."
#define NO_LINES "ptop reads no lines of generated code, modules and BPF."

const struct dso_kind_info dso_kinds[DSO_KIND_COUNT] = {
	[DSO_FILE] = { CODE_USER, "[unknown]", .has_lines = true },
	[DSO_VDSO] = { CODE_USER, "[unknown]", .has_lines = true, .lacks_names_by_nature = true,
	               .lines_remedy = KERNEL_LINES },
	[DSO_JIT] = { CODE_GENERATED, "[generated code]", .lines_remedy = NO_LINES },
	[DSO_KERNEL] = { CODE_KERNEL, "[unknown]", .has_lines = true, .lines_remedy = KERNEL_LINES },
	[DSO_MODULES] = { CODE_KERNEL, "[unknown]", .lines_remedy = NO_LINES },
	[DSO_KSYMBOL] = { CODE_KERNEL, "[unknown]", .lines_remedy = NO_LINES },
	[DSO_LABEL] = { CODE_OTHER, NULL, .lacks_names_by_nature = true, .lines_remedy = NO_LINES },
	[DSO_OTHER] = { CODE_OTHER, "[unknown]", .lines_remedy = NO_LINES },
	[DSO_INTERPRETED] = { CODE_INTERPRETED, "[unknown]",
	                      .unnamed_reason =
	                              "ran before ptop had found its runtime, or its frames could not be read in time.",
	                      .lines_remedy = "Some runtimes keep no lines." },
};
