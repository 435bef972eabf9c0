#include "src/base/cpus.h"

#include <errno.h>
#include <inttypes.h>

#include "src/base/file.h"
#include "src/base/text.h"

static bool parse_range(const char *range, bool chosen[MAX_CPUS], struct error *error)
{
	AUTO_FREE char *copy = estrdup(range);
	char *rest = copy;
	uint64_t first, last;

	if (!text_to_number(strsep(&rest, "-"), &first) || !text_to_number(rest ? rest : copy, &last))
		return FAIL(error, ERROR_USAGE, "'%s' is not a CPU or a range of CPUs. Write them as in 0-3,8", range);
	if (first > last)
		return FAIL(error, ERROR_USAGE, "the CPU range '%s' runs backwards. Write %" PRIu64 "-%" PRIu64, range,
		            last, first);
	if (last >= MAX_CPUS)
		return FAIL(error, ERROR_SYSTEM,
		            "there is no CPU %" PRIu64 ": the limit is %d. List the online ones with: lscpu", last,
		            MAX_CPUS - 1);
	while (first <= last)
		chosen[first++] = true;
	return true;
}

bool cpus_parse(const char *text, id_vector *cpus, struct error *error)
{
	bool chosen[MAX_CPUS] = { false };
	string_vector ranges = { 0 };

	text_split(text, ",", &ranges);
	bool ok = ranges.count || FAIL(error, ERROR_USAGE, "the list of CPUs is empty. Write them as in 0-3,8");
	vector_for_each(range, &ranges)
		ok = ok && parse_range(*range, chosen, error);
	string_vector_deinit(&ranges);

	vector_for_each(cpu, cpus)
		chosen[*cpu] = true;
	cpus->count = 0;
	for (int32_t cpu = 0; cpu < MAX_CPUS; cpu++)
		if (chosen[cpu])
			vector_push(cpus, cpu);
	return ok;
}

bool cpus_online(id_vector *cpus, struct error *error)
{
	static const char path[] = "/sys/devices/system/cpu/online";
	AUTO_FREE char *text = file_read("%s", path);

	if (!text)
		return FAIL(error, ERROR_SYSTEM, "cannot read %s: %m%s", path,
		            errno == ENOENT ? ". Mount it: mount -t sysfs sysfs /sys" : "");
	return cpus_parse(text, cpus, error);
}

char *cpus_format(const id_vector *cpus)
{
	char_vector text = { 0 };
	char part[32];

	for (size_t first = 0, last; first < cpus->count; first = last + 1) {
		for (last = first; last + 1 < cpus->count && cpus->items[last + 1] == cpus->items[last] + 1;)
			last++;

		const char *const comma = first ? "," : "";
		if (first == last)
			snprintf(part, sizeof(part), "%s%d", comma, cpus->items[first]);
		else
			snprintf(part, sizeof(part), "%s%d-%d", comma, cpus->items[first], cpus->items[last]);
		vector_append(&text, part, strlen(part));
	}
	vector_push(&text, '\0');
	return text.items;
}
