#include "events/parse/branch_filter.h"

#include <strings.h>

#include "src/base/text.h"

static const struct {
	const char *name;
	uint64_t bit;
	bool is_kind;
} words[] = {
	{ "any", PERF_SAMPLE_BRANCH_ANY, true },
	{ "any_call", PERF_SAMPLE_BRANCH_ANY_CALL, true },
	{ "any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN, true },
	{ "call", PERF_SAMPLE_BRANCH_CALL, true },
	{ "ind_call", PERF_SAMPLE_BRANCH_IND_CALL, true },
	{ "ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP, true },
	{ "cond", PERF_SAMPLE_BRANCH_COND, true },
	{ "abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX, true },
	{ "in_tx", PERF_SAMPLE_BRANCH_IN_TX, false },
	{ "no_tx", PERF_SAMPLE_BRANCH_NO_TX, false },
	{ "u", PERF_SAMPLE_BRANCH_USER, false },
	{ "k", PERF_SAMPLE_BRANCH_KERNEL, false },
	{ "hv", PERF_SAMPLE_BRANCH_HV, false },
	{ "no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS, false },
	{ "no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES, false },
	{ "save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE, false },
};

static bool add_word(const char *name, uint64_t *filter, bool *has_kind, struct error *error)
{
	char all[256] = "";

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasecmp(name, words[i].name) == 0) {
			*filter |= words[i].bit;
			*has_kind |= words[i].is_kind;
			return true;
		}
		text_append(all, sizeof(all), "%s%s", i ? ", " : "", words[i].name);
	}
	return FAIL(error, ERROR_USAGE, "'%.100s' is not a branch filter. The filters are %s", name, all);
}

bool branch_filter_parse(const char *text, uint64_t *filter, struct error *error)
{
	string_vector names = { 0 };
	bool has_kind = false;

	*filter = 0;
	text_split(text, ",", &names);

	bool ok = names.count || add_word(text, filter, &has_kind, error);
	vector_for_each(name, &names)
		ok = ok && add_word(*name, filter, &has_kind, error);
	string_vector_deinit(&names);
	*filter |= has_kind ? 0 : ALL_BRANCHES;
	return ok;
}
