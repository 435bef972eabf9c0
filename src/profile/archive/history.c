#include "src/profile/archive/history.h"

#include "src/base/clock.h"

void history_deinit(struct history *history)
{
	vector_deinit(&history->peaks);
	vector_deinit(&history->marks);
}

void history_append(struct history *history, const struct history *more, const uint8_t events[MAX_EVENTS])
{
	vector_for_each(peak, &more->peaks)
		if (events[peak->event] < MAX_EVENTS)
			vector_push(&history->peaks,
			            (struct peak){ peak->span, peak->rate, events[peak->event], peak->has_losses });
	vector_append(&history->marks, more->marks.items, more->marks.count);
}

void history_limit(struct history *history)
{
	size_t counts[MAX_EVENTS] = { 0 }, last[MAX_EVENTS], merged[MAX_EVENTS] = { 0 }, kept = 0;

	vector_for_each(peak, &history->peaks)
		counts[peak->event]++;
	vector_for_each(peak, &history->peaks) {
		struct peak *const before = merged[peak->event] ? &history->peaks.items[last[peak->event]] : NULL;

		if (before && merged[peak->event] < howmany(counts[peak->event], MAX_PEAKS) &&
		    peak->span.from_ns / MILLISECOND == before->span.to_ns / MILLISECOND) {
			before->span.to_ns = peak->span.to_ns;
			before->rate = MAX(before->rate, peak->rate);
			before->has_losses |= peak->has_losses;
			merged[peak->event]++;
		} else {
			merged[peak->event] = 1;
			history->peaks.items[last[peak->event] = kept++] = *peak;
		}
	}
	history->peaks.count = kept;
	if (history->marks.count > MAX_MARKS)
		vector_splice(&history->marks, 0, history->marks.count - MAX_MARKS, NULL, 0);
}
