/* The sections in which perf and simpleperf describe the machine, its files and the events. */
#include <inttypes.h>

#include "events/perf_data/header.h"
#include "src/base/cpus.h"
#include "src/base/text.h"

/* Its length comes first, and includes its padding. */
static const char *take_text(struct cursor *bytes)
{
	const uint32_t size = cursor_u32(bytes);
	const void *const start = cursor_take(bytes, size);
	struct cursor text = start ? cursor_over(start, size) : cursor_over("", 1);

	return cursor_string(&text);
}

static void read_build_ids(struct perf_header *header, struct cursor *bytes)
{
	while (bytes->left) {
		struct perf_event_header record;

		cursor_read(bytes, &record, sizeof(record));

		const void *const body = cursor_take(bytes, record.size - sizeof(record));
		if (body)
			perf_header_add_build_id(header, record.misc, cursor_over(body, record.size - sizeof(record)));
	}
}

static void read_host(struct perf_header *header, struct cursor *bytes)
{
	header->host = perf_header_keep(header, take_text(bytes));
}

static void read_release(struct perf_header *header, struct cursor *bytes)
{
	header->release = perf_header_keep(header, take_text(bytes));
}

static void read_machine(struct perf_header *header, struct cursor *bytes)
{
	const char *const name = take_text(bytes);

	header->machine = strcmp(name, "x86_64") == 0                                  ? MACHINE_X86_64
	                  : strcmp(name, "aarch64") == 0 || strcmp(name, "arm64") == 0 ? MACHINE_ARM64
	                  : strstr(name, "86")                                         ? MACHINE_I386
	                                                                               : MACHINE_OTHER;
	if (text_starts_with(name, "arm") || header->machine == MACHINE_ARM64)
		header->vendor = VENDOR_ARM;
}

static void read_cpu_id(struct perf_header *header, struct cursor *bytes)
{
	if (!header->vendor)
		header->vendor = cpu_vendor_of_id(take_text(bytes));
}

static void read_cpu_count(struct perf_header *header, struct cursor *bytes)
{
	header->cpu_count = cursor_u32(bytes);
}

/* Before perf 4.4 it has only the lists of the CPUs that share a socket, and of those that share a core. */
static void read_sockets(struct perf_header *header, struct cursor *bytes)
{
	id_vector *const sockets = &header->sockets;
	struct error ignored;

	sockets->count = 0;
	while (sockets->count < MIN(header->cpu_count, (uint32_t)MAX_CPUS))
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
		cursor_u32(bytes); /* its core */
		sockets->items[cpu] = cursor_s32(bytes);
	}
}

static void read_names(struct perf_header *header, struct cursor *bytes)
{
	const uint32_t count = cursor_u32(bytes), attr_size = cursor_u32(bytes);

	for (size_t i = 0; i < MIN(count, header->attrs.count); i++) {
		cursor_take(bytes, attr_size);

		const uint32_t id_count = cursor_u32(bytes);
		const char *const name = take_text(bytes);

		cursor_take(bytes, (size_t)MIN(id_count * (uint64_t)sizeof(uint64_t), SIZE_MAX));
		if (!bytes->failed)
			header->attrs.items[i].name = perf_header_keep(header, name);
	}
}

static void read_groups(struct perf_header *header, struct cursor *bytes)
{
	for (size_t count = cursor_u32(bytes), i = 0; i < MIN(count, header->attrs.count); i++) {
		take_text(bytes);

		const uint32_t leader = cursor_u32(bytes), members = cursor_u32(bytes);
		for (size_t place = leader; place < header->attrs.count && place - leader < members; place++)
			header->attrs.items[place].group = leader + 1;
	}
}

static void read_directory(struct perf_header *header, struct cursor *bytes)
{
	header->is_directory = cursor_u64(bytes);
}

static void read_sample_times(struct perf_header *header, struct cursor *bytes)
{
	cursor_u64(bytes); /* the first */
	header->last_sample_ns = cursor_u64(bytes);
}

static void read_clock(struct perf_header *header, struct cursor *bytes)
{
	cursor_u64(bytes); /* the version, and which clock */
	header->calendar_ns = cursor_u64(bytes);
	header->clock_ns = cursor_u64(bytes);
}

/* A file has each section once. In a pipe the last counts, so that repeating one takes no memory. */
static void read_symbols(struct perf_header *header, struct cursor *bytes)
{
	header->is_simpleperf = true;
	vector_splice(&header->symbols[0], 0, header->symbols[0].count, bytes->next, bytes->left);
}

static void read_symbols2(struct perf_header *header, struct cursor *bytes)
{
	header->is_simpleperf = true;
	vector_splice(&header->symbols[1], 0, header->symbols[1].count, bytes->next, bytes->left);
}

/* Each line has "name,type,config", in the order of the attrs. */
static void name_simpleperf_events(struct perf_header *header, const char *list)
{
	string_vector lines = { 0 };

	text_split(list, "\n", &lines);
	for (size_t i = 0; i < MIN(lines.count, header->attrs.count); i++) {
		const struct perf_event_attr *const attr = &header->attrs.items[i].attr;
		AUTO_FREE char *numbers = easprintf(",%" PRIu32 ",%" PRIu64, attr->type, (uint64_t)attr->config);
		char *const end = strstr(lines.items[i], numbers);

		if (!end || generic_decode(attr->type, attr->config))
			continue;
		*end = '\0';
		header->attrs.items[i].name = perf_header_keep(header, lines.items[i]);
	}
	string_vector_deinit(&lines);
}

static void read_simpleperf_facts(struct perf_header *header, struct cursor *bytes)
{
	header->is_simpleperf = true;
	while (bytes->left) {
		const char *const key = cursor_string(bytes), *const value = cursor_string(bytes);

		if (strcmp(key, "event_type_info") == 0)
			name_simpleperf_events(header, value);
	}
}

static void (*const readers[])(struct perf_header *header, struct cursor *bytes) = {
	[2] = read_build_ids,  [3] = read_host,
	[4] = read_release,    [6] = read_machine,
	[7] = read_cpu_count,  [9] = read_cpu_id,
	[12] = read_names,     [13] = read_sockets,
	[17] = read_groups,    [21] = read_sample_times,
	[24] = read_directory, [29] = read_clock,
	[128] = read_symbols,  [129] = read_simpleperf_facts,
	[132] = read_symbols2,
};

bool perf_feature_is_used(uint64_t feature)
{
	return feature < ARRAY_SIZE(readers) && readers[feature];
}

void perf_feature_read(struct perf_header *header, uint64_t feature, struct cursor bytes)
{
	if (perf_feature_is_used(feature))
		readers[feature](header, &bytes);
}
