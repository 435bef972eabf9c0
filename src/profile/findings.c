#include "src/profile/findings.h"

#include <inttypes.h>

#include "src/base/text.h"

static void add_losses(const struct account *account, notice_vector *notices)
{
	const struct losses *const losses = &account->losses;

	if (losses->lost)
		notices_add(notices, NOTICE_LOST,
		            "The kernel lost %" PRIu64
		            " samples, so counts are too low. Lower the rate (-F) or enlarge the rings (-m).",
		            losses->lost);
	if (losses->dropped)
		notices_add(notices, NOTICE_DROPPED,
		            "ptop could not keep up and dropped %" PRIu64
		            " samples, so counts are too low. Lower the rate (-F).",
		            losses->dropped);
	if (account->has_gap)
		notices_add(notices, NOTICE_TASKS_LOST,
		            "Records of tasks and mappings were lost: code of that time is [unknown], and short-lived "
		            "children may be missing. Enlarge the rings (-m).");
	if (losses->throttled)
		notices_add(notices, NOTICE_THROTTLED,
		            "The kernel throttled sampling %" PRIu64
		            " times, so counts are too low. Lower the rate (-F) or "
		            "lengthen the period (-c).",
		            losses->throttled);
	if (account->folded)
		notices_add(notices, NOTICE_TRUNCATED,
		            "To stay within --memory, rare samples were merged into [folded] rows. Totals are exact.");
}

/* What the counter saw and the samples did not. */
static void add_unsampled(const struct profile *profile, const struct groups *groups, struct snapshot *snapshot)
{
	enum {
		MIN_PERCENT = 15,
		MIN_PERIODS = 50
	};

	for (size_t i = 0; i < groups->account.events.count; i++) {
		const struct event *const event = &snapshot->events.items[i].event;
		const struct event_account *const account = &groups->account.events.items[i];
		const uint64_t missing = minus_or_zero(account->reading.count, account->sampled);
		const uint64_t usual_period = event->rate.period ? event->rate.period
		                              : event_is_clock(event)
		                                      ? SECOND / event->rate.frequency
		                                      : account->sampled / MAX(groups->totals[i].samples, 1);

		if ((event_is_clock(event) && profile->config.clocks_count_idle) ||
		    missing / MAX(usual_period, 1) < MIN_PERIODS ||
		    percent_of(missing, account->reading.count) < MIN_PERCENT)
			continue;
		notices_add(&snapshot->notices, NOTICE_UNSAMPLED, "%.0f%% of %s was counted but is in no sample. %s",
		            percent_of(missing, account->reading.count), event->name,
		            profile->config.clocks_count_idle ? "Samples were lost or throttled, or the count comes in "
		                                                "bursts: try a fixed period (-c)."
		                                              : "That is time in the kernel, or in tasks that end "
		                                                "before their first sample; as root, "
		                                                "ptop sees both.");
	}
}

static int compare_unnamed(const void *a, const void *b)
{
	return COMPARE(((const struct unnamed_code *)b)->tally.count, ((const struct unnamed_code *)a)->tally.count);
}

static void add_unnamed(const struct groups *groups, struct snapshot *snapshot)
{
	enum {
		MAX_NOTICES = 5,
		MIN_SAMPLES = 3
	};
	VECTOR(struct unnamed_code) hot = { 0 };

	map_for_each(const struct unnamed_code, code, &groups->unnamed) {
		if (code->tally.samples >= MIN_SAMPLES && percent_of(code->tally.count, groups->zoomed.sum) >= 1)
			vector_push(&hot, *code);
	}
	vector_sort(&hot, compare_unnamed);
	hot.count = MIN(hot.count, (size_t)MAX_NOTICES);
	vector_for_each(code, &hot) {
		AUTO_FREE char *reason = image_explain(code->image);

		if (reason)
			notices_add(&snapshot->notices, NOTICE_NO_SYMBOLS, "%.0f%% has no name: %s",
			            percent_of(code->tally.count, groups->zoomed.sum), reason);
	}
	vector_deinit(&hot);
}

static void add_earlier_children(const id_vector *children, notice_vector *notices)
{
	enum {
		MAX_LISTED = 8
	};
	char list[MAX_LISTED * 12] = "";

	if (!children->count)
		return;
	for (size_t i = 0; i < MIN(children->count, (size_t)MAX_LISTED); i++)
		text_append(list, sizeof(list), "%s%d", i ? "," : "", children->items[i]);
	notices_add(notices, NOTICE_EARLIER_CHILDREN,
	            "Children that the target had before ptop started are not profiled. Add them with -p %s%s", list,
	            children->count > MAX_LISTED ? ",..." : "");
}

void findings_add(const struct profile *profile, const struct groups *groups, struct snapshot *snapshot)
{
	add_losses(&groups->account, &snapshot->notices);
	add_unsampled(profile, groups, snapshot);
	if (snapshot->query.keys & KEYS_SYMBOL)
		add_unnamed(groups, snapshot);
	add_earlier_children(&profile->tasks.earlier_children, &snapshot->notices);
}
