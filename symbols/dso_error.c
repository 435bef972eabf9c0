#include "symbols/dso_error.h"

static const char *const reasons[DSO_ERROR_COUNT] = {
	[DSO_ERROR_NONE] = "has code that none of its symbols covers.",
	[DSO_ERROR_STRIPPED] = "is stripped: only exported functions have names.",
	[DSO_ERROR_GONE] = "was deleted or replaced before ptop could read it. Run ptop as root, which can read "
			   "deleted files that are still mapped.",
	[DSO_ERROR_DENIED] = "cannot be read by this user. Run ptop with sudo.",
	[DSO_ERROR_CHANGED] = "has changed since it was mapped, so its names might be wrong. Restart the program.",
	[DSO_ERROR_NOT_ELF] = "is not an ELF file, so ptop cannot read names from it.",
	[DSO_ERROR_DAMAGED] = "has a damaged symbol table. Reinstall or rebuild the file.",
	[DSO_ERROR_TOO_BIG] = "has a symbol table larger than the limit of 512 MiB.",
	[DSO_ERROR_HIDDEN] = "has its addresses hidden in /proc/kallsyms. Run ptop with sudo; if that is "
			     "not enough: sudo sysctl kernel.kptr_restrict=1",
	[DSO_ERROR_GENERATED] = "is code that a runtime generated.",
	[DSO_ERROR_FOREIGN] = "is generated code whose map in /tmp is older than its process, or another user's.",
	[DSO_ERROR_UNMAPPED] = "is code whose mapping ptop has not seen.",
	[DSO_ERROR_ELSEWHERE] = "is not here, or is another build. Name a folder that has the file with --symfs, or "
				"unpack what perf archive makes into ~/.debug.",
	[DSO_ERROR_UNPROVEN] = "has no build id in the recording, and no file here is known to be the same. "
			       "Record with --buildid-mmap, or name a folder that has the file with --symfs.",
	[DSO_ERROR_NO_DESCRIPTORS] = "could not be read, as ptop ran out of descriptors. Raise the limit (ulimit -n).",
	[DSO_ERROR_NO_MEMORY] = "could not be read, as ptop ran out of memory.",
	[DSO_ERROR_UNREADABLE] = "could not be read, as its file system gave an error.",
	[DSO_ERROR_PARSER_DIED] = "could not be read, as its parser crashed, was killed or ran out of memory.",
	[DSO_ERROR_PARSER_HUNG] = "could not be read, as its parser reached the limit on CPU time.",
	[DSO_ERROR_NO_HELPER] = "could not be read, as a helper process has died or could not start. Check the limit "
				"on processes (ulimit -u).",
	[DSO_ERROR_GO_TABLE] = "is a stripped Go program whose table of functions is damaged, or not in a format of "
			       "Go 1.13 to 1.26. Build without -ldflags=-s.",
};

const char *dso_error_explain(enum dso_error error)
{
	return reasons[error];
}
