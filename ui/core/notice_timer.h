/* Keeps track of how long each notice has been on the screen, so that the footer can put it away after a while. */
#pragma once

#include "src/base/notice.h"

struct shown_notice {
	uint64_t id, until_ns;
};

struct notice_timer {
	VECTOR(struct shown_notice) shown;
};

void notice_timer_deinit(struct notice_timer *timer);

/* Whether the notice has yet to be shown, or has not been shown for long. */
bool notice_timer_is_new(const struct notice_timer *timer, const struct notice *notice, uint64_t time_ns);

/* Starts the notice's time, unless it has been shown before. */
void notice_timer_start(struct notice_timer *timer, const struct notice *notice, uint64_t time_ns);

/* Returns when the next notice stops being new, or NEVER. */
uint64_t notice_timer_next_ns(const struct notice_timer *timer, uint64_t time_ns);
