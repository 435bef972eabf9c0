#include "src/profile/keys/keys.h"

#include <strings.h>

#include "src/base/text.h"

const struct field_info field_infos[FIELD_COUNT] = {
	[FIELD_SOCKET] = { "socket", "Socket", true },
	[FIELD_CPU] = { "cpu", "CPU", true },
	[FIELD_PID] = { "pid", "PID", true },
	[FIELD_TID] = { "tid", "TID", true },
	[FIELD_COMM] = { "comm", "Command", false },
	[FIELD_CGROUP] = { "cgroup", "Cgroup", false },
	[FIELD_WAIT] = { "wait", "Wait", false },
	[FIELD_DSO] = { "dso", "DSO", false },
	[FIELD_SYMBOL] = { "symbol", "Symbol", false },
	[FIELD_LINE] = { "line", "Line", true },
	[FIELD_FILE] = { "file", "File", false },
	[FIELD_INLINE] = { "inline", "Function, inlined or not", false },
	[FIELD_OWNER] = { "data_dso", "Variable of", false },
	[FIELD_DATA] = { "data", "Data", false },
	[FIELD_FROM] = { "from", "From", false },
	[FIELD_TO] = { "to", "To", false },
};

static const struct {
	const char *name, *perf_name;
	uint32_t implied, fields;
} key_infos[KEY_COUNT] = {
	[KEY_SYMBOL] = { "symbol", "sym", BIT(KEY_DSO), BIT(FIELD_SYMBOL) },
	[KEY_DSO] = { "dso", "dso", 0, BIT(FIELD_DSO) },
	[KEY_THREAD] = { "thread", "tid", 0, BIT(FIELD_PID) | BIT(FIELD_TID) | BIT(FIELD_COMM) },
	[KEY_PROCESS] = { "process", "pid", 0, BIT(FIELD_PID) | BIT(FIELD_COMM) },
	[KEY_COMM] = { "comm", "comm", 0, BIT(FIELD_COMM) },
	[KEY_CPU] = { "cpu", "cpu", 0, BIT(FIELD_CPU) },
	[KEY_SOCKET] = { "socket", "socket", 0, BIT(FIELD_SOCKET) },
	[KEY_CGROUP] = { "cgroup", "cgroup", 0, BIT(FIELD_CGROUP) },
	[KEY_LINE] = { "line", "srcline", BIT(KEY_DSO), BIT(FIELD_FILE) | BIT(FIELD_LINE) },
	[KEY_INLINE] = { "inline", "inline", BIT(KEY_DSO), BIT(FIELD_INLINE) },
	[KEY_WAIT] = { "wait", "wait", 0, BIT(FIELD_WAIT) },
	[KEY_DATA] = { "data", "symbol_daddr", 0, BIT(FIELD_OWNER) | BIT(FIELD_DATA) },
	[KEY_BRANCH] = { "branch", "branch", BIT(KEY_DSO), BIT(FIELD_FROM) | BIT(FIELD_TO) },
};

static bool add_key(const char *name, uint32_t *keys, struct error *error)
{
	char all[256] = "";

	for (uint32_t key = 0; key < KEY_ADDRESS; key++) {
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
	return ok && ((*keys & KEYS_SAMPLE_ATTR) != KEYS_SAMPLE_ATTR ||
	              FAIL(error, ERROR_USAGE, "no sample has both data and a branch. Give one of those keys"));
}

uint32_t keys_fields(uint32_t keys)
{
	uint32_t fields = 0;

	for (uint32_t key = 0; key < KEY_COUNT; key++)
		if (keys & BIT(key))
			fields |= key_infos[key].fields;
	return fields;
}
