#include "symbols/jit/hugetext.h"

#include <errno.h>
#include <sys/uio.h>

#include "src/base/clock.h"
#include "src/base/file.h"
#include "symbols/elf/elf_file.h"
#include "symbols/find/proc_maps.h"

enum {
	PROBES = 8,
	PROBE_SIZE = 256
};

/*
 * Finds the segment that contains a file offset or, with `by_address`, the executable segment that contains an address.
 * Sets `bias` to its address minus its offset. Returns false if there is none.
 */
static bool find_segment_bias(Elf *elf, uint64_t wanted, bool by_address, uint64_t *bias)
{
	const uint64_t page = (uint64_t)getpagesize();
	GElf_Phdr header;
	bool found = false;

	for (int index = 0; gelf_getphdr(elf, index, &header); index++) {
		const uint64_t start = by_address ? header.p_vaddr : header.p_offset;

		if (header.p_type != PT_LOAD || (by_address && !(header.p_flags & PF_X)) ||
		    wanted < (start & ~(page - 1)) || wanted >= start + header.p_filesz || (found && by_address))
			continue;
		if (!found)
			*bias = header.p_vaddr - header.p_offset;
		found = true;
	}
	return found;
}

/* Without permission to read the process's memory, the position of the range has to suffice. */
static bool has_same_bytes(int fd, int32_t task, const struct mapped_range *range)
{
	uint8_t in_file[PROBE_SIZE], in_memory[PROBE_SIZE];
	size_t compared = 0;

	for (uint64_t at = 0; at < range->end - range->start; at += (range->end - range->start) / PROBES) {
		const struct iovec to = { in_memory, PROBE_SIZE },
				   from = { (void *)(uintptr_t)(range->start + at), PROBE_SIZE };

		if (process_vm_readv(task, &to, 1, &from, 1, 0) != PROBE_SIZE)
			return errno == EPERM;
		if (pread(fd, in_file, PROBE_SIZE, (off_t)(range->offset + at)) != PROBE_SIZE)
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
	uint64_t near_bias = 0, bias = 0;

	if (*path != '/' || (near->end != range.start && near->start != range.end))
		return false;
	locate_running(&wanted, &file);

	AUTO_CLOSE int fd = file.fd, root_fd = file.root_fd;
	AUTO_ELF Elf *elf = elf_file_open(fd);

	if (!elf || !find_segment_bias(elf, near->offset, false, &near_bias))
		return false;

	const uint64_t address = range.start - near->start + near->offset + near_bias;
	if (!find_segment_bias(elf, address, true, &bias))
		return false;
	range.offset = address - bias;
	if (!has_same_bytes(fd, owner->tid, &range))
		return false;
	vector_push(remaps, (struct remap){ range, estrdup(path) });
	return true;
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
