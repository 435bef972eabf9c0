#include "events/perf_data/sections.h"

#include <inttypes.h>

#include "src/base/cpus.h"
#include "src/base/hash.h"
#include "src/base/text.h"

enum {
	MAX_BUILD_IDS = 4000000,
	MISC_BUILD_ID_SIZE = 1 << 15
};

struct known_build_id {
	uint64_t path_hash;
	struct build_id id;
};

void perf_sections_init(struct perf_sections *sections)
{
	*sections = (struct perf_sections){ .machine = MACHINE_HOST };
	map_init(&sections->build_ids, sizeof(uint64_t), sizeof(struct known_build_id));
}

void perf_sections_deinit(struct perf_sections *sections)
{
	map_deinit(&sections->build_ids);
	vector_deinit(&sections->sockets);
	vector_deinit(&sections->symbols[0]);
	vector_deinit(&sections->symbols[1]);
}

struct build_id perf_sections_build_id(const struct perf_sections *sections, const char *path)
{
	const struct known_build_id *const known = map_find(&sections->build_ids, &(uint64_t){ hash_string(0, path) });

	return known ? known->id : (struct build_id){ 0 };
}

/* Early versions of perf pad a short build id with zeros, and do not record its length. */
void perf_sections_add_build_id(struct perf_sections *sections, uint16_t misc, struct cursor body)
{
	static const struct build_id none;
	const uint32_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct build_id id = { .size = MAX_BUILD_ID };
	bool added;

	cursor_u32(&body); /* pid */
	cursor_read(&body, id.bytes, MAX_BUILD_ID);

	const uint8_t size = (uint8_t)cursor_u32(&body);
	const char *const path = cursor_string(&body);

	if (misc & MISC_BUILD_ID_SIZE && size < MAX_BUILD_ID)
		memset(id.bytes + size, 0, MAX_BUILD_ID - (id.size = size));
	if (body.failed || mode == MODE_GUEST_KERNEL || mode == MODE_GUEST_USER ||
	    memcmp(id.bytes, none.bytes, MAX_BUILD_ID) == 0 || sections->build_ids.count >= MAX_BUILD_IDS)
		return;

	/* The kernel's build id is listed under the path of the vmlinux that perf found. */
	const bool is_kernel = mode == MODE_KERNEL && text_starts_with(basename(path), "vmlinux");
	struct known_build_id *const known = map_insert(
		&sections->build_ids, &(uint64_t){ hash_string(0, is_kernel ? "[kernel.kallsyms]" : path) }, &added);
	known->id = added || memcmp(&known->id, &id, sizeof(id)) == 0 ? id : none;
}

/* Reads a string that is preceded by its length, which includes padding. */
static const char *take_text(struct cursor *bytes)
{
	struct cursor text = cursor_split(bytes, cursor_u32(bytes));

	return cursor_string(&text);
}

static void read_build_ids(struct perf_sections *sections, struct cursor *bytes)
{
	while (bytes->left) {
		struct perf_event_header record;

		cursor_read(bytes, &record, sizeof(record));
		perf_sections_add_build_id(sections, record.misc, cursor_split(bytes, record.size - sizeof(record)));
	}
}

static void read_host(struct perf_sections *sections, struct cursor *bytes)
{
	text_copy(sections->host, sizeof(sections->host), take_text(bytes));
}

static void read_release(struct perf_sections *sections, struct cursor *bytes)
{
	text_copy(sections->release, sizeof(sections->release), take_text(bytes));
}

static void read_machine(struct perf_sections *sections, struct cursor *bytes)
{
	const char *const name = take_text(bytes);

	sections->machine = strcmp(name, "x86_64") == 0                                  ? MACHINE_X86_64
	                    : strcmp(name, "aarch64") == 0 || strcmp(name, "arm64") == 0 ? MACHINE_ARM64
	                    : strstr(name, "86")                                         ? MACHINE_I386
	                                                                                 : MACHINE_OTHER;
	if (text_starts_with(name, "arm") || sections->machine == MACHINE_ARM64)
		sections->vendor = VENDOR_ARM;
}

static void read_cpu_id(struct perf_sections *sections, struct cursor *bytes)
{
	text_copy(sections->cpu_id, sizeof(sections->cpu_id), take_text(bytes));
	if (!sections->vendor)
		sections->vendor = cpu_vendor_of_id(sections->cpu_id);
}

static void read_cpu_count(struct perf_sections *sections, struct cursor *bytes)
{
	sections->cpu_count = cursor_u32(bytes);
}

/* Before perf 4.4, the topology has only the lists of CPUs that share a socket and of CPUs that share a core. */
static void read_sockets(struct perf_sections *sections, struct cursor *bytes)
{
	id_vector *const sockets = &sections->sockets;
	struct error ignored;

	sockets->count = 0;
	while (sockets->count < MIN(sections->cpu_count, (uint32_t)MAX_CPUS))
		vector_push(sockets, -1);
	for (uint32_t count = cursor_u32(bytes), socket = 0; socket < MIN(count, (uint32_t)MAX_CPUS) && bytes->left;
	     socket++) {
		id_vector cpus = { 0 };

		if (cpus_parse(take_text(bytes), &cpus, &ignored))
			vector_for_each(cpu, &cpus)
				if ((size_t)*cpu < sockets->count)
					sockets->items[*cpu] = (int32_t)socket;
		vector_deinit(&cpus);
	}
	for (uint32_t count = cursor_u32(bytes); count-- && bytes->left;)
		take_text(bytes);
	for (size_t cpu = 0; cpu < sockets->count && bytes->left >= 2 * sizeof(uint32_t) * (sockets->count - cpu);
	     cpu++) {
		cursor_u32(bytes); /* the core id */
		sockets->items[cpu] = cursor_s32(bytes);
	}
}

static void read_names(struct recorded_attrs *attrs, struct cursor *bytes)
{
	const uint32_t count = cursor_u32(bytes), attr_size = cursor_u32(bytes);

	for (size_t i = 0; i < MIN(count, attrs->count); i++) {
		cursor_take(bytes, attr_size);

		const uint32_t id_count = cursor_u32(bytes);
		const char *const name = take_text(bytes);

		cursor_split(bytes, id_count * (uint64_t)sizeof(uint64_t));
		if (!bytes->failed)
			recorded_attrs_set_name(attrs, i, name);
	}
}

static void read_groups(struct recorded_attrs *attrs, struct cursor *bytes)
{
	for (size_t count = cursor_u32(bytes), i = 0; i < MIN(count, attrs->count); i++) {
		take_text(bytes);

		const uint32_t leader = cursor_u32(bytes), members = cursor_u32(bytes);
		recorded_attrs_set_group(attrs, leader, members);
	}
}

static void read_directory(struct perf_sections *sections, struct cursor *bytes)
{
	sections->is_directory = cursor_u64(bytes);
}

static void read_sample_times(struct perf_sections *sections, struct cursor *bytes)
{
	cursor_u64(bytes); /* the time of the first sample */
	sections->last_sample_ns = cursor_u64(bytes);
}

static void read_clock(struct perf_sections *sections, struct cursor *bytes)
{
	cursor_u64(bytes); /* the version and the clock id */
	sections->calendar_ns = cursor_u64(bytes);
	sections->clock_ns = cursor_u64(bytes);
}

/* Each line has "name,type,config", in the order of the attrs. */
static void name_simpleperf_events(struct recorded_attrs *attrs, const char *list)
{
	string_vector lines = { 0 };

	text_split(list, "\n", &lines);
	for (size_t i = 0; i < MIN(lines.count, attrs->count); i++) {
		const struct perf_event_attr *const attr = &attrs->items[i].attr;
		AUTO_FREE char *numbers = easprintf(",%" PRIu32 ",%" PRIu64, attr->type, (uint64_t)attr->config);
		char *const end = strstr(lines.items[i], numbers);

		if (!end || generic_decode(attr->type, attr->config))
			continue;
		*end = '\0';
		recorded_attrs_set_name(attrs, i, lines.items[i]);
	}
	string_vector_deinit(&lines);
}

static void read_simpleperf_meta_info(struct recorded_attrs *attrs, struct cursor *bytes)
{
	while (bytes->left) {
		const char *const key = cursor_string(bytes), *const value = cursor_string(bytes);

		if (strcmp(key, "event_type_info") == 0)
			name_simpleperf_events(attrs, value);
	}
}

/* A file has each section once. In a pipe the last copy replaces earlier ones, so repeats take no more memory. */
static void read_symbols(struct perf_sections *sections, struct cursor *bytes)
{
	sections->is_simpleperf = true;
	vector_splice(&sections->symbols[0], 0, sections->symbols[0].count, bytes->next, bytes->left);
}

static void read_symbols2(struct perf_sections *sections, struct cursor *bytes)
{
	sections->is_simpleperf = true;
	vector_splice(&sections->symbols[1], 0, sections->symbols[1].count, bytes->next, bytes->left);
}

static void note_simpleperf(struct perf_sections *sections, struct cursor *bytes)
{
	sections->is_simpleperf = true;
	for (struct cursor pairs = *bytes; pairs.left;) {
		const char *const key = cursor_string(&pairs), *const value = cursor_string(&pairs);

		sections->is_cpu_wide |= strcmp(key, "system_wide_collection") == 0 && strcmp(value, "true") == 0;
	}
}

/* The section readers, indexed by feature number: perf's HEADER_ constants, and simpleperf's from 128 on. */
static const struct {
	void (*read)(struct perf_sections *sections, struct cursor *bytes);
	void (*read_attrs)(struct recorded_attrs *attrs, struct cursor *bytes);
} readers[] = {
	[2].read = read_build_ids,     [3].read = read_host,
	[4].read = read_release,       [6].read = read_machine,
	[7].read = read_cpu_count,     [9].read = read_cpu_id,
	[12].read_attrs = read_names,  [13].read = read_sockets,
	[17].read_attrs = read_groups, [21].read = read_sample_times,
	[24].read = read_directory,    [29].read = read_clock,
	[128].read = read_symbols,     [129] = { note_simpleperf, read_simpleperf_meta_info },
	[132].read = read_symbols2,
};

bool perf_feature_is_used(uint64_t feature)
{
	return feature < ARRAY_SIZE(readers) && (readers[feature].read || readers[feature].read_attrs);
}

void perf_sections_read(struct perf_sections *sections, struct recorded_attrs *attrs, uint64_t feature,
                        struct cursor bytes)
{
	if (feature < ARRAY_SIZE(readers) && readers[feature].read)
		readers[feature].read(sections, &bytes);
	if (feature < ARRAY_SIZE(readers) && readers[feature].read_attrs)
		readers[feature].read_attrs(attrs, &bytes);
}
