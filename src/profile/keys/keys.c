#include "src/profile/keys/keys.h"

#include <inttypes.h>

#include "src/base/text.h"
#include "src/profile/keys/attr_keys.h"
#include "src/profile/keys/cause_keys.h"
#include "src/profile/keys/code_keys.h"
#include "src/profile/keys/key_context.h"
#include "src/profile/keys/task_keys.h"

const struct field_info field_infos[FIELD_COUNT] = {
	[FIELD_HOST] = { "host", "Host", host_field, FIELD_IS_NAME, { 12, 40, 34 } },
	[FIELD_SOCKET] = { "socket", "Socket", socket_field, FIELD_IS_NUMBER, { 7, 7, 7 } },
	[FIELD_CPU] = { "cpu", "CPU", cpu_field, FIELD_IS_NUMBER, { 4, 4, 4 } },
	[FIELD_PID] = { "pid", "PID", pid_field, FIELD_IS_NUMBER, { 7, 7, 7 } },
	[FIELD_PPID] = { "ppid", "PPID", ppid_field, FIELD_IS_NUMBER, { 7, 7, 7 } },
	[FIELD_STARTED] = { "started", "Started", started_field, FIELD_IS_NUMBER, { 8, 8, 8 } },
	[FIELD_DURATION] = { "duration", "Lived", duration_field, FIELD_IS_NUMBER, { 6, 6, 6 } },
	[FIELD_CMDLINE] = { "cmdline", "Command line", cmdline_field, FIELD_IS_NAME, { 15, 60, 34 } },
	[FIELD_CONTAINER] = { "container", "Container", container_field, FIELD_IS_NAME, { 23, 23, 23 } },
	[FIELD_UNIT] = { "unit", "Unit", unit_field, FIELD_IS_NAME, { 23, 40, 23 } },
	[FIELD_TID] = { "tid", "TID", tid_field, FIELD_IS_NUMBER, { 7, 7, 7 } },
	[FIELD_COMM] = { "comm", "Command", comm_field, FIELD_IS_NAME, { 15, 15, 15 } },
	[FIELD_CGROUP] = { "cgroup", "Cgroup", cgroup_field, FIELD_IS_PATH, { 12, 48, 36 } },
	[FIELD_WAIT] = { "wait", "Wait", wait_field, FIELD_IS_NAME, { 7, 7, 7 } },
	[FIELD_REASON] = { "reason", "Reason", reason_field, FIELD_IS_NAME, { 11, 11, 11 } },
	[FIELD_SYSCALL] = { "syscall", "Syscall", syscall_field, FIELD_IS_NAME, { 15, 22, 22 } },
	[FIELD_RESOURCE] = { "resource", "Resource", resource_field, FIELD_IS_PATH, { 16, 60, 28 } },
	[FIELD_WAKER_TID] = { "waker_tid", "WakerTID", waker_tid_field, FIELD_IS_NUMBER, { 7, 7, 7 } },
	[FIELD_WAKER_COMM] = { "waker_comm", "WakerComm", waker_comm_field, FIELD_IS_NAME, { 15, 15, 15 } },
	[FIELD_WAKER] = { "waker", "Waker", waker_field, FIELD_IS_FUNCTION, { 16, 48, 24 } },
	[FIELD_WAKER_NAME] = { "waker_name", "Waker", waker_name_field, FIELD_IS_FUNCTION, { 16, 48, 24 } },
	[FIELD_DSO] = { "dso", "DSO", dso_field, FIELD_IS_NAME, { 12, 28, 22 } },
	[FIELD_SYMBOL] = { "symbol", "Symbol", symbol_field, FIELD_IS_FUNCTION, { 0, 0, 34 } },
	[FIELD_LINE] = { "line", "Line", line_field, FIELD_IS_NUMBER, { 5, 5, 5 } },
	[FIELD_FILE] = { "file", "File", file_field, FIELD_IS_PATH, { 16, 48, 28 } },
	[FIELD_INLINE] = { "inline", "Function", inline_field, FIELD_IS_FUNCTION, { 24, 48, 34 } },
	[FIELD_OWNER] = { "data_dso", "Variable of", attr_other_field, FIELD_IS_NAME, { 12, 28, 22 } },
	[FIELD_DATA] = { "data", "Data", attr_name_field, FIELD_IS_PATH, { 20, 48, 28 } },
	[FIELD_FROM] = { "from", "From", attr_name_field, FIELD_IS_PATH, { 22, 60, 22 } },
	[FIELD_TO] = { "to", "To", attr_other_field, FIELD_IS_PATH, { 22, 60, 22 } },
};

struct row_key_info {
	const char *name, *perf_name; /* for --sort; NULL if it is not for the user */
	uint32_t fields;
	key_id_function *id;
	key_id_function *name_id; /* for matching rows with a baseline's; NULL if the id will do */
	uint32_t implied;         /* keys that come with it */
	enum sample_attr_kind needs_attr;

	/* A zoom to a row. Of several keys, the one with the highest priority decides; one with none forbids it. */
	struct {
		uint32_t priority;
		uint32_t finer;
		const char *prefix; /* of the breadcrumb, which goes on with the labels of these fields: */
		uint32_t fields;
	} zoom;
};

/* clang-format off */
static const struct row_key_info key_infos[KEY_COUNT] = {
	[KEY_SYMBOL] = { "symbol", "sym", BIT(FIELD_SYMBOL), symbol_key_id, symbol_key_name_id,
		.implied = BIT(KEY_DSO) },
	[KEY_DSO] = { "dso", "dso", BIT(FIELD_DSO), dso_key_id, dso_key_name_id,
		.zoom = { 9, KEYS_SYMBOL, "", BIT(FIELD_DSO) } },
	[KEY_THREAD] = { "thread", "tid", BIT(FIELD_PID) | BIT(FIELD_TID) | BIT(FIELD_COMM), thread_key_id,
		thread_key_name_id, .zoom = { 8, BIT(KEY_DSO), "thread", BIT(FIELD_TID) | BIT(FIELD_COMM) } },
	[KEY_PROCESS] = { "process", "pid", BIT(FIELD_PID) | BIT(FIELD_COMM) | FIELDS_OF_PROCESS, process_key_id,
		process_key_name_id,
		.zoom = { 7, BIT(KEY_THREAD), "process", BIT(FIELD_PID) | BIT(FIELD_COMM) } },
	[KEY_COMM] = { "comm", "comm", BIT(FIELD_COMM), comm_key_id,
		.zoom = { 6, BIT(KEY_PROCESS), "", BIT(FIELD_COMM) } },
	[KEY_CPU] = { "cpu", "cpu", BIT(FIELD_CPU), cpu_key_id,
		.zoom = { 3, BIT(KEY_PROCESS), "CPU", BIT(FIELD_CPU) } },
	[KEY_SOCKET] = { "socket", "socket", BIT(FIELD_SOCKET), socket_key_id,
		.zoom = { 2, BIT(KEY_PROCESS), "socket", BIT(FIELD_SOCKET) } },
	[KEY_CGROUP] = { "cgroup", "cgroup", BIT(FIELD_CGROUP) | FIELDS_OF_CGROUP, cgroup_key_id, cgroup_key_name_id,
		.zoom = { 4, BIT(KEY_PROCESS), "cgroup", BIT(FIELD_CGROUP) } },
	[KEY_HOST] = { "host", "hostname", BIT(FIELD_HOST), host_key_id,
		.zoom = { 1, BIT(KEY_PROCESS), "host", BIT(FIELD_HOST) } },
	[KEY_LINE] = { "line", "srcline", BIT(FIELD_FILE) | BIT(FIELD_LINE), line_key_id, line_key_name_id,
		.implied = BIT(KEY_DSO) },
	[KEY_INLINE] = { "inline", "inline", BIT(FIELD_INLINE), inline_key_id, inline_key_name_id,
		.implied = BIT(KEY_DSO) },
	[KEY_WAIT] = { "wait", "wait", BIT(FIELD_WAIT), wait_key_id,
		.zoom = { 5, BIT(KEY_PROCESS), "", BIT(FIELD_WAIT) } },
	[KEY_REASON] = { "reason", "reason", BIT(FIELD_REASON), reason_key_id,
		.zoom = { 11, KEYS_SYMBOL, "", BIT(FIELD_REASON) } },
	[KEY_RESOURCE] = { "resource", "resource", BIT(FIELD_RESOURCE), resource_key_id,
		.zoom = { 15, KEYS_SYMBOL, "", BIT(FIELD_RESOURCE) } },
	[KEY_WAKER] = { "waker", "waker", BIT(FIELD_WAKER) | BIT(FIELD_WAKER_TID) | BIT(FIELD_WAKER_COMM), waker_key_id,
		.zoom = { 14, KEYS_SYMBOL, "woken by", BIT(FIELD_WAKER) } },
	[KEY_WAKER_NAME] = { "waker-name", "waker_name", BIT(FIELD_WAKER_NAME), waker_name_key_id,
		.zoom = { 13, BIT(KEY_WAKER), "woken by", BIT(FIELD_WAKER_NAME) } },
	[KEY_SYSCALL] = { "syscall", "syscalls", BIT(FIELD_SYSCALL), syscall_key_id,
		.zoom = { 12, BIT(KEY_RESOURCE), "", BIT(FIELD_SYSCALL) } },
	[KEY_DATA] = { "data", "symbol_daddr", BIT(FIELD_OWNER) | BIT(FIELD_DATA), attr_names_key_id,
		.needs_attr = SAMPLE_ATTR_DATA, .zoom = { 10, KEYS_SYMBOL, "data", BIT(FIELD_DATA) } },
	[KEY_BRANCH] = { "branch", "branch", BIT(FIELD_FROM) | BIT(FIELD_TO), attr_names_key_id,
		.implied = BIT(KEY_DSO), .needs_attr = SAMPLE_ATTR_BRANCH },
	[KEY_ADDRESS] = { .id = address_key_id, .name_id = symbol_key_name_id },
};
/* clang-format on */

#define for_each_key(info, keys)                                                                                       \
	for (const struct row_key_info *info = key_infos; info < key_infos + KEY_COUNT; info++)                        \
		if ((keys)&BIT(info - key_infos))

static bool add_key(const char *name, uint32_t *keys, struct error *error)
{
	char all[256] = "";

	for (uint32_t key = 0; key < KEY_COUNT && key_infos[key].name; key++) {
		if (strcasecmp(name, key_infos[key].name) == 0 || strcasecmp(name, key_infos[key].perf_name) == 0) {
			*keys |= BIT(key) | key_infos[key].implied;
			return true;
		}
		text_append(all, sizeof(all), "%s%s", key ? ", " : "", key_infos[key].name);
	}
	return FAIL(error, ERROR_USAGE, "'%s' is not a row key. The keys are %s", name, all);
}

bool keys_parse(const char *text, uint32_t *keys, struct error *error)
{
	string_vector names = { 0 };

	text_split(text, ",", &names);
	bool ok = names.count || add_key(text, keys, error);
	vector_for_each(name, &names)
		ok = ok && add_key(*name, keys, error);
	string_vector_deinit(&names);
	if (ok && *keys & KEYS_SAMPLE_ATTR && *keys & KEYS_CAUSE)
		return FAIL(error, ERROR_USAGE,
		            "waits and system calls have no data or branches. Leave out one of those keys");
	return ok && ((*keys & KEYS_SAMPLE_ATTR) != KEYS_SAMPLE_ATTR ||
	              FAIL(error, ERROR_USAGE, "no sample has both data and a branch. Give one of those keys"));
}

uint32_t keys_fields(uint32_t keys)
{
	uint32_t fields = 0;

	for_each_key(info, keys)
		fields |= info->fields;
	return fields;
}

enum sample_attr_kind keys_sample_attr(uint32_t keys)
{
	enum sample_attr_kind kind = SAMPLE_ATTR_NONE;

	for_each_key(info, keys)
		kind = info->needs_attr ? info->needs_attr : kind;
	return kind;
}

enum computed_event keys_event(uint32_t keys)
{
	if (keys & (BIT(KEY_WAIT) | BIT(KEY_REASON) | KEYS_WAKER))
		return COMPUTED_OFF_CPU;
	return keys & BIT(KEY_SYSCALL)    ? COMPUTED_SYSCALLS
	       : keys & BIT(KEY_RESOURCE) ? COMPUTED_OFF_CPU
	                                  : COMPUTED_NONE;
}

/* NULL if such rows cannot be zoomed to. */
static const struct row_key_info *zoom_key(uint32_t keys)
{
	const struct row_key_info *best = NULL;

	for_each_key(info, keys) {
		if (!info->zoom.priority)
			return NULL;
		best = best && best->zoom.priority > info->zoom.priority ? best : info;
	}
	return best;
}

uint32_t keys_finer(uint32_t keys)
{
	const struct row_key_info *const info = zoom_key(keys);

	return info ? info->zoom.finer : 0;
}

char *keys_breadcrumb(uint32_t keys, const union label *labels)
{
	const struct row_key_info *const info = zoom_key(keys);
	char *text = estrdup(info ? info->zoom.prefix : "");

	for (uint32_t fields = info ? info->zoom.fields : 0; fields; fields &= fields - 1) {
		const enum field field = (enum field)__builtin_ctz(fields);
		AUTO_FREE char *start = text;

		text = field_is_number(field)
		               ? easprintf("%s%s%" PRId64, start, *start ? " " : "", labels[field].number)
		               : easprintf("%s%s%s", start, *start ? " " : "", labels[field].text);
	}
	return text;
}

static inline uint64_t id_of(struct key_context *context, enum row_key key, const struct cell_key *cell,
                             const struct sym_location *sym)
{
	const struct row_key_info *const info = &key_infos[key];

	return (context->matching && info->name_id ? info->name_id : info->id)(context, cell, sym);
}

struct row_id keys_row_id(struct key_context *context, uint32_t keys, const struct cell_key *cell)
{
	const struct sym_location sym = dso_resolve(dso_canonical(cell->dso), cell->offset);
	struct row_id id = { 0 };

	for (enum row_key key = 0; key < KEY_COUNT; key++)
		id.parts[key] = keys & BIT(key) ? id_of(context, key, cell, &sym) : 0;
	return id;
}

uint64_t keys_hash(struct key_context *context, uint32_t keys, const struct cell_key *cell,
                   const struct sym_location *sym)
{
	uint64_t hash = 0;

	for (; keys; keys &= keys - 1)
		hash = hash_word(hash, id_of(context, (enum row_key)__builtin_ctz(keys), cell, sym));
	return hash;
}

bool zoom_has_cell(struct key_context *context, const struct zoom *zoom, uint32_t keys, const struct cell_key *cell,
                   const struct sym_location *sym)
{
	for (keys &= zoom->keys; keys; keys &= keys - 1) {
		const enum row_key key = (enum row_key)__builtin_ctz(keys);

		if (id_of(context, key, cell, sym) != zoom->id.parts[key])
			return false;
	}
	return true;
}
