/* Fuzzes the event parser. The input is the text of -e and, after a zero byte, that of --event-filter. */
#include "tests/fuzz/fuzz.h"

#include "events/parse/grammar.h"
#include "events/parse/tracepoints.h"
#include "events/probe/attr.h"
#include "src/base/text.h"

static void use(const struct fuzz *fuzz, const event_vector *events)
{
	const struct features features = { .has[FEATURE_KERNEL] = true };

	REQUIRE(events->count && events->count <= MAX_ASKED_EVENTS);
	vector_for_each(event, events) {
		REQUIRE(*event->name && *event_title(event) && event->encoding_count <= MAX_CORE_TYPES);
		REQUIRE(events_find(&fuzz->pmus, events, event->name) == event);
		event_for_each_encoding(encoding, event) {
			const struct perf_event_attr attr = attr_for_event(event, encoding, &features);

			free(attr_describe(&attr));
		}
	}
}

static void filter(const char *text)
{
	string_vector fields = { 0 };
	struct event event = { .name = "sched:sched_switch" };
	struct error error;

	text_split("prev_comm prev_pid next_pid common_pid", " ", &fields);
	if (tracepoint_add_filter(&event, text, &fields, &error))
		REQUIRE(strcasecmp(event.filter, text) == 0);
	string_vector_deinit(&fields);
}

void fuzz_one(const struct fuzz *fuzz, const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = estrndup((const char *)data, size);
	const size_t length = strlen(text);
	event_vector events = { 0 };
	struct error error = { 0 };

	if (events_parse(size % 4 ? &fuzz->pmus : &(struct pmus){ 0 }, text, &events, &error))
		use(fuzz, &events);
	else
		REQUIRE(*error.message);
	vector_deinit(&events);

	AUTO_FREE char *rest = length < size ? estrndup((const char *)data + length + 1, size - length - 1) : NULL;
	if (rest)
		filter(rest);
}
