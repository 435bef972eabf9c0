#include "events/parse/lookup.h"

#include <ctype.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <strings.h>

#include "events/parse/known_events.h"
#include "events/parse/libpfm.h"
#include "events/parse/terms.h"
#include "events/parse/tracepoints.h"
#include "src/base/text.h"
#include "src/base/typo.h"

enum outcome {
	NOT_THIS_KIND,
	FOUND,
	REFUSED
};

struct lookup {
	const struct pmus *pmus;
	struct event_spec *spec;
	event_vector *found;
	struct error *error;
};

bool lookup_is_plain(const char *base)
{
	uint64_t code;
	const struct generic_event *const generic = generic_find(base, NULL);

	/* "syscalls" is also a system of tracepoints, and takes no modifier. */
	return generic ? generic->computed != COMPUTED_SYSCALLS : terms_read_raw(base, &code);
}

static enum outcome add_found(const struct lookup *lookup, const struct event *event)
{
	vector_push(lookup->found, *event);
	return FOUND;
}

/* On a hybrid CPU, a hardware event gets an encoding for every core type. */
static void encode_on_cores(const struct pmus *pmus, uint32_t type, uint64_t config, struct event *event)
{
	const bool is_hybrid = pmus->core_count > 1 && type != PERF_TYPE_SOFTWARE;

	event->encoding_count = is_hybrid ? pmus->core_count : 1;
	for (size_t i = 0; i < event->encoding_count; i++)
		event->encodings[i] = (struct encoding){
			.pmu = is_hybrid ? pmus->cores[i] : NULL,
			.type = is_hybrid && type == PERF_TYPE_RAW ? pmus->cores[i]->boxes.items->type : type,
			.config = { config },
		};
}

static enum outcome find_generic(const struct lookup *lookup)
{
	const char *name;
	struct event event = { .generic = generic_find(lookup->spec->base, &name) };

	if (!event.generic)
		return NOT_THIS_KIND;
	text_copy(event.name, sizeof(event.name), name);
	encode_on_cores(lookup->pmus, event.generic->type, event.generic->config, &event);
	return add_found(lookup, &event);
}

static enum outcome find_raw(const struct lookup *lookup)
{
	struct event event = { 0 };
	uint64_t code;

	if (!terms_read_raw(lookup->spec->base, &code))
		return NOT_THIS_KIND;
	for (size_t i = 0; lookup->spec->base[i]; i++)
		event.name[i] = (char)tolower((unsigned char)lookup->spec->base[i]);
	encode_on_cores(lookup->pmus, PERF_TYPE_RAW, code, &event);
	return add_found(lookup, &event);
}

/* "cpu" means all core PMUs, whatever their names. A core PMU that lacks a term is skipped if another has it. */
static enum outcome find_pmu(const struct lookup *lookup)
{
	const struct pmus *const pmus = lookup->pmus;
	struct event_spec *const spec = lookup->spec;
	const struct pmu *const named = pmus_find(pmus, spec->base);
	const bool means_cores = !named && strcasecmp(spec->base, "cpu") == 0;
	struct event event = { 0 };

	if (!spec->has_slashes || (!named && !means_cores))
		return NOT_THIS_KIND;
	if (means_cores && !pmus->core_count) {
		error_set(lookup->error, ERROR_SYSTEM,
		          "this machine has no PMU 'cpu': it has no hardware counters, as in a virtual machine without "
		          "a virtual PMU. Try -e cpu-clock");
		return REFUSED;
	}
	for (size_t i = 0; i < (means_cores ? pmus->core_count : 1); i++) {
		struct event with_more = event;

		if (terms_encode(means_cores ? pmus->cores[i] : named, means_cores ? "cpu" : named->name, spec,
		                 &with_more, lookup->error))
			event = with_more;
	}
	event.only_on = named && named->kind == PMU_CORE && pmus->core_count > 1 ? named : NULL;
	return event.encoding_count ? add_found(lookup, &event) : REFUSED;
}

static enum outcome find_alias(const struct lookup *lookup)
{
	struct term term = { lookup->spec->base, NULL };
	struct event_spec spec = { .terms = { &term, 1, 1 } };
	struct event event = { 0 };
	char name[EVENT_NAME_SIZE] = "";

	vector_for_each(pmu, &lookup->pmus->all) {
		const struct pmu *const first = event.encodings->pmu;

		if (pmu->is_numbered || !terms_find_alias(pmu, term.key, name))
			continue;
		if (first && (first->kind != PMU_CORE || pmu->kind != PMU_CORE)) {
			error_set(lookup->error, ERROR_USAGE, "more than one PMU has '%s'. Write %s/%s/ or %s/%s/",
			          name, first->name, name, pmu->name, name);
			return REFUSED;
		}
		if (!terms_encode(pmu, pmu->name, &spec, &event, lookup->error))
			return REFUSED;
	}
	text_copy(event.name, sizeof(event.name), name);
	return event.encoding_count ? add_found(lookup, &event) : NOT_THIS_KIND;
}

static void add_tracepoint(const struct lookup *lookup, const struct tracefs *tracefs, const char *tracepoint)
{
	const int64_t id = tracefs_id(tracefs, tracepoint);
	struct event event = {
		.continues_pattern = lookup->found->count,
		.encodings = { { .type = PERF_TYPE_TRACEPOINT, .config = { (uint64_t)id } } },
		.encoding_count = 1,
	};

	text_copy(event.tracepoint, sizeof(event.tracepoint), tracepoint);
	text_copy(event.name, sizeof(event.name), tracepoint);
	*strchrnul(event.name, '/') = ':';
	if (id >= 0)
		add_found(lookup, &event);
}

/* If tracefs cannot be read, this leaves the reason in `error`, in case no other kind of event has the name. */
static enum outcome find_tracepoints(const struct lookup *lookup)
{
	AUTO_FREE char *copy = estrdup(lookup->spec->base);
	char *name = copy;
	const char *const system = text_trim(strsep(&name, ":"));
	string_vector tracepoints = { 0 };
	struct tracefs tracefs;

	if (!name || strchr(name, ':'))
		return NOT_THIS_KIND;
	if (tracefs_open(&tracefs, lookup->error))
		tracefs_match(&tracefs, system, text_trim(name), &tracepoints);
	vector_for_each(tracepoint, &tracepoints)
		if (lookup->found->count <= MAX_ASKED_EVENTS && strlen(*tracepoint) < EVENT_NAME_SIZE)
			add_tracepoint(lookup, &tracefs, *tracepoint);
	string_vector_deinit(&tracepoints);
	tracefs_close(&tracefs);
	return lookup->found->count ? FOUND : NOT_THIS_KIND;
}

/* Suggests the nearest known name. Returns false if none is close, or if that event cannot be measured. A PMU's aliases
 * match without the PMU's name. */
static bool suggest_event(const struct lookup *lookup)
{
	const char *const typed = lookup->spec->base;
	known_vector known = { 0 };
	string_vector names = { 0 };

	if (!lookup->spec->wants_suggestion)
		return false;
	known_events_collect(lookup->pmus, &known, NULL);
	vector_for_each(entry, &known) {
		const char *const slash = strchr(entry->name, '/');

		vector_push(&names, slash ? estrndup(slash + 1, strlen(slash) - 2) : estrdup(entry->name));
	}

	const char *nearest = typo_nearest(typed, &names);
	vector_for_each(name, &names)
		if (!nearest && strchr(*name, ':') && strcasecmp(strchr(*name, ':') + 1, typed) == 0)
			nearest = *name;

	const bool is_suggested = nearest && pmus_can_measure(lookup->pmus, nearest);
	if (is_suggested)
		error_append(lookup->error, ". Did you mean '%s'?", nearest);
	else if (nearest)
		error_append(lookup->error, ", and the closest, '%s', cannot be measured here", nearest);
	string_vector_deinit(&names);
	known_events_deinit(&known);
	return is_suggested;
}

static enum outcome find_vendor(const struct lookup *lookup)
{
	const char *const name = lookup->spec->base, *reason = NULL;
	struct event event = { 0 };

	if (strpbrk(name, " \t;"))
		return NOT_THIS_KIND;
	switch (libpfm_encode(lookup->pmus, name, &event, &reason)) {
	case LIBPFM_ENCODED:
		return add_found(lookup, &event);
	case LIBPFM_MISUSED:
		error_set(lookup->error, ERROR_USAGE, "libpfm4 refuses '%s': %s", name, reason);
		if (!suggest_event(lookup))
			error_append(lookup->error, ". See what there is with: %s --list-events '^%.*s'", OWN_NAME,
			             (int)strcspn(name, ":."), name);
		return REFUSED;
	case LIBPFM_OTHER_CPU:
		error_set(lookup->error, ERROR_SYSTEM,
		          "this machine cannot count '%s': that is for another model of CPU. See: %s --list-events",
		          name, OWN_NAME);
		return REFUSED;
	default:
		return NOT_THIS_KIND;
	}
}

/* Returns whether other machines have such a PMU, in which case its absence is not a usage error. */
static bool is_pmu_elsewhere(const char *name)
{
	static const char *const starts[] = { "cpu_", "uncore_", "cstate_", "intel_", "amd_",
		                              "ibs_", "arm",     "power",   "msr" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (strncasecmp(name, starts[i], strlen(starts[i])) == 0)
			return true;
	return false;
}

static void refuse_pmu(const struct lookup *lookup)
{
	const char *const name = lookup->spec->base;
	string_vector names = { 0 };

	vector_for_each(pmu, &lookup->pmus->all)
		if (!pmu->is_numbered)
			vector_push(&names, estrdup(pmu->name));
	error_set(lookup->error, is_pmu_elsewhere(name) && !typo_nearest(name, &names) ? ERROR_SYSTEM : ERROR_USAGE,
	          "this machine has no PMU '%s'", name);
	typo_suggest(lookup->error, name, &names, "It has");
	string_vector_deinit(&names);
}

static void refuse_name(const struct lookup *lookup)
{
	const char *const name = lookup->spec->base;

	if (*lookup->error->message) /* the name looks like a tracepoint, and tracefs cannot be read */
		return;
	if (lookup->spec->terms.count) {
		refuse_pmu(lookup);
		return;
	}
	error_set(lookup->error, ERROR_USAGE, "there is no event '%s'", name);
	if (text_starts_with(name, "trace=")) { /* as in strace */
		error_append(lookup->error, ". For system calls, use -s syscall, and narrow them with --filter");
		return;
	}
	if (strncasecmp(name, "mem-", strlen("mem-")) == 0 && pmus_find(lookup->pmus, "ibs_op")) {
		error_set(lookup->error, ERROR_SYSTEM,
		          "AMD's CPUs have no event '%s'. Use -e ibs_op//, which samples all operations, with the "
		          "addresses of loads and stores",
		          name);
		return;
	}
	if (suggest_event(lookup))
		return;
	if (lookup->pmus->core_count && strpbrk(name, "._") && !strpbrk(name, " \t;") && !libpfm_knows_cpu())
		error_set(lookup->error, ERROR_SYSTEM,
		          "cannot look up '%s': libpfm4 does not know this CPU. Install a newer libpfm4, or give the "
		          "event's code, as in %s/event=0xNN/",
		          name, lookup->pmus->cores[0]->name);
	else
		error_append(lookup->error, "%s",
		             strpbrk(name, " \t;") ? ". Separate events with commas"
		                                   : ". Try cpu-clock, or see them all with --list-events");
}

bool lookup_events(const struct pmus *pmus, struct event_spec *spec, event_vector *found, struct error *error)
{
	static enum outcome (*const kinds[])(const struct lookup *) = {
		find_generic, find_raw, find_alias, find_tracepoints, find_vendor,
	};
	const struct lookup lookup = { pmus, spec, found, error };

	spec->fault = spec->base;
	error->message[0] = '\0';

	enum outcome outcome = find_pmu(&lookup);
	if (outcome != NOT_THIS_KIND)
		return outcome == FOUND;
	for (size_t i = 0; i < ARRAY_SIZE(kinds) && outcome == NOT_THIS_KIND; i++)
		outcome = kinds[i](&lookup);
	if (outcome == NOT_THIS_KIND)
		refuse_name(&lookup);
	if (outcome != FOUND || !spec->terms.count)
		return outcome == FOUND;
	spec->fault = spec->terms.items->key;
	return FAIL(error, ERROR_USAGE, "'%s' has no term '%.40s'. It takes period=N, freq=N and name=NAME",
	            found->items->name, spec->fault);
}
