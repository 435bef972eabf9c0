/*
 * How a BPF program tells what the current task's system call works on. An id is a hash of what identifies the
 * resource, and only a new one has its name read. The file that includes this defines MAX_RESOURCE_NAMES, and its
 * loader must call resource_names_set_up. Everything here is inlined, so a program should use current_resource once.
 */
#pragma once

#include "events/bpf/files.bpf.h"
#include "events/bpf/syscall.bpf.h"

enum {
	/* New names displace the oldest, which must last until ptop has collected them: at this rate, for 0.7 s. */
	NEW_NAMES_PER_PERIOD = MAX_RESOURCE_NAMES / 8 * 3,
	NAME_PERIOD_SHIFT = 28,
	RESOURCE_SCRATCHES = 2,
	CURRENT_DIRECTORY = -100, /* AT_FDCWD */
	MAPS_NO_FILE = 0x20       /* MAP_ANONYMOUS */
};

struct resource {
	uint64_t id;
	uint8_t kind;      /* enum resource_kind */
	uint8_t file_type; /* enum open_file_type; OPEN_FILE_NONE for a path argument */
};

struct name_budget {
	uint64_t period, used;
} name_budget;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct resource_sources));
} resource_sources SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_RESOURCE_NAMES);
	__uint(key_size, sizeof(uint64_t));
	__uint(value_size, sizeof(struct resource_name));
} resource_names SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, RESOURCE_SCRATCHES);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct file_scratch));
} file_scratches SEC(".maps");

static __always_inline enum resource_source resource_source_of(uint16_t syscall)
{
	const struct resource_sources *const sources = bpf_map_lookup_elem(&resource_sources, &(uint32_t){ 0 });
	uint64_t index = syscall & (SYSCALL_IS_COMPAT - 1);

	if (!sources || index >= SYSCALL_NUMBERS)
		return SOURCE_NONE;
	index += (uint64_t)(syscall / SYSCALL_IS_COMPAT) * SYSCALL_NUMBERS;
	barrier_var(index);
	return sources->of_call[index % sizeof(sources->of_call)];
}

/*
 * Returns whether to ask for the resource when the call returns, as its page may be absent until the kernel has read
 * it. All others must be asked for when the call begins.
 */
static __always_inline bool is_read_at_exit(enum resource_source source)
{
	return source == SOURCE_PATH || source == SOURCE_PATH_AT || source == SOURCE_SOCKET_ADDRESS;
}

/* Mixes the first `name.length` bytes of `argument` into the id. */
static __always_inline void identify_argument(struct file_scratch *scratch)
{
	const volatile uint32_t *const length = &scratch->name.length;
	const uint64_t *const words = (const void *)scratch->argument;

	__builtin_memset(scratch->argument + *length % (2 * RESOURCE_TEXT_SIZE), 0, sizeof(uint64_t));
	scratch->id =
		mix(scratch->id, (uint64_t)*length << 16 | (uint64_t)scratch->name.form << 8 | scratch->name.is_cut);
	for (uint32_t i = 0; i < RESOURCE_TEXT_SIZE / sizeof(uint64_t) && i * sizeof(uint64_t) < *length; i++)
		scratch->id = mix(scratch->id, words[i]);
}

/* Of a path that is too long, this keeps the end. */
static __always_inline bool read_path(struct file_scratch *scratch, uint64_t address)
{
	long size = bpf_probe_read_user_str(scratch->argument, MAX_PATH_SIZE, (const void *)address);

	if (size > RESOURCE_TEXT_SIZE && size < MAX_PATH_SIZE) {
		scratch->name.is_cut = true;
		size = bpf_probe_read_user_str(scratch->argument, RESOURCE_TEXT_SIZE,
		                               (const char *)address + size - RESOURCE_TEXT_SIZE);
	}
	scratch->name.length = size > 1 ? (uint32_t)size : 0;

	/* Older kernels give an empty string the size 0. */
	return size >= 0 && size <= RESOURCE_TEXT_SIZE;
}

/* Leaves the length 0 for an address that ptop cannot show. */
static __always_inline void read_socket_address(struct file_scratch *scratch, uint64_t address, uint64_t size)
{
	const uint16_t *const family = (const void *)scratch->argument;

	barrier_var(size);
	if (size <= sizeof(*family) || size > MAX_PART_SIZE ||
	    bpf_probe_read_user(scratch->argument, (uint32_t)size, (const void *)address))
		return;
	if (*family == FAMILY_UNIX)
		scratch->name.length = (uint32_t)size;
	else if (*family == FAMILY_INET && size >= INET_ADDRESS_SIZE)
		scratch->name.length = INET_ADDRESS_SIZE;
	else if (*family == FAMILY_INET6 && size >= INET6_ADDRESS_SIZE)
		scratch->name.length = INET6_ADDRESS_SIZE;
	else
		return;
	scratch->name.form = NAME_ADDRESS;
	scratch->name.file_type = OPEN_FILE_SOCKET;
}

/* CPUs that begin a period at the same time may allow a few names more. */
static __always_inline bool may_add_name(uint64_t now_ns)
{
	if (name_budget.period < now_ns >> NAME_PERIOD_SHIFT)
		name_budget = (struct name_budget){ .period = now_ns >> NAME_PERIOD_SHIFT };
	if (name_budget.used >= NEW_NAMES_PER_PERIOD)
		return false;
	__sync_fetch_and_add(&name_budget.used, 1);
	return true;
}

static __always_inline bool add_name(struct file_scratch *scratch, uint64_t now_ns)
{
	struct resource_name *const name = &scratch->name;

	if (scratch->place.dentry && !name->length)
		classify_file(scratch);
	if (!may_add_name(now_ns))
		return false;
	if (name->length)
		bpf_probe_read_kernel(name->text, sizeof(name->text), scratch->argument);
	if (name->form == NAME_SOCKET)
		copy_unix_address(scratch);
	else if (scratch->place.dentry && name->form <= NAME_ANONYMOUS)
		append_path(scratch);
	if (name->is_cut && !name->length)
		return false;

	/* Another CPU may have added the same name meanwhile. */
	return !bpf_map_update_elem(&resource_names, &scratch->id, name, BPF_NOEXIST) ||
	       bpf_map_lookup_elem(&resource_names, &scratch->id);
}

/*
 * Reads what the arguments point to, and sets `fd` to the descriptor that the name begins with or consists of. That is
 * CURRENT_DIRECTORY only with a relative path, and otherwise negative if there is none. Returns whether all could be
 * read.
 */
static __always_inline bool read_pointed_to(struct file_scratch *scratch, enum resource_source source,
                                            const struct syscall_arguments *arguments, int32_t *fd)
{
	const bool is_at = source == SOURCE_PATH_AT || source == SOURCE_EARLY_PATH_AT;
	const uint64_t path = is_at ? arguments->at[1] : arguments->at[0];

	*fd = (int32_t)arguments->at[0];
	if (source == SOURCE_MAPPED_DESCRIPTOR) {
		*fd = arguments->at[3] & MAPS_NO_FILE ? -1 : (int32_t)arguments->at[4];
	} else if (source == SOURCE_POLLED_DESCRIPTOR) {
		if ((uint32_t)arguments->at[1] != 1 ||
		    bpf_probe_read_user(fd, sizeof(*fd), (const void *)arguments->at[0]))
			*fd = -1;
	} else if (source == SOURCE_SOCKET_ADDRESS) {
		read_socket_address(scratch, arguments->at[1], (uint32_t)arguments->at[2]);
		*fd = scratch->name.length ? -1 : *fd;
	} else if (source >= SOURCE_PATH) {
		if (path && !read_path(scratch, path))
			return false;
		*fd = is_at ? *fd : CURRENT_DIRECTORY;
		if (scratch->name.length && (scratch->name.is_cut || scratch->argument[0] == '/'))
			*fd = -1;
		else if (scratch->name.length)
			return *fd >= 0 || *fd == CURRENT_DIRECTORY;
	}
	*fd = *fd < 0 ? -1 : *fd;
	return true;
}

/*
 * Returns what the current task's call works on. Programs that can preempt or interrupt each other must pass different
 * values of `scratch_index`, below RESOURCE_SCRATCHES.
 */
static __always_inline struct resource current_resource(enum resource_source source,
                                                        const struct syscall_arguments *arguments,
                                                        uint32_t scratch_index, uint64_t now_ns)
{
	if (source == SOURCE_NONE)
		return (struct resource){ .kind = RESOURCE_NONE };
	if (source == SOURCE_FUTEX || source == SOURCE_FUTEX2)
		return (struct resource){ .id = arguments->at[0], .kind = RESOURCE_ADDRESS };

	struct file_scratch *const scratch = bpf_map_lookup_elem(&file_scratches, &scratch_index);
	int32_t fd;
	if (!scratch)
		return (struct resource){ .kind = RESOURCE_UNNAMED };
	scratch->id = scratch->name.length = scratch->name.is_cut = 0;
	scratch->name.form = NAME_PATH;
	scratch->name.file_type = OPEN_FILE_NONE;
	scratch->file = NULL;
	scratch->place.dentry = NULL;
	if (!read_pointed_to(scratch, source, arguments, &fd))
		return (struct resource){ .kind = RESOURCE_UNNAMED };

	barrier();
	if (fd == CURRENT_DIRECTORY)
		find_working_directory(scratch);
	else if (fd >= 0 && !find_file(scratch, (uint32_t)fd))
		return (struct resource){ .id = (uint32_t)fd, .kind = RESOURCE_DESCRIPTOR };
	barrier();
	if (scratch->place.dentry)
		identify_place(scratch, now_ns);
	else if (!scratch->name.length)
		return (struct resource){ .kind = RESOURCE_NONE };
	barrier();
	if (scratch->name.length)
		identify_argument(scratch);

	const struct resource_name *const known = bpf_map_lookup_elem(&resource_names, &scratch->id);
	if (known)
		return (struct resource){ scratch->id, RESOURCE_NAMED, known->file_type };
	if (add_name(scratch, now_ns))
		return (struct resource){ scratch->id, RESOURCE_NAMED, scratch->name.file_type };
	return (struct resource){ 0, RESOURCE_UNNAMED, scratch->name.file_type };
}
