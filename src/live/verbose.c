#include "src/live/verbose.h"

#include "events/probe/attr.h"
#include "src/base/text.h"
#include "src/report/message.h"

static const struct event *leader_of(const event_vector *events, const struct event *event)
{
	vector_for_each(other, events)
		if (event->group && other->group == event->group)
			return other;
	return NULL;
}

static void print_event(const struct evlist *evlist, const struct event *event)
{
	const struct event *const leader = leader_of(&evlist->events, event);

	event_for_each_encoding(encoding, event) {
		const struct perf_event_attr attr = attr_for_event(event, encoding, evlist->config.features);
		AUTO_FREE char *fields = attr_describe(&attr);
		char line[2 * KIB] = "";

		text_append(line, sizeof(line), "%s: %s", event->name, encoding->absent ? "not counted" : fields);
		if (event_is_clock(event) || event_is_tuned(event))
			text_append(line, sizeof(line), " periods=%s", event_is_clock(event) ? "drawn" : "tuned");
		if (encoding->pmu)
			text_append(line, sizeof(line), " pmu=%s", encoding->pmu->name);
		if (leader && !encoding->absent)
			text_append(line, sizeof(line), " group=%s", leader->name);
		if (*event->filter)
			text_append(line, sizeof(line), " filter='%s'", event->filter);
		report_message(line);
	}
}

void verbose_report(const struct capture *capture)
{
	const struct features *const features = capture->evlist.config.features;
	const struct perf_event_attr tracking = attr_for_tracking(features);
	AUTO_FREE char *fields = attr_describe(&tracking), *tracker = easprintf("dummy: %s", fields);
	AUTO_FREE char *rings = easprintf("%zu rings of %zu KiB", capture->rings.rings.count,
	                                  capture->rings.rings.items[0]->ring.size / KIB);

	for (enum feature feature = 0; feature < FEATURE_COUNT; feature++)
		if (!features->has[feature])
			report_message(feature_fallback(feature));
	report_message(rings);
	report_message(capture->attacher.reach != REACH_CPUS       ? "counters follow each thread"
	               : target_bpf_filters(capture->attacher.bpf) ? "counters on whole CPUs, filtered by BPF"
	                                                           : "counters on whole CPUs");
	report_message(tracker);
	vector_for_each(event, &capture->evlist.events)
		print_event(&capture->evlist, event);
}
