#include "symbols/jit/hugetext.h"

#include <errno.h>
#include <sys/uio.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "symbols/find/proc_maps.h"
#include "symbols/parse/elf_calls.h"

enum {
	PROBES = 8,
	PROBE_SIZE = 256
};

/* Without permission to read the process's memory, the position of the range has to suffice. */
static bool has_same_bytes(const struct held_file *file, int32_t task, const struct mapped_range *range)
{
	uint8_t in_file[PROBE_SIZE], in_memory[PROBE_SIZE];
	size_t compared = 0;

	for (uint64_t at = 0; at < range->end - range->start; at += (range->end - range->start) / PROBES) {
		const struct iovec to = { in_memory, PROBE_SIZE },
				   from = { (void *)(uintptr_t)(range->start + at), PROBE_SIZE };

		if (process_vm_readv(task, &to, 1, &from, 1, 0) != PROBE_SIZE)
			return errno == EPERM;
		if (held_file_read(file, in_file, PROBE_SIZE, range->offset + at) != PROBE_SIZE)
			break;
		if (memcmp(in_file, in_memory, PROBE_SIZE) != 0)
			return false;
		compared++;
	}
	return compared;
}

static bool try_neighbour(const struct mapping_owner *owner, const struct proc_maps_line *anonymous,
                          const struct proc_maps_line *neighbour, remap_vector *remaps)
{
	const struct mapped_range *const near = &neighbour->range;
	AUTO_FREE char *path = proc_maps_bare_path(neighbour->path);
	const struct wanted_file wanted = { .path = path,
		                            .identity = near->file,
		                            .owner = { owner->pid, owner->tid, near->start, near->end },
		                            .mapped_ns = now_ns() };
	struct mapped_range range = { anonymous->range.start, anonymous->range.end, 0, near->file };
	struct located_file file;

	if (*path != '/' || (near->end != range.start && near->start != range.end))
		return false;
	locate_running(&wanted, &file);

	const bool is_found = file.file &&
	                      parse_code_offset(file.file, near->offset, range.start - near->start, &range.offset) &&
	                      has_same_bytes(file.file, owner->tid, &range);
	if (is_found)
		vector_push(remaps, (struct remap){ range, estrdup(path) });
	located_file_close(&file);
	return is_found;
}

void remaps_find(const struct mapping_owner *owner, remap_vector *remaps)
{
	AUTO_FREE char *text = file_read("/proc/%d/maps", owner->tid);
	VECTOR(struct proc_maps_line) lines = { 0 };
	struct proc_maps_line line;

	for (char *rest = text; rest;)
		if (proc_maps_parse_line(strsep(&rest, "\n"), &line))
			vector_push(&lines, line);
	for (size_t i = 0; i < lines.count; i++) {
		const struct proc_maps_line *const each = &lines.items[i];

		if (each->is_executable && proc_maps_is_anonymous(each->path) &&
		    !(i && try_neighbour(owner, each, each - 1, remaps)) && i + 1 < lines.count)
			try_neighbour(owner, each, each + 1, remaps);
	}
	vector_deinit(&lines);
}

void remaps_deinit(remap_vector *remaps)
{
	vector_for_each(remap, remaps)
		free(remap->path);
	vector_deinit(remaps);
}
